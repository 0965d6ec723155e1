/*     seen:PLACE=NAME             the data has had the name
 *     near:PLACE=NAME\nTEXT       it has had this text, which is near the name
 *     settled:PLACE=NAME\nTEXT    the user has said that the name does not mean that */
#include "sync/workspace/spelling_notes.h"

#include "mapping/base/suggest.h"
#include "sync/workspace/source_failures.h"

static char *key_of(const char *kind, const named_text *name, const char *near)
{
    return g_strconcat(kind, ":", name->place, "=", name->text, near ? "\n" : NULL, near, NULL);
}

static bool has_note(const store_root *root, const char *kind, const named_text *name, const char *near)
{
    g_autofree char *key = key_of(kind, name, near);
    return *root_note(root, key);
}

static named_text *name_at(const spelling *names, size_t index)
{
    return g_ptr_array_index(spelling_names(names), index);
}

static GPtrArray *noted_near(const store_root *root, const named_text *name)
{
    g_autofree char *prefix = key_of("near", name, "");
    return root_notes_under(root, prefix);
}

spelling *spelling_of_root(const store_root *root, const definitions *d, const suppress_rule *rule)
{
    spelling *names = spelling_new(d);
    spelling_add_rule(names, rule);
    spelling_add_definitions(names);
    for (size_t i = 0; i < spelling_names(names)->len; i++) {
        named_text *name = name_at(names, i);
        g_autoptr(GPtrArray) near = noted_near(root, name);
        if (has_note(root, "seen", name, NULL))
            spelling_recall(names, name, NULL);
        for (size_t k = 0; k < near->len; k++)
            spelling_recall(names, name, g_ptr_array_index(near, k));
    }
    return names;
}

static ts_status save(store *s, const store_root *root, const char *kind, const named_text *name,
                      const char *near, ts_error *err)
{
    g_autofree char *key = key_of(kind, name, near);
    return *root_note(root, key) ? TS_OK : store_put_note(s, key, "yes", err);
}

ts_status spelling_notes_save(store *s, const store_root *root, const spelling *names, ts_error *err)
{
    for (size_t i = 0; i < spelling_names(names)->len; i++) {
        const named_text *name = name_at(names, i);
        if (name->is_seen)
            TRY(save(s, root, "seen", name, NULL, err));
        for (char *const *near = name->near; *near; near++)
            TRY(save(s, root, "near", name, *near, err));
    }
    return TS_OK;
}

ts_status spelling_notes_prune(store *s, store_root *root, const spelling *fresh, ts_error *err)
{
    for (size_t i = 0; i < spelling_names(fresh)->len; i++) {
        const named_text *name = name_at(fresh, i);
        g_autoptr(GPtrArray) near = noted_near(root, name);
        for (size_t k = 0; k < near->len; k++) {
            g_autofree char *key = key_of("near", name, g_ptr_array_index(near, k));
            if (!g_strv_contains((const char *const *)name->near, g_ptr_array_index(near, k)))
                TRY(root_put_note(s, root, key, "", PUT_ALWAYS, err));
        }
    }
    return TS_OK;
}

ts_status spelling_notes_settle(store *s, store_root *root, const spelling *names, ts_error *err)
{
    for (size_t i = 0; i < spelling_names(names)->len; i++) {
        for (char *const *near = name_at(names, i)->near; *near; near++) {
            g_autofree char *key = key_of("settled", name_at(names, i), *near);
            TRY(root_put_note(s, root, key, "yes", PUT_ALWAYS, err));
        }
    }
    return TS_OK;
}

/* The first that is not settled: a suspect one, or else if the name is not seen the nearest. */
static const char *open_near(const store_root *root, const named_text *name)
{
    const char *best = NULL;
    for (char *const *near = name->near; *near; near++) {
        if (has_note(root, "settled", name, *near))
            continue;
        if (spelling_is_suspect(name, *near))
            return *near;
        if (!name->is_seen && (!best || edit_distance(str_of(*near), str_of(name->text)) <
                                            edit_distance(str_of(best), str_of(name->text))))
            best = *near;
    }
    return best;
}

ts_status spelling_check(const store_root *root, const spelling *names, ts_error *err)
{
    for (size_t i = 0; i < spelling_names(names)->len; i++) {
        const named_text *name = name_at(names, i);
        const char *near = open_near(root, name);
        if (!near || !spelling_is_suspect(name, near))
            continue;
        g_autofree char *finding = spelling_describe(name, near);
        error_describe(err, TS_ERR_REFUSED, LISTS_WAIT "%s", finding);
        error_hint(err,
                   "name \"%s\" in the configuration and sync; or, if it means something else, run: tagsync "
                   "sync --accept",
                   near);
        return TS_ERR_REFUSED;
    }
    return TS_OK;
}

void spelling_report(const store_root *root, const spelling *names, bool tells_all, const observer *o)
{
    enum { MOST_NOTES = 10 };
    for (size_t i = 0, told = 0; i < spelling_names(names)->len && told < MOST_NOTES; i++) {
        const named_text *name = name_at(names, i);
        const char *near = open_near(root, name);
        if (!near && (name->is_seen || !tells_all || !(name->is_asked || g_str_equal(name->place, "event"))))
            continue;
        g_autofree char *finding = spelling_describe(name, near);
        observer_note(o, "%s", finding);
        told++;
    }
}
