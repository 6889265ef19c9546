/*
 * Single-precision arithmetic and comparison (ARMv7-M Architecture Reference Manual, A2.5). Each
 * operation deals with NaNs, infinities and zeros, works out the rest in 64-bit integers, and
 * rounds once.
 */
#include "sim/cpu/ir/float32_parts.h"

enum {
    /* Where a significand is aligned for a sum, leaving one bit for the carry. */
    SUM_TOP_BIT = 62,
    /* A dividend or radicand this wide leaves at least 30 bits of result. */
    WIDE_TOP_BIT = 61,
};

enum {
    COMPARE_LESS = 8,
    COMPARE_EQUAL = 6,
    COMPARE_GREATER = 2,
    COMPARE_UNORDERED = 3,
};

static uint32_t invalid(uint32_t *status)
{
    *status |= FLOAT_INVALID;
    return FLOAT32_DEFAULT_NAN;
}

/* Of two operands, the first signalling NaN, else the first quiet one, else the second. */
static uint32_t choose_nan(uint32_t a, uint32_t b)
{
    return is_signalling(a) || (is_nan(a) && !is_signalling(b)) ? a : b;
}

static uint32_t propagate_nan(uint32_t nan, uint32_t *status)
{
    if (is_signalling(nan)) {
        *status |= FLOAT_INVALID;
    }
    return *status & FLOAT_DEFAULT_NAN ? FLOAT32_DEFAULT_NAN : nan | FLOAT32_QUIET;
}

static struct parts add_nonzero(struct parts a, struct parts b)
{
    a = normalise(a, SUM_TOP_BIT);
    b = normalise(b, SUM_TOP_BIT);
    bool a_is_larger =
        a.exponent != b.exponent ? a.exponent > b.exponent : a.significand > b.significand;
    struct parts sum = a_is_larger ? a : b;
    struct parts smaller = a_is_larger ? b : a;
    uint64_t aligned = shift_right_sticky(smaller.significand, sum.exponent - smaller.exponent);
    sum.significand += a.negative == b.negative ? aligned : -aligned;
    return sum;
}

/* Rounds the sum of two exact values. */
static uint32_t pack_sum(struct parts a, struct parts b, uint32_t *status)
{
    enum rounding rounding = rounding_of(*status);
    struct parts sum = a.significand == 0 ? b : a;
    if (a.significand != 0 && b.significand != 0) {
        sum = add_nonzero(a, b);
    }
    if (sum.significand == 0 && a.negative != b.negative) {
        sum.negative = rounding == ROUND_DOWN;
    }
    return pack(sum, rounding, status);
}

/* The sum of two operands of which at least one is infinite. */
static uint32_t add_infinite(uint32_t a, uint32_t b, uint32_t *status)
{
    if ((a ^ b) == FLOAT32_SIGN) {
        return invalid(status);
    }
    return is_infinite(a) ? a : b;
}

uint32_t float32_add(uint32_t a, uint32_t b, uint32_t *status)
{
    a = flush_operand(a, status);
    b = flush_operand(b, status);
    if (is_nan(a) || is_nan(b)) {
        return propagate_nan(choose_nan(a, b), status);
    }
    if (is_infinite(a) || is_infinite(b)) {
        return add_infinite(a, b, status);
    }
    return pack_sum(unpack(a), unpack(b), status);
}

uint32_t float32_subtract(uint32_t a, uint32_t b, uint32_t *status)
{
    /* A NaN keeps its sign. */
    return float32_add(a, is_nan(b) ? b : b ^ FLOAT32_SIGN, status);
}

static uint32_t sign_of_product(uint32_t a, uint32_t b)
{
    return (a ^ b) & FLOAT32_SIGN;
}

static bool is_infinity_times_zero(uint32_t a, uint32_t b)
{
    return (is_infinite(a) && is_zero(b)) || (is_zero(a) && is_infinite(b));
}

static struct parts exact_product(uint32_t a, uint32_t b)
{
    struct parts x = unpack(a);
    struct parts y = unpack(b);
    return (struct parts){x.significand * y.significand, x.exponent + y.exponent,
                          x.negative != y.negative};
}

uint32_t float32_multiply(uint32_t a, uint32_t b, uint32_t *status)
{
    a = flush_operand(a, status);
    b = flush_operand(b, status);
    if (is_nan(a) || is_nan(b)) {
        return propagate_nan(choose_nan(a, b), status);
    }
    if (is_infinite(a) || is_infinite(b)) {
        return is_infinity_times_zero(a, b) ? invalid(status)
                                            : sign_of_product(a, b) | FLOAT32_INFINITY;
    }
    return pack(exact_product(a, b), rounding_of(*status), status);
}

uint32_t float32_multiply_add(uint32_t addend, uint32_t a, uint32_t b, uint32_t *status)
{
    addend = flush_operand(addend, status);
    a = flush_operand(a, status);
    b = flush_operand(b, status);
    /* This is invalid even beside a quiet NaN, which IEEE 754 leaves open. */
    if (is_infinity_times_zero(a, b) && !is_signalling(addend)) {
        return invalid(status);
    }
    if (is_nan(addend) || is_nan(a) || is_nan(b)) {
        return propagate_nan(choose_nan(addend, choose_nan(a, b)), status);
    }
    if (is_infinite(a) || is_infinite(b)) {
        return add_infinite(addend, sign_of_product(a, b) | FLOAT32_INFINITY, status);
    }
    if (is_infinite(addend)) {
        return addend;
    }
    return pack_sum(unpack(addend), exact_product(a, b), status);
}

uint32_t float32_divide(uint32_t a, uint32_t b, uint32_t *status)
{
    a = flush_operand(a, status);
    b = flush_operand(b, status);
    if (is_nan(a) || is_nan(b)) {
        return propagate_nan(choose_nan(a, b), status);
    }
    if ((is_infinite(a) && is_infinite(b)) || (is_zero(a) && is_zero(b))) {
        return invalid(status);
    }
    uint32_t sign = sign_of_product(a, b);
    if (is_infinite(a)) {
        return sign | FLOAT32_INFINITY;
    }
    if (is_zero(a) || is_infinite(b)) {
        return sign;
    }
    struct parts divisor = unpack(b);
    if (divisor.significand == 0) {
        *status |= FLOAT_DIVIDE_BY_ZERO;
        return sign | FLOAT32_INFINITY;
    }
    struct parts dividend = normalise(unpack(a), WIDE_TOP_BIT);
    bool has_remainder = dividend.significand % divisor.significand != 0;
    struct parts quotient = {dividend.significand / divisor.significand | has_remainder,
                             dividend.exponent - divisor.exponent, sign != 0};
    return pack(quotient, rounding_of(*status), status);
}

/* The whole part of the root of a value from 2^61 to 2^63, by Newton's method from above. */
static uint64_t integer_square_root(uint64_t value)
{
    const uint64_t guess = UINT64_C(1) << 31;
    uint64_t root = (guess + value / guess) / 2;
    while (root * root > value) {
        root = (root + value / root) / 2;
    }
    return root;
}

uint32_t float32_square_root(uint32_t a, uint32_t *status)
{
    a = flush_operand(a, status);
    if (is_nan(a)) {
        return propagate_nan(a, status);
    }
    if (is_zero(a) || a == FLOAT32_INFINITY) {
        return a;
    }
    if (a & FLOAT32_SIGN) {
        return invalid(status);
    }
    struct parts value = normalise(unpack(a), WIDE_TOP_BIT);
    if (value.exponent % 2 != 0) {
        value = normalise(value, WIDE_TOP_BIT + 1);
    }
    uint64_t root = integer_square_root(value.significand);
    bool has_remainder = root * root != value.significand;
    struct parts result = {root | has_remainder, value.exponent / 2, false};
    return pack(result, rounding_of(*status), status);
}

/* An integer that orders values as they are ordered, with both zeros alike. */
static int32_t rank_of(uint32_t a)
{
    int32_t magnitude = (int32_t)magnitude_of(a);
    return a & FLOAT32_SIGN ? -magnitude : magnitude;
}

uint32_t float32_compare(uint32_t a, uint32_t b, bool quiet_nan_is_invalid, uint32_t *status)
{
    a = flush_operand(a, status);
    b = flush_operand(b, status);
    if (is_nan(a) || is_nan(b)) {
        if (quiet_nan_is_invalid || is_signalling(a) || is_signalling(b)) {
            *status |= FLOAT_INVALID;
        }
        return COMPARE_UNORDERED;
    }
    if (rank_of(a) == rank_of(b)) {
        return COMPARE_EQUAL;
    }
    return rank_of(a) < rank_of(b) ? COMPARE_LESS : COMPARE_GREATER;
}
