#include "worker/fuzz/input.h"

#include <limits.h>

#include "worker/link.h"

struct draft draft_create(size_t capacity)
{
    return (struct draft){link_calloc(capacity + 1, 1), 0, capacity};
}

void draft_set(struct draft *draft, struct input input)
{
    draft->size = min_u64(input.size, draft->capacity);
    if (draft->size > 0) {
        memmove(draft->bytes, input.bytes, draft->size);
    }
}

bool draft_splice(struct draft *draft, size_t offset, size_t removed, struct input added)
{
    if (offset + removed > draft->size || draft->size - removed + added.size > draft->capacity) {
        return false;
    }
    uint8_t *place = draft->bytes + offset;
    memmove(place + added.size, place + removed, draft->size - offset - removed);
    if (added.size > 0) {
        memcpy(place, added.bytes, added.size);
    }
    draft->size = draft->size - removed + added.size;
    return true;
}

struct draft draft_copy_of(struct input input)
{
    struct draft draft = draft_create(input.size);
    draft_set(&draft, input);
    return draft;
}

size_t input_before_line_end(struct input input)
{
    size_t size = input.size;
    while (size > 0 && (input.bytes[size - 1] == '\r' || input.bytes[size - 1] == '\n')) {
        size--;
    }
    return size;
}

struct input input_of_number(uint8_t bytes[sizeof(uint32_t)], uint32_t value, unsigned width,
                             bool big_endian)
{
    for (unsigned i = 0; i < width; i++) {
        bytes[big_endian ? width - 1 - i : i] = (uint8_t)(value >> CHAR_BIT * i);
    }
    return (struct input){bytes, width};
}
