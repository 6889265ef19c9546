/* What the fuzzer knows of each edge of the control flow, and the edges of one execution. */
#pragma once

#include "sim/core/feedback.h"

/* What the firmware does with no input, and with any. */
enum edge_role {
    EDGE_UNPROMPTED = 1 << 0, /* the empty input takes it, if only at its start */
    EDGE_BACKGROUND = 1 << 1, /* and goes on taking it */
    EDGE_HOME = 1 << 2,       /* outside a handler */
    EDGE_SERVING = 1 << 3,    /* every sample input takes it, and the empty input does not */
    EDGE_NOTED = 1 << 4,      /* for one function at a time, until edges_forget_noted */
};

struct edge {
    uint32_t count;      /* in this execution */
    uint32_t slice;      /* the last of this execution that took it */
    uint32_t executions; /* that have taken it */
    uint8_t roles;
    uint8_t good_classes;   /* of counts, as bits, that inputs of the corpus have */
    uint8_t failed_classes; /* and those that failing inputs had */
};

struct edge_count {
    uint16_t place;
    uint8_t count;
};

/* It starts as zeros. */
struct edges {
    struct edge all[FEEDBACK_EDGES];
    unsigned known_count; /* of edges that any input has taken, failing or not */
    unsigned taken_count;
    uint16_t taken[FEEDBACK_EDGES]; /* by this execution */
    unsigned fresh_count;
    struct edge_count fresh[FEEDBACK_EDGES]; /* by the last edges_collect */
    unsigned noted_count;
    uint16_t noted[FEEDBACK_EDGES];
};

/* Moves the engines' counts to `fresh`, and clears them. */
void edges_collect(struct edges *edges, struct machine *m);

/* Forgets the execution's counts. */
void edges_begin(struct edges *edges);

void edges_give_role(struct edges *edges, unsigned place, enum edge_role role);
void edges_forget_noted(struct edges *edges);

/* One bit, for 1, 2, 3, 4 to 7, 8 to 15, 16 to 31, 32 to 127 or more; 0 if the execution has not
 * taken it. The count of a background edge tells only how time passed, and counts as 1. */
uint8_t edge_class(const struct edge *edge);

/* Whether the execution has a class that the corpus lacks, and that no failing input had if
 * `or_failed`. */
bool edges_are_new(const struct edges *edges, bool or_failed);

void edges_keep_class(struct edges *edges, unsigned place, uint8_t bit, bool failed);
/* The same for all of the execution's. */
void edges_keep(struct edges *edges, bool failed);
