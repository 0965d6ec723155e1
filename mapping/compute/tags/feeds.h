/* Which sources a tag can depend on. */
#pragma once

#include "mapping/timeline/catalog.h"

/* False only if no row of the source could change a tag that `wanted` flags, by itself or as a link. A source
 * of tags is taken to give the tags that it has given so far, or any if it has given none. The catalog has
 * adopted definitions. */
bool source_feeds_tags(const catalog *c, const stored_source *source, const definitions *d,
                       const bool *wanted);
/* The same for a source of events, which needs no catalog, and leaves links out. */
bool events_feed_tags(const source_config *source, const definitions *d, const bool *wanted);
