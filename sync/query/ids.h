/* A set of user ids read from a file. It is kept sorted in a temporary file, so it may be of any size. */
#pragma once

#include "mapping/config/config.h"
#include "sync/base/observer.h"

typedef struct id_set id_set;

/* Reads ids one to a line, or from a table in any format that sources take: its only column, or the one with
 * a heading such as user_id. So an export can be fed back. "-" is stdin. Fails with TS_ERR_DATA, naming the
 * line, on anything that is not certainly an id: a list that is silently short mails the wrong people. */
ts_status id_set_read(const char *path, const observer *o, id_set **out, ts_error *err);
/* Copies canonical ids, of which there may be none. */
ts_status id_set_of(const str *users, size_t count, id_set **out, ts_error *err);
/* The same for the keys of a sorter, which it drains. */
struct sorter;
ts_status id_set_from_sorter(struct sorter *ids, id_set **out, ts_error *err);
void id_set_free(id_set *set); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(id_set, id_set_free)

/* These are safe from any thread. Ids are canonical, and each is there once. */
uint64_t id_set_size(const id_set *set);
/* Whether its file had nothing at all, not even a header. */
bool id_set_is_blank(const id_set *set);
bool id_set_has(const id_set *set, str user);
/* Gives the ids in byte order. Start with `*position` at 0; false after the last. `*user` lives as long as
 * the set. */
bool id_set_next(const id_set *set, size_t *position, str *user);

/* The canonical id in a cell of a table, which an export may have guarded; otherwise as user_id_normalise. */
ts_status id_from_cell(str text, input_format format, str *user, ts_error *err);
