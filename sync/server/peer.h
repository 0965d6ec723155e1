/* Which account on this machine is at the other end of a connection. */
#pragma once

#include <stdbool.h>

/* Whether the client of this TCP socket is root, or the account that runs the server. False if that cannot be
 * told, as for another machine. */
bool peer_is_owner(int descriptor);
