/* What the server counts for Prometheus. Threads share it; a zeroed one is ready. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { STATUS_CLASS_SIZE = 100, STATUS_CLASSES = 6 };

typedef struct {
    _Atomic uint64_t replies[STATUS_CLASSES]; /* by the first digit of the status */
    _Atomic int64_t connections;
    _Atomic uint64_t rows_posted, rows_rejected;
} metrics;

static inline void metrics_count_reply(metrics *m, unsigned http_status)
{
    m->replies[http_status / STATUS_CLASS_SIZE]++;
}
