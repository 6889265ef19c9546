/* Random changes to an input, a few at a time. */
#include <limits.h>
#include <stdio.h>

#include "worker/fuzz/search.h"

enum {
    /* Each byte costs time, so most inputs grow by little. A few may double, or have a byte for
     * every so many executions so far. */
    USUAL_GROWTH_BYTES = 24,
    LONG_SHARE = 8,
    EXECUTIONS_PER_BYTE = 8,
    MAX_STACKED = 8,
    MAX_STEP = 16,
    EXTREME_SHARE = 8, /* of random bytes that are 0 or 255 */
    BLOCK_MAX_BYTES = 4 * KIB,
    NUMBER_TEXT_BYTES = 16,
};

typedef void mutation(struct search *s, struct draft *draft);

static uint32_t below(struct search *s, size_t bound)
{
    return chance_below(&s->chance, bound);
}

static bool one_in(struct search *s, uint32_t cases)
{
    return chance_one_in(&s->chance, cases);
}

/* Where to insert: often where a message, or a line, goes on. */
static size_t choose_gap(struct search *s, const struct draft *draft)
{
    if (one_in(s, 3)) {
        return one_in(s, 2) ? draft->size : input_before_line_end(draft_input(draft));
    }
    return below(s, draft->size + 1);
}

static void insert(struct search *s, struct draft *draft, struct input added)
{
    added.size = min_u64(added.size, draft->capacity - draft->size);
    draft_splice(draft, choose_gap(s, draft), 0, added);
}

/* It may reach past the end. */
static void overwrite(struct search *s, struct draft *draft, struct input added)
{
    size_t offset = below(s, draft->size);
    draft_splice(draft, offset, min_u64(added.size, draft->size - offset), added);
}

static void put(struct search *s, struct draft *draft, struct input added)
{
    (one_in(s, 2) ? insert : overwrite)(s, draft, added);
}

static uint8_t choose_byte(struct search *s)
{
    if (one_in(s, EXTREME_SHARE)) {
        return one_in(s, 3) ? UINT8_MAX : 0;
    }
    return (uint8_t)(one_in(s, 3) ? ' ' + below(s, '~' - ' ' + 1) : below(s, UINT8_MAX + 1));
}

/* Around 0, and around the powers of two, where limits lie. */
static uint32_t choose_number(struct search *s, unsigned bits)
{
    uint32_t number = one_in(s, 3)
                          ? below(s, MAX_STEP)
                          : (uint32_t)(UINT64_C(1) << below(s, bits + 1)) + below(s, 3) - 1;
    return one_in(s, MAX_STEP / 2) ? -number : number;
}

static void flip_bit(struct search *s, struct draft *draft)
{
    if (draft->size > 0) {
        draft->bytes[below(s, draft->size)] ^= 1U << below(s, CHAR_BIT);
    }
}

static void step_byte(struct search *s, struct draft *draft)
{
    if (draft->size > 0) {
        uint32_t step = chance_size(&s->chance, MAX_STEP);
        draft->bytes[below(s, draft->size)] += one_in(s, 2) ? step : -step;
    }
}

static void set_byte(struct search *s, struct draft *draft)
{
    overwrite(s, draft, (struct input){(uint8_t[]){choose_byte(s)}, 1});
}

static void insert_byte(struct search *s, struct draft *draft)
{
    insert(s, draft, (struct input){(uint8_t[]){choose_byte(s)}, 1});
}

static void put_number(struct search *s, struct draft *draft)
{
    uint8_t bytes[sizeof(uint32_t)];
    unsigned width = 1U << below(s, 3);
    uint32_t number = choose_number(s, width * CHAR_BIT);
    put(s, draft, input_of_number(bytes, number, width, one_in(s, 2)));
}

static void put_number_as_text(struct search *s, struct draft *draft)
{
    char text[NUMBER_TEXT_BYTES];
    uint32_t number = choose_number(s, sizeof(uint32_t) * CHAR_BIT);
    const char *space = one_in(s, 3) ? " " : "";
    int size = one_in(s, 4) ? snprintf(text, sizeof(text), "%s%x", space, number)
                            : snprintf(text, sizeof(text), "%s%d", space, (int32_t)number);
    put(s, draft, (struct input){(uint8_t *)text, (size_t)size});
}

static void put_separator(struct search *s, struct draft *draft)
{
    static const char *const separators[] = {"\n", "\r", "\r\n", " ", " ", ",", "=", ";"};
    const char *separator = separators[below(s, COUNT_OF(separators))];
    insert(s, draft, (struct input){(const uint8_t *)separator, strlen(separator)});
}

static void put_word(struct search *s, struct draft *draft)
{
    const struct dictionary *const all[] = {&s->given_words, &s->flash_words, &s->compared_words};
    unsigned first = below(s, COUNT_OF(all));
    for (unsigned i = 0; i < COUNT_OF(all); i++) {
        const struct dictionary *words = all[(first + i) % COUNT_OF(all)];
        if (words->count > 0) {
            put(s, draft, dictionary_word(words, below(s, words->count)));
            return;
        }
    }
}

static void remove_block(struct search *s, struct draft *draft)
{
    if (draft->size > 0) {
        size_t size = chance_size(&s->chance, draft->size);
        draft_splice(draft, below(s, draft->size - size + 1), size, INPUT_OF_TEXT(""));
    }
}

static size_t choose_growth(struct search *s, const struct draft *draft)
{
    size_t room = min_u64(draft->capacity - draft->size, BLOCK_MAX_BYTES);
    return room > 0 ? chance_size(&s->chance, room) : 0;
}

/* One byte again and again, or noise. */
static struct input make_block(struct search *s, uint8_t bytes[BLOCK_MAX_BYTES], size_t size)
{
    bool is_noise = one_in(s, 3);
    uint8_t byte = choose_byte(s);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = is_noise ? choose_byte(s) : byte;
    }
    return (struct input){bytes, size};
}

static void insert_block(struct search *s, struct draft *draft)
{
    uint8_t bytes[BLOCK_MAX_BYTES];
    insert(s, draft, make_block(s, bytes, choose_growth(s, draft)));
}

/* A byte that may be a length grows, and so does what follows it. */
static void grow_counted(struct search *s, struct draft *draft)
{
    uint8_t bytes[BLOCK_MAX_BYTES];
    size_t size = min_u64(choose_growth(s, draft), UINT8_MAX);
    if (draft->size > 0) {
        size_t offset = below(s, draft->size);
        draft->bytes[offset] = (uint8_t)(size + (one_in(s, 2) ? draft->bytes[offset] : 0));
        draft_splice(draft, offset + 1 + below(s, draft->size - offset), 0,
                     make_block(s, bytes, size));
    }
}

/* A piece of it, or all of it, comes several times over. */
static void repeat_block(struct search *s, struct draft *draft)
{
    uint8_t bytes[BLOCK_MAX_BYTES];
    if (draft->size == 0) {
        return;
    }
    size_t period = one_in(s, 3) ? draft->size : chance_size(&s->chance, draft->size);
    size_t offset = below(s, draft->size - period + 1);
    size_t size = min_u64(max_u64(choose_growth(s, draft) / period, 1) * period, sizeof(bytes));
    for (size_t i = 0; i < size; i++) {
        bytes[i] = draft->bytes[offset + i % period];
    }
    draft_splice(draft, offset, 0, (struct input){bytes, size});
}

/* Another entry comes before or after it, or lends it a piece or an end. */
static void splice(struct search *s, struct draft *draft)
{
    if (s->corpus.count == 0) {
        return;
    }
    struct input other = draft_input(&s->corpus.entries[below(s, s->corpus.count)].input);
    if (other.size == 0 || one_in(s, 2)) {
        draft_splice(draft, one_in(s, 2) ? 0 : draft->size, 0, other);
        return;
    }
    size_t size = chance_size(&s->chance, other.size);
    if (one_in(s, 2)) {
        put(s, draft, (struct input){other.bytes + below(s, other.size - size + 1), size});
    } else {
        size_t offset = below(s, draft->size + 1);
        draft_splice(draft, offset, draft->size - offset,
                     (struct input){other.bytes + other.size - size, size});
    }
}

void mutations_apply(struct search *s)
{
    static mutation *const mutations[] = {
        flip_bit,     step_byte,    set_byte,           set_byte,      set_byte,     insert_byte,
        insert_byte,  put_number,   put_number_as_text, put_separator, put_word,     put_word,
        remove_block, remove_block, insert_block,       insert_block,  grow_counted, repeat_block,
        splice,       splice,
    };
    size_t limit = s->parent.size + USUAL_GROWTH_BYTES;
    if (one_in(s, LONG_SHARE)) {
        limit = max_u64(2 * limit, s->executions / EXECUTIONS_PER_BYTE);
    }
    struct draft draft = {s->child.bytes, 0, min_u64(limit, s->child.capacity)};
    draft_set(&draft, draft_input(&s->parent));
    for (unsigned count = chance_size(&s->chance, MAX_STACKED); count > 0; count--) {
        mutations[below(s, COUNT_OF(mutations))](s, &draft);
    }
    s->child.size = draft.size;
}
