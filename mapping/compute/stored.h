#pragma once

#include "mapping/timeline/record.h"

/* All that a record holds, for an access request: {"aliases": [KIND:VALUE, ...], "events": [{"time", FIELD:
 * value,
 * ...}, ...], "imported": [{"source", "tag", "value", "time"}, ...], "kept_for_suppress": [{"value", "time"},
 * ...]}. The caller owns it. */
json_t *stored_describe(record *r);
