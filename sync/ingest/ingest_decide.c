/* Between reading a source and recording it: has its inputs judged, and takes those that must wait out of the
 * batch again. */
#include "sync/ingest/decisions.h"
#include "sync/ingest/ingest.h"

/* On this run's own copy of the catalog, which is loaded again before anything is committed. */
static ts_status adopt(loaded_store *ls, ts_error *err)
{
    if (!ls->root.catalog)
        ls->root.catalog = catalog_new("");
    return catalog_adopt(ls->root.catalog, ls->config->definitions, err);
}

ts_status ingest_decide(ingest *in, ingest_source *s, bool *reads_again, ts_error *err)
{
    checkpoint *read = s->progress.checkpoint;
    const bool is_snapshot = s->config->snapshot && s->config->kind == SOURCE_EVENTS;
    const bool is_everything = !s->has_failed && (s->read_input || (s->is_wanted && in->options->body));
    *reads_again = false;
    if (!checkpoint_has_changes(read) && !(is_snapshot && is_everything))
        return TS_OK;

    g_autoptr(GHashTable) refused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const bool has_stored_rows = s->change != SOURCE_NEW && s->change != SOURCE_REPLACED;
    decisions d = {{in->stored, in->batch, s->config, checkpoint_inputs(read), has_stored_rows},
                   in->options->accepts,
                   is_everything,
                   &in->decisions,
                   .refused = refused};
    if (s->config->kind == SOURCE_EVENTS) {
        TRY(adopt(in->stored, err));
        TRY(decide_inputs(&d, err));
    }
    batch_settle_source(in->batch, s->config, g_hash_table_size(refused) ? NULL : d.scope.inputs);
    if (!g_hash_table_size(refused))
        return TS_OK;

    /* Only files can be read again without those that wait. */
    bool has_stream = false;
    for (size_t i = 0; i < d.scope.inputs->in_order.count; i++)
        has_stream |=
            d.scope.inputs->in_order.items[i]->in_batch && d.scope.inputs->in_order.items[i]->is_stream;
    const unsigned known = g_hash_table_size(s->refused);
    GHashTableIter each;
    g_hash_table_iter_init(&each, refused);
    for (void *name = NULL, *why = NULL; g_hash_table_iter_next(&each, &name, &why);
         g_hash_table_iter_steal(&each)) {
        *err = *(ts_error *)why;
        error_prefix(err, "%s: ", (const char *)name);
        g_hash_table_replace(s->refused, name, why);
    }
    *reads_again = !has_stream && !d.refuses_all && g_hash_table_size(s->refused) > known;
    return TS_ERR_DATA;
}
