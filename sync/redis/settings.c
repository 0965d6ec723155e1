#include "sync/redis/settings.h"

enum { DEFAULT_PORT = 6379 };

static ts_status refuse_url(const char *what, const char *problem, ts_error *err)
{
    error_describe(err, TS_ERR_CONFIG, "%s %s", what, problem);
    error_hint(err, "write redis://HOST:PORT/DATABASE, rediss:// for TLS, or unix:///PATH?db=DATABASE");
    return TS_ERR_CONFIG;
}

static ts_status read_place(GUri *uri, const char *what, redis_settings *s, ts_error *err)
{
    const char *scheme = g_uri_get_scheme(uri), *host = g_uri_get_host(uri), *path = g_uri_get_path(uri);
    const char *query = g_uri_get_query(uri), *database = "";
    const bool has_host = host && *host;
    s->uses_tls = g_str_equal(scheme, "rediss");
    if (g_str_equal(scheme, "unix") && !has_host && *path == '/') {
        s->host = g_strdup(path);
    } else if ((s->uses_tls || g_str_equal(scheme, "redis")) && has_host) {
        s->host = g_strdup(host);
        s->port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : DEFAULT_PORT;
        database = *path ? path + 1 : path;
    } else {
        return refuse_url(what, "does not name a Redis server", err);
    }
    if (query && (*database || !g_str_has_prefix(query, "db=")))
        return refuse_url(what, "has a parameter that is not understood", err);
    if (query)
        database = query + strlen("db=");
    guint64 number = 0;
    if (*database && !g_ascii_string_to_unsigned(database, 10, 0, INT_MAX, &number, NULL))
        return refuse_url(what, "has a database that is not a number", err);
    s->database = (int)number;
    s->address = g_uri_join(G_URI_FLAGS_ENCODED_QUERY, scheme, NULL, has_host ? host : "",
                            s->port ? s->port : -1, path, query, NULL);
    return TS_OK;
}

static ts_status read_login(const redis_config *c, GUri *uri, redis_settings *s, ts_error *err)
{
    const char *user = g_uri_get_user(uri);
    TRY(credentials_read_secret(c->directory, "TAGSYNC_REDIS_PASSWORD", c->password_file, &s->password, err));
    if (!s->password)
        s->password = g_strdup(g_uri_get_password(uri));
    s->user = g_strdup(user && *user ? user : c->user);
    return tls_files_find(c->directory, c->ca_file, c->cert_file, c->key_file, &s->tls, err);
}

ts_status redis_settings_read(const redis_config *c, redis_settings *out, ts_error *err)
{
    const char *url = credentials_variable("TAGSYNC_REDIS_URL");
    const char *what = url ? "TAGSYNC_REDIS_URL" : "the redis setting";
    g_autoptr(GUri) uri = NULL;
    TRY(credentials_parse_url(url ? url : c->url, what, &uri, err));
    TRY(read_place(uri, what, out, err));

    if (!out->uses_tls && !url && (c->ca_file || c->cert_file))
        return refuse_url(what, "has certificates but a URL without TLS", err);
    read_login(c, uri, out, &out->unusable);
    return TS_OK;
}

void redis_settings_free(redis_settings *s)
{
    g_free(s->host);
    g_free(s->user);
    g_free(s->password);
    g_free(s->address);
    tls_files_free(&s->tls);
}
