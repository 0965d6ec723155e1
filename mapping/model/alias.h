/* An alias is another way to name a user, such as a device or an email address. Its *name* is KIND:VALUE, and
 * stands wherever a user's id can: rows with no user are stored under it. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/base/error.h"
#include "mapping/model/definitions.h"

/* An event's field `alias` has the name that it came by, and `alias.KIND` the value that it links. */
#define ALIAS_FIELD "alias"

enum { ALIAS_KIND_MAX_BYTES = 32 };

/* `kinds` ends in NULL, and may be NULL. */
static inline bool name_is_alias(const char *const *kinds, str name)
{
    for (; G_UNLIKELY(kinds) && *kinds; kinds++) {
        const size_t size = strlen(*kinds);
        if (name.size > size && name.data[size] == ':' && memcmp(name.data, *kinds, size) == 0)
            return true;
    }
    return false;
}

/* Gives the canonical value, which is as a user's id but for an email address. It is empty if the text stands
 * for none. Fails with TS_ERR_DATA, also on several addresses unless it `takes_several`. */
ts_status alias_normalise(const char *kind, str text, bool takes_several, arena *memory, str *out,
                          ts_error *err);
/* Takes the first of those. */
str alias_take_one(const char *kind, str *canonical);
str alias_name(const char *kind, str canonical, arena *memory);
/* A name that someone has typed, made canonical if it is an alias's. */
str alias_respell(const char *const *kinds, str name, arena *memory);
/* These fail with TS_ERR_CONFIG. The first does both of those, for what someone has typed. */
ts_status alias_name_of_typed(const char *kind, str text, arena *memory, str *out, ts_error *err);
ts_status alias_check_kind(const definitions *d, const char *kind, ts_error *err);

bool source_has_alias(const source_config *source, const char *kind);
/* How many sources have the kind; with `linking`, beside a user. */
size_t alias_sources(const definitions *d, const char *kind, bool linking);
