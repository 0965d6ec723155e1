/*     failed:SOURCE        the input_kind as a digit, then the failure's message
 *     lost_columns:SOURCE  JSON: {TAG: INPUT} */
#include "sync/store/gaps.h"

#include "mapping/compute/tags/feeds.h"

static const char FAILED[] = "failed:", LOST[] = "lost_columns:";

static input_kind kind_of(const char *note)
{
    return *note ? (input_kind)(*note - '0') : INPUT_NONE;
}

static ts_status set_if_changed(workspace *w, meta *m, const char *name, const char *text, ts_error *err)
{
    return g_str_equal(meta_note(m, name), text) ? TS_OK : meta_set(w, m, name, text, err);
}

ts_status gaps_note_failure(workspace *w, meta *m, const char *source, input_kind kind, const char *why,
                            ts_error *err)
{
    g_autofree char *name = g_strconcat(FAILED, source, NULL);
    g_autofree char *note = g_strdup_printf("%d%s", (int)kind, why);
    return kind < kind_of(meta_note(m, name)) ? TS_OK : set_if_changed(w, m, name, note, err);
}

ts_status gaps_note_success(workspace *w, meta *m, const char *source, input_kind kind, ts_error *err)
{
    g_autofree char *name = g_strconcat(FAILED, source, NULL);
    return kind < kind_of(meta_note(m, name)) ? TS_OK : set_if_changed(w, m, name, "", err);
}

ts_status gaps_note_lost_columns(workspace *w, meta *m, const char *source, const json_t *lost, ts_error *err)
{
    g_autofree char *name = g_strconcat(LOST, source, NULL);
    g_autofree char *note = json_object_size(lost) ? json_dumps(lost, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    return set_if_changed(w, m, name, note ? note : "", err);
}

static void add_names(redis_commands *q, const char *source)
{
    g_autofree char *failed = g_strconcat(FAILED, source, NULL), *lost = g_strconcat(LOST, source, NULL);
    redis_arg_text(q, failed);
    redis_arg_text(q, lost);
}

void gaps_drop(const workspace *w, const char *source, redis_commands *along)
{
    redis_command(along, "HDEL", meta_key(w, "store").text);
    add_names(along, source);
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
        const char *input = json_string_value(json_object_get(lost, column->name));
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

ts_status gaps_check(workspace *w, const catalog *c, const bool *wanted, ts_error *err)
{
    g_auto(redis_commands) q = {0};
    for (size_t i = 0; i < c->sources->len; i++) {
        redis_command(&q, "HMGET", meta_key(w, "store").text);
        add_names(&q, catalog_source(c, i)->name);
    }
    TRY(redis_run(w->redis, &q, err));
    for (size_t i = 0; i < c->sources->len; i++) {
        const stored_source *source = catalog_source(c, i);
        const str failed = reply_str(redis_reply(&q, i)->element[0]);
        if (failed.size && source_feeds_tags(source, c->adopted, wanted))
            return refuse_failed(source, failed, err);
        TRY(check_columns(source, reply_str(redis_reply(&q, i)->element[1]), wanted, err));
    }
    return TS_OK;
}
