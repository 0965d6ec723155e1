/* Reads numbers as logs and people write them. */
#pragma once

#include "mapping/base/error.h"
#include "mapping/base/value.h"

/* `type` is VALUE_INTEGER, VALUE_DOUBLE, or VALUE_MISSING for whichever the text is. `decimal` is '.' or ','.
 * Empty text and the spellings of null give a missing value. INT64_MIN is out of range. Fails with TS_ERR_DATA. */
ts_status number_parse(str text, value_kind type, char decimal, value *out, ts_error *err);
