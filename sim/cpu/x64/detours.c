/*
 * Detours: an exit that is often taken for an instruction that compiled code cannot run, such as an
 * access to a peripheral or a return from an exception, is linked to a call of C. That runs the one
 * instruction on the whole state, takes any exception, and says where compiled code goes on.
 *
 * A load whose register is steady (sim/core/steady_read.h) first asks `repeat_read`, which needs
 * none of the state. What it knows holds for one epoch, which ends whenever C code may have changed
 * the machine.
 */
#include <string.h>

#include "sim/core/steady_read.h"
#include "sim/cpu/interpreter/interpreter.h"
#include "sim/cpu/x64/compiler.h"

/* Goes back to compiled code in RAX and RDX. With no code, the state is up to date. */
struct way_on {
    const uint8_t *code;
    uint64_t counter;
};

/* As two neighbours in the registers. */
struct place {
    uint32_t pc;
    uint32_t sequence;
};
_Static_assert(IR_SEQUENCE == IR_PC + 1, "a place is stored in one piece");

struct detour;
typedef struct way_on detour_function(struct detour *detour, uint64_t counter);

/* It lies in the cache of blocks. */
struct detour {
    detour_function *called; /* first, for gates.c: `run`, or run_from_float */
    detour_function *run;
    struct jit *jit;
    struct executor *executor;
    struct machine *machine;
    struct machine_state *state;
    uint32_t *registers;
    uint32_t exit;
    struct ir_instruction instruction;
    struct place here;
    struct place next;
    const struct ir_block *block; /* that starts with the instruction; NULL for a jump */
    const struct ir_op *op;       /* the one of it that is C's to run */
    const uint8_t *next_code;     /* once it is known */
    /* Where it last went otherwise, as to a handler. */
    uint32_t last_pc;
    uint32_t last_mode;
    const uint8_t *last_code;

    /* For a load or a store. These point to registers or to constants. */
    const uint32_t *base;
    const uint32_t *index;
    const uint32_t *stored;
    uint32_t offset;
    uint8_t shift; /* of the index */

    /* For a jump. */
    uint8_t jump_register;
    uint8_t jump_kind;

    /* For a load. */
    uint64_t last_visit; /* the jit's `changes` when it last ran */
    bool asks;           /* its exit leads to `repeat_read` */
    uint32_t loaded;
    uint32_t address;
    uint64_t epoch; /* in which `read` holds, for that address */
    struct steady_read read;
};

/* The way to C and back */

/* The slow steps are functions of their own, so that the usual way saves few host registers. */

static struct way_on run_from_float(struct detour *detour, uint64_t counter)
{
    jit_pause_float(detour->jit, detour->executor);
    return detour->run(detour, counter);
}

static inline void arrive(struct detour *detour, uint64_t counter)
{
    jit_take_counter(detour->jit, detour->executor, detour->state, counter);
    memcpy(&detour->registers[IR_PC], &detour->here, sizeof(detour->here));
}

static inline bool may_go_on(const struct detour *detour)
{
    const struct machine *m = detour->machine;
    uint64_t tick = detour->state->cpu_tick;
    return tick < detour->jit->end_tick && tick < m->run.pause_tick && !m->attention;
}

OUT_OF_LINE static struct way_on go_to_float(const struct detour *detour, struct way_on way)
{
    jit_resume_float(detour->jit, detour->executor);
    return way;
}

static inline struct way_on go_to(const struct detour *detour, const uint8_t *code)
{
    uint64_t tick = detour->state->cpu_tick;
    uint64_t end_tick = detour->jit->end_tick;
    if (UNLIKELY(code == NULL || tick >= end_tick)) {
        return (struct way_on){0};
    }
    struct way_on way = {code, (end_tick - tick) << COUNTER_SHIFT};
    if (UNLIKELY((detour->executor->context & IR_MODE_HOST_FLOAT) != 0)) {
        return go_to_float(detour, way);
    }
    return way;
}

OUT_OF_LINE static struct way_on go_to_new_pc(struct detour *detour, uint32_t pc, uint32_t mode)
{
    const struct ir_block *block = blocks_find(&detour->executor->blocks, pc, mode);
    detour->last_pc = pc;
    detour->last_mode = mode;
    detour->last_code = block != NULL ? block->entry : NULL;
    return go_to(detour, detour->last_code);
}

static IN_LINE struct way_on go_to_pc(struct detour *detour)
{
    if (!may_go_on(detour)) {
        return (struct way_on){0};
    }
    struct executor *x = detour->executor;
    if (x->recheck && (x->stale || !x->guest->prepare_at_once(x))) {
        return (struct way_on){0};
    }
    uint32_t pc = detour->registers[IR_PC];
    uint32_t mode = detour->executor->context | detour->registers[IR_SEQUENCE];
    if (UNLIKELY(pc != detour->last_pc || mode != detour->last_mode || detour->last_code == NULL)) {
        return go_to_new_pc(detour, pc, mode);
    }
    return go_to(detour, detour->last_code);
}

OUT_OF_LINE static struct way_on go_to_new_next(struct detour *detour)
{
    const struct ir_block *block = executor_known_block(detour->executor);
    detour->next_code = block != NULL ? block->entry : NULL;
    return go_to(detour, detour->next_code);
}

/* Ends the instruction, unless it was abandoned. */
static IN_LINE struct way_on finish(struct detour *detour, bool done)
{
    if (done) {
        detour->state->cpu_tick += detour->instruction.cycles;
        detour->state->instructions++;
        memcpy(&detour->registers[IR_PC], &detour->next, sizeof(detour->next));
    }
    if (!done || detour->executor->recheck) {
        return go_to_pc(detour);
    }
    if (!may_go_on(detour)) {
        return (struct way_on){0};
    }
    return UNLIKELY(detour->next_code == NULL) ? go_to_new_next(detour)
                                               : go_to(detour, detour->next_code);
}

static void compile_call(struct compiler *c, const struct detour *detour)
{
    flags_store(c, FLAGS_ALL);
    homes_change(c, &c->jit->usual_homes);
    add_to_counter(c, c->pending);
    x64_move_pointer(c->as, RAX, (uintptr_t)detour);
    x64_jump_to(c->as, CC_ALWAYS, c->jit->call_position);
}

/* Loads */

static inline uint32_t address_of(const struct detour *detour)
{
    return *detour->base + (*detour->index << detour->shift) + detour->offset;
}

static inline bool load(struct detour *detour, uint32_t address)
{
    struct executor *x = detour->executor;
    bool done = x->guest->load(x, address, detour->op->aux, &detour->loaded);
    if (done) {
        detour->registers[detour->op->d] = detour->loaded;
    }
    return done;
}

/* Called from compiled code, with its counter. Returns the value, or -1 if it is not known. */
static int64_t repeat_read(const struct detour *detour, uint32_t address, uint64_t counter)
{
    const struct jit *jit = detour->jit;
    uint64_t tick = jit->end_tick - (counter >> COUNTER_SHIFT);
    if (detour->epoch != jit->epoch || detour->address != address ||
        tick >= detour->read.end_tick) {
        return -1;
    }
    return steady_read_repeat(detour->machine, &detour->read, tick);
}

/* Leaves what `repeat_read` returns in RAX. The pushes also align the stack for the call. */
static void compile_question(struct compiler *c, const struct detour *detour)
{
    static const uint8_t caller_saved[] = {RCX, RSI, RDI, R8, R9, R10, R11};
    struct assembler *as = c->as;
    for (size_t i = 0; i < COUNT_OF(caller_saved); i++) {
        x64_push(as, caller_saved[i]);
    }
    enum x64_register base = in_register(c, locate(c, detour->op->a, 0), RAX); /* 0 if constant */
    x64_op(as, X64_LEA, RSI, x64_memory(base, (int32_t)detour->op->constant));
    x64_op(as, WIDE | X64_LEA, RDX, x64_memory(R15, c->pending));
    x64_move_pointer(as, RDI, (uintptr_t)detour);
    x64_move_pointer(as, RAX, (uintptr_t)repeat_read);
    x64_call_indirect(as, x64_register(RAX));
    for (size_t i = COUNT_OF(caller_saved); i-- > 0;) {
        x64_pop(as, caller_saved[i]);
    }
    c->host_flags = 0;
}

static void link_to_question(struct detour *detour)
{
    struct jit *jit = detour->jit;
    if (!jit_make_room(jit)) {
        return;
    }
    detour->asks = true;
    struct exit exit = jit->exits[detour->exit];
    struct compiler c;
    x64_land(&jit->as, exit.site);
    compile_from_exit(&c, jit, &exit, detour->block);
    if (detour->op != detour->block->ops) {
        compile_integer(&c, detour->block->ops, NULL);
    }
    compile_question(&c, detour);
    x64_op(c.as, WIDE | X64_TEST, RAX, x64_register(RAX));
    uint32_t unknown = x64_jump(c.as, CC_S);
    exit.flags = c.flags;
    flags_before_writes(&c, detour->op);
    store_result(&c, detour->op->d, RAX);
    compile_to_next_instruction(&c);

    x64_land(&jit->as, unknown);
    compile_from_exit(&c, jit, &exit, detour->block);
    compile_call(&c, detour);
}

/* Makes the load under a watch, and keeps what that shows. */
static bool learn(struct detour *detour, uint32_t address)
{
    struct executor *x = detour->executor;
    struct read_notes notes;
    bool watched = steady_read_begin(x->machine, &notes);
    bool done = load(detour, address);
    bool steady = watched && steady_read_end(x->machine, address, detour->op->aux & IR_ACCESS_SIZE,
                                             x->registers[detour->op->d], &detour->read);
    if (!steady || !done || x->recheck) {
        detour->jit->epoch++;
        return done;
    }
    detour->epoch = detour->jit->epoch;
    detour->address = address;
    if (!detour->asks) {
        link_to_question(detour);
    }
    return true;
}

/* A load counts as a change only if an exception may follow. */
static IN_LINE struct way_on finish_load(struct detour *detour, bool done)
{
    if (detour->executor->recheck) {
        jit_note_change(detour->jit);
    }
    return finish(detour, done);
}

OUT_OF_LINE static struct way_on run_watched_load(struct detour *detour)
{
    return finish_load(detour, learn(detour, address_of(detour)));
}

/* Watching costs time, so it waits until the load runs twice with nothing but loads between. */
static struct way_on run_load(struct detour *detour, uint64_t counter)
{
    struct jit *jit = detour->jit;
    arrive(detour, counter);
    if (detour->last_visit == jit->changes) {
        return run_watched_load(detour);
    }
    detour->last_visit = jit->changes;
    jit->epoch++;
    return finish_load(detour, load(detour, address_of(detour)));
}

/* The other instructions */

static struct way_on run_store(struct detour *detour, uint64_t counter)
{
    struct executor *x = detour->executor;
    arrive(detour, counter);
    jit_note_change(detour->jit);
    return finish(detour, x->guest->store(x, address_of(detour), detour->op->aux, *detour->stored));
}

static struct way_on run_helper(struct detour *detour, uint64_t counter)
{
    struct executor *x = detour->executor;
    arrive(detour, counter);
    jit_note_change(detour->jit);
    return finish(detour, x->guest->helpers[detour->op->aux](x, detour->op));
}

/* Compiled code has found that the helper is to be called. */
static struct way_on run_helper_then_move(struct detour *detour, uint64_t counter)
{
    struct executor *x = detour->executor;
    arrive(detour, counter);
    jit_note_change(detour->jit);
    bool done = x->guest->helpers[detour->op->aux](x, detour->op);
    if (done) {
        const struct ir_op *move = detour->op + 1;
        uint32_t *registers = detour->registers;
        uint32_t mask = move->code == IR_AND ? ir_operand(registers, move, move->b) : UINT32_MAX;
        registers[move->d] = ir_operand(registers, move, move->a) & mask;
    }
    return finish(detour, done);
}

static struct way_on run_anything(struct detour *detour, uint64_t counter)
{
    struct executor *x = detour->executor;
    uint64_t limit = x->limit_instructions;
    arrive(detour, counter);
    jit_note_change(detour->jit);
    x->limit_instructions = detour->state->instructions + 1;
    interpreter_run(x, detour->block);
    x->limit_instructions = limit;
    return go_to_pc(detour);
}

/* The counter has the jump in it already. */
static struct way_on run_jump(struct detour *detour, uint64_t counter)
{
    struct executor *x = detour->executor;
    uint32_t target = detour->registers[detour->jump_register];
    arrive(detour, counter);
    jit_note_change(detour->jit);
    if (!x->guest->jump_at_once(x, target, detour->jump_kind)) {
        (void)jit_finish_jump(detour->jit, detour->exit);
    }
    return go_to_pc(detour);
}

/* Linking */

static bool computes_only_temporaries(const struct ir_op *ops, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (!ir_is_pure(&ops[i]) || ops[i].d >= IR_STATE) {
            return false;
        }
    }
    return true;
}

static const uint32_t *operand_of(const struct detour *detour, const struct ir_op *op, unsigned reg)
{
    return reg == IR_CONSTANT ? &op->constant : &detour->registers[reg];
}

/* `sum` is the operation that makes the access's base, or NULL. */
static void find_operands(struct detour *detour, const struct ir_op *sum)
{
    static const uint32_t zero;
    const struct ir_op *access = detour->op;
    detour->stored = operand_of(detour, access, access->d);
    detour->offset = ir_access_offset(access);
    if (sum == NULL) {
        detour->base = operand_of(detour, access, access->a);
        detour->index = &zero;
        return;
    }
    detour->base = operand_of(detour, sum, sum->a);
    detour->index = operand_of(detour, sum, sum->b);
    detour->shift = sum->code == IR_ADD_SHIFTED ? sum->aux : 0;
}

static void choose_function(struct detour *detour)
{
    const struct ir_op *ops = detour->block->ops;
    unsigned count = detour->instruction.op_count;
    detour->run = run_anything;
    if (detour->instruction.condition != IR_ALWAYS || count == 0) {
        return;
    }
    const struct ir_op *last = &ops[count - 1];
    bool sums = count == 2 && (ops->code == IR_ADD || ops->code == IR_ADD_SHIFTED) &&
                ops->d < IR_STATE && last->a == ops->d && last->d != ops->d;
    detour->op = last;
    if (last->code == IR_LOAD && (last->aux & IR_ACCESS_SIGNED) == 0 && (count == 1 || sums)) {
        detour->run = run_load;
        find_operands(detour, sums ? ops : NULL);
    } else if (last->code == IR_STORE && (count == 1 || sums)) {
        detour->run = run_store;
        find_operands(detour, sums ? ops : NULL);
    } else if (last->code == IR_HELPER && count == 1) {
        detour->run = run_helper;
    } else if ((last->code == IR_MOVE || last->code == IR_AND) && count >= 2 &&
               last[-1].code == IR_HELPER_IF_ZERO && computes_only_temporaries(ops, count - 2)) {
        detour->run = run_helper_then_move;
        detour->op = last - 1;
    }
}

void detour_link(struct jit *jit, uint32_t exit_number, const struct ir_block *block)
{
    struct executor *x = jit->executor;
    struct detour *detour = jit_make_room(jit) ? executor_allot(x, sizeof(*detour)) : NULL;
    if (detour == NULL) {
        return;
    }
    const struct exit *exit = &jit->exits[exit_number];
    *detour = (struct detour){
        .run = run_jump,
        .jit = jit,
        .executor = x,
        .machine = x->machine,
        .state = x->machine->state,
        .registers = x->registers,
        .exit = exit_number,
        .here = {exit->pc, exit->sequence},
        .jump_register = exit->jump_register,
        .jump_kind = exit->jump_kind,
        .block = block,
    };
    if (block != NULL) {
        const struct ir_instruction *first = block->instructions;
        detour->instruction = *first;
        detour->here = (struct place){first->pc, first->sequence};
        detour->next = (struct place){first->pc + first->size, first->next_sequence};
        choose_function(detour);
    }
    detour->called = (x->context & IR_MODE_HOST_FLOAT) != 0 ? run_from_float : detour->run;
    struct compiler c;
    x64_land(&jit->as, exit->site);
    compiler_start(&c, jit, exit, 0);
    compile_call(&c, detour);
}
