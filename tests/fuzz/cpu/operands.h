/* Random operands that lean towards the values where arithmetic goes wrong. */
#pragma once

#include "sim/core/base.h"
#include "tests/support/random.h"

#define PICK(dice, array) ((array)[below(dice, COUNT_OF(array))])

static inline uint32_t below(struct random *dice, uint32_t bound)
{
    return (uint32_t)random_below(dice, bound);
}

static inline bool one_in(struct random *dice, uint32_t odds)
{
    return below(dice, odds) == 0;
}

uint32_t operand_integer(struct random *dice);
/* The bits of a single-precision number. */
uint32_t operand_float(struct random *dice);
/* Floats from one small family, whose members meet in a corner case more often than not. */
void operand_float_family(struct random *dice, uint32_t *values, unsigned count);
/* A value that is equal, opposite or close to `other`, as an integer or as a float. */
uint32_t operand_near(struct random *dice, uint32_t other);
/* An immediate field of `width` bits. */
uint32_t operand_field(struct random *dice, unsigned width);
