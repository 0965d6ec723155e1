/* How long work talks to whoever started it, since the library never prints. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "mapping/base/error.h"

/* Every member may be NULL, and so may the observer. The callbacks come from any thread. */
typedef struct {
    void (*note)(void *context, const char *message);
    void (*progress)(void *context, const char *stage, uint64_t done, uint64_t total); /* total 0: unknown */
    void *context;
    const atomic_bool *stop;
} observer;

/* Something that the user should know, in one line. */
void observer_note(const observer *o, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same for a failure that does not end the work. */
void observer_note_error(const observer *o, const ts_error *err);
void observer_progress(const observer *o, const char *stage, uint64_t done, uint64_t total);
/* TS_ERR_STOPPED once a stop has been asked for. */
ts_status observer_check(const observer *o, ts_error *err);
/* Sleeps, but returns TS_ERR_STOPPED promptly. */
ts_status observer_sleep(const observer *o, int64_t duration_ms, ts_error *err);
