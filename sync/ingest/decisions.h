/* Decides, before anything is stored, how the input that has just been read counts beside what the source
 * had: what it withdraws, what it replaces, and what has to wait for the user. docs/counting.md has the
 * rules. */
#pragma once

#include "sync/ingest/options.h"
#include "sync/ingest/survey.h"

typedef struct {
    survey_scope scope;
    bool accepts;
    bool is_everything; /* all that a snapshot gives now has been read */

    /* The outcome, beside the changes to the scope's inputs. */
    decision_list *made;
    GHashTable *refused; /* gets the name of each input that has to wait, with a ts_error */
    bool refuses_all;    /* the source cannot be read again without them */
} decisions;

/* For a source of events. */
ts_status decide_inputs(decisions *d, ts_error *err);

enum { SNAPSHOT_LOSS_PERCENT = 20 };
#define ACCEPT_HINT                                                                                          \
    "if it is cut short, write it again whole; if the loss is meant, run: tagsync sync --accept"

/* Between decisions.c, overlaps.c and rewrites.c. */
ts_status decide_overlaps(decisions *d, ts_error *err);
void decisions_note(decisions *d, const char *format, ...) G_GNUC_PRINTF(2, 3);
void decisions_refuse(decisions *d, const char *name, const ts_error *why);
/* Gives a successor to what a path has given before, if that path has new content in the batch. */
void find_successors(const input_table *table);
/* Applies the rule for rewritten files to what a survey of arrivals has found. */
ts_status decide_rewrites(decisions *d, const overlap_subject *subjects, size_t count, bool *has_any,
                          ts_error *err);
