/* What follows for a file from the content that its path had before. */
#pragma once

#include "mapping/base/hash.h"
#include "sync/source/ledger.h"
#include "sync/source/recognise.h"

/* The last file with rows that had this path, or NULL. */
ledger_entry *ledger_at_path(const ledger *l, const char *name);

/* What stands for a path or a stream in the entries of imported tags. */
static inline uint32_t origin_of_name(const char *name)
{
    return (uint32_t)hash_str(str_of(name)) | 1;
}

/* For a table of tags, before it is read: gives the reading its origin, the path's earlier dumps, and the
 * time at which it failed. `known` is what its content was recognised as. */
void path_describe_reading(const ledger *l, const char *name, recognition known, reading *from);

/* Whether an undated table has been read before under another path, or in an entry of `index` that is older.
 */
bool entry_has_older_twin(const ledger_entry *e, GHashTable *index);

/* Whether this ledger, which may be NULL, knows the file as it is now, and took its present date for no news.
 */
bool path_was_no_news(const ledger *l, const char *name, file_stamp stamp);

/* For a new entry, once its rows are recorded: takes over from the one that it has replaced. */
void entry_succeed(ledger_entry *e, ledger_entry *before, const source_config *source, bool remembers_id);
