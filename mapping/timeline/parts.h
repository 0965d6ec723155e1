/* A packed record is a list of numbered, sized pieces: a track for each source, and *parts*. */
#pragma once

#include "mapping/timeline/record.h"

/* No source has this number. The piece's first byte says which part it is. */
enum { PART_NUMBER = 0 };
typedef enum {
    PART_KEPT,
    PART_ALIAS, /* it comes first */
    PART_SHARE,
    /* In the body of a share. */
    PART_HEARD,
    PART_DECIDING
} part_kind;

/* Between the two, the caller appends the content. */
size_t part_begin(buffer *out, part_kind kind);
void part_end(buffer *out, size_t start);

/* Appends nothing for an empty track. It need not be one of the record's. */
void track_pack(record *r, const track *t, buffer *out);
/* Adds to what the track has. */
bool track_unpack(record *r, track *t, str packed);
/* Among the record's own; NULL if its source was removed, reset or replaced. */
track *track_of_number(const record *r, uint64_t number);
