#include "sync/workspace/workspace.h"

ts_status config_load(const char *path, config **out, GArray *problems, ts_error *err)
{
    g_autofree char *yaml = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size = 0;
    *out = NULL;
    if (!g_file_get_contents(path, &yaml, &size, &failure)) {
        error_describe(err, TS_ERR_CONFIG, "cannot read the configuration %s", path);
        error_cause(err, "%s", failure->message);
        error_hint(err, "name it with -c FILE, or write one with: tagsync init LOG_FILE");
        if (problems)
            g_array_append_vals(problems, err, 1);
        return TS_ERR_CONFIG;
    }
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *directory = g_path_get_dirname(absolute);
    return config_parse((str){yaml, size}, path, directory, out, problems, err);
}

static ts_status connect_lazily(workspace initial, const store *known, workspace **out, ts_error *err)
{
    g_autoptr(workspace) w = g_memdup2(&initial, sizeof initial);
    *out = NULL;
    TRY(known ? store_clone(known, w->observer, &w->store, err)
              : store_open_redis(w->config, w->observer, &w->store, err));
    if (!w->is_local)
        TRY(engine_new(&w->config->engine, w->observer, &w->engine, err));
    *out = g_steal_pointer(&w);
    return TS_OK;
}

ts_status workspace_open(const char *path, const observer *o, workspace **out, ts_error *err)
{
    config *c = NULL;
    *out = NULL;
    TRY(config_load(path, &c, NULL, err));
    return connect_lazily((workspace){.config = c, .observer = o, .owns_config = true}, NULL, out, err);
}

ts_status workspace_clone(const workspace *parent, const observer *o, workspace **out, ts_error *err)
{
    return connect_lazily(
        (workspace){
            .config = parent->config, .observer = o, .is_local = parent->is_local, .cache = parent->cache},
        parent->store, out, err);
}

void workspace_free(workspace *w)
{
    if (!w)
        return;
    engine_free(w->engine);
    store_free(w->store);
    if (w->owns_config)
        config_free(w->config);
    g_free(w);
}

ts_status workspace_refuse_if_local(const workspace *w, const char *deed, ts_error *err)
{
    if (!w->is_local)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "--local stores nothing, so it cannot %s", deed);
    error_hint(err, "run tagsync sync, and leave --local out");
    return TS_ERR_CONFIG;
}

ts_status workspace_stored_config(const workspace *w, store_root *root, config **out, ts_error *err)
{
    TRY(root_require_catalog(w->store, root, err));
    TRY(config_with_definitions(w->config, root->catalog->definitions, out, err));
    return catalog_adopt(root->catalog, (*out)->definitions, err);
}
