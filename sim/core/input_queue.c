/* The queue of unsent input. */
#include "sim/core/input_queue.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static void free_chunk(struct input_chunk *chunk)
{
    if (chunk != NULL) {
        free(chunk->hold);
        free(chunk->buffer);
        free(chunk);
    }
}

static void remove_chunk(struct input_queue *queue, struct input_chunk *chunk)
{
    struct input_chunk *previous = NULL;
    struct input_chunk **link = &queue->first;
    while (*link != chunk) {
        previous = *link;
        link = &previous->next;
    }
    *link = chunk->next;
    if (queue->last == chunk) {
        queue->last = previous;
    }
    queue->chunk_count--;
    free_chunk(chunk);
}

static bool add_bytes(struct input_queue *queue, struct input_chunk *chunk,
                      const struct console_input *input, struct sim_error *error)
{
    if (input->size > CONSOLE_INPUT_MAX - queue->byte_count) {
        return sim_fail(error,
                        "%zu bytes of input do not fit: %zu are queued and the limit is %d; "
                        "run the machine so that the firmware takes them, or send less at once",
                        input->size, queue->byte_count, CONSOLE_INPUT_MAX);
    }
    if (input->size == 0) {
        return true;
    }
    size_t unsent = chunk->end - chunk->start;
    if (chunk->start > 0) {
        memmove(chunk->buffer, chunk->buffer + chunk->start, unsent);
        chunk->start = 0;
        chunk->end = unsent;
    }
    uint8_t *buffer = realloc(chunk->buffer, unsent + input->size);
    if (buffer == NULL) {
        return sim_fail(error, "out of memory for %zu bytes of input", input->size);
    }
    memcpy(buffer + unsent, input->bytes, input->size);
    chunk->buffer = buffer;
    chunk->end += input->size;
    queue->byte_count += input->size;
    return true;
}

static struct input_chunk *make_chunk(uint8_t uart, const struct console_input *input)
{
    struct input_chunk *chunk = calloc(1, sizeof(*chunk));
    if (chunk == NULL) {
        return NULL;
    }
    chunk->uart = uart;
    chunk->pace = (uint8_t)input->pace;
    if (input->after_size > 0) {
        chunk->hold = malloc(sizeof(*chunk->hold));
        if (chunk->hold == NULL) {
            free_chunk(chunk);
            return NULL;
        }
        matcher_init(chunk->hold, input->after, input->after_size);
    }
    return chunk;
}

struct input_chunk *input_queue_add(struct input_queue *queue, uint8_t uart,
                                    const struct console_input *input, struct sim_error *error)
{
    if (input->after_size > CONSOLE_PATTERN_MAX) {
        sim_fail(error, "the text to hold input for has %zu bytes; the limit is %d",
                 input->after_size, CONSOLE_PATTERN_MAX);
        return NULL;
    }
    if (queue->chunk_count == CONSOLE_CHUNKS_MAX) {
        sim_fail(error,
                 "%d separate inputs are queued already, which is the limit; run the machine so "
                 "that the firmware takes them",
                 CONSOLE_CHUNKS_MAX);
        return NULL;
    }
    struct input_chunk *chunk = make_chunk(uart, input);
    if (chunk == NULL) {
        sim_fail(error, "out of memory for input");
        return NULL;
    }
    if (!add_bytes(queue, chunk, input, error)) {
        free_chunk(chunk);
        return NULL;
    }
    *(queue->last != NULL ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    queue->chunk_count++;
    return chunk;
}

bool input_queue_append(struct input_queue *queue, uint8_t uart, const struct console_input *input,
                        struct sim_error *error)
{
    struct input_chunk *last = queue->last;
    if (input->after_size == 0) {
        if (input->size == 0) {
            return true;
        }
        if (last != NULL && last->uart == uart && last->pace == input->pace) {
            return add_bytes(queue, last, input, error);
        }
    }
    return input_queue_add(queue, uart, input, error) != NULL;
}

uint8_t input_queue_take(struct input_queue *queue, struct input_chunk *chunk)
{
    uint8_t byte = chunk->buffer[chunk->start++];
    queue->byte_count--;
    if (chunk->start == chunk->end) {
        remove_chunk(queue, chunk);
    }
    return byte;
}

void input_queue_notice_output(struct input_queue *queue, const uint8_t *bytes, size_t size)
{
    struct input_chunk *next = NULL;
    for (struct input_chunk *chunk = queue->first; chunk != NULL; chunk = next) {
        next = chunk->next;
        if (chunk->hold == NULL || !matcher_feed(chunk->hold, bytes, size)) {
            continue;
        }
        free(chunk->hold);
        chunk->hold = NULL;
        if (chunk->start == chunk->end) {
            remove_chunk(queue, chunk);
        }
    }
}

bool input_queue_copy(struct input_queue *queue, const struct input_queue *source)
{
    input_queue_clear(queue);
    for (const struct input_chunk *chunk = source->first; chunk != NULL; chunk = chunk->next) {
        const struct matcher *hold = chunk->hold;
        struct console_input input = {
            .bytes = chunk->end > chunk->start ? chunk->buffer + chunk->start : (const uint8_t *)"",
            .size = chunk->end - chunk->start,
            .pace = chunk->pace,
            .after = hold != NULL ? hold->text : NULL,
            .after_size = hold != NULL ? hold->size : 0,
        };
        struct sim_error unused;
        struct input_chunk *copy = input_queue_add(queue, chunk->uart, &input, &unused);
        if (copy == NULL) {
            return false;
        }
        copy->flowing = chunk->flowing;
        if (hold != NULL && copy->hold != NULL) {
            copy->hold->matched = hold->matched;
        }
    }
    return true;
}

uint64_t input_queue_hash(const struct input_queue *queue)
{
    uint64_t hash = 0;
    for (const struct input_chunk *chunk = queue->first; chunk != NULL; chunk = chunk->next) {
        const struct matcher *hold = chunk->hold;
        size_t unsent = chunk->end - chunk->start;
        const uint64_t summary[] = {
            chunk->uart,
            chunk->pace,
            chunk->flowing,
            hold != NULL ? hold->matched : 0,
            hold != NULL ? XXH3_64bits(hold->text, hold->size) : 0,
            unsent > 0 ? XXH3_64bits(chunk->buffer + chunk->start, unsent) : 0,
        };
        hash = XXH3_64bits_withSeed(summary, sizeof(summary), hash);
    }
    return hash;
}

void input_queue_clear(struct input_queue *queue)
{
    while (queue->first != NULL) {
        remove_chunk(queue, queue->first);
    }
    queue->byte_count = 0;
}
