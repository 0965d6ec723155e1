/* Writes a record in the stored format. */
#include <math.h>

#include "mapping/timeline/columns.h"
#include "mapping/timeline/imports.h"
#include "mapping/timeline/parts.h"
#include "mapping/timeline/rows.h"

void record_header_pack(buffer *out, record_header header)
{
    buffer_add_fixed(out, (uint64_t)header.version, 8);
    buffer_add_fixed(out, header.digest, 8);
    buffer_add_fixed(out, (uint64_t)header.due_us, 8);
}

typedef struct {
    buffer *out;
    const text_table *texts;
    text_table *words;
    size_t rows;
    cell *cells;       /* of the column at hand, by row; then only those that differ from the row before */
    uint32_t *code_of; /* by text, after a first entry for missing; all zero between columns */
    uint32_t *spelt;   /* the column's distinct texts, as places in code_of */
} packer;

/* Writes a size of one byte for now. */
static size_t begin_sized(buffer *out)
{
    buffer_add_byte(out, 0);
    return out->size;
}

static void end_sized(buffer *out, size_t start)
{
    char *end = buffer_reserve(out, VARINT_MAX_BYTES);
    buffer_end_at(out, sized_close(out->data + start, end));
}

/* Returns how many cells differ from the row before, and leaves only those. */
static size_t pack_mask(const packer *p)
{
    uint8_t *mask = (uint8_t *)buffer_reserve(p->out, column_mask_bytes(p->rows));
    size_t changes = 0;
    unsigned bits = 0;
    cell previous = CELL_MISSING;
    for (size_t i = 0; i < p->rows; i++) {
        const cell c = p->cells[i];
        bits = (i % 8 ? bits : 0) | (unsigned)(c != previous) << i % 8;
        mask[i / 8] = (uint8_t)bits;
        p->cells[changes] = c;
        changes += c != previous;
        previous = c;
    }
    p->out->size += changes ? column_mask_bytes(p->rows) : 0;
    return changes;
}

static void pack_text(const packer *p, str text, str last)
{
    const uint32_t word = p->words->count ? text_table_find(p->words, text) : TEXT_NONE;
    if (word != TEXT_NONE) {
        buffer_add_varint(p->out, word << 1 | 1);
        return;
    }
    size_t shared = 0;
    while (shared < text.size && shared < last.size && text.data[shared] == last.data[shared])
        shared++;
    buffer_add_varint(p->out, shared << 1);
    buffer_add_sized(p->out, (str){text.data + shared, text.size - shared});
}

/* Lists the column's texts, and turns the cells into their codes. */
static void pack_texts(const packer *p, size_t changes)
{
    uint32_t count = 0;
    for (size_t i = 0; i < changes; i++) {
        const uint32_t place = p->cells[i] == CELL_MISSING ? 0 : (uint32_t)p->cells[i] + 1;
        const uint32_t is_new = (place != 0) & (p->code_of[place] == 0);
        p->spelt[count] = place;
        count += is_new;
        p->cells[i] = p->code_of[place] |= count & (0 - is_new);
    }
    buffer_add_varint(p->out, count);
    str last = {"", 0};
    for (size_t i = 0; i < count; i++) {
        const str text = p->texts->texts[p->spelt[i] - 1];
        pack_text(p, text, last);
        p->code_of[p->spelt[i]] = 0;
        last = text;
    }
}

static char *put_double(char *at, cell c)
{
    if (c == CELL_MISSING)
        return varint_put(at, 0);
    const double x = cell_value(c, VALUE_DOUBLE, NULL).real;
    const int64_t hundredths = fabs(x) < 1e12 ? (int64_t)(x * 100 + copysign(0.5, x)) : 0;
    if ((double)hundredths / 100 == x)
        return column_put_number(at, zigzag(hundredths) << 1 | 1);
    return fixed_put(varint_put(at, DOUBLE_IN_FULL), c, sizeof c);
}

static void pack_column(const packer *p, value_kind type)
{
    const size_t start = begin_sized(p->out), changes = pack_mask(p);
    if (changes && type == VALUE_STRING)
        pack_texts(p, changes);
    char *at = buffer_reserve(p->out, changes * VARINT_MAX_BYTES);
    for (size_t i = 0; i < changes; i++) {
        if (type == VALUE_STRING)
            at = varint_put(at, p->cells[i]);
        else if (type == VALUE_INTEGER) /* the missing cell wraps round to 0 */
            at = column_put_number(at, zigzag((int64_t)p->cells[i]) + 1);
        else
            at = put_double(at, p->cells[i]);
    }
    buffer_end_at(p->out, at);
    end_sized(p->out, start);
}

static void pack_times(const event_row *rows, size_t count, buffer *out)
{
    const int64_t first_second = floor_divide(rows[0].time_us, SECOND_US);
    int64_t previous_us = first_second * SECOND_US;
    char *at = varint_put(buffer_reserve(out, (count + 1) * VARINT_MAX_BYTES), zigzag(first_second));
    for (size_t i = 0; i < count; i++) {
        const uint64_t gap_us = (uint64_t)(rows[i].time_us - previous_us);
        previous_us = rows[i].time_us;
        at = column_put_number(at, gap_us % SECOND_US ? gap_us << 1 | 1 : gap_us / SECOND_US << 1);
    }
    buffer_end_at(out, at);
}

static void pack_rows(record *r, const track *t, buffer *out)
{
    const event_row *rows = t->rows.items;
    const size_t count = t->rows.count;
    const packer p = {out,
                      &r->texts,
                      (text_table *)&t->source->words,
                      count,
                      ARENA_NEW(&r->memory, cell, count),
                      ARENA_NEW0(&r->memory, uint32_t, r->texts.count + 1),
                      ARENA_NEW(&r->memory, uint32_t, count)};
    buffer_add_byte(out, TRACK_OF_FORMAT_2);
    buffer_add_varint(out, t->source->columns->len);
    buffer_add_varint(out, count);
    pack_times(rows, count, out);
    for (size_t i = 0; i < count; i++)
        p.cells[i] = rows[i].inputs;
    pack_column(&p, VALUE_STRING);
    for (size_t k = 0; k < t->source->columns->len; k++) {
        const size_t slot = source_column(t->source, k)->slot;
        for (size_t i = 0; i < count; i++)
            p.cells[i] = slot == NO_SLOT ? CELL_MISSING : rows[i].cells[slot];
        pack_column(&p, source_column(t->source, k)->type);
    }
    for (size_t i = 0; i < count; i++)
        buffer_add_fixed(out, rows[i].fingerprint, fingerprint_bytes(t, rows, i, count));
}

size_t part_begin(buffer *out, part_kind kind)
{
    buffer_add_varint(out, PART_NUMBER);
    const size_t start = begin_sized(out);
    buffer_add_byte(out, (int)kind);
    return start;
}

void part_end(buffer *out, size_t start)
{
    end_sized(out, start);
}

void track_pack(record *r, const track *t, buffer *out)
{
    if (!t->rows.count && !t->entries.count)
        return;
    buffer_add_varint(out, t->source->number);
    const size_t start = begin_sized(out);
    if (t->rows.count)
        pack_rows(r, t, out);
    else
        imports_pack(t, out);
    end_sized(out, start);
}

static void pack_alias(const record *r, buffer *out)
{
    const size_t start = part_begin(out, PART_ALIAS);
    buffer_add_byte(out, (int)r->holder);
    buffer_add_varint(out, r->latest_owner);
    for (const linked_user *u = r->linked.items; u < VECTOR_END(&r->linked); u++) {
        buffer_add_sized(out, u->user);
        buffer_add_byte(out, u->is_former | (u->erased_us != NOT_ERASED) << 1);
        if (u->erased_us != NOT_ERASED)
            buffer_add_varint(out, zigzag(u->erased_us));
        buffer_add_fixed(out, u->sent, sizeof u->sent);
        buffer_add_sized(out, u->times);
    }
    part_end(out, start);
}

void record_pack(record *r, buffer *out)
{
    if (r->holder != HOLDER_USER)
        pack_alias(r, out);
    for (const track *t = r->tracks; t < r->tracks + r->source_count; t++)
        track_pack(r, t, out);
    for (const alias_share *s = r->shares.items; s < VECTOR_END(&r->shares); s++) {
        const size_t start = part_begin(out, PART_SHARE);
        buffer_add_sized(out, s->alias);
        buffer_add_varint(out, s->known);
        buffer_add_str(out, s->body);
        part_end(out, start);
    }
    if (!r->kept.count)
        return;
    const size_t start = part_begin(out, PART_KEPT);
    kept_pack(&r->kept, out);
    part_end(out, start);
}
