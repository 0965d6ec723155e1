#include "mapping/timeline/links.h"

#include "mapping/base/sort.h"
#include "mapping/base/take.h"
#include "mapping/model/alias.h"
#include "mapping/timeline/imports.h"
#include "mapping/timeline/row_inputs.h"
#include "mapping/timeline/shares.h"

#define FORMER_US INT64_MIN

typedef struct dated_link {
    str alias;
    int64_t time_us;
} dated_link;

void links_free(user_links *l)
{
    g_free(l->found.items);
    g_free(l->dated.items);
    g_free(l->times.items);
    g_free(l->spared.items);
    buffer_free(&l->letter);
}

static void add_rows(user_links *l, record *r, const track *t, size_t alias, int64_t erased_us)
{
    const source_config *source = t->source->config;
    const size_t slot = source->fields[source_alias_field(source, alias)].slot;
    str *names = ARENA_NEW0(&r->memory, str, r->texts.count);
    for (const event_row *row = t->rows.items; row < VECTOR_END(&t->rows); row++) {
        const cell text = row->cells[slot];
        if (text == CELL_MISSING || !row->copies || row->time_us <= erased_us)
            continue;
        if (!names[text].size)
            names[text] = alias_name(source->aliases[alias].kind, r->texts.texts[text], &r->memory);
        *VECTOR_PUSH(&l->dated) = (dated_link){names[text], row->time_us};
    }
}

/* A snapshot's links are those of its newest dump. */
static void add_entries(user_links *l, const track *t, int64_t erased_us, bool dates_former)
{
    const int64_t lapse_us =
        dates_former ? INT64_MIN : stored_source_dump_time(t->source, NEVER_US, &(int64_t){NEVER_US});
    for (const import_entry *e = t->entries.items; e < VECTOR_END(&t->entries); e++) {
        if (e->column != LINK_COLUMN)
            continue;
        *VECTOR_PUSH(&l->dated) = (dated_link){value_str(e->value), FORMER_US};
        for (uint32_t i = 0; (!e->is_echo || dates_former) && i < import_member_count(t, e); i++) {
            const int64_t time_us = import_member_time(t, e, i);
            if (time_us > erased_us && time_us >= lapse_us)
                *VECTOR_PUSH(&l->dated) = (dated_link){value_str(e->value), time_us};
        }
    }
}

static inline int by_alias_then_time(const void *a, const void *b)
{
    const dated_link *x = a, *y = b;
    const int order = x->alias.data == y->alias.data ? 0 : str_compare(x->alias, y->alias);
    return order ? order : COMPARE(x->time_us, y->time_us);
}

static void find(user_links *l, record *r, int64_t erased_us, bool dates_former)
{
    l->found.count = l->dated.count = l->times.count = 0;
    for (const track *t = r->tracks; t < r->tracks + r->source_count; t++) {
        for (size_t i = 0; t->rows.count && i < t->source->config->alias_count; i++)
            add_rows(l, r, t, i, erased_us);
        if (t->entries.count && t->source->config->alias_count)
            add_entries(l, t, erased_us, dates_former);
    }
    sort_nearly_ordered(l->dated.items, l->dated.count, sizeof(dated_link), by_alias_then_time);
    VECTOR_RESERVE(&l->times, l->dated.count);
    user_link *last = NULL;
    for (const dated_link *d = l->dated.items; d < VECTOR_END(&l->dated); d++) {
        if (!last || (last->alias.data != d->alias.data && !str_equal(last->alias, d->alias)))
            *(last = VECTOR_PUSH(&l->found)) = (user_link){d->alias, l->times.items + l->times.count, 0};
        if (d->time_us == FORMER_US || (last->count && last->times[last->count - 1] == d->time_us))
            continue;
        l->times.items[l->times.count++] = d->time_us;
        last->count++;
    }
}

void links_find(user_links *l, record *r, int64_t erased_us)
{
    find(l, r, erased_us, false);
}

void links_find_to_erase(user_links *l, record *r, int64_t erased_us)
{
    find(l, r, erased_us, true);
}

static size_t count_until(const user_link *link, int64_t until_us)
{
    size_t count = 0;
    while (count < link->count && link->times[count] <= until_us)
        count++;
    return count;
}

const time_list *links_spared(user_links *l, const record *r, int64_t until_us)
{
    l->spared.count = 0;
    for (size_t i = 0; i < r->deciding.count; i++)
        *VECTOR_PUSH(&l->spared) = r->deciding.items[i];
    for (const user_link *link = l->found.items; link < VECTOR_END(&l->found); link++) {
        const size_t old = count_until(link, until_us);
        if (old)
            *VECTOR_PUSH(&l->spared) = link->times[old - 1];
    }
    times_tidy(&l->spared);
    return &l->spared;
}

static bool is_known(user_links *l, const user_link *link, uint64_t known)
{
    if (!link->count || known <= KNOWN_TOO_LITTLE)
        return known == (link->count ? KNOWN_LINKED : KNOWN_FORMER);
    l->letter.size = 0;
    times_pack(&l->letter, link->times, link->count);
    return known == known_of_times(buffer_str(&l->letter));
}

/* `link` is NULL if there is none. */
static void write_letter(user_links *l, const record *r, str alias, const user_link *link, int64_t erased_us,
                         mailbag *out)
{
    l->letter.size = 0;
    buffer_add_byte(&l->letter, !link ? LETTER_UNLINKED : link->count ? LETTER_LINKED : LETTER_FORMER);
    if (link && link->count) {
        buffer_add_varint(&l->letter, zigzag(erased_us) + 1); /* NOT_ERASED wraps round to 0 */
        times_pack(&l->letter, link->times, link->count);
    }
    mailbag_add(out, alias, r->view.user, buffer_str(&l->letter));
}

void links_write(user_links *l, record *r, int64_t erased_us, mailbag *out)
{
    const size_t share_count = r->shares.count;
    bool drops_rows = false;
    r->shares.count = 0;
    for (size_t i = 0, k = 0; i < l->found.count || k < share_count;) {
        const int order = k == share_count ? -1
                          : i == l->found.count
                              ? 1
                              : str_compare(l->found.items[i].alias, r->shares.items[k].alias);
        const user_link *link = order <= 0 ? &l->found.items[i++] : NULL;
        const alias_share s = order >= 0 ? r->shares.items[k++] : (alias_share){.alias = link->alias};
        if (s.is_owed || (link ? !is_known(l, link, s.known) : s.known != KNOWN_NONE))
            write_letter(l, r, s.alias, link, erased_us, out);
        if (link && s.known != KNOWN_NONE)
            r->shares.items[r->shares.count++] = s;
        else
            drops_rows |= s.known != KNOWN_NONE;
    }
    r->is_changed |= drops_rows;
    if (drops_rows)
        shares_open(r);
}

void links_write_erased(user_links *l, const record *r, int64_t until_us, mailbag *out)
{
    for (const user_link *link = l->found.items; link < VECTOR_END(&l->found); link++) {
        const size_t count = count_until(link, until_us);
        if (!count)
            continue;
        l->letter.size = 0;
        buffer_add_byte(&l->letter, LETTER_ERASED);
        times_pack(&l->letter, link->times, count);
        mailbag_add(out, link->alias, r->view.user, buffer_str(&l->letter));
    }
}

bool row_links(const record *r, const track *t, const event_row *row, str alias)
{
    const source_config *source = t->source->config;
    for (size_t i = 0; row->copies && i < source->alias_count; i++) {
        const cell text = row->cells[source->fields[source_alias_field(source, i)].slot];
        str rest = alias;
        if (text != CELL_MISSING && take(&rest, str_of(source->aliases[i].kind)) && take(&rest, STR(":")) &&
            str_equal(rest, r->texts.texts[text]))
            return true;
    }
    return false;
}

void links_add_input(const record *r, str alias, kept_value *k)
{
    for (const track *t = r->tracks; alias.size && t < r->tracks + r->source_count; t++) {
        for (const import_entry *e = t->entries.items; e < VECTOR_END(&t->entries); e++) {
            if (e->column == LINK_COLUMN && str_equal(value_str(e->value), alias)) {
                kept_add_input(k, (kept_input){t->source->identity, 0});
                return;
            }
        }
        for (const event_row *row = t->rows.items; row < VECTOR_END(&t->rows); row++) {
            count_in_input given;
            row_input_reader each = row_inputs_open(r, t, row);
            if (row_links(r, t, row, alias) && row_inputs_next(&each, &given)) {
                kept_add_input(k, kept_input_of(t->source, given.input_id));
                return;
            }
        }
    }
}
