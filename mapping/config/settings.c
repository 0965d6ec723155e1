#include "mapping/config/settings.h"

#include "mapping/base/duration.h"
#include "mapping/model/tag_list.h"

const entry *entry_find(const node *map, const char *name)
{
    return map->kind == NODE_MAP ? FIND_BY_NAME(map->entries, map->count, str_of(name)) : NULL;
}

size_t entry_map_size(loader *l, const entry *e)
{
    if (e->value->kind == NODE_MAP)
        return e->value->count;
    if (!node_is_empty(e->value))
        loader_mistake(l, e->value, "write a line of KEY: VALUE for each, with no dash before it",
                       "%s must be a map", e->name);
    return 0;
}

size_t entry_item_count(const entry *e)
{
    return e->value->kind == NODE_LIST ? e->value->count : 1;
}

entry entry_item(const entry *e, size_t i)
{
    return e->value->kind == NODE_LIST ? (entry){e->name, e->value->items[i], e->value->items[i]} : *e;
}

bool entry_has_plain_name(loader *l, const entry *e, const char *what)
{
    const bool is_plain = name_is_plain(str_of(e->name));
    if (!is_plain)
        loader_mistake(l, e->key, "use up to 255 bytes of letters, digits, _ and -",
                       "\"%s\" cannot be the name of %s", e->name, what);
    return is_plain;
}

static void report_unknown_key(loader *l, const entry *e, const setting *table)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *as_file = g_strconcat(e->name, "_file", NULL);
    for (const setting *s = table; s->name; s++) {
        if (g_str_equal(s->name, e->name))
            return;
        g_ptr_array_add(names, (void *)s->name);
    }
    g_ptr_array_add(names, NULL);
    const char *const *words = (const char *const *)names->pdata;
    if (g_strv_contains(words, as_file))
        loader_mistake(l, e->key, "a secret does not belong in the configuration", "give %s instead of %s",
                       as_file, e->name);
    else if (node_is_empty(e->value) && strpbrk(e->name, "@:/'()"))
        /* The rest of a value that a comma cut, which may be a URL with a password. */
        loader_mistake(l, e->key, "inside {...}, put a value that has a comma in double quotes",
                       "this is not a setting");
    else
        loader_unknown(l, e->key, "setting", words);
}

void settings_read(loader *l, const entry *owner, const setting *table, void *target)
{
    const node *map = owner->value;
    const size_t count = entry_map_size(l, owner);
    if (map->kind != NODE_MAP && !node_is_empty(map))
        return;
    const size_t reported = l->reported;
    for (size_t i = 0; i < count; i++)
        report_unknown_key(l, &map->entries[i], table);
    /* A misspelt key is one mistake, not also a missing one. */
    const bool has_unknown = l->reported != reported;
    for (const setting *s = table; s->name; s++) {
        const entry *e = entry_find(map, s->name);
        if (e)
            s->read(l, e, (char *)target + s->offset);
        else if ((s->flags & SETTING_REQUIRED) && !has_unknown)
            loader_mistake(l, owner->key, NULL, "%s needs \"%s\"", owner->name, s->name);
    }
}

void settings_refuse(loader *l, const node *map, const setting *table, unsigned flags, const char *purpose)
{
    for (const setting *s = table; s->name; s++) {
        const entry *e = s->flags & flags ? entry_find(map, s->name) : NULL;
        if (e)
            loader_mistake(l, e->key, NULL, "\"%s\" is only for %s", s->name, purpose);
    }
}

void settings_drop_local(json_t *map, const setting *table)
{
    for (const setting *s = table; s->name; s++)
        if (s->flags & SETTING_LOCAL)
            json_object_del(map, s->name);
}

static bool has_text(loader *l, const entry *e)
{
    if (node_is_empty(e->value))
        loader_mistake(l, e->key, NULL, "%s needs a value", e->name);
    else if (e->value->kind != NODE_TEXT)
        loader_mistake(l, e->value, "put text that starts with a bracket in quotes",
                       "%s takes text, not a %s", e->name, e->value->kind == NODE_MAP ? "map" : "list");
    return *e->value->text;
}

int entry_choice(loader *l, const entry *e, const char *const *words)
{
    if (!has_text(l, e))
        return 0;
    for (int i = 0; words[i]; i++)
        if (g_ascii_strcasecmp(words[i], e->value->text) == 0)
            return i;
    g_autofree char *what = g_strconcat(e->name, " value", NULL);
    loader_unknown(l, e->value, what, words);
    return 0;
}

void read_later(G_GNUC_UNUSED loader *l, const entry *e, void *member)
{
    *(const entry **)member = e;
}

void read_text(loader *l, const entry *e, void *member)
{
    if (has_text(l, e))
        *(const char **)member = e->value->text;
}

static void read_items(loader *l, const entry *e, bool may_be_empty, void *member)
{
    const size_t count = entry_item_count(e);
    if (!count)
        loader_mistake(l, e->value, NULL, "%s needs at least one item", e->name);
    const char **texts = ARENA_NEW0(l->memory, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const entry item = entry_item(e, i);
        texts[i] = "";
        if (!may_be_empty || !node_is_empty(item.value))
            read_text(l, &item, (void *)&texts[i]);
    }
    *(const char *const **)member = texts;
}

void read_texts(loader *l, const entry *e, void *member)
{
    read_items(l, e, false, member);
}

void read_list(loader *l, const entry *e, void *member)
{
    if (e->value->kind == NODE_LIST)
        read_items(l, e, true, member);
    else
        loader_mistake(l, e->value, "write [first, second, ...]", "%s takes a list", e->name);
}

void read_boolean(loader *l, const entry *e, void *member)
{
    *(bool *)member = entry_choice(l, e, (const char *const[]){"false", "true", "no", "yes", NULL}) % 2;
}

void read_count(loader *l, const entry *e, void *member)
{
    enum { LARGEST = 1024 };
    guint64 n = 0;
    if (g_ascii_string_to_unsigned(e->value->text, 10, 0, LARGEST, &n, NULL))
        *(int *)member = (int)n;
    else
        loader_mistake(l, e->value, NULL, "%s takes a whole number up to %d", e->name, LARGEST);
}

void read_duration(loader *l, const entry *e, void *member)
{
    ts_error err;
    if (has_text(l, e) && duration_parse(str_of(e->value->text), member, &err) != TS_OK)
        loader_report(l, e->value->where, &err);
}

void read_period(loader *l, const entry *e, void *member)
{
    int64_t period_us = -1;
    read_duration(l, e, &period_us);
    if (period_us >= SECOND_US)
        *(int64_t *)member = period_us;
    else if (period_us >= 0)
        loader_mistake(l, e->value, NULL, "%s must be longer than zero, and at least 1s", e->name);
}

void read_zone(loader *l, const entry *e, void *member)
{
    named_zone found = {e->value->text, NULL};
    ts_error err;
    if (!has_text(l, e))
        return;
    if (zone_find(found.name, &found.zone, &err) == TS_OK)
        *(named_zone *)member = found;
    else
        loader_report(l, e->value->where, &err);
}

void check_fits_keep(loader *l, const node *at, const char *what, int64_t window_us)
{
    if (l->d->keep_us && window_us > l->d->keep_us)
        loader_mistake(l, at, "shorten it, or raise keep",
                       "\"%s\" is longer than keep, after which events are gone", what);
}
