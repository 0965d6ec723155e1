#include "sync/elastic/http.h"

#include "mapping/index/reply.h"
#include "sync/base/retry.h"

enum { MAX_REPLY_BYTES = 256 << 20, MAX_REFUSAL_BYTES = 1 << 20, TRANSFER_BUFFER_BYTES = 256 * 1024 };

static size_t keep_reply(char *data, size_t size, size_t count, void *context)
{
    http_exchange *x = context;
    long status = 0;
    curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &status);
    if (x->reply.size + size * count > (status / 100 == 2 ? x->reply_limit : MAX_REFUSAL_BYTES))
        return 0;
    buffer_add(&x->reply, data, size * count);
    return size * count;
}

/* libcurl verifies certificates and names, and follows no redirect, unless told otherwise. */
static void open_exchange(http_exchange *x, const tls_files *tls)
{
    CURL *curl = x->curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tagsync/" TAGSYNC_VERSION);
    /* With HTTP/2, requests in flight together would share one connection, and so one node. */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)(retry_silence_ms() / 1000));
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, x->failure);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, x);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, tls->cert);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, tls->key);
    curl_easy_setopt(curl, CURLOPT_KEYPASSWD, ""); /* or OpenSSL would ask the terminal */
    if (tls->ca) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, tls->ca);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static void add_header(http_exchange *x, const char *name, const char *text)
{
    g_autofree char *line = g_strconcat(name, ": ", text, NULL);
    x->headers = curl_slist_append(x->headers, line);
}

void http_prepare(http_exchange *x, const http_settings *s, size_t turn, const http_request *request)
{
    if (!x->curl)
        open_exchange(x, &s->tls);
    x->endpoint = &s->endpoints[turn % s->endpoint_count];
    x->settings = s;
    x->reply.size = 0;
    x->reply_limit = request->reply_limit ? request->reply_limit : MAX_REPLY_BYTES;
    x->failure[0] = '\0';
    g_autofree char *url = g_strconcat(x->endpoint->url, request->path, NULL);
    curl_easy_setopt(x->curl, CURLOPT_URL, url);
    curl_easy_setopt(x->curl, CURLOPT_PROXY, x->endpoint->is_loopback ? "" : NULL);

    curl_slist_free_all(x->headers);
    /* Some versions of libcurl would sign this header, though it only stops one from being sent. */
    x->headers = s->aws.scope ? NULL : curl_slist_append(NULL, "Expect:");
    if (s->aws.scope)
        aws_sign(x->curl, &s->aws, x->endpoint->url, request->path);
    if (s->aws.session_token)
        add_header(x, "X-Amz-Security-Token", s->aws.session_token);
    add_header(x, "Accept", "application/json");
    if (x->endpoint->authorization)
        add_header(x, "Authorization", x->endpoint->authorization);
    curl_easy_setopt(x->curl, CURLOPT_POSTFIELDS, NULL); /* or the last body would be signed */
    curl_easy_setopt(x->curl, CURLOPT_HTTPGET, 1L);
    if (request->body.size || *request->method == 'P') {
        add_header(x, "Content-Type", request->content_type);
        curl_easy_setopt(x->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(x->curl, CURLOPT_POSTFIELDS, request->body.size ? request->body.data : "");
    }
    curl_easy_setopt(x->curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(x->curl, CURLOPT_HTTPHEADER, x->headers);
}

static ts_status judge_transfer(const http_exchange *x, CURLcode result, ts_error *err)
{
    const char *url = x->endpoint->url;
    if (result == CURLE_PEER_FAILED_VERIFICATION) {
        error_describe(err, TS_ERR_REFUSED, "cannot trust the certificate of the search engine at %s", url);
        error_hint(err, "use the host name that is in the certificate, and name its authority in ca_file");
    } else if (result == CURLE_SSL_CACERT_BADFILE || result == CURLE_SSL_CERTPROBLEM) {
        error_describe(err, TS_ERR_CONFIG, "cannot load the certificates for the search engine at %s", url);
        error_hint(err, "ca_file, cert_file and key_file are PEM files, and the key has no passphrase");
    } else if (result == CURLE_WRITE_ERROR) {
        return error_set(err, TS_ERR_UNAVAILABLE, "the search engine at %s gave an answer of over %zu MB",
                         url, x->reply_limit >> 20);
    } else {
        error_describe(err, TS_ERR_UNAVAILABLE, "cannot reach the search engine at %s", url);
        if (result == CURLE_COULDNT_CONNECT || result == CURLE_COULDNT_RESOLVE_HOST)
            error_hint(err, "check that it is running, or name another in TAGSYNC_ES_URL");
        else
            error_hint(err,
                       "check whether it expects http or https, and whether it wants a client certificate");
    }
    error_cause(err, "%s", *x->failure ? x->failure : curl_easy_strerror(result));
    return err->status;
}

static const char *hint_for(const http_exchange *x, const char *reason)
{
    if (x->settings->aws.scope && (x->status == 401 || x->status == 403) && !strstr(reason, "_exception"))
        return "check aws_region, that the key is right and has not expired, and that the domain's access "
               "policy allows "
               "es:ESHttp*";
    if (strstr(reason, "es:ESHttp"))
        return "this Amazon domain wants signed requests: set aws_region";
    if (x->status == 401)
        return "give a user with TAGSYNC_ES_PASSWORD, or TAGSYNC_ES_API_KEY, or TAGSYNC_ES_TOKEN";
    if (x->status == 403 && strstr(reason, "cluster_block_exception"))
        return "lift the block on the index";
    if (x->status == 403)
        return "give this user the role in docs/connections.md: monitor on the cluster, and read, write and "
               "manage "
               "on NAME and NAME.*";
    if (strstr(reason, "data streams only"))
        return "choose a `name` that the template's pattern does not match";
    return x->status / 100 == 3 ? "redirects are not followed: give the final URL" : "";
}

/* Amazon's gateway refuses with a message, where the engine has an error. */
static char *reason_in(const buffer *body)
{
    json_auto_t *reply = json_loadb(body->data, body->size, 0, NULL);
    const json_t *error = json_object_get(reply, "error"), *message = json_object_get(reply, "message");
    return engine_error_text(error ? error : message ? message : json_object_get(reply, "Message"));
}

ts_status http_judge(http_exchange *x, CURLcode result, ts_error *err)
{
    long status = 0;
    x->status = 0;
    x->met_limit = x->has_lost_snapshot = false;
    curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &status);
    /* A refusal may come, and the connection close, before the whole request has been sent. */
    if (result != CURLE_OK && status < 400)
        return judge_transfer(x, result, err);
    x->status = (int)status;
    if (status / 100 == 2)
        return TS_OK;
    g_autofree char *reason = reason_in(&x->reply);
    x->has_lost_snapshot =
        strstr(reason, "No search context found") || strstr(reason, "search_context_missing");
    const bool is_passing = (status == 408 || status == 429 || status >= 500) && !x->has_lost_snapshot;
    error_describe(err, is_passing ? TS_ERR_UNAVAILABLE : TS_ERR_REFUSED,
                   "the search engine at %s %s (HTTP %ld)", x->endpoint->url,
                   is_passing ? "is unavailable" : "refused a request", status);

    /* The engine gives these the type of any bad argument, so only its own words tell. */
    x->met_limit = status == 400 && strstr(reason, "Limit of");
    error_cause(err, "%s", reason);
    error_hint(err, "%s", hint_for(x, reason));
    if (x->endpoint->authorization)
        credentials_hide(strchr(x->endpoint->authorization, ' ') + 1, err);
    credentials_hide(x->endpoint->secret, err);
    credentials_hide(x->settings->aws.session_token, err);
    return err->status;
}

ts_status http_garbled(const http_exchange *x, ts_error *err)
{
    return error_set(err, TS_ERR_UNAVAILABLE,
                     "the search engine at %s gave an incomplete or unreadable answer", x->endpoint->url);
}

void http_exchange_free(http_exchange *x)
{
    curl_easy_cleanup(x->curl);
    curl_slist_free_all(x->headers);
    buffer_free(&x->reply);
}
