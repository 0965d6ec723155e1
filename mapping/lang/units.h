/* Tells times, durations and counts apart, so that a time is not compared with something that is none. */
#pragma once

#include "mapping/lang/compiler.h"

/* Of an operator's result, from the units of its operands. */
number_unit unit_of_operation(const expr *e);
/* Refuses to compare a time with a duration, a count, or a constant that can hardly be epoch seconds. */
ts_status units_check(compiler *c, const term *a, const term *b);
