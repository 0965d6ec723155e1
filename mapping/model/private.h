/* The parts of the definitions that only this folder and mapping/config see. */
#pragma once

#include "mapping/lang/named.h"
#include "mapping/model/imported_tags.h"

typedef struct definitions_private {
    compiled owner;           /* of everything that the configuration points to */
    const definitions *local; /* in a reader's configuration: what the file says now */
    named *actions;           /* sorted by name, and all compiled once loading is over */
    size_t action_count;

    tag_list tags;
    const char *const *choices[SLOT_FIRST_FIELD]; /* of the built-in slots, as in a tag */
    bool is_stored; /* read from a store, which opens even if it names what cannot exist */
} definitions_private;
