/* Reads whatever is new in a source into a batch. */
#pragma once

#include "mapping/timeline/catalog.h"
#include "sync/observer.h"
#include "sync/source/batch.h"
#include "sync/source/ledger.h"
#include "sync/source/rejects.h"

typedef struct {
    const config *config;
    const source_config *source;
    ledger *ledger;
    batch *batch;
    rejects *rejects;
    const observer *observer;
    const char *const *paths; /* stand in for the source's files or command; "-" is stdin; NULL for none */
    const str *body;          /* stands in likewise: one request, in the format that its content shows */
    bool is_following;        /* called again and again: wait for a fresh last line to be finished */
    bool skips_command;       /* not its turn yet */
} source_request;

typedef struct {
    uint64_t rows_added;    /* to the batch, by readings that were kept */
    uint64_t rows_repeated; /* in copies of known files, which are not parsed */
    uint64_t rows_skipped, rows_rejected, cells_rejected;
    int64_t first_us, last_us; /* the range of the times added; meaningless while rows_added is 0 */
    int64_t latest_us[2];      /* by source_kind: the latest of those times, or 0 */
    bool has_unreadable;       /* imported tags were put in doubt */
    GArray *imported_tags;     /* if not NULL, gets a met_tag for each tag column */
} source_totals;

/* Adds to `totals`. When one file or the command fails, the rest is still read, the ledger and the batch stay
 * fit to apply, and the first failure is returned; later ones are noted. TS_ERR_STOPPED and TS_ERR_SYSTEM
 * mean that nothing may be applied. */
ts_status source_read(const source_request *request, source_totals *totals, ts_error *err);
/* Cheap: whether source_read would find any file changed, by their names, sizes and times alone. */
bool source_has_news(const config *c, const source_config *source, const ledger *l);
/* For `check`: appends a ts_error for each input whose start cannot be read as configured. The definitions
 * gain the tags that it has, as in a sync. */
void source_check(config *c, const source_config *source, GArray *problems);
