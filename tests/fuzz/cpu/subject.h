/* Runs cases on the simulator. */
#pragma once

#include "case.h"
#include "tests/support/harness.h"

struct core {
    const char *name;
    enum instruction_set set;
    const struct board *board;
    const char *handlers; /* the path of the image */
};

enum {
    CORE_COUNT = 3
};
extern const struct core cores[CORE_COUNT];

/* One machine runs case after case, with a reset between them. */
struct subject {
    struct harness *h;
    unsigned register_numbers[REG_COUNT];
};

struct subject subject_create(const struct core *core, enum engine engine);
void subject_destroy(struct subject *subject);

/* With `slicing`, the run is cut into random pieces and the JIT waits a random while to compile. */
void subject_run(struct subject *subject, const struct cpu_case *c, struct random *slicing,
                 struct case_state *end);
struct tally subject_tally(struct subject *subject);
