/* The part of the status that is about input: what each source last gave, and whether lists wait for any. */
#include "sync/admin/status.h"
#include "sync/query/selection.h"
#include "sync/source/source.h"
#include "sync/workspace/notes.h"
#include "sync/workspace/source_activity.h"
#include "sync/workspace/source_failures.h"

/* Fewer may be a line that is half written. */
enum { LEAST_REJECTED_IN_A_ROW = 3 };

static json_t *describe_source(const workspace *w, const store_root *root, const source_config *source,
                               json_t *status)
{
    const source_activity a = activity_of(root, source->name);
    const char *failure = source_failure(root, source->name);
    json_t *described = json_pack("{ss ss? ss?}", "name", source->name, "latest_input",
                                  a.read_us ? a.input : NULL, "failure", failure);
    status_set_time(described, "latest_input_at", a.read_us ? a.read_us : INT64_MIN,
                    w->config->definitions->zone);
    status_set_count(described, "latest_input_age_seconds", a.read_us != 0,
                     (root_now_us(root) - a.read_us) / SECOND_US);
    status_set_count(described, "rows", true, (int64_t)a.rows);
    status_set_count(described, "rows_rejected", true, (int64_t)a.rows_rejected);
    status_set_count(described, "cells_rejected", true, (int64_t)a.cells_rejected);

    /* Only the host that syncs is sure to have the folders. */
    g_autofree char *folder = a.place == activity_place(w->config) ? source_missing_folder(w->config, source)
                                                                   : g_strdup(a.missing_folder);
    g_autofree char *shown = g_utf8_make_valid(folder ? folder : "", -1);
    if (*shown && source->files)
        status_add_problem(status, "source %s: the folder %s is gone", source->name, shown);
    if (failure && !g_str_equal(failure, note_text(root, NOTE_LAST_ERROR)))
        status_add_problem(status, "source %s has failed: %s", source->name, failure);
    if (a.rejected_in_a_row >= LEAST_REJECTED_IN_A_ROW)
        status_add_problem(status,
                           "source %s: most of its latest rows were rejected, %" G_GUINT64_FORMAT
                           " so far; see the rejects file",
                           source->name, a.rejected_in_a_row);
    return described;
}

static ts_status check_lists(workspace *w, ts_error *err)
{
    g_autoptr(store_view) view = NULL;
    g_auto(selection) everyone = {0};
    TRY(store_view_open(w, &view, err));
    return selection_compile_for_list(view, &(audience_selection){0}, &everyone, err);
}

void status_describe_input(workspace *w, const store_root *root, json_t *status)
{
    const definitions *d = w->config->definitions;
    json_t *sources = json_array();
    for (const source_config *source = d->sources; source < d->sources + d->source_count; source++)
        json_array_append_new(sources, describe_source(w, root, source, status));
    json_object_set_new(status, "sources", sources);

    ts_error refusal;
    g_autofree char *line = check_lists(w, &refusal) == TS_OK ? NULL : error_line(&refusal);
    json_object_set_new(status, "lists_wait", json_boolean(line));
    if (line)
        status_add_problem(status, "%s", line);
}
