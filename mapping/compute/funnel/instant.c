/* Events at one instant have no order, but each can fill only one step of an attempt. Which runs of steps
 * they can fill together is a bipartite matching. */
#include "mapping/compute/funnel/funnel_plan.h"

/* An event is taken if its owner is a step of the run; moving the run's start on frees events. */
typedef struct {
    event_subset events;
    const step_set *steps_of;
    uint8_t *owners; /* by place in `events`: a step plus one, or 0 */
    unsigned first;  /* where the run starts */
    step_set tried;
} matching;

/* Gives the step an event, moving other steps to other events if need be. Changes nothing if it cannot. */
static bool fill(matching *m, unsigned step)
{
    const step_set bit = (step_set)1 << step;
    m->tried |= bit;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < m->events.count; i++) {
            if (!(m->steps_of[m->events.at[i]] & bit))
                continue;
            const unsigned owner = m->owners[i];
            if (owner <= m->first || (pass && !(m->tried >> (owner - 1) & 1) && fill(m, owner - 1))) {
                m->owners[i] = (uint8_t)(step + 1);
                return true;
            }
        }
    }
    return false;
}

void instant_find_runs(event_subset events, const step_set *steps_of, uint8_t *owners,
                       uint8_t earliest[FUNNEL_MAX_STEPS])
{
    matching m = {.events = events, .steps_of = steps_of, .owners = owners};
    step_set fitted = 0;
    for (size_t i = 0; i < events.count; i++) {
        fitted |= steps_of[events.at[i]];
        owners[i] = 0;
    }
    for (step_set left = fitted; left; left &= left - 1) {
        const unsigned step = (unsigned)__builtin_ctz(left);
        if (step && !(fitted >> (step - 1) & 1))
            m.first = step;
        for (m.tried = 0; !fill(&m, step); m.tried = 0)
            m.first++;
        earliest[step] = (uint8_t)m.first;
    }
}
