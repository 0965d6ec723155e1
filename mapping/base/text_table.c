#include "mapping/base/text_table.h"

#include "mapping/base/hash.h"

enum { FIRST_SLOT_COUNT = 128 };

/* Never stored, so short strings can take a quicker way than XXH3. */
static inline uint32_t hash_text(str s)
{
    if (s.size > STR_SHORT_BYTES)
        return (uint32_t)hash_str(s);
    const str_ends ends = str_ends_of(s);
    const __uint128_t product =
        (__uint128_t)(ends.first ^ 0x9E3779B97F4A7C15) * (ends.last ^ (0xC2B2AE3D27D4EB4F + s.size));
    const uint64_t folded = (uint64_t)product ^ (uint64_t)(product >> 64);
    return (uint32_t)(folded ^ folded >> 32);
}

/* The slot that holds `s`, or the empty one where it belongs. */
static inline uint64_t *probe(const text_table *table, str s, uint32_t hash)
{
    const uint32_t mask = table->slot_count - 1;
    for (uint32_t i = hash & mask;; i = (i + 1) & mask) {
        uint64_t *slot = &table->slots[i];
        if (!*slot || (*slot >> 32 == hash && str_equal(table->texts[(uint32_t)*slot - 1], s)))
            return slot;
    }
}

static void reserve_texts(text_table *table, uint32_t count)
{
    if (count > table->capacity) {
        table->capacity = MAX(MAX(FIRST_SLOT_COUNT, count), table->capacity * 2);
        table->texts = g_renew(str, table->texts, table->capacity);
    }
}

__attribute__((noinline)) static void make_room(text_table *table)
{
    reserve_texts(table, table->count + 1);
    if (table->count >= table->slot_count / 2) {
        table->slot_count = MAX(FIRST_SLOT_COUNT, 4U << g_bit_storage(table->count));
        if (table->slot_count > table->slot_capacity) {
            table->slot_capacity = table->slot_count;
            table->slots = g_renew(uint64_t, table->slots, table->slot_capacity);
        }
        memset(table->slots, 0, table->slot_count * sizeof *table->slots);
        table->indexed = 0;
    }
    while (table->indexed < table->count) {
        const str s = table->texts[table->indexed++];
        const uint32_t hash = hash_text(s);
        *probe(table, s, hash) = (uint64_t)hash << 32 | table->indexed;
    }
    table->room = MIN(table->slot_count / 2, table->capacity);
}

static inline uint64_t *find_slot(text_table *table, str s, uint32_t hash)
{
    if (G_UNLIKELY(table->count >= table->room))
        make_room(table);
    return probe(table, s, hash);
}

uint32_t text_table_append(text_table *table, str s)
{
    reserve_texts(table, table->count + 1);
    table->room = 0;
    table->texts[table->count] = s;
    return table->count++;
}

__attribute__((flatten)) uint32_t text_table_add(text_table *table, str s)
{
    const uint32_t hash = hash_text(s);
    uint64_t *slot = find_slot(table, s, hash);
    if (!*slot) {
        table->texts[table->count] = s;
        table->indexed = ++table->count;
        *slot = (uint64_t)hash << 32 | table->indexed;
    }
    return (uint32_t)*slot - 1;
}

uint32_t text_table_find(text_table *table, str s)
{
    return (uint32_t)*find_slot(table, s, hash_text(s)) - 1;
}

void text_table_share(text_table *table)
{
    make_room(table);
}

void text_table_clear(text_table *table)
{
    table->count = table->indexed = table->room = table->slot_count = 0;
}

void text_table_free(text_table *table)
{
    g_free(table->texts);
    g_free(table->slots);
    *table = (text_table){0};
}
