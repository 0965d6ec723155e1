/* tagsync as a library: push tags computed elsewhere, get a profile, walk an audience.
 *
 * Build with `pkg-config --cflags --libs tagsync`. Every call blocks, borrows its arguments for that call
 * only, and fills in `err` unless it returns TS_OK. The library never prints or exits. With libcurl before
 * 7.87, ignore SIGPIPE if the search engine is reached over TLS. */
#ifndef TAGSYNC_CLIENT_H
#define TAGSYNC_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tagsync/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One tagsync.yaml and its servers. Use a client from one thread at a time; any number can be open. */
typedef struct ts_client ts_client;

/* Reads and checks the file, and connects to neither server yet. The environment overrides the file as it
 * does for the program. On success the caller owns `*out`; on failure `*out` is NULL. */
ts_status ts_client_open(const char *config_path, ts_client **out, ts_error *err);
/* Accepts NULL. */
void ts_client_free(ts_client *client);

/* Hears what the program would print as a warning, such as why a row was rejected or that the index is
 * behind the store. It may be called on any thread, but only during a call on this client. */
typedef void (*ts_note_handler)(void *context, const char *message);
void ts_client_on_note(ts_client *client, ts_note_handler handler, void *context);

typedef struct {
    uint64_t rows_new, rows_repeated, rows_skipped, rows_rejected;
    uint64_t cells_rejected; /* values that do not fit their field or tag; the rest of their rows is kept */
    uint64_t documents_written, documents_pending, documents_parked;
    bool is_stored; /* Redis has the rows: even after a failure, the next sync delivers them */
} ts_push_result;

/* Syncs `rows`, which is CSV with a header or JSON Lines, as one file of the named source, usually one of
 * `kind: tags`. Returns once the documents are searchable, so send many rows a call. After a failure it is
 * safe to send them again. TS_ERR_DATA means that some rows, cells or documents were rejected and the rest
 * went through. `result` may be NULL, and is filled in on failure too. */
ts_status ts_client_push(ts_client *client, const char *source, const char *rows, size_t size,
                         ts_push_result *result, ts_error *err);

/* Gives the user's document as one line of JSON, which the caller releases with free(). On failure, which is
 * TS_ERR_NOT_FOUND for a user with no document, `*json` is NULL. */
ts_status ts_client_get(ts_client *client, const char *user_id, char **json, ts_error *err);

/* `user_id` is valid during the call. Returning false ends the walk with TS_ERR_STOPPED. */
typedef bool (*ts_member_visitor)(void *context, const char *user_id);

/* Visits each member once, in no order, leaving out suppressed users. `condition` may be the name of an
 * audience, or NULL for everyone. The visitor runs on one thread at a time, not always the caller's, and must
 * not use this client. Only TS_OK means that the list was complete. TS_ERR_REFUSED, before any visit, while
 * input that may have unsubscriptions has not been read. */
ts_status ts_client_walk(ts_client *client, const char *condition, ts_member_visitor visit, void *context,
                         ts_error *err);

#ifdef __cplusplus
}
#endif

#endif
