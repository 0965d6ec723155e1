/*     failed:SOURCE     the input_kind as a digit, then the failure's message
 *     gaps:SOURCE       JSON, as checkpoint_gaps gives it
 *     lost:SOURCE:MARK  "yes" */
#include "sync/workspace/source_failures.h"

#include "mapping/compute/tags/feeds.h"
#include "mapping/model/tag_list.h"

static const char FAILED[] = "failed:", GAPS[] = "gaps:", LOST[] = "lost:";
static const char GAPS_OF_FORMAT_1[] = "lost_columns:"; /* JSON: {TAG: INPUT} */

static const char *read_note(const store_root *root, const char *kind, const char *source)
{
    g_autofree char *name = g_strconcat(kind, source, NULL);
    return root_note(root, name);
}

static ts_status write_note(store *s, store_root *root, const char *kind, const char *source,
                            const char *text, ts_error *err)
{
    g_autofree char *name = g_strconcat(kind, source, NULL);
    return g_str_equal(root_note(root, name), text) ? TS_OK
                                                    : root_put_note(s, root, name, text, PUT_ALWAYS, err);
}

static input_kind failed_kind(const store_root *root, const char *source)
{
    const char *note = read_note(root, FAILED, source);
    return *note ? (input_kind)(*note - '0') : INPUT_NONE;
}

ts_status source_failures_note(store *s, store_root *root, const char *source, input_kind kind,
                               const char *why, ts_error *err)
{
    g_autofree char *note = g_strdup_printf("%d%s", (int)kind, why);
    return kind < failed_kind(root, source) ? TS_OK : write_note(s, root, FAILED, source, note, err);
}

ts_status source_failures_note_success(store *s, store_root *root, const char *source, input_kind kind,
                                       ts_error *err)
{
    return kind < failed_kind(root, source) ? TS_OK : write_note(s, root, FAILED, source, "", err);
}

const char *source_failure(const store_root *root, const char *source)
{
    return failed_kind(root, source) ? read_note(root, FAILED, source) + 1 : NULL;
}

ts_status source_failures_note_gaps(store *s, store_root *root, const char *source, const json_t *gaps,
                                    ts_error *err)
{
    g_autofree char *note = json_array_size(gaps) ? json_dumps(gaps, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    TRY(write_note(s, root, GAPS, source, note ? note : "", err));
    return write_note(s, root, GAPS_OF_FORMAT_1, source, "", err);
}

static json_t *read_gaps(const store_root *root, const char *source)
{
    json_t *gaps = json_loads(*read_note(root, GAPS, source) ? read_note(root, GAPS, source) : "[]", 0, NULL),
           *input = NULL;
    json_auto_t *columns = json_loads(read_note(root, GAPS_OF_FORMAT_1, source), 0, NULL);
    const char *column = NULL;
    json_object_foreach(columns, column, input)
    {
        json_array_append_new(gaps, json_pack("{so s[s]}", "why",
                                              json_sprintf("a table has lost the column %s", column), "tags",
                                              column));
    }
    return gaps;
}

ts_status source_failures_note_lost(store *s, store_root *root, const char *source, const char *mark,
                                    bool is_lost, ts_error *err)
{
    g_autofree char *key = g_strconcat(source, ":", mark, NULL);
    return write_note(s, root, LOST, key, is_lost ? "yes" : "", err);
}

GPtrArray *source_failures_lost(const store_root *root, const char *source)
{
    g_autofree char *prefix = g_strconcat(LOST, source, ":", NULL);
    return root_notes_under(root, prefix);
}

void source_failures_drop(const store_root *root, const char *source, operations *along)
{
    const char *const kinds[] = {FAILED, GAPS, GAPS_OF_FORMAT_1};
    g_autoptr(GPtrArray) lost = source_failures_lost(root, source);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) + lost->len; i++) {
        g_autofree char *name = i < lost->len
                                    ? g_strconcat(LOST, source, ":", g_ptr_array_index(lost, i), NULL)
                                    : g_strconcat(kinds[i - lost->len], source, NULL);
        root_add_note(along, name, "");
    }
}

static bool is_wanted(const definitions *d, const bool *wanted, const char *name)
{
    size_t index = 0;
    return name && tag_list_find(d, str_of(name), &index) && wanted[index];
}

static bool gap_matters(const json_t *gap, const definitions *d, const bool *wanted)
{
    const json_t *tags = json_object_get(gap, "tags");
    bool matters = !tags;
    for (size_t i = 0; i < json_array_size(tags); i++)
        matters |= is_wanted(d, wanted, json_string_value(json_array_get(tags, i)));
    return matters && !is_wanted(d, wanted, json_text_at(gap, "instead"));
}

static ts_status check_lost(const store_root *root, const char *source, ts_error *err)
{
    g_autoptr(GPtrArray) lost = source_failures_lost(root, source);
    if (!lost->len)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, LISTS_WAIT "the store has lost rows of %s%s%s%s",
                   name_in_mark(g_ptr_array_index(lost, 0)), lost->len > 1 ? " and others" : "",
                   *source ? " in source " : "", source);
    error_hint(err, "supply that input again if you can, then run: tagsync sync --accept");
    return TS_ERR_REFUSED;
}

static ts_status check_source(const store_root *root, const char *source, const bool *wanted, ts_error *err)
{
    if (source_failure(root, source)) {
        error_describe(err, TS_ERR_REFUSED, LISTS_WAIT "source %s has failed", source);
        error_cause(err, "%s", source_failure(root, source));
        error_hint(err, failed_kind(root, source) == INPUT_GIVEN
                            ? "mend that input and give it to tagsync sync again, or give it up with: "
                              "tagsync sync --accept"
                            : "put that right, and run: tagsync sync");
        return TS_ERR_REFUSED;
    }
    json_auto_t *gaps = read_gaps(root, source);
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        const json_t *gap = json_array_get(gaps, i);
        if (!gap_matters(gap, root->catalog->adopted, wanted))
            continue;
        error_describe(err, TS_ERR_REFUSED, LISTS_WAIT "in source %s, %s", source, json_text_at(gap, "why"));
        error_hint(err, "mend it where it is and sync%s; or give it up with: tagsync sync --accept",
                   json_text_at(gap, "instead") ? ", or have `suppress` read both" : "");
        return TS_ERR_REFUSED;
    }
    return check_lost(root, source, err);
}

ts_status source_failures_check(const store_root *root, const suppress_rule *rule, ts_error *err)
{
    for (size_t i = 0; i < root->catalog->sources->len; i++) {
        const stored_source *source = catalog_source(root->catalog, i);
        if (source_feeds_tags(root->catalog, source, rule->definitions, rule->wanted))
            TRY(check_source(root, source->name, rule->wanted, err));
    }
    return check_lost(root, "", err);
}
