/* The inside of a checkpoint, for this folder and its tests: a ledger of files, known by their content.
 *
 *   a file:   | header | row | row | ... | row | tail
 *             |<---------- prefix ------------>|<- tail_size ->|
 *
 * An entry outlives its file, since the same content may come back under any name. */
#pragma once

#include "mapping/input/prefix_hash.h"
#include "sync/source/source.h"
#include "sync/source/stream.h"

enum { KEPT_TAILS = 8, KEPT_STRETCHES = 16, KEPT_RUNS = 16, KEPT_FORMER_IDS = 256 };

/* The numbers are part of the stored format. */
typedef enum {
    ENTRY_FILE,
    ENTRY_COPY,      /* a file that was not read: it is what `original` was, or with none, has no row yet */
    ENTRY_STREAM,    /* one stream, or a day's requests */
    ENTRY_COMMAND,   /* when the command has run */
    ENTRY_FORGOTTEN, /* gone input, once there is too much to remember one by one; it is the input 0 */
    ENTRY_RUN,       /* the output of one run of the command */
    ENTRY_FAILED     /* a path whose file could not be read, with its stamp at the first attempt */
} entry_kind;

/* With `id`: the bytes up to `size` that no earlier stretch has were first read at this place in order. */
typedef struct {
    uint64_t size, hash, order_us;
} stretch;

typedef struct {
    uint64_t input_id;
    char *user;
} given_tail;

/* A run of the command that succeeded. `batch` is 0 until the ledger is saved. */
typedef struct {
    uint64_t started_us, batch;
} command_run;

typedef struct {
    uint64_t kept, filtered, userless, rejected;
} row_counts;

typedef struct {
    uint64_t key;
    entry_kind kind;
    char *name; /* a file's path, from the configuration's directory if it is below it */
    file_stamp stamp;
    uint64_t head; /* as in a feed */
    prefix_mark prefix;
    uint64_t lines, tail_size, tail_hash; /* tail_hash is of the prefix and the tail together */
    row_counts rows, tail_rows;
    known_input input;
    uint64_t read_us; /* when it last gave rows */
    uint64_t last_batch, withdrawn_batch, original;
    GArray *stretches, *tails, *runs;  /* oldest first; NULL while empty */
    GArray *former_ids;                /* of what its path had before, for `reset --input`; likewise */
    json_t *columns;                   /* of a table of tags: see ledger_columns.c */
    uint64_t origin;                   /* as in a reading */
    uint64_t values_hash, unread_line; /* these three are as in read_counts */
    bool has_unread_tail;
    bool has_header; /* so its rows set no tags but its columns */
    bool gave_doubts;
    bool was_no_news;         /* at its last reading, a table that had been read before */
    bool is_mended, is_reset; /* the catalog has yet to release it */
    bool is_doubted, is_unresumable;
    bool is_lost;        /* it was in doubt and gone: should it come back, it is read from the start */
    bool is_waiting;     /* it has a tail that was too fresh to read */
    bool is_replaced;    /* another entry has taken its path */
    bool is_unverified;  /* it has grown since all of its prefix was last compared */
    bool gave_stand_ins; /* for rows that it rejected or skipped */

    /* Not stored. */
    bool is_claimed;     /* in this source_read, by a file that is there */
    bool is_found;       /* by a source_read since the last one of all the source's files */
    int64_t verified_us; /* monotonic */
    bool is_changed, is_unstamped, was_just_read;
} ledger_entry;

typedef struct checkpoint {
    uint64_t last_number;
    input_table inputs;       /* while a batch is at hand */
    GHashTable *entries;      /* by key; owns them */
    GHashTable *by_name;      /* files and copies that are not replaced */
    GArray *deleted;          /* keys */
    GHashTable *failed;       /* name to the file_stamp at which reading failed */
    GHashTable *unread_files; /* each ENTRY_FAILED, by name */
    json_t *headers;          /* the distinct `columns` of the entries; made on first use */
    bool was_saved, has_listed_all;
    const config *config; /* of the last source_read */
    const source_config *source;
} ledger;

static inline GHashTableIter entry_walk(const ledger *l)
{
    GHashTableIter walk;
    g_hash_table_iter_init(&walk, l->entries);
    return walk;
}

static inline bool entry_next(GHashTableIter *walk, ledger_entry **e)
{
    return g_hash_table_iter_next(walk, NULL, (void **)e);
}

static inline uint64_t row_total(row_counts c)
{
    return c.kept + c.filtered + c.userless + c.rejected;
}

static inline bool entry_is_file(const ledger_entry *e)
{
    return e->kind == ENTRY_FILE || e->kind == ENTRY_COPY;
}

/* Wholly. Its file, if that is still there, is new input again. */
static inline bool entry_is_withdrawn(const ledger_entry *e)
{
    return e->input.is_withdrawn && e->input.withdrawn_from_us == INT64_MIN;
}

static inline bool entry_gave_rows(const ledger_entry *e)
{
    return e->kind != ENTRY_COPY && !entry_is_withdrawn(e) &&
           (e->rows.kept || e->tail_rows.kept || e->gave_stand_ins || e->gave_doubts);
}

static inline bool entry_has_unread_rows(const ledger_entry *e)
{
    return e->unread_line || e->has_unread_tail;
}

static inline bool entry_needs_reading_again(const ledger_entry *e)
{
    return e->is_doubted || e->is_lost;
}

static inline size_t list_length(const GArray *list)
{
    return list ? list->len : 0;
}

/* Its key, which is also its id as an input, is the counter's next number. */
ledger_entry *ledger_add(ledger *l, entry_kind kind);
void ledger_delete(ledger *l, ledger_entry *e);
ledger_entry *ledger_by_key(const ledger *l, uint64_t key);
/* The one entry of this kind and name. NULL if there is none and not `adds`. */
ledger_entry *ledger_summary(ledger *l, entry_kind kind, const char *name, bool adds);
ledger_entry *ledger_forgotten(ledger *l);
/* Puts a file's entry at this path, in place of any other. */
void ledger_place(ledger *l, ledger_entry *e, const char *name, file_stamp stamp);
/* Records that rows came from the entry, and are in the coming batch. */
void ledger_note_reading(ledger_entry *e);
bool ledger_has_had_rows(const ledger *l);
/* Drops what is of no more use: of files, only after a source_read of all of them. */
void ledger_prune(ledger *l, bool has_listed_all);
/* Whether the entry's path still leads to its file. */
bool entry_is_on_disk(const ledger_entry *e, const config *c);

/* In ledger_columns.c. Takes the header. Unless it `is_whole_header`, a column that it lacks is not lost. */
void entry_note_columns(ledger *l, ledger_entry *e, json_t *header, bool is_whole_header);
/* The entry comes to a path where `former`, which may be NULL, has been. */
void entry_move_columns(ledger_entry *e, const ledger_entry *former);
void entry_add_lost_columns(const ledger_entry *e, const char *name, json_t *gaps);
void entry_accept_lost_columns(ledger_entry *e);

/* In ledger_unread.c. */
void ledger_note_failure(ledger *l, const char *name, file_stamp stamp);
void ledger_end_failure(ledger *l, const char *name, file_stamp stamp, bool is_following);
void entry_end_unread_rows(ledger_entry *e);
/* The caller frees it with g_free. */
static inline char *command_entry_name(const source_config *source)
{
    return g_strdup_printf("output of %s", source->command[0]);
}

void entry_add_tail(ledger_entry *e, uint64_t input_id, str user);
void entry_add_stretch(ledger_entry *e, stretch added);
void entry_add_former_id(ledger_entry *e, uint64_t id);
void entry_add_run(ledger_entry *e, command_run run);
void entry_free(void *entry);
void entry_encode(buffer *out, const ledger_entry *e);
/* Fills in a zeroed entry. False if the bytes are damaged. */
bool entry_decode(str bytes, ledger_entry *e);

/* Finds the entries that a file may be, by its head or its inode. Entries must outlive the index. */
GHashTable *entry_index_new(void);
void entry_index_add(GHashTable *index, ledger_entry *e);
/* The caller frees the array, which may have an entry twice. */
GPtrArray *entry_index_find(GHashTable *index, uint64_t head, uint64_t inode);
