/* The links that a user's own rows make, and the letters that tell the aliases of them (identity.h). */
#pragma once

#include "mapping/timeline/record.h"

typedef struct {
    str alias;
    const int64_t *times; /* distinct and in order; none for a former link */
    size_t count;
} user_link;

/* For one thread, reused from user to user. A zeroed one is ready. */
typedef struct {
    VECTOR(user_link) found; /* by alias; valid while the record is loaded */
    VECTOR(struct dated_link) dated;
    time_list times, spared;
    buffer letter;
} user_links;

void links_free(user_links *l);

static inline bool row_is_link(const track *t, const event_row *row)
{
    const source_config *source = t->source->config;
    for (size_t i = 0; row->copies && i < source->alias_count; i++)
        if (row->cells[source->fields[source_alias_field(source, i)].slot] != CELL_MISSING)
            return true;
    return false;
}

bool row_links(const record *r, const track *t, const event_row *row, str alias);

/* The alias that a row came by; empty for a user's own. */
static inline str row_alias(const record *r, const event_row *row)
{
    const size_t slot = r->catalog->adopted->alias_slot;
    return slot && row->cells[slot] != CELL_MISSING ? r->texts.texts[row->cells[slot]] : STR("");
}

/* Those dated after `erased_us`. */
void links_find(user_links *l, record *r, int64_t erased_us);
/* The same, with the times that former links once had: what came by them is the user's to erase. */
void links_find_to_erase(user_links *l, record *r, int64_t erased_us);

/* These follow links_find. */
/* The times of the links that `keep` must leave: the last of each up to `until_us`, which decides about what
 * follows, and those that give the user a row. */
const time_list *links_spared(user_links *l, const record *r, int64_t until_us);
/* Writes to each alias that is owed a letter, or whose share shows that it is wrong about the user. Drops the
 * shares of those that the user does not link. */
void links_write(user_links *l, record *r, int64_t erased_us, mailbag *out);
/* Tells each alias that the user's links up to that time are erased. */
void links_write_erased(user_links *l, const record *r, int64_t until_us, mailbag *out);

/* Adds an input that links the user to this alias, so that withdrawing it ends the value. */
void links_add_input(const record *r, str alias, kept_value *k);
