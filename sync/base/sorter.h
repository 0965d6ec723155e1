/* Sorts any number of records by the bytes of their keys, spilling to temporary files past a set memory. */
#pragma once

#include <stdio.h>

#include "mapping/base/error.h"
#include "mapping/base/str.h"

enum { SORTER_MEMORY_BYTES = 48 << 20 };

typedef struct sorter sorter;

sorter *sorter_new(size_t memory_bytes);
void sorter_free(sorter *s); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sorter, sorter_free)

/* Copies both. */
ts_status sorter_add(sorter *s, str key, str payload, ts_error *err);
/* Visits the first `limit` records in order. Call it once, after the last sorter_add. */
ts_status sorter_drain(sorter *s, uint64_t limit,
                       ts_status (*visit)(void *context, str key, str payload, ts_error *err), void *context,
                       ts_error *err);

/* A spill_temporary_file as a stream. */
ts_status scratch_file_open(FILE **out, ts_error *err);
/* Flushes it, and fails if any write to it did. */
ts_status scratch_file_check(FILE *file, ts_error *err);
