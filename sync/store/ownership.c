#include "sync/store/ownership.h"

ts_status ownership_check(const workspace *w, const meta *m, const index_info *index, ts_error *err)
{
    if (!index->exists || (m->catalog && g_str_equal(m->catalog->store_id, index->store_id)))
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED,
                   "the index %s was written from a different store than the Redis at %s holds",
                   w->config->name, redis_address(w->redis));
    error_cause(err, m->catalog ? "this Redis has other data under that name"
                                : "this Redis has been emptied, or is not the one that was used before");
    error_hint(err, "point tagsync at the right Redis or restore it; %s",
               m->catalog ? "to replace the index with this store's profiles, run: tagsync rebuild"
                          : "to drop the index and start again from the input, run: tagsync reset --yes");
    return TS_ERR_REFUSED;
}

ts_status ownership_require_index(const workspace *w, const index_info *index, ts_error *err)
{
    if (index->exists)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "there is no index %s at %s", w->config->name,
                   engine_address(w->engine));
    error_hint(err, "run tagsync sync, which fills it from the store");
    return TS_ERR_REFUSED;
}

const char *ownership_index_id(const index_info *index)
{
    return *index->uuid ? index->uuid : index->name; /* Serverless shows no uuid */
}

bool ownership_is_current(const meta *m, const index_info *index)
{
    return index->exists && g_str_equal(meta_note(m, NOTE_INDEX), ownership_index_id(index));
}

int64_t ownership_definitions_id(const meta *m)
{
    return (int64_t)(hash_str(str_of(m->catalog->definitions)) >> 1);
}

bool ownership_has_definitions(const meta *m)
{
    return meta_number(m, NOTE_DELIVERED, -1) == ownership_definitions_id(m);
}

bool ownership_is_filled(const meta *m, const index_info *index)
{
    return ownership_is_current(m, index) ||
           (index->exists && g_str_equal(meta_note(m, NOTE_SPARE), ownership_index_id(index)));
}

bool ownership_is_moving(const meta *m)
{
    return *meta_note(m, NOTE_SPARE) && !g_str_equal(meta_note(m, NOTE_SPARE), meta_note(m, NOTE_INDEX));
}
