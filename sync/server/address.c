/* Binds the socket here rather than in libmicrohttpd, so that a failure has its cause. */
#include "sync/server/address.h"

#include <netdb.h>
#include <string.h>
#include <unistd.h>

static bool is_loopback(const listen_address *address)
{
    if (address->socket.any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->socket.v6.sin6_addr);
    return ntohl(address->socket.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

ts_status address_parse(const char *text, listen_address *out, ts_error *err)
{
    const struct addrinfo wanted = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    g_autofree char *host = NULL;
    g_autofree char *url = g_strconcat("http://", text, NULL);
    int port = -1;
    const bool is_split = g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) && port >= 0;
    g_autofree char *service = g_strdup_printf("%d", port);
    if (!is_split ||
        getaddrinfo(g_str_equal(host, "localhost") ? "127.0.0.1" : host, service, &wanted, &found)) {
        error_describe(err, TS_ERR_CONFIG, "cannot listen on \"%s\"", text);
        error_hint(err, "give a numeric address and a port, such as 127.0.0.1:8750 or [::1]:8750");
        return TS_ERR_CONFIG;
    }
    *out = (listen_address){.text = text, .size = found->ai_addrlen};
    memcpy(&out->socket, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    out->is_loopback = is_loopback(out);
    return TS_OK;
}

ts_status address_listen(const listen_address *address, int *descriptor, char **url, ts_error *err)
{
    const int on = 1;
    listen_address taken = *address;
    struct sockaddr *name = &taken.socket.any;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    const int fd = socket(address->socket.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) || bind(fd, name, taken.size) ||
        listen(fd, SOMAXCONN) || getsockname(fd, name, &taken.size) ||
        getnameinfo(name, taken.size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV)) {
        error_describe_errno(err, "cannot listen on %s", address->text);
        error_hint(err, "choose another address with --listen HOST:PORT");
        if (fd >= 0)
            close(fd);
        return TS_ERR_SYSTEM;
    }
    const bool is_v6 = address->socket.any.sa_family == AF_INET6;
    *descriptor = fd;
    *url = g_strdup_printf("http://%s%s%s:%s/", is_v6 ? "[" : "", host, is_v6 ? "]" : "", port);
    return TS_OK;
}
