#include "mapping/base/buffer.h"
#include "mapping/base/hash.h"
#include "mapping/base/vector.h"
#include "mapping/timeline/block.h"

/* What a question makes of one block then stays in the processor's cache. */
enum { EVENTS_A_BLOCK = 16384, USERS_A_BLOCK = 16384 };

typedef VECTOR(uint32_t) number_list;
typedef VECTOR(cell) cell_list;

struct block_builder {
    const definitions *definitions;
    int64_t clock_us, until_us;
    bool depends_on_clock;
    GPtrArray *blocks;
    /* The block at hand. */
    buffer names, flags;
    number_list name_ends, event_ends, import_ends;
    VECTOR(int64_t) times_us;
    cell_list *cells; /* by slot */
    VECTOR(block_import) imports;
    text_table texts;
    arena spellings;
    /* Scratch. */
    number_list numbers, codes;
    cell_list entries;
    value *values;
};

static void start_block(block_builder *b)
{
    b->names.size = b->flags.size = b->times_us.count = b->imports.count = 0;
    number_list *const lists[] = {&b->name_ends, &b->event_ends, &b->import_ends};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        lists[i]->count = 0;
        *VECTOR_PUSH(lists[i]) = 0;
    }
    for (size_t slot = 0; slot < b->definitions->slot_count; slot++)
        b->cells[slot].count = 0;
    text_table_clear(&b->texts);
    arena_reset(&b->spellings);
    b->until_us = NEVER_US;
    b->depends_on_clock = false;
}

block_builder *block_builder_new(const definitions *d, int64_t clock_us)
{
    block_builder *b = g_new(block_builder, 1);
    *b = (block_builder){d, clock_us, .blocks = g_ptr_array_new_with_free_func((GDestroyNotify)block_unref),
                         .cells = g_new0(cell_list, d->slot_count), .values = g_new(value, d->tag_count + 1)};
    start_block(b);
    return b;
}

void block_builder_free(block_builder *b)
{
    void *const lists[] = {b->name_ends.items, b->event_ends.items, b->import_ends.items,
                           b->times_us.items,  b->imports.items,    b->numbers.items,
                           b->codes.items,     b->entries.items,    b->values};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_free(lists[i]);
    for (size_t slot = 0; slot < b->definitions->slot_count; slot++)
        g_free(b->cells[slot].items);
    g_free(b->cells);
    g_ptr_array_unref(b->blocks);
    buffer_free(&b->names);
    buffer_free(&b->flags);
    text_table_free(&b->texts);
    arena_free(&b->spellings);
    g_free(b);
}

/* Zeroed, and the block's to free. */
static void *new_part(timeline_block *made, size_t bytes)
{
    enum { OVERHEAD = 24 };
    void *part = g_malloc0(bytes + 1);
    g_ptr_array_add(made->parts, part);
    made->bytes += bytes + OVERHEAD;
    return part;
}

static void *copy_part(timeline_block *made, const void *from, size_t bytes)
{
    void *part = new_part(made, bytes);
    return bytes ? memcpy(part, from, bytes) : part;
}

static uint32_t *zeroed_numbers(number_list *list, size_t count)
{
    VECTOR_RESERVE(list, count);
    return memset(list->items, 0, count * sizeof *list->items);
}

static block_column encode(block_builder *b, const cell_list *cells, timeline_block *made)
{
    const size_t mask = ((size_t)2 << g_bit_storage(cells->count)) - 1;
    uint32_t *places = zeroed_numbers(&b->numbers, mask + 1); /* a code plus one */
    uint32_t *codes = zeroed_numbers(&b->codes, cells->count + 1);
    b->entries.count = 0;
    for (size_t i = 0; i < cells->count; i++) {
        size_t place = scramble(cells->items[i]) & mask;
        while (places[place] && b->entries.items[places[place] - 1] != cells->items[i])
            place = (place + 1) & mask;
        if (!places[place]) {
            *VECTOR_PUSH(&b->entries) = cells->items[i];
            places[place] = (uint32_t)b->entries.count;
        }
        codes[i] = places[place] - 1;
    }
    const size_t count = b->entries.count;
    const size_t width = count <= 1 ? 0 : count <= 1 << 8 ? 1 : count <= 1 << 16 ? 2 : 4;
    void *narrow = new_part(made, width * (cells->count + BLOCK_RUN));
    for (size_t i = 0; width && i < cells->count; i++) {
        if (width == 1)
            ((uint8_t *)narrow)[i] = (uint8_t)codes[i];
        else if (width == 2)
            ((uint16_t *)narrow)[i] = (uint16_t)codes[i];
        else
            ((uint32_t *)narrow)[i] = codes[i];
    }
    return (block_column){copy_part(made, b->entries.items, count * sizeof(cell)), count, narrow, width};
}

static void encode_times(const block_builder *b, timeline_block *made)
{
    const int64_t *times_us = b->times_us.items;
    bool are_whole = true;
    for (size_t i = 0; i < made->event_count; i++) {
        made->earliest_us = i ? MIN(made->earliest_us, times_us[i]) : times_us[0];
        made->latest_us = i ? MAX(made->latest_us, times_us[i]) : times_us[0];
        are_whole &= times_us[i] % SECOND_US == 0;
    }
    if (!are_whole || (made->latest_us - made->earliest_us) / SECOND_US >= INT32_MAX) {
        made->times_us = copy_part(made, times_us, made->event_count * sizeof *times_us);
        return;
    }
    uint32_t *seconds = new_part(made, (made->event_count + BLOCK_RUN) * sizeof *seconds);
    for (size_t i = 0; i < made->event_count; i++)
        seconds[i] = (uint32_t)((times_us[i] - made->earliest_us) / SECOND_US);
    made->seconds = seconds;
}

/* The imports have had the numbers of their texts in place of the texts. */
static void copy_texts(block_builder *b, timeline_block *made)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < b->texts.count; i++)
        bytes += b->texts.texts[i].size;
    char *at = new_part(made, bytes);
    str *texts = new_part(made, b->texts.count * sizeof *texts);
    for (uint32_t i = 0; i < b->texts.count; i++) {
        texts[i] = (str){at, b->texts.texts[i].size};
        at = mempcpy(at, b->texts.texts[i].data, texts[i].size);
    }
    made->texts = (text_table){texts, .count = b->texts.count};
    for (block_import *i = b->imports.items; i != VECTOR_END(&b->imports); i++)
        if (i->value.kind == VALUE_STRING)
            i->value = value_string(texts[i->value.integer]);
    made->imports =
        b->imports.count ? copy_part(made, b->imports.items, b->imports.count * sizeof(block_import)) : NULL;
}

static void end_block(block_builder *b)
{
    const size_t users = b->flags.size, ends_bytes = (users + 1) * sizeof(uint32_t);
    if (!users)
        return;
    timeline_block *made = g_atomic_rc_box_new(timeline_block);
    *made = (timeline_block){users,
                             b->times_us.count,
                             .valid_from_us = b->depends_on_clock ? b->clock_us : INT64_MIN,
                             .valid_until_us = b->until_us,
                             .bytes = sizeof *made,
                             .parts = g_ptr_array_new_with_free_func(g_free)};
    made->names = copy_part(made, b->names.data, b->names.size);
    made->flags = copy_part(made, b->flags.data, users);
    made->name_ends = copy_part(made, b->name_ends.items, ends_bytes);
    made->event_ends = copy_part(made, b->event_ends.items, ends_bytes);
    made->import_ends = b->imports.count ? copy_part(made, b->import_ends.items, ends_bytes) : NULL;
    uint16_t *owners = new_part(made, made->event_count * sizeof *owners);
    for (size_t user = 0; user < users; user++)
        for (size_t i = made->event_ends[user]; i < made->event_ends[user + 1]; i++)
            owners[i] = (uint16_t)user;
    made->owners = owners;
    encode_times(b, made);
    block_column *columns = new_part(made, b->definitions->slot_count * sizeof *columns);
    for (size_t slot = 0; slot < b->definitions->slot_count; slot++)
        columns[slot] = encode(b, &b->cells[slot], made);
    made->columns = columns;
    copy_texts(b, made);
    g_ptr_array_add(b->blocks, made);
    start_block(b);
}

static uint32_t number_of(block_builder *b, str text)
{
    const uint32_t known = text_table_find(&b->texts, text);
    return known != TEXT_NONE ? known : text_table_add(&b->texts, arena_copy(&b->spellings, text));
}

static void add_fields(block_builder *b, const timeline *t)
{
    uint32_t *numbers = zeroed_numbers(&b->numbers, t->texts->count + 1); /* in the block, plus one */
    for (size_t slot = 0; slot < b->definitions->slot_count; slot++) {
        const bool is_text = b->definitions->slots[slot].type == VALUE_STRING;
        for (size_t i = 0; slot != SLOT_SESSION && i < t->event_count; i++) {
            const cell c = t->events[i].cells[slot];
            if (is_text && c != CELL_MISSING && !numbers[c])
                numbers[c] = number_of(b, t->texts->texts[c]) + 1;
            *VECTOR_PUSH(&b->cells[slot]) = is_text && c != CELL_MISSING ? numbers[c] - 1 : c;
        }
    }
}

static int name_order(const void *a, const void *b, void *texts)
{
    return str_compare(((const str *)texts)[*(const cell *)a], ((const str *)texts)[*(const cell *)b]);
}

/* In the order in which they begin, which groups fastest; but by name if that may have to settle a tie. */
static void add_sessions(block_builder *b, const timeline *t)
{
    uint32_t *numbers = zeroed_numbers(&b->numbers, t->texts->count + 1);
    bool has_tie = false;
    b->entries.count = 0;
    for (const event *e = t->events; e != t->events + t->event_count; e++) {
        has_tie |= e != t->events && e->time_us == e[-1].time_us && e->session != e[-1].session;
        if (!numbers[e->session]++)
            *VECTOR_PUSH(&b->entries) = e->session;
    }
    if (has_tie)
        qsort_r(b->entries.items, b->entries.count, sizeof(cell), name_order, t->texts->texts);
    for (uint32_t i = 0; i < b->entries.count; i++)
        numbers[b->entries.items[i]] = i;
    for (size_t i = 0; i < t->event_count; i++)
        *VECTOR_PUSH(&b->cells[SLOT_SESSION]) = numbers[t->events[i].session];
}

static void add_imports(block_builder *b, const timeline *t)
{
    memset(b->values, 0, b->definitions->tag_count * sizeof *b->values);
    timeline_imported_values(t, b->clock_us, b->values, &b->until_us);
    for (size_t i = 0; i < b->definitions->tag_count; i++) {
        value v = b->values[i];
        if (v.kind == VALUE_STRING)
            v.integer = number_of(b, value_str(v));
        if (v.kind != VALUE_MISSING)
            *VECTOR_PUSH(&b->imports) = (block_import){i, v};
    }
}

void block_builder_add(block_builder *b, timeline *t, uint8_t flags, int64_t until_us)
{
    if (b->times_us.count + t->event_count > EVENTS_A_BLOCK || b->flags.size == USERS_A_BLOCK)
        end_block(b);
    timeline_cut_sessions(t, b->definitions->session_gap_us);
    for (size_t i = 0; i < t->event_count; i++)
        *VECTOR_PUSH(&b->times_us) = t->events[i].time_us;
    add_fields(b, t);
    add_sessions(b, t);
    if (t->has_imports)
        add_imports(b, t);
    b->until_us = MIN(b->until_us, until_us);
    b->depends_on_clock |= t->has_imports || flags == USER_LACKS_DOCUMENT;
    buffer_add_str(&b->names, t->user);
    buffer_add_byte(&b->flags, flags);
    *VECTOR_PUSH(&b->name_ends) = (uint32_t)b->names.size;
    *VECTOR_PUSH(&b->event_ends) = (uint32_t)b->times_us.count;
    *VECTOR_PUSH(&b->import_ends) = (uint32_t)b->imports.count;
}

GPtrArray *block_builder_finish(block_builder *b)
{
    end_block(b);
    return g_ptr_array_ref(b->blocks);
}
