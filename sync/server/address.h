/* The address that the server listens on. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "mapping/base/error.h"

typedef struct {
    const char *text; /* borrowed */
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } socket;
    socklen_t size;
    bool is_loopback;
} listen_address;

/* Takes IPV4:PORT, [IPV6]:PORT or localhost:PORT. Other names are refused: what they mean can change. */
ts_status address_parse(const char *text, listen_address *out, ts_error *err);
/* The caller closes the listening socket, and frees the URL, which has the port that was really taken. */
ts_status address_listen(const listen_address *address, int *descriptor, char **url, ts_error *err);
