#include "worker/fuzz/dictionary.h"

#include <ctype.h>
#include <xxhash.h>

#include "sim/core/machine.h"

enum {
    LEAST_STRING_BYTES = 2,
    /* Code can look like a short string, but seldom like a longer one. */
    SURE_STRING_BYTES = 5,
    LONGEST_WHOLE_STRING = 24,
    STRING_MAX_BYTES = 256,
    /* Flash may hold words that were chosen for their equal hashes. */
    MAX_PROBES = 64,
};

void dictionary_add(struct dictionary *dictionary, struct input word)
{
    word.size = min_u64(word.size, WORD_MAX_BYTES);
    if (word.size == 0 || dictionary->count == DICTIONARY_WORDS) {
        return;
    }
    size_t slot = XXH3_64bits(word.bytes, word.size) % COUNT_OF(dictionary->slots);
    for (unsigned probes = 1; dictionary->slots[slot] != 0; probes++) {
        struct input known = dictionary_word(dictionary, dictionary->slots[slot] - 1U);
        if (probes == MAX_PROBES ||
            (known.size == word.size && memcmp(known.bytes, word.bytes, word.size) == 0)) {
            return;
        }
        slot = (slot + 1) % COUNT_OF(dictionary->slots);
    }
    struct word *added = &dictionary->words[dictionary->count++];
    added->size = (uint8_t)word.size;
    memcpy(added->bytes, word.bytes, word.size);
    dictionary->slots[slot] = (uint16_t)dictionary->count;
}

static bool is_of_word(uint8_t byte)
{
    return isalnum(byte) || byte == '_';
}

/* A short one has to be all of one case. */
static bool looks_like_text(struct input string)
{
    unsigned lower = 0;
    unsigned upper = 0;
    for (size_t i = 0; i < string.size; i++) {
        lower += islower(string.bytes[i]) != 0;
        upper += isupper(string.bytes[i]) != 0;
    }
    return string.size >= SURE_STRING_BYTES
               ? 2 * (size_t)(lower + upper) >= string.size
               : lower + upper >= LEAST_STRING_BYTES && (lower == 0 || upper == 0);
}

static void add_string(struct dictionary *dictionary, struct input string)
{
    if (!looks_like_text(string)) {
        return;
    }
    if (string.size <= LONGEST_WHOLE_STRING) {
        dictionary_add(dictionary, string);
    }
    for (size_t first = 0, end = 0; first < string.size; first = end + 1) {
        for (end = first; end < string.size && is_of_word(string.bytes[end]);) {
            end++;
        }
        if (end - first > LEAST_STRING_BYTES) {
            dictionary_add(dictionary, (struct input){string.bytes + first, end - first});
        }
    }
}

void dictionary_read_flash(struct dictionary *dictionary, const struct machine *m)
{
    const struct memory *flash = &m->memories[0];
    uint8_t string[STRING_MAX_BYTES];
    size_t size = 0;
    for (uint32_t page = 0; page < flash->config->size / MEMORY_PAGE_BYTES; page++) {
        const uint8_t *bytes = flash->pages[page].bytes;
        for (size_t i = 0; bytes != NULL && i < MEMORY_PAGE_BYTES; i++) {
            if ((isprint(bytes[i]) || isspace(bytes[i])) && size < sizeof(string)) {
                string[size++] = bytes[i];
                continue;
            }
            if (bytes[i] == '\0' || size == sizeof(string)) {
                add_string(dictionary, (struct input){string, size});
            }
            size = 0;
        }
    }
}
