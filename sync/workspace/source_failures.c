/*     failed:SOURCE        the input_kind as a digit, then the failure's message
 *     lost_columns:SOURCE  JSON: {TAG: INPUT} */
#include "sync/workspace/source_failures.h"

#include "mapping/compute/tags/feeds.h"

static const char FAILED[] = "failed:", LOST[] = "lost_columns:";

static input_kind kind_of(const char *note)
{
    return *note ? (input_kind)(*note - '0') : INPUT_NONE;
}

static ts_status set_if_changed(store *s, store_root *root, const char *name, const char *text, ts_error *err)
{
    return g_str_equal(root_note(root, name), text) ? TS_OK
                                                    : root_put_note(s, root, name, text, PUT_ALWAYS, err);
}

ts_status source_failures_note(store *s, store_root *root, const char *source, input_kind kind,
                               const char *why, ts_error *err)
{
    g_autofree char *name = g_strconcat(FAILED, source, NULL);
    g_autofree char *note = g_strdup_printf("%d%s", (int)kind, why);
    return kind < kind_of(root_note(root, name)) ? TS_OK : set_if_changed(s, root, name, note, err);
}

ts_status source_failures_note_success(store *s, store_root *root, const char *source, input_kind kind,
                                       ts_error *err)
{
    g_autofree char *name = g_strconcat(FAILED, source, NULL);
    return kind < kind_of(root_note(root, name)) ? TS_OK : set_if_changed(s, root, name, "", err);
}

ts_status source_failures_note_lost_columns(store *s, store_root *root, const char *source,
                                            const json_t *lost, ts_error *err)
{
    g_autofree char *name = g_strconcat(LOST, source, NULL);
    g_autofree char *note = json_object_size(lost) ? json_dumps(lost, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    return set_if_changed(s, root, name, note ? note : "", err);
}

void source_failures_drop(const char *source, operations *along)
{
    g_autofree char *failed = g_strconcat(FAILED, source, NULL), *lost = g_strconcat(LOST, source, NULL);
    root_add_note(along, failed, "");
    root_add_note(along, lost, "");
}

static ts_status refuse_failed(const stored_source *source, str note, ts_error *err)
{
    error_describe(err, TS_ERR_REFUSED,
                   "source %s has failed, so a list could have users whom `suppress` should leave out",
                   source->name);
    error_cause(err, "%.*s", (int)note.size - 1, note.data + 1);
    error_hint(err, "%s; or list everyone with --include-suppressed",
               kind_of(note.data) == INPUT_GIVEN ? "mend that input and give it to tagsync sync again"
                                                 : "mend or remove that input and run tagsync sync");
    return TS_ERR_REFUSED;
}

static ts_status check_columns(const stored_source *source, str note, const bool *wanted, ts_error *err)
{
    json_auto_t *lost = note.size ? json_loadb(note.data, note.size, 0, NULL) : NULL;
    for (size_t i = 0; lost && i < source->columns->len; i++) {
        const stored_column *column = source_column(source, i);
        const char *input = json_text_at(lost, column->name);
        if (!input || !wanted[column->slot])
            continue;
        error_describe(err, TS_ERR_REFUSED,
                       "source %s: %s no longer has the column %s, which `suppress` reads", source->name,
                       input, column->name);
        error_hint(err,
                   "bring the column back and run tagsync sync, or change `suppress`; give a file that is "
                   "meant to lack it another name; or list everyone with --include-suppressed");
        return TS_ERR_REFUSED;
    }
    return TS_OK;
}

ts_status source_failures_check(const store_root *root, const bool *wanted, ts_error *err)
{
    for (size_t i = 0; i < root->catalog->sources->len; i++) {
        const stored_source *source = catalog_source(root->catalog, i);
        g_autofree char *failed = g_strconcat(FAILED, source->name, NULL);
        g_autofree char *lost = g_strconcat(LOST, source->name, NULL);
        if (*root_note(root, failed) && source_feeds_tags(source, root->catalog->adopted, wanted))
            return refuse_failed(source, str_of(root_note(root, failed)), err);
        TRY(check_columns(source, str_of(root_note(root, lost)), wanted, err));
    }
    return TS_OK;
}
