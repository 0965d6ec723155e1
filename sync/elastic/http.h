/* What single calls and bulk writes share: where the engine is, how to get in, and what a failure means.
 * Private to this folder. */
#pragma once

#include <curl/curl.h>

#include "sync/base/credentials.h"
#include "sync/elastic/engine.h"

typedef struct {
    char *url;           /* with no credentials and no closing slash */
    char *authorization; /* the header's value, or NULL */
    char *secret;        /* what that was made from, or NULL */
    bool is_loopback;
} http_endpoint;

/* For Amazon's request signing. */
typedef struct {
    char *scope; /* as libcurl takes it; NULL if requests are not signed */
    char *key_id, *secret_key, *session_token;
} aws_login;

/* Unchanging once read, so threads may share one. */
typedef struct {
    http_endpoint *endpoints;
    size_t endpoint_count;
    tls_files tls;
    aws_login aws;
    char *address;     /* every URL, for messages */
    ts_error unusable; /* the login or a certificate is wanting, which matters only to those who connect */
} http_settings;

/* Also starts libcurl. `out` starts zeroed; free it either way. */
ts_status http_settings_read(const engine_config *c, http_settings *out, ts_error *err);
void http_settings_free(http_settings *s);

/* Points a request at `path`, and has libcurl sign it. */
void aws_sign(CURL *curl, const aws_login *login, const char *base_url, const char *path);

/* One request at a time, over a connection that is kept. A zeroed one is ready. It must not move while in
 * use. */
typedef struct {
    CURL *curl;
    struct curl_slist *headers;
    const http_settings *settings;
    const http_endpoint *endpoint;
    buffer reply;
    size_t reply_limit;
    int status;             /* set by http_judge; 0 if no whole answer came */
    bool met_limit;         /* likewise: refused for a limit of the index */
    bool has_lost_snapshot; /* likewise: the point in time has expired, or went with its node */
    char failure[CURL_ERROR_SIZE];
} http_exchange;

typedef struct {
    const char *method, *path, *content_type;
    str body;           /* borrowed until the request ends */
    size_t reply_limit; /* bytes; 0 for the usual */
} http_request;

/* Makes `x->curl` ready to perform. `turn` picks the URL, counting round. */
void http_prepare(http_exchange *x, const http_settings *s, size_t turn, const http_request *request);
/* After the transfer: TS_OK for a 2xx, TS_ERR_UNAVAILABLE for what is worth sending again, else
 * TS_ERR_REFUSED. */
ts_status http_judge(http_exchange *x, CURLcode result, ts_error *err);
/* For a 2xx whose body makes no sense. Gives TS_ERR_UNAVAILABLE. */
ts_status http_garbled(const http_exchange *x, ts_error *err);
void http_exchange_free(http_exchange *x);

struct engine {
    const engine_config *config;
    const observer *observer;
    http_settings http;
    http_exchange exchange;
    size_t turn; /* stays on a URL for as long as it answers */
    int64_t sent_ms;
    bool is_identified, is_opensearch, is_serverless; /* set by engine_identify */
};
