/* One HTTP request, as a route's handler sees it. */
#pragma once

#include <microhttpd.h>

#include "sync/server/deadlines.h"
#include "sync/server/lookups.h"
#include "sync/server/routes.h"
#include "sync/server/server.h"

enum { STATUS_CLASS_SIZE = 100, STATUS_CLASSES = 6 };

/* What all connections share. */
typedef struct {
    const server_options *options;
    guard guard;
    pool *pool;
    lookups lookups;
    deadlines deadlines;

    /* Counts for Prometheus. */
    _Atomic uint64_t replies[STATUS_CLASSES]; /* by the first digit of the status */
    _Atomic int64_t connections;
    _Atomic uint64_t rows_posted, rows_rejected;
} service;

/* Answers the requests that come to a listening socket. NULL if it cannot. */
struct MHD_Daemon *service_start(service *s, int socket);

/* A connection has one, and uses it again for each of its requests. */
struct request {
    service *service;
    struct MHD_Connection *connection;
    deadline *deadline;

    const route *route;
    const char *path;  /* as sent, with its escapes */
    const char *name;  /* what stood for the {placeholder} of the route's path, decoded; else NULL */
    bool takes_chunks; /* HTTP/1.1 */
    buffer body;
    json_t *parameters; /* checked against the route's, each of its own JSON type; NULL if there are none */
    request_worker *worker; /* if the route needs one */
    arena memory;           /* lasts until the reply has been sent */

    unsigned status; /* 0 leaves it to the handler's result */
    struct MHD_Response *response;
    struct stream *stream;
};

/* Undoes percent escapes into the request's memory. Fails unless the result is UTF-8 with no NUL. */
ts_status request_decode(request *r, str escaped, const char **out, ts_error *err);
/* Takes the parameters from the query and, for a route with a JSON body, from that too. */
ts_status request_read_parameters(request *r, ts_error *err);

/* A parameter's value, or NULL. */
const char *request_text(const request *r, const char *name);
bool request_switch(const request *r, const char *name);
/* Leaves `*out` alone if the parameter was not given. */
ts_status request_number(const request *r, const char *name, int64_t least, int64_t most, int64_t *out,
                         ts_error *err);

typedef struct {
    str *ids; /* canonical; NULL if the parameter was not given, which is not the same as an empty list */
    size_t count;
} given_users;

ts_status request_users(request *r, const char *name, given_users *out, ts_error *err);
/* The same as a set, for the caller to free. Leaves `*out` alone if the parameter was not given. */
ts_status request_id_set(request *r, const char *name, id_set **out, ts_error *err);
/* The canonical id for one that the client gave. */
ts_status request_user(const char *text, str *user, ts_error *err);
