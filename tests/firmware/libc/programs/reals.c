/* Float and double. What IEEE 754 defines is compared bit for bit; libm, which differs between C
 * libraries in its last digits, to fewer digits. */
#include "sequence.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    TRIALS = 100
};

static uint64_t fold_double(uint64_t digest, double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return fold(digest, bits);
}

/* From about 2^-40 to 2^23, and of either sign. */
static double next_real(void)
{
    double size = (double)next_wide() / 0x1p40;
    return next_word() % 2 == 0 ? size : -size;
}

static void exact_operations(void)
{
    uint64_t doubles = 0;
    uint64_t floats = 0;
    uint64_t conversions = 0;
    for (int i = 0; i < TRIALS; i++) {
        double a = next_real();
        double b = next_real();
        float x = (float)a;
        float y = (float)b;
        /* picolibc 1.8 gets the floor of some negative doubles wrong. */
        const double double_results[] = {a + b,   a - b,         a * b,
                                         a / b,   sqrt(fabs(a)), floor(fabs(a)),
                                         ceil(b), round(a),      fmod(a, b)};
        const float float_results[] = {x + y,     x - y,    x * y,     x / y,    sqrtf(fabsf(x)),
                                       floorf(x), ceilf(y), truncf(x), 1 - x * y};
        for (size_t j = 0; j < sizeof float_results / sizeof float_results[0]; j++) {
            doubles = fold_double(doubles, double_results[j]);
            floats = fold_double(floats, (double)float_results[j]);
        }
        conversions = fold(conversions, (uint64_t)(int64_t)(a * 1e9) + (uint32_t)(int32_t)x);
        conversions = fold(conversions, (uint32_t)fabsf(y * 16) + (uint32_t)lrintf(x));
        conversions = fold(conversions, (uint32_t)((a < b) + 2 * (x >= y) + 4 * ((double)x == a)));
        conversions = fold_double(conversions, (double)(float)next_word());
        conversions = fold_double(conversions, (double)((float)(int32_t)next_word() / 256));
    }
    printf("doubles %016llx\n", (unsigned long long)doubles);
    printf("floats %016llx\n", (unsigned long long)floats);
    printf("conversions %016llx\n", (unsigned long long)conversions);
}

static void describe(float value)
{
    if (isnan(value)) {
        printf(" nan");
    } else {
        printf(" %.5e%s", (double)value, fpclassify(value) == FP_SUBNORMAL ? "s" : "");
    }
}

static void special_values(void)
{
    static volatile float values[] = {0.0F, -0.0F, 3.0F, FLT_MIN, FLT_MAX, -INFINITY, NAN};
    const size_t count = sizeof values / sizeof values[0];
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++) {
            float a = values[i];
            float b = values[j];
            printf("%d%d%d%d", a < b, a == b, a >= b, isunordered(a, b) != 0);
            describe(a + b);
            describe(a * b);
            describe(a / b);
            putchar('\n');
        }
    }
}

static void library_functions(void)
{
    static const struct {
        const char *name;
        double (*of_double)(double);
        float (*of_float)(float);
    } functions[] = {
        {"sin", sin, sinf},    {"cos", cos, cosf},    {"tan", tan, tanf},
        {"atan", atan, atanf}, {"exp", exp, expf},    {"log", log, logf},
        {"tanh", tanh, tanhf}, {"cbrt", cbrt, cbrtf}, {"log10", log10, log10f},
    };
    static volatile double arguments[] = {0.0123, 0.7, 2.5, 31.4};
    for (size_t i = 0; i < sizeof arguments / sizeof arguments[0]; i++) {
        double x = arguments[i];
        for (size_t f = 0; f < sizeof functions / sizeof functions[0]; f++) {
            printf("%s %.11e %.3e\n", functions[f].name, functions[f].of_double(x),
                   (double)functions[f].of_float((float)x));
        }
        int exponent = 0;
        double fraction = frexp(x, &exponent);
        printf("%.11e %.11e %.11e %.3e %.11e %d\n", pow(x, 2.7), atan2(-x, 1.5), hypot(x, 3),
               (double)powf(1.5F, (float)x), fraction, exponent);
    }
}

int main(void)
{
    exact_operations();
    special_values();
    library_functions();
    return 0;
}
