#include "sim/cpu/ir/path.h"

enum {
    NO_CALL = 0, /* IR_CONSTANT, which nothing writes */
    MAX_CALL_DEPTH = 4,
    /* A block that has had less than this part of the runs that make it hot is left out. */
    COLD_FRACTION = 8,
    /* A path of this many steps ends where another starts, rather than repeat it. */
    WORTHWHILE_STEPS = 16,
    /* A short loop is repeated, so that its turns share the budget's test and their looks. */
    UNROLLED_MAX_STEPS = 32,
    UNROLLED_MAX_TURNS = 4,
    /* What preparing a step counts as (see run_charge), once a machine has had its free ones. */
    STEP_WORK = 50,
    FREE_STEPS = 1 << 16,
};

struct call {
    uint32_t return_target;
    unsigned first_visit;
};

struct chooser {
    struct path *path;
    struct executor *executor;
    struct path_rules rules;
    const struct ir_block *start;
    uint32_t context;
    unsigned turns;
    /* The calls that were followed and have not returned. */
    struct call calls[MAX_CALL_DEPTH];
    unsigned depth;
    /* Is known to hold the return address of the last call. */
    uint8_t link_register;
    /* The blocks so far, but for those of calls that have returned. */
    const struct ir_block *visits[PATH_MAX_STEPS];
    unsigned visit_count;
};

unsigned flags_set_by(const struct ir_op *op)
{
    switch (op->code) {
    case IR_FLAGS_ADD:
    case IR_FLAGS_SUBTRACT:
    case IR_FLAGS_UNPACK:
        return FLAGS_ALL;
    case IR_FLAGS_VALUE:
        return FLAGS_NZ;
    case IR_FLAGS_CARRY_BIT:
    case IR_FLAGS_CARRY_SHIFT:
        return FLAGS_C;
    case IR_ADD_CARRY:
    case IR_SUBTRACT_CARRY:
        return op->aux != 0 ? FLAGS_ALL : 0;
    default:
        return 0;
    }
}

unsigned flags_of_condition(enum ir_condition condition)
{
    static const uint8_t flags[] = {
        FLAGS_NZ,           FLAGS_C, FLAGS_NZ, FLAGS_V, FLAGS_NZ | FLAGS_C, FLAGS_NZ | FLAGS_V,
        FLAGS_NZ | FLAGS_V, 0,
    };
    return flags[condition / 2];
}

/* Wherever compiled code can be left, every flag must be known. */
static unsigned live_before(const struct ir_op *op, const struct access_plan *access, unsigned live)
{
    if (ir_is_access(op) ? access->looks || access->tests_alignment : op->code > IR_LOAD) {
        return FLAGS_ALL;
    }
    if (op->code == IR_FLAGS_CARRY_SHIFT) {
        return live;
    }
    bool reads_carry = op->code == IR_ADD_CARRY || op->code == IR_SUBTRACT_CARRY;
    return (live & ~flags_set_by(op)) | (reads_carry ? FLAGS_C : 0);
}

static void find_live_flags(struct path *path)
{
    unsigned live = FLAGS_ALL;
    for (unsigned i = path->step_count; i-- > 0;) {
        struct path_step *step = &path->steps[i];
        step->live_out = (uint8_t)live;
        for (unsigned j = step->op_count; j-- > 0;) {
            step->plans[j].live_after = (uint8_t)live;
            live = live_before(&step->ops[j], &step->plans[j].access, live);
        }
        if (step->interpreted) {
            live = FLAGS_ALL;
        }
        if (step->instruction->condition != IR_ALWAYS) {
            live |= step->live_out;
        }
        step->live_in = (uint8_t)live;
        live |= flags_of_condition(step->instruction->condition);
    }
}

static void watch_link_register(struct chooser *chooser, const struct ir_op *op)
{
    uint8_t written[IR_MAX_MULTIPLE];
    for (unsigned i = ir_written_registers(op, written); i-- > 0;) {
        if (written[i] == chooser->link_register) {
            chooser->link_register = NO_CALL;
        }
    }
}

static void note_call(struct chooser *chooser, const struct path_step *step)
{
    if (step->op_count < 2) {
        return;
    }
    const struct ir_op *link = &step->ops[step->op_count - 2];
    uint32_t return_target = step->instruction->pc + step->instruction->size + IR_TARGET_TAG;
    if (link->code != IR_MOVE || link->a != IR_CONSTANT || link->constant != return_target) {
        return;
    }
    if (chooser->depth == MAX_CALL_DEPTH) {
        chooser->depth = 0; /* the outer returns are then not foreseen */
    }
    chooser->calls[chooser->depth++] = (struct call){return_target, chooser->visit_count};
    chooser->link_register = link->d;
}

/* A target without code may be no address at all when the jump runs again, as Arm's EXC_RETURN is
 * one in a thread only. */
static bool has_one_target(const struct chooser *chooser, const struct ir_block *block)
{
    uint32_t mode = chooser->context | block_last(block)->next_sequence;
    return block->target_changes == 1 &&
           blocks_find(&chooser->executor->blocks, block->last_target, mode) != NULL;
}

static void follow_indirect(struct chooser *chooser, const struct ir_block *block,
                            struct path_step *step)
{
    struct path *path = chooser->path;
    if (step->instruction->returns && chooser->depth > 0) {
        const struct call *call = &chooser->calls[--chooser->depth];
        chooser->visit_count = call->first_visit;
        step->target = call->return_target;
        step->follows = step->ops[step->op_count - 1].a != chooser->link_register;
        step->op_count -= !step->follows;
        chooser->link_register = NO_CALL;
    } else if (has_one_target(chooser, block)) {
        step->target = block->last_target + IR_TARGET_TAG;
        step->follows = true;
        note_call(chooser, step);
    } else {
        path->runs_on = false;
        return;
    }
    path->next_pc = step->target - IR_TARGET_TAG;
}

/* Of a block that has never run, a branch backwards is taken to close a loop. */
static void follow_branch(struct path *path, const struct ir_block *block, struct path_step *step)
{
    unsigned runs = (unsigned)min_u64(max_u64(block->runs, block->jumps), UINT8_MAX);
    unsigned jumps = block->jumps;
    if (runs == 0) {
        runs = 1;
        jumps = step->ops->constant <= step->instruction->pc;
    }
    step->follows = 2 * jumps > runs;
    path->end_weight = (uint16_t)(path->end_weight * (step->follows ? jumps : runs - jumps) / runs);
    if (step->follows) {
        path->next_pc = step->ops->constant;
    }
}

/* Decides where the path goes after a step. */
static void follow(struct chooser *chooser, const struct ir_block *block, struct path_step *step)
{
    struct path *path = chooser->path;
    const struct ir_op *last = step->op_count > 0 ? &step->ops[step->op_count - 1] : NULL;
    if (path_step_branches(step)) {
        follow_branch(path, block, step);
    } else if (step->instruction->condition != IR_ALWAYS || last == NULL) {
        return;
    } else if (step->interpreted) {
        path->runs_on = false;
    } else if (last->code == IR_JUMP) {
        note_call(chooser, step);
        path->next_pc = last->constant;
        step->op_count--;
    } else if (last->code == IR_JUMP_INDIRECT) {
        follow_indirect(chooser, block, step);
    }
}

/* Returns whether the path is to go on. */
static bool add_step(struct chooser *chooser, const struct ir_block *block,
                     const struct ir_instruction *instruction)
{
    struct path *path = chooser->path;
    const struct ir_op *ops = &block->ops[instruction->first_op];
    const struct ir_op *last = instruction->op_count > 0 ? &ops[instruction->op_count - 1] : NULL;
    unsigned cycles = instruction->cycles + (last != NULL && ir_is_jump(last) ? last->aux : 0);
    if (path->cycles + cycles > PATH_MAX_CYCLES) {
        return false;
    }
    struct path_step *step = &path->steps[path->step_count++];
    *step = (struct path_step){
        .instruction = instruction,
        .ops = ops,
        .op_count = instruction->op_count,
        .plans = &path->plans[path->op_count],
        .weight = path->end_weight,
    };
    path->op_count += instruction->op_count;
    path->cycles += cycles;
    path->next_pc = instruction->pc + instruction->size;
    path->next_sequence = instruction->next_sequence;
    for (unsigned i = 0; i < step->op_count; i++) {
        step->interpreted |= !chooser->rules.can_prepare(&ops[i], chooser->context);
        watch_link_register(chooser, &ops[i]);
    }
    follow(chooser, block, step);
    return path->runs_on;
}

static bool add_block(struct chooser *chooser, const struct ir_block *block)
{
    chooser->visits[chooser->visit_count++] = block;
    for (unsigned i = 0; i < block->instruction_count; i++) {
        if (!add_step(chooser, block, &block->instructions[i])) {
            return false;
        }
    }
    return true;
}

static bool has_room_for(const struct chooser *chooser, const struct ir_block *block)
{
    const struct path *path = chooser->path;
    unsigned op_count = block_last(block)->first_op + block_last(block)->op_count;
    return path->step_count + block->instruction_count <= chooser->rules.max_steps &&
           path->op_count + op_count <= chooser->rules.max_ops;
}

static bool has_visited(const struct chooser *chooser, const struct ir_block *block)
{
    for (unsigned i = 0; i < chooser->visit_count; i++) {
        if (chooser->visits[i] == block) {
            return true;
        }
    }
    return false;
}

static bool takes_another_turn(struct chooser *chooser)
{
    const struct path *path = chooser->path;
    unsigned turn_steps = path->step_count / ++chooser->turns;
    chooser->visit_count = 0;
    chooser->depth = 0;
    chooser->link_register = NO_CALL;
    return chooser->turns < UNROLLED_MAX_TURNS && path->end_weight >= PATH_CERTAIN / 2 &&
           path->step_count + turn_steps <= UNROLLED_MAX_STEPS;
}

static bool goes_on_with(struct chooser *chooser, const struct ir_block *block)
{
    struct path *path = chooser->path;
    if (block == chooser->start) {
        path->loops = !has_room_for(chooser, block) || !takes_another_turn(chooser);
        return !path->loops;
    }
    if (block == NULL || block->observed || !has_room_for(chooser, block) ||
        has_visited(chooser, block)) {
        return false;
    }
    bool repeats_another =
        block->starts_path && chooser->depth == 0 && path->step_count >= WORTHWHILE_STEPS;
    return chooser->turns > 0 || (!block->starts_loop && !repeats_another &&
                                  block->runs >= chooser->executor->hot_threshold / COLD_FRACTION);
}

/* Warming up is free, so that the work of ordinary firmware tells what the firmware did. */
static void charge(struct executor *x, const struct path *path)
{
    x->prepared_steps += path->step_count;
    if (x->prepared_steps > FREE_STEPS) {
        run_charge(x->machine, (uint64_t)path->step_count * STEP_WORK);
    }
}

void path_choose(struct path *path, struct executor *x, struct ir_block *block,
                 struct path_rules rules)
{
    struct chooser chooser = {
        .path = path,
        .executor = x,
        .rules = rules,
        .start = block,
        .context = block->mode & ~(uint32_t)IR_MODE_SEQUENCE,
    };
    path->step_count = 0;
    path->op_count = 0;
    path->cycles = 0;
    path->runs_on = true;
    path->loops = false;
    path->end_weight = PATH_CERTAIN;
    for (const struct ir_block *next = block; add_block(&chooser, next);) {
        next = executor_block(x, path->next_pc, chooser.context | path->next_sequence);
        if (!goes_on_with(&chooser, next)) {
            break;
        }
    }
    block->starts_path = true;
    block->starts_loop = path->loops && path->end_weight >= PATH_CERTAIN / 2;
    path_plan_accesses(path, rules.shares_looks);
    find_live_flags(path);
    charge(x, path);
}
