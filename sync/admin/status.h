/* What status.c and status_sources.c share. */
#pragma once

#include "sync/workspace/workspace.h"

void status_add_problem(json_t *status, const char *format, ...) G_GNUC_PRINTF(2, 3);
void status_set_count(json_t *object, const char *name, bool is_known, int64_t count);
void status_set_time(json_t *object, const char *name, int64_t time_us, const time_zone *zone);

/* Sets "sources" and "lists_wait". */
void status_describe_input(workspace *w, const store_root *root, json_t *status);
