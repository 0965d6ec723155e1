/* Every file under sync/server/web/, compiled into the program by cmake/embed.cmake. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;  /* the path below web/, such as "index.html" or "views/user.js" */
    const char *bytes; /* followed by a NUL that `size` leaves out */
    size_t size;
} web_file;

/* Sorted by name, and ended by a row whose name is NULL. */
extern const web_file WEB_FILES[];
