/* Which tags the header of an input has had. A table may carry any few of a source's tags, so a missing
 * column says nothing by itself. But it is *lost* if it goes from the same path or command, or if another
 * column seems to have taken its place. An entry's `columns` has, by name:
 *
 *     true    the input has it; a column that is no tag has "-" before its name
 *     false   it is lost
 *     TEXT    it is lost, and that column is there instead
 *     null    it was lost, and the user has accepted that */
#include "mapping/compute/spelling.h"
#include "sync/source/ledger.h"

/* Takes what `e` has as the latest header at a place whose history is `before`, which may be NULL. A later
 * request does not mend an earlier one. */
static void follow(ledger_entry *e, json_t *before, bool is_whole_header)
{
    json_t *state = NULL;
    const char *column = NULL;
    json_object_foreach(before, column, state)
    {
        const json_t *now = json_object_get(e->columns, column);
        const bool was_there = json_is_true(state);
        if (was_there && !now && is_whole_header && *column != '-')
            json_object_set_new(e->columns, column, json_false());
        else if (!now ? !was_there || !is_whole_header
                      : e->kind == ENTRY_STREAM && !was_there && json_is_true(now))
            json_object_set(e->columns, column, state);
    }
}

static bool has(const json_t *header, const char *column)
{
    return json_is_true(json_object_get(header, column));
}

static bool accounts_for(const json_t *header, const char *column)
{
    return has(header, column) || json_is_null(json_object_get(header, column));
}

static void remember_header(ledger *l, json_t *header)
{
    enum { MOST_HEADERS = 64 };
    for (size_t i = 0; i < json_array_size(l->headers); i++)
        if (json_equal(json_array_get(l->headers, i), header))
            return;
    if (header && json_array_size(l->headers) < MOST_HEADERS)
        json_array_append(l->headers, header);
}

static json_t *known_headers(ledger *l)
{
    ledger_entry *e = NULL;
    if (l->headers)
        return l->headers;
    l->headers = json_array();
    for (GHashTableIter at = entry_walk(l); entry_next(&at, &e);)
        remember_header(l, e->columns);
    return l->headers;
}

static bool were_together(const json_t *headers, const char *a, const char *b)
{
    for (size_t i = 0; i < json_array_size(headers); i++)
        if (accounts_for(json_array_get(headers, i), a) && has(json_array_get(headers, i), b))
            return true;
    return false;
}

/* `unsub` of crm.unsub_i. */
static str stem_of(const char *column)
{
    if (*column == '-')
        return str_of(column + 1);
    const char *dot = strrchr(column, '.');
    const str last = str_of(dot ? dot + 1 : column);
    return (str){last.data, last.size - MIN(last.size, strlen("_i"))};
}

/* How many tags `a` has, and in `*only` how many of those `b` lacks. */
static size_t count_tags(json_t *a, const json_t *b, size_t *only)
{
    json_t *state = NULL;
    const char *column = NULL;
    size_t count = *only = 0;
    json_object_foreach(a, column, state)
    {
        count += json_is_true(state) && *column != '-';
        *only += json_is_true(state) && *column != '-' && !has(b, column);
    }
    return count;
}

/* A column of `header` that has a name like the missing one's, or is all that differs from `known`. */
static const char *find_stand_in(const json_t *headers, json_t *known, json_t *header, const char *missing,
                                 bool is_whole_header)
{
    size_t gone = 0, added = 0;
    const bool swaps_one = is_whole_header && count_tags(known, header, &gone) > 1 &&
                           count_tags(header, known, &added) > 1 && gone == 1 && added == 1;
    json_t *state = NULL;
    const char *column = NULL;
    json_object_foreach(header, column, state)
    {
        if (!json_is_true(state) || has(known, column))
            continue;
        const bool has_same_type =
            *column != '-' && column[strlen(column) - 1] == missing[strlen(missing) - 1];
        if (((swaps_one && has_same_type) || names_are_alike(stem_of(missing), stem_of(column))) &&
            !were_together(headers, missing, column))
            return column;
    }
    return NULL;
}

static void mark_renamed(ledger *l, json_t *header, bool is_whole_header)
{
    const json_t *headers = known_headers(l);
    for (size_t i = 0; i < json_array_size(headers); i++) {
        json_t *known = json_array_get(headers, i), *state = NULL;
        const char *column = NULL;
        json_object_foreach(known, column, state)
        {
            const bool is_missing =
                *column && *column != '-' && !json_is_null(state) && !json_object_get(header, column);
            const char *instead =
                is_missing ? find_stand_in(headers, known, header, column, is_whole_header) : NULL;
            if (instead)
                json_object_set_new(header, column, json_string(instead + (*instead == '-')));
        }
    }
}

void entry_note_columns(ledger *l, ledger_entry *e, json_t *header, bool is_whole_header)
{
    mark_renamed(l, header, is_whole_header);
    json_auto_t *before = e->columns;
    e->columns = header;
    follow(e, before, is_whole_header);
    remember_header(l, header);
    e->is_changed = true;
}

void entry_move_columns(ledger_entry *e, const ledger_entry *former)
{
    if (!former || former == e)
        return;
    if (e->columns)
        follow(e, former->columns, e->has_header);
    else
        e->columns = json_copy(former->columns);
}

static bool is_lost(const json_t *state)
{
    return json_is_false(state) || json_is_string(state);
}

void entry_add_lost_columns(const ledger_entry *e, const char *name, json_t *gaps)
{
    json_t *state = NULL;
    const char *column = NULL;
    json_object_foreach(e->is_replaced ? NULL : e->columns, column, state)
    {
        if (!is_lost(state))
            continue;
        const char *instead = json_string_value(state);
        json_t *why = instead
                          ? json_sprintf("%s has the column %s where others have %s", name, instead, column)
                          : json_sprintf("%s no longer has the column %s", name, column);
        json_array_append_new(gaps,
                              json_pack("{so s[s] ss*}", "why", why, "tags", column, "instead", instead));
    }
}

void entry_accept_lost_columns(ledger_entry *e)
{
    json_t *state = NULL;
    const char *column = NULL;
    json_object_foreach(e->columns, column, state)
    {
        e->is_changed |= is_lost(state);
        if (is_lost(state))
            json_object_set_new(e->columns, column, json_null());
    }
}
