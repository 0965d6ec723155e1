/* Who may ask what. Profiles are personal data, so every doubt is a refusal. Threads may share a guard. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "mapping/base/error.h"

#define READ_TOKEN_VARIABLE "TAGSYNC_READ_TOKEN"
#define WRITE_TOKEN_VARIABLE "TAGSYNC_WRITE_TOKEN"

typedef enum {
    ACCESS_READ,  /* the read token; if none is set, root or the server's own account */
    ACCESS_WRITE, /* the write token, always */
    ACCESS_PUBLIC /* holds no data */
} access_level;

/* Each may be NULL. A file beats its variable. */
typedef struct {
    const char *read_token_file, *write_token_file;
    const char *hosts; /* further names that clients use for the server, with commas between */
} guard_options;

enum { TOKEN_DIGEST_BYTES = 32 };

typedef struct {
    bool is_set;
    uint8_t digest[TOKEN_DIGEST_BYTES];
} token;

typedef struct {
    token read, write;
    char **hosts;
} guard;

/* Reads the tokens. Fails with TS_ERR_CONFIG if the server could be reached from afar without one. */
ts_status guard_init(guard *g, const guard_options *options, const char *address, bool is_loopback,
                     ts_error *err);
void guard_clear(guard *g);

/* A request's headers; NULL where absent. */
typedef struct {
    const char *host, *origin, *fetch_site, *authorization;
    bool is_owner; /* as peer.h tells it; only needed when there is no read token */
} credentials;

/* Fails with TS_ERR_REFUSED, and sets `*http_status` to 401 if a token would help, else to 403. */
ts_status guard_admit(const guard *g, const credentials *given, access_level needed, unsigned *http_status,
                      ts_error *err);
