/* Entries share work, not executions, so a quick one gets more of those. */
#include "worker/fuzz/corpus.h"

#include <stdlib.h>

enum {
    /* Entries that have only new counts of edges soon outnumber the others. Together they get this
     * share of the work. */
    COUNT_ONLY_SHARE = 4,
    COUNT_ONLY_HANDICAP = 1024, /* when one has to go */
    /* One of this size is worth half as much as the shortest. */
    LONG_BYTES = 64,
};

/* The inverse of its share. It grows with the square of the logarithm of its edge's popularity. */
static uint64_t handicap(const struct entry *entry, const struct edges *edges)
{
    uint64_t popularity = 32 - __builtin_clz(edges->all[entry->key_place].executions | 1);
    return popularity * popularity * (entry->has_new_edge ? 1 : COUNT_ONLY_HANDICAP) *
           (LONG_BYTES + entry->input.size);
}

static void drop_worst(struct corpus *corpus, const struct edges *edges)
{
    struct entry *worst = NULL;
    for (struct entry *entry = corpus->entries; entry < corpus->entries + corpus->count; entry++) {
        if (entry != corpus->current && entry->input.bytes != NULL &&
            (worst == NULL || handicap(entry, edges) > handicap(worst, edges))) {
            worst = entry;
        }
    }
    if (worst == NULL) {
        return;
    }
    corpus->bytes -= worst->input.size;
    free(worst->input.bytes);
    struct entry *last = &corpus->entries[--corpus->count];
    *worst = *last;
    corpus->current = corpus->current == last ? worst : corpus->current;
}

void corpus_add(struct corpus *corpus, const struct edges *edges, const struct entry *entry)
{
    while (corpus->count == CORPUS_ENTRIES || corpus->bytes + entry->input.size > CORPUS_BYTES) {
        drop_worst(corpus, edges);
    }
    corpus->entries[corpus->count++] = *entry;
    corpus->bytes += entry->input.size;
}

static struct entry *choose_among(struct corpus *corpus, const struct edges *edges,
                                  bool has_new_edge)
{
    uint128 least = 0;
    struct entry *chosen = NULL;
    for (struct entry *entry = corpus->entries; entry < corpus->entries + corpus->count; entry++) {
        uint128 turn = (uint128)(entry->spent_work + 1) * handicap(entry, edges);
        if (entry->has_new_edge == has_new_edge && (chosen == NULL || turn < least)) {
            chosen = entry;
            least = turn;
        }
    }
    return chosen;
}

struct entry *corpus_choose(struct corpus *corpus, const struct edges *edges)
{
    bool wants_edge = corpus->count_only_work > corpus->work / COUNT_ONLY_SHARE;
    struct entry *entry = choose_among(corpus, edges, wants_edge);
    corpus->current = entry != NULL ? entry : choose_among(corpus, edges, !wants_edge);
    return corpus->current;
}

void corpus_charge(struct corpus *corpus, uint64_t work, bool was_mutated)
{
    if (corpus->current != NULL) {
        corpus->work += work;
        corpus->count_only_work += corpus->current->has_new_edge ? 0 : work;
        corpus->current->spent_work += was_mutated ? work : 0;
    }
}

void corpus_release(struct corpus *corpus)
{
    for (unsigned i = 0; i < corpus->count; i++) {
        free(corpus->entries[i].input.bytes);
    }
}
