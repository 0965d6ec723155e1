#pragma once

#include <stddef.h>
#include <stdint.h>

/* The number that has `rank` others before it in order, which is less than `count`. Reorders them. */
uint64_t number_at_rank(uint64_t *numbers, size_t count, size_t rank);
