/*
 * Conversions between single precision and integers, fixed point and half precision (ARMv7-M
 * Architecture Reference Manual, A2.5). Half-precision values are never flushed to zero. In Arm's
 * alternative format they have no infinities or NaNs, and the top exponent is an ordinary one.
 */
#include "sim/cpu/ir/float32_parts.h"

enum {
    HALF_SIGN = 0x8000,
    HALF_MAGNITUDE = 0x7fff,
    HALF_INFINITY = 0x7c00,
    HALF_QUIET = 0x0200,
    HALF_FRACTION = 0x03ff,
    HALF_FRACTION_BITS = 10,
    HALF_BIAS = 15,
    /* A NaN keeps the top of its payload. */
    PAYLOAD_SHIFT = FLOAT32_FRACTION_BITS - HALF_FRACTION_BITS,
    FIXED_MAX_BITS = 32,
};

#define HALF_FORMAT ((struct float_format){HALF_FRACTION_BITS, HALF_BIAS, false})

/* The rounded magnitude of `a` in units of 2^-fraction_bits, or more than any format holds. */
static uint64_t fixed_magnitude(uint32_t a, int fraction_bits, enum rounding rounding,
                                bool *inexact)
{
    if (is_infinite(a)) {
        return UINT64_MAX;
    }
    if (is_zero(a)) {
        return 0;
    }
    struct parts value = normalise(unpack(a), 63);
    if (value.exponent + 63 + fraction_bits >= FIXED_MAX_BITS) {
        return UINT64_MAX;
    }
    return round_to_units(value, -fraction_bits, rounding, inexact);
}

uint32_t float32_to_fixed(uint32_t a, struct fixed_format format, bool truncate, uint32_t *status)
{
    a = flush_operand(a, status);
    if (is_nan(a)) {
        *status |= FLOAT_INVALID;
        return 0;
    }
    bool negative = a & FLOAT32_SIGN;
    uint64_t limit = (UINT64_C(1) << (format.bits - format.is_signed)) - 1;
    if (negative) {
        limit = format.is_signed ? limit + 1 : 0;
    }
    bool inexact = false;
    enum rounding rounding = truncate ? ROUND_TO_ZERO : rounding_of(*status);
    uint64_t magnitude = fixed_magnitude(a, format.fraction_bits, rounding, &inexact);
    if (magnitude > limit) {
        *status |= FLOAT_INVALID;
        magnitude = limit;
    } else if (inexact) {
        *status |= FLOAT_INEXACT;
    }
    return (uint32_t)(negative ? -magnitude : magnitude);
}

uint32_t float32_from_fixed(uint32_t a, struct fixed_format format, bool to_nearest,
                            uint32_t *status)
{
    uint64_t range = UINT64_C(1) << format.bits;
    uint64_t bits = a & (range - 1);
    bool negative = format.is_signed && bits >= range / 2;
    struct parts value = {negative ? range - bits : bits, -format.fraction_bits, negative};
    return pack(value, to_nearest ? ROUND_TO_NEAREST : rounding_of(*status), status);
}

uint32_t float32_from_half(uint16_t a, uint32_t *status)
{
    bool negative = a & HALF_SIGN;
    uint32_t fields = a & HALF_MAGNITUDE;
    if (fields < HALF_INFINITY || (*status & FLOAT_ALTERNATIVE_HALF)) {
        return pack(unpack_fields(negative, fields, HALF_FORMAT), ROUND_TO_NEAREST, status);
    }
    uint32_t infinity = (negative ? FLOAT32_SIGN : 0) | FLOAT32_INFINITY;
    if (fields == HALF_INFINITY) {
        return infinity;
    }
    if (!(a & HALF_QUIET)) {
        *status |= FLOAT_INVALID;
    }
    if (*status & FLOAT_DEFAULT_NAN) {
        return FLOAT32_DEFAULT_NAN;
    }
    return infinity | FLOAT32_QUIET | (a & HALF_FRACTION) << PAYLOAD_SHIFT;
}

static uint16_t nan_to_half(uint32_t a, uint16_t sign, uint32_t *status)
{
    if (*status & FLOAT_ALTERNATIVE_HALF) {
        *status |= FLOAT_INVALID;
        return sign;
    }
    if (is_signalling(a)) {
        *status |= FLOAT_INVALID;
    }
    if (*status & FLOAT_DEFAULT_NAN) {
        return HALF_INFINITY | HALF_QUIET;
    }
    return sign | HALF_INFINITY | HALF_QUIET | (a & FLOAT32_FRACTION) >> PAYLOAD_SHIFT;
}

uint16_t float32_to_half(uint32_t a, uint32_t *status)
{
    a = flush_operand(a, status);
    bool alternative = *status & FLOAT_ALTERNATIVE_HALF;
    uint16_t sign = a & FLOAT32_SIGN ? HALF_SIGN : 0;
    if (is_nan(a)) {
        return nan_to_half(a, sign, status);
    }
    if (is_zero(a)) {
        return sign;
    }
    if (is_infinite(a) && !alternative) {
        return sign | HALF_INFINITY;
    }
    /* Infinity unpacks as 2^128, which is out of the alternative format's range as it should be. */
    bool inexact = false;
    enum rounding rounding = rounding_of(*status);
    uint64_t fields = round_to_fields(unpack(a), HALF_FORMAT, rounding, status, &inexact);
    if (alternative && fields > HALF_MAGNITUDE) {
        *status |= FLOAT_INVALID;
        return sign | HALF_MAGNITUDE;
    }
    if (!alternative && fields >= HALF_INFINITY) {
        return sign | overflow(HALF_INFINITY, sign != 0, rounding, status);
    }
    *status |= inexact ? FLOAT_INEXACT : 0;
    return sign | fields;
}
