#include "worker/fuzz/edits.h"

#include <limits.h>
#include <stdio.h>

enum {
    MAX_PLACES = 12 /* of one spelling */
};

void edits_add(struct edits *edits, struct wish wish, size_t offset, size_t removed,
               struct input added)
{
    if (edits->count < MAX_EDITS) {
        struct edit *edit = &edits->list[edits->count++];
        *edit = (struct edit){wish, (uint32_t)offset, (uint32_t)removed, (uint8_t)added.size, {0}};
        memcpy(edit->bytes, added.bytes, added.size);
    }
}

bool edit_apply(const struct edit *edit, struct input input, struct draft *draft)
{
    draft_set(draft, input);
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
