#include "sim/cpu/ir/path.h"

enum {
    NO_CALL = 0 /* IR_CONSTANT, which nothing writes */
};

struct chooser {
    struct path *path;
    uint32_t context;
    bool (*can_compile)(const struct ir_op *op, uint32_t mode);
    /* While a register is known to hold the return address of the call that was followed last,
     * the return can be followed too. */
    uint8_t link_register;
    uint32_t return_pc;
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
static unsigned live_before(const struct ir_op *op, unsigned live)
{
    if (op->code >= IR_LOAD) {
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
            step->live_after[j] = (uint8_t)live;
            live = live_before(&step->ops[j], live);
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

/* Decides where the path goes after a step that always jumps. */
static void follow_jump(struct chooser *chooser, struct path_step *step)
{
    struct path *path = chooser->path;
    const struct ir_op *jump = &step->ops[step->op_count - 1];
    if (jump->code == IR_JUMP) {
        if (step->op_count == 2) { /* a call: the first operation sets the link register */
            chooser->link_register = step->ops[0].d;
            chooser->return_pc = path->next_pc;
        }
        path->next_pc = jump->constant;
        step->op_count--;
    } else if (jump->code == IR_JUMP_INDIRECT) {
        path->runs_on = jump->a == chooser->link_register && step->instruction->edges == 0;
        path->next_pc = chooser->return_pc;
        step->op_count -= path->runs_on;
    }
}

/* Returns whether the path is to go on. */
static bool add_step(struct chooser *chooser, const struct ir_instruction *instruction,
                     const struct ir_op *ops)
{
    struct path *path = chooser->path;
    const struct ir_op *last = instruction->op_count > 0 ? &ops[instruction->op_count - 1] : NULL;
    bool jumps = last != NULL && ir_is_jump(last);
    unsigned cycles = instruction->cycles + (jumps ? last->aux : 0);
    if (path->step_count == PATH_MAX_STEPS || path->cycles + cycles > PATH_MAX_CYCLES ||
        path->op_count + instruction->op_count > PATH_MAX_OPS) {
        return false;
    }
    struct path_step *step = &path->steps[path->step_count++];
    *step = (struct path_step){
        .instruction = instruction,
        .ops = ops,
        .op_count = instruction->op_count,
        .live_after = &path->liveness[path->op_count],
    };
    path->op_count += instruction->op_count;
    path->cycles += cycles;
    path->next_pc = instruction->pc + instruction->size;
    path->next_sequence = instruction->next_sequence;
    for (unsigned i = 0; i < step->op_count; i++) {
        step->interpreted |= !chooser->can_compile(&ops[i], chooser->context);
        watch_link_register(chooser, &ops[i]);
    }

    if (instruction->condition != IR_ALWAYS) {
        /* A branch backwards closes a loop, and what follows the loop is colder. */
        return !(jumps && last->code == IR_JUMP && last->constant <= instruction->pc);
    }
    if (step->interpreted) {
        path->runs_on = false;
    } else if (jumps) {
        follow_jump(chooser, step);
    }
    return path->runs_on;
}

static bool visits(const struct path *path, uint32_t pc)
{
    for (unsigned i = 0; i < path->step_count; i++) {
        if (path->steps[i].instruction->pc == pc) {
            return true;
        }
    }
    return false;
}

static bool add_block(struct chooser *chooser, const struct ir_block *block)
{
    for (unsigned i = 0; i < block->instruction_count; i++) {
        const struct ir_instruction *instruction = &block->instructions[i];
        if (!add_step(chooser, instruction, &block->ops[instruction->first_op])) {
            return false;
        }
    }
    return true;
}

void path_choose(struct path *path, struct executor *x, const struct ir_block *block,
                 bool (*can_compile)(const struct ir_op *op, uint32_t mode))
{
    struct chooser chooser = {
        .path = path,
        .context = block->mode & ~(uint32_t)IR_MODE_SEQUENCE,
        .can_compile = can_compile,
    };
    path->step_count = 0;
    path->op_count = 0;
    path->cycles = 0;
    path->runs_on = true;
    while (block != NULL && !block->observed && add_block(&chooser, block) &&
           !visits(path, path->next_pc)) {
        block = executor_block(x, path->next_pc, chooser.context | path->next_sequence);
    }
    find_live_flags(path);
}
