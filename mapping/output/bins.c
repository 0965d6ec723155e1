#include "mapping/output/bins.h"

#include <float.h>
#include <math.h>

#include "mapping/base/json_writer.h"

static value edge_at(double x, value_kind type)
{
    if (type == VALUE_DOUBLE)
        return value_double(isfinite(x) ? round_to_15_digits(x) : x);
    return x >= 0x1p63 ? value_missing() : value_integer(x <= -0x1p63 ? INT64_MIN : (int64_t)x);
}

/* 0 if bins this wide would be too many. */
static size_t try_width(double least, double greatest, value_kind type, size_t most, double width,
                        value *edges)
{
    double first = floor(least / width);
    first += round_to_15_digits(MIN((first + 1) * width, DBL_MAX)) <= least; /* 0.3 / 0.1 is a hair under 3 */
    edges[0] = edge_at(MAX(first * width, -DBL_MAX), type);
    if (edges[0].kind == VALUE_MISSING || value_real(edges[0]) > least)
        return 0;
    for (size_t count = 1; count <= most; count++) {
        edges[count] = edge_at((first + (double)count) * width, type);
        if (edges[count].kind == VALUE_MISSING || value_real(edges[count]) > greatest)
            return count;
    }
    return 0;
}

size_t bins_choose(double least, double greatest, value_kind type, size_t most, value *edges)
{
    static const double STEPS[] = {1, 2, 5};
    /* Narrower bins would not differ in 15 digits. */
    const double magnitude = MAX(fabs(least), fabs(greatest));
    const double floor_width = type == VALUE_INTEGER || least == greatest ? 1 : 1e-300;
    const double narrowest =
        MAX(greatest / (double)most - least / (double)most, MAX(floor_width, magnitude * 1e-13));
    const int lowest = (int)floor(log10(MIN(narrowest, DBL_MAX)));
    for (int exponent = lowest; exponent <= MIN(lowest + 2, DBL_MAX_10_EXP - 1); exponent++)
        for (size_t i = 0; i < G_N_ELEMENTS(STEPS); i++) {
            const size_t count = try_width(least, greatest, type, most, STEPS[i] * pow(10, exponent), edges);
            if (count)
                return count;
        }
    /* No round bin has zero inside it, and the widest doubles have no round edges. */
    edges[0] = type == VALUE_DOUBLE ? value_double(least) : edge_at(MIN(least, 0x1p62), type);
    edges[1] = value_missing();
    return 1;
}
