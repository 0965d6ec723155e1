/* A condition on one field is evaluated on the column's dictionary, and then the codes are compared. The
 * loops are plain, so that the compiler turns them into vector instructions. */
#include "mapping/compute/tags/picks.h"

#include "mapping/base/vectorised.h"

/* A byte for each event, 1 or 0, in whole runs. */
typedef uint8_t *marks;

typedef struct {
    const timeline_block *block;
    const pick_request *request;
    size_t size; /* of marks */
} chooser;

static marks new_marks(const chooser *c, bool set)
{
    return memset(arena_alloc(c->request->memory, c->size), set, c->size);
}

/* The size as it is, in a form that shows the compiler that no odd marks are left over. */
static inline size_t whole_runs(size_t size)
{
    return size / BLOCK_RUN * BLOCK_RUN;
}

static inline uint32_t code_at(const block_column *column, size_t width, size_t position)
{
    return width == 1   ? ((const uint8_t *)column->codes)[position]
           : width == 2 ? ((const uint16_t *)column->codes)[position]
                        : ((const uint32_t *)column->codes)[position];
}

VECTORISED static void keep_code(marks restrict kept, size_t size, const block_column *column, uint32_t code)
{
    const uint8_t *restrict narrow = column->codes;
    const uint16_t *restrict wide = column->codes;
    if (column->width == 1) {
        for (size_t i = 0; i < whole_runs(size); i++)
            kept[i] &= narrow[i] == (uint8_t)code;
    } else {
        for (size_t i = 0; i < whole_runs(size); i++)
            kept[i] &= wide[i] == (uint16_t)code;
    }
}

VECTORISED static void keep_seconds(marks restrict kept, size_t size, const uint32_t *restrict seconds,
                                    int32_t from, int32_t to)
{
    for (size_t i = 0; i < whole_runs(size); i++)
        kept[i] &= ((int32_t)seconds[i] >= from) & ((int32_t)seconds[i] < to);
}

VECTORISED static void add_marks(marks restrict all, const uint8_t *restrict more, size_t size)
{
    for (size_t i = 0; i < whole_runs(size); i++)
        all[i] |= more[i];
}

static bool keep_by_dictionary(const chooser *c, const expr *e, size_t slot, marks kept)
{
    const block_column *column = &c->block->columns[slot];
    arena *memory = c->request->memory;
    cell *row = ARENA_NEW(memory, cell, slot + 1);
    uint8_t *may_hold = ARENA_NEW(memory, uint8_t, column->entry_count);
    bool gave_up = false;
    const expr_context context = {.row = &(event){.cells = row},
                                  .texts = &c->block->texts,
                                  .zone = c->request->definitions->zone,
                                  .scratch = memory,
                                  .gave_up = &gave_up};
    uint32_t count = 0, last = 0;
    for (uint32_t code = 0; code < column->entry_count; code++) {
        row[slot] = column->entries[code];
        gave_up = false;
        may_hold[code] = expr_holds(e, &context) || gave_up;
        count += may_hold[code];
        last = may_hold[code] ? code : last;
    }
    if (count == 0 || count == column->entry_count)
        return count;
    if (count == 1 && column->width <= 2)
        keep_code(kept, c->size, column, last);
    else if (column->width == 1)
        for (size_t i = 0; i < c->size; i++)
            kept[i] &= may_hold[code_at(column, 1, i)];
    else
        for (size_t i = 0; i < c->size; i++)
            kept[i] &= may_hold[code_at(column, column->width, i)];
    return true;
}

static bool keep_possible(const chooser *c, const expr *e, marks kept);

static bool keep_any(const chooser *c, const expr *e, marks kept)
{
    marks all = new_marks(c, false), one = new_marks(c, false);
    for (size_t i = 0; i < e->operand_count; i++)
        if (keep_possible(c, e->operands[i], memcpy(one, kept, c->size)))
            add_marks(all, one, c->size);
    memcpy(kept, all, c->size);
    return true;
}

/* Clears the marks of events that cannot meet the condition; or returns false if none can. */
static bool keep_possible(const chooser *c, const expr *e, marks kept)
{
    const expr *field = NULL;
    if (expr_find_only_field(e, &field))
        return !field || field->op != EXPR_SLOT || keep_by_dictionary(c, e, field->index, kept);
    for (size_t i = 0; e->op == EXPR_AND && i < e->operand_count; i++)
        if (!keep_possible(c, e->operands[i], kept))
            return false;
    return e->op != EXPR_OR || keep_any(c, e, kept);
}

static int32_t first_second(const timeline_block *b, int64_t time_us)
{
    return (int32_t)((CLAMP(time_us, b->earliest_us, b->latest_us + 1) - b->earliest_us + SECOND_US - 1) /
                     SECOND_US);
}

static bool keep_period(const chooser *c, int64_t from_us, int64_t to_us, marks kept)
{
    const timeline_block *b = c->block;
    if (from_us > b->latest_us || to_us <= b->earliest_us)
        return false;
    if (from_us <= b->earliest_us && to_us > b->latest_us)
        return true;
    if (b->seconds)
        keep_seconds(kept, c->size, b->seconds, first_second(b, from_us), first_second(b, to_us));
    for (size_t i = 0; !b->seconds && i < b->event_count; i++)
        kept[i] &= (b->times_us[i] >= from_us) & (b->times_us[i] < to_us);
    return true;
}

/* The bits of a run's marks. */
static inline uint64_t pack_run(const uint8_t *run)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < BLOCK_RUN; i += sizeof bits) {
        uint64_t eight = 0;
        memcpy(&eight, run + i, sizeof eight);
        bits |= GUINT64_FROM_LE(eight) * UINT64_C(0x0102040810204080) >> 56 << i;
    }
    return bits;
}

VECTORISED static size_t list_marks(const uint8_t *all, size_t size, uint32_t *restrict picks)
{
    uint32_t *end = picks;
    for (uint32_t first = 0; first < size; first += BLOCK_RUN) {
        uint64_t bits = pack_run(all + first);
        if (bits == UINT64_MAX) {
            for (uint32_t i = 0; i < BLOCK_RUN; i++)
                end[i] = first + i;
            end += BLOCK_RUN;
            continue;
        }
        /* Eight at a time, wanted or not, since the end of a loop over each cannot be predicted. */
        uint32_t *at = end;
        for (end += __builtin_popcountll(bits); at < end; at += 8)
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++, bits &= bits - 1)
                at[i] = first + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
    }
    return (size_t)(end - picks);
}

size_t picks_find(block_view view, const pick_request *request, const uint32_t **out)
{
    const timeline_block *b = view.block;
    const chooser c = {b, request, (b->event_count + BLOCK_RUN - 1) / BLOCK_RUN * BLOCK_RUN};
    marks all = new_marks(&c, false), one = arena_alloc(request->memory, c.size);
    for (const event_need *need = request->needs; need && b->event_count; need = need->next) {
        const int64_t from_us =
            need->over_us ? MAX(request->from_us, request->clock_us - need->over_us + 1) : request->from_us;
        memset(one, true, c.size);
        if ((!need->where || keep_possible(&c, need->where, one)) &&
            keep_period(&c, from_us, request->to_us, one))
            add_marks(all, one, c.size);
    }
    memset(all + b->event_count, 0, c.size - b->event_count);
    for (size_t user = 0; view.is_hidden && user < b->user_count; user++)
        if (view.is_hidden[user])
            memset(all + b->event_ends[user], 0, b->event_ends[user + 1] - b->event_ends[user]);
    uint32_t *picks = ARENA_NEW(request->memory, uint32_t, c.size + BLOCK_RUN);
    *out = picks;
    return list_marks(all, c.size, picks);
}

void picks_gather(const block_column *column, const uint32_t *picks, size_t count, cell *restrict cells)
{
    const block_column c = *column;
    for (size_t i = 0; c.width == 0 && i < count; i++)
        cells[i] = c.entries[0];
    for (size_t i = 0; c.width == 1 && i < count; i++)
        cells[i] = c.entries[code_at(&c, 1, picks[i])];
    for (size_t i = 0; c.width == 2 && i < count; i++)
        cells[i] = c.entries[code_at(&c, 2, picks[i])];
    for (size_t i = 0; c.width == 4 && i < count; i++)
        cells[i] = c.entries[code_at(&c, 4, picks[i])];
}
