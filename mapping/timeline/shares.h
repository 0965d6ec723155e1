/* A user's copies of the rows that they own by their aliases (identity.h). */
#pragma once

#include "mapping/timeline/record.h"

/* Borrows the letters while the record is loaded. Those that only ask make a letter owed, and so do the
 * others if they `may_be_old`. links_write must follow. */
void shares_take(record *r, const str *letters, size_t count, bool may_be_old);
/* Unpacks them all into the record's further tracks. False if one is damaged. */
bool shares_open(record *r);
void shares_drop(record *r);

/* In share_repeats.c, for rows that the user's own repeat. If the first holds, the second needs every cell.
 */
bool shares_may_repeat(record *r);
void shares_hide_repeats(record *r);
