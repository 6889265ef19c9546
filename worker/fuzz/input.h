/* An input, as the parts of the fuzzer pass it around. */
#pragma once

#include <string.h>

#include "sim/core/base.h"

enum {
    INPUT_MAX_BYTES = 64 * KIB
};

/* Bytes that are another's. */
struct input {
    const uint8_t *bytes;
    size_t size;
};

#define INPUT_OF_TEXT(text) ((struct input){(const uint8_t *)(text), sizeof(text) - 1})

/* An input that is being changed. */
struct draft {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

struct draft draft_create(size_t capacity);

/* Takes as much of it as fits. */
void draft_set(struct draft *draft, struct input input);

/* Replaces `removed` bytes at `offset` by `added`, which lies outside the draft. Returns false, and
 * changes nothing, if that does not fit. */
bool draft_splice(struct draft *draft, size_t offset, size_t removed, struct input added);

static inline struct input draft_input(const struct draft *draft)
{
    return (struct input){draft->bytes, draft->size};
}

/* The caller frees the bytes. */
struct draft draft_copy_of(struct input input);

/* How many bytes come before the CRs and LFs at its end. */
size_t input_before_line_end(struct input input);

/* A number in `width` bytes, at most 4. */
struct input input_of_number(uint8_t bytes[sizeof(uint32_t)], uint32_t value, unsigned width,
                             bool big_endian);
