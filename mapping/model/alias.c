#include "mapping/model/alias.h"

#include "mapping/base/suggest.h"
#include "mapping/base/take.h"
#include "mapping/model/address.h"
#include "mapping/model/user_id.h"

static bool has_addresses(const char *kind)
{
    return strstr(kind, "mail") != NULL;
}

ts_status alias_normalise(const char *kind, str text, bool takes_several, arena *memory, str *out,
                          ts_error *err)
{
    const size_t most = USER_ID_MAX_BYTES - strlen(kind) - 1;
    text = str_trim(text);
    *out = STR("");
    if (text.size <= most)
        TRY(user_id_normalise(text, &text, err));
    if (text.size <= most && has_addresses(kind)) {
        text = addresses_in(text, memory);
        if (!takes_several && text.size && memchr(text.data, ' ', text.size))
            return error_set(err, TS_ERR_DATA, "\"%.*s\" is several addresses", STR_ARG(text));
    }
    if (text.size > most)
        return error_set(err, TS_ERR_DATA, "an alias of %zu bytes is over the limit of %zu", text.size, most);
    *out = text;
    return TS_OK;
}

str alias_take_one(const char *kind, str *canonical)
{
    const char *space = has_addresses(kind) ? memchr(canonical->data, ' ', canonical->size) : NULL;
    const str first = space ? str_between(canonical->data, space) : *canonical;
    *canonical = str_after(*canonical, first.size + (space != NULL));
    return first;
}

str alias_name(const char *kind, str canonical, arena *memory)
{
    char *name = arena_alloc(memory, strlen(kind) + canonical.size + 2), *at = stpcpy(name, kind);
    *at++ = ':';
    at = str_put(at, canonical);
    *at = '\0';
    return (str){name, (size_t)(at - name)};
}

ts_status alias_name_of_typed(const char *kind, str text, arena *memory, str *out, ts_error *err)
{
    if (strlen(kind) > ALIAS_KIND_MAX_BYTES)
        return error_set(err, TS_ERR_CONFIG, "no kind of alias has so long a name");
    if (alias_normalise(kind, text, false, memory, out, err) != TS_OK)
        return err->status = TS_ERR_CONFIG;
    if (!out->size)
        return error_set(err, TS_ERR_CONFIG, "\"%.*s\" is not an alias", STR_ARG(text));
    *out = alias_name(kind, *out, memory);
    return TS_OK;
}

str alias_respell(const char *const *kinds, str name, arena *memory)
{
    str canonical;
    for (; kinds && *kinds; kinds++)
        if (name_is_alias((const char *const[]){*kinds, NULL}, name) &&
            alias_name_of_typed(*kinds, str_after(name, strlen(*kinds) + 1), memory, &canonical,
                                &(ts_error){0}) == TS_OK)
            return canonical;
    return name;
}

ts_status alias_check_kind(const definitions *d, const char *kind, ts_error *err)
{
    if (d->alias_kinds && g_strv_contains(d->alias_kinds, kind))
        return TS_OK;
    suggestion nearest = suggestion_for(str_of(kind));
    for (const char *const *known = d->alias_kinds; known && *known; known++)
        suggestion_offer(&nearest, *known);
    error_describe(err, TS_ERR_CONFIG, "unknown kind of alias \"%s\"", kind);
    if (d->alias_kinds)
        suggestion_or_list(&nearest, "kinds", err);
    else
        error_hint(err, "no source has `aliases`");
    return TS_ERR_CONFIG;
}

bool source_has_alias(const source_config *source, const char *kind)
{
    for (size_t i = 0; i < source->alias_count; i++)
        if (g_str_equal(source->aliases[i].kind, kind))
            return true;
    return false;
}

size_t alias_sources(const definitions *d, const char *kind, bool linking)
{
    size_t count = 0;
    for (const source_config *s = d->sources; s < d->sources + d->source_count; s++)
        count += source_has_alias(s, kind) && (!linking || source_gives_links(s));
    return count;
}
