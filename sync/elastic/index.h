/* The alias NAME and the numbered indexes behind it. Each records which store wrote it. */
#pragma once

#include "sync/elastic/engine.h"

typedef struct {
    bool exists;
    char name[256], uuid[64];
    char store_id[64];
} index_info;

/* Finds the index behind the alias, in one request. TS_ERR_REFUSED, with the way out, if the name belongs to
 * an index or alias that tagsync did not create. */
ts_status index_find(engine *e, index_info *out, ts_error *err);
/* Creates one index, with the settings that this engine takes for `c`, which it adds to `body`. */
ts_status index_put(engine *e, const engine_config *c, const char *index, json_t *body, ts_error *err);
/* Creates the first index, with its mappings and the alias. Two processes doing so at once end with one
 * index. */
ts_status index_create(engine *e, const char *store_id, index_info *out, ts_error *err);
/* Maps the tags of `c`: templates cannot map `by` tags, and the others would each stall a first write.
 * `*fits` is false, and nothing changes, if the index already maps one of the tags in another shape or has no
 * room for their fields, so that only a new index can hold these definitions. */
ts_status index_prepare(engine *e, const char *index, const json_t *wanted, bool *fits, ts_error *err);
/* Makes what was acknowledged searchable. Fails if any shard did. */
ts_status index_refresh(engine *e, const char *index, ts_error *err);

/* Creates the next numbered index behind the alias that index_spare_alias names, deleting any that an
 * interrupted rebuild left there. */
ts_status index_create_spare(engine *e, const char *store_id, index_info *out, ts_error *err);
ts_status index_delete_spare(engine *e, ts_error *err);
/* Whether a search, or the snapshot of an export, is still open on it. */
ts_status index_is_spare_read(engine *e, bool *is_read, ts_error *err);
char *index_spare_alias(const engine_config *c); /* the caller frees it with g_free */
/* In one atomic step: points NAME at the spare, and makes the old index the spare. */
ts_status index_swap(engine *e, const index_info *old, const index_info *spare, ts_error *err);
/* Deletes every index that tagsync made for this name, but not the control index. */
ts_status index_delete_all(engine *e, ts_error *err);
