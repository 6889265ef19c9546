/* Numbers that the compiler cannot foresee, so that the work is left to the CPU. */
#pragma once

#include <stdint.h>

static volatile uint64_t sequence_state = 1;

static inline uint32_t next_word(void)
{
    sequence_state = sequence_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(sequence_state >> 32);
}

/* Of any length, from 1 to 64 bits. */
static inline uint64_t next_wide(void)
{
    uint64_t value = (uint64_t)next_word() << 32;
    value |= next_word();
    return (value | UINT64_C(1) << 63) >> next_word() % 64;
}

static inline uint64_t fold(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * 0x100000001b3U;
    return digest ^ digest >> 29;
}
