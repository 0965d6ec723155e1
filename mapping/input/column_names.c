#include "mapping/input/column_names.h"

#include "mapping/base/buffer.h"
#include "mapping/base/suggest.h"

enum { LISTED_NAMES = 12 };

static gunichar fold(const char *at)
{
    if (*at == ' ')
        return '_';
    return (signed char)*at >= 0 ? (gunichar)g_ascii_tolower(*at) : g_unichar_tolower(g_utf8_get_char(at));
}

bool column_names_match(str a, str b)
{
    if (a.size != b.size || !a.size)
        return a.size == b.size;
    if (!g_utf8_validate_len(a.data, a.size, NULL) || !g_utf8_validate_len(b.data, b.size, NULL))
        return false;
    const char *x = a.data, *y = b.data;
    for (; x < a.data + a.size && y < b.data + b.size; x = g_utf8_next_char(x), y = g_utf8_next_char(y))
        if (fold(x) != fold(y))
            return false;
    return true;
}

static ts_status refuse_missing(const str *names, size_t count, const char *name, ts_error *err)
{
    error_describe(err, TS_ERR_DATA, "there is no column \"%s\"", name);
    g_auto(buffer) listed = {0};
    suggestion nearest = suggestion_for(str_of(name));
    for (size_t i = 0; i < count; i++) {
        suggestion_offer(&nearest, names[i].data);
        if (i <= LISTED_NAMES) {
            buffer_add_text(&listed, i ? ", " : "");
            buffer_add_str(&listed, i < LISTED_NAMES ? names[i] : STR("..."));
        }
    }
    if (count)
        error_cause(err, "the columns are %s", buffer_text(&listed));
    suggestion_hint(&nearest, err);
    return TS_ERR_DATA;
}

ts_status column_find(const str *names, size_t count, const char *name, size_t *index, ts_error *err)
{
    const str wanted = str_trim(str_of(name));
    size_t exact = 0, loose = 0;
    *index = NO_COLUMN;
    for (size_t i = 0; i < count; i++) {
        const bool is_exact = str_equal(names[i], wanted);
        if (!is_exact && !column_names_match(names[i], wanted))
            continue;
        if (is_exact || !exact)
            *index = i;
        exact += is_exact;
        loose++;
    }
    if (exact == 1 || loose == 1)
        return TS_OK;
    if (!loose)
        return refuse_missing(names, count, name, err);
    error_describe(err, TS_ERR_DATA, "%zu columns are named \"%s\"", loose, name);
    error_hint(err, "rename all but one");
    return TS_ERR_DATA;
}
