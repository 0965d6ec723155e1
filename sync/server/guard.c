/* Three checks keep other people, and other sites' pages in the user's own browser, away from the data:
 *
 *   Host    a page that points its own name at 127.0.0.1 still sends that name
 *   Origin  a page elsewhere that calls us by our name sends its origin, or at least Sec-Fetch-Site
 *   token   everything else, unless there is none and the client is root or the server's own account;
 *           only digests are kept, and they are compared in constant time */
#include "sync/server/guard.h"

#include <arpa/inet.h>
#include <microhttpd.h>

#include "mapping/base/str.h"

enum { TOKEN_MIN_BYTES = 16, HOST_MAX_BYTES = 255 };

static token token_of(str text)
{
    token t = {.is_set = true};
    gsize size = sizeof t.digest;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)text.data, (gssize)text.size);
    g_checksum_get_digest(sum, t.digest, &size);
    return t;
}

static bool tokens_match(const token *a, const token *b)
{
    uint8_t difference = 0;
    for (size_t i = 0; i < sizeof a->digest; i++)
        difference |= a->digest[i] ^ b->digest[i];
    return a->is_set && b->is_set && difference == 0;
}

static ts_status token_load(const char *file, const char *variable, token *out, ts_error *err)
{
    g_autofree char *content = NULL;
    g_autoptr(GError) failure = NULL;
    if (file && !g_file_get_contents(file, &content, NULL, &failure)) {
        error_describe(err, TS_ERR_CONFIG, "cannot read the token file %s", file);
        error_cause(err, "%s", failure->message);
        return TS_ERR_CONFIG;
    }
    const char *given = file ? content : g_getenv(variable);
    if (!given || (!file && !*given))
        return TS_OK;
    const str text = str_trim(str_of(given));
    bool is_usable = text.size >= TOKEN_MIN_BYTES;
    for (size_t i = 0; i < text.size; i++)
        is_usable = is_usable && g_ascii_isgraph(text.data[i]);
    if (!is_usable) {
        error_describe(err, TS_ERR_CONFIG,
                       "the token in %s must be %d or more ASCII characters, with no spaces",
                       file ? file : variable, TOKEN_MIN_BYTES);
        error_hint(err, "make one with: openssl rand -hex 24");
        return TS_ERR_CONFIG;
    }
    *out = token_of(text);
    return TS_OK;
}

ts_status guard_init(guard *g, const guard_options *options, const char *address, bool is_loopback,
                     ts_error *err)
{
    TRY(token_load(options->read_token_file, READ_TOKEN_VARIABLE, &g->read, err));
    TRY(token_load(options->write_token_file, WRITE_TOKEN_VARIABLE, &g->write, err));
    if (tokens_match(&g->read, &g->write))
        return error_set(err, TS_ERR_CONFIG, "the write token must differ from the read token");
    /* A further name means a proxy in front, which reaches as far as another address does. */
    if (!g->read.is_set && (!is_loopback || options->hosts)) {
        error_describe(err, TS_ERR_CONFIG, "serving %s needs a read token",
                       is_loopback ? options->hosts : address);
        error_cause(err, "other machines could read every profile");
        error_hint(err, "set " READ_TOKEN_VARIABLE ", or give --read-token-file");
        return TS_ERR_CONFIG;
    }
    g->hosts = g_strsplit(options->hosts ? options->hosts : "", ",", -1);
    for (char **host = g->hosts; *host; host++)
        g_strstrip(*host);
    return TS_OK;
}

void guard_clear(guard *g)
{
    g_strfreev(g->hosts);
}

/* `header` is NAME, [IPV6], or either with :PORT. The port is free, since a tunnel may change it. */
static bool host_is_ours(const guard *g, const char *header)
{
    char name[HOST_MAX_BYTES + 1];
    const bool is_bracketed = *header == '[';
    const size_t size = strcspn(header + is_bracketed, is_bracketed ? "]" : ":");
    g_strlcpy(name, header + is_bracketed, MIN(size + 1, sizeof name));

    /* Nobody can repoint a numeric address. Without a token, only loopback's can be meant for us. */
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, name, &v4) == 1)
        return g->read.is_set || ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, name, &v6) == 1)
        return g->read.is_set || IN6_IS_ADDR_LOOPBACK(&v6);
    for (char **host = g->hosts; *host; host++)
        if (g_ascii_strcasecmp(name, *host) == 0)
            return true;
    return g_ascii_strcasecmp(name, "localhost") == 0;
}

static bool comes_from_elsewhere(const credentials *given, access_level needed)
{
    if (given->origin) {
        const char *authority = strstr(given->origin, "://");
        if (!authority || g_ascii_strcasecmp(authority + strlen("://"), given->host) != 0)
            return true;
    }
    /* A link from elsewhere may open the page, but an image or a frame there may not probe the data. */
    return needed != ACCESS_PUBLIC && given->fetch_site && !g_str_equal(given->fetch_site, "same-origin") &&
           !g_str_equal(given->fetch_site, "none");
}

static bool carries(const char *authorization, const token *expected)
{
    const str scheme = STR("Bearer ");
    if (!authorization || g_ascii_strncasecmp(authorization, scheme.data, scheme.size) != 0)
        return false;
    const token given = token_of(str_trim(str_of(authorization + scheme.size)));
    return tokens_match(&given, expected);
}

ts_status guard_admit(const guard *g, const credentials *given, access_level needed, unsigned *http_status,
                      ts_error *err)
{
    const token *expected = needed == ACCESS_WRITE ? &g->write : &g->read;
    unsigned refusal = MHD_HTTP_FORBIDDEN;
    if (!given->host || !host_is_ours(g, given->host)) {
        error_describe(err, TS_ERR_REFUSED, "the Host header does not name this server");
        error_hint(err, "use its address, or start it with --allow-host NAME");
    } else if (comes_from_elsewhere(given, needed)) {
        error_describe(err, TS_ERR_REFUSED, "pages from another origin may not use this server");
    } else if (needed == ACCESS_WRITE && !expected->is_set) {
        error_describe(err, TS_ERR_REFUSED,
                       "this server has no write token, so it neither writes nor erases");
        error_hint(err, "start it with " WRITE_TOKEN_VARIABLE " set, or with --write-token-file");
    } else if (needed == ACCESS_READ && !expected->is_set && !given->is_owner) {
        refusal = MHD_HTTP_UNAUTHORIZED;
        error_describe(
            err, TS_ERR_REFUSED,
            "this server has no read token, so it answers only root and the account that started it");
        error_hint(err, "start it with " READ_TOKEN_VARIABLE
                        " set, and send the header Authorization: Bearer TOKEN");
    } else if (needed != ACCESS_PUBLIC && expected->is_set && !carries(given->authorization, expected)) {
        refusal = MHD_HTTP_UNAUTHORIZED;
        error_describe(err, TS_ERR_REFUSED, "this request needs the %s token",
                       needed == ACCESS_WRITE ? "write" : "read");
        error_hint(err, "send the header Authorization: Bearer TOKEN");
    } else {
        return TS_OK;
    }
    *http_status = refusal;
    return TS_ERR_REFUSED;
}
