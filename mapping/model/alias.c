#include "mapping/model/alias.h"

#include "mapping/base/suggest.h"
#include "mapping/model/user_id.h"

static str in_lower_case(str text, arena *memory)
{
    char *lower = arena_alloc(memory, text.size);
    for (size_t i = 0; i < text.size; i++) {
        const char c = text.data[i];
        if (c & 0x80) {
            g_autofree char *folded = g_utf8_strdown(text.data, (gssize)text.size);
            return arena_copy(memory, str_of(folded));
        }
        lower[i] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    return (str){lower, text.size};
}

ts_status alias_normalise(const char *kind, str text, arena *memory, str *out, ts_error *err)
{
    const size_t most = USER_ID_MAX_BYTES - strlen(kind) - 1;
    text = str_trim(text);
    *out = STR("");
    if (text.size <= most)
        TRY(user_id_normalise(text, &text, err));
    if (text.size <= most && g_str_equal(kind, "email"))
        text = in_lower_case(text, memory);
    if (text.size > most)
        return error_set(err, TS_ERR_DATA, "an alias of %zu bytes is over the limit of %zu", text.size, most);
    *out = text;
    return TS_OK;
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
    if (alias_normalise(kind, text, memory, out, err) != TS_OK)
        return err->status = TS_ERR_CONFIG;
    if (!out->size)
        return error_set(err, TS_ERR_CONFIG, "\"%.*s\" is not an alias", STR_ARG(text));
    *out = alias_name(kind, *out, memory);
    return TS_OK;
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
