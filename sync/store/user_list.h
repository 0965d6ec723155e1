/* A list of user ids. A zeroed one is empty and ready. */
#pragma once

#include "mapping/base/arena.h"
#include "mapping/base/buffer.h"
#include "mapping/base/vector.h"

typedef struct {
    str *items;
    size_t count, capacity;
    arena copies;
} user_list;

static inline void user_list_borrow(user_list *users, str user)
{
    *VECTOR_PUSH(users) = user;
}

static inline void user_list_add(user_list *users, str user)
{
    user_list_borrow(users, arena_copy(&users->copies, user));
}

/* Appends the users that buffer_add_sized packed, borrowing them. */
static inline void user_list_unpack(user_list *users, str packed)
{
    for (cursor from = cursor_of(packed); cursor_left(&from);)
        user_list_borrow(users, cursor_sized(&from));
}

static inline void user_list_free(user_list *users)
{
    g_free(users->items);
    arena_free(&users->copies);
    *users = (user_list){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(user_list, user_list_free)
