/* Words that inputs are likely to contain. */
#pragma once

#include "worker/fuzz/input.h"

struct machine;

enum {
    WORD_MAX_BYTES = 63,
    DICTIONARY_WORDS = 4096,
};

struct word {
    uint8_t size;
    uint8_t bytes[WORD_MAX_BYTES];
};

/* It starts as zeros. */
struct dictionary {
    unsigned count;
    struct word words[DICTIONARY_WORDS];
    uint16_t slots[2 * DICTIONARY_WORDS]; /* by hash: a word's number plus 1, or 0 */
};

/* Cuts a long one short, and passes over one that it has, or has no room for. */
void dictionary_add(struct dictionary *dictionary, struct input word);

/* Adds the strings in the chip's flash, and the words in them. */
void dictionary_read_flash(struct dictionary *dictionary, const struct machine *m);

static inline struct input dictionary_word(const struct dictionary *dictionary, unsigned number)
{
    return (struct input){dictionary->words[number].bytes, dictionary->words[number].size};
}
