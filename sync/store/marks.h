/* Named sets of users kept in the store, such as the members of an audience at its last export.
 * `forget` takes a user out of all of them. */
#pragma once

#include "sync/workspace.h"

/* One comparison of a set with its next members, in bounded memory. */
typedef struct marks_update marks_update;

ts_status marks_begin(workspace *w, const char *name, marks_update **out, ts_error *err);
/* Names one of the next members, once. `payload` is copied, and handed back if the user has entered. */
ts_status marks_add(marks_update *u, str user, str payload, ts_error *err);
/* Visits who entered, and who left (with an empty payload). Changes nothing that a later comparison sees. */
ts_status marks_compare(marks_update *u,
                        ts_status (*visit)(void *context, str user, bool entered, str payload, ts_error *err),
                        void *context, ts_error *err);
/* Makes the next members the set, all at once. Refused if another update of this name began meanwhile. */
ts_status marks_commit(marks_update *u, ts_error *err);
void marks_free(marks_update *u); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(marks_update, marks_free)

/* For `forget`: adds to a step's commands those that take a partition's users out of every set. */
ts_status marks_drop_users(workspace *w, unsigned partition, const str *users, size_t count,
                           redis_commands *step, ts_error *err);
