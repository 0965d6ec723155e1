/* Locks are pthread's rather than GLib's, whose futexes ThreadSanitizer cannot see. */
#pragma once

#include <pthread.h>

typedef pthread_mutex_t *held_mutex;

static inline held_mutex lock_take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(const held_mutex *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex to the end of the block. */
#define HOLD_LOCK(mutex)                                                                                     \
    held_mutex held_lock __attribute__((cleanup(lock_release), unused)) = lock_take(mutex)
