#include "mapping/base/value.h"

static int compare_integer_to_double(int64_t n, double x)
{
    if (x >= 0x1p63)
        return -1;
    if (x < -0x1p63)
        return 1;
    const int64_t whole = (int64_t)x;
    return n != whole ? COMPARE(n, whole) : COMPARE((double)whole, x);
}

static int compare_members(value a, value b)
{
    const size_t width = a.kind == VALUE_MAP ? 2 : 1;
    for (size_t i = 0; i < a.size * width && i < b.size * width; i++) {
        const int order = value_compare(a.members[i], b.members[i]);
        if (order)
            return order;
    }
    return COMPARE(a.size, b.size);
}

int value_compare(value a, value b)
{
    if (a.kind == VALUE_INTEGER && b.kind == VALUE_DOUBLE)
        return compare_integer_to_double(a.integer, b.real);
    if (a.kind == VALUE_DOUBLE && b.kind == VALUE_INTEGER)
        return -compare_integer_to_double(b.integer, a.real);
    if (a.kind != b.kind)
        return COMPARE(a.kind, b.kind);
    switch (a.kind) {
    case VALUE_INTEGER:
    case VALUE_BOOLEAN:
        return COMPARE(a.integer, b.integer);
    case VALUE_DOUBLE:
        return COMPARE(a.real, b.real);
    case VALUE_STRING:
        return str_compare(value_str(a), value_str(b));
    case VALUE_LIST:
    case VALUE_MAP:
        return compare_members(a, b);
    default:
        return 0;
    }
}

json_t *value_to_json(value v)
{
    if (v.kind == VALUE_INTEGER)
        return json_integer(v.integer);
    if (v.kind == VALUE_DOUBLE)
        return json_real(v.real);
    if (v.kind == VALUE_STRING)
        return json_stringn(v.size ? v.text : "", v.size);
    if (v.kind == VALUE_BOOLEAN)
        return json_boolean(v.integer);
    if (v.kind == VALUE_MISSING)
        return json_null();
    json_t *members = json_array();
    for (size_t i = 0; i < v.size; i++)
        json_array_append_new(members, v.kind == VALUE_LIST
                                           ? value_to_json(v.members[i])
                                           : json_pack("{so so}", "key", value_to_json(v.members[2 * i]),
                                                       "value", value_to_json(v.members[2 * i + 1])));
    return members;
}
