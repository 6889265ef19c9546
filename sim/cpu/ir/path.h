/* A path: the instructions that the JIT compiles in one piece. It starts at a block and follows
 * jumps, calls and untaken branches; taken branches leave it. */
#pragma once

#include "sim/cpu/executor.h"

enum {
    PATH_MAX_STEPS = 128,
    PATH_MAX_OPS = 512,
    PATH_MAX_CYCLES = 480,
};

/* Flags in the groups that are set together. */
enum flag_group {
    GROUP_NZ,
    GROUP_C,
    GROUP_V,
    GROUP_COUNT,
};

enum {
    FLAGS_NZ = 1 << GROUP_NZ,
    FLAGS_C = 1 << GROUP_C,
    FLAGS_V = 1 << GROUP_V,
    FLAGS_ALL = FLAGS_NZ | FLAGS_C | FLAGS_V,
};

struct path_step {
    const struct ir_instruction *instruction;
    const struct ir_op *ops;
    unsigned op_count;   /* without a jump that the path follows */
    uint8_t *live_after; /* for each operation, the flags that may yet be looked at */
    uint8_t live_in;     /* the same before the operations, once the condition is known */
    uint8_t live_out;    /* and after the instruction */
    bool interpreted;    /* it has an operation that the JIT does not compile */
};

struct path {
    struct path_step steps[PATH_MAX_STEPS];
    uint8_t liveness[PATH_MAX_OPS];
    unsigned step_count;
    unsigned op_count;
    unsigned cycles; /* at most */
    bool runs_on;    /* the last step can be passed, to come to the place below */
    uint32_t next_pc;
    uint8_t next_sequence;
};

void path_choose(struct path *path, struct executor *x, const struct ir_block *block,
                 bool (*can_compile)(const struct ir_op *op, uint32_t mode));

/* The flags that an operation may change, and those that a condition reads. */
unsigned flags_set_by(const struct ir_op *op);
unsigned flags_of_condition(enum ir_condition condition);
