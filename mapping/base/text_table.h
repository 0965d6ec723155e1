/* Numbers distinct strings from 0, so that they can be compared, counted and grouped as small integers.
 * A zeroed table is empty and ready. It borrows the bytes that it is given. */
#pragma once

#include <glib.h>

#include "mapping/base/str.h"

typedef struct {
    str *texts; /* by number */
    uint32_t count, capacity;
    uint64_t *slots; /* open addressing: a hash in the high half, the number plus one in the low half */
    uint32_t slot_count, slot_capacity;
    uint32_t indexed; /* how many of the texts are in `slots` */
    uint32_t room;    /* the count up to which a search needs no preparing; 0 while texts await indexing */
} text_table;

#define TEXT_NONE UINT32_MAX

/* The number of `s`, which is `count` before the call if it is new. */
uint32_t text_table_add(text_table *table, str s);
/* The number of `s`, or TEXT_NONE. */
uint32_t text_table_find(text_table *table, str s);
/* Adds a string known to be new. It is hashed only if a later call has to search. */
uint32_t text_table_append(text_table *table, str s);
/* From here until the table changes, any number of threads may find in it. */
void text_table_share(text_table *table);
/* Empties the table in constant time, keeping its memory. */
void text_table_clear(text_table *table);
void text_table_free(text_table *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(text_table, text_table_free)
