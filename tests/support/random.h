/* Seeded random numbers that are the same on every host: `struct random r = {test_seed(1)};`. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state;
};

/* SplitMix64. */
static inline uint64_t random_u64(struct random *r)
{
    r->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = r->state;
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

static inline uint32_t random_u32(struct random *r)
{
    return (uint32_t)random_u64(r);
}

/* From 0 to `bound` - 1. */
static inline uint64_t random_below(struct random *r, uint64_t bound)
{
    return random_u64(r) % bound;
}

/* From 1 to `most`, with every order of magnitude about as likely. */
static inline uint64_t random_magnitude(struct random *r, uint64_t most)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(most);
    return 1 + random_below(r, most >> random_below(r, bits));
}
