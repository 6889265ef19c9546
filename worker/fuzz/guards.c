/*
 * Guards are comparisons, such as that of a checksum, that nearly every change to an input fails.
 * One is known by its being satisfied, again and again, by another value in the input. From then on
 * the log of a run that fails it tells how to mend the input.
 */
#include <stdlib.h>

#include "worker/fuzz/search.h"

enum {
    /* With different values, which a magic number never has. */
    PASSES_TO_BE_SURE = 3,
    MAX_GUESSES = 3,
};

bool guards_log_has(const struct comparison_log *log, struct comparison wanted)
{
    for (size_t i = 0; i < log->count; i++) {
        if (memcmp(&log->entries[i], &wanted, sizeof(wanted)) == 0) {
            return true;
        }
    }
    return false;
}

static const struct guard *sure_guard_at(const struct search *s, uint32_t address)
{
    for (const struct guard *guard = s->guards; guard < s->guards + s->guard_count; guard++) {
        if (guard->address == address && guard->passes >= PASSES_TO_BE_SURE) {
            return guard;
        }
    }
    return NULL;
}

bool guards_are_passed(const struct search *s, const struct comparison_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        if (log->entries[i].left == log->entries[i].right &&
            sure_guard_at(s, log->entries[i].address) != NULL) {
            return true;
        }
    }
    return false;
}

/* A sum that covers the checksum has to come to a constant, and the last byte makes up for it.
 * Every comparison of a log may bring a call, and so a pass over the input. */
static void add_mendings(struct search *s, struct input input, struct wish wish,
                         enum guard_kind kind)
{
    struct edits *edits = &s->mendings;
    rig_pause_if_due(&s->tester.rig);
    if (s->tester.rig.abandoned) {
        return;
    }
    if (kind == GUARD_VALUE) {
        edits_add_binary(edits, input, wish);
    } else if (kind == GUARD_TEXT) {
        edits_add_text(edits, input, wish);
    } else if (input.size > 0 && (wish.had | wish.wanted) <= UINT8_MAX) {
        uint8_t last = input.bytes[input.size - 1];
        last = (uint8_t)(kind == GUARD_SUM ? last + wish.wanted - wish.had
                                           : last ^ wish.wanted ^ wish.had);
        edits_add(edits, wish, input.size - 1, 1, (struct input){&last, 1});
    }
}

static bool mend(struct search *s, const struct comparison_log *log, struct draft *draft,
                 bool at_random)
{
    struct edits *edits = &s->mendings;
    edits->count = 0;
    for (size_t i = 0; i < log->count && edits->count == 0; i++) {
        const struct comparison *entry = &log->entries[i];
        const struct guard *guard = sure_guard_at(s, entry->address);
        if (guard == NULL || entry->left == entry->right) {
            continue;
        }
        add_mendings(s, draft_input(draft), wish_of(entry, guard->wants_left), guard->kind);
        /* The sum of one byte is in the input too, so which operand is the checksum is not sure. */
        if (guard->kind < GUARD_SUM) {
            add_mendings(s, draft_input(draft), wish_of(entry, !guard->wants_left), guard->kind);
        }
    }
    if (edits->count == 0) {
        return false;
    }
    const struct edit *edit = edits->list;
    for (const struct edit *other = edit; other < edits->list + edits->count; other++) {
        edit = other->offset > edit->offset ? other : edit;
    }
    if (at_random && chance_one_in(&s->chance, 2)) {
        edit = &edits->list[chance_below(&s->chance, edits->count)];
    }
    return edit_apply(edit, draft_input(draft), draft);
}

bool guards_mend(struct search *s, struct draft *draft, bool at_random)
{
    return mend(s, &s->child_run.log, draft, at_random);
}

void guards_mend_quietly(struct search *s, struct draft *draft, struct patience patience)
{
    if (s->has_sure_guard) {
        execution_begin(&s->tester, draft_input(draft), &s->quiet_run.log);
        execution_glance(&s->tester, patience);
        mend(s, &s->quiet_run.log, draft, false);
    }
}

/* ---- Finding them */

static void note_pass(struct search *s, const struct edit *edit, enum guard_kind kind)
{
    const struct wish *wish = &edit->wish;
    struct guard *guard = s->guards;
    while (guard < s->guards + s->guard_count &&
           (guard->address != wish->address || guard->kind != kind ||
            (kind >= GUARD_SUM && guard->wants_left != wish->wants_left))) {
        guard++;
    }
    if (guard == s->guards + MAX_GUARDS) {
        return;
    }
    if (guard == s->guards + s->guard_count) {
        s->guards[s->guard_count++] = (struct guard){wish->address, kind, wish->wants_left, 0, {0}};
    }
    uint8_t value = edit->bytes[edit->size - 1];
    guard->passes += !bitset_has(guard->values, value);
    bitset_put(guard->values, value, true);
    s->has_sure_guard |= guard->passes >= PASSES_TO_BE_SURE;
}

/* Whether the instruction had equal operands each time, and which. */
static bool was_passed(const struct comparison_log *log, uint32_t address, uint32_t *value)
{
    bool is_there = false;
    for (size_t i = 0; i < log->count; i++) {
        if (log->entries[i].address == address) {
            if (log->entries[i].left != log->entries[i].right) {
                return false;
            }
            is_there = true;
            *value = log->entries[i].left;
        }
    }
    return is_there;
}

struct guess {
    struct edit edit;
    enum guard_kind kind;
};

/* What the child fails and its parent passed. A checksum is then the operand that has stayed the
 * same, and a sum over it the one that has not. */
static unsigned make_guesses(struct search *s, struct guess guesses[MAX_GUESSES])
{
    const struct comparison_log *log = &s->child_run.log;
    unsigned count = 0;
    for (size_t i = log->count; i-- > 0 && count < MAX_GUESSES;) {
        const struct comparison *entry = &log->entries[i];
        uint32_t stale = 0;
        if (entry->left == entry->right ||
            !was_passed(&s->parent_run.log, entry->address, &stale) ||
            (entry->left != stale && entry->right != stale)) {
            continue;
        }
        for (enum guard_kind kind = GUARD_VALUE; kind < GUARD_KINDS && count < MAX_GUESSES;
             kind++) {
            bool is_sum = kind >= GUARD_SUM;
            s->mendings.count = 0;
            if (is_sum == (stale == 0) || (is_sum && stale == UINT8_MAX)) {
                add_mendings(s, draft_input(&s->child),
                             wish_of(entry, (entry->left == stale) == is_sum), kind);
            }
            if (s->mendings.count > 0) {
                guesses[count++] = (struct guess){s->mendings.list[0], kind};
            }
        }
    }
    return count;
}

bool guards_try_mended(struct search *s)
{
    if (guards_mend(s, &s->child, false)) {
        return sifting_try(s, draft_input(&s->child), &s->child_run);
    }
    struct guess guesses[MAX_GUESSES];
    unsigned count = make_guesses(s, guesses);
    struct draft broken = draft_copy_of(draft_input(&s->child));
    bool goes_on = true;
    for (const struct guess *guess = guesses; goes_on && guess < guesses + count; guess++) {
        const struct wish *wish = &guess->edit.wish;
        if (!edit_apply(&guess->edit, draft_input(&broken), &s->child)) {
            continue;
        }
        goes_on = sifting_try(s, draft_input(&s->child), &s->child_run);
        if (guards_log_has(&s->child_run.log,
                           (struct comparison){wish->address, wish->wanted, wish->wanted})) {
            note_pass(s, &guess->edit, guess->kind);
            break;
        }
    }
    free(broken.bytes);
    return goes_on;
}
