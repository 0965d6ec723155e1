/* What one run leaves for the next in the store's root, beside the catalog. A note is read by name, but
 * changes only by a transition: notes.c has the one table of them. */
#pragma once

#include "sync/store/store.h"

typedef enum {
    NOTE_INDEX,           /* the index that is known to follow this store */
    NOTE_PREPARED,        /* the index and definitions whose mappings are known to fit */
    NOTE_DELIVERED,       /* the definitions that all documents of the index follow */
    NOTE_SPARE,           /* the index that a rebuild is filling, or has just swapped in */
    NOTE_FOREIGN,         /* how many documents other clients have put in the index */
    NOTE_RUN_ID,          /* Redis's run when the index was last known to follow it */
    NOTE_JOURNAL,         /* nothing in the engine's journal is later */
    NOTE_UNJOURNALLED,    /* names of input that the journal lacks, a line each */
    NOTE_UNSAVED,         /* set while the engine may lack an erasure */
    NOTE_RESTORING,       /* set until erasures from the engine have been applied */
    NOTE_TRIMMED,         /* `keep` may have dropped events up to this time */
    NOTE_WORDS_UNCHECKED, /* set while a word may be a text that only erased users had */
    NOTE_LAST_POST,       /* the last request that succeeded */
    NOTE_LAST_SUCCESS,
    NOTE_LAST_ERROR
} note;

typedef enum {
    ON_INDEX_FOLLOWING,
    ON_INDEX_GONE,
    ON_INDEX_AHEAD,
    ON_INDEX_CREATING,
    ON_MAPPINGS_PREPARED,
    ON_DEFINITIONS_CHANGED,
    ON_DEFINITIONS_DELIVERED,
    ON_REBUILD_BEGUN,
    ON_SPARE_CREATED,
    ON_SPARE_DROPPED,
    ON_FOREIGN_COUNTED,
    ON_REDIS_RUN_TRUSTED,
    ON_JOURNAL_ADVANCING,
    ON_JOURNAL_POSTPONED,
    ON_JOURNAL_CAUGHT_UP,
    ON_ERASURES_UNSAVED,
    ON_ERASURES_SAVED,
    ON_ERASURES_RESTORING,
    ON_ERASURES_RESTORED,
    ON_TRIM_PLANNED,
    ON_TRIM_FINISHED,
    ON_WORDS_IN_DOUBT,
    ON_WORDS_CHECKED,
    ON_POST_SUCCEEDED,
    ON_RUN_ENDED,
    ON_RUN_SUCCEEDED
} transition;

const char *note_text(const store_root *root, note n); /* "" if it is not set */
int64_t note_number(const store_root *root, note n, int64_t absent);

/* `text` is NULL exactly for a transition that has its own. */
ts_status notes_record(store *s, store_root *root, transition t, const char *text, ts_error *err);
ts_status notes_record_number(store *s, store_root *root, transition t, int64_t number, ts_error *err);
