/* The imported tags that one batch meets in its input. They are checked against the definitions, but join
 * them only through catalog_add_tags, so reading changes nothing that other threads use. */
#pragma once

#include "mapping/base/vector.h"
#include "mapping/model/definitions.h"

/* Tags that all fit one document and one index mapping. A zeroed list is empty and ready. */
typedef struct {
    VECTOR(tag) all;
    text_table names;   /* numbered as in `all` */
    text_table objects; /* every proper prefix of a name, each of which is a field of the index */
    size_t keyed_count;
    arena memory;
} tag_list;

#define NO_TAG SIZE_MAX

/* Zero it. Rows give their tags by number in `list`. Threads may read it while none adds. */
typedef struct {
    tag_list list;          /* also has the tags of the definitions, which count towards the same limits */
    size_t copied;          /* how many of those */
    VECTOR(size_t) indexes; /* by number: the index in definitions->tags, or NO_TAG */
} imported_tags;

/* Finds the tag, ignoring letter case, or adds it. Fails as definitions_import_tag would. */
ts_status imported_tags_add(imported_tags *t, const definitions *d, str name, size_t *number, ts_error *err);
/* Sets `indexes`, once the definitions have gained the tags. */
void imported_tags_bind(imported_tags *t, const definitions *d);
void imported_tags_free(imported_tags *t);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(imported_tags, imported_tags_free)

static inline const tag *imported_tag(const imported_tags *t, size_t number)
{
    return &t->list.all.items[number];
}
