/* All that a profile depends on. Threads may share one: it changes only when a catalog binds its imported
 * tags (timeline/catalog.h), before any worker starts. */
#pragma once

#include "mapping/model/event.h"
#include "mapping/model/funnel.h"
#include "mapping/model/measure.h"

/* input/scan.c describes each. */
typedef enum { FORMAT_DETECT, FORMAT_CSV, FORMAT_JSONL, FORMAT_ACCESS_LOG, FORMAT_COUNT } input_format;

/* Where a value comes from in a row: one of the source's `inputs`, or an expression on them. */
typedef struct {
    bool is_set;
    size_t input;         /* when `computed` is NULL */
    const expr *computed; /* its EXPR_COLUMN nodes index `inputs` */
} column_ref;

/* A column, or a dotted JSON path, that the source's settings mention. */
typedef struct {
    const char *name;
    bool is_file; /* `file` inside an expression: the path being read */
} source_input;

typedef struct {
    const char *name;
    value_kind type;
    column_ref column;
    size_t slot;
    const char *signature; /* changes when the type or the column does */
} source_field;

typedef struct {
    const char *kind;
    column_ref column;
} source_alias;

typedef enum { SOURCE_EVENTS, SOURCE_TAGS } source_kind;

/* What the user has said of inputs whose rows match. */
typedef enum { OVERLAP_UNSTATED, OVERLAP_REPLACE, OVERLAP_ADD } overlap_answer;

/* Expressions on rows get every input as a string (missing if the cell is empty), and convert it where a
 * number is needed. In them, a declared field's name means that field's column, and `event` the event's. */
typedef struct {
    const char *name;
    size_t index; /* in definitions->sources, which is sorted by name */
    source_kind kind;
    const char *const *files;   /* globs as written; NULL-terminated, or NULL */
    const char *const *command; /* argv; NULL-terminated, or NULL. A source may have neither. */

    input_format format;
    char delimiter;                     /* 0 to detect it */
    char decimal;                       /* '.' or ','; 0 to go by the delimiter */
    const char *const *columns;         /* for a file with no header; NULL-terminated, or NULL */
    const char *encoding, *time_format; /* NULL when not given */
    const time_zone *zone;
    bool user_is_rowkey, snapshot;
    bool blocklist; /* leaving the snapshot lifts a suppression */
    overlap_answer overlap;

    source_input *inputs;
    size_t input_count;
    column_ref user, time, clock, event, session; /* `clock` is the second of `time: [date, clock]` */
    column_ref *id;
    size_t id_count;
    bool has_key;         /* `id` came from `key`, and is unique in the whole source */
    source_field *fields; /* sorted by name; then, for events, one for each alias */
    size_t field_count;
    source_alias *aliases; /* as listed */
    size_t alias_count;
    const char *const *alias_kinds; /* the definitions' */
    const expr *where;

    /* Changes when any of the above does, the zone's name included, except files, command, fields,
     * aliases, overlap and blocklist. */
    const char *signature;
    const char *alias_signature; /* an alias that is added at the end only makes it longer */
} source_config;

typedef struct {
    const char *name;
    value_kind type;
} event_slot;

typedef enum {
    TAG_MEASURE,
    TAG_DERIVED,
    TAG_FUNNEL,
    TAG_IMPORTED,
    TAG_PLACE /* see names/asked.h */
} tag_origin;
typedef enum { SHAPE_SCALAR, SHAPE_LIST, SHAPE_KEYED } tag_shape;

typedef struct {
    const char *name;
    value_kind type; /* as its suffix says; an integer result under _d becomes a double */
    number_unit unit;
    tag_shape shape;
    tag_origin origin;
    const char *definition; /* for people */
    const measure *measure; /* TAG_MEASURE */
    const expr *derived;    /* TAG_DERIVED; a condition under _i gives 0 or 1 */
    bool is_seen;           /* TAG_IMPORTED: input has had it, rather than only a definition naming it */
    /* The only texts that it can hold, NULL-terminated; NULL if it can hold any. */
    const char *const *choices;
} tag;

typedef struct definitions {
    /* Canonical JSON, which the store keeps. The order of keys, comments, and the sources' files and commands
     * play no part in it. */
    const char *text;
    const time_zone *zone;
    int64_t session_gap_us, keep_us; /* keep_us is 0 to keep for ever */
    source_config *sources;
    size_t source_count;
    event_slot *slots; /* source, event, session, then every field name once */
    size_t slot_count;
    const char *const *alias_kinds; /* of all the sources; ends in NULL, or is NULL if there are none */
    size_t alias_slot;              /* of the field `alias`; 0 if there is none */
    bool visitors;                  /* an alias with no link has a document */
    funnel *funnels;
    size_t funnel_count;
    tag *tags; /* moves when an imported tag is added; indexes never change */
    size_t tag_count;
    size_t asked_count;    /* how many of them, at the end, only a question has: see names/asked.h */
    size_t *derived_order; /* the derived tags, each after those that it reads */
    size_t derived_count;

    struct definitions_private *private;
} definitions;

/* Named conditions on tags. No profile depends on them. */
typedef struct {
    const char *name, *condition;
} audience;

typedef struct {
    audience *items; /* sorted by name */
    size_t count;
    /* Finds the least value of a tag that so many percent of the users who have one do not exceed. NULL where
     * conditions are only checked. */
    ts_status (*find_percentile)(void *context, compiled *owner, const expr *subject, double percent,
                                 value *out, ts_error *err);
    void *context;
} audience_set;

/* How many tags a document can have. A profile has the user's id at this index. */
static inline size_t definitions_own_count(const definitions *d)
{
    return d->tag_count - d->asked_count;
}

/* Whether the node reads a tag, rather than the user's id or an imported tag that no input has had. */
static inline bool definitions_has_tag(const definitions *d, const expr *e)
{
    return (e->op == EXPR_TAG || e->op == EXPR_KEYED) && e->index < d->tag_count &&
           d->tags[e->index].origin != TAG_PLACE;
}

/* Whether its rows can be links. */
static inline bool source_gives_links(const source_config *source)
{
    return source->alias_count && source->user.is_set;
}

/* The field that has the value of an alias, in a source of events. */
static inline size_t source_alias_field(const source_config *source, size_t alias)
{
    return source->field_count - source->alias_count + alias;
}

/* The name of all the events of a source, or empty if its rows say. */
str source_fixed_event(const source_config *source);

/* Each fails with TS_ERR_CONFIG and the nearest name. A NULL source name means the only source. */
ts_status definitions_find_source(const definitions *d, const char *name, const source_config **out,
                                  ts_error *err);
ts_status definitions_find_funnel(const definitions *d, const char *name, const funnel **out, ts_error *err);
ts_status definitions_find_tag(const definitions *d, str name, size_t *index, ts_error *err);
/* For catalogs: finds or adds an imported tag, and marks it seen. Fails with TS_ERR_DATA on a name that is
 * not valid, belongs to a defined tag, or cannot share a document or the index's field limit with the others.
 */
ts_status definitions_import_tag(definitions *d, str name, size_t *index, ts_error *err);
