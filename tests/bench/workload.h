/* The benchmark's workloads: portable C that gives the same checksum on the host and the chip. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct workload {
    const char *name;
    const char *kind;
    uint32_t rounds; /* at full scale */
    uint32_t (*run)(uint32_t rounds);
};

/* Each is a file of workloads/. */
/* clang-format off */
#define WORKLOADS(X) \
    X(hash) X(bignum) X(parse) X(compress) X(recursion) X(bytecode) X(memory) X(sort) X(dsp) \
    X(orbits)
/* clang-format on */

#define DECLARE_WORKLOAD(name) extern const struct workload workload_##name;
WORKLOADS(DECLARE_WORKLOAD)

/* On the host: all of them, and then NULL. */
extern const struct workload *const workloads[];

/* Xorshift, from a state that is not 0. */
static inline uint32_t next_random(uint32_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

/* Adds a value to a checksum. */
static inline uint32_t mix(uint32_t checksum, uint32_t value)
{
    checksum = (checksum ^ value) * 0x01000193U;
    return checksum ^ checksum >> 15;
}
