/* A path: the instructions that an engine prepares in one piece. It starts at a block and goes the
 * way that the blocks mostly went while they were cold, through branches, calls and returns. */
#pragma once

#include "sim/cpu/executor.h"

enum {
    PATH_MAX_STEPS = 128,
    PATH_MAX_OPS = 512,
    PATH_MAX_CYCLES = 480,
    PATH_CERTAIN = 256, /* the weight of a step that is always reached */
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

/* How a load or a store is to look at the access map (space.h). */
struct access_plan {
    bool looks;  /* or else an earlier look covers it */
    bool shared; /* the look covers later accesses too, so it may fail where this one would not */
    bool write;  /* what the look asks for */
    bool tests_alignment;
    bool is_constant; /* the base register is known to hold `base` */
    bool may_wrap;    /* no look has shown that base + offset stays within 32 bits */
    uint8_t bytes;    /* of the look */
    int32_t first;    /* where the look starts, from the base register */
    uint32_t base;
};

struct op_plan {
    uint8_t live_after; /* the flags that may yet be looked at */
    struct access_plan access;
};

struct path_step {
    const struct ir_instruction *instruction;
    const struct ir_op *ops;
    struct op_plan *plans; /* one for each operation */
    unsigned op_count;     /* without a jump that is sure to go where the path goes */
    uint32_t target;       /* that a followed indirect jump is expected to have */
    uint16_t weight;       /* how likely it is to be reached */
    uint8_t live_in;       /* the flags that matter once the condition is known */
    uint8_t live_out;      /* and after the instruction */
    bool interpreted;      /* it has an operation that the engine does not prepare */
    bool follows;          /* the path goes where its jump goes, and is left the other way */
};

struct path {
    struct path_step steps[PATH_MAX_STEPS];
    struct op_plan plans[PATH_MAX_OPS];
    unsigned step_count;
    unsigned op_count;
    unsigned cycles; /* at most */
    bool runs_on;    /* the last step can be passed, to come to the place below */
    bool loops;      /* and that is the path's start */
    uint16_t end_weight;
    uint32_t next_pc;
    uint8_t next_sequence;
};

struct path_rules {
    bool (*can_prepare)(const struct ir_op *op, uint32_t mode);
    unsigned max_steps; /* these two are no less than a block may have */
    unsigned max_ops;
    bool shares_looks;
};

void path_choose(struct path *path, struct executor *x, struct ir_block *block,
                 struct path_rules rules);

/* accesses.c: fills in the plans of the path's accesses. */
void path_plan_accesses(struct path *path, bool shares_looks);

static inline bool path_step_jumps(const struct path_step *step)
{
    return step->op_count > 0 && ir_is_jump(&step->ops[step->op_count - 1]);
}

/* Whether all that the step does is to jump to a known place, on a condition or a register. */
static inline bool path_step_branches(const struct path_step *step)
{
    return step->op_count == 1 && ir_is_jump(step->ops) && step->ops->code != IR_JUMP_INDIRECT &&
           (step->ops->code != IR_JUMP || step->instruction->condition != IR_ALWAYS);
}

/* The flags that an operation may change, and those that a condition reads. */
unsigned flags_set_by(const struct ir_op *op);
unsigned flags_of_condition(enum ir_condition condition);
