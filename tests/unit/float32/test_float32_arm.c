/* Arm's own floating-point rules: NaNs, flushing, tininess and the half-precision formats. */
#include <math.h>
#include <string.h>

#include "sim/cpu/ir/float32.h"
#include "tests/support/test.h"

#define ONE 0x3f800000U
#define HALF 0x3f000000U
#define INF 0x7f800000U
#define MINUS 0x80000000U
#define MIN_NORMAL 0x00800000U
#define DENORMAL 0x00000100U
#define DEFAULT_NAN 0x7fc00000U
#define QUIET(payload) (0x7fc00000U | (payload))
#define SIGNALLING(payload) (0x7f800000U | (payload))

enum {
    UP = 1 << 22,
    DOWN = 2 << 22,
    TO_ZERO = 3 << 22,
    FZ = FLOAT_FLUSH_TO_ZERO,
    DN = FLOAT_DEFAULT_NAN,
    AHP = FLOAT_ALTERNATIVE_HALF,
    IOC = FLOAT_INVALID,
    OFC = FLOAT_OVERFLOW,
    UFC = FLOAT_UNDERFLOW,
    IXC = FLOAT_INEXACT,
    IDC = FLOAT_INPUT_DENORMAL,
};

static const struct fixed_format int32 = {.bits = 32, .is_signed = true};

/* What the operation in EXPECT reads and sets. */
static uint32_t fpscr;

#define EXPECT(controls, operation, result, flags) \
    (fpscr = (controls), check(HERE, operation, result, (controls) | (flags)))

static void check(struct test_place place, uint32_t actual, uint32_t expected, uint32_t status)
{
    if (actual != expected || fpscr != status) {
        test_fail_at(place, "%08x with status %08x, not %08x with %08x", actual, fpscr, expected,
                     status);
    }
}

static void signalling_nans_come_first_and_then_the_first_operand(void **state)
{
    (void)state;
    uint32_t (*const operations[])(uint32_t, uint32_t, uint32_t *) = {
        float32_add, float32_subtract, float32_multiply, float32_divide};
    for (size_t i = 0; i < sizeof(operations) / sizeof(operations[0]); i++) {
        EXPECT(0, operations[i](QUIET(1), QUIET(2), &fpscr), QUIET(1), 0);
        EXPECT(0, operations[i](QUIET(1), SIGNALLING(2), &fpscr), QUIET(2), IOC);
        EXPECT(0, operations[i](SIGNALLING(1), SIGNALLING(2), &fpscr), QUIET(1), IOC);
        EXPECT(0, operations[i](ONE, MINUS | QUIET(2), &fpscr), MINUS | QUIET(2), 0);
        EXPECT(DN, operations[i](MINUS | QUIET(1), ONE, &fpscr), DEFAULT_NAN, 0);
        EXPECT(DN, operations[i](ONE, SIGNALLING(2), &fpscr), DEFAULT_NAN, IOC);
    }
    EXPECT(0, float32_square_root(MINUS | SIGNALLING(3), &fpscr), MINUS | QUIET(3), IOC);
    EXPECT(0, float32_to_fixed(QUIET(1), int32, true, &fpscr), 0, IOC);
}

static void fused_multiply_add_looks_at_its_addend_first(void **state)
{
    (void)state;
    EXPECT(0, float32_multiply_add(QUIET(1), QUIET(2), QUIET(3), &fpscr), QUIET(1), 0);
    EXPECT(0, float32_multiply_add(ONE, QUIET(2), QUIET(3), &fpscr), QUIET(2), 0);
    EXPECT(0, float32_multiply_add(QUIET(1), QUIET(2), SIGNALLING(3), &fpscr), QUIET(3), IOC);
    EXPECT(0, float32_multiply_add(QUIET(1), INF, 0, &fpscr), DEFAULT_NAN, IOC);
    EXPECT(0, float32_multiply_add(SIGNALLING(1), 0, INF, &fpscr), QUIET(1), IOC);
    EXPECT(FZ, float32_multiply_add(QUIET(1), INF, DENORMAL, &fpscr), DEFAULT_NAN, IOC | IDC);
}

static void comparing_a_quiet_nan_is_invalid_only_on_request(void **state)
{
    (void)state;
    EXPECT(0, float32_compare(ONE, QUIET(1), false, &fpscr), 3, 0);
    EXPECT(0, float32_compare(QUIET(1), ONE, true, &fpscr), 3, IOC);
    EXPECT(0, float32_compare(ONE, SIGNALLING(1), false, &fpscr), 3, IOC);
}

static void results_are_tiny_before_rounding(void **state)
{
    (void)state;
    /* (1 + 2^-23) * (1 - 2^-23) * 2^-126 rounds to the least normal number even with 24 bits. */
    EXPECT(0, float32_multiply(ONE + 1, MIN_NORMAL - 1, &fpscr), MIN_NORMAL, UFC | IXC);
    EXPECT(FZ, float32_multiply(ONE - 2, MIN_NORMAL + 1, &fpscr), 0, UFC);
    EXPECT(0, float32_multiply(MIN_NORMAL, HALF, &fpscr), MIN_NORMAL / 2, 0);
}

static void flushing_keeps_the_sign_and_is_never_inexact(void **state)
{
    (void)state;
    EXPECT(FZ, float32_multiply(MINUS | MIN_NORMAL, HALF, &fpscr), MINUS, UFC);
    EXPECT(FZ | UP, float32_subtract(MIN_NORMAL + 1, MIN_NORMAL, &fpscr), 0, UFC);
    EXPECT(FZ, float32_add(ONE, DENORMAL, &fpscr), ONE, IDC);
    EXPECT(FZ, float32_add(QUIET(1), DENORMAL, &fpscr), QUIET(1), IDC);
    EXPECT(FZ, float32_divide(ONE, MINUS | DENORMAL, &fpscr), MINUS | INF,
           IDC | FLOAT_DIVIDE_BY_ZERO);
    EXPECT(FZ, float32_square_root(MINUS | DENORMAL, &fpscr), MINUS, IDC);
    EXPECT(FZ, float32_compare(DENORMAL, MINUS, false, &fpscr), 6, IDC);
    EXPECT(FZ | UP, float32_to_fixed(DENORMAL, int32, false, &fpscr), 0, IDC);
    EXPECT(FZ | UP, float32_to_half(DENORMAL, &fpscr), 0, IDC);
}

static void flags_accumulate(void **state)
{
    (void)state;
    EXPECT(IOC | UFC | IXC, float32_add(ONE, 0, &fpscr), ONE, 0);
}

/* The single-precision bits of `steps` halves of the way up from the half-precision `half`. */
static uint32_t single_near(uint32_t half, int steps)
{
    int exponent = (int)(half >> 10);
    int significand = (int)(half & 0x3ff) + (exponent ? 0x400 : 0);
    float value = ldexpf((float)(2 * significand + steps), (exponent ? exponent : 1) - 26);
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static void check_half_format(uint32_t format, uint32_t largest)
{
    for (uint32_t half = 0; half <= largest; half++) {
        uint32_t exact = single_near(half, 0);
        EXPECT(format | FZ, float32_from_half(half | 0x8000, &fpscr), exact | MINUS, 0);
        EXPECT(format | FZ, float32_to_half(exact, &fpscr), half, 0);
        if (half == largest) {
            break;
        }
        uint32_t tie = single_near(half, 1);
        uint32_t flags = half < 0x400 ? IXC | UFC : IXC;
        EXPECT(format, float32_to_half(tie - 1, &fpscr), half, flags);
        EXPECT(format, float32_to_half(tie, &fpscr), half + half % 2, flags);
        EXPECT(format, float32_to_half(tie + 1, &fpscr), half + 1, flags);
        EXPECT(format | UP, float32_to_half(exact + 1, &fpscr), half + 1, flags);
        EXPECT(format | UP, float32_to_half(MINUS | tie, &fpscr), 0x8000 | half, flags);
        EXPECT(format | DOWN, float32_to_half(MINUS | tie, &fpscr), 0x8001 + half, flags);
        EXPECT(format | TO_ZERO, float32_to_half(tie + 1, &fpscr), half, flags);
    }
}

static void ieee_half_precision_converts_both_ways(void **state)
{
    (void)state;
    check_half_format(0, 0x7bff);
    EXPECT(0, float32_to_half(single_near(0x7bff, 1), &fpscr), 0x7c00, OFC | IXC);
    EXPECT(TO_ZERO, float32_to_half(single_near(0x7c00, 0), &fpscr), 0x7bff, OFC | IXC);
    EXPECT(0, float32_to_half(MINUS | INF, &fpscr), 0xfc00, 0);
    EXPECT(0, float32_from_half(0xfc00, &fpscr), MINUS | INF, 0);
    EXPECT(0, float32_to_half(MINUS | SIGNALLING(0x6001), &fpscr), 0xfe03, IOC);
    EXPECT(0, float32_from_half(0xfc03, &fpscr), MINUS | QUIET(0x6000), IOC);
    EXPECT(DN, float32_to_half(MINUS | QUIET(0x6000), &fpscr), 0x7e00, 0);
    EXPECT(DN, float32_from_half(0xfe03, &fpscr), DEFAULT_NAN, 0);
}

static void alternative_half_precision_has_no_infinity_or_nan(void **state)
{
    (void)state;
    check_half_format(AHP, 0x7fff);
    EXPECT(AHP, float32_to_half(single_near(0x7fff, 1), &fpscr), 0x7fff, IOC);
    EXPECT(AHP, float32_to_half(MINUS | INF, &fpscr), 0xffff, IOC);
    EXPECT(AHP, float32_to_half(MINUS | QUIET(1), &fpscr), 0x8000, IOC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signalling_nans_come_first_and_then_the_first_operand),
        cmocka_unit_test(fused_multiply_add_looks_at_its_addend_first),
        cmocka_unit_test(comparing_a_quiet_nan_is_invalid_only_on_request),
        cmocka_unit_test(results_are_tiny_before_rounding),
        cmocka_unit_test(flushing_keeps_the_sign_and_is_never_inexact),
        cmocka_unit_test(flags_accumulate),
        cmocka_unit_test(ieee_half_precision_converts_both_ways),
        cmocka_unit_test(alternative_half_precision_has_no_infinity_or_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
