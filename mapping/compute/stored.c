#include "mapping/compute/stored.h"

#include "mapping/timeline/imports.h"
#include "mapping/timeline/links.h"

static json_t *time_json(const record *r, int64_t time_us)
{
    return time_is_possible(time_us) ? json_string(time_text_of(time_us, r->catalog->adopted->zone).text)
                                     : json_null();
}

static json_t *readable_json(value v)
{
    return value_is_unreadable(v) ? json_null() : value_to_json(v);
}

static void add_events(record *r, const track *t, json_t *events)
{
    const definitions *d = r->catalog->adopted;
    for (const event_row *row = t->rows.items; row != VECTOR_END(&t->rows); row++) {
        json_auto_t *e = json_pack("{so}", "time", time_json(r, row->time_us));
        for (size_t slot = 0; slot < d->slot_count; slot++)
            if (row->cells[slot] != CELL_MISSING)
                json_object_set_new(
                    e, d->slots[slot].name,
                    value_to_json(cell_value(row->cells[slot], d->slots[slot].type, &r->texts)));
        if (!row->copies)
            json_object_set_new(e, "(replaced)", json_true());
        for (size_t i = 0; i < MAX(row->copies, 1) && time_is_possible(row->time_us); i++)
            json_array_append(events, e);
    }
}

static void add_imported(const record *r, const track *t, json_t *imported)
{
    const GArray *columns = t->source->columns;
    for (const import_entry *e = t->entries.items; e != VECTOR_END(&t->entries); e++)
        if (e->column < columns->len)
            json_array_append_new(imported, json_pack("{ss ss so so}", "source", t->source->name, "tag",
                                                      g_array_index(columns, stored_column, e->column).name,
                                                      "value", readable_json(e->value), "time",
                                                      time_json(r, import_member_time(t, e, 0))));
}

json_t *stored_describe(record *r)
{
    json_t *aliases = json_array(), *events = json_array(), *imported = json_array(), *kept = json_array();
    user_links links = {0};
    links_find(&links, r, NOT_ERASED);
    for (size_t i = 0; i < links.found.count; i++)
        json_array_append_new(aliases, value_to_json(value_string(links.found.items[i].alias)));
    links_free(&links);
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++) {
        add_events(r, t, events);
        add_imported(r, t, imported);
    }
    for (const kept_value *k = r->kept.items; k != VECTOR_END(&r->kept); k++)
        json_array_append_new(
            kept, json_pack("{so so}", "value", readable_json(k->value), "time", time_json(r, k->time_us)));
    return json_pack("{so so so so}", "aliases", aliases, "events", events, "imported", imported,
                     "kept_for_suppress", kept);
}
