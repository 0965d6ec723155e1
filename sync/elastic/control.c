/* An entry's time is also its version, so that the latest one wins whatever the order of writing. */
#include "sync/elastic/control.h"

#include "mapping/base/hash.h"
#include "mapping/index/mappings.h"
#include "mapping/model/user_id.h"
#include "mapping/timeline/partition.h"
#include "sync/elastic/http.h"
#include "sync/elastic/index.h"
#include "sync/elastic/search.h"

enum { MOST_HITS = 10000, HTTP_NOT_FOUND = 404 };

static char *alias_of(const engine *e)
{
    return g_strconcat(e->config->name, ".control", NULL);
}

static void add_entry(bulk_group *entries, str id, int64_t time_us, json_t *entry)
{
    /* Walks sort on user_id where the engine has nothing better. */
    json_object_set_new(entry, "user_id", json_stringn(id.data, id.size));
    g_autofree char *text = json_dumps(entry, JSON_COMPACT);
    json_decref(entry);
    bulk_group_add(entries, id, time_us, str_of(text));
}

void control_add_erasure(void *entries, str id, erasure erased)
{
    g_autofree char *links =
        erased.links.size ? g_base64_encode((const guchar *)erased.links.data, erased.links.size) : NULL;
    add_entry(entries, id, erased.time_us,
              json_pack("{sI sI ss*}", "erased_us", (json_int_t)erased.time_us, "suppressed_by",
                        (json_int_t)erased.suppressed_by, "links", links));
}

#define LIST_PREFIX "list-"

/* A list stands where an input has its store. */
static char *name_list(const char *list)
{
    return g_strdup_printf(LIST_PREFIX "%" G_GINT64_MODIFIER "x", (guint64)hash_str(str_of(list)));
}

void control_add_members(bulk_group *entries, const char *list, unsigned partition, str members,
                         int64_t time_us)
{
    g_autofree char *name = name_list(list), *id = g_strdup_printf("%s-%u", name, partition);
    g_autofree char *text = g_base64_encode((const guchar *)members.data, members.size);
    add_entry(entries, str_of(id), time_us,
              json_pack("{ss sI ss}", "store", name, "read_us", (json_int_t)time_us, "members", text));
}

void control_add_input(bulk_group *entries, const char *store_id, const char *input, int64_t read_us)
{
    g_autofree char *id = g_strdup_printf("input-%" G_GINT64_MODIFIER "x", (guint64)hash_str(str_of(input)));
    g_autofree char *valid = g_utf8_make_valid(input, -1);
    add_entry(entries, str_of(id), read_us,
              json_pack("{ss ss sI}", "store", store_id, "input", valid, "read_us", (json_int_t)read_us));
}

/* The caller frees `*index`, which is NULL if there is none. */
static ts_status find(engine *e, char **index, ts_error *err)
{
    g_autofree char *alias = alias_of(e);
    json_auto_t *found = NULL;
    TRY(engine_call(e, &(engine_request){"GET", "", NULL, HTTP_NOT_FOUND, alias}, &found, err));
    *index =
        e->exchange.status == HTTP_NOT_FOUND ? NULL : g_strdup(json_object_iter_key(json_object_iter(found)));
    return TS_OK;
}

static ts_status create(engine *e, const char *alias, ts_error *err)
{
    g_autofree char *existing = NULL;
    TRY(find(e, &existing, err));
    if (existing)
        return TS_OK;
    json_auto_t *body = json_pack("{s{s{}} s{sb s{s{ss} s{ss} s{ss} s{ss}}}}", "aliases", alias, "mappings",
                                  "dynamic", false, "properties", "erased_us", "type", "long", "read_us",
                                  "type", "long", "store", "type", "keyword", "user_id", "type", "keyword");
    engine_config small = *e->config;
    small.shards = -1;
    /* With no hyphen of its own: Elasticsearch keeps names such as logs-*-* for data streams. */
    g_autofree char *index = g_strconcat(alias, ".1", NULL);
    ts_error refusal;
    if (index_put(e, &small, index, body, &refusal) == TS_OK)
        return TS_OK;
    TRY(find(e, &existing, err)); /* another process may have been first */
    return existing ? TS_OK : error_copy(err, &refusal);
}

ts_status control_write(engine *e, bulk_group *entries, ts_error *err)
{
    g_autoptr(bulk_group) owned = entries;
    g_autofree char *alias = alias_of(e);
    if (!bulk_group_size(owned))
        return TS_OK;
    TRY(create(e, alias, err));
    g_autoptr(bulk_writer) writer = NULL;
    TRY(bulk_writer_new(e, alias, &writer, err));
    bulk_submit(writer, g_steal_pointer(&owned));
    TRY(bulk_drain(writer, err));

    g_autoptr(bulk_group) answered = bulk_collect(writer);
    for (size_t i = 0; i < bulk_group_size(answered); i++) {
        if (bulk_group_item(answered, i).outcome != BULK_REFUSED)
            continue;
        error_describe(err, TS_ERR_REFUSED, "the index %s refused an entry", alias);
        error_cause(err, "%s", bulk_group_item(answered, i).reason);
        return TS_ERR_REFUSED;
    }
    return TS_OK;
}

ts_status control_refresh(engine *e, ts_error *err)
{
    g_autofree char *alias = alias_of(e);
    return engine_call(e, &(engine_request){"POST", "/_refresh", NULL, HTTP_NOT_FOUND, alias}, NULL, err);
}

static json_t *later_query(const char *store, int64_t known_us)
{
    return json_pack("{s{s[{s{ss}} {s{s{sI}}}]}}", "bool", "filter", "term", "store", store, "range",
                     "read_us", "gt", (json_int_t)known_us);
}

static json_t *erasures_query(void)
{
    return json_pack("{s{ss}}", "exists", "field", "erased_us");
}

ts_status control_summarise(engine *e, const char *store_id, int64_t known_us, control_summary *out,
                            ts_error *err)
{
    g_autofree char *alias = alias_of(e);
    json_auto_t *body = json_pack("{si s{s{so} s{s{s{ss}}}} so}", "size", MOST_HITS, "aggs", "erasures",
                                  "filter", erasures_query(), "lists", "filter", "prefix", "store",
                                  LIST_PREFIX, "post_filter", later_query(store_id, known_us));
    json_auto_t *reply = NULL;
    TRY(engine_call(e, &(engine_request){"POST", SEARCH_PATH, body, HTTP_NOT_FOUND, alias}, &reply, err));
    const json_t *counts = json_object_get(reply, "aggregations");
    const json_t *hits = json_object_get(json_object_get(reply, "hits"), "hits");
    *out = (control_summary){(uint64_t)json_integer_at(json_object_get(counts, "erasures"), "doc_count"),
                             (uint64_t)json_integer_at(json_object_get(counts, "lists"), "doc_count"),
                             json_array()};
    for (size_t i = 0; i < json_array_size(hits); i++)
        json_array_append(out->later_inputs, json_object_get(json_array_get(hits, i), "_source"));
    return TS_OK;
}

typedef struct {
    void (*visit)(void *context, str id, erasure erased);
    void *context;
} erasure_reader;

static ts_status read_erasure(void *context, const search_hit *hit, ts_error *err G_GNUC_UNUSED)
{
    const erasure_reader *reader = context;
    g_auto(buffer) id = {0};
    json_auto_t *entry = json_loadb(hit->source.data, hit->source.size, 0, NULL);
    gsize size = 0;
    g_autofree char *links =
        json_text_at(entry, "links") ? (char *)g_base64_decode(json_text_at(entry, "links"), &size) : NULL;
    if (user_id_from_key(&id, hit->key))
        reader->visit(
            reader->context, buffer_str(&id),
            (erasure){hit->version, (subject_set)json_integer_at(entry, "suppressed_by"), {links, size}});
    return TS_OK;
}

ts_status control_read_erasures(engine *e, void (*visit)(void *context, str id, erasure erased),
                                void *context, ts_error *err)
{
    g_autofree char *alias = alias_of(e);
    json_auto_t *query = erasures_query();
    const search_walk walk = {.index = alias,
                              .query = query,
                              .with_version = true,
                              .with_source = true,
                              .visit = read_erasure,
                              .context = &(erasure_reader){visit, context}};
    return search_walk_all(e, &walk, err);
}

/* One at a time, since each may have megabytes. */
ts_status control_read_members(engine *e, const char *list, int64_t known_us,
                               void (*visit)(void *context, unsigned partition, str members), void *context,
                               ts_error *err)
{
    g_autofree char *alias = alias_of(e), *name = name_list(list);
    json_auto_t *body =
        json_pack("{si so s[s]}", "size", 1, "query", later_query(name, known_us), "sort", "user_id");
    for (unsigned i = 0; i < PARTITIONS; i++) {
        json_auto_t *reply = NULL;
        TRY(engine_call(e, &(engine_request){"POST", SEARCH_PATH, body, HTTP_NOT_FOUND, alias}, &reply, err));
        const json_t *entry = json_object_get(
            json_array_get(json_object_get(json_object_get(reply, "hits"), "hits"), 0), "_source");
        const char *id = json_text_at(entry, "user_id"), *text = json_text_at(entry, "members");
        if (!id || !text || !g_str_has_prefix(id, name) || !id[strlen(name)])
            break;
        gsize size = 0;
        g_autofree char *members = (char *)g_base64_decode(text, &size);
        visit(context, (unsigned)(g_ascii_strtoull(id + strlen(name) + 1, NULL, 10) % PARTITIONS),
              (str){members, size});
        json_object_set_new(body, "search_after", json_pack("[s]", id));
    }
    return TS_OK;
}

ts_status control_delete(engine *e, ts_error *err)
{
    g_autofree char *index = NULL;
    TRY(find(e, &index, err));
    return index ? engine_call(e, &(engine_request){"DELETE", "", NULL, HTTP_NOT_FOUND, index}, NULL, err)
                 : TS_OK;
}
