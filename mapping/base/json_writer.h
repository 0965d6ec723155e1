/* Writes JSON for the per-document path, where jansson is too slow. Everything else uses jansson. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/value.h"

/* With its quotes. `s` must be valid UTF-8. */
void json_write_string(buffer *out, str s);
void json_write_integer(buffer *out, int64_t n);
/* At most 15 significant digits, and always with a point or an exponent. */
void json_write_double(buffer *out, double x);
/* A missing value is null; a map is [{"key": ..., "value": ...}, ...]. */
void json_write_value(buffer *out, value v);

/* The double that json_write_double's text reads back as. */
double round_to_15_digits(double x);
