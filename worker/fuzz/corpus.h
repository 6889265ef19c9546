/* The inputs that have reached something new, and whose turn it is. */
#pragma once

#include "worker/fuzz/tester.h"

enum {
    CORPUS_ENTRIES = 4096,
    CORPUS_BYTES = 4 * MIB,
};

struct entry {
    struct draft input;
    struct patience patience;
    uint64_t spent_work; /* on the inputs that were made from it */
    uint16_t key_place;  /* of the rarest edge that it brought */
    bool has_new_edge;   /* and not only a new count of one */
    bool is_solved;      /* its comparisons have been tried */
    bool is_extended;    /* and so have longer messages, and other entries beside it */
    bool is_guarded;     /* it passes a guard: see guards.c */
};

/* It starts as zeros. */
struct corpus {
    unsigned count;
    size_t bytes;
    struct entry entries[CORPUS_ENTRIES];
    struct entry *current;
    uint64_t work; /* of all turns, and of those of entries that have no new edge */
    uint64_t count_only_work;
};

/* Takes over the entry's input. A full corpus drops its least promising entries, other than the
 * current one. */
void corpus_add(struct corpus *corpus, const struct edges *edges, const struct entry *entry);

/* Makes current the entry that has had the least of its share of work. NULL if there is none. */
struct entry *corpus_choose(struct corpus *corpus, const struct edges *edges);

/* For the current entry's turn. One that only solved its comparisons leaves it its share. */
void corpus_charge(struct corpus *corpus, uint64_t work, bool was_mutated);

void corpus_release(struct corpus *corpus);
