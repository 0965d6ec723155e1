/* One tagsync.yaml with its two servers: what every command, request and API call starts from. */
#pragma once

#include "sync/elastic/engine.h"
#include "sync/store/store.h"

/* Use one from one thread at a time; other threads take a clone. */
typedef struct workspace {
    config *config; /* as the file has it now; readers want the store's definitions, in a store_view */
    const observer *observer;
    store *store;
    engine *engine; /* NULL if it is local */
    bool is_local;  /* the store is in memory, and holds just what the files have: see run/local.h */
    struct timeline_cache *cache; /* a server's, borrowed; else NULL */
    bool owns_config;
} workspace;

/* Reads and checks the file. `problems` is as for config_parse. */
ts_status config_load(const char *path, config **out, GArray *problems, ts_error *err);
/* Loads the file, and connects to neither server until it is used. Borrows the observer. */
ts_status workspace_open(const char *path, const observer *o, workspace **out, ts_error *err);
/* New connections on the configuration of `parent`, which must outlive the clone. */
ts_status workspace_clone(const workspace *parent, const observer *o, workspace **out, ts_error *err);
void workspace_free(workspace *w); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workspace, workspace_free)

/* TS_ERR_CONFIG, saying that --local cannot do that. */
ts_status workspace_refuse_if_local(const workspace *w, const char *deed, ts_error *err);

/* The configuration with the stored definitions, which the root's catalog then has adopted. TS_ERR_REFUSED,
 * saying what to run, if nothing has been synced. */
ts_status workspace_stored_config(const workspace *w, store_root *root, config **out, ts_error *err);
