/* The list of tags. Every name in it is valid, and all of them fit one document and one index mapping. */
#pragma once

#include "mapping/model/private.h"

/* The engine's defaults for one index. */
enum { INDEX_MAX_FIELDS = 1000, INDEX_MAX_NESTED = 50 };

void tag_list_free(tag_list *list);

/* Letters of any script, digits, _ and -. */
bool name_is_plain(str name);
/* The type that the name's suffix stands for, or VALUE_MISSING. */
value_kind suffix_type(str name);
/* Copies the name, and takes the type from it. The name must not be in the list. Each of these three
 * fails with TS_ERR_CONFIG. */
ts_status tag_list_add(definitions *d, str name, tag t, size_t *index, ts_error *err);
ts_status tag_list_add_imported(definitions *d, str name, size_t *index, ts_error *err);
/* Makes a tag one with keys, which costs the index more. */
ts_status tag_list_make_keyed(definitions *d, size_t index, ts_error *err);

/* Finds a tag, even an imported one that has not been seen. */
bool tag_list_find(const definitions *d, str name, size_t *index);
/* Whether an unknown name may be that of a tag that a source will bring. */
bool tag_list_may_import(const definitions *d, str name);
/* Says why there is no such tag. It also offers the names of `audiences`, which may be NULL. */
void tag_list_describe_unknown(const definitions *d, str name, const audience_set *audiences, ts_error *err);
