/* Rows and cells that could not be read. The first few are noted; all wait in a temporary file until the run
 * keeps them, as JSON lines with file, line, cause and the row, in a file that only its owner can read. */
#pragma once

#include "mapping/config/config.h"
#include "sync/base/observer.h"

#define REJECTS_DRAFT_SUFFIX ".new" /* of the file while it is being rewritten */

typedef struct rejects rejects;

rejects *rejects_new(const config *c, const observer *o);
void rejects_free(rejects *r); /* accepts NULL; drops what was not kept */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rejects, rejects_free)

typedef struct {
    const char *source, *file;
    uint64_t line;
    str row;
    const char *field; /* whose cell alone was rejected, from an event that counts; or NULL */
    str user;          /* canonical; empty if unknown */
    bool is_malformed; /* so `user` may be wrong */
    const ts_error *why;
} rejected_row;

/* Any thread may add. */
ts_status rejects_add(rejects *r, const rejected_row *row, ts_error *err);
/* Ends one reading: notes the first of its rows, or drops them all if the reading is discarded. */
ts_status rejects_settle(rejects *r, bool is_discarded, ts_error *err);

/* Sets erased[i] for each of the canonical ids that has been erased. */
typedef ts_status (*erased_test)(void *context, const str *users, size_t count, bool *erased, ts_error *err);
/* Adds the waiting rows to the rejects file, once each however often they are read, less those of erased
 * users. */
ts_status rejects_keep(rejects *r, erased_test test, void *context, ts_error *err);
/* Appends the rows that are known to be this user's to the array. Others may hold other people's data. */
ts_status rejects_find(const config *c, str user, json_t *rows, ts_error *err);
/* Removes the rows of these users from the file, and rows of no known user that contain one of the ids. */
ts_status rejects_forget(const config *c, const str *users, size_t count, ts_error *err);
/* Removes one source's rows, or with NULL the whole file. */
ts_status rejects_clear(const config *c, const char *source, ts_error *err);
/* The caller frees it with g_free. */
char *rejects_path(const config *c);
