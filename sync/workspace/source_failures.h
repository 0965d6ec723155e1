/* What a source is known to have missed. Lists of users wait while `suppress` may depend on it. These are
 * notes in the store's root, which the holder of the source's lease writes. */
#pragma once

#include "mapping/compute/suppress/rule.h"
#include "sync/store/store.h"

/* Which of a source's input is meant. The configured input failing is the graver. */
typedef enum { INPUT_NONE, INPUT_GIVEN, INPUT_CONFIGURED } input_kind;

/* Records why that input failed, unless a graver failure stands. */
ts_status source_failures_note(store *s, store_root *root, const char *source, input_kind kind,
                               const char *why, ts_error *err);
/* That input has been read and applied, which ends a failure that is no graver. */
ts_status source_failures_note_success(store *s, store_root *root, const char *source, input_kind kind,
                                       ts_error *err);
const char *source_failure(const store_root *root, const char *source); /* its message, or NULL */

/* `gaps` are as checkpoint_gaps gives them. */
ts_status source_failures_note_gaps(store *s, store_root *root, const char *source, const json_t *gaps,
                                    ts_error *err);

/* An input that the store once had and has lost, by its mark (see checkpoint_just_read). Anyone may note one.
 * The source "" stands for all. */
ts_status source_failures_note_lost(store *s, store_root *root, const char *source, const char *mark,
                                    bool is_lost, ts_error *err);
/* The marks, in order. The caller frees the array. */
GPtrArray *source_failures_lost(const store_root *root, const char *source);
static inline const char *name_in_mark(const char *mark)
{
    return strchr(mark, ' ') ? strchr(mark, ' ') + 1 : mark;
}

/* Drops the source's notes along with a commit. */
void source_failures_drop(const store_root *root, const char *source, operations *along);

/* TS_ERR_REFUSED, with the way out, if a source has missed input for a tag that `wanted` flags. The catalog
 * has adopted a configuration. */
ts_status source_failures_check(const store_root *root, const suppress_rule *rule, ts_error *err);

#define LISTS_WAIT "lists wait, so that nobody who has unsubscribed is on them: "
