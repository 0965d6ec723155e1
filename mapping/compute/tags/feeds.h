/* Which sources a tag can depend on. */
#pragma once

#include "mapping/timeline/catalog.h"

/* False only if no row of the source could change a tag that `wanted` flags. A source of tags is taken to
 * give the tags that it has given so far, or any if it has given none. The catalog has adopted `d`. */
bool source_feeds_tags(const stored_source *source, const definitions *d, const bool *wanted);
/* The same for a source of events, which needs no catalog. */
bool events_feed_tags(const source_config *source, const definitions *d, const bool *wanted);
