/* The functions of expressions, other than measures. */
#pragma once

#include "mapping/lang/grammar.h"

/* Reads the arguments of a call, whose name and "(" have been taken. */
ts_status parse_call(parser *p, token word, term *out);
