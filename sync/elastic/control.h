/* The index behind the alias NAME.control: what must survive when Redis goes back in time or is lost.
 * It holds the erasures, and a journal of the inputs that each store has read. */
#pragma once

#include "sync/elastic/bulk.h"

/* `entries` is a bulk_group. */
void control_add_erasure(void *entries, str id, int64_t erased_us);
void control_add_input(bulk_group *entries, const char *store_id, const char *input, int64_t read_us);
/* Takes the entries. Creates the index if need be. An entry that it has in a later version stays so. */
ts_status control_write(engine *e, bulk_group *entries, ts_error *err);

typedef struct {
    uint64_t erasures;
    /* The caller's: the first few read after `known_us`, as objects with input and read_us. */
    json_t *later_inputs;
} control_summary;

ts_status control_summarise(engine *e, const char *store_id, int64_t known_us, control_summary *out,
                            ts_error *err);
/* The index must exist, as it does when the summary counts an erasure. */
ts_status control_read_erasures(engine *e, void (*visit)(void *context, str id, int64_t erased_us),
                                void *context, ts_error *err);
ts_status control_delete(engine *e, ts_error *err);
