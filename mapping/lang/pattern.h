/* Matching text: `like` patterns and regular expressions. All text is UTF-8. */
#pragma once

#include "mapping/base/error.h"
#include "mapping/lang/compiled.h"

/* Whether every backslash has a character to escape. */
bool like_is_valid(str like);
/* `like` must be valid. Takes time in proportion to the product of the two sizes, at worst. */
bool like_matches(str text, str like);

/* A compiled regular expression, which threads may share. */
typedef struct pattern pattern;

/* The pattern lives as long as `owner`. Fails with TS_ERR_CONFIG. */
ts_status pattern_compile(str source, compiled *owner, const pattern **out, ts_error *err);

typedef enum { PATTERN_ABSENT, PATTERN_FOUND, PATTERN_GAVE_UP } pattern_outcome;

/* Searches all of the text, up to a limit of steps. `part` gets the first group that took part, or the whole
 * match if the pattern has no group. */
pattern_outcome pattern_find(const pattern *p, str text, str *part);

/* What to say of a search that gave up. */
#define PATTERN_GAVE_UP_MESSAGE "a regular expression ran past its limit of steps"
#define PATTERN_GAVE_UP_HINT "rewrite it with no repetition inside a repetition, as there is in (a+)+"
/* Fails with them, as TS_ERR_REFUSED, naming the user on whose events it was. */
ts_status pattern_refuse(str user, ts_error *err);
