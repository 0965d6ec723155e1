/* What one source has read: its files, known by their content. The ledger lives in memory; the store keeps
 * its entries as opaque bytes, and preview starts from an empty one. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/config/config.h"

typedef struct ledger ledger;

/* Holders and batches take their numbers from one counter; `last_number` is the greatest ever used. */
ledger *ledger_new(uint64_t last_number);
void ledger_free(ledger *l); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ledger, ledger_free)
uint64_t ledger_take_number(ledger *l);

ts_status ledger_load(ledger *l, str key, str entry, ts_error *err);
bool ledger_has_changes(const ledger *l);
/* Stamps what was read since the last call with `batch_number`, and hands over every entry that changed, to
 * be stored before the batch is applied. An empty entry is deleted. */
void ledger_save(ledger *l, uint64_t batch_number, void (*put)(void *context, str key, str entry),
                 void *context);

/* The store may lack rows of this batch and later ones; 0 doubts everything. Their files are read again from
 * the start, their tails withdrawn first, and a command's TAGSYNC_SINCE goes back to before them. Doubt is
 * stored in the entries, so it lasts until the input is read again. */
void ledger_doubt(ledger *l, uint64_t from_batch);
/* The store may have rows that the ledger does not know: a file that changes is read from the start. */
void ledger_forbid_resuming(ledger *l);
/* The only users that a ledger names: those given a last line that may yet be withdrawn. An array of str,
 * copied into `names`. */
GArray *ledger_tail_users(const ledger *l, arena *names);
/* Drops every mention of a user's id. */
void ledger_forget_user(ledger *l, str user);

/* After source_read: the names of input that gave rows and is not there to read again. That is files that are
 * gone or were overwritten, and streams, requests and commands. With `only_doubted`, just those in doubt,
 * which then stop being so. The caller frees the array and its strings with g_ptr_array_unref. */
GPtrArray *ledger_gone(ledger *l, bool only_doubted);
/* After source_read on an empty ledger `fresh`: the same names for input in `old` that `fresh` did not find,
 * neither as it was nor as the start of a longer file. */
GPtrArray *ledger_gone_since(const ledger *old, const ledger *fresh);
/* The names of the input that the last source_read took rows from, freed likewise. */
GPtrArray *ledger_just_read(const ledger *l);
/* The paths of known files that are still where they were, freed likewise. */
GPtrArray *ledger_paths(const ledger *l, const config *c);
/* Like ledger_gone, with no source_read: a file is gone unless its path still leads to it. */
GPtrArray *ledger_gone_by_stat(const ledger *l, const config *c);
/* After source_read: {TAG: INPUT} for each tag whose column a file that is still there, or the command, once
 * had and now lacks. The caller owns it. */
json_t *ledger_lost_columns(const ledger *l);
