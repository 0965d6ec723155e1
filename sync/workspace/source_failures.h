/* What a source is known to have missed. Lists of users are refused while `suppress` may depend on it. Each
 * source has two notes in the store's root, which only the holder of its lease writes. */
#pragma once

#include "sync/store/store.h"

/* Which of a source's input is meant. The configured input failing is the graver. */
typedef enum { INPUT_NONE, INPUT_GIVEN, INPUT_CONFIGURED } input_kind;

/* Records why that input failed, unless a graver failure stands. */
ts_status source_failures_note(store *s, store_root *root, const char *source, input_kind kind,
                               const char *why, ts_error *err);
/* That input has been read and applied, which ends a failure that is no graver. */
ts_status source_failures_note_success(store *s, store_root *root, const char *source, input_kind kind,
                                       ts_error *err);
/* `lost` maps each imported tag to an input that had its column and no longer does. */
ts_status source_failures_note_lost_columns(store *s, store_root *root, const char *source,
                                            const json_t *lost, ts_error *err);
/* Drops the source's notes along with a commit. */
void source_failures_drop(const char *source, operations *along);

/* TS_ERR_REFUSED, with the way out, if a source has missed input for a tag that `wanted` flags. The catalog
 * has adopted a configuration. */
ts_status source_failures_check(const store_root *root, const bool *wanted, ts_error *err);
