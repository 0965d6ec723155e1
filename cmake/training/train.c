/* Writes a month of made-up logs for the tagsync.yaml in the current folder, previews them, and asks about
 * them as a server would. */
#include <stdio.h>

#include "sync/query/audience.h"
#include "sync/query/cache.h"
#include "sync/query/report.h"
#include "sync/run/local.h"
#include "sync/run/preview.h"

enum { VISITS = 80000, USERS = 20000, FIRST_SECOND = 1788220800, SECONDS_A_VISIT = 32 };

typedef struct {
    GRand *random;
    FILE *web, *app, *orders, *crm;
} logs;

/* Low numbers are the likeliest, as with real users and items. */
static int skewed(const logs *l, int bound)
{
    return g_rand_int_range(l->random, 0, g_rand_int_range(l->random, 1, bound + 1));
}

static void write_event(const logs *l, int visit, const char *user, int second)
{
    static const char *const EVENTS[] = {"home", "detail", "search", "watch_video", "cart", "pay"};
    const int kind = skewed(l, G_N_ELEMENTS(EVENTS)), seconds = skewed(l, 900);
    g_autoptr(GDateTime) at = g_date_time_new_from_unix_utc(second);
    g_autofree char *time = g_date_time_format(at, visit % 4 ? "%F %T" : "%FT%T.%fZ");
    g_autofree char *item = g_strdup_printf(kind == 3 ? "videos/lesson-%03d" : "sku-%d", skewed(l, 200));
    if (visit % 4 == 0)
        fprintf(
            l->app,
            "{\"user\":\"%s\",\"time\":\"%s\",\"event\":\"%s\",\"about\":{\"item\":\"%s\",\"seconds\":%d}}\n",
            user, time, EVENTS[kind], item, seconds);
    else if (kind == 5)
        fprintf(l->web, "%s,v%d,%s,pay,\"%s\",,%d.95\n", user, visit, time, item, seconds);
    else if (kind % 2 || kind == 4)
        fprintf(l->web, "%s,v%d,%s,%s,%s,%d,\n", user, visit, time, EVENTS[kind], item, seconds);
    else
        fprintf(l->web, "%s,v%d,%s,%s,,,\n", user, visit, time, EVENTS[kind]);
    if (kind == 5)
        fprintf(l->orders, "%s,%d,o%d,paid,%d.5\n", user, second, visit, seconds);
}

static bool write_logs(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const logs l = {random, fopen("web.csv", "w"), fopen("app.jsonl", "w"), fopen("orders.csv", "w"),
                    fopen("crm.csv", "w")};
    if (!l.web || !l.app || !l.orders || !l.crm)
        return false;
    fputs("user,session,time,event,item,seconds,amount\n", l.web);
    fputs("user,time,order,state,amount\n", l.orders);
    fputs("user,crm.age_i,crm.city_s\n", l.crm);
    for (int visit = 0; visit < VISITS; visit++) {
        const int number = skewed(&l, USERS);
        g_autofree char *user = g_strdup_printf(number % 5 ? "%d" : "device-%016x", number * 37);
        for (int step = 0, steps = g_rand_int_range(random, 1, 10); step < steps; step++)
            write_event(&l, visit, user, FIRST_SECOND + visit * SECONDS_A_VISIT + step * 20);
        if (visit % 10 == 0)
            fprintf(l.crm, "%s,%d,City %d\n", user, number % 80, number % 50);
    }
    return !(fclose(l.web) | fclose(l.app) | fclose(l.orders) | fclose(l.crm));
}

static ts_status discard(G_GNUC_UNUSED void *context, G_GNUC_UNUSED str lines, G_GNUC_UNUSED ts_error *err)
{
    return TS_OK;
}

static ts_status ask_questions(workspace *w, const sync_options *options, ts_error *err)
{
    static const report_request REPORTS[] = {
        {"trend", "count()", .by = "date,event"},
        {"trend", "sum(seconds) where event = 'watch_video'", .by = "item", .from = "7d"},
        {"trend", "distinct(item)", .by = "usage.last_event_s"},
        {"funnel", .steps = "home,detail,cart,pay", .within = "1d"},
        {"funnel", "buy", .by = "source"},
        {"funnel", "visit", .from = "20d"},
        {"retention", .start = "home", .comeback = "pay"},
        {"paths", .start = "home"},
    };
    const audience_selection who = {.condition =
                                        "(sum(seconds) where event = 'detail' and item = 'sku-1' over 14d) > "
                                        "60 and (count() where event = 'pay' over 7d) = 0"};
    g_autoptr(store_view) v = NULL;
    TRY(local_load(w, &(local_options){*options, UINT64_MAX}, err));
    TRY(store_view_open(w, &v, err));
    w->cache = timeline_cache_new(UINT64_MAX);
    ts_status status = timeline_cache_warm(v, &(bool){false}, err);
    for (size_t i = 0; status == TS_OK && i < G_N_ELEMENTS(REPORTS); i++) {
        json_auto_t *answer = json_object();
        row_collector rows = {.object = answer, .max_rows = SIZE_MAX};
        const row_sink sink = row_collector_sink(&rows);
        status = report_run(v, &REPORTS[i], NULL, &sink, answer, err);
        if (status == TS_OK)
            status = audience_count(v, &who, &(audience_size){0}, err);
    }
    timeline_cache_free(w->cache);
    return status;
}

int main(void)
{
    g_autoptr(workspace) w = NULL;
    const sync_options options = {.has_clock = true,
                                  .clock_us = (FIRST_SECOND + VISITS * SECONDS_A_VISIT) * SECOND_US};
    sync_summary summary;
    ts_error err;
    if (!write_logs())
        error_describe_errno(&err, "cannot write the logs");
    else if (workspace_open("tagsync.yaml", NULL, &w, &err) == TS_OK &&
             preview_run(w, &options, discard, NULL, &summary, &err) == TS_OK &&
             ask_questions(w, &options, &err) == TS_OK)
        return 0;
    fprintf(stderr, "%s: %s\n", err.message, err.cause);
    return 1;
}
