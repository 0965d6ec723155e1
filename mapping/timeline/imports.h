/* Imported tags: dated values, of which the latest wins, and at equal times the one that was read last. */
#pragma once

#include "mapping/timeline/record.h"

/* `arrivals` are rows of the track's source, which it may reorder. Counts those that change something. */
void imports_merge(record *r, track *t, arrival *arrivals, size_t count);
/* Each returns whether it dropped anything. */
bool imports_withdraw_tail(track *t, uint64_t input_id);
bool imports_erase(track *t, int64_t erased_us);
/* Returns the time before which a value is no longer known, or INT64_MIN if nothing was dropped. */
int64_t imports_trim(track *t, int64_t until_us);

void imports_pack(const track *t, buffer *out);
bool imports_unpack(track *t, str packed);

/* The latest time, up to a clock, at which an entry was given. */
typedef struct {
    const import_entry *entry; /* NULL if it had not been yet */
    int64_t time_us;
    uint64_t order; /* of reading */
} dated_value;

/* The dated value that wins among the entries of one column, from *at on. Moves *at past them, and lowers
 * *next_us to the first dated value after the clock. */
dated_value imports_winner(const track *t, size_t *at, int64_t clock_us, int64_t *next_us);
/* The latest dated value among the entries of the column that starts at `first`, even an unreadable one. */
dated_value imports_last_word(const track *t, size_t first, int64_t clock_us);

/* An unreadable value with no place in time, as from a rejected row. It holds at every clock, until any
 * readable value arrives for its column. */
static inline bool import_is_standing_doubt(const import_entry *e)
{
    return value_is_unreadable(e->value) && e->is_undated && !e->dump_count;
}
