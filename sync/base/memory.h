#pragma once

#include <stdint.h>

/* The machine's memory, or the container's limit if that is less. */
uint64_t machine_memory_bytes(void);
