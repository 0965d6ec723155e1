#include "sync/workspace/loaded_store.h"

void loaded_store_clear(loaded_store *ls)
{
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++)
        store_free(ls->connections[i]);
    spelling_free(ls->names);
    states_free(&ls->states);
    root_free(&ls->root);
    config_free(ls->config);
}

ts_status loaded_store_define(loaded_store *ls, const char *text, ts_error *err)
{
    g_clear_pointer(&ls->config, config_free);
    return config_with_definitions(ls->workspace->config, text, &ls->config, err);
}

/* In this order, a state is never ahead of the catalog unless the root has gone back in time. */
ts_status loaded_store_load(loaded_store *ls, ts_error *err)
{
    TRY(states_load(ls->workspace->store, &ls->states, err));
    return root_load(ls->workspace->store, &ls->root, err);
}

ts_status loaded_store_refuse_superseded(loaded_store *ls, ts_error *err)
{
    ls->is_superseded = true;
    error_describe(err, TS_ERR_REFUSED,
                   "another tagsync has changed the definitions of \"%s\" or reset it, so this one stops",
                   ls->config->name);
    error_hint(err, "start it again with the current tagsync.yaml");
    return TS_ERR_REFUSED;
}

ts_status loaded_store_reload(loaded_store *ls, ts_error *err)
{
    TRY(loaded_store_load(ls, err));
    catalog *c = ls->root.catalog;
    if (!c || !g_str_equal(c->definitions, ls->config->definitions->text))
        return loaded_store_refuse_superseded(ls, err);
    return catalog_adopt(c, ls->config->definitions, err);
}

ts_status loaded_store_edit(loaded_store *ls,
                            ts_status (*edit)(void *context, operations *along, ts_error *err), void *context,
                            ts_error *err)
{
    for (bool committed = false; !committed;) {
        g_auto(operations) along = {0};
        TRY(loaded_store_reload(ls, err));
        TRY(edit(context, &along, err));
        TRY(root_commit(ls->workspace->store, &ls->root, &along, false, &committed, err));
    }
    return TS_OK;
}
