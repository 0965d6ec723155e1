/* The figures of a deployment, and each reason why it is not healthy. Changes nothing. */
#include <stdarg.h>

#include "sync/admin/admin.h"
#include "sync/admin/status.h"
#include "sync/elastic/search.h"
#include "sync/store/store.h"
#include "sync/workspace/index_state.h"

enum { PARKED_SHOWN = 20, PENDING_MAX_SECONDS = 300, STALLED_SECONDS = 10, MEMORY_MAX_PERCENT = 90 };

void status_add_problem(json_t *status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(json_object_get(status, "problems"), json_vsprintf(format, arguments));
    va_end(arguments);
}

static void add_failure(json_t *status, const ts_error *failure)
{
    g_autofree char *line = error_line(failure);
    status_add_problem(status, "%s", line);
}

void status_set_count(json_t *object, const char *name, bool is_known, int64_t count)
{
    json_object_set_new(object, name, is_known ? json_integer(count) : json_null());
}

void status_set_time(json_t *object, const char *name, int64_t time_us, const time_zone *zone)
{
    json_object_set_new(object, name,
                        time_us == INT64_MIN ? json_null() : json_string(time_text_of(time_us, zone).text));
}

/* Where requests are the only input, they are the syncs. Elsewhere they must not hide that cron has stopped.
 */
static int64_t last_success_us(const workspace *w, const store_root *root)
{
    const definitions *d = w->config->definitions;
    const int64_t sync_us = note_number(root, NOTE_LAST_SUCCESS, INT64_MIN),
                  post_us = note_number(root, NOTE_LAST_POST, INT64_MIN);
    bool needs_syncs = false;
    for (size_t i = 0; i < d->source_count; i++)
        needs_syncs |= d->sources[i].files || d->sources[i].command;
    return needs_syncs && sync_us != INT64_MIN ? sync_us : MAX(sync_us, post_us);
}

static void describe_syncs(const workspace *w, const store_root *root, int64_t max_age_us, json_t *status)
{
    const int64_t success_us = last_success_us(w, root), clock_age_us = root_now_us(root) - root->clock_us;
    const int64_t age_us = success_us == INT64_MIN ? 0 : root_now_us(root) - success_us;
    const char *last_error = note_text(root, NOTE_LAST_ERROR);
    status_set_time(status, "clock", root->clock_us, w->config->definitions->zone);
    status_set_count(status, "clock_age_seconds", true, clock_age_us / SECOND_US);
    status_set_time(status, "last_success", success_us, w->config->definitions->zone);
    status_set_count(status, "last_success_age_seconds", success_us != INT64_MIN, age_us / SECOND_US);
    json_object_set_new(status, "last_error", *last_error ? json_string(last_error) : json_null());
    if (*last_error)
        status_add_problem(status, "the last sync failed: %s", last_error);
    else if (success_us == INT64_MIN)
        status_add_problem(status, "no sync has finished yet");
    else if (age_us > max_age_us)
        status_add_problem(status, "the last sync finished at %s, which is too long ago",
                           time_text_of(success_us, w->config->definitions->zone).text);
    else if (ABS(clock_age_us) > max_age_us)
        status_add_problem(status, "the tags are as of %s, which is %s; sync without --as-of",
                           time_text_of(root->clock_us, w->config->definitions->zone).text,
                           clock_age_us > 0 ? "too long ago" : "in the future");
}

static ts_status describe_backlog(workspace *w, const store_root *root, backlog *waiting, json_t *status,
                                  ts_error *err)
{
    json_t *parked = NULL;
    TRY(backlog_measure(w->store, waiting, err));
    TRY(backlog_list_parked(w->store, PARKED_SHOWN, &parked, err));
    const int64_t seconds = waiting->pending ? MAX(0, root_now_us(root) - waiting->oldest_us) / SECOND_US : 0;
    status_set_count(status, "documents_pending", true, (int64_t)waiting->pending);
    status_set_count(status, "oldest_pending_seconds", waiting->pending > 0, seconds);
    status_set_count(status, "documents_parked", true, (int64_t)waiting->parked);
    json_object_set_new(status, "parked", parked);
    if (seconds > PENDING_MAX_SECONDS)
        status_add_problem(status, "documents have been pending for %" G_GINT64_FORMAT " s", seconds);
    if (waiting->parked)
        status_add_problem(status,
                           "%" G_GUINT64_FORMAT " documents are parked because the engine refused them",
                           waiting->parked);
    return TS_OK;
}

/* Work that is unfinished is a problem once nobody is at it. */
static ts_status describe_unfinished(workspace *w, const store_root *root, const store_states *states,
                                     json_t *status, ts_error *err)
{
    bool was_held = false, is_unconfirmed = false, is_held = false;
    TRY(leases_any_held(w->store, NULL, &was_held, err));
    TRY(store_has_unconfirmed(w->store, root->catalog, &is_unconfirmed, err));
    uint64_t letters = 0;
    if (w->config->definitions->alias_kinds)
        TRY(store_count(w->store, SET_OWED, NULL, &letters, err));
    TRY(leases_any_held(w->store, NULL, &is_held, err));
    const bool is_owed = letters || states_owe_work(states, root);
    const bool is_stalled =
        is_owed && root_now_us(root) - states->latest_version > STALLED_SECONDS * SECOND_US;
    if (!was_held && !is_held && (is_unconfirmed || is_stalled))
        status_add_problem(status, "a run was cut short; run tagsync sync to finish it");
    return TS_OK;
}

static ts_status describe_redis(workspace *w, json_t *status, ts_error *err)
{
    store_health health = {0};
    ts_error unsafe;
    TRY(store_inspect(w->store, &health, err));
    status_set_count(status, "redis_bytes", true, (int64_t)health.used_bytes);
    if (health.max_bytes && health.used_bytes * 100 > health.max_bytes * MEMORY_MAX_PERCENT)
        status_add_problem(status, "Redis is using %" G_GUINT64_FORMAT "%% of its maxmemory",
                           health.used_bytes * 100 / health.max_bytes);
    if (store_check_safe(w->store, &unsafe) != TS_OK)
        add_failure(status, &unsafe);
    return TS_OK;
}

/* Sets *expected to the store's number of documents if the index lacks more than work under way explains,
 * else to -1. */
static ts_status count_index(workspace *w, bool refreshes, uint64_t *found, int64_t *expected, ts_error *err)
{
    g_auto(store_states) before = {0}, after = {0};
    backlog waiting;
    TRY(states_load(w->store, &before, err));
    TRY(backlog_measure(w->store, &waiting, err));
    if (refreshes)
        TRY(index_refresh(w->engine, w->config->name, err));
    TRY(search_count(w->engine, w->config->name, NULL, found, err));
    TRY(states_load(w->store, &after, err));
    const uint64_t least = MIN(before.total.documents, after.total.documents),
                   slack = waiting.pending + waiting.parked;
    *expected = *found + slack < least ? (int64_t)least : -1;
    return TS_OK;
}

static ts_status describe_index(workspace *w, const store_root *root, json_t *status, ts_error *err)
{
    index_info index;
    uint64_t documents = 0;
    TRY(index_find(w->engine, &index, err));
    TRY(index_check_owner(w, root, &index, err));
    TRY(index_require(w, &index, err));
    json_object_set_new(status, "index", json_string(index.name));
    int64_t expected = -1;
    TRY(count_index(w, false, &documents, &expected, err));
    if (expected >= 0) /* the latest writes may not be searchable yet */
        TRY(count_index(w, true, &documents, &expected, err));
    if (expected >= 0)
        status_add_problem(status,
                           "the index has %" G_GUINT64_FORMAT " documents, and should have %" G_GINT64_FORMAT
                           "; run tagsync sync",
                           documents, expected);
    status_set_count(status, "index_documents", true, (int64_t)documents);
    if (!index_follows(root, &index) && !g_str_equal(note_text(root, NOTE_SPARE), index_id(&index)))
        status_add_problem(status, "the index has not been reconciled with the store; run tagsync sync");
    return TS_OK;
}

static ts_status load_synced(workspace *w, store_root *root, ts_error *err)
{
    index_info index;
    TRY(root_load(w->store, root, err));
    if (!root->catalog && index_find(w->engine, &index, err) == TS_OK)
        TRY(index_check_owner(w, root, &index, err));
    return root_require_catalog(w->store, root, err);
}

ts_status admin_status(workspace *w, int64_t max_age_us, json_t **out, ts_error *err)
{
    g_auto(store_root) root = {0};
    g_auto(store_states) states = {0};
    backlog waiting;
    TRY(load_synced(w, &root, err));
    TRY(states_load(w->store, &states, err));
    json_auto_t *status = json_pack("{sb s[] sI sI sn sn}", "healthy", false, "problems", "users",
                                    (json_int_t)states.total.documents, "timeline_bytes",
                                    (json_int_t)states.total.bytes, "index", "index_documents");
    describe_syncs(w, &root, w->is_local ? NEVER_US : max_age_us, status);
    TRY(describe_backlog(w, &root, &waiting, status, err));
    TRY(describe_unfinished(w, &root, &states, status, err));
    TRY(describe_redis(w, status, err));
    status_describe_input(w, &root, status);
    ts_error failure;
    if (!w->is_local && describe_index(w, &root, status, &failure) != TS_OK)
        add_failure(status, &failure);
    json_object_set_new(status, "healthy",
                        json_boolean(!json_array_size(json_object_get(status, "problems"))));
    *out = json_incref(status);
    return TS_OK;
}
