/* Fills a spare index from the store while syncs go on writing to the old one, catches up, and swaps the
 * alias. What changes in the last moments is found by the reconciling that any new index behind the alias
 * sets off. */
#include "mapping/index/mappings.h"
#include "sync/pipeline/courier.h"
#include "sync/pipeline/link.h"
#include "sync/store/lease.h"
#include "sync/store/ownership.h"

static const char REBUILD_LEASE[] = "a rebuild";
enum { CATCH_UP_PASSES = 4, DOCUMENTS_A_GROUP = 4096 };

static ts_status copy_to_spare(worker *w, void *context, const str *users, size_t count, ts_error *err)
{
    /* Deletes go out under this version, which is above all so far; users who change later wait for the next
     * pass. */
    const int64_t version = MAX(w->state.version, meta_now_us(&w->pipeline->meta) - SECOND_US);
    for (size_t done = 0; done < count; done += DOCUMENTS_A_GROUP)
        TRY(courier_send_stored(context, w, users + done, MIN(count - done, DOCUMENTS_A_GROUP), version,
                                err));
    return TS_OK;
}

static ts_status fill(pipeline *p, const index_info *spare, ts_error *err)
{
    g_autofree char *alias = index_spare_alias(&p->config->engine);
    g_autoptr(courier) carrier = NULL;
    bool fits = false;
    json_auto_t *mappings = mappings_of_tags(p->config->definitions->tags, p->config->definitions->tag_count);
    TRY(index_prepare(p->workspace->engine, spare->name, mappings, &fits, err));
    TRY(courier_new(p->workspace, alias, false, &carrier, err));
    for (size_t pass = 0; pass < CATCH_UP_PASSES; pass++) {
        comparison c = {.index = alias, .mend = copy_to_spare, .context = carrier};
        const int64_t changes_seen = p->states.total.version;
        TRY(compare_index(p, &c, err));
        TRY(courier_finish(carrier, p, err));
        TRY(states_load(p->workspace, &p->states, err));
        if (p->states.total.version == changes_seen)
            break;
    }
    return index_refresh(p->workspace->engine, alias, err);
}

ts_status link_rebuild(engine_link *l, ts_error *err)
{
    pipeline *p = l->pipeline;
    engine *e = p->workspace->engine;
    g_autoptr(leases) exclusive = leases_new(p->workspace);
    TRY(leases_wait(exclusive, REBUILD_LEASE, NEVER_US, err));
    TRY(index_find(e, &l->index, err));
    if (!l->index.exists)
        return TS_OK; /* link_open creates and fills one */
    index_info spare;
    TRY(pipeline_reload(p, err));
    TRY(meta_set(p->workspace, &p->meta, NOTE_SPARE, "unnamed", err));
    TRY(index_create_spare(e, p->meta.catalog->store_id, &spare, err));
    TRY(meta_set(p->workspace, &p->meta, NOTE_SPARE, ownership_index_id(&spare), err));
    TRY(fill(p, &spare, err));

    TRY(index_swap(e, &l->index, &spare, err));
    return index_find(e, &l->index, err);
}

ts_status link_drop_spare(engine_link *l, bool even_if_read, ts_error *err)
{
    pipeline *p = l->pipeline;
    if (!*meta_note(&p->meta, NOTE_SPARE))
        return TS_OK;
    g_autoptr(leases) exclusive = leases_new(p->workspace);
    bool is_abandoned = false, is_read = false;
    TRY(leases_try(exclusive, REBUILD_LEASE, &is_abandoned, err));
    if (is_abandoned && !even_if_read)
        TRY(index_is_spare_read(p->workspace->engine, &is_read, err));
    if (!is_abandoned || is_read)
        return TS_OK;
    TRY(index_delete_spare(p->workspace->engine, err));
    index_info now;
    TRY(index_find(p->workspace->engine, &now, err));
    if (!ownership_is_current(&p->meta, &now))
        return TS_OK; /* the note still vouches for a rebuilt index that has yet to catch up */
    return meta_set(p->workspace, &p->meta, NOTE_SPARE, "", err);
}
