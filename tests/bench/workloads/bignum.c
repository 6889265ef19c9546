/* Long multiplication, carries and division: 512-bit Montgomery powers, printed in decimal. */
#include "tests/bench/workload.h"

#include <string.h>

enum {
    LIMBS = 16,
    DECIMAL_GROUP = 10000,
};

struct number {
    uint32_t limbs[LIMBS];
};

struct modulus {
    struct number value;
    uint32_t negated_inverse; /* of the lowest limb */
};

/* Adds `number` times `factor` to `sum`, which has two limbs more. */
static void add_product(uint32_t *sum, const struct number *number, uint32_t factor)
{
    uint64_t carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry += (uint64_t)number->limbs[i] * factor + sum[i];
        sum[i] = (uint32_t)carry;
        carry >>= 32;
    }
    carry += sum[LIMBS];
    sum[LIMBS] = (uint32_t)carry;
    sum[LIMBS + 1] += (uint32_t)(carry >> 32);
}

static void multiply(struct number *result, const struct number *a, const struct number *b,
                     const struct modulus *modulus)
{
    uint32_t sum[2 * LIMBS + 1] = {0};
    for (int i = 0; i < LIMBS; i++) {
        add_product(&sum[i], a, b->limbs[i]);
        add_product(&sum[i], &modulus->value, sum[i] * modulus->negated_inverse);
    }
    uint32_t borrow = 0;
    for (int i = 0; i < LIMBS; i++) {
        uint64_t difference = (uint64_t)sum[LIMBS + i] - modulus->value.limbs[i] - borrow;
        result->limbs[i] = (uint32_t)difference;
        borrow = (uint32_t)(difference >> 63);
    }
    if (borrow > sum[2 * LIMBS]) {
        memcpy(result->limbs, &sum[LIMBS], sizeof result->limbs);
    }
}

static void raise_to(struct number *number, uint32_t exponent, const struct modulus *modulus)
{
    struct number base = *number;
    for (uint32_t bit = 1U << 31; bit != 0; bit >>= 1) {
        multiply(number, number, number, modulus);
        if (exponent & bit) {
            multiply(number, number, &base, modulus);
        }
    }
}

static uint32_t mix_decimal_groups(uint32_t checksum, struct number number, uint32_t group)
{
    int top = LIMBS - 1;
    while (top >= 0) {
        uint32_t remainder = 0;
        for (int i = top; i >= 0; i--) {
            uint32_t high = remainder << 16 | number.limbs[i] >> 16;
            uint32_t low = (high % group) << 16 | (number.limbs[i] & 0xffff);
            number.limbs[i] = (high / group) << 16 | low / group;
            remainder = low % group;
        }
        checksum = mix(checksum, remainder);
        if (number.limbs[top] == 0) {
            top--;
        }
    }
    return checksum;
}

static uint32_t run(uint32_t rounds)
{
    uint32_t seed = 2;
    struct modulus modulus;
    struct number number;
    for (int i = 0; i < LIMBS; i++) {
        modulus.value.limbs[i] = next_random(&seed) | 0x80000001U;
        number.limbs[i] = next_random(&seed) >> 1;
    }
    /* Each of Newton's steps doubles the number of right bits. */
    uint32_t inverse = 1;
    for (int step = 0; step < 5; step++) {
        inverse *= 2 - modulus.value.limbs[0] * inverse;
    }
    modulus.negated_inverse = 0 - inverse;

    uint32_t checksum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        raise_to(&number, next_random(&seed), &modulus);
        checksum = mix_decimal_groups(checksum, number, DECIMAL_GROUP);
    }
    return checksum;
}

const struct workload workload_bignum = {"bignum", "integer", 800, run};
