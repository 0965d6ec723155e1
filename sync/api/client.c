/* The public C API: a thin caller of what the command line and the server also use. */
#include <tagsync/client.h>

#include <inttypes.h>

#include "mapping/model/user_id.h"
#include "sync/query/members.h"
#include "sync/run/sync.h"

struct ts_client {
    observer observer;
    workspace *workspace;
    store_view *view; /* NULL until the first read, since a push may have to create the store */
};

ts_status ts_client_open(const char *config_path, ts_client **out, ts_error *err)
{
    g_autofree ts_client *client = g_new0(ts_client, 1);
    *out = NULL;
    TRY(workspace_open(config_path, &client->observer, &client->workspace, err));
    *out = g_steal_pointer(&client);
    return TS_OK;
}

void ts_client_free(ts_client *client)
{
    if (!client)
        return;
    store_view_free(client->view);
    workspace_free(client->workspace);
    g_free(client);
}

void ts_client_on_note(ts_client *client, ts_note_handler handler, void *context)
{
    client->observer = (observer){.note = handler, .context = context};
}

ts_status ts_client_push(ts_client *client, const char *source, const char *rows, size_t size,
                         ts_push_result *result, ts_error *err)
{
    const str body = {rows, size};
    sync_summary done = {0};
    ts_status status =
        sync_run(client->workspace, &(sync_options){.source = source, .body = &body}, &done, err);
    if (result)
        *result = (ts_push_result){.rows_new = done.rows_new,
                                   .rows_repeated = done.rows_repeated,
                                   .rows_skipped = done.rows_skipped,
                                   .rows_rejected = done.rows_rejected,
                                   .cells_rejected = done.cells_rejected,
                                   .documents_written = done.documents_written,
                                   .documents_pending = done.documents_pending,
                                   .documents_parked = done.documents_parked,
                                   .is_stored = done.is_stored};
    if (status != TS_OK ||
        done.rows_rejected + done.cells_rejected + done.users_rejected + done.documents_parked == 0)
        return status;
    status =
        error_set(err, TS_ERR_DATA, "rejected: %" PRIu64 " rows, %" PRIu64 " cells, %" PRIu64 " documents",
                  done.rows_rejected, done.cells_rejected, done.users_rejected + done.documents_parked);
    error_hint(err, "the rest went through; the rejects file and `tagsync status` give the reasons");
    return status;
}

static ts_status open_view(ts_client *client, ts_error *err)
{
    return client->view ? TS_OK : store_view_open(client->workspace, &client->view, err);
}

ts_status ts_client_get(ts_client *client, const char *user_id, char **json, ts_error *err)
{
    str user;
    *json = NULL;
    TRY(user_id_normalise(str_of(user_id), &user, err));
    TRY(open_view(client, err));

    g_auto(buffer) document = {0};
    TRY(store_view_get_document(client->view, user, user_id, &document, err));
    *json = g_strndup(document.data, document.size); /* GLib allocates with malloc */
    return TS_OK;
}

typedef struct {
    ts_member_visitor visit;
    void *context;
} walk;

static ts_status visit_member(void *context, str user, const value *values G_GNUC_UNUSED, ts_error *err)
{
    const walk *w = context;
    char id[USER_ID_MAX_BYTES + 1];
    g_snprintf(id, sizeof id, "%.*s", STR_ARG(user));
    return w->visit(w->context, id) ? TS_OK : error_set(err, TS_ERR_STOPPED, "the visitor ended the walk");
}

ts_status ts_client_walk(ts_client *client, const char *condition, ts_member_visitor visit, void *context,
                         ts_error *err)
{
    TRY(client->view ? store_view_refresh(client->view, err) : open_view(client, err));
    const audience_selection who = {.condition = condition};
    g_auto(selection) s = {0};
    audience_size size;
    TRY(selection_compile_for_list(client->view, &who, &s, err));
    return members_list(&s, (member_sink){visit_member, .context = &(walk){visit, context}}, &size, err);
}
