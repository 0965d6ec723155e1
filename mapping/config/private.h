/* The parts of a configuration that only mapping/config sees. */
#pragma once

#include "mapping/config/config.h"
#include "mapping/lang/named.h"

typedef struct config_private {
    compiled owner;      /* of everything that the configuration points to */
    const config *local; /* in a reader's configuration: what the file says now */
    named *actions;      /* sorted by name, and all compiled once loading is over */
    size_t action_count;

    GArray *tags;
    GHashTable *tag_indexes; /* name to size_t */
    GHashTable *objects;     /* every proper prefix of a tag's name, each of which is a field of the index */
    size_t keyed_count;
} config_private;
