#include "mapping/base/rank.h"

#include <glib.h>

/* A byte at a time from the top, keeping only the numbers that agree so far. */
uint64_t number_at_rank(uint64_t *numbers, size_t count, size_t rank)
{
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= numbers[i] ^ numbers[0];
    for (unsigned shift = g_bit_storage(differences); shift;) {
        shift -= MIN(shift, 8);
        size_t counts[256] = {0};
        for (size_t i = 0; i < count; i++)
            counts[numbers[i] >> shift & 0xFF]++;
        uint64_t byte = 0;
        for (; rank >= counts[byte]; byte++)
            rank -= counts[byte];
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            const uint64_t n = numbers[i];
            numbers[i] = numbers[kept];
            numbers[kept] = n;
            kept += (n >> shift & 0xFF) == byte;
        }
        count = kept;
    }
    return numbers[0];
}
