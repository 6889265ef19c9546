/* Edits that turn one operand of a comparison into the other, wherever an input spells it. */
#pragma once

#include "sim/core/feedback.h"
#include "worker/fuzz/input.h"

enum {
    EDIT_MAX_BYTES = 32,
    MAX_EDITS = 2048,
    /* That a length does not count: a type after it, and a checksum and an end mark. */
    MAX_HEADER_BYTES = 1,
    MAX_TRAILER_BYTES = 5,
};

/* The instruction at `address` saw `had`, and may want `wanted`. */
struct wish {
    uint32_t address;
    uint32_t had;
    uint32_t wanted;
    bool wants_left; /* which of the operands that is */
};

static inline struct wish wish_of(const struct comparison *comparison, bool wants_left)
{
    return (struct wish){comparison->address, wants_left ? comparison->right : comparison->left,
                         wants_left ? comparison->left : comparison->right, wants_left};
}

struct edit {
    struct wish wish;
    uint32_t offset;
    uint32_t removed;
    uint8_t size;
    uint8_t bytes[EDIT_MAX_BYTES];
    bool recounts; /* a length, which lies before them, becomes what is wanted */
    uint32_t length_offset;
};

struct edits {
    unsigned count;
    struct edit list[MAX_EDITS];
};

/* These add as many as there is room for: where `had` is a number of 1 to 4 bytes, in either order;
 * and where it is decimal or hexadecimal text. Later places come first. */
void edits_add_binary(struct edits *edits, struct input input, struct wish wish);
void edits_add_text(struct edits *edits, struct input input, struct wish wish);
/* Where `had` may be the length of the last message, which then grows or shrinks with it. The first
 * bytes of `padding`, which has EDIT_MAX_BYTES, are what it gains. */
void edits_add_recounts(struct edits *edits, struct input input, struct wish wish,
                        const uint8_t *padding);
void edits_add(struct edits *edits, struct wish wish, size_t offset, size_t removed,
               struct input added);

/* Makes the draft `input` with the edit, if that fits. */
bool edit_apply(const struct edit *edit, struct input input, struct draft *draft);

/* The fewest bytes that hold a number, with or without a sign. */
unsigned edits_width(uint32_t number);
