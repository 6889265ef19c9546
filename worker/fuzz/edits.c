#include "worker/fuzz/edits.h"

#include <limits.h>
#include <stdio.h>

enum {
    MAX_PLACES = 12, /* of one spelling */
};

void edits_add(struct edits *edits, struct wish wish, size_t offset, size_t removed,
               struct input added)
{
    if (edits->count < MAX_EDITS) {
        struct edit *edit = &edits->list[edits->count++];
        *edit = (struct edit){.wish = wish,
                              .offset = (uint32_t)offset,
                              .removed = (uint32_t)removed,
                              .size = (uint8_t)added.size};
        memcpy(edit->bytes, added.bytes, added.size);
    }
}

bool edit_apply(const struct edit *edit, struct input input, struct draft *draft)
{
    draft_set(draft, input);
    if (edit->recounts) {
        draft->bytes[edit->length_offset] = (uint8_t)edit->wish.wanted;
    }
    return draft_splice(draft, edit->offset, edit->removed,
                        (struct input){edit->bytes, edit->size});
}

unsigned edits_width(uint32_t number)
{
    unsigned width = 1;
    while (width < sizeof(number) && number >> width * CHAR_BIT != 0 &&
           sign_extend(number, width * CHAR_BIT) != number) {
        width++;
    }
    return width;
}

/* A longer text takes the place of the zeros before the shorter, as in a field of a fixed width. */
static void add_places(struct edits *edits, struct input input, struct wish wish, struct input had,
                       struct input wanted)
{
    unsigned places = 0;
    for (size_t end = input.size; end >= had.size && places < MAX_PLACES; end--) {
        size_t offset = end - had.size;
        if (input.bytes[offset] != had.bytes[0] ||
            memcmp(input.bytes + offset, had.bytes, had.size) != 0) {
            continue;
        }
        while (end - offset < wanted.size && offset > 0 && input.bytes[offset - 1] == '0') {
            offset--;
        }
        edits_add(edits, wish, offset, end - offset, wanted);
        places++;
    }
}

void edits_add_binary(struct edits *edits, struct input input, struct wish wish)
{
    unsigned width = (unsigned)max_u64(edits_width(wish.had), edits_width(wish.wanted));
    for (unsigned big_endian = 0; big_endian <= (width > 1); big_endian++) {
        uint8_t had[sizeof(uint32_t)];
        uint8_t wanted[sizeof(uint32_t)];
        add_places(edits, input, wish, input_of_number(had, wish.had, width, big_endian),
                   input_of_number(wanted, wish.wanted, width, big_endian));
    }
}

void edits_add_recounts(struct edits *edits, struct input input, struct wish wish,
                        const uint8_t *padding)
{
    if ((wish.had | wish.wanted) > UINT8_MAX || wish.wanted > wish.had + EDIT_MAX_BYTES) {
        return;
    }
    size_t kept = min_u64(wish.had, wish.wanted);
    for (size_t header = 0; header <= MAX_HEADER_BYTES; header++) {
        for (size_t trailer = 1; trailer <= MAX_TRAILER_BYTES; trailer++) {
            size_t span = 1 + header + wish.had + trailer;
            if (span > input.size || input.bytes[input.size - span] != wish.had ||
                edits->count == MAX_EDITS) {
                continue;
            }
            size_t offset = input.size - span;
            edits_add(edits, wish, offset + 1 + header + kept, wish.had - kept,
                      (struct input){padding, wish.wanted - kept});
            edits->list[edits->count - 1].recounts = true;
            edits->list[edits->count - 1].length_offset = (uint32_t)offset;
        }
    }
}

enum notation {
    DECIMAL,
    LOWER_HEX,
    UPPER_HEX,
    NOTATIONS,
};

static struct input spell(char text[EDIT_MAX_BYTES], uint32_t number, enum notation notation)
{
    int size = notation == DECIMAL
                   ? snprintf(text, EDIT_MAX_BYTES, "%d", (int32_t)number)
                   : snprintf(text, EDIT_MAX_BYTES, notation == LOWER_HEX ? "%x" : "%X", number);
    return (struct input){(uint8_t *)text, (size_t)size};
}

void edits_add_text(struct edits *edits, struct input input, struct wish wish)
{
    for (enum notation notation = DECIMAL; notation < NOTATIONS; notation++) {
        char had[EDIT_MAX_BYTES];
        char wanted[EDIT_MAX_BYTES];
        add_places(edits, input, wish, spell(had, wish.had, notation),
                   spell(wanted, wish.wanted, notation));
    }
}
