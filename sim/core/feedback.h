/* What the engines tell a fuzzer: the edges of the control flow that are taken, and the operands of
 * comparisons. Both engines report the same, and neither is part of the state. */
#pragma once

#include "sim/core/base.h"

struct machine;

enum {
    FEEDBACK_EDGES = 1 << 16,
};

/* Between runs. A change drops the translations. Fails only for lack of memory. */
bool feedback_count_edges(struct machine *m, bool counting);

/* While counting: FEEDBACK_EDGES counts, aligned to 64 bytes, for the caller to clear. Each way of
 * a conditional branch, and each target of an indirect jump other than a return, has a place that
 * depends on addresses alone. Interrupts add no edges of their own, a skipped loop counts only the
 * turns that ran, and a verdict's trial counts nothing. A count wraps, but never to 0. */
uint8_t *feedback_edge_counts(struct machine *m);

struct comparison {
    uint32_t address; /* of the instruction */
    uint32_t left;
    uint32_t right;
};

/* The comparisons in the order in which they were made, less exact repeats. Once it is full, or an
 * instruction has had a fair share of it, more are dropped. */
struct comparison_log {
    struct comparison *entries;
    size_t capacity;
    size_t count;
};

/* Between runs; NULL ends it. Runs are slower meanwhile, but the translations are kept. The log
 * starts empty, and between runs the caller may set its count back to 0. */
void feedback_log_comparisons(struct machine *m, struct comparison_log *log);

/* The rest is for the engines. */

struct feedback {
    bool counting;
    bool muted; /* during a trial */
    struct comparison_log *log;
};

/* The place of an edge is the top of from * FROM_FACTOR + to * TO_FACTOR. */
#define FEEDBACK_FROM_FACTOR 0x85ebca6bU
#define FEEDBACK_TO_FACTOR 0x9e3779b1U

static inline uint32_t feedback_edge_place(uint32_t from, uint32_t to)
{
    return (from * FEEDBACK_FROM_FACTOR + to * FEEDBACK_TO_FACTOR) / FEEDBACK_EDGES;
}

void feedback_note_place(struct machine *m, uint32_t place);

static inline void feedback_note_edge(struct machine *m, uint32_t from, uint32_t to)
{
    feedback_note_place(m, feedback_edge_place(from, to));
}

void feedback_note_comparison(struct machine *m, struct comparison comparison);
