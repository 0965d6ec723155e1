#pragma once

#include <stdint.h> /* for __GLIBC__ */

/* Compiles a function a second time for processors with wider vectors and quicker bit counts; the loader
 * picks one of the two. A sanitizer is not ready yet when it does. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("default", "arch=x86-64-v3")))
#else
#define VECTORISED
#endif
