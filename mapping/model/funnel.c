#include "mapping/model/funnel.h"

const char *const FUNNEL_MODES[] = {[FUNNEL_ORDERED] = "ordered", [FUNNEL_LAST_VISIT] = "last_visit", NULL};

#define LABEL_TEXT(name) name,

const char *const FUNNEL_LABELS[][LABEL_COUNT + 1] = {
    [FUNNEL_ORDERED] = {"converted", "in_progress", "dropped"},
    [FUNNEL_LAST_VISIT] = {VISIT_LABELS(LABEL_TEXT)},
};

static const funnel_output ORDERED_OUTPUTS[] = {
    [OUTPUT_LEVEL] = {"level_i", HOLDS_VALUE, "the deepest step of any attempt", UNIT_COUNT},
    [OUTPUT_CONVERSIONS] = {"conversions_i", HOLDS_VALUE, "how many conversions", UNIT_COUNT},
    [OUTPUT_SECONDS] = {"seconds_i", HOLDS_VALUE, "how long the last conversion took", UNIT_DURATION},
    [OUTPUT_LABEL] = {"label_s", HOLDS_LABEL, "the current attempt: converted, in_progress or dropped",
                      UNIT_UNKNOWN},
    [OUTPUT_STEP] = {"step_s", HOLDS_STEP, "the last step of the current attempt", UNIT_UNKNOWN},
    [OUTPUT_AT] = {"at_i", HOLDS_VALUE, "the time of the current attempt's last step", UNIT_TIME},
    [OUTPUT_KEY] = {"key_s", HOLDS_VALUE, "the current attempt's value of `same`", UNIT_UNKNOWN},
};

static const funnel_output LAST_VISIT_OUTPUTS[] = {
    [OUTPUT_ORDERED_SESSIONS] = {"ordered_i", HOLDS_VALUE, "sessions with every step in order", UNIT_COUNT},
    [OUTPUT_OUT_OF_ORDER_SESSIONS] = {"out_of_order_i", HOLDS_VALUE,
                                      "sessions with steps missing or out of order", UNIT_COUNT},
    [OUTPUT_LATEST_LABELS] = {"label_s", HOLDS_LABELS,
                              "the labels of the latest session: ordered, interval, out_of_order",
                              UNIT_UNKNOWN},
    [OUTPUT_INTERVAL_SESSIONS] = {"interval_i", HOLDS_VALUE, "ordered sessions that exceed the interval",
                                  UNIT_COUNT},
};

size_t funnel_outputs(const funnel *f, const funnel_output **outputs)
{
    if (f->mode == FUNNEL_ORDERED) {
        *outputs = ORDERED_OUTPUTS;
        return G_N_ELEMENTS(ORDERED_OUTPUTS) - !f->same;
    }
    *outputs = LAST_VISIT_OUTPUTS;
    return G_N_ELEMENTS(LAST_VISIT_OUTPUTS) - !f->has_interval;
}
