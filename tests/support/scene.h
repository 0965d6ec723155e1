/* A configuration and users' timelines written as text, for unit tests of tags, funnels and reports.
 *
 * An event is "SECONDS NAME [FIELD=VALUE]...", and events are separated by semicolons. SECONDS counts from
 * 2026-09-01 00:00:00 UTC and may have a fraction. The fields are app, item (strings), seconds, amount (a
 * double) and session. Events at one instant keep the order in which they are written. */
#pragma once

#include "mapping/compute/tags/profile.h"
#include "mapping/config/config.h"
#include "mapping/output/row_text.h"

#define SCENE_EPOCH_SECONDS INT64_C(1788220800)

typedef struct {
    config *config;
    profiler *profiler;
    timeline timeline;
    text_table texts;
    arena memory, scratch;
    buffer text;
} scene;

int64_t scene_time(double seconds);
/* `text` is YAML: anything but the name and the sources. Fails the test if it is not valid. */
void scene_open(scene *s, const char *text);
/* Replaces the timeline. */
timeline *scene_play(scene *s, const char *user, const char *events);
/* The document at that clock, with ' for ", or "" if there is none. Valid until the next call. */
const char *scene_document(scene *s, int64_t clock_us, profile *out);
/* Writes rows into `text`. */
row_text scene_rows(scene *s, row_format format);
/* Fails unless the status is as expected, and `expected` is those rows, or else part of the error. */
void scene_expect(scene *s, ts_status status, const ts_error *err, ts_status expected_status,
                  const char *expected);
void scene_close(scene *s);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scene, scene_close)
