#include "sim/cpu/interpreter/threaded.h"

#include <float.h>
#include <string.h>

#include "sim/cpu/interpreter/stitches.h"
#include "sim/cpu/ir/path.h"

enum {
    MAX_OPS = IR_BLOCK_MAX_OPS,
    MAX_STEPS = 96,
    /* Besides its operations, an instruction may have a condition and three edges. */
    MAX_STITCHES = MAX_OPS + 4 * MAX_STEPS + 1,
    MAX_EXITS = 2 * MAX_STEPS + 1,
};

enum thread_exit_kind {
    LEAVES_TO_LINK,
    LEAVES_TO_JUMP,      /* indirectly; the pc is that of the jump */
    LEAVES_TO_INTERPRET, /* before the instruction */
};

struct thread_exit {
    const struct thread *next; /* once it is linked */
    const struct ir_instruction *instruction;
    uint32_t pc;
    uint16_t cycles; /* from the thread's start, but for an indirect jump's own */
    uint8_t instructions;
    uint8_t kind;
    uint8_t way; /* of the edge that it is, if its instruction counts any */
    uint8_t jump_kind;
};

/* It lies in the cache of blocks. */
struct thread {
    unsigned cycles; /* at most */
    struct thread_exit *exits;
    struct stitch stitches[];
};
_Static_assert(sizeof(struct thread) + MAX_STITCHES * sizeof(struct stitch) <= BLOCKS_MAX_ALLOTMENT,
               "a thread can be allotted");

struct weaver {
    uint32_t mode;
    const struct ir_instruction *instruction;
    unsigned cycles; /* before the instruction */
    unsigned instructions;
    unsigned stitch_count;
    unsigned exit_count;
    struct stitch stitches[MAX_STITCHES];
    struct thread_exit exits[MAX_EXITS];
};

static bool can_weave(const struct ir_op *op, uint32_t mode)
{
    (void)mode;
    return ir_is_access(op) ? (op->aux & IR_ACCESS_INDIRECT) == 0 : op->code != IR_HELPER;
}

/* If it leaves, it does so by the exit that was added last. */
static struct stitch *add_stitch(struct weaver *w, stitch_function *run, struct ir_op op)
{
    struct stitch *stitch = &w->stitches[w->stitch_count++];
    *stitch = (struct stitch){run, op, (uint16_t)(w->exit_count - 1), ir_access_bytes(&op)};
    return stitch;
}

static struct thread_exit *add_exit(struct weaver *w, enum thread_exit_kind kind, uint32_t pc,
                                    unsigned own_cycles)
{
    struct thread_exit *exit = &w->exits[w->exit_count++];
    *exit = (struct thread_exit){
        .instruction = w->instruction,
        .pc = pc,
        .cycles = (uint16_t)(w->cycles + own_cycles),
        .instructions = (uint8_t)(w->instructions + (own_cycles != 0)),
        .kind = kind,
        .way = IR_WAY_NONE,
    };
    return exit;
}

static void count_way(struct weaver *w, unsigned way)
{
    if ((w->instruction->edges & IR_EDGES_WAYS) != 0) {
        add_stitch(w, stitch_count_way, (struct ir_op){.aux = way, .constant = w->instruction->pc});
    }
}

/* Returns the cycles that the instruction takes on the path. */
static unsigned weave_branch(struct weaver *w, const struct path_step *step)
{
    const struct ir_instruction *instruction = step->instruction;
    const struct ir_op *op = step->ops;
    unsigned taken_cycles = instruction->cycles + op->aux;
    struct thread_exit *exit =
        step->follows ? add_exit(w, LEAVES_TO_LINK, instruction->pc + instruction->size, 1)
                      : add_exit(w, LEAVES_TO_LINK, op->constant, taken_cycles);
    if (instruction->edges != 0) {
        exit->way = step->follows ? IR_WAY_PASSED : IR_WAY_TAKEN;
    }
    if (op->code == IR_JUMP) {
        add_stitch(w, stitch_leaving_if(instruction->condition ^ step->follows), *op);
    } else {
        bool if_zero = (op->code == IR_JUMP_IF_ZERO) != step->follows;
        add_stitch(w, if_zero ? stitch_leave_if_zero : stitch_leave_unless_zero, *op);
    }
    count_way(w, step->follows ? IR_WAY_TAKEN : IR_WAY_PASSED);
    return step->follows ? taken_cycles : 1;
}

static void weave_jump(struct weaver *w, const struct path_step *step, const struct ir_op *op)
{
    const struct ir_instruction *instruction = step->instruction;
    count_way(w, IR_WAY_TAKEN);
    if (op->code == IR_JUMP) {
        add_exit(w, LEAVES_TO_LINK, op->constant, instruction->cycles);
        add_stitch(w, stitch_leaving_if(IR_ALWAYS), *op);
        return;
    }
    if ((instruction->edges & IR_EDGES_TARGETS) != 0) {
        add_stitch(w, stitch_count_target, (struct ir_op){.a = op->a, .constant = instruction->pc});
    }
    add_exit(w, LEAVES_TO_JUMP, instruction->pc, 0)->jump_kind = (uint8_t)op->list;
    add_stitch(w, step->follows ? stitch_expect : stitch_jump,
               (struct ir_op){.a = op->a, .constant = step->target});
}

static void weave_ops(struct weaver *w, const struct path_step *step)
{
    unsigned first_exit = w->exit_count;
    if (step->interpreted) {
        add_exit(w, LEAVES_TO_INTERPRET, step->instruction->pc, 0);
        add_stitch(w, stitch_leaving_if(IR_ALWAYS), *step->ops);
        return;
    }
    for (unsigned i = 0; i < step->op_count; i++) {
        const struct ir_op *op = &step->ops[i];
        if (ir_is_jump(op)) {
            weave_jump(w, step, op);
            continue;
        }
        if (op->code >= IR_LOAD && !ir_is_float(op) && w->exit_count == first_exit) {
            add_exit(w, LEAVES_TO_INTERPRET, step->instruction->pc, 0);
        }
        if (op->d != IR_NONE || op->code >= IR_LOAD ||
            (flags_set_by(op) & step->plans[i].live_after) != 0) {
            add_stitch(w, stitch_for(op, w->mode), *op);
        }
    }
}

static unsigned weave_step(struct weaver *w, const struct path_step *step)
{
    const struct ir_instruction *instruction = step->instruction;
    if (path_step_branches(step)) {
        return weave_branch(w, step);
    }
    if (instruction->condition == IR_ALWAYS) {
        weave_ops(w, step);
        return instruction->cycles;
    }
    struct stitch *skip =
        add_stitch(w, stitch_skipping_unless(instruction->condition), (struct ir_op){0});
    weave_ops(w, step);
    if (instruction->cycles > 1 && !path_step_jumps(step)) {
        add_stitch(w, stitch_charge, (struct ir_op){.constant = instruction->cycles - 1U});
    }
    skip->op.constant = (uint32_t)(&w->stitches[w->stitch_count - 1] - skip);
    count_way(w, IR_WAY_PASSED);
    return 1;
}

static struct thread *keep(struct executor *x, const struct weaver *w, unsigned cycles)
{
    size_t stitch_bytes = w->stitch_count * sizeof(struct stitch);
    size_t exit_bytes = w->exit_count * sizeof(struct thread_exit);
    struct thread *thread = executor_allot(x, sizeof(*thread) + stitch_bytes);
    struct thread_exit *exits = executor_allot(x, exit_bytes);
    if (thread == NULL || exits == NULL) {
        return NULL;
    }
    thread->cycles = cycles;
    thread->exits = memcpy(exits, w->exits, exit_bytes);
    memcpy(thread->stitches, w->stitches, stitch_bytes);
    return thread;
}

/* Returns NULL for lack of room. */
OUT_OF_LINE static struct thread *weave(struct executor *x, struct ir_block *block)
{
    struct path path;
    path_choose(&path, x, block, (struct path_rules){can_weave, MAX_STEPS, MAX_OPS, false});
    struct weaver w = {.mode = block->mode, .instruction = block->instructions};
    for (unsigned i = 0; i < path.step_count; i++) {
        w.instruction = path.steps[i].instruction;
        w.cycles += weave_step(&w, &path.steps[i]);
        w.instructions++;
    }
    add_exit(&w, LEAVES_TO_LINK, path.next_pc, 0);
    add_stitch(&w, stitch_leaving_if(IR_ALWAYS), (struct ir_op){0});
    return keep(x, &w, path.cycles);
}

static const struct thread *thread_of(struct executor *x, struct ir_block *block)
{
    if (block->thread == NULL) {
        block->thread = weave(x, block);
    }
    return block->thread;
}

/* The thread for the block at the pc, if that block is hot. */
static const struct thread *successor(struct executor *x)
{
    struct ir_block *block = executor_known_block(x);
    return executor_is_hot(x, block) ? thread_of(x, block) : NULL;
}

static bool fits(const struct executor *x, const struct thread *thread)
{
    const struct machine *m = x->machine;
    const struct machine_state *state = m->state;
    /* Every instruction takes a cycle. */
    return state->cpu_tick + thread->cycles <= x->limit_tick &&
           state->instructions + thread->cycles <= x->limit_instructions;
}

/* The program that hosts the machine may have chosen otherwise. */
static bool host_rounds_to_nearest(void)
{
    volatile float one = 1;
    return FLT_EVAL_METHOD == 0 && one + FLT_EPSILON * 3 / 4 > one && one + FLT_EPSILON / 4 == one;
}

/* Brings the state up to date after an exit. Returns the thread to go on with, or NULL. */
static const struct thread *leave(struct executor *x, struct thread_exit *exit,
                                  const struct needle *needle)
{
    struct machine_state *state = x->machine->state;
    const struct ir_instruction *instruction = exit->instruction;
    state->cpu_tick += exit->cycles + needle->extra_cycles;
    state->instructions += exit->instructions;
    x->registers[IR_PC] = exit->pc;
    if (exit->kind == LEAVES_TO_INTERPRET) {
        x->registers[IR_SEQUENCE] = instruction->sequence;
        return NULL;
    }
    x->registers[IR_SEQUENCE] = instruction->next_sequence;
    if (exit->kind == LEAVES_TO_JUMP) {
        x->guest->jump(x, needle->jump_target, exit->jump_kind);
        state->cpu_tick += instruction->cycles;
        state->instructions++;
        return x->recheck || x->machine->attention ? NULL : successor(x);
    }
    if (exit->way != IR_WAY_NONE) {
        feedback_note_edge(x->machine, instruction->pc, exit->way);
    }
    if (exit->next == NULL) {
        exit->next = successor(x);
    }
    return exit->next;
}

bool threaded_run(struct executor *x, struct ir_block *block)
{
    struct machine *m = x->machine;
    struct needle needle = {
        .machine = m,
        .space = m->space,
        .map = (x->context & IR_MODE_SECOND_MAP) != 0,
        .host_rounds_to_nearest = host_rounds_to_nearest(),
    };
    const struct thread *thread = thread_of(x, block);
    if (thread == NULL || !fits(x, thread)) {
        return false;
    }
    for (;;) {
        needle.extra_cycles = 0;
        const struct stitch *last = thread->stitches->run(thread->stitches, x->registers, &needle);
        struct thread_exit *exit = &thread->exits[last->exit];
        thread = leave(x, exit, &needle);
        if (thread == NULL || !fits(x, thread) || m->state->cpu_tick >= m->run.pause_tick) {
            return exit->kind != LEAVES_TO_INTERPRET;
        }
    }
}
