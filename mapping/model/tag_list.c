#include "mapping/model/tag_list.h"

#include "mapping/base/suggest.h"
#include "mapping/base/take.h"

enum {
    NAME_MAX_BYTES = 255,
    NAME_MAX_PARTS = 10,
    SUFFIX_SIZE = 2,
    KEYED_EXTRA_FIELDS = 2, /* key and value */
    TYPO_DISTANCE = 2,
};

static const tag IMPORTED_TAG = {.origin = TAG_IMPORTED, .definition = "imported"};

void tag_list_free(tag_list *list)
{
    g_free(list->all.items);
    text_table_free(&list->names);
    text_table_free(&list->objects);
    arena_free(&list->memory);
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

static ts_status check_room(const tag_list *list, str name, size_t more_fields, ts_error *err)
{
    const size_t user_id = 1;
    const size_t fields =
        user_id + list->all.count + list->objects.count + KEYED_EXTRA_FIELDS * list->keyed_count;
    if (fields + more_fields <= INDEX_MAX_FIELDS)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "%.*s would take the index past its limit of %d fields", STR_ARG(name),
                   INDEX_MAX_FIELDS);
    error_hint(err, "drop unused tags; one tag with \"by\" can stand for many that differ only in a value");
    return TS_ERR_CONFIG;
}

static size_t append(tag_list *list, str name, tag t)
{
    name = arena_copy(&list->memory, name);
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] == '.')
            text_table_add(&list->objects, (str){name.data, i});
    t.name = name.data;
    t.type = suffix_type(name);
    *VECTOR_PUSH(&list->all) = t;
    text_table_append(&list->names, name);
    text_table_share(&list->names);
    return list->all.count - 1;
}

static ts_status check_and_append(tag_list *list, str name, tag t, size_t *index, ts_error *err)
{
    TRY(check_tag_name(name, t.origin, err));
    size_t fields = 1;
    for (size_t i = 0; i < name.size; i++)
        fields += name.data[i] == '.' && text_table_find(&list->objects, (str){name.data, i}) == TEXT_NONE;
    TRY(check_room(list, name, fields, err));
    *index = append(list, name, t);
    return TS_OK;
}

ts_status tag_list_add(definitions *d, str name, tag t, size_t *index, ts_error *err)
{
    TRY(check_and_append(&d->private->tags, name, t, index, err));
    d->tags = d->private->tags.all.items;
    d->tag_count++;
    return TS_OK;
}

ts_status tag_list_add_imported(definitions *d, str name, size_t *index, ts_error *err)
{
    return tag_list_add(d, name, IMPORTED_TAG, index, err);
}

ts_status tag_list_make_keyed(definitions *d, size_t index, ts_error *err)
{
    d->tags[index].shape = SHAPE_KEYED;
    TRY(check_room(&d->private->tags, str_of(d->tags[index].name), KEYED_EXTRA_FIELDS, err));
    if (d->private->tags.keyed_count == INDEX_MAX_NESTED)
        return error_set(err, TS_ERR_CONFIG, "an index holds at most %d tags with \"by\"", INDEX_MAX_NESTED);
    d->private->tags.keyed_count++;
    return TS_OK;
}

bool tag_list_find(const definitions *d, str name, size_t *index)
{
    const uint32_t found =
        d->tag_count && name.size ? text_table_find(&d->private->tags.names, name) : TEXT_NONE;
    if (found != TEXT_NONE)
        *index = found;
    return found != TEXT_NONE;
}

static bool has_tags_source(const definitions *d)
{
    for (size_t i = 0; i < d->source_count; i++)
        if (d->sources[i].kind == SOURCE_TAGS)
            return true;
    return false;
}

/* A name that is all but that of a measure in the same namespace is a slip, which would else stay absent. */
bool tag_list_may_import(const definitions *d, str name)
{
    if (!has_tags_source(d) || fault_in_name(name, TAG_IMPORTED))
        return false;
    suggestion nearest = suggestion_for(name);
    for (size_t i = 0; i < d->tag_count; i++)
        if (d->tags[i].origin == TAG_MEASURE &&
            str_equal(first_part(str_of(d->tags[i].name)), first_part(name)))
            suggestion_offer(&nearest, d->tags[i].name);
    return !nearest.best || nearest.distance > TYPO_DISTANCE;
}

static bool is_known(const tag *t)
{
    return t->origin != TAG_IMPORTED || t->is_seen;
}

void tag_list_describe_unknown(const definitions *d, str name, const audience_set *audiences, ts_error *err)
{
    const definitions *local = d->private->local;
    size_t index = 0;
    if (local && tag_list_find(local, name, &index) && local->tags[index].origin != TAG_IMPORTED) {
        error_describe(err, TS_ERR_CONFIG, "the tag %.*s is defined but not synced yet", QUOTE(name));
        error_hint(err, "run tagsync sync");
        return;
    }
    const bool may_be_audience = audiences && first_part(name).size == name.size;
    error_describe(err, TS_ERR_CONFIG, "unknown %s \"%.*s\"", may_be_audience ? "audience or tag" : "tag",
                   QUOTE(name));
    suggestion nearest = suggestion_for(name);
    for (size_t i = 0; audiences && i < audiences->count; i++)
        suggestion_offer(&nearest, audiences->items[i].name);
    for (size_t i = 0; i < d->tag_count; i++)
        if (is_known(&d->tags[i]))
            suggestion_offer(&nearest, d->tags[i].name);
    if (tag_list_may_import(d, name))
        error_cause(err, "it is not defined, and no synced input has had such a column");
    if (!suggestion_hint(&nearest, err))
        error_hint(err, "put text in single quotes; tagsync tags lists the tags");
}

ts_status definitions_find_tag(const definitions *d, str name, size_t *index, ts_error *err)
{
    if (tag_list_find(d, name, index) && is_known(&d->tags[*index]))
        return TS_OK;
    tag_list_describe_unknown(d, name, NULL, err);
    return TS_ERR_CONFIG;
}

static ts_status check_imported(const tag *t, ts_error *err)
{
    if (t->origin == TAG_IMPORTED)
        return TS_OK;
    error_describe(err, TS_ERR_DATA, "%.*s cannot be imported: the configuration defines it",
                   QUOTE(str_of(t->name)));
    error_hint(err, "rename the column or the tag");
    return TS_ERR_DATA;
}

ts_status definitions_import_tag(definitions *d, str name, size_t *index, ts_error *err)
{
    if (!tag_list_find(d, name, index) && tag_list_add_imported(d, name, index, err) != TS_OK)
        return err->status = TS_ERR_DATA;
    TRY(check_imported(&d->tags[*index], err));
    d->tags[*index].is_seen = true;
    return TS_OK;
}

ts_status imported_tags_add(imported_tags *t, const definitions *d, str name, size_t *number, ts_error *err)
{
    t->list.keyed_count = d->private->tags.keyed_count;
    for (; t->copied < d->tag_count; t->copied++)
        if (text_table_find(&t->list.names, str_of(d->tags[t->copied].name)) == TEXT_NONE)
            append(&t->list, str_of(d->tags[t->copied].name), d->tags[t->copied]);
    for (*number = 0; *number < t->list.all.count; ++*number)
        if (str_equal_any_case(t->list.names.texts[*number], name))
            return check_imported(imported_tag(t, *number), err);
    return check_and_append(&t->list, name, IMPORTED_TAG, number, err) == TS_OK ? TS_OK
                                                                                : (err->status = TS_ERR_DATA);
}

void imported_tags_bind(imported_tags *t, const definitions *d)
{
    for (t->indexes.count = 0; t->indexes.count < t->list.all.count;) {
        size_t index = NO_TAG;
        tag_list_find(d, t->list.names.texts[t->indexes.count], &index);
        *VECTOR_PUSH(&t->indexes) = index;
    }
}

void imported_tags_free(imported_tags *t)
{
    tag_list_free(&t->list);
    g_free(t->indexes.items);
}
