/* Fills a spare index from the store while syncs go on writing to the old one, catches up, and swaps the
 * alias. What changes in the last moments is found by the reconciling that any new index behind the alias
 * sets off. */
#include "mapping/index/mappings.h"
#include "sync/deliver/index_delivery.h"
#include "sync/deliver/index_writer.h"
#include "sync/store/store.h"
#include "sync/workspace/index_state.h"

static const char REBUILD_LEASE[] = "a rebuild";
enum { CATCH_UP_PASSES = 4, DOCUMENTS_A_GROUP = 4096 };

static ts_status copy_to_spare(worker *w, void *context, const str *users, size_t count, ts_error *err)
{
    /* Deletes go out under this version, which is above all so far; users who change later wait for the next
     * pass. */
    const int64_t version = MAX(w->state.version, root_now_us(&w->stored->root) - SECOND_US);
    for (size_t done = 0; done < count; done += DOCUMENTS_A_GROUP)
        TRY(index_writer_send_stored(context, w, users + done, MIN(count - done, DOCUMENTS_A_GROUP), version,
                                     err));
    return TS_OK;
}

static ts_status fill(loaded_store *ls, const index_info *spare, ts_error *err)
{
    g_autofree char *alias = index_spare_alias(&ls->config->engine);
    g_autoptr(index_writer) writer = NULL;
    bool fits = false;
    json_auto_t *mappings =
        mappings_of_tags(ls->config->definitions->tags, ls->config->definitions->tag_count);
    TRY(index_prepare(ls->workspace->engine, spare->name, mappings, &fits, err));
    TRY(index_writer_new(ls->workspace, alias, false, &writer, err));
    for (size_t i = 0; i < CATCH_UP_PASSES; i++) {
        comparison c = {.index = alias, .mend = copy_to_spare, .context = writer};
        const int64_t changes_seen = ls->states.total.version;
        TRY(compare_index(ls, &c, err));
        TRY(index_writer_finish(writer, ls, err));
        TRY(states_load(ls->workspace->store, &ls->states, err));
        if (ls->states.total.version == changes_seen)
            break;
    }
    return index_refresh(ls->workspace->engine, alias, err);
}

ts_status delivery_rebuild(index_delivery *d, ts_error *err)
{
    loaded_store *ls = d->stored;
    engine *e = ls->workspace->engine;
    g_autoptr(leases) exclusive = leases_new(ls->workspace->store);
    TRY(leases_wait(exclusive, REBUILD_LEASE, NEVER_US, err));
    TRY(index_find(e, &d->index, err));
    if (!d->index.exists)
        return TS_OK; /* delivery_open creates and fills one */
    index_info spare;
    TRY(loaded_store_reload(ls, err));
    TRY(record_note(ls, ON_REBUILD_BEGUN, NULL, err));
    TRY(index_create_spare(e, ls->root.catalog->store_id, &spare, err));
    TRY(record_note(ls, ON_SPARE_CREATED, index_id(&spare), err));
    TRY(fill(ls, &spare, err));

    TRY(index_swap(e, &d->index, &spare, err));
    return index_find(e, &d->index, err);
}

ts_status delivery_drop_spare(index_delivery *d, bool even_if_read, ts_error *err)
{
    loaded_store *ls = d->stored;
    if (!*note_text(&ls->root, NOTE_SPARE))
        return TS_OK;
    g_autoptr(leases) exclusive = leases_new(ls->workspace->store);
    bool is_abandoned = false, is_read = false;
    TRY(leases_try(exclusive, REBUILD_LEASE, &is_abandoned, err));
    if (is_abandoned && !even_if_read)
        TRY(index_is_spare_read(ls->workspace->engine, &is_read, err));
    if (!is_abandoned || is_read)
        return TS_OK;
    TRY(index_delete_spare(ls->workspace->engine, err));
    index_info now;
    TRY(index_find(ls->workspace->engine, &now, err));
    if (!index_follows(&ls->root, &now))
        return TS_OK; /* the note still vouches for a rebuilt index that has yet to catch up */
    return record_note(ls, ON_SPARE_DROPPED, NULL, err);
}
