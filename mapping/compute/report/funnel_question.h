/* The options of `report funnel`. */
#pragma once

#include "mapping/compute/report/question.h"

typedef struct {
    const funnel *funnel;
    size_t listed; /* the step or label of --reached or --dropped */
} funnel_details;

ts_status funnel_report_ask(question *q, ts_error *err);
