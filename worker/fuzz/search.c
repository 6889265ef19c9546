/* The order of a search's work: samples, words, and then turns of the corpus's entries. */
#include "worker/fuzz/search.h"

#include <stdlib.h>

#include "worker/feed.h"

enum {
    DEFAULT_INPUT_BYTES = 1024,
    /* A turn ends with either of these. */
    TURN_EXECUTIONS = 64,
    TURN_WORK = 8000000,
    /* Each is first tried alone, as a line. */
    MAX_SEEDED_FLASH_WORDS = 256,
    /* Of an entry that passes a guard, the share of the children that are not mended. */
    UNMENDED_SHARE = 4,
    GUARD_LOOKS = 12,
    EXTREME_OFFSETS = 16,
    /* Of the work: the least for mutations, and the most for solving entries with no new edge. */
    MUTATING_SHARE = 4,
    COUNT_SOLVING_SHARE = 16,
    MAX_PARTNERS = 24,
};

bool search_init(struct search *s, struct session *session, const Mcufarm__V1__FuzzRequest *request,
                 struct sim_error *error)
{
    struct rig *rig = &s->tester.rig;
    if (request->max_input_bytes > INPUT_MAX_BYTES) {
        return sim_fail(error, "`max_input_bytes` may be %u at most", INPUT_MAX_BYTES);
    }
    if (!rig_init(rig, session, request->target, error)) {
        return false;
    }
    size_t most = rig->way >= WAY_BUFFER ? INPUT_MAX_BYTES : DEFAULT_INPUT_BYTES;
    s->max_input_bytes = min_u64(request->max_input_bytes != 0 ? request->max_input_bytes : most,
                                 feed_max_bytes(rig->feed));
    s->chance.seed = request->search_seed;
    s->parent = draft_create(s->max_input_bytes);
    s->child = draft_create(s->max_input_bytes);
    s->parent_run.log = (struct comparison_log){s->parent_run.entries, LOGGED_COMPARISONS, 0};
    s->child_run.log = (struct comparison_log){s->child_run.entries, LOGGED_COMPARISONS, 0};
    s->quiet_run.log = (struct comparison_log){s->quiet_run.entries, LOGGED_COMPARISONS, 0};
    for (size_t i = 0; i < request->n_words; i++) {
        const char *word = request->words[i];
        dictionary_add(&s->given_words, (struct input){(const uint8_t *)word, strlen(word)});
    }
    dictionary_read_flash(&s->flash_words, rig->m);
    return true;
}

void search_release(struct search *s)
{
    rig_release(&s->tester.rig);
    corpus_release(&s->corpus);
    for (unsigned i = 0; i < MAX_CAUSES; i++) {
        free(s->failing_inputs[i].bytes);
    }
    free(s->parent.bytes);
    free(s->child.bytes);
}

void search_take(struct search *s, struct input input)
{
    s->corpus.current = NULL;
    draft_set(&s->child, input);
    sifting_try_given(s, draft_input(&s->child));
}

/* Makes `child` the seed of that number, if there are so many. */
static bool make_seed(struct search *s, unsigned number)
{
    if (number <= SAMPLE_INPUTS) {
        draft_set(&s->child, number == 0 ? INPUT_OF_TEXT("") : habits_sample(number - 1));
        return true;
    }
    number -= SAMPLE_INPUTS + 1;
    const struct dictionary *words = &s->given_words;
    if (number >= words->count) {
        number -= words->count;
        words = &s->flash_words;
        if (number >= min_u64(words->count, MAX_SEEDED_FLASH_WORDS)) {
            return false;
        }
    }
    draft_set(&s->child, dictionary_word(words, number));
    if (s->tester.rig.way == WAY_UART) {
        draft_splice(&s->child, s->child.size, 0, INPUT_OF_TEXT("\r\n"));
    }
    return true;
}

static bool try_child(struct search *s, bool mends, bool at_random)
{
    if (!mends) {
        return sifting_try(s, draft_input(&s->child), NULL);
    }
    return sifting_try(s, draft_input(&s->child), &s->child_run) &&
           (!guards_mend(s, &s->child, at_random) || sifting_try(s, draft_input(&s->child), NULL));
}

/* A change of one byte shows a checksum best. */
static bool look_for_guards(struct search *s)
{
    bool goes_on = sifting_try(s, draft_input(&s->parent), &s->parent_run);
    for (unsigned i = 0; goes_on && i < GUARD_LOOKS && s->parent.size > 0; i++) {
        draft_set(&s->child, draft_input(&s->parent));
        s->child.bytes[chance_below(&s->chance, s->child.size)] +=
            1 + chance_below(&s->chance, UINT8_MAX);
        goes_on = sifting_try(s, draft_input(&s->child), &s->child_run) && guards_try_mended(s);
    }
    s->corpus.current->is_guarded = guards_are_passed(s, &s->parent_run.log);
    return goes_on;
}

/* A size or a count of 0 or 255 is a common end of firmware, and is compared with nothing. */
static bool try_extremes(struct search *s)
{
    bool is_guarded = s->corpus.current->is_guarded;
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < 2 * min_u64(s->parent.size, EXTREME_OFFSETS); i++) {
        draft_set(&s->child, draft_input(&s->parent));
        s->child.bytes[i / 2] = i % 2 == 0 ? 0 : UINT8_MAX;
        goes_on = try_child(s, is_guarded, false);
    }
    return goes_on;
}

/* The length at `offset` grows with what it counts, a few times over. */
static bool try_stretched(struct search *s, size_t offset)
{
    static const uint8_t growths[] = {20, 44, 90, 170};
    uint8_t filler[UINT8_MAX];
    memset(filler, 'a', sizeof(filler));
    size_t length = s->parent.bytes[offset];
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < COUNT_OF(growths) && length + growths[i] <= UINT8_MAX; i++) {
        draft_set(&s->child, draft_input(&s->parent));
        s->child.bytes[offset] += growths[i];
        goes_on =
            !draft_splice(&s->child, offset + 1 + length, 0, (struct input){filler, growths[i]}) ||
            try_child(s, s->corpus.current->is_guarded, false);
    }
    return goes_on;
}

/* A length that is not checked is compared with nothing, and trimming has made it small. */
static bool try_long_messages(struct search *s)
{
    bool goes_on = true;
    for (size_t offset = s->parent.size - min_u64(s->parent.size, UINT8_MAX);
         goes_on && offset < s->parent.size; offset++) {
        size_t end = offset + 1 + s->parent.bytes[offset];
        if (end <= s->parent.size && s->parent.size - end <= MAX_HEADER_BYTES + MAX_TRAILER_BYTES) {
            goes_on = try_stretched(s, offset);
        }
    }
    return goes_on;
}

static bool try_joined(struct search *s, struct input other, size_t offset)
{
    draft_set(&s->child, draft_input(&s->parent));
    return !draft_splice(&s->child, offset, 0, other) ||
           sifting_try(s, draft_input(&s->child), NULL);
}

/* One message may set a state that another needs. So an entry is tried after and before those that
 * brought new edges, or a sample of them. */
static bool try_sequences(struct search *s)
{
    const struct corpus *corpus = &s->corpus;
    unsigned partners = 0;
    for (unsigned i = 0; i < corpus->count; i++) {
        partners += corpus->entries[i].has_new_edge;
    }
    bool goes_on = true;
    for (unsigned i = corpus->count; goes_on && i-- > 0;) {
        /* An execution may move the entries. */
        if (i < corpus->count && corpus->entries[i].has_new_edge &&
            chance_below(&s->chance, partners) < MAX_PARTNERS) {
            struct draft other = draft_copy_of(draft_input(&corpus->entries[i].input));
            goes_on = try_joined(s, draft_input(&other), s->parent.size) &&
                      try_joined(s, draft_input(&other), 0);
            free(other.bytes);
        }
    }
    return goes_on;
}

/* Nearly all of these have new counts, which would flood the corpus. */
static void extend(struct search *s)
{
    s->corpus.current->is_extended = true;
    s->ignores_counts = true;
    if (try_long_messages(s)) {
        try_sequences(s);
    }
    s->ignores_counts = false;
}

static void solve(struct search *s)
{
    s->corpus.current->is_solved = true;
    if (!s->corpus.current->has_new_edge || (look_for_guards(s) && try_extremes(s))) {
        operands_solve(s);
    }
}

static bool may_solve(const struct search *s, bool has_new_edge)
{
    uint64_t work = s->tester.rig.work;
    return s->solving_work <=
           (has_new_edge ? work - work / MUTATING_SHARE : work / COUNT_SOLVING_SHARE);
}

static bool is_to_be_extended(const struct search *s, const struct entry *entry)
{
    return s->tester.rig.way == WAY_UART && entry->has_new_edge && entry->is_solved &&
           !entry->is_extended;
}

static void mutate_for_a_turn(struct search *s)
{
    const struct rig *rig = &s->tester.rig;
    uint64_t end_work = rig->work + TURN_WORK;
    bool is_guarded = s->corpus.current != NULL && s->corpus.current->is_guarded;
    bool goes_on = true;
    for (unsigned i = 0; goes_on && i < TURN_EXECUTIONS && (i == 0 || rig->work < end_work); i++) {
        mutations_apply(s);
        goes_on = try_child(s, is_guarded && !chance_one_in(&s->chance, UNMENDED_SHARE), true);
    }
}

void search_take_turn(struct search *s)
{
    const struct rig *rig = &s->tester.rig;
    s->corpus.current = NULL;
    if (make_seed(s, s->seeds_run)) {
        s->seeds_run++;
        sifting_try(s, draft_input(&s->child), NULL);
        return;
    }
    struct entry *entry = corpus_choose(&s->corpus, &s->tester.edges);
    uint64_t first_work = rig->work;
    draft_set(&s->parent, entry != NULL ? draft_input(&entry->input) : INPUT_OF_TEXT(""));
    bool solves = entry != NULL && !entry->is_solved && may_solve(s, entry->has_new_edge);
    if (solves) {
        solve(s);
        s->solving_work += rig->work - first_work;
    } else if (entry != NULL && is_to_be_extended(s, entry)) {
        extend(s);
    } else {
        mutate_for_a_turn(s);
    }
    corpus_charge(&s->corpus, rig->work - first_work, !solves);
}

static void cover(struct tester *t, const struct draft *input, struct patience patience)
{
    execution_begin(t, draft_input(input), NULL);
    execution_glance(t, patience);
}

void search_cover_lines(struct search *s)
{
    struct tester *t = &s->tester;
    t->rig.covers_lines = true;
    execution_begin(t, INPUT_OF_TEXT(""), NULL);
    execution_run_next_slice(t);
    execution_wait_long(t, t->rig.hang_ps, WATCH_WORK);
    for (unsigned i = 0; i < s->corpus.count; i++) {
        cover(t, &s->corpus.entries[i].input, s->corpus.entries[i].patience);
    }
    for (unsigned i = 0; i < t->cause_count; i++) {
        if (s->failing_inputs[i].bytes != NULL) {
            cover(t, &s->failing_inputs[i], s->patience);
        }
    }
    t->rig.covers_lines = false;
}
