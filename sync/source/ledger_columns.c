/* Which tags the header at a path has had. A table may carry any few of a source's tags, so a missing column
 * says nothing by itself; but one that goes from the same path, or the same command, was dropped or renamed.
 */
#include "sync/source/ledger.h"

/* Takes what `e` has as the latest header at a place whose history is `before`, which may be NULL. */
static void follow(ledger_entry *e, json_t *before)
{
    json_t *merged = json_object(), *has = NULL;
    const char *column = NULL;
    json_object_foreach(before, column, has)
    {
        json_object_set_new(merged, column, json_false());
    }
    json_object_foreach(e->columns, column, has)
    {
        if (json_is_true(has))
            json_object_set(merged, column, has);
    }
    json_decref(e->columns);
    e->columns = merged;
}

void entry_note_columns(ledger_entry *e, const imported_tags *names, const size_t *tags, size_t count)
{
    json_auto_t *before = g_steal_pointer(&e->columns);
    if (!count)
        return;
    e->columns = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(e->columns, imported_tag(names, tags[i])->name, json_true());
    follow(e, before);
}

void entry_move_columns(ledger_entry *e, const ledger_entry *former)
{
    if (e->columns)
        follow(e, former ? former->columns : NULL);
    else if (former)
        e->columns = json_incref(former->columns);
}

static bool is_still_read(const ledger *l, const ledger_entry *e)
{
    if (!entry_is_file(e)) {
        g_autofree char *name = l->source->command ? command_entry_name(l->source) : NULL;
        return g_strcmp0(name, e->name) == 0;
    }
    g_autofree char *path = config_path(l->config, e->name);
    return !e->is_replaced && g_file_test(path, G_FILE_TEST_EXISTS);
}

json_t *checkpoint_lost_columns(const ledger *l)
{
    json_t *lost = json_object(), *has = NULL;
    ledger_entry *e = NULL;
    const char *column = NULL;
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);) {
        json_object_foreach(e->columns, column, has)
        {
            if (json_is_true(has) || !is_still_read(l, e))
                continue;
            g_autofree char *name = g_utf8_make_valid(e->name, -1);
            json_object_set_new(lost, column, json_string(name));
        }
    }
    return lost;
}
