/* The only place where a ledger names users: those who were given a last line that may yet be withdrawn. */
#pragma once

#include "mapping/base/arena.h"
#include "sync/source/ledger.h"

/* An array of str, copied into `names`. */
GArray *ledger_tail_users(const ledger *l, arena *names);
