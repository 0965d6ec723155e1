/* Reads what lets a connection in: server URLs, secrets and certificate files. No error quotes a secret or a
 * URL, which may hold one. */
#pragma once

#include "mapping/base/buffer.h"
#include "mapping/base/error.h"

/* A variable's value; NULL if it is unset or empty. */
const char *credentials_variable(const char *name);
/* `what` names the setting in messages. The user and password of the result are decoded. */
ts_status credentials_parse_url(const char *url, const char *what, GUri **out, ts_error *err);
/* From the variable, or else the file (which may be NULL) less its line end. `*out` is NULL if neither is
 * given; the caller frees it with g_free. */
ts_status credentials_read_secret(const char *directory, const char *variable, const char *file, char **out,
                                  ts_error *err);
/* Replaces the secret, which may be NULL, wherever a server has echoed it into the error's cause. */
void credentials_hide(const char *secret, ts_error *err);

/* Absolute paths, or NULL. */
typedef struct {
    char *ca, *cert, *key;
} tls_files;

/* Fails if one that is given cannot be read. Free `out` either way. */
ts_status tls_files_find(const char *directory, const char *ca, const char *cert, const char *key,
                         tls_files *out, ts_error *err);
void tls_files_free(tls_files *files);
