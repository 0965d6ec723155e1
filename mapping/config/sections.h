/* The sections of tagsync.yaml. Each may rely on those above it here, and takes NULL if not given. */
#pragma once

#include "mapping/config/settings.h"

void read_redis(loader *l, const entry *e, void *member);  /* redis_config */
void read_engine(loader *l, const entry *e, void *member); /* engine_config */

/* Also lays out the slots. */
void load_sources(loader *l, const entry *section, named_zone zone);
void sources_drop_local(json_t *sources);
void load_actions(loader *l, const entry *section);
void load_funnels(loader *l, const entry *section);
void load_tags(loader *l, const entry *section);
void load_audiences(loader *l, const entry *section, const entry *suppress);

static inline size_t section_size(loader *l, const entry *section)
{
    return section ? entry_map_size(l, section) : 0;
}
