/* Finds a column by the name that a person gave it. */
#pragma once

#include "mapping/base/error.h"
#include "mapping/base/str.h"

#define NO_COLUMN SIZE_MAX

/* Whether two names are one column: letter case does not matter, and a space is an underscore. */
bool column_names_match(str a, str b);
/* Fails with TS_ERR_DATA and the nearest name if there is none, leaving NO_COLUMN, or if there are two. */
ts_status column_find(const str *names, size_t count, const char *name, size_t *index, ts_error *err);
