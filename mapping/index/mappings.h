/* The settings and mappings of a tag index, in the form that every supported engine accepts.
 * The caller owns each result. */
#pragma once

#include "mapping/config/connections.h"
#include "mapping/model/definitions.h"

/* Serverless refuses nearly every setting. */
json_t *mappings_settings(const engine_config *c, bool is_serverless);
/* For a new index: the suffix templates, and the mark that says whose it is. */
json_t *mappings_initial(const char *name, const char *store_id);
/* Borrowed from `mappings`; NULL if they do not bear the mark of this name. */
const char *mappings_store_id(const json_t *mappings, const char *name);
/* {"properties": ...} for every tag. */
json_t *mappings_of_tags(const tag *tags, size_t count);

typedef enum { MAPPINGS_COMPLETE, MAPPINGS_LACKING, MAPPINGS_CLASHING } mappings_fit;

/* Whether `existing` has each field of `wanted`, and with the same type. */
mappings_fit mappings_compare(const json_t *existing, const json_t *wanted);
