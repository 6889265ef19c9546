/* Units, small helpers and the error type that the whole simulator shares. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "guest memory, hashes and snapshots use the host's own loads and stores");

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* For the rare part of a hot function, so that the usual part saves no host registers. */
#define OUT_OF_LINE __attribute__((noinline))
/* For a step of a hot path that is too large for the compiler to inline by itself. */
#define IN_LINE __attribute__((always_inline)) inline
#define UNLIKELY(condition) __builtin_expect(condition, 0)
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define PRINTF_LIKE_LIST(format_index) __attribute__((format(printf, format_index, 0)))

typedef unsigned __int128 uint128;

#define KIB 1024U
#define MIB (1024U * KIB)

/* Virtual time is a count of picoseconds since the session's power-on. */
#define PS_PER_NS UINT64_C(1000)
#define PS_PER_US UINT64_C(1000000)
#define PS_PER_MS UINT64_C(1000000000)
#define PS_PER_S UINT64_C(1000000000000)
/* The end of a session's time, 200 days; the rest of the 64 bits is room for deadlines. */
#define TIME_MAX_PS (PS_PER_S * 86400 * 200)
/* A time or a tick that does not come. */
#define NEVER UINT64_MAX

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* The lowest `count` bits of `value`, in the opposite order. */
static inline uint32_t reverse_bits(uint32_t value, unsigned count)
{
    value = (value & 0x55555555) << 1 | (value >> 1 & 0x55555555);
    value = (value & 0x33333333) << 2 | (value >> 2 & 0x33333333);
    value = (value & 0x0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f);
    return (uint32_t)((uint64_t)__builtin_bswap32(value) >> (32 - count));
}

/* The low `width` bits, as a signed number. */
static inline uint32_t sign_extend(uint32_t value, unsigned width)
{
    return (uint32_t)((int32_t)(value << (32 - width)) >> (32 - width));
}

/* Why a call failed, in words for the user. */
struct sim_error {
    char message[320];
};

/* Fills in `error` and returns false. */
bool sim_fail(struct sim_error *error, const char *format, ...) PRINTF_LIKE(2);
