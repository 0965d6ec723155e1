/* A source yields rows, into a batch, and a checkpoint. This is all that callers see of any kind of source.
 */
#pragma once

#include "mapping/compute/spelling.h"
#include "mapping/compute/suppress/clues.h"
#include "mapping/config/config.h"
#include "mapping/timeline/catalog.h"
#include "sync/base/observer.h"
#include "sync/source/batch.h"
#include "sync/source/rejects.h"

/* How far one source has been read. The store keeps its entries as opaque pairs of key and bytes, and preview
 * starts from an empty one. */
typedef struct checkpoint checkpoint;

/* Input ids and batches take their numbers from one counter; `last_number` is the greatest ever used. */
checkpoint *checkpoint_new(uint64_t last_number);
void checkpoint_free(checkpoint *l); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(checkpoint, checkpoint_free)
uint64_t checkpoint_take_number(checkpoint *l);

ts_status checkpoint_load(checkpoint *l, str key, str entry, ts_error *err);
bool checkpoint_has_changes(const checkpoint *l);
/* Stamps what was read since the last call with `batch_number`, and hands over every entry that changed, to
 * be stored before the batch is applied. An empty entry is deleted. */
void checkpoint_save(checkpoint *l, uint64_t batch_number, void (*put)(void *context, str key, str entry),
                     void *context);

/* The store may lack rows of this batch and later ones; 0 doubts everything. Their files are read again from
 * the start, their tails withdrawn first, and a command's TAGSYNC_SINCE goes back to before them. Doubt is
 * stored in the entries, so it lasts until the input is read again. */
void checkpoint_doubt(checkpoint *l, uint64_t from_batch);
/* The store may have rows that the checkpoint does not know: a file that changes is read from the start. */
void checkpoint_forbid_resuming(checkpoint *l);
/* The only users that a checkpoint names: those given a last line that may yet be withdrawn. An array of str,
 * copied into `names`. */
GArray *checkpoint_tail_users(const checkpoint *l, arena *names);
/* Drops every mention of a user's id. */
void checkpoint_forget_user(checkpoint *l, str user);

/* After source_read: the names of input that gave rows and is not there to read again. That is files that are
 * gone or were overwritten, and streams, requests and commands. With `only_doubted`, just those in doubt,
 * which then stop being so. The caller frees the array and its strings with g_ptr_array_unref. */
GPtrArray *checkpoint_gone(checkpoint *l, bool only_doubted);
/* After source_read on an empty checkpoint `fresh`: the same names for input in `old` that `fresh` did not
 * find, neither as it was nor as the start of a longer file. */
GPtrArray *checkpoint_gone_since(const checkpoint *old, const checkpoint *fresh);
/* A *mark* for each input that the last source_read took rows from, freed likewise: a hash that tells it
 * again in hex, a space, and its name. */
GPtrArray *checkpoint_just_read(const checkpoint *l);
/* Whether the last source_read found that file, under any name, or ran that command. */
bool checkpoint_has_found(const checkpoint *l, const char *mark);
#define REQUEST_NAME "request body"
#define EARLIER_OUTPUT "earlier " /* how the name of a command's gone output starts */
bool checkpoint_doubts_requests(const checkpoint *l);
/* The paths of known files that are still where they were, freed likewise. */
GPtrArray *checkpoint_paths(const checkpoint *l, const config *c);
/* Like checkpoint_gone, with no source_read: a file is gone unless its path still leads to it. */
GPtrArray *checkpoint_gone_by_stat(const checkpoint *l, const config *c);
/* The *gaps*: input that could not be read, and has not been mended. The caller owns the array. Each is
 * {"why": words, "tags": [all that it can have set], "instead": a tag that may have its values}, of which the
 * last two may be absent. */
json_t *checkpoint_gaps(const checkpoint *l);
void checkpoint_give_up_gaps(checkpoint *l);

typedef struct {
    uint64_t input_id;
    bool is_withdrawn; /* rather than mended */
} input_release;

/* Appends what the catalog is to release once the batch has been applied. */
void checkpoint_take_releases(checkpoint *l, GArray *releases);

/* What is known of the inputs, and of their part in the batch at hand. The caller may change them. The table
 * lasts until checkpoint_end_batch. Ask for it once the source has been read; asking again fills the same one
 * anew. */
input_table *checkpoint_inputs(checkpoint *l);
void checkpoint_end_batch(checkpoint *l);
/* An input's unfinished last line has also reached this user. */
void checkpoint_add_tail(checkpoint *l, uint64_t input_id, str user);

typedef struct {
    const char *name; /* unique, and what checkpoint_withdraw takes */
    const known_input *input;
    int64_t read_us; /* 0 if it is not known */
    uint64_t repeated_rows, rejected_rows;
    const char *state;
} listed_input;

/* Oldest first. */
ts_status checkpoint_list(checkpoint *l, const config *c,
                          ts_status (*visit)(void *context, const listed_input *listed, ts_error *err),
                          void *context, ts_error *err);
/* Marks one input as withdrawn, unless a copy of it is there. Tells the observer what that leaves. */
ts_status checkpoint_withdraw(checkpoint *l, const config *c, const char *name, const observer *o,
                              ts_error *err);

typedef struct {
    const config *config;
    const source_config *source;
    checkpoint *checkpoint;

    batch *batch;
    rejects *rejects;
    const observer *observer;
    const char *const *paths; /* stand in for the source's files or command; "-" is stdin; NULL for none */
    const str *body;          /* stands in likewise: one request, in the format that its content shows */
    GHashTable *refused;      /* files that fail without being read: name to ts_error; or NULL */
    const row_clues *clues;   /* NULL unless it has events that `suppress` may read */
    spelling *names;          /* with no batch: meets the events; or NULL */
    const checkpoint *former; /* while the source is read anew for new settings; else NULL */
    bool is_following;        /* called again and again: wait for a fresh last line to be finished */
    bool skips_command;       /* not its turn yet */
} source_request;

typedef struct {
    uint64_t rows_read;
    uint64_t rows_added;    /* to the batch, by readings that were kept */
    uint64_t rows_repeated; /* in copies of known files, which are not parsed */
    uint64_t rows_skipped, rows_rejected, cells_rejected;
    int64_t first_us, last_us; /* the range of the times added; meaningless while rows_added is 0 */
    char latest_input[256];    /* the last that had rows */
    GArray *imported_tags;     /* if not NULL, gets a met_tag for each tag column */
} source_totals;

/* Adds to `totals`. When one file or the command fails, the rest is still read, the checkpoint and the batch
 * stay fit to apply, and the first failure is returned; later ones are noted. TS_ERR_STOPPED and
 * TS_ERR_SYSTEM mean that nothing may be applied. */
ts_status source_read(const source_request *request, source_totals *totals, ts_error *err);
/* Cheap: whether source_read would find any file changed, by their names, sizes and times alone. */
bool source_has_news(const config *c, const source_config *source, const checkpoint *l);
/* For `check`: appends a ts_error for each input whose start cannot be read as configured. The definitions
 * gain the tags that it has, as in a sync. */
void source_check(config *c, const source_config *source, spelling *names, GArray *problems);

/* The folder of the source's first glob, if no glob's is there; else NULL. The caller frees it with g_free.
 */
char *source_missing_folder(const config *c, const source_config *source);
