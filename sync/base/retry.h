/* When to ask a server again, and when to give up. Both connections use it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CONNECT_TIMEOUT_MS = 5000,
    /* A stop lets a request that is answered this soon finish, so that a run can still tidy up. */
    STOP_GRACE_MS = 500
};

/* A run of failures with no progress between them. Zero it on progress. */
typedef struct {
    int64_t first_failure_ms;
    unsigned failures;
} retry;

int64_t monotonic_ms(void);
/* How long failures are borne: 30 seconds, or TAGSYNC_RETRY_SECONDS. */
int64_t retry_patience_ms(void);
/* How long a server may stay silent in the middle of a request. */
int64_t retry_silence_ms(void);
/* Counts a failure. Gives a pause that grows with jitter, or false once failures outlast `patience_ms`. */
bool retry_again(retry *r, int64_t patience_ms, int64_t *pause_ms);
