/* Takes the sources' new input into the store: reads it into a batch under the sources' leases, records the
 * batch with any change of definitions and the clock, and confirms it once it has been applied. */
#pragma once

#include "sync/ingest/options.h"
#include "sync/ingest/pass.h"
#include "sync/ingest/progress.h"
#include "sync/source/source.h"
#include "sync/store/store.h"
#include "sync/workspace/source_failures.h"

typedef struct {
    const source_config *config;
    source_progress progress; /* kept from round to round */
    bool is_wanted, skips_command;
    int64_t last_input_us; /* monotonic */
    /* Of this round. */
    bool is_held, has_failed;
    input_kind read_input, failed_input; /* the gravest that was read, and that failed */
    ts_error failure;                    /* of failed_input */
    bool is_whole;                       /* all of its input was read, and none looks half written */
    source_change change;
    GHashTable *refused; /* inputs that have to wait: name to ts_error */
    bool is_cut_short;   /* its newest snapshot of tags has lost too many users to count as whole */
    source_totals totals;
    row_clues *clues;
    GArray *tags, *releases;
    buffer checkpoint_changes;
} ingest_source;

typedef struct {
    loaded_store *stored;
    const sync_options *options;
    bool is_following, has_confirmed;
    bool sets_suppress;     /* the next round gives the catalog the local `suppress` */
    ingest_source *sources; /* by source */
    leases *leases;
    /* Of this round. */
    char *prior_definitions; /* what the store had */
    bool needs_all;          /* the definitions change, or have yet to settle */
    suppress_rule *rule;     /* for reading; it knows no imported tags */
    batch *batch;
    source_share *shares; /* by source, once the batch is recorded */
    rejects *rejects;
    source_totals totals; /* of all the sources */
    decision_list decisions;
    ts_error failure; /* of the first source that failed; the rest of the round goes on */
    bool has_input;
    int64_t trimmed_before_us;
} ingest;

/* Borrows both. `ls` has its definitions. */
ingest *ingest_new(loaded_store *ls, const sync_options *options);
void ingest_free(ingest *in); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ingest, ingest_free)

/* Wants the source that the options name, or else all. */
ts_status ingest_choose_sources(ingest *in, ts_error *err);
/* Reads the wanted sources, and any that a change of definitions calls for. Unless it `waits`, it passes over
 * those that another process is reading, which then lack `is_held`. */
ts_status ingest_read(ingest *in, bool waits, ts_error *err);
/* Stores the checkpoints that go with the batch, and a catalog and clock to match. */
ts_status ingest_record(ingest *in, ts_error *err);
ts_status ingest_confirm(ingest *in, ts_error *err);
/* In ingest_outcomes.c: the first follows ingest_record, and again ingest_confirm. The second is for a round
 * that fails before the store has its input. */
ts_status ingest_note_outcomes(ingest *in, bool is_applied, ts_error *err);
ts_status ingest_note_unstored(ingest *in, const ts_error *why, ts_error *err);
/* The store may lack rows of this input, which cannot be read again. */
ts_status ingest_note_lost(ingest *in, const ingest_source *s, const char *name, ts_error *err);

/* The `suppress` that this round goes by. A request leaves the catalog's, as it does the definitions. */
const char *ingest_suppress_text(const ingest *in);
/* Once the batch is recorded: whether the catalog's `suppress` may depend on the source. */
bool ingest_feeds_suppress(const ingest *in, const ingest_source *s);
/* Drops the batch and the leases, whatever became of them. */
void ingest_end(ingest *in);

/* Loads the store. Another process may have brought in the same definitions meanwhile, but no others. */
ts_status ingest_reload(ingest *in, ts_error *err);

/* In redefine.c: these refuse a change of definitions that loses events, and say what one cannot mend. */
bool redefine_applies(const ingest *in, const ingest_source *source);
ts_status redefine_check_removed(ingest *in, ts_error *err);
ts_status redefine_read_again(ingest *in, ingest_source *source, source_request *request, ts_error *err);
/* In ingest_decide.c: judges what the source has just given. TS_ERR_DATA if some of it has to wait: all of it
 * is then discarded, and the checkpoint is to be loaded again. */
ts_status ingest_decide(ingest *in, ingest_source *source, bool *reads_again, ts_error *err);
/* In snapshot_check.c, for a snapshot of tags whose rows are in the store: TS_ERR_DATA if the newest dump has
 * to wait. */
ts_status snapshot_check(const ingest *in, const ingest_source *s, ts_error *err);
/* Keeps a failure that the round can go on after in `failure`, and returns any other. */
ts_status ingest_fail_source(ingest *in, ingest_source *source, input_kind kind, ts_error *err);

/* Runs source_read, and keeps a failure that the round can go on after in `failure`. */
ts_status ingest_read_source(ingest *in, ingest_source *source, const source_request *request, ts_error *err);
