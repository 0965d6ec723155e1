/* Cuts valid UTF-8 into the language's tokens. It never fails: what makes no sense has a kind of its own. */
#pragma once

#include "mapping/base/arena.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,          /* a name or a keyword; dots belong to it */
    TOKEN_NUMBER,        /* with any letters that follow, so a duration is one too */
    TOKEN_TEXT,          /* in single quotes */
    TOKEN_DOUBLE_QUOTED, /* text in some SQL dialects and a name in others */
    TOKEN_QUOTED_NAME,   /* in backticks */
    TOKEN_UNCLOSED,      /* from a quote that has no partner to the end */
    TOKEN_SYMBOL         /* an operator, or any other character */
} token_kind;

typedef struct {
    token_kind kind;
    str text; /* as written, with any quotes */
} token;

/* The first token of `source`, or the one after `previous`. */
token token_first(str source);
token token_after(token previous, str source);
/* Whether it is this symbol, or this word in any letter case. */
bool token_is(token t, const char *spelling);
/* A copy of what stands between its quotes, with each doubled quote made single. */
str token_unquote(token t, arena *memory);
/* Whether the word has a meaning of its own wherever it stands, so that only backticks make it a name. */
bool word_is_reserved(str word);

/* Splits a list as options take it, such as "a, coalesce(b, ','), c", at the commas outside quotes and
 * parentheses, into trimmed copies. The array ends with NULL. A NULL text has no items. */
char **split_at_commas(const char *text, arena *memory, size_t *count);
