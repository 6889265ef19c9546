/* Finds a text in a stream, a byte at a time and in linear time (Knuth, Morris and Pratt). */
#pragma once

#include "sim/core/console.h"

struct matcher {
    uint16_t size;    /* 0 matches nothing */
    uint16_t matched; /* the longest start of the text with which the stream ends */
    uint8_t text[CONSOLE_PATTERN_MAX];
    /* For each length of a partial match, the next shorter one that ends at the same place. */
    uint16_t fallback[CONSOLE_PATTERN_MAX];
};

void matcher_init(struct matcher *matcher, const uint8_t *text, size_t size);

/* Returns whether the text has now been seen. From then on the matcher matches nothing. */
bool matcher_feed(struct matcher *matcher, const uint8_t *bytes, size_t size);
