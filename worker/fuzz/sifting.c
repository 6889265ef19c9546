/* What becomes of an input: most get a glance, some are watched, and a few join the corpus. */
#include <stdlib.h>

#include "worker/fuzz/search.h"

enum {
    /* The shares of all work that may go on watching inputs that have nothing new: those whose end
     * is in doubt, and any. */
    DOUBTFUL_SHARE = 4,
    SPOT_CHECK_SHARE = 32,
    /* Of a watch, for an input that has only new counts of edges. */
    BRIEF_SHARE = 16,
    MAX_TRIMS = 96,
    MAX_COUNT_TRIMS = 24,
    /* What a run that logs comparisons costs, beside a plain one. */
    LOGGING_COST = 8,
};

static void glance(struct search *s, struct input input, struct patience patience,
                   struct logged_run *run)
{
    struct tester *t = &s->tester;
    s->executions++;
    execution_begin(t, input, run != NULL ? &run->log : NULL);
    execution_glance(t, patience);
    if (run != NULL) {
        uint64_t work = t->rig.work - t->execution.first_work;
        t->rig.work += (LOGGING_COST - 1) * work;
    }
}

/* A watch adds only edges: the counts that it ends with depend on its length. */
static void add_features(struct novelty *novelty, const struct edges *edges, unsigned first)
{
    for (unsigned i = first; i < edges->taken_count && novelty->count < MAX_FEATURES; i++) {
        const struct edge *edge = &edges->all[edges->taken[i]];
        uint8_t class_bit = edge_class(edge);
        if (first == 0 ? (class_bit & ~edge->good_classes) != 0 : edge->good_classes == 0) {
            novelty->features[novelty->count].place = edges->taken[i];
            novelty->features[novelty->count].class_bit = class_bit;
            novelty->features[novelty->count++].is_new_edge = edge->good_classes == 0;
        }
    }
}

static bool has_new_edge(const struct novelty *novelty)
{
    for (unsigned i = 0; i < novelty->count; i++) {
        if (novelty->features[i].is_new_edge) {
            return true;
        }
    }
    return false;
}

/* To the corpus and to failures alike. */
static bool has_unknown_edge(const struct edges *edges)
{
    for (unsigned i = 0; i < edges->taken_count; i++) {
        const struct edge *edge = &edges->all[edges->taken[i]];
        if ((edge->good_classes | edge->failed_classes) == 0) {
            return true;
        }
    }
    return false;
}

/* ---- Trimming */

struct trimming {
    struct search *search;
    const struct novelty *novelty;
    struct patience patience;
    bool is_guarded;
    unsigned tries;
};

static bool keeps_novelty(void *context, struct draft *draft)
{
    struct trimming *trimming = context;
    const struct tester *t = &trimming->search->tester;
    trimming->tries++;
    if (trimming->is_guarded) {
        guards_mend_quietly(trimming->search, draft, trimming->patience);
    }
    glance(trimming->search, draft_input(draft), trimming->patience, NULL);
    for (unsigned i = 0; i < trimming->novelty->count; i++) {
        uint8_t class_bit = edge_class(&t->edges.all[trimming->novelty->features[i].place]);
        if (trimming->novelty->features[i].is_new_edge
                ? class_bit == 0
                : class_bit != trimming->novelty->features[i].class_bit) {
            return false;
        }
    }
    return !t->execution.is_fatal && !t->rig.abandoned;
}

static bool may_trim(void *context)
{
    const struct trimming *trimming = context;
    const struct search_host *host = &trimming->search->host;
    return trimming->tries < (has_new_edge(trimming->novelty) ? MAX_TRIMS : MAX_COUNT_TRIMS) &&
           host->may_execute(host->context);
}

/* ---- Joining the corpus */

/* It waits as long as its new edges took to come. What it owes to its parent's patience may come
 * later in its own children. */
static struct entry describe(const struct search *s, const struct novelty *novelty,
                             struct patience inherited)
{
    const struct tester *t = &s->tester;
    struct entry entry = {.key_place = novelty->features[0].place,
                          .has_new_edge = has_new_edge(novelty)};
    for (unsigned i = 0; i < novelty->count; i++) {
        unsigned place = novelty->features[i].place;

        if (t->edges.all[place].executions < t->edges.all[entry.key_place].executions) {
            entry.key_place = (uint16_t)place;
        }
    }
    struct patience own = entry.has_new_edge ? t->execution.needed_novel : t->execution.needed;
    entry.patience = own.settle_ps != 0 ? patience_for_both(own, inherited) : own;
    entry.is_guarded = s->corpus.current != NULL && s->corpus.current->is_guarded;
    return entry;
}

static void join_corpus(struct search *s, struct entry *entry, const struct novelty *novelty,
                        bool is_own)
{
    struct edges *edges = &s->tester.edges;
    struct trimming trimming = {s, novelty, entry->patience, entry->is_guarded, 0};
    if (is_own) {
        shrinking_shorten(&entry->input, &(struct shrink_test){keeps_novelty, may_trim, &trimming});
    }
    for (unsigned i = 0; i < novelty->count; i++) {
        edges_keep_class(edges, novelty->features[i].place, novelty->features[i].class_bit, false);
    }
    s->patience = patience_for_both(s->patience, entry->patience);
    corpus_add(&s->corpus, edges, entry);
    s->host.found_input(s->host.context, draft_input(&entry->input));
}

/* ---- Judging */

static bool can_afford(const struct search *s, unsigned share)
{
    return s->optional_work <= s->tester.rig.work / share;
}

/* For an input that has nothing that is surely new. It may have what only failures have had. */
static bool is_worth_watching(struct search *s)
{
    const struct tester *t = &s->tester;
    const struct execution *e = &t->execution;
    if (e->ending == ENDING_RESTING) {
        return can_afford(s, edges_are_new(&t->edges, false) ? DOUBTFUL_SHARE : SPOT_CHECK_SHARE);
    }
    const struct pose pose = pose_find(t, e->glanced_pose);
    if (pose.kind == POSE_HUNG && !can_afford(s, SPOT_CHECK_SHARE)) {
        pose.cause->untold_count++;
        return false;
    }
    return (pose.kind == POSE_UNKNOWN && e->stop == STOP_IDLE) || can_afford(s, DOUBTFUL_SHARE);
}

static void sift(struct search *s, struct input input, struct patience patience, bool is_own)
{
    struct tester *t = &s->tester;
    struct execution *e = &t->execution;
    uint64_t first_work = t->rig.work;
    bool is_new = s->ignores_counts ? has_unknown_edge(&t->edges) : edges_are_new(&t->edges, true);
    bool seemed_to_rest = e->ending == ENDING_RESTING;
    uint64_t glanced_ps = e->last_ps;
    bool watches = e->ending != ENDING_OVER && (is_new || !is_own || is_worth_watching(s));
    s->was_fruitless = e->ending != ENDING_OVER && !watches && e->symptom_count == 0;
    if (s->was_fruitless) {
        return;
    }
    struct novelty novelty;
    novelty.count = 0;
    add_features(&novelty, &t->edges, 0);
    if (is_new || !s->ignores_counts) {
        edges_keep(&t->edges, true);
    }
    if (watches) {
        unsigned glanced_count = t->edges.taken_count;
        execution_watch(t,
                        is_new && !has_new_edge(&novelty) ? WATCH_WORK / BRIEF_SHARE : WATCH_WORK);
        add_features(&novelty, &t->edges, glanced_count);
    }
    const struct causes causes = causes_find(t, false);
    s->optional_work += is_new || !watches ? 0 : t->rig.work - first_work;
    bool is_judged = watches || e->ending == ENDING_OVER;
    bool has_merit = s->ignores_counts ? has_new_edge(&novelty) : novelty.count > 0;
    bool joins = is_judged && has_merit && !(e->is_fatal && causes.count > 0);
    s->was_fruitless = !joins && e->symptom_count == 0;
    struct entry entry = joins ? describe(s, &novelty, patience) : (struct entry){0};
    for (unsigned i = 0; i < causes.count; i++) {
        /* The watch may just have learnt the pose in which the firmware waited to fail. */
        bool is_late = seemed_to_rest ||
                       (causes.list[i]->kind != FAILURE_HANG && causes.time_ps[i] > glanced_ps);
        failures_note(s, &(struct sighting){causes.list[i], input, causes.time_ps[i], patience,
                                            is_late && watches});
    }
    if (joins && !t->rig.abandoned) {
        entry.input = draft_copy_of(input);
        join_corpus(s, &entry, &novelty, is_own);
    }
}

bool sifting_try(struct search *s, struct input input, struct logged_run *run)
{
    if (!s->host.may_execute(s->host.context)) {
        return false;
    }
    const struct entry *parent = s->corpus.current;
    const struct patience patience = parent != NULL ? parent->patience : s->patience;
    glance(s, input, patience, run);
    sift(s, input, patience, true);
    return true;
}

void sifting_try_given(struct search *s, struct input input)
{
    glance(s, input, s->patience, NULL);
    sift(s, input, s->patience, false);
}

void sifting_keep(struct search *s, struct input input)
{
    const struct entry *parent = s->corpus.current;
    const struct entry entry = {.input = draft_copy_of(input),
                                .patience = parent->patience,
                                .key_place = parent->key_place,
                                .has_new_edge = true,
                                .is_guarded = parent->is_guarded};
    corpus_add(&s->corpus, &s->tester.edges, &entry);
    s->host.found_input(s->host.context, input);
}
