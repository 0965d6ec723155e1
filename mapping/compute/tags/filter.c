/* The usual conditions, such as event = 'pay' and hour < 6, are a range of cells, and run as plain loops.
 * Whatever else the language has goes through its evaluator. */
#include "mapping/compute/tags/filter.h"
#include "mapping/base/vectorised.h"

typedef enum { TEST_ANYTHING, TEST_RANGE, TEST_TEXT, TEST_LOGIC } test_kind;

struct condition {
    const expr *source;
    test_kind test;
    column *subject;   /* for TEST_ANYTHING, the condition itself */
    condition **parts; /* TEST_LOGIC, one for each operand */
    const event_bits *holds;
    uint64_t load;
    condition *next;
};

static void choose_test(frame *f, condition *c)
{
    const expr *e = c->source;
    if (e->op == EXPR_AND || e->op == EXPR_OR || e->op == EXPR_NOT) {
        c->test = TEST_LOGIC;
        c->parts = ARENA_NEW(&f->plans, condition *, e->operand_count);
        for (size_t i = 0; i < e->operand_count; i++)
            c->parts[i] = frame_condition(f, e->operands[i]);
        return;
    }
    if (e->shortcut == SHORTCUT_RANGE)
        c->test = TEST_RANGE;
    else if (e->shortcut == SHORTCUT_SLOT_IS)
        c->test = TEST_TEXT;
    c->subject = frame_column(f, c->test == TEST_ANYTHING ? e : e->operands[0]);
}

condition *frame_condition(frame *f, const expr *e)
{
    if (!e)
        return NULL;
    condition *c = g_hash_table_lookup(f->known_conditions, e);
    if (c)
        return c;
    c = ARENA_NEW(&f->plans, condition, 1);
    g_hash_table_insert(f->known_conditions, (expr *)e, c);
    *c = (condition){.source = e, .next = f->conditions};
    f->conditions = c;
    choose_test(f, c);
    return c;
}

void frame_visit_expressions(const frame *f, void (*visit)(void *context, const expr *e), void *context)
{
    for (const condition *c = f->conditions; c; c = c->next)
        visit(context, c->source);
    for (const column *c = f->columns; c; c = c->next)
        visit(context, c->source);
}

/* Most users have so few texts that looking at each costs less than hashing them. */
static uint32_t find_text(const frame *f, str wanted)
{
    enum { FEW_TEXTS = 64 };
    const text_table *texts = f->block ? &f->block->texts : f->texts;
    if (!f->block && texts->count > FEW_TEXTS)
        return text_table_find(f->timeline->texts, wanted);
    for (uint32_t i = 0; i < texts->count; i++) {
        const str text = texts->texts[i];
        if (text.size == wanted.size && (!text.size || text.data[0] == wanted.data[0]) &&
            str_equal(text, wanted))
            return i;
    }
    return TEXT_NONE;
}

static size_t events_in_word(const frame *f, size_t word)
{
    return MIN(EVENTS_PER_WORD, f->count - word * EVENTS_PER_WORD);
}

static event_bits whole_word(const frame *f, size_t word)
{
    return UINT64_MAX >> (EVENTS_PER_WORD - events_in_word(f, word));
}

/* The range may wrap around, as that of signed numbers does. */
static inline event_bits word_in_range(const frame *f, const cell *cells, size_t word, cell low, cell high)
{
    cells += word * EVENTS_PER_WORD;
    event_bits bits = 0;
    if (events_in_word(f, word) == EVENTS_PER_WORD) { /* a form that becomes vector instructions */
        for (event_bits i = 0; i < EVENTS_PER_WORD; i++)
            bits |= (event_bits)(high - low >= cells[i] - low) << i;
        return bits;
    }
    for (size_t blocks = (events_in_word(f, word) + CELLS_PER_BLOCK - 1) / CELLS_PER_BLOCK; blocks--;)
        for (size_t i = CELLS_PER_BLOCK; i--;)
            bits = 2 * bits + (high - low >= cells[blocks * CELLS_PER_BLOCK + i] - low);
    return bits & whole_word(f, word);
}

VECTORISED static void test_range(const frame *f, const cell *cells, cell low, cell high, event_bits *holds)
{
    for (size_t word = 0; word < frame_word_count(f); word++)
        holds[word] = word_in_range(f, cells, word, low, high);
}

static void test_logic(frame *f, const condition *c, event_bits *holds)
{
    const expr_op op = c->source->op;
    for (size_t word = 0; word < frame_word_count(f); word++) {
        event_bits bits = op == EXPR_AND ? whole_word(f, word) : 0;
        for (size_t part = 0; part < c->source->operand_count; part++) {
            const event_bits operand = condition_holds(f, c->parts[part])[word];
            bits = op == EXPR_AND ? bits & operand : bits | operand;
        }
        holds[word] = op == EXPR_NOT ? bits ^ whole_word(f, word) : bits;
    }
}

const event_bits *condition_holds(frame *f, condition *c)
{
    if (c->load == f->load)
        return c->holds;
    event_bits *holds = frame_cache(f, frame_word_count(f) * sizeof *holds);
    switch (c->test) {
    case TEST_TEXT: {
        const cell text = find_text(f, value_str(c->source->literal));
        test_range(f, column_cells(f, c->subject), text, text, holds);
        break;
    }
    case TEST_RANGE:
        test_range(f, column_cells(f, c->subject), (cell)c->source->literal.integer,
                   (cell)c->source->fallback.integer, holds);
        break;
    case TEST_LOGIC:
        test_logic(f, c, holds);
        break;
    case TEST_ANYTHING: {
        cell *cells = arena_alloc(&f->work, frame_column_bytes(f));
        column_evaluate(f, c->subject, cells);
        test_range(f, cells, true, true, holds);
        break;
    }
    }
    c->load = f->load;
    c->holds = holds;
    return holds;
}

static bool may_be_missing(const column *c)
{
    const expr *e = c->source;
    return e->operand_count || e->op == EXPR_LITERAL || e->op == EXPR_SLOT;
}

filter *frame_filter(frame *f, filter wanted)
{
    filter plain = {.where = wanted.where, .next = f->filters};
    for (size_t i = 0, count = 0; i < FILTER_MAX_COLUMNS; i++)
        if (wanted.present[i] && may_be_missing(wanted.present[i]))
            plain.present[count++] = wanted.present[i];
    for (filter *known = f->filters; known; known = known->next)
        if (known->where == plain.where &&
            memcmp((void *)known->present, (void *)plain.present, sizeof plain.present) == 0)
            return known;
    f->filters = ARENA_NEW(&f->plans, filter, 1);
    *f->filters = plain;
    return f->filters;
}

void filter_fill(frame *f, filter *which)
{
    which->load = f->load;
    which->passed = 0;
    which->events = frame_places(f, f->count);
    if (!which->where && !which->present[0])
        return;
    uint32_t *kept = frame_cache(f, f->count * sizeof *kept), *end = kept;
    for (size_t word = 0; word < frame_word_count(f); word++) {
        event_bits bits = which->where ? condition_holds(f, which->where)[word] : UINT64_MAX;
        for (size_t c = 0; c < FILTER_MAX_COLUMNS && which->present[c] && bits; c++)
            bits &= word_in_range(f, column_cells(f, which->present[c]), word, CELL_MISSING + 1,
                                  CELL_MISSING - 1);
        end = bits_list(bits, word, end);
    }
    which->events = (event_subset){kept, (size_t)(end - kept)};
}
