#include "sync/run/summary.h"

void summary_add(sync_summary *summary, const ingest *in, const pass_counts *counted)
{
    const loaded_store *ls = in->stored;
    const source_totals *read = &in->totals;
    const observer *o = ls->workspace->observer;
    summary->rows_new += counted->rows.new_rows;
    summary->rows_repeated += counted->rows.repeated_rows + read->rows_repeated;
    summary->rows_replaced += counted->rows.replaced_rows;
    decision_list *told = &summary->decisions;
    for (size_t i = 0; i < in->decisions.count && told->count + i < G_N_ELEMENTS(told->first); i++)
        memcpy(told->first[told->count + i], in->decisions.first[i], sizeof *told->first);
    told->count += in->decisions.count;
    summary->rows_skipped += counted->rows.erased_rows + read->rows_skipped;
    summary->rows_rejected += counted->rows.excess_rows + read->rows_rejected;
    summary->cells_rejected += read->cells_rejected;
    summary->users_rejected += counted->users_rejected;
    summary->users_computed += counted->users_computed;
    summary->documents_changed += counted->documents_changed;
    if (read->rows_added) {
        summary->first_us = summary->has_times ? MIN(summary->first_us, read->first_us) : read->first_us;
        summary->last_us = summary->has_times ? MAX(summary->last_us, read->last_us) : read->last_us;
        summary->has_times = true;
    }
    if (read->rows_added && ls->root.clock_us != NO_CLOCK && read->last_us > ls->root.clock_us + HOUR_US)
        observer_note(o, "%s rows are dated after the clock, %s, and do not count yet",
                      read->first_us > ls->root.clock_us ? "all the" : "some",
                      time_text_of(ls->root.clock_us, ls->config->definitions->zone).text);
    if (counted->keys_dropped)
        observer_note(o,
                      "left out the %" G_GUINT64_FORMAT
                      " smallest values of `by` tags, to stay within the engine's limit for a document",
                      counted->keys_dropped);
}

static json_t *time_json(bool is_known, int64_t time_us, const time_zone *zone)
{
    return is_known ? json_string(time_text_of(time_us, zone).text) : json_null();
}

json_t *sync_summary_json(const sync_summary *s, const time_zone *zone)
{
    const struct {
        const char *name;
        uint64_t count;
    } counts[] = {
        {"rows_new", s->rows_new},
        {"rows_repeated", s->rows_repeated},
        {"rows_replaced", s->rows_replaced},
        {"rows_skipped", s->rows_skipped},
        {"rows_rejected", s->rows_rejected},
        {"cells_rejected", s->cells_rejected},
        {"users_rejected", s->users_rejected},
        {"users_computed", s->users_computed},
        {"documents_changed", s->documents_changed},
        {"documents_written", s->documents_written},
        {"documents_pending", s->documents_pending},
        {"documents_parked", s->documents_parked},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json_object_set_new(object, counts[i].name, json_integer((json_int_t)counts[i].count));
    json_t *decided = json_array();
    for (size_t i = 0; i < MIN(s->decisions.count, G_N_ELEMENTS(s->decisions.first)); i++) {
        g_autofree char *text = g_utf8_make_valid(s->decisions.first[i], -1);
        json_array_append_new(decided, json_string(text));
    }
    json_object_set_new(object, "decisions", decided);
    json_object_set_new(object, "first_time", time_json(s->has_times, s->first_us, zone));
    json_object_set_new(object, "last_time", time_json(s->has_times, s->last_us, zone));
    json_object_set_new(object, "clock", time_json(s->clock_us != NO_CLOCK, s->clock_us, zone));
    return object;
}
