/* For float32.c and float32_convert.c: values taken apart, and the rounding that joins them. */
#pragma once

#include "sim/cpu/ir/float32.h"

#define FLOAT32_SIGN 0x80000000U
#define FLOAT32_INFINITY 0x7f800000U
#define FLOAT32_QUIET 0x00400000U
#define FLOAT32_FRACTION 0x007fffffU
#define FLOAT32_DEFAULT_NAN (FLOAT32_INFINITY | FLOAT32_QUIET)

enum {
    FLOAT32_FRACTION_BITS = 23,
    FLOAT32_BIAS = 127,
};

/* The values of FLOAT_ROUNDING. */
enum rounding {
    ROUND_TO_NEAREST = 0 << 22,
    ROUND_UP = 1 << 22,
    ROUND_DOWN = 2 << 22,
    ROUND_TO_ZERO = 3 << 22,
};

/*
 * A finite value: significand * 2^exponent. Where bits were lost on the way, the significand's
 * lowest is set. That is all that rounding needs to know, so long as it lies two or more places
 * below the last bit that is kept.
 */
struct parts {
    uint64_t significand;
    int exponent;
    bool negative;
};

/* An IEEE 754 format, by what rounding must know of it. */
struct float_format {
    int fraction_bits;
    int bias;
    bool flushes; /* FLOAT_FLUSH_TO_ZERO applies */
};

static inline enum rounding rounding_of(uint32_t status)
{
    return (enum rounding)(status & FLOAT_ROUNDING);
}

static inline uint32_t magnitude_of(uint32_t a)
{
    return a & ~FLOAT32_SIGN;
}

static inline bool is_nan(uint32_t a)
{
    return magnitude_of(a) > FLOAT32_INFINITY;
}

static inline bool is_signalling(uint32_t a)
{
    return is_nan(a) && !(a & FLOAT32_QUIET);
}

static inline bool is_infinite(uint32_t a)
{
    return magnitude_of(a) == FLOAT32_INFINITY;
}

static inline bool is_zero(uint32_t a)
{
    return magnitude_of(a) == 0;
}

/* Every operand passes through this first, even if another one is a NaN. */
static inline uint32_t flush_operand(uint32_t a, uint32_t *status)
{
    if ((a & FLOAT32_INFINITY) != 0 || is_zero(a) || !(*status & FLOAT_FLUSH_TO_ZERO)) {
        return a;
    }
    *status |= FLOAT_INPUT_DENORMAL;
    return a & FLOAT32_SIGN;
}

/* Takes apart the exponent and fraction fields of a finite value. */
static inline struct parts unpack_fields(bool negative, uint32_t fields, struct float_format format)
{
    uint32_t leading_one = 1U << format.fraction_bits;
    int biased = (int)(fields >> format.fraction_bits);
    return (struct parts){
        .significand = (fields & (leading_one - 1)) | (biased ? leading_one : 0),
        .exponent = (biased ? biased : 1) - format.bias - format.fraction_bits,
        .negative = negative,
    };
}

#define SINGLE_FORMAT ((struct float_format){FLOAT32_FRACTION_BITS, FLOAT32_BIAS, true})

static inline struct parts unpack(uint32_t a)
{
    return unpack_fields(a & FLOAT32_SIGN, magnitude_of(a), SINGLE_FORMAT);
}

/* Moves the leading one of a significand that is not 0 up to bit `top`. */
static inline struct parts normalise(struct parts value, int top)
{
    int shift = __builtin_clzll(value.significand) - (63 - top);
    value.significand <<= shift;
    value.exponent -= shift;
    return value;
}

/* Shifts right by any amount, setting the lowest bit if any that were set are lost. */
static inline uint64_t shift_right_sticky(uint64_t value, int shift)
{
    if (shift >= 64) {
        return value != 0;
    }
    uint64_t kept = value >> shift;
    return kept | (kept << shift != value);
}

/* The magnitude of `value` as a whole number of 2^exponent, for an exponent 2 or more above its
 * own. */
static inline uint64_t round_to_units(struct parts value, int exponent, enum rounding rounding,
                                      bool *inexact)
{
    enum {
        HALF = 2,
        QUARTERS = 3
    };
    uint64_t quarters = shift_right_sticky(value.significand, exponent - value.exponent - 2);
    uint64_t units = quarters >> 2;
    unsigned rest = quarters & QUARTERS;
    *inexact = rest != 0;
    if (rounding == ROUND_TO_NEAREST) {
        return units + (rest + (units & 1) > HALF);
    }
    return units + (rest != 0 && rounding == (value.negative ? ROUND_DOWN : ROUND_UP));
}

/*
 * Rounds a value that is not 0, and returns its exponent and fraction fields, with no upper limit
 * on the exponent: overflow is for the caller to see. Arm judges a result tiny before rounding it.
 */
static inline uint64_t round_to_fields(struct parts value, struct float_format format,
                                       enum rounding rounding, uint32_t *status, bool *inexact)
{
    value = normalise(value, 63);
    int biased = value.exponent + 63 + format.bias;
    bool tiny = biased < 1;
    if (tiny && format.flushes && (*status & FLOAT_FLUSH_TO_ZERO)) {
        *status |= FLOAT_UNDERFLOW;
        *inexact = false;
        return 0;
    }
    if (tiny) {
        biased = 1;
    }
    int unit = biased - format.bias - format.fraction_bits;
    uint64_t significand = round_to_units(value, unit, rounding, inexact);
    if (tiny && *inexact) {
        *status |= FLOAT_UNDERFLOW;
    }
    /* The leading one, and any carry out of the fraction, add to the exponent. */
    return ((uint64_t)(biased - 1) << format.fraction_bits) + significand;
}

/* Gives the fields of `infinity`, or of the largest finite value, which come just below. */
static inline uint32_t overflow(uint32_t infinity, bool negative, enum rounding rounding,
                                uint32_t *status)
{
    *status |= FLOAT_OVERFLOW | FLOAT_INEXACT;
    bool away = rounding == ROUND_TO_NEAREST || rounding == (negative ? ROUND_DOWN : ROUND_UP);
    return away ? infinity : infinity - 1;
}

/* The single-precision value for `value`, which may be 0. */
static inline uint32_t pack(struct parts value, enum rounding rounding, uint32_t *status)
{
    uint32_t sign = value.negative ? FLOAT32_SIGN : 0;
    if (value.significand == 0) {
        return sign;
    }
    bool inexact = false;
    uint64_t fields = round_to_fields(value, SINGLE_FORMAT, rounding, status, &inexact);
    if (fields >= FLOAT32_INFINITY) {
        return sign | overflow(FLOAT32_INFINITY, value.negative, rounding, status);
    }
    *status |= inexact ? FLOAT_INEXACT : 0;
    return sign | (uint32_t)fields;
}
