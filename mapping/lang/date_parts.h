/* The language's `date`, `week`, `month`, `hour` and `weekday`. Days count from 1970-01-01, and
 * `local_seconds` from its midnight on the zone's wall clock. */
#pragma once

#include "mapping/lang/expr.h"

static inline int64_t day_of(int64_t local_seconds)
{
    return floor_divide(local_seconds, DAY_US / SECOND_US);
}

static inline int64_t hour_of(int64_t local_seconds)
{
    const int64_t in_day = local_seconds - day_of(local_seconds) * (DAY_US / SECOND_US);
    return (int64_t)((uint64_t)in_day / (HOUR_US / SECOND_US));
}

/* 1 for Monday. Day 0 was a Thursday. */
static inline int64_t weekday_of(int64_t day)
{
    return day + 3 - floor_divide(day + 3, 7) * 7 + 1;
}

static inline int64_t monday_of(int64_t day)
{
    return day - weekday_of(day) + 1;
}

static inline bool is_calendar_text(expr_op op)
{
    return op == EXPR_DATE || op == EXPR_WEEK || op == EXPR_MONTH;
}

/* The day as one of those three. Only one outside 1970 to 2101 takes any `memory`. */
value date_value(int64_t day, expr_op part, arena *memory);
