/* The most frequent values of a tag, counted here. The engine only estimates them when each of several shards
 * has more values than it offers. */
#pragma once

#include "sync/query/columns.h"
#include "sync/query/summary.h"

/* Walks the members, and gives what summary_read would with `top` values. */
ts_status frequent_count(selection *s, column *subject, size_t top, audience_size *size, summary *out,
                         ts_error *err);
