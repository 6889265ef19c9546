/* The client's input that has not been sent yet, in the order in which it came. */
#pragma once

#include "sim/core/matcher.h"

enum {
    INPUT_FIRST_PART = 0x80, /* plus the number of a part, for its replies */
    INPUT_ANY_UART = 0xff,
};

/* Bytes that share a destination, a pace and a hold. Only a held chunk can be empty. */
struct input_chunk {
    struct input_chunk *next;
    uint8_t uart; /* the number of a far end, or one of the above */
    uint8_t pace; /* an enum input_pace */
    /* At PACE_LINE, the first byte has gone: the rest wait for nothing. Of replies, the first byte
     * is in the part's shift register. */
    bool flowing;
    struct matcher *hold; /* what the console has yet to show, or NULL */
    uint8_t *buffer;
    size_t start; /* the unsent bytes lie from here to `end` */
    size_t end;
};

static inline bool input_is_for_part(unsigned number)
{
    return number >= INPUT_FIRST_PART && number != INPUT_ANY_UART;
}

struct input_queue {
    struct input_chunk *first;
    struct input_chunk *last;
    unsigned chunk_count;
    size_t byte_count;
};

/* Adds a chunk, which must have bytes or a hold, and returns it. A failure changes nothing. */
struct input_chunk *input_queue_add(struct input_queue *queue, uint8_t uart,
                                    const struct console_input *input, struct sim_error *error);

/* As input_queue_add, but lengthens the last chunk if that comes to the same. */
bool input_queue_append(struct input_queue *queue, uint8_t uart, const struct console_input *input,
                        struct sim_error *error);

/* Takes the next byte of a chunk that is not held. Taking the last one frees the chunk. */
uint8_t input_queue_take(struct input_queue *queue, struct input_chunk *chunk);

/* Shows console output to the holds, and lifts those that it satisfies. */
void input_queue_notice_output(struct input_queue *queue, const uint8_t *bytes, size_t size);

/* Replaces the contents of `queue`. Fails only for lack of memory. */
bool input_queue_copy(struct input_queue *queue, const struct input_queue *source);

uint64_t input_queue_hash(const struct input_queue *queue);
void input_queue_clear(struct input_queue *queue);
