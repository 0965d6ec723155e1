#include "mapping/config/tag_list.h"

#include "mapping/base/suggest.h"

enum {
    NAME_MAX_BYTES = 255,
    NAME_MAX_PARTS = 10,
    SUFFIX_SIZE = 2,
    KEYED_EXTRA_FIELDS = 2, /* key and value */
    TYPO_DISTANCE = 2,
};

void tag_list_init(config *c)
{
    c->private->tags = g_array_new(FALSE, FALSE, sizeof(tag));
    c->private->tag_indexes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    c->private->objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void tag_list_free(config *c)
{
    g_array_unref(c->private->tags);
    g_hash_table_unref(c->private->tag_indexes);
    g_hash_table_unref(c->private->objects);
}

bool name_is_plain(str name)
{
    if (!name.size || name.size > NAME_MAX_BYTES || !g_utf8_validate_len(name.data, name.size, NULL))
        return false;
    for (const char *at = name.data; at < name.data + name.size; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        if (!g_unichar_isalnum(c) && !g_unichar_ismark(c) && c != '_' && c != '-')
            return false;
    }
    return true;
}

value_kind suffix_type(str name)
{
    if (name.size < SUFFIX_SIZE || name.data[name.size - SUFFIX_SIZE] != '_')
        return VALUE_MISSING;
    const char letter = name.data[name.size - 1];
    return letter == 'i'   ? VALUE_INTEGER
           : letter == 'd' ? VALUE_DOUBLE
           : letter == 's' ? VALUE_STRING
                           : VALUE_MISSING;
}

/* The first part of a dotted name. */
static str first_part(str name)
{
    const char *dot = name.size ? memchr(name.data, '.', name.size) : NULL;
    return dot ? (str){name.data, (size_t)(dot - name.data)} : name;
}

/* NULL if the parts are sound. */
static const char *fault_in_parts(str name)
{
    for (size_t parts = 1; parts <= NAME_MAX_PARTS; parts++) {
        const str part = first_part(name);
        if (!name_is_plain(part))
            return "between its dots it may have only letters, digits, _ and -";
        if (part.size == name.size)
            return NULL;
        if (suffix_type(part) != VALUE_MISSING)
            return "only its last part may end in _i, _d or _s, or the index would take the others for "
                   "values";
        name = (str){name.data + part.size + 1, name.size - part.size - 1};
    }
    return "it has more than 10 parts";
}

static const char *fault_in_name(str name, tag_origin origin)
{
    const str space = first_part(name);
    if (name.size > NAME_MAX_BYTES)
        return "it is longer than 255 bytes";
    if (space.size == name.size)
        return "it has no namespace";
    const char *fault = fault_in_parts(name);
    if (fault)
        return fault;
    if (!g_unichar_isalpha(g_utf8_get_char(name.data)))
        return "it must start with a letter";
    if (str_equal(space, STR("user_id")))
        return "user_id is the document's own field";
    if (str_equal(space, STR("funnel")) && origin != TAG_FUNNEL)
        return "the namespace \"funnel\" belongs to funnels";
    return suffix_type(name) == VALUE_MISSING ? "it must end in its type" : NULL;
}

static ts_status check_tag_name(str name, tag_origin origin, ts_error *err)
{
    const char *fault = fault_in_name(name, origin);
    if (!fault)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "\"%.*s\" cannot be the name of a tag: %s", QUOTE(name), fault);
    error_hint(
        err, "write namespace.name and then _i (integer), _d (double) or _s (string), as in usage.orders_i");
    return TS_ERR_CONFIG;
}

static ts_status check_room(const config *c, const char *name, size_t more_fields, ts_error *err)
{
    const size_t user_id = 1;
    const size_t fields = user_id + c->tag_count + g_hash_table_size(c->private->objects) +
                          KEYED_EXTRA_FIELDS * c->private->keyed_count;
    if (fields + more_fields <= INDEX_MAX_FIELDS)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "%s would take the index past its limit of %d fields", name,
                   INDEX_MAX_FIELDS);
    error_hint(err, "drop unused tags; one tag with \"by\" can stand for many that differ only in a value");
    return TS_ERR_CONFIG;
}

static ts_status add_objects(config *c, const char *name, ts_error *err)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new_with_free_func(g_free);
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        g_autofree char *object = g_strndup(name, (size_t)(dot - name));
        if (!g_hash_table_contains(c->private->objects, object))
            g_ptr_array_add(fresh, g_steal_pointer(&object));
    }
    TRY(check_room(c, name, fresh->len + 1, err));
    while (fresh->len)
        g_hash_table_add(c->private->objects, g_ptr_array_steal_index_fast(fresh, 0));
    return TS_OK;
}

ts_status tag_list_add(config *c, str name, tag t, size_t *index, ts_error *err)
{
    TRY(check_tag_name(name, t.origin, err));
    g_autofree char *text = g_strndup(name.data, name.size);
    TRY(add_objects(c, text, err));
    t.name = arena_copy(&c->private->owner.memory, name).data;
    t.type = suffix_type(name);
    g_array_append_val(c->private->tags, t);
    c->tags = &g_array_index(c->private->tags, tag, 0);
    *index = c->tag_count++;
    g_hash_table_insert(c->private->tag_indexes, (void *)t.name, g_memdup2(index, sizeof *index));
    return TS_OK;
}

ts_status tag_list_add_imported(config *c, str name, size_t *index, ts_error *err)
{
    return tag_list_add(c, name, (tag){.origin = TAG_IMPORTED, .definition = "imported"}, index, err);
}

ts_status tag_list_make_keyed(config *c, size_t index, ts_error *err)
{
    c->tags[index].shape = SHAPE_KEYED;
    TRY(check_room(c, c->tags[index].name, KEYED_EXTRA_FIELDS, err));
    if (c->private->keyed_count == INDEX_MAX_NESTED)
        return error_set(err, TS_ERR_CONFIG, "an index holds at most %d tags with \"by\"", INDEX_MAX_NESTED);
    c->private->keyed_count++;
    return TS_OK;
}

bool tag_list_find(const config *c, str name, size_t *index)
{
    char text[NAME_MAX_BYTES + 1];
    if (!name.size || name.size > NAME_MAX_BYTES || memchr(name.data, '\0', name.size))
        return false;
    memcpy(text, name.data, name.size);
    text[name.size] = '\0';
    const size_t *found = g_hash_table_lookup(c->private->tag_indexes, text);
    if (found)
        *index = *found;
    return found;
}

static bool has_tags_source(const config *c)
{
    for (size_t i = 0; i < c->source_count; i++)
        if (c->sources[i].kind == SOURCE_TAGS)
            return true;
    return false;
}

/* A name that is all but that of a measure in the same namespace is a slip, which would else stay absent. */
bool tag_list_may_import(const config *c, str name)
{
    if (!has_tags_source(c) || fault_in_name(name, TAG_IMPORTED))
        return false;
    suggestion nearest = suggestion_for(name);
    for (size_t i = 0; i < c->tag_count; i++)
        if (c->tags[i].origin == TAG_MEASURE &&
            str_equal(first_part(str_of(c->tags[i].name)), first_part(name)))
            suggestion_offer(&nearest, c->tags[i].name);
    return !nearest.best || nearest.distance > TYPO_DISTANCE;
}

static bool is_known(const tag *t)
{
    return t->origin != TAG_IMPORTED || t->is_seen;
}

void tag_list_describe_unknown(const config *c, str name, bool with_audiences, ts_error *err)
{
    const config *local = c->private->local;
    size_t index = 0;
    if (local && tag_list_find(local, name, &index) && local->tags[index].origin != TAG_IMPORTED) {
        error_describe(err, TS_ERR_CONFIG, "the tag %.*s is defined but not synced yet", QUOTE(name));
        error_hint(err, "run tagsync sync");
        return;
    }
    const bool may_be_audience = with_audiences && first_part(name).size == name.size;
    error_describe(err, TS_ERR_CONFIG, "unknown %s \"%.*s\"", may_be_audience ? "audience or tag" : "tag",
                   QUOTE(name));
    suggestion nearest = suggestion_for(name);
    for (size_t i = 0; with_audiences && i < c->audience_count; i++)
        suggestion_offer(&nearest, c->audiences[i].name);
    for (size_t i = 0; i < c->tag_count; i++)
        if (is_known(&c->tags[i]))
            suggestion_offer(&nearest, c->tags[i].name);
    if (tag_list_may_import(c, name))
        error_cause(err, "it is not defined, and no synced input has had such a column");
    if (!suggestion_hint(&nearest, err))
        error_hint(err, "put text in single quotes; tagsync tags lists the tags");
}

ts_status config_find_tag(const config *c, str name, size_t *index, ts_error *err)
{
    if (tag_list_find(c, name, index) && is_known(&c->tags[*index]))
        return TS_OK;
    tag_list_describe_unknown(c, name, false, err);
    return TS_ERR_CONFIG;
}

ts_status config_import_tag(config *c, str name, size_t *index, ts_error *err)
{
    if (!tag_list_find(c, name, index) && tag_list_add_imported(c, name, index, err) != TS_OK) {
        err->status = TS_ERR_DATA;
        return TS_ERR_DATA;
    }
    if (c->tags[*index].origin != TAG_IMPORTED) {
        error_describe(err, TS_ERR_DATA, "%.*s cannot be imported: the configuration defines it",
                       QUOTE(name));
        error_hint(err, "rename the column or the tag");
        return TS_ERR_DATA;
    }
    c->tags[*index].is_seen = true;
    return TS_OK;
}
