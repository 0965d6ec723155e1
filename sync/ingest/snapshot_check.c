/* A snapshot of tags takes the tags of the users whom it lacks. Before a dump counts as whole, this compares
 * how many users it has with the one before. */
#include "mapping/timeline/imports.h"
#include "sync/ingest/decisions.h"
#include "sync/ingest/ingest.h"
#include "sync/query/view.h"

typedef struct {
    size_t source;
    int64_t whole_us;             /* the newest dump that is known to be whole, or INT64_MIN */
    int64_t before_us, newest_us; /* the two to compare */
    bool has_many_times;          /* over two, after whole_us */
    _Atomic uint64_t before, newest, in_any, in_several;
} dump_census;

/* The latest time before `end_us` that a dump which is yet to be whole has, or INT64_MIN. */
static int64_t open_dump_before(const stored_source *source, int64_t end_us, int64_t whole_us)
{
    int64_t latest_us = INT64_MIN;
    for (size_t i = 0; i < source->dumps->len; i++) {
        const dump *d = source_dump(source, i);
        if ((d->state == DUMP_HELD || d->state == DUMP_ARRIVING) && d->time_us > whole_us &&
            d->time_us < end_us)
            latest_us = MAX(latest_us, d->time_us);
    }
    return latest_us;
}

static int64_t last_given(const track *t, int64_t until_us)
{
    int64_t latest_us = INT64_MIN;
    for (const import_entry *e = t->entries.items; e < t->entries.items + t->entries.count; e++) {
        const int64_t time_us = e->dump_count ? import_given_by(t, e, until_us).time_us : INT64_MIN;
        latest_us = MAX(latest_us, time_us);
    }
    return latest_us;
}

static ts_status count_user(void *context, size_t thread G_GNUC_UNUSED, timeline *user,
                            ts_error *err G_GNUC_UNUSED)
{
    dump_census *c = context;
    const track *t = &user->record->tracks[c->source];
    const int64_t last_us = last_given(t, c->newest_us);
    c->newest += last_us == c->newest_us;
    c->before += last_given(t, c->before_us) == c->before_us;
    if (last_us > c->whole_us && c->has_many_times) {
        c->in_any++;
        c->in_several += last_given(t, last_us - 1) > c->whole_us;
    }
    return TS_OK;
}

ts_status snapshot_check(const ingest *in, const ingest_source *s, ts_error *err)
{
    const loaded_store *ls = in->stored;
    const stored_source *source = catalog_source(ls->root.catalog, s->config->index);
    dump_census c = {s->config->index,
                     .whole_us = stored_source_dump_time(source, NEVER_US, &(int64_t){NEVER_US})};
    c.newest_us = open_dump_before(source, NEVER_US, c.whole_us);
    const int64_t second_us = open_dump_before(source, c.newest_us, c.whole_us);
    c.before_us = c.whole_us != INT64_MIN ? c.whole_us : second_us;
    c.has_many_times = open_dump_before(source, second_us, c.whole_us) != INT64_MIN;
    if (in->options->accepts || c.newest_us == INT64_MIN || c.before_us == INT64_MIN)
        return TS_OK;

    g_autofree bool *no_slots = g_new0(bool, ls->config->definitions->slot_count);
    const store_view view = store_view_of(ls);
    TRY(store_view_scan(&view, &(scan_request){.slots = no_slots}, count_user, &c, err));
    const bool dates_rows = c.in_any > c.before && !c.in_several;
    const uint64_t had = dates_rows ? c.in_any : c.before, has = c.newest;
    if (!(dates_rows && s->config->blocklist) &&
        !is_sudden_loss(had - MIN(had, has), had, SNAPSHOT_LOSS_PERCENT))
        return TS_OK;
    error_describe(err, TS_ERR_DATA,
                   "the snapshot of source %s at %s has %" G_GUINT64_FORMAT
                   " users, where there were %" G_GUINT64_FORMAT,
                   source->name, time_text_of(c.newest_us, s->config->zone).text, has, had);
    if (dates_rows)
        error_hint(err,
                   "with snapshot: true, `time` is when the whole table was taken, not when a row changed");
    else
        error_hint(err, ACCEPT_HINT);
    return TS_ERR_DATA;
}
