/* Fixed-point audio with the DSP instructions: a Q15 FIR filter, a Q31 biquad and a mixer. */
#include "tests/bench/workload.h"

#include <string.h>

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>
#endif

enum {
    TAPS = 32,
    SAMPLES = 512,
};

struct biquad {
    int32_t coefficients[5]; /* b0, b1, b2, -a1, -a2 in Q30 */
    int32_t x1;
    int32_t x2;
    int32_t y1;
    int32_t y2;
};

static int16_t taps[TAPS];
static int16_t input[TAPS + SAMPLES];
static int16_t output[SAMPLES];

static int32_t load_pair(const int16_t *samples)
{
    int32_t pair;
    memcpy(&pair, samples, sizeof pair);
    return pair;
}

#ifdef __ARM_FEATURE_SIMD32
#define saturate(value) ((int16_t)__ssat(value, 16))
#define multiply_pairs __smlad
#define add_pairs __qadd16
#else
static int16_t saturate(int32_t value)
{
    if (value > INT16_MAX) {
        return INT16_MAX;
    }
    return (int16_t)(value < INT16_MIN ? INT16_MIN : value);
}

static int32_t multiply_pairs(int32_t a, int32_t b, int32_t sum)
{
    return sum + (int16_t)a * (int16_t)b + (a >> 16) * (b >> 16);
}

static int32_t add_pairs(int32_t a, int32_t b)
{
    uint32_t low = (uint16_t)saturate((int16_t)a + (int16_t)b);
    uint32_t high = (uint16_t)saturate((a >> 16) + (b >> 16));
    return (int32_t)(high << 16 | low);
}
#endif

static void filter_fir(void)
{
    for (int i = 0; i < SAMPLES; i++) {
        int32_t sum = 0;
        for (int tap = 0; tap < TAPS; tap += 4) {
            sum = multiply_pairs(load_pair(&input[i + tap]), load_pair(&taps[tap]), sum);
            sum = multiply_pairs(load_pair(&input[i + tap + 2]), load_pair(&taps[tap + 2]), sum);
        }
        output[i] = saturate(sum >> 14);
    }
}

static void filter_biquad(struct biquad *f)
{
    const int32_t *c = f->coefficients;
    for (int i = 0; i < SAMPLES; i++) {
        int32_t x = output[i] * 4096;
        int64_t sum = (int64_t)c[0] * x + (int64_t)c[1] * f->x1 + (int64_t)c[2] * f->x2 +
                      (int64_t)c[3] * f->y1 + (int64_t)c[4] * f->y2;
        f->x2 = f->x1;
        f->x1 = x;
        f->y2 = f->y1;
        f->y1 = (int32_t)(sum >> 30);
        output[i] = saturate(f->y1 >> 12);
    }
}

static uint32_t run(uint32_t rounds)
{
    /* A Butterworth low-pass at a tenth of the sampling rate. */
    struct biquad low_pass = {
        .coefficients = {72429549, 144859098, 72429549, 1227265970, -443242341}};
    for (int tap = 0; tap < TAPS; tap++) {
        taps[tap] = (int16_t)(5 * (tap + 1) * (TAPS - tap));
    }
    memset(input, 0, sizeof input);
    uint32_t seed = 9;
    uint32_t checksum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        memcpy(input, &input[SAMPLES], TAPS * sizeof input[0]);
        for (int i = 0; i < SAMPLES; i++) {
            input[TAPS + i] = (int16_t)next_random(&seed);
        }
        filter_fir();
        filter_biquad(&low_pass);
        for (int i = 0; i < SAMPLES; i += 2) {
            checksum =
                mix(checksum, (uint32_t)add_pairs(load_pair(&output[i]), load_pair(&input[i])));
        }
    }
    return checksum;
}

const struct workload workload_dsp = {"dsp", "DSP", 3000, run};
