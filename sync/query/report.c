/* Fetches timelines for the pure code in mapping/report.  */
#include "sync/query/report.h"

#include "mapping/base/lock.h"
#include "mapping/compute/report/analysis.h"
#include "mapping/compute/suppress/verdict.h"
#include "sync/base/parallel.h"
#include "sync/query/alias_ids.h"
#include "sync/query/selection.h"
#include "sync/workspace/spelling_notes.h"

typedef struct {
    store_view *view;
    const report_request *request;

    const row_sink *sink;
    json_t *about;

    question question;
    selection mailable; /* has a rule if the answer is a list that leaves the suppressed out */
    spelling *names;
    analysis *threads[PARALLEL_MAX_THREADS];
    suppress_judge *judges[PARALLEL_MAX_THREADS];

    pthread_mutex_t sink_lock;
} run;

static store_moment moment_of(const store_view *v)
{
    return (store_moment){v->config->definitions, v->root.clock_us,
                          note_number(&v->root, NOTE_TRIMMED, INT64_MIN), v->config->audiences};
}

static ts_status send_in_turn(void *context, const value *cells, ts_error *err)
{
    run *r = context;
    HOLD_LOCK(&r->sink_lock);
    return r->sink->row(r->sink->context, cells, err);
}

/* Figures count everyone, but a list of users is one that somebody may mail. */
static ts_status spare_suppressed(run *r, ts_error *err)
{
    static const audience_selection EVERYONE = {0};
    if (!report_lists(r->request) || r->request->include_suppressed)
        return TS_OK;
    return selection_compile_for_list(r->view, &EVERYONE, &r->mailable, err);
}

static void add_names(void *names, const expr *e)
{
    spelling_add_question(names, e);
}

static ts_status ask(run *r, ts_error *err)
{

    question *q = &r->question;
    const store_moment now = moment_of(r->view);
    TRY(question_ask(q, r->request, &now, err));
    TRY(spare_suppressed(r, err));
    question_describe(q, r->about);
    r->threads[0] = analysis_new(q);
    r->names = spelling_new(q->now.definitions);
    spelling_add_question(r->names, q->audience);
    frame_visit_expressions(&r->threads[0]->frame, add_names, r->names);
    if (!report_lists(r->request)) {
        q->sink = *r->sink;
        return TS_OK;
    }
    q->sink = (row_sink){.row = send_in_turn, .context = r};
    return r->sink->begin(r->sink->context, q->columns, q->column_count, err);
}

static analysis *analysis_of(run *r, size_t thread)
{
    if (!r->threads[thread])
        r->threads[thread] = analysis_new(&r->question);
    r->threads[thread]->names = r->names;
    return r->threads[thread];
}

static ts_status add_scanned(void *context, size_t thread, timeline *t, ts_error *err)
{
    run *r = context;
    analysis *a = analysis_of(r, thread);
    if (r->mailable.rule && !r->judges[thread])
        r->judges[thread] = judge_new(r->mailable.rule);
    if (!r->mailable.rule || !judge_user(r->judges[thread], t, NULL, r->view->root.clock_us).is_suppressed)
        return analysis_add(a, t, err);
    spelling_meet_user(r->names, &a->met, t, NULL);
    return TS_OK;
}

static ts_status add_block(void *context, size_t thread, block_view users, ts_error *err)
{
    return analysis_add_block(analysis_of(context, thread), users, err);
}

static ts_status answer(run *r, const id_set *only, ts_error *err)
{
    if (r->request->user && only)
        return error_set(err, TS_ERR_CONFIG, "give --user or --ids, not both");
    TRY(ask(r, err));
    g_autoptr(id_set) followed = NULL;
    TRY(ids_follow_aliases(r->view, only, FOLLOW_TO_LATEST, &followed, err));
    const scan_request users = {
        followed ? followed : only, .slots = r->mailable.rule ? NULL : analysis_slots(r->threads[0]),
        .scope = r->question.audience || report_lists(r->request) ? SCAN_LISTED : SCAN_PEOPLE,
        .visit_block = analysis_takes_blocks(r->threads[0]) ? add_block : NULL};
    if (r->request->user) {
        timeline *t = NULL;
        TRY(store_view_get_timeline(r->view, r->request->user, &t, err));
        TRY(add_scanned(r, 0, t, err));
    } else {
        TRY(store_view_scan(r->view, &users, add_scanned, r, err));
    }
    if (!r->request->user && !only)
        spelling_report(&r->view->root, r->names, true, r->view->workspace->observer);
    for (size_t i = 1; i < PARALLEL_MAX_THREADS; i++)
        if (r->threads[i])
            TRY(analysis_merge(r->threads[0], r->threads[i], err));
    return analysis_finish(r->threads[0], r->about, err);
}

ts_status report_run(store_view *v, const report_request *request, const id_set *only, const row_sink *sink,
                     json_t *about, ts_error *err)
{
    run r = {
        .view = v, .request = request, .sink = sink, .about = about, .sink_lock = PTHREAD_MUTEX_INITIALIZER};
    const ts_status status = answer(&r, only, err);
    for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++) {
        analysis_free(r.threads[i]);
        judge_free(r.judges[i]);
    }
    spelling_free(r.names);
    selection_free(&r.mailable);
    question_free(&r.question);
    return status;
}

ts_status report_history(store_view *v, const char *user, const history_request *request,
                         const row_sink *sink, ts_error *err)
{
    const observer *o = v->workspace->observer;
    const store_moment now = moment_of(v);
    timeline *t = NULL;
    TRY(store_view_get_timeline(v, user, &t, err));
    return history_walk(&now, t, request, o ? o->stop : NULL, sink, err);
}

ts_status report_events(store_view *v, const char *user, const events_request *request, const row_sink *sink,
                        ts_error *err)
{
    const store_moment now = moment_of(v);
    timeline *t = NULL;
    TRY(store_view_get_timeline(v, user, &t, err));
    return events_list(&now, t, request, sink, err);
}
