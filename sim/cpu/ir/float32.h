/*
 * Single-precision arithmetic by Arm's rules for NaNs, rounding, flushing and flags. It uses
 * integers only, so every host gives the same bits. Values are IEEE 754 bit patterns. `status` has
 * the layout of FPSCR: operations read its controls and set its cumulative flags.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    FLOAT_INVALID = 1 << 0,
    FLOAT_DIVIDE_BY_ZERO = 1 << 1,
    FLOAT_OVERFLOW = 1 << 2,
    FLOAT_UNDERFLOW = 1 << 3,
    FLOAT_INEXACT = 1 << 4,
    FLOAT_INPUT_DENORMAL = 1 << 7,
    FLOAT_ROUNDING = 3 << 22, /* to nearest, up, down, towards zero */
    FLOAT_FLUSH_TO_ZERO = 1 << 24,
    FLOAT_DEFAULT_NAN = 1 << 25,
    FLOAT_ALTERNATIVE_HALF = 1 << 26,
};

uint32_t float32_add(uint32_t a, uint32_t b, uint32_t *status);
uint32_t float32_subtract(uint32_t a, uint32_t b, uint32_t *status);
uint32_t float32_multiply(uint32_t a, uint32_t b, uint32_t *status);
uint32_t float32_divide(uint32_t a, uint32_t b, uint32_t *status);
uint32_t float32_square_root(uint32_t a, uint32_t *status);
/* addend + a * b, rounded once. */
uint32_t float32_multiply_add(uint32_t addend, uint32_t a, uint32_t b, uint32_t *status);

/* Returns N, Z, C and V in bits 3 to 0: 8 less, 6 equal, 2 greater, 3 unordered. */
uint32_t float32_compare(uint32_t a, uint32_t b, bool quiet_nan_is_invalid, uint32_t *status);

/* A fixed-point format: an integer of 16 or 32 bits, scaled by 2^-fraction_bits (0 to 32). */
struct fixed_format {
    uint8_t bits;
    uint8_t fraction_bits;
    bool is_signed;
};

/* Saturates. The result is extended to 32 bits. Without `truncate`, `status` gives the rounding. */
uint32_t float32_to_fixed(uint32_t a, struct fixed_format format, bool truncate, uint32_t *status);
/* Reads the low `format.bits` of `a`. Without `to_nearest`, `status` gives the rounding. */
uint32_t float32_from_fixed(uint32_t a, struct fixed_format format, bool to_nearest,
                            uint32_t *status);

uint32_t float32_from_half(uint16_t a, uint32_t *status);
uint16_t float32_to_half(uint32_t a, uint32_t *status);
