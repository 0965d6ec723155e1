/* What mapping events and mapping imported tags share. */
#pragma once

#include "mapping/input/row_map.h"

static inline void reserve_values(row_mapper *m, size_t count)
{
    if (count <= m->capacity)
        return;
    m->capacity = count * 2;
    m->row.values = m->values = g_renew(value, m->values, m->capacity);
    m->tags = g_renew(size_t, m->tags, m->capacity);
}

static inline bool is_json(const row_mapper *m)
{
    return m->plan->layout->dialect.format == FORMAT_JSONL;
}

/* An empty text is missing. Member by member, since a value built whole and copied stalls the processor. */
static inline void set_text(value *out, str text)
{
    out->kind = text.size ? VALUE_STRING : VALUE_MISSING;
    out->size = (uint32_t)text.size;
    out->text = text.data;
}

static inline ts_status keep_string(str text, value *out, ts_error *err)
{
    if (G_UNLIKELY(text.size > VALUE_MAX_BYTES))
        return error_set(err, TS_ERR_DATA, "a value of %zu bytes is over the limit of %d", text.size,
                         VALUE_MAX_BYTES);
    set_text(out, text);
    return TS_OK;
}

/* Fills in the values of a row of imported tags. A failure is in m->problem. */
ts_status row_read_tags(row_mapper *m, const scanner *s);
/* Rejects the cell of a user that a spreadsheet has formatted, and sets the row's user to the real one. */
ts_status row_check_user_of_tags(row_mapper *m, str text);
