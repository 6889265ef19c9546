/* Random operands that lean towards the values where arithmetic goes wrong. */
#include "operands.h"

#define SIGN_BIT 0x80000000U
enum {
    FRACTION_BITS = 23,
    FRACTION_MASK = (1 << FRACTION_BITS) - 1,
    EXPONENT_BIAS = 127,
};

/* A word whose bytes or halfwords are each at the limit of a signed or an unsigned range. */
static uint32_t edge_lanes(struct random *dice, unsigned lane_bits)
{
    uint32_t top = 1U << (lane_bits - 1);
    const uint32_t edges[] = {0, 1, top - 1, top, top, top + 1, 2 * top - 1};
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += lane_bits) {
        value |= PICK(dice, edges) << shift;
    }
    return value;
}

uint32_t operand_integer(struct random *dice)
{
    static const uint32_t limits[] = {0,          1,          2,          0x7ffffffe, 0x7fffffff,
                                      0x80000000, 0x80000001, 0xfffffffe, 0xffffffff};
    static const uint32_t shift_counts[] = {0, 1, 31, 32, 33, 63, 64, 65, 128, 255};

    switch (below(dice, 10)) {
    case 0:
    case 1:
        return PICK(dice, limits);
    case 2: {
        /* Only the low byte of a register is a shift count. */
        uint32_t ignored = one_in(dice, 2) ? random_u32(dice) << 8 : 0;
        return ignored | PICK(dice, shift_counts);
    }
    case 3:
        return below(dice, 40);
    case 4: {
        uint32_t power = 1U << below(dice, 32);
        uint32_t beside = power + below(dice, 3) - 1;
        return one_in(dice, 2) ? beside : -beside;
    }
    case 5:
        return edge_lanes(dice, 8);
    case 6:
        return edge_lanes(dice, 16);
    default:
        return random_u32(dice);
    }
}

static uint32_t float_exponent(struct random *dice)
{
    /* Powers of two at which something starts to overflow, underflow or round: singles, their
     * products, halves, and 16-bit and 32-bit integers. */
    static const int edges[] = {-127, -127, -126, -125, -103, -75, -64, -63, -25, -24, -15,
                                -14,  -1,   -1,   0,    0,    15,  16,  17,  22,  23,  24,
                                30,   31,   32,   63,   64,   103, 126, 127, 128, 128};

    switch (below(dice, 8)) {
    case 0:
        return below(dice, 256);
    case 1:
    case 2:
    case 3:
        return EXPONENT_BIAS - 13 + below(dice, 27);
    default:
        return (uint32_t)(EXPONENT_BIAS + PICK(dice, edges));
    }
}

static uint32_t float_fraction(struct random *dice)
{
    uint32_t bit = 1U << below(dice, FRACTION_BITS);
    switch (below(dice, 8)) {
    case 0:
    case 1:
        return 0;
    case 2:
        return FRACTION_MASK - below(dice, 2);
    case 3:
        return one_in(dice, 2) ? bit : 1;
    case 4:
        return -bit & FRACTION_MASK;
    case 5:
        /* Few significant bits give exact results and halfway cases. */
        return (random_u32(dice) | bit) & -bit & FRACTION_MASK;
    default:
        return random_u32(dice) & FRACTION_MASK;
    }
}

uint32_t operand_float(struct random *dice)
{
    /* Two halves each: infinities, NaNs, the largest numbers and the denormals. */
    static const uint32_t halves[] = {0x7c00fc00, 0x7e007d00, 0xfc01ffff, 0x7bff03ff, 0x00018400};

    if (one_in(dice, 8)) {
        /* Conversions read integers and halves from these registers. */
        return one_in(dice, 3) ? PICK(dice, halves) : operand_integer(dice);
    }
    uint32_t sign = random_u32(dice) & SIGN_BIT;
    uint32_t exponent = float_exponent(dice);
    return sign | exponent << FRACTION_BITS | float_fraction(dice);
}

void operand_float_family(struct random *dice, uint32_t *values, unsigned count)
{
    static const uint32_t families[][4] = {
        {0x00800001, 0x3f7ffffe, 0x00800001, 0x3f7ffffe}, /* products that round up to a normal */
        {0x00ffffff, 0x3f000000, 0x40000000, 0x00000000}, /* the same by halving, or dividing */
        {0x7f800000, 0x00000000, 0x7fc00001, 0x7f800002}, /* infinity, zero and both NaNs */
        {0x7f7fffff, 0x73000000, 0x72ffffff, 0x3f800001}, /* results on the edge of overflow */
        {0x3f800000, 0x3f800001, 0x33800000, 0x33800001}, /* sums halfway between two floats */
    };
    unsigned family = below(dice, COUNT_OF(families));
    for (unsigned i = 0; i < count; i++) {
        uint32_t sign = random_u32(dice) & SIGN_BIT;
        values[i] = sign | PICK(dice, families[family]);
    }
}

uint32_t operand_near(struct random *dice, uint32_t other)
{
    const uint32_t relatives[] = {
        other,     other + 1, other - 1,        ~other,
        0 - other, other,     other ^ SIGN_BIT, (other ^ SIGN_BIT) + 1,
    };
    return PICK(dice, relatives);
}

uint32_t operand_field(struct random *dice, unsigned width)
{
    uint32_t all = (1U << width) - 1;
    const uint32_t edges[] = {0, 0, 1, all, all - 1, all / 2, all / 2 + 1};
    return one_in(dice, 3) ? PICK(dice, edges) : random_u32(dice) & all;
}
