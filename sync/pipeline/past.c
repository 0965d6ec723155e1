#include "sync/pipeline/past.h"

#include "sync/elastic/control.h"
#include "sync/store/erasures.h"

static ts_status demand_sweep(void *context, redis_commands *along, ts_error *err)
{
    (void)along;
    (void)err;
    catalog_demand_sweep(((pipeline *)context)->meta.catalog);
    return TS_OK;
}

static ts_status recover_erasures(pipeline *p, uint64_t in_engine, bool went_back, ts_error *err)
{
    uint64_t in_redis = 0;
    TRY(partition_lengths(p->workspace, "erased", NULL, &in_redis, err));
    if (in_redis > in_engine)
        TRY(meta_set_number(p->workspace, &p->meta, NOTE_UNSAVED, meta_now_us(&p->meta), err));
    const bool was_cut_short = *meta_note(&p->meta, NOTE_RESTORING);
    if (!in_engine || (in_engine == in_redis && !went_back && !was_cut_short))
        return TS_OK;
    uint64_t learned = 0;
    TRY(meta_set(p->workspace, &p->meta, NOTE_RESTORING, "yes", err));
    TRY(erasures_copy_from_engine(p->workspace, &learned, err));
    if (learned || was_cut_short)
        TRY(pipeline_edit_catalog(p, demand_sweep, p, err));
    return meta_set(p->workspace, &p->meta, NOTE_RESTORING, "", err);
}

/* Returns the time of the latest input that the store does not know of, or `known_us`. */
static int64_t name_lost_inputs(const pipeline *p, const json_t *inputs, int64_t known_us)
{
    int64_t latest_us = known_us;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(inputs, i), "input"));
        const int64_t read_us = json_integer_value(json_object_get(json_array_get(inputs, i), "read_us"));
        if (!name || read_us <= known_us)
            continue;
        latest_us = MAX(latest_us, read_us);
        g_autofree char *path = config_path(p->config, name);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            observer_note(
                p->workspace->observer,
                "Redis has gone back to before %s was read at %s, and that input is gone: supply it again",
                name, time_text_of(read_us, p->config->definitions->zone).text);
    }
    return latest_us;
}

ts_status past_recover(pipeline *p, bool *went_back, ts_error *err)
{
    control_summary summary = {0};
    TRY(control_summarise(p->workspace->engine, p->meta.catalog->store_id,
                          meta_number(&p->meta, NOTE_JOURNAL, 0), &summary, err));
    json_auto_t *inputs = summary.later_inputs;
    if (json_array_size(inputs)) {
        g_auto(meta) latest = {0}; /* another process may have written the journal just now */
        TRY(meta_load(p->workspace, &latest, err));
        const int64_t known_us = meta_number(&latest, NOTE_JOURNAL, 0);
        if (name_lost_inputs(p, inputs, known_us) > known_us) {
            *went_back = true;
            TRY(meta_set(p->workspace, &p->meta, NOTE_INDEX, "ahead", err));
            TRY(meta_raise(p->workspace, &p->meta, NOTE_JOURNAL, meta_now_us(&p->meta), err));
        }
    }
    return recover_erasures(p, summary.erasures, *went_back, err);
}

/* The names in `inputs`, which may be NULL, and those that earlier runs left. */
static GStrv owed_names(const pipeline *p, GHashTable *inputs)
{
    g_auto(GStrv) left = g_strsplit(meta_note(&p->meta, NOTE_UNJOURNALLED), "\n", 0);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (char **name = left; *name; name++)
        if (!inputs || !g_hash_table_contains(inputs, *name))
            g_strv_builder_add(names, *name);
    g_autofree void *added = inputs ? (void *)g_hash_table_get_keys_as_array(inputs, NULL) : NULL;
    if (added)
        g_strv_builder_addv(names, (const char **)added);
    return g_strv_builder_end(names);
}

ts_status past_postpone(pipeline *p, GHashTable *inputs, ts_error *err)
{
    g_auto(GStrv) names = owed_names(p, inputs);
    g_autofree char *lines = g_strjoinv("\n", names);
    return meta_set(p->workspace, &p->meta, NOTE_UNJOURNALLED, lines, err);
}

static ts_status record_inputs(pipeline *p, GHashTable *inputs, ts_error *err)
{
    g_auto(GStrv) names = owed_names(p, inputs);
    if (!*names)
        return TS_OK;
    const int64_t now_us = meta_now_us(&p->meta);
    TRY(meta_raise(p->workspace, &p->meta, NOTE_JOURNAL, now_us, err));
    bulk_group *entries = bulk_group_new(0, 0);
    for (char **name = names; *name; name++)
        control_add_input(entries, p->meta.catalog->store_id, *name, now_us);
    TRY(control_write(p->workspace->engine, entries, err));
    return *meta_note(&p->meta, NOTE_UNJOURNALLED)
               ? meta_clear(p->workspace, &p->meta, NOTE_UNJOURNALLED, err)
               : TS_OK;
}

ts_status past_record(pipeline *p, GHashTable *inputs, ts_error *err)
{
    if (*meta_note(&p->meta, NOTE_UNSAVED)) {
        TRY(erasures_copy_to_engine(p->workspace, err));
        TRY(meta_clear(p->workspace, &p->meta, NOTE_UNSAVED, err));
    }
    return record_inputs(p, inputs, err);
}
