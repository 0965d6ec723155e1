/* TLS on a hiredis connection, in builds whose hiredis has it. */
#include "sync/redis/node.h"

#ifdef TAGSYNC_HIREDIS_TLS

#include <hiredis/hiredis_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL, SSL_free)

ts_status redis_tls_check(G_GNUC_UNUSED const redis_settings *s, G_GNUC_UNUSED ts_error *err)
{
    return TS_OK;
}

static bool load_files(SSL_CTX *context, const tls_files *files)
{
    /* An empty passphrase: OpenSSL would otherwise ask the terminal for one. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (!(files->ca ? SSL_CTX_load_verify_locations(context, files->ca, NULL)
                    : SSL_CTX_set_default_verify_paths(context)))
        return false;
    return !files->cert ||
           (SSL_CTX_use_certificate_chain_file(context, files->cert) &&
            SSL_CTX_use_PrivateKey_file(context, files->key ? files->key : files->cert, SSL_FILETYPE_PEM));
}

/* hiredis checks the chain but not the name. */
static bool expect_name(SSL *session, const char *name)
{
    if (g_hostname_is_ip_address(name))
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name);
    return SSL_set1_host(session, name) && SSL_set_tlsext_host_name(session, name);
}

ts_status redis_tls_start(redisContext *connection, const redis_settings *s, const char *host, ts_error *err)
{
    /* A cluster often announces addresses, while its certificates bear the name in the URL. */
    const char *name = g_hostname_is_ip_address(host) && !g_hostname_is_ip_address(s->host) ? s->host : host;
    ERR_clear_error();
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_client_method());
    g_autoptr(SSL) session = context && load_files(context, &s->tls) ? SSL_new(context) : NULL;
    if (!session || !SSL_set_min_proto_version(session, TLS1_2_VERSION) || !expect_name(session, name)) {
        const char *reason = ERR_reason_error_string(ERR_get_error());
        error_describe(err, TS_ERR_CONFIG, "cannot load the certificates for Redis at %s", s->address);
        error_cause(err, "%s", reason ? reason : "");
        error_hint(err, "ca_file, cert_file and key_file are PEM files, and the key has no passphrase");
        return TS_ERR_CONFIG;
    }
    SSL_set_verify(session, SSL_VERIFY_PEER, NULL);
    if (redisInitiateSSL(connection, session) == REDIS_OK) {
        session = NULL; /* the connection owns it now */
        if (SSL_CTX_sess_connect_good(context))
            return TS_OK;
    } else if (SSL_get_verify_result(session) != X509_V_OK) {
        error_describe(err, TS_ERR_REFUSED, "cannot trust the certificate of Redis at %s", s->address);
        error_cause(err, "%s", X509_verify_cert_error_string(SSL_get_verify_result(session)));
        error_hint(err, "use the host name that is in the certificate, and name its authority in ca_file");
        return TS_ERR_REFUSED;
    }
    error_describe(err, TS_ERR_UNAVAILABLE, "cannot start TLS with Redis at %s", s->address);
    error_cause(err, "%s", connection->errstr);
    error_hint(err, "check that this is the server's TLS port");
    return TS_ERR_UNAVAILABLE;
}

#else

ts_status redis_tls_check(const redis_settings *s, ts_error *err)
{
    if (!s->uses_tls)
        return TS_OK;
    error_describe(err, TS_ERR_CONFIG, "cannot use %s: this tagsync was built with a hiredis that has no TLS",
                   s->address);
    error_hint(err,
               "build it with hiredis 1.0 or later and its hiredis_ssl library, or connect through a local "
               "TLS tunnel such as stunnel");
    return TS_ERR_CONFIG;
}

ts_status redis_tls_start(G_GNUC_UNUSED redisContext *connection, const redis_settings *s,
                          G_GNUC_UNUSED const char *host, ts_error *err)
{
    return redis_tls_check(s, err);
}

#endif
