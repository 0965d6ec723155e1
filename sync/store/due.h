/* Finds the users whose tags the clock can change, without a scan. A partition keeps one packed list for each
 * hour: about a dozen bytes a user, where a sorted set would take a hundred. Private to this folder. */
#pragma once

#include "sync/store/backend.h"

typedef struct {
    int64_t hour, due_us; /* NEVER_US only names an hour to be rewritten */
    str user;
} due_entry;

/* The changes of one step. A zeroed one is empty and ready. */
typedef struct {
    VECTOR(due_entry) entries;
    text_table moved;
    operations reads;
    buffer list;
} due_edit;

void due_edit_clear(due_edit *edit);
void due_edit_free(due_edit *edit);
/* Borrows the user. Either time may be NEVER_US. */
void due_move(due_edit *edit, str user, int64_t old_us, int64_t new_us);
/* Adds the edit's writes to a step's commands, and lowers *next_due_us to match. With `recounts` it is worked
 * out afresh, exactly for the hours up to the clock's. */
ts_status due_write(due_edit *edit, store *s, unsigned partition, bool recounts, int64_t clock_us,
                    operations *step, int64_t *next_due_us, ts_error *err);
