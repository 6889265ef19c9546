/* Images that are lines of hexadecimal text, as any editor or shell may have saved them. */
#pragma once

#include "sim/image/image.h"
#include "sim/image/plan.h"

struct text {
    const uint8_t *at;
    const uint8_t *end;
    unsigned line; /* that `at` is on, from 1 */
};

/* The first character that is not blank, or 0 if there is none. */
uint8_t text_first_character(const struct image *image);

/* UTF-16 is converted into a buffer of the plan. */
bool text_open(struct text *text, const struct image *image, struct plan *plan,
               struct sim_error *error);

/* Skips spaces, line ends of any kind, byte-order marks and end-of-file padding. Returns whether
 * any text is left. */
bool text_skip_blanks(struct text *text);

/* The number of hexadecimal digits that come next. */
size_t text_count_digits(const struct text *text);

/* Decodes `size` pairs of digits of either case, and adds the bytes to `sum`. Fails, without moving
 * on, if there are not that many. */
bool text_read_bytes(struct text *text, uint8_t *bytes, size_t size, uint8_t *sum);
