#include "sync/redis/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL, SSL_free)

struct tls_session {
    SSL *ssl;
    const redis_settings *settings;
    buffer outgoing;
};

static const char *last_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error(); /* libcurl shares this thread's list */
    return reason ? reason : "the server closed the connection";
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

static bool expect_name(SSL *ssl, const char *name)
{
    if (g_hostname_is_ip_address(name))
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name);
    return SSL_set1_host(ssl, name) && SSL_set_tlsext_host_name(ssl, name);
}

ts_status tls_new(const redis_settings *s, const char *host, tls_session **out, ts_error *err)
{
    /* A cluster often announces addresses, while its certificates bear the name in the URL. */
    const char *name = g_hostname_is_ip_address(host) && !g_hostname_is_ip_address(s->host) ? s->host : host;
    ERR_clear_error();
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_client_method());
    g_autoptr(SSL) ssl = context && load_files(context, &s->tls) ? SSL_new(context) : NULL;
    if (!ssl || !SSL_set_min_proto_version(ssl, TLS1_2_VERSION) || !expect_name(ssl, name)) {
        error_describe(err, TS_ERR_CONFIG, "cannot load the certificates for Redis at %s", s->address);
        error_cause(err, "%s", last_reason());
        error_hint(err, "ca_file, cert_file and key_file are PEM files, and the key has no passphrase");
        return TS_ERR_CONFIG;
    }
    SSL_set_verify(ssl, SSL_VERIFY_PEER, NULL);
    SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(ssl);
    *out = g_new(tls_session, 1);
    **out = (tls_session){.ssl = g_steal_pointer(&ssl), .settings = s};
    return TS_OK;
}

void tls_free(tls_session *t)
{
    SSL_free(t->ssl);
    buffer_free(&t->outgoing);
    g_free(t);
}

void tls_receive(tls_session *t, str sealed)
{
    BIO_write(SSL_get_rbio(t->ssl), sealed.data, (int)sealed.size);
}

str tls_outgoing(tls_session *t)
{
    char *data = NULL;
    const long size = BIO_get_mem_data(SSL_get_wbio(t->ssl), &data);
    t->outgoing.size = 0;
    buffer_add(&t->outgoing, data, (size_t)size);
    (void)BIO_reset(SSL_get_wbio(t->ssl));
    return buffer_str(&t->outgoing);
}

ts_status tls_shake_hands(tls_session *t, bool *is_done, ts_error *err)
{
    ERR_clear_error();
    const int result = SSL_do_handshake(t->ssl);
    *is_done = result == 1;
    if (*is_done || SSL_get_error(t->ssl, result) == SSL_ERROR_WANT_READ)
        return TS_OK;
    const char *reason = last_reason(), *address = t->settings->address;
    if (SSL_get_verify_result(t->ssl) != X509_V_OK) {
        error_describe(err, TS_ERR_REFUSED, "cannot trust the certificate of Redis at %s", address);
        error_cause(err, "%s", X509_verify_cert_error_string(SSL_get_verify_result(t->ssl)));
        error_hint(err, "use the host name that is in the certificate, and name its authority in ca_file");
        return TS_ERR_REFUSED;
    }
    error_describe(err, TS_ERR_UNAVAILABLE, "cannot start TLS with Redis at %s", address);
    error_cause(err, "%s", reason);
    error_hint(err, "check that this is the server's TLS port");
    return TS_ERR_UNAVAILABLE;
}

const char *tls_seal(tls_session *t, str plain)
{
    ERR_clear_error();
    return SSL_write_ex(t->ssl, plain.data, plain.size, &(size_t){0}) ? NULL : last_reason();
}

const char *tls_unseal(tls_session *t, char *plain, size_t *size)
{
    ERR_clear_error();
    if (SSL_read_ex(t->ssl, plain, *size, size))
        return NULL;
    *size = 0;
    return SSL_get_error(t->ssl, 0) == SSL_ERROR_WANT_READ ? NULL : last_reason();
}
