/* Finds misspelt names: texts that the definitions, `suppress` or a report compare with, and that no data
 * has. */
#pragma once

#include <stdatomic.h>

#include "mapping/compute/suppress/rule.h"
#include "mapping/timeline/block.h"

enum { SPELLING_MAX_NEAR = 4 };

typedef struct {
    const char *place; /* "event", a field or an imported tag */
    const char *text;
    const expr *holder; /* the slot or the tag; valid only while its expression is */
    bool is_read_by_suppress, is_asked;
    atomic_bool is_seen;
    char *near[SPELLING_MAX_NEAR + 1]; /* texts that the data has; NULL-terminated */
} named_text;

/* Once the names are added, threads may share one. */
typedef struct spelling spelling;
spelling *spelling_new(const definitions *d); /* borrows them */
void spelling_free(spelling *s);              /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(spelling, spelling_free)

/* The texts that a question compares fields and tags with, also in its measures. Accepts NULL. */
void spelling_add_question(spelling *s, const expr *e);
/* The names of events in all the tags and funnels. */
void spelling_add_definitions(spelling *s);
/* Also the words that `suppress` expects in fields and imported tags. Accepts NULL. */
void spelling_add_rule(spelling *s, const suppress_rule *rule);

/* Of named_text. Their `near` may be read while no thread is meeting data, or inside spelling_tell_news. */
const GPtrArray *spelling_names(const spelling *s);
/* Records what was found earlier. `near` is NULL if it was the name itself. */
void spelling_recall(spelling *s, named_text *name, const char *near);

/* What one thread has already met. A zeroed one is ready. */
typedef struct {
    text_table met;
    arena texts;
    buffer key;
} spelling_memory;
void spelling_memory_free(spelling_memory *m);

void spelling_meet_event(spelling *s, spelling_memory *m, str event_name);
/* A text that the place of this name has. */
void spelling_meet_text(spelling *s, spelling_memory *m, const named_text *name, str text);
/* `values` are the user's tags, or NULL. */
void spelling_meet_user(spelling *s, spelling_memory *m, const timeline *t, const value *values);

/* The two halves of that: tags, and the events of many users. */
void spelling_meet_tags(spelling *s, spelling_memory *m, const value *values);
void spelling_meet_block(spelling *s, spelling_memory *m, const timeline_block *b);

/* Calls `tell` if anything has been found since it last succeeded, from one thread at a time. */
ts_status spelling_tell_news(spelling *s, ts_status (*tell)(void *context, ts_error *err), void *context,
                             ts_error *err);

/* Whether the data may well mean the name by that text, so that `suppress` is missing it. */
bool spelling_is_suspect(const named_text *name, const char *near);
/* Whether one name is likely another spelling of the other. */
bool names_are_alike(str a, str b);

/* For a name that the data lacks: a sentence, with the nearest text if there is one. g_free it. */
char *spelling_describe(const named_text *name, const char *near);
