/* A user's id as people write it, and the reversed hex id of their document. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/error.h"

enum { USER_ID_MAX_BYTES = 255 };

/* Gives the canonical id as a part of `text`: trimmed, and 123.0 as 123. It is empty when the text stands for
 * no user ("", NA, NULL, null, \N, undefined). Fails with TS_ERR_DATA on an id that a spreadsheet damaged,
 * one that is too long, and one that is not UTF-8. */
ts_status user_id_normalise(str text, str *id, ts_error *err);
/* Appends the document's _id for a canonical id. */
void user_id_write_key(buffer *out, str id);
/* The reverse: appends the canonical id. False if no id has this key. */
bool user_id_from_key(buffer *out, str key);
