/* A user's id as people write it, and the reversed hex id of their document. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/error.h"
#include "mapping/base/placeholder.h"

enum { USER_ID_MAX_BYTES = 255 };

/* Gives the canonical id as a part of `text`: trimmed, and 123.0 as 123. It is empty when id_is_missing.
 * Fails with TS_ERR_DATA on an id that a spreadsheet damaged, one that is too long, and one that is not
 * UTF-8. */
ts_status user_id_normalise(str text, str *id, ts_error *err);

/* A quick test for the commonest ids that need no normalising: those of 4 to 16 digits. */
static inline bool user_id_is_plain(str text)
{
    if (text.size - 4 > STR_SHORT_BYTES - 4)
        return false;
    const str_ends ends = str_ends_of(text);
    const uint64_t ones = text.size >= 8 ? 0x0101010101010101 : 0x01010101;
    const uint64_t first = ends.first ^ '0' * ones, last = ends.last ^ '0' * ones;
    return !((first | last | (first + 6 * ones) | (last + 6 * ones)) & 0xF0 * ones);
}
/* 1.51592E+18, 1,5E+18 or 2E+17. Without a point or a sign, as in 12E45678, it may well be a hex id. */
bool id_is_scientific(str s);
/* What a spreadsheet can make of an id: 1,234,567, or the same with points, apostrophes or no-break spaces.
 * If `text` is such a number, appends its digits and returns how many marks it had; otherwise returns 0. */
size_t id_without_thousands_marks(buffer *out, str text);
/* Whether such a number, with that many marks, could as well be an IP address or have a decimal point. */
bool id_marks_are_ambiguous(str text, size_t marks, char decimal);
/* Numbers by their value, and then all other ids by their bytes. */
int user_id_order(str a, str b);

/* Appends the document's _id for a canonical id. */
void user_id_write_key(buffer *out, str id);
/* The reverse: appends the canonical id. False if no id has this key. */
bool user_id_from_key(buffer *out, str key);
