/* Writes a first tagsync.yaml for a file. */
#pragma once

#include "mapping/input/guess/guess.h"
#include "sync/base/observer.h"

/* Takes the encoding, the time format, the zone's name and the columns from `said`. Never replaces a file.
 * The caller owns `*summary`, an object that says what was guessed. */
ts_status init_config(const char *data_path, const char *config_file, const guess_givens *said,
                      const observer *o, json_t **summary, ts_error *err);
