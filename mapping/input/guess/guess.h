/* Guesses a configuration from a sample: names first, then what the cells look like. */
#pragma once

#include "mapping/input/guess/sample.h"

enum { GUESS_MAX_FIELDS = 12, GUESS_MAX_EVENTS = 6, GUESS_MAX_STEPS = 4 };

/* What the user has said, or the caller knows. Texts may be NULL unless noted. */
typedef struct {
    const char *file; /* from the configuration's directory; never NULL */
    const char *encoding, *time_format, *zone_name;
    const char *user, *time, *event; /* columns */
    const time_zone *zone;           /* never NULL */
    int64_t now_us;
    uint32_t random; /* for the end of the project's name */
} guess_givens;

typedef struct {
    const sample_column *column;
    const char *name;
    value_kind type;
    bool is_measure; /* worth adding up */
} guessed_field;

/* The source's `key`, or its `id`. */
typedef struct {
    const sample_column *column; /* NULL if none is named like one */
    const char *doubt;           /* why it is only suggested, or NULL */
    bool is_within_user;         /* so it is an `id` */
    bool has_event;              /* the event's name is its second part */
} guessed_id;

/* Borrows the sample and the givens. Free it even after a failure. */
typedef struct {
    const sample *sample;
    const guess_givens *givens;
    bool is_tags;                                               /* the columns are imported tags */
    const sample_column *user, *time, *clock, *event, *session; /* NULL where there is none */
    const sample_column *device, *other_alias; /* the second is for rows that lack the first */
    const char *user_expression;               /* if some of the user's cells stand for nobody */
    guessed_id id;
    const char *name; /* of the project */
    const char *time_format;
    char decimal;   /* 0 if the default will do */
    int64_t *times; /* by row; NEVER_US where unreadable */
    int64_t first_us, last_us;
    guessed_field fields[GUESS_MAX_FIELDS];
    size_t field_count;
    str events[GUESS_MAX_EVENTS], steps[GUESS_MAX_STEPS]; /* the events that most users have, and a funnel */
    size_t event_count, step_count;
    arena memory;
} guess;

/* Fails with TS_ERR_DATA if there is no user or no time to be found. */
ts_status guess_from(const sample *s, const guess_givens *givens, guess *out, ts_error *err);
void guess_free(guess *g);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(guess, guess_free)

/* Appends a commented tagsync.yaml. */
void guess_write(buffer *out, const guess *g);
/* A column's name in that configuration: in a file with no header, its role if it has one. */
const char *guess_column_name(const guess *g, const sample_column *column);

/* The steps of guess_from. */
ts_status guess_time(guess *g, ts_error *err);
/* Sets the user and the device if the sample has both. */
void guess_device(guess *g);
void guess_id(guess *g);
void guess_fields(guess *g);
void guess_funnel(guess *g);
/* What best tells one person's rows from another's. */
static inline const sample_column *guess_person(const guess *g)
{
    return g->device && g->device->filled > g->user->filled / 2 ? g->device : g->user;
}

bool guess_is_personal(const sample_column *column);
bool guess_has_role(const guess *g, const sample_column *column);
/* The column that the user named. */
ts_status guess_given_column(const guess *g, const char *name, const sample_column **out, ts_error *err);
/* How early the column's key comes in a list of patterns, from the list's length down to 1; 0 if it is not
 * there. */
size_t guess_name_rank(const sample_column *column, const char *const *patterns);
/* A word for use in names: lower-case letters, digits and _. Empty if the text has none of them. */
const char *guess_word(arena *memory, str text);
