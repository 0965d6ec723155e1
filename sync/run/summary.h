/* What a run tells of itself. */
#pragma once

#include "sync/ingest/ingest.h"
#include "sync/ingest/pass.h"
#include "sync/run/sync.h"

/* Adds what was read and computed, and tells the observer of rows that do not count yet and values
 * that documents had no room for. */
void summary_add(sync_summary *summary, const ingest *in, const pass_counts *counted);
