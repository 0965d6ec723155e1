/* The store's root: its catalog and clock, which change by compare-and-set, and small notes beside them. */
#pragma once

#include "mapping/timeline/catalog.h"
#include "sync/store/keys.h"

#define NO_CLOCK INT64_MIN

/* The notes. */
#define NOTE_TRIMMED "trimmed_until"        /* `keep` may have dropped events up to this time */
#define NOTE_INDEX "index"                  /* the index that is known to follow this store */
#define NOTE_PREPARED "index_prepared"      /* the index and definitions whose mappings are known to fit */
#define NOTE_DELIVERED "index_definitions"  /* the definitions that all documents of the index follow */
#define NOTE_RUN_ID "redis_run_id"          /* Redis's run when the index was last known to follow it */
#define NOTE_FOREIGN "foreign_documents"    /* how many documents other clients have put in the index */
#define NOTE_JOURNAL "journal_time"         /* nothing in the engine's journal is later */
#define NOTE_UNSAVED "erasures_unsaved"     /* set while the engine may lack an erasure */
#define NOTE_RESTORING "erasures_restoring" /* set until erasures from the engine have their sweep */
#define NOTE_SPARE "spare_index"            /* the index that a rebuild is filling, or has just swapped in */
#define NOTE_UNJOURNALLED "journal_owed"    /* names of input that the journal lacks, a line each */
#define NOTE_LAST_EVENT "latest_event"      /* no event is later, those far in the future aside */
#define NOTE_LAST_IMPORT "latest_import"    /* likewise, no imported value */
#define NOTE_UNREADABLE "has_unreadable"    /* set once an imported tag has been in doubt */
#define NOTE_LAST_SUCCESS "last_success"
#define NOTE_LAST_ERROR "last_error"

/* A zeroed one is empty and ready. */
typedef struct meta {
    catalog *catalog; /* NULL if nothing has been synced; not yet adopted */
    int64_t clock_us;
    GHashTable *fields;
    int64_t loaded_wall_us, loaded_monotonic_us;
} meta;

ts_status meta_load(workspace *w, meta *m, ts_error *err);
void meta_free(meta *m);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(meta, meta_free)
/* TS_ERR_REFUSED, saying what to run, if there is no catalog. */
ts_status meta_require_catalog(const workspace *w, const meta *m, ts_error *err);

/* The wall clock as Redis has it, which all processes agree on. */
int64_t meta_now_us(const meta *m);
const char *meta_note(const meta *m, const char *name); /* "" if there is none */
int64_t meta_number(const meta *m, const char *name, int64_t absent);
/* Stores a note; "" removes it. Works when Redis is full, and does nothing if the store has been reset. */
ts_status meta_set(workspace *w, meta *m, const char *name, const char *text, ts_error *err);
ts_status meta_set_number(workspace *w, meta *m, const char *name, int64_t number, ts_error *err);
/* Removes a note, unless another process has changed it since `m` saw it. */
ts_status meta_clear(workspace *w, meta *m, const char *name, ts_error *err);
/* As meta_set_number, unless the note is already greater. */
ts_status meta_raise(workspace *w, meta *m, const char *name, int64_t number, ts_error *err);

/* Stores the catalog and the clock, with the commands in `along`, unless another process did so since
 * meta_load. Unless `is_large`, it works when Redis is full. */
ts_status meta_commit(workspace *w, meta *m, redis_commands *along, bool is_large, bool *committed,
                      ts_error *err);

/* Adds the command for a cheap look, whose reply meta_catch_up takes. That returns false if `m` needs
 * loading. */
size_t meta_peek(const workspace *w, redis_commands *q);
bool meta_catch_up(meta *m, const redisReply *peeked);
