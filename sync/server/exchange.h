/* The life of a connection and of each request on it: libmicrohttpd's three callbacks. */
#pragma once

#include "sync/server/request.h"

/* `shared` is the service. */
void exchange_connection_changed(void *shared, struct MHD_Connection *connection, void **state,
                                 enum MHD_ConnectionNotificationCode change);
enum MHD_Result exchange_step(void *unused, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state);
void exchange_completed(void *unused, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode how);
