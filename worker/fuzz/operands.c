/*
 * Solving comparisons: where one operand is found in the input, the other is put in its place. The
 * log of the run that follows then shows the next byte of a string that is being compared, and a
 * checksum or a length that the change has broken.
 */
#include <stdlib.h>
#include <xxhash.h>

#include "worker/fuzz/search.h"

enum {
    /* That an entry's comparisons get, plain and padded. */
    MAX_TRIED_EDITS = 160,
    PADDING_BYTES = 12,
    MAX_CHAIN_BYTES = 48,
    MAX_MENDINGS = 3,
    /* A goal that has been tried so often is tried again only now and then. */
    FRESH_TRIES = 24,
    STALE_SHARE = 16,
};

static bool has_comparison(const struct comparison_log *log, struct comparison wanted)
{
    for (size_t i = 0; i < log->count; i++) {
        if (memcmp(&log->entries[i], &wanted, sizeof(wanted)) == 0) {
            return true;
        }
    }
    return false;
}

static struct wish wish_of(const struct comparison *comparison, bool wants_left)
{
    return (struct wish){comparison->address, wants_left ? comparison->right : comparison->left,
                         wants_left ? comparison->left : comparison->right, wants_left};
}

static bool is_granted(const struct search *s, struct wish wish)
{
    return has_comparison(&s->child_run.log,
                          (struct comparison){wish.address, wish.wanted, wish.wanted});
}

/* ---- Mending checks */

/* Adds the edits for a comparison of the child's, if the parent's had `stale` on both sides. A
 * checksum in the input is one of the two, and is stale; a sum that covers it has to come to 0. */
static void add_mendings(struct edits *edits, struct input child, const struct comparison *failed,
                         uint32_t stale)
{
    struct wish wish = wish_of(failed, failed->right == stale);
    unsigned before = edits->count;
    if (wish.had != stale) {
        return;
    }
    edits_add_binary(edits, child, wish);
    edits->count = (unsigned)min_u64(edits->count, before + 2);
    if (stale != 0) {
        edits_add_text(edits, child, wish);
    } else if (wish.wanted <= UINT8_MAX && child.size > 0) {
        uint8_t last = child.bytes[child.size - 1];
        const uint8_t mended[] = {(uint8_t)(last - wish.wanted), (uint8_t)(last ^ wish.wanted)};
        wish.wanted = 0;
        edits_add(edits, wish, child.size - 1, 1, (struct input){&mended[0], 1});
        edits_add(edits, wish, child.size - 1, 1, (struct input){&mended[1], 1});
    }
}

/* A check is an instruction whose operands were equal every time. */
static size_t list_checks(const struct comparison_log *log, struct comparison *checks, size_t most)
{
    size_t count = 0;
    for (size_t i = log->count; i-- > 0 && count < most;) {
        const struct comparison *entry = &log->entries[i];
        bool is_check = entry->left == entry->right;
        for (size_t j = 0; is_check && j < log->count; j++) {
            is_check = log->entries[j].address != entry->address ||
                       log->entries[j].left == log->entries[j].right;
        }
        if (is_check) {
            checks[count++] = *entry;
        }
    }
    return count;
}

static void find_mendings(const struct search *s, struct edits *edits)
{
    const struct comparison_log *log = &s->child_run.log;
    for (size_t i = log->count; i-- > 0 && edits->count < MAX_MENDINGS;) {
        const struct comparison *failed = &log->entries[i];
        for (size_t j = 0; failed->left != failed->right && j < s->check_count; j++) {
            if (s->checks[j].address == failed->address) {
                add_mendings(edits, draft_input(&s->child), failed, s->checks[j].left);
            }
        }
    }
}

/* Leaves the mended input and its log as the child's, or else the last that was tried. */
bool operands_mend(struct search *s)
{
    struct edits *edits = &s->mendings;
    edits->count = 0;
    find_mendings(s, edits);
    if (edits->count == 0) {
        return true;
    }
    struct draft broken = draft_copy_of(draft_input(&s->child));
    bool goes_on = true;
    for (unsigned i = 0; goes_on && i < min_u64(edits->count, MAX_MENDINGS); i++) {
        if (!edit_apply(&edits->list[i], draft_input(&broken), &s->child)) {
            continue;
        }
        goes_on = sifting_try(s, draft_input(&s->child), &s->child_run);
        if (goes_on && is_granted(s, edits->list[i].wish)) {
            s->corpus.current->is_guarded = true;
            break;
        }
    }
    free(broken.bytes);
    return goes_on;
}

bool operands_log_parent(struct search *s)
{
    bool goes_on = sifting_try(s, draft_input(&s->parent), &s->parent_run);
    s->check_count = list_checks(&s->parent_run.log, s->checks, COUNT_OF(s->checks));
    return goes_on;
}

/* ---- Following a string */

/* The comparison that the same instruction went on to, once it had what it wanted. */
static bool find_next_link(const struct search *s, struct wish *wish)
{
    const struct comparison_log *log = &s->child_run.log;
    bool has_passed = false;
    for (size_t i = 0; i < log->count; i++) {
        const struct comparison *entry = &log->entries[i];
        if (entry->address != wish->address) {
            continue;
        }
        has_passed |= entry->left == wish->wanted && entry->right == wish->wanted;
        if (has_passed && entry->left != entry->right) {
            *wish = wish_of(entry, wish->wants_left);
            return edits_width(wish->wanted) == 1 && !has_comparison(&s->parent_run.log, *entry);
        }
    }
    return false;
}

/* Where the input's own string has ended, the bytes are inserted. Where the firmware's ends, so
 * does the line. */
static bool follow_chain(struct search *s, struct wish wish, size_t first)
{
    struct draft *child = &s->child;
    size_t offset = first + 1;
    for (; offset < first + MAX_CHAIN_BYTES && find_next_link(s, &wish); offset++) {
        bool ends_line = wish.wanted == 0 && s->tester.rig.way == WAY_UART;
        const uint8_t byte = (uint8_t)wish.wanted;
        bool replaces = offset < child->size && child->bytes[offset] == (uint8_t)wish.had;
        if (!draft_splice(child, offset, replaces,
                          ends_line ? INPUT_OF_TEXT("\r\n") : (struct input){&byte, 1})) {
            break;
        }
        if (!sifting_try(s, draft_input(child), &s->child_run) || !operands_mend(s)) {
            return false;
        }
    }
    if (offset > first + 2 && offset <= child->size) {
        dictionary_add(&s->compared_words, (struct input){child->bytes + first, offset - first});
    }
    return true;
}

/* ---- Trying an entry's comparisons */

static uint8_t *tries_of(struct search *s, struct wish wish)
{
    return &s->solved_counts[hash_with(wish.address, wish.wanted) % SOLVED_SLOTS];
}

/* A comparison with the input's length asks for a longer input, or a shorter. */
static void add_resizing(struct search *s, struct edits *edits, struct wish wish)
{
    static const uint8_t zeros[EDIT_MAX_BYTES] = {0};
    size_t size = s->parent.size;
    if (wish.had == size && wish.wanted > size && wish.wanted - size <= sizeof(zeros)) {
        edits_add(edits, wish, size, 0, (struct input){zeros, wish.wanted - size});
    } else if (wish.had == size && wish.wanted < size) {
        edits_add(edits, wish, wish.wanted, size - wish.wanted, (struct input){zeros, 0});
    }
}

static void add_edits_for(struct search *s, struct edits *edits, struct wish wish)
{
    struct input input = draft_input(&s->parent);
    if (*tries_of(s, wish) >= FRESH_TRIES && !chance_one_in(&s->chance, STALE_SHARE)) {
        return;
    }
    unsigned before = edits->count;
    edits_add_binary(edits, input, wish);
    if (edits->count > before && edits_width(wish.wanted) > 1) {
        const struct edit *edit = &edits->list[before];
        dictionary_add(&s->compared_words, (struct input){edit->bytes, edit->size});
    }
    edits_add_text(edits, input, wish);
    add_resizing(s, edits, wish);
    /* It may be a bound, which is passed just beyond. Random bytes find a narrow one. */
    if (edits->count > before && edits_width(wish.wanted) > 1) {
        wish.wanted += wish.wanted > wish.had ? 1 : -1;
        edits_add_binary(edits, input, wish);
        edits_add_text(edits, input, wish);
    }
}

/* The last comparisons of a run are the deepest, so they come first. */
static void list_edits(struct search *s, struct edits *edits)
{
    const struct comparison_log *log = &s->parent_run.log;
    edits->count = 0;
    for (size_t i = log->count; i-- > 0 && edits->count < MAX_EDITS;) {
        if (log->entries[i].left != log->entries[i].right) {
            add_edits_for(s, edits, wish_of(&log->entries[i], false));
            add_edits_for(s, edits, wish_of(&log->entries[i], true));
        }
    }
}

/* The goal that has been tried least, and among those the longest match: it is no accident. */
static struct edit take_best(struct search *s, struct edits *edits)
{
    unsigned best = 0;
    int best_score = INT32_MIN;
    for (unsigned i = 0; i < edits->count; i++) {
        const struct edit *edit = &edits->list[i];
        int score = (int)min_u64(edit->removed, sizeof(uint32_t)) - *tries_of(s, edit->wish);
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    struct edit edit = edits->list[best];
    edits->list[best] = edits->list[--edits->count];
    return edit;
}

static bool is_untried(struct search *s, struct input input)
{
    uint64_t hash = XXH3_64bits(input.bytes, input.size);
    uint32_t *slot = &s->tried_hashes[hash % COUNT_OF(s->tried_hashes)];
    bool is_new = *slot != (uint32_t)(hash >> 32);
    *slot = (uint32_t)(hash >> 32);
    return is_new;
}

static bool solve_parent(struct search *s)
{
    struct edits *edits = &s->edits;
    if (!operands_log_parent(s)) {
        return false;
    }
    list_edits(s, edits);
    for (unsigned tried = 0; tried < MAX_TRIED_EDITS / 2 && edits->count > 0;) {
        const struct edit edit = take_best(s, edits);
        if (!edit_apply(&edit, draft_input(&s->parent), &s->child) ||
            !is_untried(s, draft_input(&s->child))) {
            continue;
        }
        tried++;
        uint8_t *tries = tries_of(s, edit.wish);
        *tries += *tries != UINT8_MAX;
        if (!sifting_try(s, draft_input(&s->child), &s->child_run) || !operands_mend(s) ||
            (edit.size == 1 && !follow_chain(s, edit.wish, edit.offset))) {
            return false;
        }
    }
    return true;
}

/* A trimmed input ends just before the bytes that would be compared next, so it gets some that are
 * easy to know again. */
static bool pad_parent(struct search *s)
{
    struct draft *parent = &s->parent;
    uint8_t padding[PADDING_BYTES];
    unsigned first = chance_below(&s->chance, 'z' - 'a');
    for (unsigned i = 0; i < PADDING_BYTES; i++) {
        padding[i] = (uint8_t)('a' + (first + 7 * i) % ('z' - 'a' + 1));
    }
    size_t size = min_u64(PADDING_BYTES, parent->capacity - parent->size);
    size_t offset = input_before_line_end(draft_input(parent));
    return size > 0 && draft_splice(parent, offset, 0, (struct input){padding, size});
}

bool operands_solve(struct search *s)
{
    return solve_parent(s) && (!pad_parent(s) || solve_parent(s));
}
