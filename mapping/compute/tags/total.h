/* A sum of integers or of doubles that loses nothing on the way. A zeroed one is empty. */
#pragma once

#include <math.h>

#include "mapping/base/json_writer.h"
#include "mapping/model/event.h"

/* Arenas align to 8 bytes. */
__extension__ typedef __int128 wide_integer __attribute__((aligned(8)));

typedef union {
    wide_integer whole; /* cannot overflow, so only the final sum has to fit, whatever the order */
    struct {
        double real, lost; /* Neumaier's compensated sum */
    };
} total;

static inline void total_add_real(total *sum, double x)
{
    const double next = sum->real + x;
    sum->lost += fabs(sum->real) >= fabs(x) ? (sum->real - next) + x : (x - next) + sum->real;
    sum->real = next;
}

static inline void total_add(total *sum, value_kind kind, cell number)
{
    if (kind == VALUE_DOUBLE)
        total_add_real(sum, ((value){.integer = (int64_t)number}).real);
    else
        sum->whole += (int64_t)number;
}

static inline void total_merge(total *sum, value_kind kind, const total *other)
{
    if (kind == VALUE_DOUBLE) {
        total_add_real(sum, other->real);
        sum->lost += other->lost;
    } else {
        sum->whole += other->whole;
    }
}

static inline double total_real(const total *sum, value_kind kind)
{
    return kind == VALUE_DOUBLE ? sum->real + sum->lost : (double)sum->whole;
}

/* A double as a document holds it. */
static inline value rounded_value(double x)
{
    return isfinite(x) ? value_double(round_to_15_digits(x)) : value_missing();
}

/* Missing if the sum does not fit its type. */
static inline value total_value(const total *sum, value_kind kind)
{
    if (kind == VALUE_DOUBLE)
        return rounded_value(total_real(sum, kind));
    return sum->whole == (int64_t)sum->whole ? value_integer((int64_t)sum->whole) : value_missing();
}
