#include "sync/workspace/index_state.h"

ts_status index_check_owner(const workspace *w, const store_root *root, const index_info *index,
                            ts_error *err)
{
    if (!index->exists || (root->catalog && g_str_equal(root->catalog->store_id, index->store_id)))
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED,
                   "the index %s was written from a different store than the Redis at %s holds",
                   w->config->name, store_address(w->store));
    error_cause(err, root->catalog ? "this Redis has other data under that name"
                                   : "this Redis has been emptied, or is not the one that was used before");
    error_hint(err, "point tagsync at the right Redis or restore it; %s",
               root->catalog ? "to replace the index with this store's profiles, run: tagsync rebuild"
                             : "to drop the index and start again from the input, run: tagsync reset --yes");
    return TS_ERR_REFUSED;
}

ts_status index_require(const workspace *w, const index_info *index, ts_error *err)
{
    if (index->exists)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "there is no index %s at %s", w->config->name,
                   engine_address(w->engine));
    error_hint(err, "run tagsync sync, which fills it from the store");
    return TS_ERR_REFUSED;
}

const char *index_id(const index_info *index)
{
    return *index->uuid ? index->uuid : index->name; /* Serverless shows no uuid */
}

bool index_follows(const store_root *root, const index_info *index)
{
    return index->exists && g_str_equal(note_text(root, NOTE_INDEX), index_id(index));
}

int64_t index_definitions_id(const store_root *root)
{
    return (int64_t)(hash_str(str_of(root->catalog->definitions)) >> 1);
}

bool index_has_definitions(const store_root *root)
{
    return note_number(root, NOTE_DELIVERED, -1) == index_definitions_id(root);
}

bool index_is_being_rebuilt(const store_root *root)
{
    return *note_text(root, NOTE_SPARE) &&
           !g_str_equal(note_text(root, NOTE_SPARE), note_text(root, NOTE_INDEX));
}
