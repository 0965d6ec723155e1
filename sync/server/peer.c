/* The kernel knows who owns each socket. The client's is the one whose addresses are ours, reversed. */
#include "sync/server/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} endpoint;

static void copy_endpoint(const endpoint *from, __be32 address[4], __be16 *port)
{
    const bool is_v4 = from->any.sa_family == AF_INET;
    *port = is_v4 ? from->v4.sin_port : from->v6.sin6_port;
    if (is_v4)
        address[0] = from->v4.sin_addr.s_addr;
    else
        memcpy(address, &from->v6.sin6_addr, sizeof from->v6.sin6_addr);
}

bool peer_is_owner(int descriptor)
{
    endpoint ours = {0}, theirs = {0};
    if (getsockname(descriptor, &ours.any, &(socklen_t){sizeof ours}) != 0 ||
        getpeername(descriptor, &theirs.any, &(socklen_t){sizeof theirs}) != 0)
        return false;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 socket;
    } question = {
        {.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = (__u8)theirs.any.sa_family,
         .sdiag_protocol = IPPROTO_TCP,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    struct inet_diag_sockid *id = &question.socket.id;
    copy_endpoint(&theirs, id->idiag_src, &id->idiag_sport);
    copy_endpoint(&ours, id->idiag_dst, &id->idiag_dport);

    struct {
        struct nlmsghdr header;
        struct inet_diag_msg socket;
    } answer = {0};
    const int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    const bool is_answered = kernel >= 0 && send(kernel, &question, sizeof question, 0) == sizeof question &&
                             recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                             answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    if (kernel >= 0)
        close(kernel);
    /* A socket that was closed has no inode, and shows as root's. One that only listens on the port has no
     * peer. */
    return is_answered && answer.socket.idiag_inode && answer.socket.id.idiag_dport == id->idiag_dport &&
           (answer.socket.idiag_uid == 0 || answer.socket.idiag_uid == geteuid());
}
