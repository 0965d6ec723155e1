/* The catalog as the store keeps it. */
#include "mapping/timeline/catalog.h"

/* There may be one every minute, so they are packed, in base 64: the step from the time before, then the
 * state. */
static char *pack_dumps(const stored_source *source)
{
    g_auto(buffer) packed = {0};
    uint64_t previous_us = 0;
    for (size_t i = 0; i < source->dumps->len; i++) {
        buffer_add_varint(&packed,
                          zigzag((int64_t)((uint64_t)source_dump(source, i)->time_us - previous_us)));
        buffer_add_byte(&packed, (int)source_dump(source, i)->state);
        previous_us = (uint64_t)source_dump(source, i)->time_us;
    }
    return g_base64_encode((const guchar *)packed.data, packed.size);
}

static bool unpack_dumps(stored_source *source, const char *text)
{
    gsize size = 0;
    g_autofree char *packed = (char *)g_base64_decode(text, &size);
    cursor from = cursor_of((str){packed, size});
    for (uint64_t time_us = 0; cursor_left(&from);) {
        time_us += (uint64_t)unzigzag(cursor_varint(&from));
        stored_source_append_dump(source, (int64_t)time_us, (dump_state)cursor_varint(&from));
    }
    return !from.failed;
}

static json_t *source_json(const stored_source *source)
{
    json_t *columns = json_array(), *words = json_array(), *released = json_array();
    g_autofree char *dumps = pack_dumps(source);
    for (size_t i = 0; i < source->columns->len; i++) {
        const stored_column *column = source_column(source, i);
        json_array_append_new(columns,
                              json_pack("[ssibI]", column->name, column->signature, (int)column->type,
                                        column->is_dropped, (json_int_t)column->latest_us));
    }

    for (const str *word = source->words.texts; json_array_size(words) < source->words.count; word++)
        json_array_append_new(words, json_stringn_nocheck(word->data, word->size));
    for (size_t i = 0; i < source->released->len; i++)
        json_array_append_new(released,
                              json_integer((json_int_t)g_array_index(source->released, uint64_t, i)));
    return json_pack("{ss ss sI so so ss sI so ss}", "name", source->name, "signature", source->signature,
                     "number", (json_int_t)source->number, "columns", columns, "words", words, "dumps", dumps,
                     "identity", (json_int_t)source->identity, "released", released, "aliases",
                     source->alias_signature);
}

char *catalog_format(const catalog *c)
{
    json_t *sources = json_array();
    for (size_t i = 0; i < c->sources->len; i++)
        json_array_append_new(sources, source_json(catalog_source(c, i)));
    json_auto_t *root =
        json_pack("{si ss ss sI sI sI sb so ss* sI}", "format", STORE_FORMAT, "store_id", c->store_id,
                  "definitions", c->definitions, "keep_us", (json_int_t)c->keep_us, "revision",
                  (json_int_t)c->revision, "sweep", (json_int_t)c->sweep, "settling", c->is_settling,
                  "sources", sources, "suppress", c->suppress, "relinking", (json_int_t)c->relinking);
    return json_dumps(root, JSON_COMPACT);
}

static bool read_source(catalog *c, json_t *object)
{
    const char *name = NULL, *signature = NULL, *dumps = NULL;
    json_int_t number = 0;
    json_t *columns = NULL, *words = NULL;
    if (json_unpack(object, "{ss ss sI so so ss}", "name", &name, "signature", &signature, "number", &number,
                    "columns", &columns, "words", &words, "dumps", &dumps))
        return false;
    stored_source *source = catalog_append_source(c, name, signature, (uint64_t)number);
    const json_t *released = json_object_get(object, "released");
    if (json_text_at(object, "aliases")) {
        g_free(source->alias_signature);
        source->alias_signature = g_strdup(json_text_at(object, "aliases"));
    }
    if (json_integer_at(object, "identity"))
        source->identity = (uint64_t)json_integer_at(object, "identity");
    for (size_t i = 0; i < json_array_size(released); i++)
        g_array_append_vals(source->released,
                            &(uint64_t){(uint64_t)json_integer_value(json_array_get(released, i))}, 1);
    int type = 0, flag = 0;
    json_int_t latest_us = 0;
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (json_unpack(json_array_get(columns, i), "[ssibI]", &name, &signature, &type, &flag, &latest_us))
            return false;
        stored_source_append_column(source, name, signature, (value_kind)type, flag);
        source_column(source, i)->latest_us = latest_us;
    }
    for (size_t i = 0; i < json_array_size(words); i++) {
        const json_t *word = json_array_get(words, i);
        stored_source_append_word(source, (str){json_string_value(word), json_string_length(word)});
    }
    return unpack_dumps(source, dumps);
}

static catalog *read_catalog(json_t *root)
{
    const char *store_id = NULL, *text = NULL;
    json_int_t keep_us = 0, revision = 0, sweep = 0;
    int is_settling = 0;
    json_t *sources = NULL;
    if (json_unpack(root, "{ss ss sI sI sI sb so}", "store_id", &store_id, "definitions", &text, "keep_us",
                    &keep_us, "revision", &revision, "sweep", &sweep, "settling", &is_settling, "sources",
                    &sources))
        return NULL;
    g_autoptr(catalog) c = catalog_new(store_id);
    g_free(c->definitions);
    c->definitions = g_strdup(text);
    c->suppress = g_strdup(json_text_at(root, "suppress"));
    c->keep_us = keep_us;
    c->revision = (uint64_t)revision;
    c->sweep = (uint64_t)sweep;
    c->relinking = (uint64_t)json_integer_at(root, "relinking");
    c->is_settling = is_settling;
    for (size_t i = 0; i < json_array_size(sources); i++)
        if (!read_source(c, json_array_get(sources, i)))
            return NULL;
    return g_steal_pointer(&c);
}

ts_status catalog_parse(str json, catalog **out, ts_error *err)
{
    json_auto_t *root = json_loadb(json.data, json.size, JSON_ALLOW_NUL, NULL);
    const json_int_t format = json_integer_value(json_object_get(root, "format"));
    *out = NULL;
    if (format > STORE_FORMAT) {
        error_describe(err, TS_ERR_REFUSED,
                       "the store has format %lld, and this tagsync reads up to format %d", format,
                       STORE_FORMAT);
        error_hint(err, "upgrade tagsync");
        return TS_ERR_REFUSED;
    }
    *out = read_catalog(root);
    if (*out)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "the store's catalog in Redis is damaged");
    error_hint(err, "restore Redis from a backup, or start over with: tagsync reset --yes");
    return TS_ERR_REFUSED;
}
