/* Has hiredis build its replies in an arena, and says what an error reply means. Private to this folder. */
#pragma once

#include <hiredis/hiredis.h>

#include "mapping/base/arena.h"
#include "sync/redis/settings.h"

/* From now on the reader allocates from the arena in its `privdata`, and replies are never freed singly. */
void replies_use_arena(redisReader *reader);

typedef enum {
    REMEDY_NONE,      /* asking again will not help */
    REMEDY_WAIT,      /* the node is busy for a moment */
    REMEDY_RECONNECT, /* the node is no longer the master */
    REMEDY_MOVED,     /* the slot has another owner */
    REMEDY_ASK        /* this key has gone ahead of its slot */
} remedy;

/* Describes an error reply in `err`. */
remedy replies_explain(const redisReply *reply, const redis_settings *s, ts_error *err);
