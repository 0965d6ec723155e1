#include "sync/workspace/source_activity.h"

#include "mapping/base/hash.h"

static char *name_of(const char *source)
{
    return g_strconcat("activity:", source, NULL);
}

uint64_t activity_place(const config *c)
{
    return hash_seeded(str_of(c->directory), hash_str(str_of(g_get_host_name()))) >> 1;
}

source_activity activity_of(const store_root *root, const char *source)
{
    g_autofree char *name = name_of(source);
    json_auto_t *note = json_loads(root_note(root, name), 0, NULL);
    source_activity a = {.read_us = json_integer_at(note, "read_us"),
                         .rows = (uint64_t)json_integer_at(note, "rows"),
                         .rows_rejected = (uint64_t)json_integer_at(note, "rows_rejected"),
                         .cells_rejected = (uint64_t)json_integer_at(note, "cells_rejected"),
                         .rejected_in_a_row = (uint64_t)json_integer_at(note, "rejected_in_a_row"),
                         .place = (uint64_t)json_integer_at(note, "place")};
    if (json_text_at(note, "input") && json_text_at(note, "missing_folder")) {
        g_strlcpy(a.input, json_text_at(note, "input"), sizeof a.input);
        g_strlcpy(a.missing_folder, json_text_at(note, "missing_folder"), sizeof a.missing_folder);
    }
    return a;
}

static json_t *valid_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

ts_status activity_save(store *s, store_root *root, const char *source, const source_activity *a,
                        ts_error *err)
{
    g_autofree char *name = name_of(source);
    json_auto_t *note = json_pack(
        "{so sI sI sI sI sI so sI}", "input", valid_text(a->input), "read_us", (json_int_t)a->read_us, "rows",
        (json_int_t)a->rows, "rows_rejected", (json_int_t)a->rows_rejected, "cells_rejected",
        (json_int_t)a->cells_rejected, "rejected_in_a_row", (json_int_t)a->rejected_in_a_row,
        "missing_folder", valid_text(a->missing_folder), "place", (json_int_t)a->place);
    g_autofree char *text = json_dumps(note, JSON_COMPACT);
    return g_str_equal(root_note(root, name), text) ? TS_OK
                                                    : root_put_note(s, root, name, text, PUT_ALWAYS, err);
}

void activity_drop(const char *source, operations *along)
{
    g_autofree char *name = name_of(source);
    root_add_note(along, name, "");
}
