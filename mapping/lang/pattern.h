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
/* Whether it matches anywhere in the text. `part` gets the first group that took part, or the whole match if
 * the pattern has no group. A search that runs past its limit finds nothing, and fills in `failure` if given.
 */
bool pattern_find(const pattern *p, str text, str *part, ts_error *failure);
