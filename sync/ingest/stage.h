/* One visit to every partition, in which those who have rows or letters take steps. */
#pragma once

#include "sync/ingest/step.h"

typedef struct {
    const char *name; /* for the progress line */
    step_kind kind;
    const spill *rows, *letters; /* either may be NULL */
    bool computes_rest;          /* those who are owed a sweep or are due follow */
} stage;

ts_status stage_run(pass *p, const stage *s, ts_error *err);
