/* How aliases and users learn of each other. Rows with no user are stored in their alias's record, and rows
 * with one in the user's, each in its own partition. So the two write *letters*:
 *
 *     ann's rows link device:d at 2 and 7       ann -> device:d     "I link you at 2 and 7"      links.h
 *     device:d divides its rows among owners    device:d -> ann     "these rows are yours"       division.h
 *     ann keeps a copy, her *share*                                                              shares.h
 *
 * A letter says how things stand, so getting it twice changes nothing. An alias answers every one, and says
 * what it knows of the user's links. The user writes again for as long as that is wrong.
 * An alias also writes to another, when a row that suppresses has both (compute/suppress/heard.h). */
#pragma once

#include "mapping/base/hash.h"
#include "mapping/timeline/kept.h"

/* Whose a record is. Stored. */
typedef enum {
    HOLDER_USER,
    HOLDER_VISITOR,    /* an alias with no link */
    HOLDER_LINKED,     /* one whose rows are its owners' */
    HOLDER_PLACEHOLDER /* one whose rows are nobody's */
} holder_kind;

enum { ALIAS_MAX_USERS = 100 };

static inline bool holder_has_document(holder_kind kind, const definitions *d)
{
    return kind == HOLDER_USER || (kind == HOLDER_VISITOR && d->visitors);
}

/* What an alias knows of one user's links. A greater number is a hash of their times. Stored. */
enum {
    KNOWN_NONE,
    KNOWN_FORMER,    /* they are gone from a table, so only what suppresses reaches the user */
    KNOWN_LINKED,    /* their times do not matter, as with an alias that has one user */
    KNOWN_TOO_LITTLE /* their times have come to matter. The share stays as it was until they are known */
};

/* In a user's record: what an alias last wrote. */
typedef struct {
    str alias;
    uint64_t known;
    str body;     /* packed as a record is, without the header */
    bool is_owed; /* a letter */
} alias_share;

/* In an alias's record: what a user last wrote. */
typedef struct {
    str user;
    str times; /* packed; empty unless they matter */
    int64_t erased_us;
    uint64_t sent; /* a hash of the last letter to them */
    bool is_former, is_owed;
} linked_user;

/* Sized recipient, then sized letter. A letter is its sized sender, then its content; with no content it asks
 * for an answer. */
typedef buffer mailbag;

static inline void mailbag_add(mailbag *bag, str to, str from, str content)
{
    buffer_add_sized(bag, to);
    buffer_add_varint(bag, (from.size < 0x80 ? 1 : 2) + from.size + content.size);
    buffer_add_sized(bag, from);
    buffer_add_str(bag, content);
}

typedef struct {
    str sender;
    cursor content;
    size_t place; /* of two from one sender, the later stands */
} opened_letter;

opened_letter *letters_open(const str *letters, size_t count, arena *memory);

/* The content of a user's letter starts with one of these. */
enum {
    LETTER_UNLINKED,
    LETTER_FORMER,
    LETTER_LINKED, /* then the user's erasure, if they came back from one, and the times */
    LETTER_ERASED  /* then the times of links that an erasure has taken */
};

typedef VECTOR(int64_t) time_list;

/* `times` are in order. */
void times_pack(buffer *out, const int64_t *times, size_t count);
/* Appends them. */
void times_unpack(time_list *out, str packed);
/* Sorts the list, and leaves each time once. */
void times_tidy(time_list *times);
bool times_have(const time_list *times, int64_t time_us);

static inline uint64_t known_of_times(str packed)
{
    return (uint32_t)hash_str(packed) | (KNOWN_TOO_LITTLE + 1);
}
