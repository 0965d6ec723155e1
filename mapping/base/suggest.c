#include "mapping/base/suggest.h"

enum { LONGEST_WORD = 128 };

size_t edit_distance(str a, str b)
{
    if (b.size > LONGEST_WORD)
        return MAX(a.size, b.size);
    size_t rows[3][LONGEST_WORD + 1] = {{0}};
    for (size_t j = 0; j <= b.size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b.size; j++) {
            const bool differs = g_ascii_tolower(a.data[i - 1]) != g_ascii_tolower(b.data[j - 1]);
            row[j] = MIN(above[j - 1] + differs, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a.size % 3][b.size];
}

void suggestion_offer(suggestion *s, const char *word)
{
    const str offered = str_of(word);
    g_strlcat(s->offered, *s->offered ? ", " : "", sizeof s->offered);
    g_strlcat(s->offered, word, sizeof s->offered);
    if (offered.size > LONGEST_WORD || s->typed.size > LONGEST_WORD || !s->typed.size)
        return;
    const size_t distance = edit_distance(s->typed, offered);
    const bool is_part = s->typed.size >= 3 && memmem(word, offered.size, s->typed.data, s->typed.size);
    const bool is_near = distance <= (s->typed.size + 2) / 3 && distance < MAX(s->typed.size, offered.size);
    if ((is_near || is_part) && (!s->best || distance < s->distance)) {
        s->best = word;
        s->distance = distance;
    }
}

bool suggestion_hint(const suggestion *s, ts_error *err)
{
    if (s->best)
        error_hint(err, "did you mean \"%s\"?", s->best);
    return s->best != NULL;
}

ts_status suggestion_or_list(const suggestion *s, const char *kinds, ts_error *err)
{
    if (!suggestion_hint(s, err))
        error_hint(err, "the %s are %s", kinds, s->offered);
    return TS_ERR_CONFIG;
}
