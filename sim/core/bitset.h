/* Sets of small numbers, as arrays of 64-bit words. */
#pragma once

#include "sim/core/base.h"

#define BITSET_WORDS(size) (((size) + 63) / 64)

static inline bool bitset_has(const uint64_t *set, unsigned number)
{
    return (set[number / 64] >> (number % 64)) & 1;
}

static inline void bitset_put(uint64_t *set, unsigned number, bool member)
{
    uint64_t bit = UINT64_C(1) << (number % 64);
    set[number / 64] = member ? set[number / 64] | bit : set[number / 64] & ~bit;
}

/* The first member that is not below `from`, or `size` if there is none. */
static inline unsigned bitset_next(const uint64_t *set, unsigned size, unsigned from)
{
    while (from < size) {
        uint64_t rest = set[from / 64] >> (from % 64);
        if (rest != 0) {
            return from + (unsigned)__builtin_ctzll(rest);
        }
        from = (from / 64 + 1) * 64;
    }
    return size;
}

#define BITSET_FOR_EACH(number, set, size)                               \
    for (unsigned number = bitset_next(set, size, 0); (number) < (size); \
         (number) = bitset_next(set, size, (number) + 1))
