/* Reads numbers as logs and people write them: 12, -1.5, 1e3, 1,234.50, 1 234,50, and H:MM:SS as seconds. */
#pragma once

#include "mapping/base/error.h"
#include "mapping/base/value.h"

typedef struct {
    char decimal;   /* '.' or ',' */
    bool is_stated; /* by the user, not guessed; only then is the other mark in 1,234 surely for thousands */
    bool allows_placeholders; /* NaN, n/a, - and their kin, in any letter case, are missing too */
} number_style;

/* `type` is VALUE_INTEGER, VALUE_DOUBLE, or VALUE_MISSING for whichever the text is. Empty text and the
 * spellings of null give a missing value. INT64_MIN is out of range. Fails with TS_ERR_DATA. */
ts_status number_parse_styled(str text, value_kind type, number_style style, value *out, ts_error *err);
/* The same with a decimal mark that is a guess. */
ts_status number_parse(str text, value_kind type, char decimal, value *out, ts_error *err);
/* NA, NULL, null, \N or undefined. */
bool is_null_spelling(str text);
/* Whether parsing failed on a number that only needs the right `decimal` to be read. */
bool number_failed_on_its_mark(const ts_error *err);
