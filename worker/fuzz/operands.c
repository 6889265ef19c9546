/*
 * Solving comparisons: where one operand is found in the input, the other is put in its place. The
 * log of the run that follows then shows the next byte of a string that is being compared.
 */

#include <xxhash.h>

#include "worker/fuzz/search.h"

enum {
    /* That an entry's comparisons get, plain and padded. */
    MAX_TRIED_EDITS = 160,
    PADDING_BYTES = 12,
    COUNTED_PADDING_BYTES = 8,
    LETTERS = 'z' - 'a' + 1,
    LETTER_STRIDE = 7,
    MAX_CHAIN_BYTES = 48,
    COUNTED_OFFSETS = 8, /* in which a length is looked for */
    /* A goal that has been tried so often is tried again only now and then. */
    FRESH_TRIES = 24,
    STALE_SHARE = 16,
    /* A length that fits its message is as little an accident as a match of so many bytes. */
    RECOUNT_MERIT = 2,
};

/* A change that fails a checksum is tried again with that mended. */
static bool try_child(struct search *s)
{
    return sifting_try(s, draft_input(&s->child), &s->child_run) && guards_try_mended(s);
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
            return edits_width(wish->wanted) == 1 && !guards_log_has(&s->parent_run.log, *entry);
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
        if (!try_child(s)) {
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

/* Bytes that are easy to know again. */
static void make_padding(struct search *s, uint8_t padding[EDIT_MAX_BYTES])
{
    unsigned first = chance_below(&s->chance, LETTERS);
    for (unsigned i = 0; i < EDIT_MAX_BYTES; i++) {
        padding[i] = (uint8_t)('a' + (first + LETTER_STRIDE * i) % LETTERS);
    }
}

/* Behind a checksum, a length cannot change alone. It may have to equal what is wanted, or to
 * exceed it. */
static void add_recounts(struct search *s, struct edits *edits, struct wish wish)
{
    uint8_t padding[EDIT_MAX_BYTES];
    make_padding(s, padding);
    edits_add_recounts(edits, draft_input(&s->parent), wish, padding);
    if (wish.wanted > wish.had) {
        wish.wanted++;
        edits_add_recounts(edits, draft_input(&s->parent), wish, padding);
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
    if (s->corpus.current->is_guarded && edits->count > before) {
        add_recounts(s, edits, wish);
    }
    /* It may be a bound, which is passed just beyond. Random bytes find a narrow one. */
    if (edits->count > before && edits_width(wish.wanted) > 1) {
        wish.wanted += wish.wanted > wish.had ? 1 : -1;
        edits_add_binary(edits, input, wish);
        edits_add_text(edits, input, wish);
    }
}

/* The last comparisons of a run are the deepest, so they come first. Each takes several passes over
 * the input, which come to seconds for a full log and a long input. */
static void list_edits(struct search *s, struct edits *edits)
{
    const struct comparison_log *log = &s->parent_run.log;
    struct rig *rig = &s->tester.rig;
    edits->count = 0;
    for (size_t i = log->count; i-- > 0 && edits->count < MAX_EDITS && !rig->abandoned;) {
        if (log->entries[i].left != log->entries[i].right) {
            rig_pause_if_due(rig);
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
        size_t matched = edit->recounts ? RECOUNT_MERIT : edit->removed;
        int score = (int)min_u64(matched, sizeof(uint32_t)) - *tries_of(s, edit->wish);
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

static unsigned slot_of(uint32_t address)
{
    return hash_with(0, address) % SOLVED_SLOTS;
}

static void note_met_comparisons(struct search *s, const struct comparison_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        if (log->entries[i].left == log->entries[i].right) {
            bitset_put(s->met_comparisons, slot_of(log->entries[i].address), true);
        }
    }
}

/* Compilers often turn a test into arithmetic, so that meeting it takes no new edge. */
static void keep_if_first_to_meet(struct search *s, struct wish wish)
{
    const struct comparison met = {wish.address, wish.wanted, wish.wanted};
    if (!bitset_has(s->met_comparisons, slot_of(wish.address)) &&
        guards_log_has(&s->child_run.log, met) && s->was_fruitless) {
        bitset_put(s->met_comparisons, slot_of(wish.address), true);
        sifting_keep(s, draft_input(&s->child));
    }
}

static bool try_edited_child(struct search *s, const struct edit *edit)
{
    if (!try_child(s)) {
        return false;
    }
    keep_if_first_to_meet(s, edit->wish);
    bool may_begin_string = edit->size == 1 && !edit->recounts;
    return !may_begin_string || follow_chain(s, edit->wish, edit->offset);
}

/* Tries only edits that replace `least_bytes` or more. */
static bool solve_parent(struct search *s, size_t least_bytes)
{
    struct edits *edits = &s->edits;
    if (!sifting_try(s, draft_input(&s->parent), &s->parent_run)) {
        return false;
    }
    note_met_comparisons(s, &s->parent_run.log);
    list_edits(s, edits);
    for (unsigned tried = 0; tried < MAX_TRIED_EDITS / 2 && edits->count > 0;) {
        const struct edit edit = take_best(s, edits);
        if (edit.removed < least_bytes || !edit_apply(&edit, draft_input(&s->parent), &s->child) ||
            !is_untried(s, draft_input(&s->child))) {
            continue;
        }
        tried++;
        uint8_t *tries = tries_of(s, edit.wish);
        *tries += *tries != UINT8_MAX;
        if (!try_edited_child(s, &edit)) {
            return false;
        }
    }
    return true;
}

/* A trimmed input ends just before the bytes that would be compared next, so it gets some. */
static bool pad(struct search *s, struct draft *draft, size_t offset, size_t size)
{
    uint8_t padding[EDIT_MAX_BYTES];
    make_padding(s, padding);
    return size > 0 && draft_splice(draft, offset, 0, (struct input){padding, size});
}

/* Takes each early byte in turn for a length, which has to grow with what it counts. If a checksum
 * then holds, that was right, and the parent stays so. */
static bool pad_counted(struct search *s, bool *is_padded)
{
    for (size_t offset = 0; offset < min_u64(s->parent.size, COUNTED_OFFSETS); offset++) {
        size_t end = offset + 1 + s->parent.bytes[offset];
        draft_set(&s->child, draft_input(&s->parent));
        if (end > s->parent.size || !pad(s, &s->child, end, COUNTED_PADDING_BYTES)) {
            continue;
        }
        s->child.bytes[offset] += COUNTED_PADDING_BYTES;
        if (!try_child(s)) {
            return false;
        }
        if (guards_are_passed(s, &s->child_run.log)) {
            draft_set(&s->parent, draft_input(&s->child));
            *is_padded = true;
            break;
        }
    }
    return true;
}

/* A line may take a number. Afterwards the parent is as it was. */
static bool solve_with_digits(struct search *s)
{
    const struct input digits = INPUT_OF_TEXT("4719");
    size_t offset = input_before_line_end(draft_input(&s->parent));
    if (offset == s->parent.size || !s->corpus.current->has_new_edge ||
        !draft_splice(&s->parent, offset, 0, digits)) {
        return true;
    }
    bool goes_on = solve_parent(s, digits.size);
    draft_splice(&s->parent, offset, digits.size, INPUT_OF_TEXT(""));
    return goes_on;
}

bool operands_solve(struct search *s)
{
    struct draft *parent = &s->parent;
    if (!solve_with_digits(s) || !solve_parent(s, 0)) {
        return false;
    }
    s->corpus.current->is_guarded = guards_are_passed(s, &s->parent_run.log);
    bool is_padded = false;
    if (!pad_counted(s, &is_padded)) {
        return false;
    }
    is_padded = is_padded || pad(s, parent, input_before_line_end(draft_input(parent)),
                                 min_u64(PADDING_BYTES, parent->capacity - parent->size));
    return !is_padded || solve_parent(s, 0);
}
