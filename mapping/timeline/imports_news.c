/* Which imported values are news, and which still stand because no news has come after them.
 *
 * A value is an *echo*, and no news, when its file is a copy or when its path gave the same value last time.
 * So the last word of a path has to be found among a column's entries. An entry names the path that began
 * it. The later dumps of its run may be other paths', and are told by their times. */
#include <stdlib.h>

#include "mapping/timeline/imports.h"

static int by_time(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool is_from_path(const import_entry *e, uint32_t member, int64_t time_us, const reading *from)
{
    const GArray *earlier = from->earlier_dumps;
    if (!earlier || (e->origin && !member))
        return e->origin == from->origin;
    return !e->dump_count ||
           (earlier->len && bsearch(&time_us, earlier->data, earlier->len, sizeof time_us, by_time));
}

static path_word last_from_path(const track *t, import_entry *e, const reading *from, int64_t until_us)
{
    const bool may_have_others = from->earlier_dumps ? from->earlier_dumps->len : e->origin == from->origin;
    for (uint32_t i = may_have_others ? import_member_count(t, e) : 1; i--;) {
        const int64_t time_us = import_member_time(t, e, i);
        if ((time_us <= until_us || import_is_standing_doubt(e)) && is_from_path(e, i, time_us, from))
            return (path_word){e, i, time_us, .is_sure = e->origin == from->origin};
    }
    return (path_word){0};
}

/* Two paths may have given values for one time, with nothing to tell which was whose. The one that makes `v`
 * an echo is then taken. */
static void offer_word(path_word *best, path_word found, value v)
{
    if (!best->entry || found.time_us > best->time_us) {
        *best = found;
        best->is_sure = true;
    } else if (found.time_us == best->time_us && found.is_sure && !found.member) {
        *best = found;
    } else if (found.time_us == best->time_us && (best->member || !best->entry->origin)) {
        *best = value_compare(found.entry->value, v) == 0 ? found : *best;
        best->is_sure = false;
    }
}

path_history imports_ask_path(const track *t, size_t first, const reading *from, value v, int64_t time_us)
{
    path_history history = {.unread_us = from->failed_us ? from->failed_us : NEVER_US};
    for (import_entry *e = t->entries.items + first; e < VECTOR_END(&t->entries); e++) {
        const path_word found = last_from_path(t, e, from, time_us);
        if (!found.entry)
            continue;
        if (!value_is_unreadable(e->value)) {
            offer_word(&history.word, found, v);
        } else if (!e->is_mended || import_is_standing_doubt(e)) {
            history.unread_us = MIN(history.unread_us, found.time_us);
            e->is_mended |= !import_is_standing_doubt(e) && found.member + 1 >= e->dump_count;
        }
    }
    return history;
}

void imports_withdraw_far_ahead(track *t, size_t first, const reading *from, int64_t time_us)
{
    const int64_t far_us = from->order_us + DAY_US;
    if (from->only_adds || from->is_copy || time_us > far_us)
        return;
    for (import_entry *e = t->entries.items + first; e < VECTOR_END(&t->entries); e++)
        e->is_withdrawn |= e->origin == from->origin && e->dump_count < 2 && !t->source->config->snapshot &&
                           import_member_time(t, e, 0) > far_us;
}

static bool has_other_value_since(const track *t, size_t first, value v, int64_t since_us)
{
    for (const import_entry *e = t->entries.items + first; e < VECTOR_END(&t->entries); e++)
        if (!value_is_unreadable(e->value) && value_compare(e->value, v) != 0 &&
            import_given_by(t, e, NEVER_US).time_us > since_us)
            return true;
    return false;
}

bool imports_is_echo(const track *t, size_t first, const reading *from, value v, const path_history *history,
                     bool was_erased)
{
    const import_entry *last = history->word.entry;
    if (last && value_compare(last->value, v) == 0)
        return true;
    if (was_erased && !last && from->earlier_dumps) /* an erasure leaves no last word to compare with */
        return true;
    /* Mending gives an undated file a new date, but what it says is as old as the attempt that failed. */
    return from->is_undated && has_other_value_since(t, first, v, history->unread_us);
}

static bool is_start_of_known(const track *t, size_t first, str text)
{
    for (const import_entry *e = t->entries.items + first; e < VECTOR_END(&t->entries); e++)
        if (e->value.kind == VALUE_STRING && e->value.size > text.size &&
            memcmp(value_str(e->value).data, text.data, text.size) == 0)
            return true;
    return false;
}

/* Such as #N/A, #REF! and #NAME?. */
static bool is_spreadsheet_error(str text)
{
    return text.size > 3 && *text.data == '#' &&
           (strchr("!?", text.data[text.size - 1]) || str_equal(text, STR("#N/A")));
}

bool imports_is_damage(const track *t, size_t first, const arrival *row, value v, size_t tag_number)
{
    if (v.kind == VALUE_MISSING)
        return row->is_tail || (!row->from->only_adds && row->from->blank_tags >> tag_number % 64 & 1);
    return v.kind == VALUE_STRING && (is_spreadsheet_error(value_str(v)) ||
                                      (row->is_tail && is_start_of_known(t, first, value_str(v))));
}

static dated_value latest_news_of(const track *t, const import_entry *e, int64_t clock_us)
{
    import_entry part = *e;
    if (value_is_unreadable(e->value) || (e->is_echo && (e->run_echoes || e->dump_count < 2)))
        return (dated_value){0};
    if (e->is_echo) {
        part.first_dump += e->dump_stride;
        part.dump_count--;
    } else if (e->run_echoes) {
        part.dump_count = MIN(e->dump_count, 1);
    }
    dated_value news = import_given_by(t, &part, clock_us);
    news.entry = news.entry ? e : NULL;
    return news;
}

static bool is_after(dated_value a, dated_value b)
{
    if (!b.entry || a.time_us != b.time_us)
        return !b.entry || a.time_us > b.time_us;
    return a.order != b.order ? a.order > b.order : a.entry > b.entry;
}

static dated_value latest_news(const track *t, size_t column, int64_t clock_us)
{
    dated_value latest = {.time_us = INT64_MIN};
    for (const import_entry *e = t->entries.items; e < VECTOR_END(&t->entries); e++) {
        const dated_value news = e->column == column ? latest_news_of(t, e, clock_us) : (dated_value){0};
        latest = news.entry && is_after(news, latest) ? news : latest;
    }
    return latest;
}

static void visit_standing(const track *t, size_t column, int64_t clock_us, int64_t news_us,
                           standing_visitor visit, void *context)
{
    const int64_t lapse_us = t->source->config->blocklist
                                 ? stored_source_dump_time(t->source, clock_us, &(int64_t){NEVER_US})
                                 : INT64_MIN;
    for (const import_entry *e = t->entries.items; e < VECTOR_END(&t->entries); e++) {
        if (e->column != column || e->is_mended)
            continue;
        const dated_value last = import_given_by(t, e, NEVER_US);
        /* Of two values for one time neither lifts the other, but one that can be read ends a doubt. */
        const bool is_last = last.time_us >= news_us && (!value_is_unreadable(e->value) ||
                                                         is_after(last, latest_news(t, column, clock_us)));
        if (last.entry && last.time_us >= lapse_us && (is_last || import_is_standing_doubt(e)))
            visit(context, t, e, last.time_us);
    }
}

int64_t imports_standing(const record *r, size_t tag_index, int64_t clock_us, standing_visitor visit,
                         void *context)
{
    int64_t news_us = INT64_MIN;
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++) {
        if (!t->entries.count)
            continue;
        const int64_t time_us =
            latest_news(t, stored_source_column_of(t->source, tag_index), clock_us).time_us;
        news_us = MAX(news_us, time_us);
    }
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++)
        if (t->entries.count)
            visit_standing(t, stored_source_column_of(t->source, tag_index), clock_us, news_us, visit,
                           context);
    return news_us;
}

void imports_each(const record *r, size_t tag_index, int64_t clock_us, standing_visitor visit, void *context)
{
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++)
        if (t->entries.count)
            visit_standing(t, stored_source_column_of(t->source, tag_index), clock_us, INT64_MIN, visit,
                           context);
}
