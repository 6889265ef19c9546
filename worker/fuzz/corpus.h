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
    bool is_guarded;     /* it passes a check, such as a checksum, that a change has to mend */
};

/* It starts as zeros. */
struct corpus {
    unsigned count;
    size_t bytes;
    struct entry entries[CORPUS_ENTRIES];
    struct entry *current;
};

/* Takes over the entry's input. A full corpus drops its least promising entries, other than the
 * current one. */
void corpus_add(struct corpus *corpus, const struct edges *edges, const struct entry *entry);

/* Makes current the entry that has had the least of its share of work. NULL if there is none. */
struct entry *corpus_choose(struct corpus *corpus, const struct edges *edges);

void corpus_release(struct corpus *corpus);
