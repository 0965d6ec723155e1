/* Maps of settings, read by table. Messages here never quote a value that could be a URL or a command. */
#pragma once

#include "mapping/config/loader.h"

/* Stores a value in `member`, whose type each reader states, or reports it and leaves `member` alone. */
typedef void (*setting_reader)(loader *l, const entry *e, void *member);

enum {
    SETTING_REQUIRED = 1,
    SETTING_LOCAL = 2, /* no profile depends on it, so it is not among the definitions */
    /* Some maps come in two kinds, such as the two modes of a funnel. */
    SETTING_FIRST_KIND = 4,
    SETTING_SECOND_KIND = 8,
};

/* A table ends with an empty row. */
typedef struct {
    const char *name;
    setting_reader read;
    size_t offset; /* of the member in the target */
    unsigned flags;
} setting;

/* Reads the value of `owner`, a map, in the order of the table. Reports unknown and missing keys. */
void settings_read(loader *l, const entry *owner, const setting *table, void *target);
/* Reports each setting of the map that has one of `flags`, as being "only for" `purpose`. */
void settings_refuse(loader *l, const node *map, const setting *table, unsigned flags, const char *purpose);
void settings_drop_local(json_t *map, const setting *table);

/* NULL if it is not there, or `map` is not a map. */
const entry *entry_find(const node *map, const char *name);
/* How many entries the value has; reports it if it is neither a map nor empty. */
size_t entry_map_size(loader *l, const entry *e);
/* Item `i` of a list under the list's name, or the entry itself if it is no list. */
entry entry_item(const entry *e, size_t i);
size_t entry_item_count(const entry *e);
/* Reports a key that has more than letters, digits, _ and -. */
bool entry_has_plain_name(loader *l, const entry *e, const char *what);
/* The index of the value among `words`, which ends in NULL; 0 after a mistake. */
int entry_choice(loader *l, const entry *e, const char *const *words);

void read_later(loader *l, const entry *e, void *member);    /* const entry * */
void read_text(loader *l, const entry *e, void *member);     /* const char *, not empty */
void read_texts(loader *l, const entry *e, void *member);    /* const char *const *: one text, or a list */
void read_list(loader *l, const entry *e, void *member);     /* the same: a list, whose texts may be empty */
void read_boolean(loader *l, const entry *e, void *member);  /* bool */
void read_count(loader *l, const entry *e, void *member);    /* int */
void read_duration(loader *l, const entry *e, void *member); /* int64_t microseconds */
void read_period(loader *l, const entry *e, void *member);   /* the same, above zero */

typedef struct {
    const char *name;
    const time_zone *zone;
} named_zone;
void read_zone(loader *l, const entry *e, void *member); /* named_zone */

/* Reports a window that is longer than `keep`. */
void check_fits_keep(loader *l, const node *at, const char *what, int64_t window_us);
