/* A source's words are the texts that many of its users share, such as the names of events. A record gives
 * their numbers instead of spelling them. They are chosen from a sample of the first batch, in the commit
 * that gives the source its number, and never change: so whoever knows the source knows its words. */
#pragma once

#include "mapping/base/vector.h"
#include "mapping/timeline/arrival.h"
#include "mapping/timeline/catalog.h"

typedef struct {
    uint32_t text, users, last_user;
} word_use;

/* Zero it. It borrows the arrivals. */
typedef struct {
    text_table texts;
    VECTOR(word_use) uses; /* by text */
    uint32_t users;
} word_counts;

/* Takes one user's packed arrivals, of which those of other sources are passed over. */
void word_counts_add(word_counts *counts, const source_config *source, const str *arrivals, size_t count,
                     reading *const *readings);
/* Gives the source its words, the commonest first. Only word_counts_free may follow. */
void word_counts_finish(word_counts *counts, stored_source *source);
void word_counts_free(word_counts *counts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(word_counts, word_counts_free)
