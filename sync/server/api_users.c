/* Single users. Reading needs Redis alone, so it works while the engine is down. */
#include "mapping/model/alias.h"
#include "sync/admin/admin.h"
#include "sync/query/access.h"
#include "sync/query/audience.h"
#include "sync/query/report.h"
#include "sync/server/handlers.h"

enum { MAX_USERS_A_REQUEST = 10000 };

/* Appends the document, or null, to the worker's scratch. */
static ts_status add_document(void *context, size_t position, const profile *user,
                              ts_error *err G_GNUC_UNUSED)
{
    request_worker *w = context;
    if (position)
        buffer_add_byte(&w->scratch, ',');
    if (user)
        store_view_write(w->view, user, &w->scratch);
    else
        buffer_add_text(&w->scratch, "null");
    return TS_OK;
}

/* With the parameter `alias`, the name of that alias. A look-up of one user has no worker, and finds nobody
 * by an unknown kind. */
static ts_status name_of(request *r, const char *text, str *name, ts_error *err)
{
    const char *kind = request_text(r, "alias");
    if (kind && r->worker)
        TRY(alias_check_kind(r->worker->workspace->config->definitions, kind, err));
    return kind ? alias_name_of_typed(kind, str_of(text), &r->memory, name, err)
                : request_user(text, name, err);
}

ts_status handle_user(request *r, ts_error *err)
{
    str user;
    str document;
    TRY(name_of(r, r->name, &user, err));
    TRY(lookups_get(&r->service->lookups, user, &r->memory, &document, err));
    if (!document.size)
        return error_set(err, TS_ERR_NOT_FOUND, "there is no user \"%.*s\"", STR_ARG(user));
    return reply_bytes(r, TYPE_JSON, document);
}

ts_status handle_users(request *r, ts_error *err)
{
    given_users users;
    TRY(request_users(r, "ids", &users, err));
    if (users.count > MAX_USERS_A_REQUEST)
        return error_set(err, TS_ERR_CONFIG, "ask for at most %d users at a time", MAX_USERS_A_REQUEST);
    for (size_t i = 0; request_text(r, "alias") && i < users.count; i++)
        TRY(name_of(r, arena_copy(&r->memory, users.ids[i]).data, &users.ids[i], err));
    buffer_add_text(&r->worker->scratch, "{\"users\":[");
    TRY(store_view_get(r->worker->view, VIEW_LATEST, users.ids, users.count, add_document, r->worker, err));
    buffer_add_text(&r->worker->scratch, "]}\n");
    return reply_bytes(r, TYPE_JSON, arena_copy(&r->memory, buffer_str(&r->worker->scratch)));
}

ts_status handle_history(request *r, ts_error *err)
{
    const history_request wanted = {request_text(r, "tag"), request_text(r, "from"), request_text(r, "to"),
                                    request_text(r, "every")};
    str user;
    TRY(name_of(r, r->name, &user, err));
    json_auto_t *answer = json_object();
    row_collector rows = {.object = answer, .max_rows = REPORT_MAX_ROWS};
    const row_sink sink = row_collector_sink(&rows);
    TRY(report_history(r->worker->view, arena_copy(&r->memory, user).data, &wanted, &sink, err));
    return reply_json(r, json_incref(answer));
}

ts_status handle_events(request *r, ts_error *err)
{
    const events_request wanted = {request_text(r, "from"), request_text(r, "to"), request_text(r, "limit"),
                                   request_switch(r, "newest-first")};
    str user;
    TRY(name_of(r, r->name, &user, err));
    json_auto_t *answer = json_object();
    row_collector rows = {.object = answer, .max_rows = REPORT_MAX_ROWS};
    const row_sink sink = row_collector_sink(&rows);
    TRY(report_events(r->worker->view, arena_copy(&r->memory, user).data, &wanted, &sink, err));
    return reply_json(r, json_incref(answer));
}

ts_status handle_why(request *r, ts_error *err)
{
    const audience_selection who = {.condition = request_text(r, "audience")};
    json_t *answer = NULL;
    str user;
    TRY(name_of(r, r->name, &user, err));
    TRY(audience_why(r->worker->view, &who, arena_copy(&r->memory, user).data, &answer, err));
    return reply_json(r, answer);
}

ts_status handle_stored(request *r, ts_error *err)
{
    json_t *answer = NULL;
    str user;
    TRY(name_of(r, r->name, &user, err));
    TRY(access_describe(r->worker->view, user, &answer, err));
    return reply_json(r, answer);
}

ts_status handle_forget(request *r, ts_error *err)
{
    str user;
    TRY(name_of(r, r->name, &user, err));
    bool was_known = false;
    TRY(workspace_refuse_if_local(r->worker->workspace, "erase a user", err));
    TRY(admin_forget(r->worker->workspace, &user, 1, &was_known, err));
    json_t *id = json_stringn(user.data, user.size);
    return reply_json(
        r, json_pack("{so? so?}", "forgotten", was_known ? id : NULL, "unknown", was_known ? NULL : id));
}
