/* What a funnel is, and which tags it gives. */
#pragma once

#include "mapping/lang/expr.h"

enum { FUNNEL_MAX_STEPS = 32 };

typedef enum { FUNNEL_ORDERED, FUNNEL_LAST_VISIT } funnel_mode;
extern const char *const FUNNEL_MODES[]; /* their names, NULL-terminated */

/* The values of label_s, by mode. An interval session is an ordered one too. */
typedef enum { LABEL_CONVERTED, LABEL_IN_PROGRESS, LABEL_DROPPED } attempt_label;
typedef enum { LABEL_ORDERED, LABEL_INTERVAL, LABEL_OUT_OF_ORDER, LABEL_COUNT } visit_label;
#define VISIT_LABELS(X) X("ordered") X("interval") X("out_of_order")
extern const char *const FUNNEL_LABELS[][LABEL_COUNT + 1]; /* each NULL-terminated */

typedef struct {
    const char *name;
    const expr *condition;
    int64_t min_gap_us, max_gap_us; /* from the previous step; 0 and NEVER_US when not given */
} funnel_step;

typedef struct {
    const char *name;
    funnel_mode mode;
    funnel_step *steps;
    size_t step_count;
    int64_t over_us;   /* 0 for all time */
    int64_t within_us; /* NEVER_US when not given */
    bool in_one_session, strict;
    const expr *same, *exclude; /* NULL when not given */
    bool has_interval;
    size_t interval_from, interval_to; /* steps */
    int64_t interval_over_us;
    size_t first_tag; /* definitions->tags holds the outputs from here on, in order */
} funnel;

typedef struct {
    const char *name; /* what follows "funnel.NAME.", such as "level_i" */
    enum { HOLDS_VALUE, HOLDS_STEP, HOLDS_LABEL, HOLDS_LABELS } holds;
    const char *meaning;
    number_unit unit;
} funnel_output;

/* The places of the outputs, for each mode. The one that not every funnel has comes last. */
enum { OUTPUT_LEVEL, OUTPUT_CONVERSIONS, OUTPUT_SECONDS, OUTPUT_LABEL, OUTPUT_STEP, OUTPUT_AT, OUTPUT_KEY };
enum {
    OUTPUT_ORDERED_SESSIONS,
    OUTPUT_OUT_OF_ORDER_SESSIONS,
    OUTPUT_LATEST_LABELS,
    OUTPUT_INTERVAL_SESSIONS
};

/* Points at the funnel's tags in a static table, and returns how many there are. */
size_t funnel_outputs(const funnel *f, const funnel_output **outputs);
