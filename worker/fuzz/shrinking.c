/* Making an input shorter and plainer, for as long as a test holds. */
#include <stdlib.h>

#include "worker/fuzz/search.h"

enum {
    /* Up to this size, a block is taken out at every offset, and lengths are looked for. */
    SMALL_BYTES = 48,
    SMALL_BLOCK_BYTES = 4,
    MESSAGE_BYTES = 12,
};

struct shrinking {
    struct draft *best;
    struct draft trial;
    const struct shrink_test *test;
    bool has_ended;
};

/* The trial becomes the best if it holds. Either way it then equals the best. */
static bool adopt(struct shrinking *sh)
{
    sh->has_ended = sh->has_ended || !sh->test->goes_on(sh->test->context);
    size_t size = sh->trial.size;
    bool holds =
        !sh->has_ended && sh->test->holds(sh->test->context, &sh->trial) && sh->trial.size == size;
    if (holds) {
        draft_set(sh->best, draft_input(&sh->trial));
    } else {
        draft_set(&sh->trial, draft_input(sh->best));
    }
    return holds;
}

/* From the end, where what has not been read yet lies. */
static void remove_blocks(struct shrinking *sh, size_t block)
{
    for (size_t end = sh->best->size; end > 0 && !sh->has_ended;) {
        size_t size = min_u64(block, end);
        draft_splice(&sh->trial, end - size, size, INPUT_OF_TEXT(""));
        bool is_fine = block <= SMALL_BLOCK_BYTES && sh->best->size <= SMALL_BYTES;
        end -= adopt(sh) || !is_fine ? size : 1;
    }
}

/* A byte may count those that follow it, and then has to go down as they go. */
static void shorten_counted(struct shrinking *sh, size_t offset)
{
    for (size_t cut = sh->best->bytes[offset]; cut > 0 && !sh->has_ended;) {
        size_t count = sh->best->bytes[offset];
        if (cut > count || offset + count >= sh->best->size) {
            cut /= 2;
            continue;
        }
        sh->trial.bytes[offset] = (uint8_t)(count - cut);
        draft_splice(&sh->trial, offset + 1 + count - cut, cut, INPUT_OF_TEXT(""));
        cut = adopt(sh) ? cut : cut / 2;
    }
}

void shrinking_shorten(struct draft *draft, const struct shrink_test *test)
{
    struct shrinking sh = {draft, draft_copy_of(draft_input(draft)), test, false};
    for (size_t before = SIZE_MAX; draft->size < before && !sh.has_ended;) {
        before = draft->size;
        for (size_t block = (draft->size + 1) / 2; block > 0; block /= 2) {
            remove_blocks(&sh, block);
        }
        for (size_t offset = 0; offset < min_u64(draft->size, SMALL_BYTES); offset++) {
            shorten_counted(&sh, offset);
        }
    }
    free(sh.trial.bytes);
}

void shrinking_remove_messages(struct draft *draft, const struct shrink_test *test)
{
    struct shrinking sh = {draft, draft_copy_of(draft_input(draft)), test, false};
    for (size_t size = MESSAGE_BYTES; size > 1 && draft->size <= SMALL_BYTES; size--) {
        for (size_t offset = 0; offset + size < draft->size && !sh.has_ended;) {
            draft_splice(&sh.trial, offset, size, INPUT_OF_TEXT(""));
            offset += !adopt(&sh);
        }
    }
    free(sh.trial.bytes);
}

static void simplify_range(struct shrinking *sh, size_t offset, size_t size, uint8_t plain)
{
    memset(sh->trial.bytes + offset, plain, size);
    if (memcmp(sh->trial.bytes + offset, sh->best->bytes + offset, size) != 0) {
        adopt(sh);
    }
}

void shrinking_simplify(struct draft *draft, const struct shrink_test *test, uint8_t plain)
{
    struct shrinking sh = {draft, draft_copy_of(draft_input(draft)), test, false};
    for (size_t block = (draft->size + 1) / 2; block > 0; block /= 2) {
        for (size_t offset = 0; offset < draft->size && !sh.has_ended; offset += block) {
            simplify_range(&sh, offset, min_u64(block, draft->size - offset), plain);
        }
    }
    free(sh.trial.bytes);
}
