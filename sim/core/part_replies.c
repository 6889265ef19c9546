/* The client's bytes that replace what a part sends. They wait in the queue of input, and the
 * part's model knows nothing of them. */
#include "sim/core/attached.h"

uint8_t part_input_number(const struct part *part)
{
    return (uint8_t)(INPUT_FIRST_PART + (part - part->device->machine->parts));
}

static struct input_chunk *find_replies(const struct part *part)
{
    struct input_chunk *chunk = part->device->machine->input.first;
    while (chunk != NULL && chunk->uart != part_input_number(part)) {
        chunk = chunk->next;
    }
    return chunk;
}

int part_offer_reply(struct part *part, int own_byte)
{
    struct input_chunk *chunk = find_replies(part);
    if (chunk == NULL) {
        return own_byte;
    }
    chunk->flowing = own_byte != SPI_FLOAT;
    return chunk->flowing ? chunk->buffer[chunk->start] : SPI_FLOAT;
}

void part_end_reply(struct part *part, bool was_read)
{
    struct input_chunk *chunk = find_replies(part);
    if (chunk == NULL || !chunk->flowing) {
        return;
    }
    chunk->flowing = false;
    if (was_read) {
        struct machine *m = part->device->machine;
        (void)input_queue_take(&m->input, chunk);
        m->watch.changed |= m->watch.active;
    }
}
