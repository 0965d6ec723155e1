#include "sync/base/credentials.h"

#include "mapping/base/path.h"
#include <errno.h>
#include <unistd.h>

const char *credentials_variable(const char *name)
{
    const char *text = g_getenv(name);
    return text && *text ? text : NULL;
}

/* In "user:12/34@host" the password's start reads as a port and the rest as a path, which messages show. */
static bool has_stray_password(GUri *uri)
{
    const char *host = g_uri_get_host(uri), *query = g_uri_get_query(uri);
    return g_uri_get_fragment(uri) || (query && strchr(query, '@')) ||
           (host && *host && (strchr(host, '@') || strchr(g_uri_get_path(uri), '@')));
}

ts_status credentials_parse_url(const char *url, const char *what, GUri **out, ts_error *err)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_QUERY, NULL);
    *out = NULL;
    if (!uri || has_stray_password(uri)) {
        error_describe(err, TS_ERR_CONFIG, "%s is not a valid URL", what);
        error_hint(err, "write SCHEME://HOST:PORT, and percent-encode any of / ? # @ %% in a password");
        return TS_ERR_CONFIG;
    }
    *out = g_steal_pointer(&uri);
    return TS_OK;
}

static ts_status find_file(const char *directory, const char *file, char **path, ts_error *err)
{
    *path = file ? path_in(directory, file) : NULL;
    if (!file || access(*path, R_OK) == 0)
        return TS_OK;
    const char *reason = strerror(errno);
    error_describe(err, TS_ERR_CONFIG, "cannot read %s", *path);
    error_cause(err, "%s", reason);
    return TS_ERR_CONFIG;
}

ts_status credentials_read_secret(const char *directory, const char *variable, const char *file, char **out,
                                  ts_error *err)
{
    *out = g_strdup(credentials_variable(variable));
    if (*out || !file)
        return TS_OK;
    g_autofree char *path = NULL, *secret = NULL;
    gsize size = 0;
    TRY(find_file(directory, file, &path, err));
    if (g_file_get_contents(path, &secret, &size, NULL))
        while (size && (secret[size - 1] == '\n' || secret[size - 1] == '\r'))
            secret[--size] = '\0';
    if (!size || strcspn(secret, "\r\n") != size)
        return error_set(err, TS_ERR_CONFIG, "%s must be a file with the secret on its only line", path);
    *out = g_steal_pointer(&secret);
    return TS_OK;
}

void credentials_hide(const char *secret, ts_error *err)
{
    if (!secret || !*secret)
        return;
    g_autoptr(GString) cause = g_string_new(err->cause);
    g_string_replace(cause, secret, "***", 0);
    error_cause(err, "%s", cause->str);
}

ts_status tls_files_find(const char *directory, const char *ca, const char *cert, const char *key,
                         tls_files *out, ts_error *err)
{
    TRY(find_file(directory, ca, &out->ca, err));
    TRY(find_file(directory, cert, &out->cert, err));
    return find_file(directory, key, &out->key, err);
}

void tls_files_free(tls_files *files)
{
    g_free(files->ca);
    g_free(files->cert);
    g_free(files->key);
}
