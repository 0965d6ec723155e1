#include "mapping/compute/report/question.h"

#include "mapping/base/suggest.h"
#include "mapping/lang/lexer.h"

static const row_column STEP_FIGURES[] = {{"step", ROLE_PLAIN},
                                          {"users", ROLE_AMOUNT},
                                          {"conversion", ROLE_SHARE},
                                          {"step_conversion", ROLE_SHARE},
                                          {"dropped", ROLE_PLAIN},
                                          {"median_seconds", ROLE_PLAIN},
                                          {0}};
static const row_column LABEL_FIGURES[] = {
    {"label", ROLE_PLAIN}, {"sessions", ROLE_AMOUNT}, {"share", ROLE_SHARE}, {"users", ROLE_PLAIN}, {0}};
static const row_column SESSION_LIST[] = {
    {"user_id", ROLE_PLAIN}, {"session", ROLE_PLAIN}, {"time", ROLE_PLAIN}, {"labels", ROLE_PLAIN}, {0}};

static ts_status build_funnel(question *q, const funnel **out, ts_error *err)
{
    const report_request *request = &q->request;
    funnel *f = ARENA_NEW(&q->owner.memory, funnel, 1);
    *f = (funnel){.within_us = NEVER_US, .strict = request->strict != NULL};
    *out = f;
    char **steps = split_at_commas(request->steps, &q->owner.memory, &f->step_count);
    if (f->step_count > FUNNEL_MAX_STEPS)
        return error_set(err, TS_ERR_CONFIG, "--steps: a funnel has at most %d steps", FUNNEL_MAX_STEPS);
    f->steps = ARENA_NEW(&q->owner.memory, funnel_step, f->step_count);
    for (size_t i = 0; i < f->step_count; i++) {
        f->steps[i] = (funnel_step){.name = steps[i], .max_gap_us = NEVER_US};
        TRY(question_condition(q, "steps", steps[i], &f->steps[i].condition, err));
    }
    f->in_one_session = request->scope && g_str_equal(request->scope, "session");
    if (request->scope && !f->in_one_session && !g_str_equal(request->scope, "user"))
        return error_set(err, TS_ERR_CONFIG, "--scope is session or user, not \"%s\"", request->scope);
    TRY(period_read_duration("within", request->within, &f->within_us, err));
    TRY(question_value(q, "same", request->same, &f->same, err));
    return question_condition(q, "exclude", request->exclude, &f->exclude, err);
}

static ts_status choose_funnel(question *q, const funnel **out, ts_error *err)
{
    const report_request *request = &q->request;
    if (!request->subject == !request->steps) {
        error_describe(err, TS_ERR_CONFIG, "report funnel needs either a funnel's name or --steps");
        error_hint(err, "as in: tagsync report funnel --steps detail,cart,pay --within 1d");
        return TS_ERR_CONFIG;
    }
    if (request->steps)
        return build_funnel(q, out, err);
    if (request->within || request->same || request->scope || request->exclude || request->strict)
        return error_set(
            err, TS_ERR_CONFIG,
            "--within, --same, --scope, --exclude and --strict go with --steps, not with a name");
    return definitions_find_funnel(q->now.definitions, request->subject, out, err);
}

/* A name comes before a number, since events may have numbers as names. */
static ts_status find_listed(const funnel *f, const char *text, size_t *listed, ts_error *err)
{
    const bool has_steps = f->mode == FUNNEL_ORDERED;
    suggestion nearest = suggestion_for(str_of(text));
    size_t matches = 0;
    for (size_t i = 0; i < (has_steps ? f->step_count : LABEL_COUNT); i++) {
        if (!has_steps && i == LABEL_INTERVAL && !f->has_interval)
            continue;
        const char *name = has_steps ? f->steps[i].name : FUNNEL_LABELS[FUNNEL_LAST_VISIT][i];
        suggestion_offer(&nearest, name);
        if (g_str_equal(name, text)) {
            *listed = i;
            matches++;
        }
    }
    guint64 number = 0;
    if (matches == 0 && has_steps && g_ascii_string_to_unsigned(text, 10, 1, f->step_count, &number, NULL))
        *listed = number - 1;
    if (matches == 1 || number)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "the funnel has %s %s \"%s\"", matches ? "more than one" : "no",
                   has_steps ? "step" : "label", text);
    if ((matches || !suggestion_hint(&nearest, err)) && has_steps)
        error_hint(err, "give the step's number, from 1 to %zu", f->step_count);
    return TS_ERR_CONFIG;
}

static ts_status check_deadline(const report_request *request, const funnel *f, size_t last, ts_error *err)
{
    if (!request->expired && !request->in_progress)
        return TS_OK;
    if (!request->dropped || (request->expired && request->in_progress))
        return error_set(err, TS_ERR_CONFIG, "give one of --expired and --in-progress, with --dropped STEP");
    if (f->within_us != NEVER_US || f->steps[last + 1].max_gap_us != NEVER_US || f->in_one_session ||
        f->strict || f->exclude)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "the funnel has no time limit, so everyone may still go on");
    error_hint(err, "give it one, such as within 1d");
    return TS_ERR_CONFIG;
}

static ts_status read_list(const report_request *request, funnel_details *details, ts_error *err)
{
    const funnel *f = details->funnel;
    if (request->reached && request->dropped)
        return error_set(err, TS_ERR_CONFIG, "give --reached or --dropped, not both");
    if (request->sessions && f->mode == FUNNEL_ORDERED)
        return error_set(err, TS_ERR_CONFIG, "--sessions is for a funnel with mode: last_visit");
    if (request->dropped && f->mode == FUNNEL_LAST_VISIT) {
        error_describe(err, TS_ERR_CONFIG, "a last_visit funnel has labels, and no drop-offs");
        error_hint(err, "use --reached out_of_order");
        return TS_ERR_CONFIG;
    }
    const char *listed = request->reached ? request->reached : request->dropped;
    if (listed)
        TRY(find_listed(f, listed, &details->listed, err));
    if (request->dropped && details->listed + 1 == f->step_count) {
        error_describe(err, TS_ERR_CONFIG, "nobody drops off after the last step");
        error_hint(err, "--dropped names the last step that users did reach; --reached lists who converted");
        return TS_ERR_CONFIG;
    }
    return check_deadline(request, f, details->listed, err);
}

ts_status funnel_report_ask(question *q, ts_error *err)
{
    funnel_details *details = ARENA_NEW0(&q->owner.memory, funnel_details, 1);
    q->details = details;
    TRY(choose_funnel(q, &details->funnel, err));
    TRY(read_list(&q->request, details, err));
    question_look_back(q, details->funnel->over_us);
    if (report_lists(&q->request))
        question_set_figures(q, q->request.sessions ? SESSION_LIST : USER_LIST);
    else
        question_set_figures(q, details->funnel->mode == FUNNEL_ORDERED ? STEP_FIGURES : LABEL_FIGURES);
    return TS_OK;
}
