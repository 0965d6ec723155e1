/* Imported tags: dated values, of which the latest wins, and at equal times the one that was read last. */
#pragma once

#include "mapping/timeline/record.h"

/* `arrivals` are rows of the track's source, which it may reorder. Counts those that change something. */
void imports_merge(record *r, track *t, arrival *arrivals, size_t count, bool was_erased);
/* The entries of this column are links. Each has an alias's name, and is a former link if it `is_echo`. */
enum { LINK_COLUMN = 1 << 16 };
/* Takes effect with the merge that follows. */
void imports_withdraw_tail(track *t, uint64_t input_id);
/* Returns whether it dropped anything. */
bool imports_erase(track *t, int64_t erased_us);
/* Returns the time before which a value is no longer known, or INT64_MIN if nothing was dropped. */
int64_t imports_trim(track *t, int64_t until_us, const bool *spared_tags);

/* Appends to `to` the entries of `from`, for those of their times that are wanted. */
void imports_select(const track *from, track *to, bool (*is_wanted)(const void *context, int64_t time_us),
                    const void *context);

void imports_pack(const track *t, buffer *out);
bool imports_unpack(track *t, str packed);

/* How many times an entry was given. A record may name more dumps than a restored catalog has. */
static inline uint32_t import_member_count(const track *t, const import_entry *e)
{
    return CLAMP(e->dump_count, 1, MAX(1, t->source->dumps->len));
}

/* INT64_MIN for a dump that a restored catalog lacks. */
static inline int64_t import_member_time(const track *t, const import_entry *e, uint32_t member)
{
    const uint64_t position = e->first_dump + (uint64_t)member * e->dump_stride;
    if (!e->dump_count)
        return e->time_us;
    return position < t->source->dumps->len ? source_dump(t->source, position)->time_us : INT64_MIN;
}

/* Adds an entry of one dump to a run, if it is that run's next. */
bool import_extend_run(import_entry *run, const import_entry *next);

/* The latest time, up to a clock, at which an entry was given. */
typedef struct {
    const import_entry *entry; /* NULL if it had not been yet */
    int64_t time_us;
    uint64_t order; /* of reading */
} dated_value;

dated_value import_given_by(const track *t, const import_entry *e, int64_t clock_us);

/* The dated value that wins among the entries of one column, from *at on. Moves *at past them, and lowers
 * *next_us to the first dated value after the clock. */
dated_value imports_winner(const track *t, size_t *at, int64_t clock_us, int64_t *next_us);
/* The latest dated value among the entries of the column that starts at `first`, even an unreadable one. */
dated_value imports_last_word(const track *t, size_t first, int64_t clock_us);

/* An unreadable value with no place in time, as from a rejected row. It holds at every clock, until its path
 * gives a readable value, or another gives the latest news. */
static inline bool import_is_standing_doubt(const import_entry *e)
{
    return value_is_unreadable(e->value) && e->is_undated && !e->dump_count;
}

/* In imports_links.c, for the links from `first` to the end of the track. */
/* While they are in order: whether one has this alias, and is not former. */
bool imports_have_link(const track *t, size_t first, value alias);
/* A path that is written anew takes back the links that it gave for that time, or with no times all. */
void imports_unlink(track *t, size_t first, const reading *from, int64_t time_us);
/* Puts them in order, and joins those that say the same. */
void imports_join_links(track *t, size_t first);

/* In imports_news.c. */

/* Visits the tag's values, unreadable ones too, that no news up to the clock has come after, even if they are
 * dated after the clock or their snapshot has dropped the user. Returns the time of the latest news. */
typedef void (*standing_visitor)(void *context, const track *t, const import_entry *e, int64_t time_us);
int64_t imports_standing(const record *r, size_t tag_index, int64_t clock_us, standing_visitor visit,
                         void *context);

/* The same, as if no readable value were news for another. */
void imports_each(const record *r, size_t tag_index, int64_t clock_us, standing_visitor visit, void *context);

typedef struct {
    import_entry *entry; /* NULL if there is none */
    uint32_t member;     /* of its run */
    int64_t time_us;
    bool is_sure; /* that it was this path's */
} path_word;

/* What a path has said of a column before. */
typedef struct {
    path_word word;    /* its last readable value */
    int64_t unread_us; /* since when something from it could not be read, or NEVER_US */
} path_history;

/* For a readable value that is about to join the column that starts at `first` and ends the track. The first
 * marks the path's unreadable cells up to that time as mended. */
path_history imports_ask_path(const track *t, size_t first, const reading *from, value v, int64_t time_us);
bool imports_is_echo(const track *t, size_t first, const reading *from, value v, const path_history *history,
                     bool was_erased);
/* Whether the value looks like an accident of the export, rather than anyone's word. */
bool imports_is_damage(const track *t, size_t first, const arrival *row, value v, size_t tag_number);
/* Likewise: a path that is written anew takes back what it had dated far ahead, as by a mistyped year. */
void imports_withdraw_far_ahead(track *t, size_t first, const reading *from, int64_t time_us);
