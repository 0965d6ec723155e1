/* An arrival is a row of input, or the withdrawal of one, packed for the trip from its reader to its
 * timeline. Arrivals last one run, so this packing is not part of the stored format, apart from that of an
 * imported value. */
#pragma once

#include "mapping/input/row.h"
#include "mapping/model/imported_tags.h"
#include "mapping/timeline/columns.h"
#include "mapping/timeline/inputs.h"
#include "mapping/timeline/timeline.h"

/* One pass over a file or a part of it, one run of a command, one stream or one request. */
typedef struct {
    const source_config *source;
    uint64_t input_id;
    const input_table *inputs; /* all of the source's; NULL if nothing is known of them */
    int64_t order_us;          /* with `id`: the later row wins */
    uint64_t salt;             /* if not 0, its rows equal only those of a reading with the same salt */
    bool starts_over;          /* it gives all that the input has, rather than more */
    bool is_request;   /* its input has many readings, and a row counts as in the one that has it most */
    bool is_undated;   /* imported tags that got their time from the file or the clock */
    bool is_piecemeal; /* a few users pushed at a time, rather than a dump that comes again and again */
    bool is_stand_in;  /* for the rejected rows of another reading; never a dump */
    bool is_discarded; /* the reading failed: its rows count for nothing */

    /* Imported tags: what tells news from an echo. */
    uint32_t origin;       /* stands for its path; never 0 */
    GArray *earlier_dumps; /* the times of the path's, in order; NULL for a new path or no file. The batch
                              frees it */
    int64_t failed_us;     /* the date of the file at this path when it first failed, or 0 */
    bool is_copy;          /* its content was read before */
    bool only_adds;        /* its rows were appended, posted or piped in, so each is a new statement */
    uint64_t blank_tags;   /* bit N % 64 for each tag N that is empty throughout a long table */
                           /* The batch sets these. */
    bool is_dump;          /* its times are among the source's dumps */
    uint32_t index;
    const imported_tags *tags; /* which its rows give by number */
} reading;

typedef struct {
    const reading *from;
    bool is_withdrawal, is_tail, is_uncounted;
    bool is_doubt;     /* a withdrawal that stands for a rejected event; its fingerprint is a subject_set */
    uint64_t input_id; /* of the reading; or of the tail to withdraw, and 0 only to have the rows reviewed */
    int64_t time_us;
    uint64_t fingerprint, position;
    cursor values; /* events: cells; imported tags: each value after its tag's number, to the end */
} arrival;

enum { WITHDRAWAL_ROOM = 3 * VARINT_MAX_BYTES };

size_t arrival_room(const input_row *row);
/* These write at `at`, which has that much room, and return the end. */
char *arrival_put(char *at, const reading *from, const input_row *row);
char *arrival_put_withdrawal(char *at, const reading *from, uint64_t input_id);
/* `from` is a reading of stand-ins. Takes WITHDRAWAL_ROOM. */
char *arrival_put_doubt(char *at, const reading *from, uint32_t subjects, int64_t time_us, bool is_tail);

static inline bool order_of_rows_matters(const source_config *source)
{
    return source->id_count || source->kind == SOURCE_TAGS;
}

enum { ARRIVAL_IS_TAIL = 1, ARRIVAL_IS_WITHDRAWAL = 2, ARRIVAL_FLAG_BITS = 2, VALUE_KIND_BITS = 2 };

/* This process wrote the bytes, so here and in cell_take nothing is checked. */
static inline arrival arrival_unpack(str packed, reading *const *readings)
{
    uint64_t head = 0;
    const char *at = varint_take(packed.data, &head);
    arrival a = {.from = readings[head >> ARRIVAL_FLAG_BITS],
                 .is_tail = head & ARRIVAL_IS_TAIL,
                 .is_withdrawal = head & ARRIVAL_IS_WITHDRAWAL};
    if (G_UNLIKELY(a.is_withdrawal)) {
        a.is_doubt = a.from->is_stand_in;
        a.input_id = a.is_doubt ? a.from->input_id : fixed_at(at, 8);
        a.time_us = a.is_doubt ? (int64_t)fixed_at(at, 8) : 0;
        a.fingerprint = a.is_doubt ? fixed_at(at + 8, 8) : 0;
        return a;
    }
    a.input_id = a.from->input_id;
    a.time_us = (int64_t)fixed_at(at, 8);
    a.fingerprint = fixed_at(at + 8, 8);
    a.values = (cursor){at + 16, packed.data + packed.size, false};
    if (order_of_rows_matters(a.from->source)) {
        const uint64_t place = cursor_varint(&a.values);
        a.position = place >> 1;
        a.is_uncounted = place & 1;
    }
    return a;
}

/* An event's cell is a varint, then as many bytes as half of it says: a text's if it is odd, or else the
 * lowest of a number's zigzag. 0 is missing. */
static inline char *cell_put(char *at, const value *v)
{
    if (v->kind == VALUE_MISSING)
        return varint_put(at, 0);
    if (v->kind == VALUE_STRING)
        return str_put(varint_put(at, (uint64_t)v->size << 1 | 1), value_str(*v));
    const uint64_t n = zigzag(v->integer);
    const size_t size = (g_bit_storage(n) + 7) / 8;
    *at = (char)(size << 1);
    return fixed_put(at + 1, n, size);
}

static inline cell cell_take(const char **at, text_table *texts)
{
    uint64_t head = 0;
    *at = varint_take(*at, &head);
    if (!head)
        return CELL_MISSING;
    const str bytes = {*at, head >> 1};
    *at += bytes.size;
    if (head & 1)
        return text_table_add(texts, bytes);
    /* The word that ends with the number: an arrival's time and fingerprint make it safe to reach back. */
    return (cell)unzigzag(fixed_at(*at - 8, 8) >> 8 * (8 - bytes.size));
}

/* An imported value: missing, unreadable, a number or a string. */
static inline char *value_put(char *at, const value *v)
{
    if (v->kind == VALUE_STRING)
        return str_put(varint_put(at, (uint64_t)v->size << VALUE_KIND_BITS | VALUE_STRING), value_str(*v));
    *at++ = (char)v->kind;
    if (v->kind == VALUE_INTEGER)
        return column_put_number(at, zigzag(v->integer));
    return v->kind == VALUE_DOUBLE ? fixed_put(at, (uint64_t)v->integer, 8) : at;
}

/* The room that value_put needs. */
static inline size_t value_room(const value *v)
{
    return 1 + VARINT_MAX_BYTES + (size_t)v->size;
}

static inline value value_unpack(cursor *from)
{
    const uint64_t head = cursor_varint(from);
    switch (head & ((1 << VALUE_KIND_BITS) - 1)) {
    case VALUE_STRING:
        return value_string(cursor_bytes(from, head >> VALUE_KIND_BITS));
    case VALUE_INTEGER:
        return value_integer(unzigzag(column_read_number(from)));
    case VALUE_DOUBLE:
        return (value){.kind = VALUE_DOUBLE, .integer = (int64_t)cursor_fixed(from, 8)};
    default:
        return head == VALUE_BOOLEAN ? value_unreadable() : value_missing();
    }
}
