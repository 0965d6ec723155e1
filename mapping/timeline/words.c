#include "mapping/timeline/words.h"

#include <stdlib.h>

/* No erasure reaches the catalog, so a word must be nobody's own. */
enum { LEAST_USERS = 8, MOST_WORDS = 256, WORD_MAX_BYTES = 100 };

static void count_use(word_counts *counts, cell text)
{
    if (text == counts->uses.count)
        *VECTOR_PUSH(&counts->uses) = (word_use){.text = (uint32_t)text};
    word_use *use = &counts->uses.items[text];
    use->users += use->last_user != counts->users;
    use->last_user = counts->users;
}

void word_counts_add(word_counts *counts, const source_config *source, const str *arrivals, size_t count,
                     reading *const *readings)
{
    counts->users++;
    for (size_t i = 0; i < count; i++) {
        const arrival a = arrival_unpack(arrivals[i], readings);
        if (a.from->source != source || a.from->is_discarded || a.is_withdrawal)
            continue;
        const char *at = a.values.at;
        for (size_t k = 0; k < ROW_FIRST_FIELD + source->field_count; k++) {
            const cell c = cell_take(&at, &counts->texts);
            const bool is_text =
                k < ROW_FIRST_FIELD || source->fields[k - ROW_FIRST_FIELD].type == VALUE_STRING;
            if (is_text && c != CELL_MISSING)
                count_use(counts, c);
        }
    }
}

static int commonest_first(const void *a, const void *b)
{
    const word_use *x = a, *y = b;
    return x->users != y->users ? COMPARE(y->users, x->users) : COMPARE(x->text, y->text);
}

void word_counts_finish(word_counts *counts, stored_source *source)
{
    word_use *uses = counts->uses.items;
    if (counts->uses.count)
        qsort(uses, counts->uses.count, sizeof *uses, commonest_first);
    for (size_t i = 0; i < counts->uses.count && uses[i].users >= LEAST_USERS; i++) {
        const str text = counts->texts.texts[uses[i].text];
        if (text.size <= WORD_MAX_BYTES && source->words.count < MOST_WORDS)
            stored_source_append_word(source, text);
    }
}

void word_counts_free(word_counts *counts)
{
    text_table_free(&counts->texts);
    g_free(counts->uses.items);
}
