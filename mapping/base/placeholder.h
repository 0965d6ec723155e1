/* What programs write where they have no id. */
#pragma once

#include "mapping/base/str.h"

bool is_placeholder_spelling(str text);

/* Whether the id of a user, a session or an event is empty, or what some program writes for "none". Taken for
 * an id, it would make one of many. The first byte rules nearly every id out. */
static inline bool id_is_missing(str text)
{
    switch (text.size ? *text.data : '\0') {
    case '\0':
        return !text.size;
    case 'u':
        return str_equal(text, STR("undefined"));
    case '0': /* a phone that may not be tracked */
        return str_equal(text, STR("00000000-0000-0000-0000-000000000000"));
    case 'N':
    case 'n':
    case '#':
    case '<':
    case '(':
    case '[':
    case '-':
    case '\\':
        return is_placeholder_spelling(text);
    default:
        return false;
    }
}
