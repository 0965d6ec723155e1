/* Reads the engine's URLs and credentials. The environment beats the *_file settings, which beat the URL. */
#include "sync/elastic/http.h"

#include <pthread.h>

typedef enum { LOGIN_BASIC, LOGIN_API_KEY, LOGIN_TOKEN, LOGIN_KINDS } login_kind;

typedef struct {
    login_kind kind;
    char *secret; /* NULL if neither a variable nor a file gives one */
} login;

static ts_status read_login(const engine_config *c, login *out, ts_error *err)
{
    const struct {
        const char *variable, *file;
    } ways[LOGIN_KINDS] = {
        [LOGIN_BASIC] = {"TAGSYNC_ES_PASSWORD", c->password_file},
        [LOGIN_API_KEY] = {"TAGSYNC_ES_API_KEY", c->api_key_file},
        [LOGIN_TOKEN] = {"TAGSYNC_ES_TOKEN", c->token_file},
    };
    int best_rank = 0, ties = 0;
    for (login_kind kind = 0; kind < LOGIN_KINDS; kind++) {
        const int rank = credentials_variable(ways[kind].variable) ? 2 : ways[kind].file != NULL;
        if (rank > best_rank) {
            best_rank = rank;
            out->kind = kind;
            ties = 0;
        } else if (rank && rank == best_rank) {
            ties++;
        }
    }
    if (ties)
        return error_set(err, TS_ERR_CONFIG,
                         "the search engine takes only one of a password, an API key and a token, but %s",
                         best_rank == 2 ? "several of TAGSYNC_ES_PASSWORD, _API_KEY and _TOKEN are set"
                                        : "several of password_file, api_key_file and token_file are given");
    return credentials_read_secret(c->directory, ways[out->kind].variable, ways[out->kind].file, &out->secret,
                                   err);
}

static char *encode_header(const char *scheme, const char *credentials)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)credentials, strlen(credentials));
    return g_strconcat(scheme, " ", encoded, NULL);
}

/* For what goes into a header. Strips the text. */
static ts_status check_word(char *text, const char *what, ts_error *err)
{
    for (const char *at = g_strstrip(text); *at; at++)
        if (!g_ascii_isgraph(*at))
            return error_set(err, TS_ERR_CONFIG, "the search engine's %s is not one word of ASCII", what);
    return TS_OK;
}

static ts_status authorise(const engine_config *c, const login *given, GUri *uri, http_endpoint *out,
                           ts_error *err)
{
    const char *user = g_uri_get_user(uri) && *g_uri_get_user(uri) ? g_uri_get_user(uri) : c->user;
    out->secret = g_strdup(given->secret ? given->secret : g_uri_get_password(uri));
    if (given->kind == LOGIN_BASIC) {
        if (!user && !out->secret)
            return TS_OK;
        if (!user || !out->secret) {
            error_describe(err, TS_ERR_CONFIG, "the search engine has a %s but no %s",
                           user ? "user" : "password", user ? "password" : "user");
            error_hint(err, "give `user`, and the password in TAGSYNC_ES_PASSWORD or password_file");
            return TS_ERR_CONFIG;
        }
        g_autofree char *pair = g_strconcat(user, ":", out->secret, NULL);
        out->authorization = encode_header("Basic", pair);
        return TS_OK;
    }
    TRY(check_word(out->secret, "API key or token", err));
    if (given->kind == LOGIN_API_KEY && strchr(out->secret, ':'))
        out->authorization = encode_header("ApiKey", out->secret);
    else
        out->authorization =
            g_strconcat(given->kind == LOGIN_TOKEN ? "Bearer " : "ApiKey ", out->secret, NULL);
    return TS_OK;
}

/* `user` and a password stand for the key's id and its secret, and beat Amazon's own variables. */
static ts_status read_aws_login(const engine_config *c, const login *given, aws_login *out, ts_error *err)
{
    const bool is_own = c->user || given->secret;
    out->scope = g_strdup_printf("aws:amz:%s:es", c->aws_region);
    out->key_id = g_strdup(is_own ? c->user : credentials_variable("AWS_ACCESS_KEY_ID"));
    out->secret_key = g_strdup(is_own ? given->secret : credentials_variable("AWS_SECRET_ACCESS_KEY"));
    out->session_token = g_strdup(is_own ? NULL : credentials_variable("AWS_SESSION_TOKEN"));
    if (is_own && (given->kind != LOGIN_BASIC || !out->key_id || !out->secret_key)) {
        error_describe(err, TS_ERR_CONFIG, "aws_region is set beside %s",
                       given->kind != LOGIN_BASIC ? "an API key or a token"
                       : c->user                  ? "a user with no password"
                                                  : "a password with no user");
        error_hint(err, "remove that to sign with AWS_ACCESS_KEY_ID, or give the key's id as `user` and its "
                        "secret as the password");
        return TS_ERR_CONFIG;
    }
    if (!out->key_id || !out->secret_key) {
        error_describe(err, TS_ERR_CONFIG, "aws_region is set, but there is no access key to sign with");
        error_hint(err, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
        return TS_ERR_CONFIG;
    }
    TRY(check_word(out->key_id, "access key id", err));
    TRY(check_word(out->secret_key, "secret key", err));
    return out->session_token ? check_word(out->session_token, "session token", err) : TS_OK;
}

static ts_status read_endpoint(const engine_config *c, const char *url, const char *what, const login *given,
                               http_endpoint *out, ts_error *unusable, ts_error *err)
{
    g_autoptr(GUri) uri = NULL;
    TRY(credentials_parse_url(url, what, &uri, err));
    const char *scheme = g_uri_get_scheme(uri), *host = g_uri_get_host(uri);
    if ((!g_str_equal(scheme, "http") && !g_str_equal(scheme, "https")) || !host || !*host ||
        g_uri_get_query(uri))
        return error_set(err, TS_ERR_CONFIG,
                         "%s must be http://HOST:PORT or https://HOST:PORT, with an optional path", what);
    out->url = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO);
    for (size_t size = strlen(out->url); out->url[size - 1] == '/';)
        out->url[--size] = '\0';
    out->is_loopback = !g_ascii_strcasecmp(host, "localhost") || g_str_has_suffix(host, ".localhost") ||
                       g_str_equal(host, "::1") ||
                       (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
    if (unusable->status == TS_OK && !c->aws_region)
        authorise(c, given, uri, out, unusable);
    return TS_OK;
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

ts_status http_settings_read(const engine_config *c, http_settings *out, ts_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    const char *override = credentials_variable("TAGSYNC_ES_URL");
    const char *what = override ? "TAGSYNC_ES_URL" : "the elasticsearch setting";
    g_auto(GStrv) urls =
        override ? g_regex_split_simple(",\\s*(?=https?://)", override, 0, 0) : g_strdupv((char **)c->urls);
    login given = {0};
    if (read_login(c, &given, &out->unusable) == TS_OK)
        tls_files_find(c->directory, c->ca_file, c->cert_file, c->key_file, &out->tls, &out->unusable);
    if (c->aws_region && out->unusable.status == TS_OK)
        read_aws_login(c, &given, &out->aws, &out->unusable);
    G_GNUC_UNUSED g_autofree char *owned = given.secret;
    g_autoptr(GString) address = g_string_new(NULL);
    out->endpoint_count = g_strv_length(urls);
    out->endpoints = g_new0(http_endpoint, out->endpoint_count);
    for (size_t i = 0; i < out->endpoint_count; i++) {
        TRY(read_endpoint(c, urls[i], what, &given, &out->endpoints[i], &out->unusable, err));
        g_string_append_printf(address, "%s%s", i ? ", " : "", out->endpoints[i].url);
    }
    out->address = g_strdup(address->str);
    return TS_OK;
}

void http_settings_free(http_settings *s)
{
    for (size_t i = 0; i < s->endpoint_count; i++) {
        g_free(s->endpoints[i].url);
        g_free(s->endpoints[i].authorization);
        g_free(s->endpoints[i].secret);
    }
    g_free(s->endpoints);
    g_free(s->address);
    g_free(s->aws.scope);
    g_free(s->aws.key_id);
    g_free(s->aws.secret_key);
    g_free(s->aws.session_token);
    tls_files_free(&s->tls);
}
