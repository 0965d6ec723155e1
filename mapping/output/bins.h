/* Cuts a range of numbers into a histogram's bins, with round edges: multiples of 1, 2 or 5 times a power of
 * ten. */
#pragma once

#include "mapping/base/value.h"

/* Fills in the lower edges, of `type`, of at most `most` bins that cover `least` to `greatest`, and returns
 * how many there are: at least one. `edges[count]` is the upper edge of the last, or missing if the type has
 * none. */
size_t bins_choose(double least, double greatest, value_kind type, size_t most, value *edges);
