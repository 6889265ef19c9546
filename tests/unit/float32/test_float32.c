/* Single precision against the host's IEEE 754 arithmetic: results and flags, in each rounding
 * mode. What IEEE 754 leaves open is in test_float32_arm.c. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/cpu/ir/float32.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

enum {
    CASES_PER_MODE = 60000,
    ROUNDING_SHIFT = 22,
};

enum operation {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    SQUARE_ROOT,
    MULTIPLY_ADD,
    OPERATION_COUNT
};

/* In the order of FPSCR.RMode. */
static const int host_modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

static const uint32_t edges[] = {
    0x00000000, 0x00000001, 0x00000002, 0x00400000, 0x007fffff, 0x00800000, 0x00800001,
    0x00ffffff, 0x33800000, 0x3effffff, 0x3f000000, 0x3f7fffff, 0x3f800000, 0x3f800001,
    0x3fc00000, 0x40000000, 0x4b7fffff, 0x7f000000, 0x7f7fffff, 0x7f800000,
};

static float float_of(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

static uint32_t bits_of(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

/* Runs of ones or zeros make ties and long carries likely. Never a NaN. */
static uint32_t random_operand(struct random *r)
{
    uint32_t bits = random_u32(r);
    uint32_t run = (1U << random_below(r, 24)) - 1;
    switch (random_below(r, 8)) {
    case 0:
        return (bits & 0x80000000) | edges[random_below(r, COUNT_OF(edges))];
    case 1:
    case 2:
        bits |= run;
        break;
    case 3:
    case 4:
        bits &= ~run;
        break;
    case 5:
        bits &= 0x81ffffff;
        break;
    default:
        break;
    }
    return isnan(float_of(bits)) ? bits & 0xff800000 : bits;
}

/* Half the time, an operand whose size is near that of `other`, so that sums cancel. */
static uint32_t random_partner(struct random *r, uint32_t other)
{
    uint32_t near = (other ^ (random_u32(r) & 0x80000000)) + random_magnitude(r, 1 << 27) - 1;
    return random_below(r, 2) && !isnan(float_of(near)) ? near : random_operand(r);
}

static uint32_t host_flags(void)
{
    int raised = fetestexcept(FE_ALL_EXCEPT);
    return (raised & FE_INVALID ? FLOAT_INVALID : 0) |
           (raised & FE_DIVBYZERO ? FLOAT_DIVIDE_BY_ZERO : 0) |
           (raised & FE_OVERFLOW ? FLOAT_OVERFLOW : 0) |
           (raised & FE_UNDERFLOW ? FLOAT_UNDERFLOW : 0) |
           (raised & FE_INEXACT ? FLOAT_INEXACT : 0);
}

static uint32_t on_host(enum operation operation, const uint32_t in[3], int mode, uint32_t *flags)
{
    volatile float a = float_of(in[0]);
    volatile float b = float_of(in[1]);
    volatile float c = float_of(in[2]);
    volatile float result = 0;
    fesetround(mode);
    feclearexcept(FE_ALL_EXCEPT);
    switch (operation) {
    case ADD:
        result = a + b;
        break;
    case SUBTRACT:
        result = a - b;
        break;
    case MULTIPLY:
        result = a * b;
        break;
    case DIVIDE:
        result = a / b;
        break;
    case SQUARE_ROOT:
        result = sqrtf(a);
        break;
    default:
        result = fmaf(a, b, c);
        break;
    }
    *flags = host_flags();
    fesetround(FE_TONEAREST);
    return isnan(result) ? 0x7fc00000 : bits_of(result);
}

static uint32_t on_ours(enum operation operation, const uint32_t in[3], uint32_t *status)
{
    switch (operation) {
    case ADD:
        return float32_add(in[0], in[1], status);
    case SUBTRACT:
        return float32_subtract(in[0], in[1], status);
    case MULTIPLY:
        return float32_multiply(in[0], in[1], status);
    case DIVIDE:
        return float32_divide(in[0], in[1], status);
    case SQUARE_ROOT:
        return float32_square_root(in[0], status);
    default:
        return float32_multiply_add(in[2], in[0], in[1], status);
    }
}

static void compare_with_host(enum operation operation, const uint32_t in[3], unsigned mode)
{
    uint32_t flags = 0;
    uint32_t expected = on_host(operation, in, host_modes[mode], &flags);
    /* Hosts may judge tininess after rounding. It was tiny before if truncating leaves it so. */
    uint32_t ignored = 0;
    if ((flags & FLOAT_INEXACT) && fabsf(float_of(expected)) == FLT_MIN &&
        fabsf(float_of(on_host(operation, in, FE_TOWARDZERO, &ignored))) < FLT_MIN) {
        flags |= FLOAT_UNDERFLOW;
    }
    uint32_t status = mode << ROUNDING_SHIFT;
    uint32_t actual = on_ours(operation, in, &status);
    if (actual != expected || status != (mode << ROUNDING_SHIFT | flags)) {
        test_fail("operation %d of %08x, %08x, %08x gives %08x with status %08x, not %08x with "
                  "flags %02x",
                  operation, in[0], in[1], in[2], actual, status, expected, flags);
    }
}

static void compare_all_operations(const uint32_t in[3])
{
    for (unsigned mode = 0; mode < COUNT_OF(host_modes); mode++) {
        for (int operation = 0; operation < OPERATION_COUNT; operation++) {
            compare_with_host(operation, in, mode);
        }
    }
}

static uint32_t signed_edge(size_t index)
{
    return edges[index / 2 % COUNT_OF(edges)] | (uint32_t)(index % 2) << 31;
}

static void arithmetic_on_edge_values_is_the_hosts(void **state)
{
    (void)state;
    const size_t count = 2 * COUNT_OF(edges);
    for (size_t i = 0; i < count * count * count; i++) {
        compare_all_operations(
            (uint32_t[]){signed_edge(i), signed_edge(i / count), signed_edge(i / count / count)});
    }
}

static void arithmetic_on_random_values_is_the_hosts(void **state)
{
    (void)state;
    struct random r = {test_seed(1)};
    for (unsigned i = 0; i < CASES_PER_MODE; i++) {
        uint32_t a = random_operand(&r);
        uint32_t b = random_partner(&r, a);
        uint32_t c = random_partner(&r, bits_of(float_of(a) * float_of(b)));
        compare_all_operations((uint32_t[]){a, b, c});
    }
}

static void comparison_is_the_hosts(void **state)
{
    (void)state;
    struct random r = {test_seed(2)};
    for (unsigned i = 0; i < CASES_PER_MODE; i++) {
        uint32_t a = random_operand(&r);
        uint32_t b = random_partner(&r, a);
        uint32_t expected = float_of(a) < float_of(b) ? 8 : 2;
        uint32_t status = 0;
        assert_int_equal(float32_compare(a, b, true, &status),
                         float_of(a) == float_of(b) ? 6 : expected);
        assert_int_equal(status, 0);
    }
}

static struct fixed_format random_format(struct random *r)
{
    uint8_t bits = random_below(r, 2) ? 16 : 32;
    return (struct fixed_format){bits, random_below(r, 2) ? 0 : random_below(r, bits + 1),
                                 random_below(r, 2)};
}

static void conversion_to_fixed_point_rounds_and_saturates(void **state)
{
    (void)state;
    struct random r = {test_seed(3)};
    for (unsigned i = 0; i < 4 * CASES_PER_MODE; i++) {
        struct fixed_format format = random_format(&r);
        uint32_t a = random_partner(&r, bits_of(ldexpf(1, (int)random_below(&r, 64) - 32)));
        unsigned mode = random_below(&r, COUNT_OF(host_modes));
        bool truncate = random_below(&r, 2);

        volatile double exact = ldexp(float_of(a), format.fraction_bits);
        fesetround(truncate ? FE_TOWARDZERO : host_modes[mode]);
        volatile double rounded = nearbyint(exact);
        fesetround(FE_TONEAREST);
        double range = ldexp(1, format.bits);
        double least = format.is_signed ? -range / 2 : 0;
        double clamped = fmin(fmax(rounded, least), least + range - 1);
        uint32_t flags = rounded != exact ? FLOAT_INEXACT : 0;

        uint32_t status = mode << ROUNDING_SHIFT;
        assert_int_equal(float32_to_fixed(a, format, truncate, &status),
                         (uint32_t)(int64_t)clamped);
        assert_int_equal(status & ~FLOAT_ROUNDING, clamped != rounded ? FLOAT_INVALID : flags);
    }
}

static void conversion_from_fixed_point_rounds(void **state)
{
    (void)state;
    struct random r = {test_seed(4)};
    for (unsigned i = 0; i < 4 * CASES_PER_MODE; i++) {
        struct fixed_format format = random_format(&r);
        uint32_t a = random_operand(&r) >> random_below(&r, 2) * random_below(&r, 32);
        unsigned mode = random_below(&r, COUNT_OF(host_modes));
        bool to_nearest = random_below(&r, 2);

        int64_t wide = format.is_signed ? (int64_t)(int32_t)a : (int64_t)a;
        int64_t narrow = format.is_signed ? (int16_t)a : (uint16_t)a;
        volatile double exact =
            ldexp((double)(format.bits == 32 ? wide : narrow), -format.fraction_bits);
        fesetround(to_nearest ? FE_TONEAREST : host_modes[mode]);
        volatile float rounded = (float)exact;
        fesetround(FE_TONEAREST);

        uint32_t status = mode << ROUNDING_SHIFT;
        assert_int_equal(float32_from_fixed(a, format, to_nearest, &status), bits_of(rounded));
        assert_int_equal(status & ~FLOAT_ROUNDING, rounded != exact ? FLOAT_INEXACT : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_on_edge_values_is_the_hosts),
        cmocka_unit_test(arithmetic_on_random_values_is_the_hosts),
        cmocka_unit_test(comparison_is_the_hosts),
        cmocka_unit_test(conversion_to_fixed_point_rounds_and_saturates),
        cmocka_unit_test(conversion_from_fixed_point_rounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
