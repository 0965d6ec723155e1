/* What a report can be asked, as the text that a user types. */
#pragma once

#include "mapping/base/str.h"

typedef enum { REPORT_TREND, REPORT_FUNNEL, REPORT_RETENTION, REPORT_PATHS, REPORT_COUNT } report_id;

enum {
    IN_TREND = 1 << REPORT_TREND,
    IN_FUNNEL = 1 << REPORT_FUNNEL,
    IN_RETENTION = 1 << REPORT_RETENTION,
    IN_PATHS = 1 << REPORT_PATHS,
    IN_ALL = (1 << REPORT_COUNT) - 1,
};

/* X(member, name, placeholder or NULL for a switch, the reports that take it, help) */
/* clang-format off */
#define REPORT_OPTIONS(X) \
    X(from, "from", "TIME", IN_ALL, "the first instant; or a duration before the clock, such as 7d") \
    X(to, "to", "TIME", IN_ALL, "where the period ends; this instant is left out") \
    X(audience, "audience", "AUDIENCE", IN_ALL, "only the users of this audience or condition") \
    X(user, "user", "USER", IN_ALL, "only this user") \
    X(by, "by", "FIELDS", IN_TREND | IN_FUNNEL | IN_RETENTION, "group by these event fields or tags, with commas between") \
    X(limit, "limit", "N", IN_TREND | IN_PATHS, "trend, paths: only the N largest rows; 20 for paths") \
    X(steps, "steps", "STEPS", IN_FUNNEL, "funnel: events, actions or conditions, in place of a name") \
    X(within, "within", "DURATION", IN_FUNNEL, "funnel steps: at most this long from the first") \
    X(same, "same", "FIELD", IN_FUNNEL, "funnel steps: all with one value of this field") \
    X(scope, "scope", "session", IN_FUNNEL, "funnel steps: all in one session") \
    X(exclude, "exclude", "CONDITION", IN_FUNNEL, "funnel steps: no such event between them") \
    X(strict, "strict", NULL, IN_FUNNEL, "funnel steps: no event at all between them") \
    X(reached, "reached", "STEP", IN_FUNNEL, "funnel: list the users who reached this step or label") \
    X(dropped, "dropped", "STEP", IN_FUNNEL, "funnel: list the users who reached this step and not the next") \
    X(expired, "expired", NULL, IN_FUNNEL, "with --dropped: only those whose time has run out") \
    X(in_progress, "in-progress", NULL, IN_FUNNEL, "with --dropped: only those who may still go on") \
    X(sessions, "sessions", NULL, IN_FUNNEL, "funnel: list the sessions of a last_visit funnel") \
    X(start, "start", "CONDITION", IN_RETENTION | IN_PATHS, "retention, paths: the event to start from") \
    X(comeback, "return", "CONDITION", IN_RETENTION, "retention: the event that counts as returning") \
    X(every, "every", "day|week|month", IN_RETENTION, "retention: the calendar period; day by default") \
    X(or_after, "or-after", NULL, IN_RETENTION, "retention: count returns in a period or any later one") \
    X(periods, "periods", "N", IN_RETENTION, "retention: how many periods follow the first; 30 by default") \
    X(cohort, "cohort", "DATE", IN_RETENTION, "retention: list the users of the cohort that has this date") \
    X(period, "period", "N", IN_RETENTION, "retention: list only those who returned in this period") \
    X(group, "group", "VALUES", IN_FUNNEL | IN_RETENTION, "in a list: only this value of each grouping field") \
    X(include_suppressed, "include-suppressed", NULL, IN_FUNNEL | IN_RETENTION, "in a list: do not apply `suppress`") \
    X(end, "end", "CONDITION", IN_PATHS, "paths: the event that routes lead to") \
    X(depth, "depth", "N", IN_PATHS, "paths: the most events in a route; 5 by default") \
    X(show, "show", "FIELD", IN_PATHS, "paths: what names a step; event by default") \
    X(collapse, "collapse", NULL, IN_PATHS, "paths: count a repeated step once")
/* clang-format on */

/* Each text is borrowed, and NULL when not given. Any text turns a switch on. */
typedef struct {
    const char *report;
    const char *subject; /* the measure of a trend, or the name of a funnel */
#define MEMBER(member, ...) const char *member;
    REPORT_OPTIONS(MEMBER)
#undef MEMBER
} report_request;

typedef struct {
    const char *name, *placeholder;
    unsigned reports; /* bit N for report_id N */
    const char *help;
    size_t offset;
} report_option;

extern const report_option REPORT_OPTION_TABLE[]; /* ends with a zeroed one */

/* The member of the request that the option sets. */
static inline const char **report_option_text(report_request *request, const report_option *o)
{
    return (const char **)(void *)((char *)request + o->offset);
}

/* Whether the answer is a list of users or sessions, of any length and in no order, with user_id first. */
static inline bool report_lists(const report_request *request)
{
    return request->reached || request->dropped || request->sessions || request->cohort || request->period;
}
