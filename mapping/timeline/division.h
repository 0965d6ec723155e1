/* Who owns each row of an alias: the user of the latest link at or before it, or else of the first link. */
#pragma once

#include "mapping/timeline/erased_links.h"

/* An owner is a place among the record's linked users, or one of these. */
enum { OWNER_NOBODY = -1, OWNER_ERASED = -2 };

typedef struct {
    int64_t time_us;
    int32_t owner;
} owned_from;

/* For one thread, reused from alias to alias. A zeroed one is ready. */
typedef struct {
    record *record;
    erased_links erased;
    VECTOR(owned_from) links; /* by time; empty unless the alias is shared, and all their times are known */
    int32_t only_owner;       /* otherwise */
    bool is_shared, has_erased;
    bool is_asked;        /* by another alias, for what it passes on */
    VECTOR(str) unlinked; /* users who have written that they have no link */

    time_list times;
    track part;
    buffer body;
    kept_values heard;
} division;

void division_free(division *d);

/* Takes the users' letters into the alias's record, which borrows them, and works out the owners. */
void division_make(division *d, record *r, const str *letters, size_t count, erasure erased);
int32_t division_owner(const division *d, int64_t time_us);
/* Drops the rows and kept values of erased users. */
void division_drop_erased(division *d);

/* A value that may suppress, for every user of the alias but the owner of its row. */
typedef struct {
    kept_value value;
    int32_t owner;
} heard_value;

/* Writes to each user who is owed a letter, or whose share has changed. */
void division_write(division *d, const heard_value *heard, size_t count, mailbag *out);
