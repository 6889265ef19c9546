/* Hashes of numbers, and the search's random choices, which are the same on every host. */
#pragma once

#include "sim/core/base.h"

/* Folds one more number into a hash. */
static inline uint64_t hash_with(uint64_t hash, uint64_t value)
{
    uint128 product = (uint128)(hash ^ UINT64_C(0xc2b2ae3d27d4eb4f)) *
                      (value * UINT64_C(0x9e3779b97f4a7c15) + UINT64_C(0x165667b19e3779f9));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

struct chance {
    uint64_t seed;
    uint64_t draws;
};

/* From 0 to `bound` - 1. */
static inline uint32_t chance_below(struct chance *chance, uint64_t bound)
{
    uint64_t draw = ++chance->draws;
    uint64_t drawn = hash_with(hash_with(chance->seed, draw), draw);
    return (uint32_t)((uint128)drawn * bound >> 64);
}

static inline bool chance_one_in(struct chance *chance, uint32_t cases)
{
    return chance_below(chance, cases) == 0;
}

/* From 1 to `most`, with each power of two about as likely as the next. */
static inline uint32_t chance_size(struct chance *chance, uint64_t most)
{
    unsigned powers = 64 - (unsigned)__builtin_clzll(most);
    return 1 + chance_below(chance, min_u64(most, UINT64_C(2) << chance_below(chance, powers)));
}
