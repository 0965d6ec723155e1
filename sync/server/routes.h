/* The one table of routes, which dispatches requests, checks their parameters and generates the OpenAPI
 * document. */
#pragma once

#include "sync/server/guard.h"
#include "sync/server/pool.h"

typedef struct request request;

typedef enum { PARAMETER_TEXT, PARAMETER_NUMBER, PARAMETER_SWITCH, PARAMETER_LIST } parameter_kind;

typedef struct {
    const char *name;
    parameter_kind kind;
    bool is_required;
    const char *help;
} parameter;

typedef enum { USES_NOTHING, USES_WORKSPACE, USES_VIEW } route_needs;
enum { ROUTE_PARAMETER_GROUPS = 4 };

typedef struct {
    const char *method, *path; /* the path may have one {placeholder}, which stands for one segment */
    const char *id;            /* its operationId; NULL for the page's files, which are no part of the API */
    const char *summary;
    const parameter *parameters[ROUTE_PARAMETER_GROUPS]; /* each group ends with a zeroed one */
    bool also_posts;     /* a GET whose parameters may instead be POSTed as JSON, since they can be long */
    const char *schema;  /* of a JSON reply, in web/schemas.json */
    const char *replies; /* instead, the other media types that it answers with; spaces between */
    const char *accepts; /* the media types of a body that is data */
    access_level access;
    route_needs needs;
    queue_kind queue;
    /* Answers through reply.h, or fails. */
    ts_status (*handle)(request *r, ts_error *err);
} route;

/* Ends with a zeroed one. */
extern const route ROUTES[];

/* NULL if there is none. `*name` is what stood for the placeholder, still escaped. */
const route *routes_find(const char *method, const char *path, str *name);
/* The methods that the path takes, as an Allow header has them. The caller frees the text. */
char *routes_methods(const char *path);
/* Counts through all the groups; NULL after the last. */
const parameter *route_parameter(const route *r, size_t index);
/* NULL if there is none. Of two with one name, the earlier group's holds. */
const parameter *route_find_parameter(const route *r, const char *name);
