/* A report request, checked and compiled. The threads that answer it share one. */
#pragma once

#include <stdatomic.h>

#include "mapping/compute/report/period.h"
#include "mapping/compute/report/request.h"
#include "mapping/compute/report/rows.h"
#include "mapping/model/names/compile.h"

enum { REPORT_MAX_FIELDS = 4, REPORT_MAX_FIGURES = 8, REPORT_MAX_ROWS = 100000 };

typedef struct question {
    report_request request;
    const struct report_kind *kind;
    const struct analyser *analyser;
    store_moment now; /* its definitions gain the question's own tags */
    bool reads_tags;
    int64_t from_us, to_us;                /* from_us <= time < to_us; from_us is INT64_MIN for all time */
    const expr *audience;                  /* NULL for everyone */
    const expr *fields[REPORT_MAX_FIELDS]; /* to group by */
    const char *field_names[REPORT_MAX_FIELDS];
    size_t field_count;
    const char **group;  /* in a list, the text of each field that is asked for; else NULL */
    const void *details; /* what the report's own `ask` made */
    row_column columns[REPORT_MAX_FIELDS + REPORT_MAX_FIGURES];
    size_t column_count;
    row_sink sink;
    atomic_size_t bytes_held; /* by the figure tables of all threads */
    compiled owner;
} question;

/* Borrows the request's texts and the definitions. Free `q` whatever the result. */
ts_status question_ask(question *q, const report_request *request, const store_moment *now, ts_error *err);
void question_free(question *q);
/* Sets "report", "as_of", "from" (null for all time) and "to" in the object. */
void question_describe(const question *q, json_t *about);

/* The rest is for each report's `ask`. Mistakes name the option. */
ts_status question_add_field(question *q, const char *name, const expr *field, ts_error *err);
ts_status question_condition(question *q, const char *name, const char *text, const expr **out,
                             ts_error *err);
ts_status question_value(question *q, const char *name, const char *text, const expr **out, ts_error *err);

/* With no --from, looks only at the last `over_us` of the period, unless that is 0. */
void question_look_back(question *q, int64_t over_us);
/* Makes the columns: the grouping fields, unless the answer is a list, then these. A NULL name ends them. */
void question_set_figures(question *q, const row_column *figures);
/* The figures of a list of users. */
extern const row_column USER_LIST[];

/* The options of `report funnel`, which funnel_question.c reads. */
typedef struct {
    const funnel *funnel;
    size_t listed; /* the step or label of --reached or --dropped */
} funnel_details;

ts_status funnel_report_ask(question *q, ts_error *err);
