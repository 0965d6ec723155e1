/* Locks are pthread's rather than GLib's, whose futexes ThreadSanitizer cannot see. */
#pragma once

#include <pthread.h>

static inline pthread_mutex_t *lock_take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex to the end of the block. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration */
#define HOLD_LOCK(mutex)                                                                                     \
    __attribute__((cleanup(lock_release), unused)) pthread_mutex_t *held_lock = lock_take(mutex)
