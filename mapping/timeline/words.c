#include "mapping/timeline/words.h"

#include <stdlib.h>

/* No erasure reaches the catalog, so a word must be nobody's own. */
enum { LEAST_USERS = 8, MOST_WORDS = 256, WORD_MAX_BYTES = 100 };

static void count_use(word_census *census, cell text)
{
    if (text == census->uses.count)
        *VECTOR_PUSH(&census->uses) = (word_use){.text = (uint32_t)text};
    word_use *use = &census->uses.items[text];
    use->users += use->last_user != census->users;
    use->last_user = census->users;
}

void word_census_add(word_census *census, const source_config *source, const str *arrivals, size_t count,
                     reading *const *readings)
{
    census->users++;
    for (size_t i = 0; i < count; i++) {
        const arrival a = arrival_unpack(arrivals[i], readings);
        if (a.from->source != source || a.from->is_discarded || a.is_withdrawal)
            continue;
        const char *at = a.values.at;
        for (size_t k = 0; k < ROW_FIRST_FIELD + source->field_count; k++) {
            const cell c = cell_take(&at, &census->texts);
            const bool is_text =
                k < ROW_FIRST_FIELD || source->fields[k - ROW_FIRST_FIELD].type == VALUE_STRING;
            if (is_text && c != CELL_MISSING)
                count_use(census, c);
        }
    }
}

static int commonest_first(const void *a, const void *b)
{
    const word_use *x = a, *y = b;
    return x->users != y->users ? COMPARE(y->users, x->users) : COMPARE(x->text, y->text);
}

void word_census_finish(word_census *census, stored_source *source)
{
    word_use *uses = census->uses.items;
    if (census->uses.count)
        qsort(uses, census->uses.count, sizeof *uses, commonest_first);
    for (size_t i = 0; i < census->uses.count && uses[i].users >= LEAST_USERS; i++) {
        const str text = census->texts.texts[uses[i].text];
        if (text.size <= WORD_MAX_BYTES && source->words.count < MOST_WORDS)
            stored_source_append_word(source, text);
    }
}

void word_census_free(word_census *census)
{
    text_table_free(&census->texts);
    g_free(census->uses.items);
}
