/* Events at one instant have no order, but each can fill only one step of an attempt. Which runs of steps
 * they can fill together is a bipartite matching. */
#pragma once

#include "mapping/compute/funnel/funnel_plan.h"

/* For each step k that one of the events fits, sets earliest[k] to the least j such that distinct events fill
 * steps j to k. `owners` is scratch with room for every event. */
void instant_find_runs(event_subset events, const step_set *steps_of, uint8_t *owners,
                       uint8_t earliest[FUNNEL_MAX_STEPS]);
