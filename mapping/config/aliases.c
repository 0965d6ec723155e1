#include "mapping/config/aliases.h"

#include "mapping/base/suggest.h"
#include "mapping/config/settings.h"
#include "mapping/model/alias.h"

enum { MAX_ALIASES = 16 };

static int by_place(const void *a, const void *b)
{
    const location x = ((const entry *)a)->key->where, y = ((const entry *)b)->key->where;
    return x.line != y.line ? COMPARE(x.line, y.line) : COMPARE(x.column, y.column);
}

static bool is_sound(loader *l, const entry *alias, size_t count)
{
    const size_t size = strspn(alias->name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    const size_t reported = l->reported;
    if (!g_ascii_isalpha(*alias->name) || alias->name[size] || size > ALIAS_KIND_MAX_BYTES)
        loader_mistake(l, alias->key,
                       "the kind comes first, in lower case, and then the column: {device: anonymousId}",
                       "\"%s\" cannot name a kind of alias", alias->name);
    else if (count + entry_item_count(alias) > MAX_ALIASES)
        loader_mistake(l, alias->key, NULL, "a source has at most %d aliases", MAX_ALIASES);

    return l->reported == reported;
}

const entry *aliases_in_order(loader *l, const entry *aliases, size_t *count)
{
    entry *found = ARENA_NEW(l->memory, entry, MAX_ALIASES);
    *count = 0;
    for (size_t i = 0; i < entry_item_count(aliases); i++) {
        const node *map = entry_item(aliases, i).value;
        if (map->kind != NODE_MAP && !node_is_empty(map)) {
            loader_mistake(l, map, "write aliases: {device: anonymousId}, or {email: COLUMN}",
                           "aliases takes a kind and a column");
            break;
        }
        entry *listed = ARENA_NEW(l->memory, entry, map->count);
        for (size_t k = 0; k < map->count; k++)
            listed[k] = map->entries[k];
        qsort(listed, map->count, sizeof *listed, by_place);
        for (const entry *kind = listed; kind < listed + map->count; kind++) {
            if (!is_sound(l, kind, *count))
                return found;
            for (size_t k = 0; k < entry_item_count(kind); k++)
                found[(*count)++] = (entry){kind->name, kind->key, entry_item(kind, k).value};
        }
    }
    return found;
}

void aliases_list_kinds(loader *l)
{
    definitions *d = l->d;
    const char **kinds = ARENA_NEW0(l->memory, const char *, d->source_count *MAX_ALIASES + 1);
    size_t count = 0;
    for (const source_config *s = d->sources; s < d->sources + d->source_count; s++)
        for (size_t i = 0; i < s->alias_count; i++)
            if (!g_strv_contains(kinds, s->aliases[i].kind))
                kinds[count++] = s->aliases[i].kind;
    d->alias_kinds = count ? kinds : NULL;
    for (size_t i = 0; i < d->source_count; i++)
        d->sources[i].alias_kinds = d->alias_kinds;
}

void aliases_check_kinds(loader *l, const node *sources)
{
    const definitions *d = l->d;
    for (const char *const *kind = d->alias_kinds; kind && *kind; kind++) {
        for (const char *const *other = d->alias_kinds; !alias_sources(d, *kind, true) && *other; other++) {
            if (alias_sources(d, *other, true) != 1 || alias_sources(d, *other, false) != 1 ||
                !(strstr(*kind, *other) || strstr(*other, *kind) ||
                  edit_distance(str_of(*kind), str_of(*other)) <= 2))
                continue;
            size_t at = 0;
            while (!source_has_alias(&d->sources[at], *kind))
                at++;
            loader_mistake(l, sources->entries[at].key, "give both the same name",
                           "no source links the alias %s to a user, but one links %s", *kind, *other);
        }
    }
}

void aliases_keep_order(loader *l, const node *sources, json_t *stored)
{
    for (size_t i = 0; i < sources->count; i++) {
        const entry *aliases = entry_find(sources->entries[i].value, "aliases");
        if (!aliases)
            continue;
        size_t count = 0;
        const entry *listed = aliases_in_order(l, aliases, &count);
        json_t *list = json_array();
        for (size_t k = 0; k < count; k++)
            json_array_append_new(list, json_pack("{so}", listed[k].name, node_to_json(listed[k].value)));
        json_object_set_new(json_object_get(stored, sources->entries[i].name), "aliases", list);
    }
}
