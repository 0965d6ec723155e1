/* One event as tags, funnels and reports see it. */
#pragma once

#include "mapping/base/cell.h"

/* Slots are the same for all sources: definitions->slots names and types them. */
enum { SLOT_SOURCE, SLOT_EVENT, SLOT_SESSION, SLOT_FIRST_FIELD };

/* The cells are by slot, and SLOT_SESSION is the id that the input gave, if any. `session` is that id, or
 * else the one that timeline_cut_sessions gave. */
typedef timed_cells event;
