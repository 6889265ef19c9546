/* The ways to execute firmware, all of which have to give the same result. */
#pragma once

#include "sim/cpu/executor.h"
#include "tests/support/harness.h"

enum way {
    INTERPRETED,
    COMPILED_WHEN_HOT,
    COMPILED_AT_ONCE, /* as little in these tests runs often enough to get hot */
    WAY_COUNT,
};

static inline struct harness *boot_in_way(const struct board *board, const char *image,
                                          enum way way)
{
    struct harness *h =
        harness_boot(board, image, way == INTERPRETED ? ENGINE_INTERPRETER : ENGINE_DEFAULT);
    if (way == COMPILED_AT_ONCE) {
        executor_set_hot_threshold(h->m, 0);
    }
    return h;
}

/* On a host that has a JIT. */
static inline void assert_compiled_code_ran(const struct harness *h)
{
    assert_true(h->m->engine != ENGINE_JIT || executor_compiled_instructions(h->m) > 0);
}
