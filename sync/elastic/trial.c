#include "sync/elastic/trial.h"

#include "mapping/index/reply.h"
#include "sync/elastic/http.h"
#include "sync/elastic/search.h"

#define NO_SUCH_ANALYZER "tagsync_check"

/* Mappings are read last, after the name, the templates and the settings. */
static ts_status try_creating(engine *e, ts_error *err)
{
    g_autofree char *index = g_strconcat(e->config->name, ".0", NULL), *alias = index_spare_alias(e->config);
    json_auto_t *body = json_pack("{s{s{s{ss ss}}} s{s{}}}", "mappings", "properties", "user_id", "type",
                                  "text", "analyzer", NO_SUCH_ANALYZER, "aliases", alias);
    const ts_status status = index_put(e, e->config, index, body, err);
    return status != TS_OK && e->exchange.status == 400 &&
                   strstr(buffer_text(&e->exchange.reply), NO_SUCH_ANALYZER)
               ? TS_OK
               : status;
}

static ts_status try_writing(engine *e, ts_error *err)
{
    /* No document has this sequence number. */
    json_auto_t *lines = json_pack("[{s{ss sI si}} {}]", "index", "_id", "check", "if_seq_no",
                                   (json_int_t)1 << 62, "if_primary_term", 1);
    const engine_request request = {"POST", "/_bulk?require_alias=true", lines, .index = e->config->name};
    json_auto_t *reply = NULL;
    TRY(engine_call(e, &request, &reply, err));
    const json_t *item = json_object_get(json_array_get(json_object_get(reply, "items"), 0), "index");
    const json_int_t status = json_integer_at(item, "status");
    if (status == 409 || status == 404)
        return TS_OK;
    g_autofree char *reason = engine_error_text(json_object_get(item, "error"));
    error_describe(err, TS_ERR_REFUSED, "the index at %s takes no documents", engine_address(e));
    error_cause(err, "%s", reason);
    error_hint(err, "lift any block on the index, and let this user write to NAME and NAME.*");
    return TS_ERR_REFUSED;
}

ts_status trial_run(engine *e, const index_info *index, ts_error *err)
{
    TRY(engine_identify(e, err));
    TRY(try_creating(e, err));
    TRY(try_writing(e, err));
    if (!index->exists)
        return TS_OK;
    json_auto_t *nothing = json_pack("{s{}}", "match_none");
    TRY(index_refresh(e, e->config->name, err));
    return search_walk_all(e, &(search_walk){.index = e->config->name, .query = nothing}, err);
}
