/* The shape of a document: the order of its tags, the text between their values, and its size limit. */
#pragma once

#include "mapping/compute/tags/profile.h"

/* The engine's default for index.mapping.nested_objects.limit. */
enum { DOCUMENT_MAX_KEYS = 10000 };

typedef struct {
    struct document_field *fields; /* by name */
    size_t field_count;
    size_t *keyed; /* the `by` tags, by name */
    size_t keyed_count;
} document_layout;

/* The layout lives in `memory`, and does not point into the definitions. */
document_layout document_lay_out(const definitions *d, arena *memory);
void document_write(const document_layout *layout, const profile *user, buffer *out);
/* Cuts the `by` tags down to DOCUMENT_MAX_KEYS in all, and returns how many keys went. The room is shared
 * evenly, so that one huge tag cannot empty the others, and each keeps its largest values. */
size_t document_limit_keys(const document_layout *layout, value *values, arena *memory);
