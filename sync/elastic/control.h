/* The index behind the alias NAME.control: what must survive when Redis goes back in time or is lost.
 * It holds the erasures, a journal of the inputs that each store has read, and a copy of each member list. */
#pragma once

#include "mapping/timeline/record.h"
#include "sync/elastic/bulk.h"

/* `entries` is a bulk_group. */
void control_add_erasure(void *entries, str id, erasure erased);
void control_add_input(bulk_group *entries, const char *store_id, const char *input, int64_t read_us);
void control_add_members(bulk_group *entries, const char *list, unsigned partition, str members,
                         int64_t time_us);
/* Takes the entries. Creates the index if need be. An entry that it has in a later version stays so. */
ts_status control_write(engine *e, bulk_group *entries, ts_error *err);
/* What was written can be read after this, or within seconds. */
ts_status control_refresh(engine *e, ts_error *err);

typedef struct {
    uint64_t erasures, list_parts;
    /* The caller's: those read after `known_us`, as objects with input and read_us. */
    json_t *later_inputs;
} control_summary;

ts_status control_summarise(engine *e, const char *store_id, int64_t known_us, control_summary *out,
                            ts_error *err);
/* The index must exist, as it does when the summary counts an erasure. */
ts_status control_read_erasures(engine *e, void (*visit)(void *context, str id, erasure erased),
                                void *context, ts_error *err);
/* Visits the partitions of a member list that are later than `known_us`. */
ts_status control_read_members(engine *e, const char *list, int64_t known_us,
                               void (*visit)(void *context, unsigned partition, str members), void *context,
                               ts_error *err);

ts_status control_delete(engine *e, ts_error *err);
