/* What an expression, a cell or a tag evaluates to. A value borrows its text and its members. */
#pragma once

#include <jansson.h>

#include "mapping/base/str.h"

/* The numbers of the first four are part of the stored format. */
typedef enum {
    VALUE_MISSING,
    VALUE_INTEGER,
    VALUE_DOUBLE, /* always finite */
    VALUE_STRING, /* always valid UTF-8 */
    VALUE_BOOLEAN,
    VALUE_LIST,
    VALUE_MAP /* a `by` tag: string keys in byte order */
} value_kind;

typedef struct value {
    value_kind kind;
    uint32_t size; /* bytes of a string, members of a list, pairs of a map */
    union {
        int64_t integer; /* also a boolean, as 0 or 1 */
        double real;
        const char *text;
        const struct value *members; /* of a map: key, value, key, value, ... */
    };
} value;

static inline value value_missing(void)
{
    return (value){.kind = VALUE_MISSING};
}

static inline value value_integer(int64_t n)
{
    return (value){.kind = VALUE_INTEGER, .integer = n};
}

/* Infinity and NaN are missing, and there is one zero. */
static inline value value_double(double x)
{
    return __builtin_isfinite(x) ? (value){.kind = VALUE_DOUBLE, .real = x + 0.0} : value_missing();
}

static inline value value_string(str s)
{
    return (value){.kind = VALUE_STRING, .size = (uint32_t)s.size, .text = s.data};
}

static inline value value_boolean(bool holds)
{
    return (value){.kind = VALUE_BOOLEAN, .integer = holds};
}

static inline str value_str(value v)
{
    return (str){v.text, v.size};
}

/* An integer or a double, as a double. */
static inline double value_real(value v)
{
    return v.kind == VALUE_DOUBLE ? v.real : (double)v.integer;
}

/* A total order: missing, then numbers (integers and doubles compared exactly), then strings by bytes. */
int value_compare(value a, value b);
/* A value as jansson's, for the caller to own. A map is [{"key": ..., "value": ...}, ...]. */
json_t *value_to_json(value v);

/* A member of an object; NULL or 0 if it is absent or of another type. */
static inline const char *json_text_at(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static inline json_int_t json_integer_at(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}
