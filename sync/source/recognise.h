/* Knows a file again by its content, whatever its name and compression. */
#pragma once

#include "sync/source/feed.h"
#include "sync/source/ledger.h"

typedef struct {
    ledger_entry *entry; /* NULL for a file that is new */
    bool is_copy;       /* the file is just what the entry is or was, and the entry's own file is there too */
    bool has_same_tail; /* what follows the prefix starts with the entry's tail */
    bool is_same;       /* and nothing follows that */
} recognition;

/* Moves the feed, which is at its start, through the longest of the candidates (ledger_entry *)
 * that the file starts with. Those that are claimed can only be copied. */
ts_status recognise(feed *f, const char *name, GPtrArray *candidates, recognition *out, ts_error *err);
/* The same for one entry of a file that has only grown, comparing just both ends of its prefix. */
ts_status recognise_grown(feed *f, const char *name, ledger_entry *e, recognition *out, ts_error *err);
