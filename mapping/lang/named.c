#include "mapping/lang/named.h"

#include <stdlib.h>

ts_status named_compile(compiler *c, named *n, wanted_result want, str use, term *out)
{
    if (n->is_open)
        return compiler_fail(c, use, "\"%s\" is defined in terms of itself", n->name);
    if (!n->result.node) {
        term result;
        n->is_open = true;
        const ts_status status = parse_expression(c, str_of(n->text), want, &result);
        n->is_open = false;
        if (status != TS_OK) {
            c->culprit = c->culprit ? c->culprit : n;
            return status;
        }
        n->result = result;
    }
    *out = n->result;
    return TS_OK;
}

static int compare_with_row(const void *name, const void *row)
{
    return str_compare(*(const str *)name, str_of(*(const char *const *)row));
}

void *find_by_name(const void *rows, size_t count, size_t row_size, str name)
{
    return count ? bsearch(&name, rows, count, row_size, compare_with_row) : NULL;
}
