/* An attempt's console in bounded memory: its end, and a hash of it all. */
#pragma once

#include "sim/core/base.h"

enum {
    TRANSCRIPT_KEPT_BYTES = 16 * KIB
};

struct transcript {
    uint64_t dropped_bytes; /* before `bytes` */
    uint64_t dropped_hash;
    size_t size;
    uint8_t bytes[2 * TRANSCRIPT_KEPT_BYTES];
};

void transcript_clear(struct transcript *transcript);
void transcript_add(struct transcript *transcript, const uint8_t *bytes, size_t size);

/* It does not depend on the pieces in which the bytes were added. */
uint64_t transcript_hash(const struct transcript *transcript);

/* The last `most` bytes, or all if there are fewer. `most` is TRANSCRIPT_KEPT_BYTES or less. */
uint8_t *transcript_end(struct transcript *transcript, size_t most, size_t *size);
