/* All that is stored about one user or alias, unpacked so that arrivals can be merged in and a timeline read
 * out. A record is a workbench for one thread: it is reused from user to user, and then allocates nothing.
 * docs/architecture.md draws the packed form. */
#pragma once

#include "mapping/base/vector.h"
#include "mapping/timeline/arrival.h"
#include "mapping/timeline/catalog.h"
#include "mapping/timeline/identity.h"

enum { RECORD_HEADER_BYTES = 24, USER_MAX_EVENTS = 2000000 };
#define NOT_ERASED INT64_MIN

/* All that stays of a forgotten user, beside a hash of their id. */
typedef struct {
    int64_t time_us;           /* NOT_ERASED for most */
    subject_set suppressed_by; /* the tags that made `suppress` hold */
    str links;                 /* only in the entry for the erased links of an alias: see erased_links.h */
} erasure;

/* Over 30,000 years either way: any time that input can give, with room to add a duration. */
static inline bool time_is_possible(int64_t time_us)
{
    return time_us > -(INT64_C(1) << 60) && time_us < INT64_C(1) << 60;
}

/* What was last computed from the timeline. */
typedef struct {
    int64_t version; /* of the document, or of its deletion */
    uint64_t digest; /* of the document; 0 when there is none */
    int64_t due_us;
} record_header;

/* One distinct row of an event source. */
typedef struct {
    int64_t time_us;
    uint64_t fingerprint; /* the upper half is 0 if only the lower was stored */
    cell *cells;
    uint32_t inputs; /* a text: see row_inputs.h */
    uint32_t copies; /* how many events it stands for; 0 if another row replaces it */
    /* Only while merging. */
    uint64_t position;
    uint32_t arrived_in; /* its reading's index plus one; 0 for a stored row */
    bool is_tail;
} event_row;

/* A value that a source gave an imported tag, at one time or in a run of evenly spaced dumps. */
typedef struct {
    value value;
    int64_t time_us;        /* if dump_count is 0 */
    uint64_t tail_input_id; /* 0 unless a tail gave it */
    uint32_t column;
    uint32_t first_dump; /* if dump_count is 0: how many dumps came before it, for breaking ties */
    uint32_t dump_count, dump_stride;
    uint32_t origin; /* of the reading that began it; 0 if that is not known, or there were several */
    uint32_t share;  /* that it is from, counted from 1; not stored */
    bool is_undated;
    bool is_echo, run_echoes; /* it was no news at first, and in the later dumps of its run */
    bool is_mended;           /* it is unreadable, but no longer a doubt */
    bool is_withdrawn;        /* only while merging */
} import_entry;

/* What one source has stored. */
typedef struct {
    const stored_source *source;
    VECTOR(event_row) rows;       /* by time, then fingerprint */
    VECTOR(import_entry) entries; /* by column, then in order of arrival */
    const reading *arrived_from;  /* any reading of the source that has given it something; or NULL */
    bool needs_review;            /* its stored rows may change even where none has arrived */
    cell *blank_cells;            /* ready for this many more rows, which `rows` has room for too */
    size_t blank_count;
} track;

typedef struct {
    uint64_t new_rows, repeated_rows, replaced_rows, erased_rows, excess_rows;
} merge_counts;

/* Events that an input gave which were not there before, and events of its that no longer count. */
typedef struct {
    uint64_t input_id;
    const input_table *table;
    uint64_t new_rows, replaced_rows;
} input_change;

typedef VECTOR(input_change) input_changes;

typedef struct record {
    const catalog *catalog;
    track *tracks; /* in the order of the catalog's sources; then, if it has shares, theirs likewise */
    size_t source_count, track_count;
    kept_values kept;
    const bool *wanted_slots; /* if not NULL, loading leaves the others missing; then it is only to be read */
    bool is_changed;          /* it no longer packs to the bytes that it was loaded from */
    text_table texts;
    arena memory;
    timeline view;

    holder_kind holder;
    cell alias_cell;            /* for the field `alias` of the rows that are being added */
    VECTOR(linked_user) linked; /* an alias's, by user_id_order */
    size_t latest_owner;        /* among those, counted from 1; 0 for none */
    VECTOR(alias_share) shares; /* a user's, by alias */
    kept_values heard;  /* from the shares: values of rows that are not the user's, which may suppress */
    bool hides_repeats; /* some rows of the shares have fewer copies than are stored */
    time_list
        deciding; /* from the shares too: the times of links that give the user a row of a shared alias */

    buffer scratch;
    arena merge_memory;    /* for one step of a merge */
    input_changes changes; /* of the last merge */
} record;

/* The catalog must have adopted definitions, and neither may change while the record lives. */
record *record_new(const catalog *c);
void record_free(record *r); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(record, record_free)

/* That of no bytes is version 0, no document, never due. */
record_header record_header_of(str packed);
void record_header_pack(buffer *out, record_header header);

/* These need no catalog. The second gives the user of an alias's latest link, or nothing. */
holder_kind record_holder_of(str packed);
str record_latest_owner_of(str packed);
/* An alias's users: take each while the cursor has bytes left. */
cursor record_users_of(str packed);
linked_user record_next_user(cursor *from);

/* Starts on a user, borrowing both arguments until the next call. `packed` is empty for a new user. */
ts_status record_load(record *r, str user, str packed, ts_error *err);
/* Appends what follows the header. */
void record_pack(record *r, buffer *out);
bool record_is_empty(const record *r);

/* Merges packed arrivals, which it borrows likewise, leaving out those dated up to `erased_us`. Once for each
 * load. If they count as excess, they took the user past USER_MAX_EVENTS: load the record again to go on
 * without them. */
merge_counts record_merge(record *r, const str *arrivals, size_t count, reading *const *readings,
                          int64_t erased_us);
/* Only puts the arrivals of one source after the rows of its track, for overlap.h. Nothing else may follow.
 */
void record_add_arrivals(record *r, const source_config *source, const str *arrivals, size_t count,
                         reading *const *readings);
/* Drops all that is dated up to `erased_us`, and all the rest too unless the user has had an event since. */
void record_erase(record *r, int64_t erased_us);
/* What `keep` leaves alone. A zeroed one is nothing. */
typedef struct {
    bool (*has_row)(const void *context, record *r, const event_row *row);
    const void *context;
    const bool *tags;       /* imported ones, by index */
    const time_list *links; /* the times of rows that stay if they are links; may be NULL */
} spared_data;

/* Drops events up to `until_us`, and imported values that were already replaced by then. Returns the latest
 * moment of which something was lost, or INT64_MIN. */
int64_t record_trim(record *r, int64_t until_us, const spared_data *spared);
/* Valid until the record changes. */
timeline *record_timeline(record *r);

/* For the files of this folder: the cells of new rows, one row after another, all missing but the source. */
static inline cell *record_new_cells(record *r, const track *t, size_t rows)
{
    const size_t slots = r->catalog->adopted->slot_count;
    enum { CELLS_AT_ONCE = 16 };
    cell *cells = ARENA_NEW(&r->memory, cell, slots * rows + CELLS_AT_ONCE);
    for (size_t i = 0; i < slots * rows; i += CELLS_AT_ONCE)
        for (size_t k = 0; k < CELLS_AT_ONCE; k++)
            cells[i + k] = CELL_MISSING;
    for (size_t i = 0; i < rows; i++)
        cells[i * slots + SLOT_SOURCE] =
            t->source->config->index; /* the sources' names are the first texts */
    for (size_t i = 0; G_UNLIKELY(r->alias_cell != CELL_MISSING) && i < rows; i++)
        cells[i * slots + r->catalog->adopted->alias_slot] = r->alias_cell;
    return cells;
}

static inline void record_count(record *r, const track *t, uint64_t input_id, uint64_t new_rows,
                                uint64_t replaced_rows)
{
    const size_t count = r->changes.count;
    if (!count || r->changes.items[count - 1].input_id != input_id ||
        r->changes.items[count - 1].table != t->arrived_from->inputs)
        *VECTOR_PUSH(&r->changes) = (input_change){input_id, t->arrived_from->inputs, 0, 0};
    input_change *last = &r->changes.items[r->changes.count - 1];
    last->new_rows += new_rows;
    last->replaced_rows += replaced_rows;
}

static inline size_t track_event_count(const track *t)
{
    size_t count = 0;
    for (size_t i = 0; i < t->rows.count; i++)
        count += t->rows.items[i].copies;
    return count;
}

/* The rows that are added next came by this alias; by none if it is empty. */
static inline void record_set_alias(record *r, str alias)
{
    r->alias_cell =
        alias.size && r->catalog->adopted->alias_slot ? text_table_add(&r->texts, alias) : CELL_MISSING;
}

/* Starts on a new user. */
void record_clear(record *r, str user);
