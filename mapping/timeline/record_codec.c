/* The packed form of a record, which is the stored format: docs/architecture.md describes it.
 * A row stores only the cells that differ from the row before, and a record spells each text once. */
#include <math.h>

#include "mapping/timeline/holdings.h"
#include "mapping/timeline/imports.h"

enum { DOUBLE_IN_FULL = 2, TEXT_IS_NEW = 1 };

/* A row's columns, then its holdings, which are packed as one more column of text. */
typedef struct {
    value_kind type;
    size_t slot;
    cell previous;
    str last_new_text; /* new texts are stored by how they differ from it */
} lane;

static lane *lanes_of(record *r, const stored_source *source, size_t columns)
{
    lane *lanes = ARENA_NEW(&r->memory, lane, columns + 1);
    for (size_t i = 0; i < columns; i++)
        lanes[i] =
            (lane){source_column(source, i)->type, source_column(source, i)->slot, CELL_MISSING, {"", 0}};
    lanes[columns] = (lane){VALUE_STRING, NO_SLOT, CELL_MISSING, {"", 0}};
    return lanes;
}

record_header record_header_of(str packed)
{
    if (packed.size < RECORD_HEADER_BYTES)
        return (record_header){.due_us = NEVER_US};
    cursor from = cursor_of(packed);
    record_header header;
    header.version = (int64_t)cursor_fixed(&from, 8);
    header.digest = cursor_fixed(&from, 8);
    header.due_us = (int64_t)cursor_fixed(&from, 8);
    return header;
}

void record_header_pack(buffer *out, record_header header)
{
    buffer_add_fixed(out, (uint64_t)header.version, 8);
    buffer_add_fixed(out, header.digest, 8);
    buffer_add_fixed(out, (uint64_t)header.due_us, 8);
}

/* Texts are numbered as a track first spells them. */
typedef struct {
    buffer *out;
    const text_table *texts;
    uint32_t *spelt_as; /* by text: its number in the track plus one, or 0 */
    uint32_t spelt_count;
} packer;

static void pack_text(packer *p, lane *l, cell c)
{
    if (p->spelt_as[c]) {
        buffer_add_varint(p->out, (uint64_t)p->spelt_as[c] << 1);
        return;
    }
    p->spelt_as[c] = ++p->spelt_count;
    const str text = p->texts->texts[c];
    size_t shared = 0;
    while (shared < text.size && shared < l->last_new_text.size &&
           text.data[shared] == l->last_new_text.data[shared])
        shared++;
    buffer_add_varint(p->out, shared << 1 | TEXT_IS_NEW);
    buffer_add_sized(p->out, (str){text.data + shared, text.size - shared});
    l->last_new_text = text;
}

static void pack_double(buffer *out, cell c)
{
    const double x = cell_value(c, VALUE_DOUBLE, NULL).real;
    const int64_t hundredths = fabs(x) < 1e12 ? (int64_t)(x * 100 + copysign(0.5, x)) : 0;
    if ((double)hundredths / 100 == x) {
        buffer_add_varint(out, zigzag(hundredths) << 1 | 1);
    } else {
        buffer_add_byte(out, DOUBLE_IN_FULL);
        buffer_add_fixed(out, c, 8);
    }
}

static inline void pack_cell(packer *p, lane *l, cell c)
{
    if (c == CELL_MISSING)
        buffer_add_byte(p->out, 0);
    else if (l->type == VALUE_STRING)
        pack_text(p, l, c);
    else if (l->type == VALUE_INTEGER)
        buffer_add_varint(p->out, zigzag((int64_t)c) + 1);
    else
        pack_double(p->out, c);
}

static void pack_rows(record *r, const track *t, buffer *out)
{
    const size_t columns = t->source->columns->len, mask_bytes = columns / 8 + 1;
    const size_t id_bytes = fingerprint_bytes(t->source->config);
    lane *lanes = lanes_of(r, t->source, columns);
    packer p = {out, &r->texts, ARENA_NEW0(&r->memory, uint32_t, r->texts.count), 0};
    const int64_t first_second = floor_divide(t->rows.items[0].time_us, SECOND_US);
    int64_t previous_us = first_second * SECOND_US;
    buffer_add_varint(out, columns);
    buffer_add_varint(out, t->rows.count);
    buffer_add_varint(out, zigzag(first_second));
    for (const event_row *row = t->rows.items; row < t->rows.items + t->rows.count; row++) {
        const uint64_t gap_us = (uint64_t)(row->time_us - previous_us);
        previous_us = row->time_us;
        buffer_add_varint(out, gap_us % SECOND_US ? gap_us << 1 | 1 : gap_us / SECOND_US << 1);
        buffer_add_fixed(out, row->fingerprint, id_bytes);
        const size_t mask_at = out->size;
        for (size_t i = 0; i < mask_bytes; i++)
            buffer_add_byte(out, 0);
        for (size_t i = 0; i <= columns; i++) {
            lane *l = &lanes[i];
            const cell c = i == columns         ? row->holdings
                           : l->slot == NO_SLOT ? CELL_MISSING
                                                : row->cells[l->slot];
            if (c == l->previous)
                continue;
            ((uint8_t *)out->data)[mask_at + i / 8] |= 1U << i % 8;
            l->previous = c;
            pack_cell(&p, l, c);
        }
    }
}

void record_pack(record *r, buffer *out)
{
    for (const track *t = r->tracks; t < r->tracks + r->track_count; t++) {
        if (!t->rows.count && !t->entries.count)
            continue;
        r->scratch.size = 0;
        if (t->rows.count)
            pack_rows(r, t, &r->scratch);
        else
            imports_pack(t, &r->scratch);
        buffer_add_varint(out, t->source->number);
        buffer_add_sized(out, buffer_str(&r->scratch));
    }
}

typedef struct {
    record *r;
    cursor from;
    uint32_t *spelt; /* the track's texts, as numbers in the record's table */
    size_t spelt_count;
    bool may_know_texts; /* an earlier track may have spelt the same ones */
} unpacker;

static cell unpack_new_text(unpacker *u, lane *l, size_t shared)
{
    str text = cursor_sized(&u->from);
    if (shared > l->last_new_text.size || u->from.failed) {
        cursor_fail(&u->from);
        return CELL_MISSING;
    }
    if (shared) {
        char *joined = arena_alloc(&u->r->memory, shared + text.size);
        memcpy(joined, l->last_new_text.data, shared);
        memcpy(joined + shared, text.data, text.size);
        text = (str){joined, shared + text.size};
    }
    l->last_new_text = text;
    bool may_be_known = u->may_know_texts;
    for (size_t i = 0; i < u->r->track_count && !may_be_known; i++)
        may_be_known = str_equal(u->r->texts.texts[i], text);
    return u->spelt[u->spelt_count++] =
               may_be_known ? text_table_add(&u->r->texts, text) : text_table_append(&u->r->texts, text);
}

static inline cell unpack_cell(unpacker *u, lane *l)
{
    const uint64_t token = cursor_varint(&u->from);
    if (!token)
        return CELL_MISSING;
    if (l->type == VALUE_INTEGER)
        return (cell)unzigzag(token - 1);
    if (l->type == VALUE_DOUBLE)
        return token & 1 ? (cell)value_double((double)unzigzag(token >> 1) / 100).integer
                         : cursor_fixed(&u->from, 8);
    if (token & TEXT_IS_NEW)
        return unpack_new_text(u, l, token >> 1);
    if (token >> 1 <= u->spelt_count)
        return u->spelt[(token >> 1) - 1];
    cursor_fail(&u->from);
    return CELL_MISSING;
}

/* Changes `row`, a copy of the row before, where the mask says. */
static inline void unpack_changes(unpacker *u, lane *lanes, size_t columns, event_row *row)
{
    const str mask = cursor_bytes(&u->from, columns / 8 + 1);
    for (size_t byte = 0; byte < mask.size; byte++) {
        for (unsigned bits = (uint8_t)mask.data[byte]; bits; bits &= bits - 1) {
            const size_t i = byte * 8 + (size_t)__builtin_ctz(bits);
            const cell c = unpack_cell(u, &lanes[MIN(i, columns)]);
            if (i >= columns && c != CELL_MISSING) {
                row->holdings = (uint32_t)c;
                row->copies = holdings_most(u->r->texts.texts[c]);
            } else if (i >= columns) {
                cursor_fail(&u->from);
            } else if (lanes[i].slot != NO_SLOT) {
                row->cells[lanes[i].slot] = c;
            } else {
                u->r->is_changed = true;
            }
        }
    }
}

static bool unpack_rows(record *r, track *t, str packed)
{
    unpacker u = {.r = r, .from = cursor_of(packed), .may_know_texts = r->texts.count > r->track_count};
    const size_t columns = cursor_varint(&u.from), count = cursor_varint(&u.from);
    const size_t slots = r->catalog->config->slot_count;
    if (columns > t->source->columns->len || count > packed.size)
        return false;
    lane *lanes = lanes_of(r, t->source, columns);
    u.spelt = ARENA_NEW(&r->memory, uint32_t, packed.size / 2); /* a new text takes two bytes at least */
    VECTOR_RESERVE(&t->rows, count);
    uint64_t time_us = (uint64_t)unzigzag(cursor_varint(&u.from)) * SECOND_US;
    event_row row = {.cells = record_new_cells(r, t)};
    cell *cells = ARENA_NEW(&r->memory, cell, slots * count);
    for (size_t i = 0; i < count; i++, cells += slots) {
        const uint64_t gap = cursor_varint(&u.from);
        time_us += gap & 1 ? gap >> 1 : (gap >> 1) * SECOND_US;
        row.time_us = (int64_t)time_us;
        row.fingerprint = t->source->config->id_count ? cursor_fixed(&u.from, 8) : cursor_fixed(&u.from, 4);
        row.cells = memcpy(cells, row.cells, slots * sizeof *cells);
        unpack_changes(&u, lanes, columns, &row);
        t->rows.items[i] = row;
    }
    t->rows.count = count;
    return !u.from.failed && !cursor_left(&u.from);
}

static bool unpack_track(record *r, uint64_t number, str packed)
{
    for (track *t = r->tracks; t < r->tracks + r->track_count; t++)
        if (t->source->number == number)
            return t->source->config->kind == SOURCE_TAGS ? imports_unpack(t, packed)
                                                          : unpack_rows(r, t, packed);
    r->is_changed = true; /* its source was removed, reset or replaced */
    return true;
}

ts_status record_load(record *r, str user, str packed, ts_error *err)
{
    record_clear(r, user);
    if (!packed.size)
        return TS_OK;
    cursor from = cursor_of(packed);
    cursor_bytes(&from, RECORD_HEADER_BYTES);
    while (cursor_left(&from)) {
        const uint64_t number = cursor_varint(&from);
        if (!unpack_track(r, number, cursor_sized(&from)))
            cursor_fail(&from);
    }
    if (!from.failed)
        return TS_OK;
    error_describe(err, TS_ERR_REFUSED, "the stored timeline of user %.*s is damaged", STR_ARG(user));
    error_hint(err, "restore Redis from a backup, or read everything again after: tagsync reset --yes");
    return TS_ERR_REFUSED;
}
