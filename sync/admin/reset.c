/* Drops a deployment, or one source of it. Erasures outlive both. */
#include "sync/admin/admin.h"
#include "sync/admin/maintenance.h"
#include "sync/elastic/control.h"
#include "sync/source/rejects.h"
#include "sync/store/erasures.h"
#include "sync/store/gaps.h"

static ts_status drop_engine_side(workspace *w, ts_error *err)
{
    index_info index;
    control_summary control = {0};
    TRY(index_find(w->engine, &index, err));
    TRY(erasures_copy_to_engine(w, err));
    TRY(index_delete_all(w->engine, err));
    TRY(control_summarise(w->engine, "", 0, &control, err));
    json_decref(control.later_inputs);
    return control.erasures ? TS_OK : control_delete(w->engine, err);
}

/* The root goes first: if this is cut short, what is left belongs to no source, and the next sync sweeps it
 * away. */
static ts_status drop_keys(workspace *w, const catalog *c, ts_error *err)
{
    g_auto(store_states) states = {0};
    TRY(states_load(w, &states, err));
    static const char *const PARTS[] = {"users", "due", "pending", "parked", "unreadable", "marks", "state"};
    g_auto(redis_commands) q = {0};
    redis_command(&q, "DEL", meta_key(w, "store").text);
    redis_arg_text(&q, meta_key(w, "marks").text);
    for (size_t i = 0; c && i < c->sources->len; i++)
        redis_arg_text(&q, source_key(w, catalog_source(c, i)->number).text);
    for (uint64_t number = 1; !c && number <= states.total.revision;
         number++) /* any of them may be a source's */
        redis_arg_text(&q, source_key(w, number).text);
    TRY(redis_run(w->redis, &q, err));
    redis_commands_clear(&q);
    for (unsigned p = 0; p < PARTITIONS; p++) {
        partition_command(&q, "DEL", w, p, PARTS[0]);
        for (size_t i = 1; i < G_N_ELEMENTS(PARTS); i++)
            redis_arg_text(&q, partition_key(w, p, PARTS[i]).text);
    }
    return redis_run(w->redis, &q, err);
}

ts_status admin_reset(workspace *w, ts_error *err)
{
    g_auto(meta) m = {0};
    g_autoptr(leases) held = leases_new(w);
    const ts_status loaded = meta_load(w, &m, err);
    if (loaded != TS_OK && !m.fields) /* a catalog that cannot be read is one more reason to reset */
        return loaded;
    TRY(maintenance_hold_sources(held, m.catalog, err));
    TRY(drop_engine_side(w, err));
    TRY(drop_keys(w, m.catalog, err));
    return rejects_clear(w->config, NULL, err);
}

typedef struct {
    pipeline *pipeline;
    const source_config *source;
} withdrawal;

static ts_status empty_source(void *context, redis_commands *along, ts_error *err)
{
    (void)err;
    const withdrawal *what = context;
    catalog *c = what->pipeline->meta.catalog;
    stored_source *stored = catalog_source(c, what->source->index);
    redis_command(along, "DEL", source_key(what->pipeline->workspace, stored->number).text);
    gaps_drop(what->pipeline->workspace, stored->name, along);
    catalog_empty_source(c, stored);
    return TS_OK;
}

ts_status admin_reset_source(workspace *w, const char *source, ts_error *err)
{
    g_auto(maintenance) m = {0};
    TRY(maintenance_open(&m, w, false, err));
    withdrawal what = {m.pipeline, NULL};
    TRY(definitions_find_source(m.pipeline->config->definitions, source, &what.source, err));
    TRY(maintenance_hold_sources(m.leases, m.pipeline->meta.catalog, err));
    TRY(pipeline_edit_catalog(m.pipeline, empty_source, &what, err));
    TRY(rejects_clear(w->config, source, err));
    leases_release(m.leases);
    return maintenance_settle(&m, err);
}
