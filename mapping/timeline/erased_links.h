/* What stays of the links between erased users and one alias: 4 bytes of a hash of each user, and the times.
 * It is an erasure of its own, under a hash of the alias, so it outlasts a reset and a restore. */
#pragma once

#include "mapping/timeline/record.h"

typedef struct {
    uint32_t user_hash;
    str times; /* packed */
} erased_user;

/* For one thread, reused from alias to alias. A zeroed one is ready. */
typedef struct {
    VECTOR(erased_user) users;
    subject_set suppressed_by; /* rows that went with them, for whoever else has the alias */
    int64_t suppressed_us;
    bool is_changed;
} erased_links;

static inline uint32_t erased_user_hash(str user)
{
    return (uint32_t)hash_str(user);
}

/* Borrows the entry's bytes. */
void erased_links_load(erased_links *e, erasure stored);
/* Adds these times, and leaves all of the user's in the list. */
void erased_links_add(erased_links *e, str user, time_list *times, arena *memory);
void erased_links_add_cause(erased_links *e, subject_set subjects, int64_t time_us);
/* The entry that replaces `stored`. Its bytes are in `out`. */
erasure erased_links_pack(const erased_links *e, erasure stored, int64_t now_us, buffer *out);
