/* Finds the users whose tags the clock can change, without a scan. A partition keeps one packed list for each
 * hour: about a dozen bytes a user, where a sorted set would take a hundred. */
#pragma once

#include "sync/store/keys.h"

typedef struct {
    int64_t hour, due_us; /* NEVER_US only names an hour to be rewritten */
    str user;
} due_entry;

/* The changes of one step. A zeroed one is empty and ready. */
typedef struct {
    VECTOR(due_entry) entries;
    text_table moved;
    redis_commands reads;
    buffer list;
} due_edit;

void due_edit_clear(due_edit *edit);
void due_edit_free(due_edit *edit);
/* Borrows the user. Either time may be NEVER_US. */
void due_move(due_edit *edit, str user, int64_t old_us, int64_t new_us);
/* Adds the edit's writes to a step's commands, and lowers *next_due_us to match. With `recounts` it is worked
 * out afresh, exactly for the hours up to the clock's. */
ts_status due_write(due_edit *edit, workspace *w, unsigned partition, bool recounts, int64_t clock_us,
                    redis_commands *step, int64_t *next_due_us, ts_error *err);

/* Appends the users due by the clock, which borrow from `replies`. */
ts_status due_list(workspace *w, unsigned partition, int64_t clock_us, redis_commands *replies,
                   user_list *users, ts_error *err);
