/* A row that suppresses reaches every user of its alias. Whether it suppresses may depend on each user's
 * other tags, so the alias sends them the values that `suppress` reads, and those stand as kept ones do. */
#pragma once

#include "mapping/compute/suppress/verdict.h"
#include "mapping/timeline/division.h"

/* One for each thread. Borrows both. */
typedef struct heard_finder heard_finder;
heard_finder *heard_finder_new(const suppress_rule *rule, suppress_judge *judge);
void heard_finder_free(heard_finder *f); /* accepts NULL */

/* The values of the alias that `d` divides, valid until the next call. The record keeps those that suppress,
 * in case their rows go before a user comes; for an erased user's, the erased links do. */
const heard_value *heard_find(heard_finder *f, division *d, int64_t clock_us, size_t *count);

/* After that: writes what suppresses to the other aliases that its rows have, which keep it. */
void heard_pass_on(heard_finder *f, mailbag *out);

/* Whether the record is an alias's that has something to tell a user beyond their own rows. */
bool heard_has_any(const suppress_rule *rule, record *r, int64_t clock_us);
