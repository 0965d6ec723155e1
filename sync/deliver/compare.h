/* Compares an index with the store, user by user, in bounded memory. */
#pragma once

#include "sync/ingest/pass.h"

enum { COMPARE_EXAMPLES = 10 };

/* From the quickest. Equal content may be spelt in other bytes if another client wrote it. */
typedef enum { COMPARE_VERSIONS, COMPARE_BYTES, COMPARE_CONTENT } compare_by;

typedef struct {
    const char *index;
    compare_by by;
    bool counts_foreign_as_extra;
    /* If not NULL, gets the users who differ, some at a time, on the worker's thread. */
    ts_status (*mend)(worker *w, void *context, const str *users, size_t count, ts_error *err);
    void *context;
    document_sink sink; /* for the steps that `mend` takes */

    /* The findings. */
    atomic_uint_fast64_t equal, missing, different, extra;
    atomic_uint_fast64_t foreign; /* documents that some other client wrote */
    GPtrArray *other_ids;         /* if not NULL, gets each _id that no user can have */
    json_t *examples; /* if not NULL, an array that gets the first few, with user_id and problem */
} comparison;

ts_status compare_index(loaded_store *ls, comparison *c, ts_error *err);
