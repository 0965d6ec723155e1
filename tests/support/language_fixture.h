/* One configuration, event and profile on which tests and fuzzers try expressions. Uses no test framework. */
#pragma once

#include "mapping/config/config.h"
#include "mapping/model/names/compile.h"

/* 2026-09-15 10:00:00 in Asia/Shanghai, the sample's zone. */
#define SAMPLE_NOW_US (INT64_C(1789437600) * SECOND_US)

enum { SAMPLE_MAX_VALUES = 32 };

typedef struct {
    config *c;
    text_table texts;
    arena scratch;
    cell cells[SAMPLE_MAX_VALUES];
    event event;
    value tags[SAMPLE_MAX_VALUES];
    ts_error failure;
    expr_context context; /* for the event and the tags alike */
} language_sample;

/* Lives as long as the process, and is back in its first state after each call. */
language_sample *language_sample_get(void);
/* A missing value clears the field or the tag. */
void sample_set_field(language_sample *s, const char *name, value v);
void sample_set_tag(language_sample *s, const char *name, value v);

/* Whether a tree has only what the engine can answer: see `expr` in mapping/lang/expr.h. */
bool is_audience_form(const expr *e);
