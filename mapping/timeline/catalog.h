/* What a store needs, besides the records, to make sense of them: the definitions, and the numbers that
 * records use for sources, columns, words and dumps. A number is never given out twice. */
#pragma once

#include "mapping/base/text_table.h"
#include "mapping/model/imported_tags.h"

enum { STORE_FORMAT = 2 };
#define NO_SLOT SIZE_MAX

typedef struct {
    char *name, *signature;
    value_kind type;
    bool is_dropped; /* a field that the configuration no longer has; records shed it as they are rewritten */
    size_t slot;     /* of events, or the index of an imported tag; NO_SLOT if dropped */
    int64_t latest_us; /* in a snapshot: the time of the newest dump that had it */
} stored_column;

/* A user's absence from a snapshot means something only once the dump is known to be whole. Stored. */
typedef enum {
    DUMP_ARRIVING, /* its rows are being applied, or their run was cut short */
    DUMP_HELD,     /* they are in, but a part may be missing: a file failed, or is still being written */
    DUMP_COMPLETE,
    DUMP_IGNORED /* its time comes from an unfinished last line, and looks like another dump's cut short */
} dump_state;

/* A dump is a table of imported tags whose rows share one time. Users refer to runs of dumps by position,
 * which is why a dump that comes again unchanged takes no more room. */
typedef struct {
    int64_t time_us;       /* INT64_MIN for one that was lost */
    int64_t latest_yet_us; /* the greatest time up to this position */
    dump_state state;
} dump;

typedef struct {
    char *name, *signature, *alias_signature;
    uint64_t number;
    uint64_t identity; /* its first number: it outlasts a change of settings, but not a reset */
    GArray
        *released; /* uint64_t, in order: an input's token * 2, + 1 if it was withdrawn and not just mended */
    GArray *columns; /* stored_column; for events, the event and the session come first */
    GArray *dumps;
    text_table words; /* see words.h; shared between threads if it has any */
    arena spellings;
    /* Set by catalog_adopt. */
    const source_config *config;
    GArray *column_of_tag; /* size_t by tag index */
    size_t first_new_dump; /* those from here on came with the batch at hand, in order of time */
} stored_source;

typedef struct {
    char *store_id, *definitions;
    char *suppress; /* what writers go by, as config->suppress_text has it; NULL until a run has said */
    int64_t keep_us;
    uint64_t revision;    /* grows with every change, and by one at least for each dump */
    uint64_t sweep;       /* everyone computed before this revision must be computed again */
    uint64_t relinking;   /* a sweep up to this one also has users and aliases write to each other */
    bool is_settling;     /* a source is being replaced, so computing would drop events not yet read again */
    GPtrArray *sources;   /* stored_source; after catalog_adopt, in the order of definitions->sources */
    definitions *adopted; /* borrowed; set by catalog_adopt */
} catalog;

catalog *catalog_new(const char *store_id);
void catalog_free(catalog *c); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(catalog, catalog_free)
ts_status catalog_parse(str json, catalog **out, ts_error *err);
/* The caller frees it with g_free. */
char *catalog_format(const catalog *c);

stored_source *catalog_find(const catalog *c, const char *name); /* NULL if there is none */

const stored_source *catalog_find_identity(const catalog *c, uint64_t identity); /* likewise */

typedef enum { SOURCE_SAME, SOURCE_NEW, SOURCE_GAINS_DATA, SOURCE_REPLACED } source_change;

/* What adopting `next` would mean for one of its sources. */
source_change catalog_compare(const catalog *c, const definitions *next, const source_config *source);
/* Takes the definitions of `next`, and binds the stored numbers to its slots and tags. `next` gains the
 * imported tags that the catalog knows. */
ts_status catalog_adopt(catalog *c, definitions *next, ts_error *err);
/* Has everyone judged again if that is news. */
void catalog_set_suppress(catalog *c, const char *text);
/* Disowns all that the source has stored, kept suppressions too, and gives it a new number. */
void catalog_empty_source(catalog *c, stored_source *source);

/* Stands for an input in kept values. Ids start again under each number of a source. Never 0. */
uint32_t input_token(const stored_source *source, uint64_t input_id);
/* Ends the doubts that came from an input, and if it `is_withdrawn` its kept values too. */
void catalog_release_input(catalog *c, stored_source *source, uint64_t input_id, bool is_withdrawn);
bool stored_source_has_released(const stored_source *source, uint32_t token, bool is_doubt);

/* Takes a word out of use. The others keep their numbers. */
void catalog_blank_word(catalog *c, stored_source *source, uint32_t word);

typedef struct {
    size_t number;     /* in the batch's imported_tags */
    int64_t latest_us; /* the latest time in an input that had it */
} met_tag;

/* Gives a column to each of these met_tag that has none yet, and adopts it as catalog_adopt would. Then binds
 * `names`, so it must come before the rows of the source are merged. */
ts_status catalog_add_tags(catalog *c, stored_source *source, const GArray *tags, imported_tags *names,
                           ts_error *err);
/* A snapshot source whose dump at the clock lacks this imported tag, which it once had and no other source
 * gives; or NULL. */
const stored_source *catalog_find_dropper(const catalog *c, size_t tag_index, int64_t clock_us);

typedef struct {
    int64_t time_us;
    bool is_from_tail; /* no other row has this time */
} new_dump;

/* `dumps` are new_dump, with distinct times in order. */
void catalog_add_dumps(catalog *c, stored_source *source, const GArray *dumps);
/* Moves the source's dumps in state `from` on: all those held, or those arriving from first_new_dump on. */
void catalog_advance_dumps(catalog *c, stored_source *source, dump_state from, dump_state to);
/* The time of the newest whole dump of a snapshot source at the clock, or INT64_MIN; older values have
 * lapsed. Lowers *next_us to that of the next. */
int64_t stored_source_dump_time(const stored_source *source, int64_t clock_us, int64_t *next_us);
bool stored_source_has_held_dump(const stored_source *source);
/* Records were written under later revisions than this catalog has seen, so it has gone back in time. */
void catalog_skip_to(catalog *c, uint64_t revision);
void catalog_demand_sweep(catalog *c);

/* For the files of this folder. */
stored_source *catalog_append_source(catalog *c, const char *name, const char *signature, uint64_t number);
void stored_source_append_column(stored_source *source, const char *name, const char *signature,
                                 value_kind type, bool is_dropped);
void stored_source_append_word(stored_source *source, str word); /* copies it */
void stored_source_append_dump(stored_source *source, int64_t time_us, dump_state state);

static inline stored_source *catalog_source(const catalog *c, size_t index)
{
    return g_ptr_array_index(c->sources, index);
}

static inline stored_column *source_column(const stored_source *source, size_t index)
{
    return &g_array_index(source->columns, stored_column, index);
}

static inline dump *source_dump(const stored_source *source, size_t position)
{
    return &g_array_index(source->dumps, dump, position);
}

/* NO_SLOT if the source has never had this imported tag. */
static inline size_t stored_source_column_of(const stored_source *source, size_t tag_index)
{
    return tag_index < source->column_of_tag->len ? g_array_index(source->column_of_tag, size_t, tag_index)
                                                  : NO_SLOT;
}
