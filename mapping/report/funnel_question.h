/* The options of `report funnel`. */
#pragma once

#include "mapping/report/question.h"

/* What a last_visit funnel counts in place of steps. An interval session is an ordered one too. */
typedef enum { LABEL_ORDERED, LABEL_INTERVAL, LABEL_OUT_OF_ORDER, LABEL_COUNT } visit_label;
extern const char *const LABEL_NAMES[LABEL_COUNT];

typedef struct {
    const funnel *funnel;
    size_t listed; /* the step or label of --reached or --dropped */
} funnel_details;

ts_status funnel_report_ask(question *q, ts_error *err);
