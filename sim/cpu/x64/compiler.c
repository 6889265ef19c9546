/* Compiling a path: its instructions, their conditions and its jumps. */
#include "sim/cpu/x64/compiler.h"

enum {
    LOOP_ALIGNMENT = 32
};

static bool can_compile(const struct ir_op *op, uint32_t mode)
{
    if (ir_is_access(op)) {
        return (op->aux & IR_ACCESS_INDIRECT) == 0;
    }
    return ir_is_float(op) ? can_compile_float(op, mode) : op->code != IR_HELPER;
}

static int32_t way_edge(const struct compiler *c, bool taken)
{
    if ((c->instruction->edges & IR_EDGES_WAYS) == 0) {
        return NO_EDGE;
    }
    return (int32_t)feedback_edge_place(c->instruction->pc, taken ? IR_WAY_TAKEN : IR_WAY_PASSED);
}

static enum x64_condition test_zero(struct compiler *c, unsigned reg)
{
    enum x64_register value = in_register(c, locate(c, reg, 0), RDX);
    x64_op(c->as, X64_TEST, value, x64_register(value));
    c->host_flags = 0;
    return CC_E;
}

static enum x64_condition test_below(struct compiler *c, const struct ir_op *op)
{
    enum x64_register base = in_register(c, locate(c, op->a, 0), RDX);
    x64_op(c->as, X64_LEA, RDX, x64_memory(base, (int32_t)op->constant));
    x64_alu(c->as, ALU_CMP, x64_register(RDX), locate(c, op->b, 0));
    c->host_flags = 0;
    return CC_B;
}

static void compile_branch(struct compiler *c, const struct path_step *step)
{
    const struct ir_instruction *instruction = step->instruction;
    const struct ir_op *op = step->ops;
    const int32_t costs[] = {instruction_cost(1), instruction_cost(instruction->cycles + op->aux)};
    const uint32_t targets[] = {instruction->pc + instruction->size, op->constant};
    enum x64_condition taken = op->code == IR_JUMP
                                   ? flags_test(c, instruction->condition)
                                   : test_zero(c, op->a) ^ (op->code == IR_JUMP_IF_NOT_ZERO);
    struct exit *exit = exit_if(c, taken ^ step->follows, EXIT_LINK, targets[!step->follows],
                                instruction->next_sequence);
    exit->pending += costs[!step->follows];
    exit->edge = way_edge(c, !step->follows);
    c->pending += costs[step->follows];
    compile_edge(c, way_edge(c, step->follows));
}

static void compile_indirect_jump(struct compiler *c, const struct path_step *step,
                                  const struct ir_op *op)
{
    const struct ir_instruction *instruction = step->instruction;
    struct exit last = {.pc = instruction->pc, .sequence = instruction->next_sequence};
    struct exit *jump = &last;
    if ((instruction->edges & IR_EDGES_TARGETS) != 0) {
        compile_target_edge(c, locate(c, op->a, 0));
    }
    if (step->follows) {
        x64_alu(c->as, ALU_CMP, locate(c, op->a, 0), x64_immediate(step->target));
        c->host_flags = 0;
        jump = exit_if(c, CC_NE, EXIT_UNEXPECTED, last.pc, last.sequence);
    }
    jump->jump_cycles = instruction->cycles;
    jump->jump_kind = (uint8_t)op->list;
    jump->jump_register = op->a;
    if (!step->follows) {
        compile_lookup(c, jump);
    }
}

/* One that the path does not follow, or follows only if its target is as expected. */
static void compile_jump(struct compiler *c, const struct path_step *step, const struct ir_op *op)
{
    int32_t pending = c->pending;
    c->pending += instruction_cost(c->instruction->cycles);
    compile_edge(c, way_edge(c, true));
    if (op->code == IR_JUMP) {
        compile_link(c, EXIT_LINK, op->constant, c->instruction->next_sequence);
    } else {
        compile_indirect_jump(c, step, op);
    }
    c->pending = pending;
}

static void compile_op(struct compiler *c, const struct path_step *step, unsigned index)
{
    const struct ir_op *op = &step->ops[index];
    if (ir_is_access(op)) {
        compile_memory(c, op, &step->plans[index].access);
    } else if (ir_is_float(op)) {
        compile_float(c, op);
    } else if (ir_is_jump(op)) {
        compile_jump(c, step, op);
    } else if (op->code == IR_HELPER_IF_ZERO) {
        interpret_if(c, test_zero(c, op->a));
    } else if (op->code == IR_HELPER_IF_BELOW) {
        interpret_if(c, test_below(c, op));
    } else if (op->code >= IR_FLAGS_ADD && op->code <= IR_FLAGS_UNPACK) {
        flags_compile(c, op);
    } else if (!compile_float_move(c, op)) {
        compile_integer(c, op, index > 0 ? op - 1 : NULL);
        floats_forget(c, op);
    }
}

static void compile_ops(struct compiler *c, const struct path_step *step)
{
    if (step->interpreted) {
        interpret_if(c, CC_ALWAYS);
        return;
    }
    for (unsigned i = 0; i < step->op_count; i++) {
        c->live = step->plans[i].live_after;
        compile_op(c, step, i);
    }
}

/* Whether all that the instruction does is to compute one register at most, in one cycle. */
static bool is_selectable(const struct path_step *step)
{
    for (unsigned i = 0; i < step->op_count; i++) {
        bool is_last = i + 1 == step->op_count;
        if (!ir_is_pure(&step->ops[i]) || (!is_last && step->ops[i].d >= IR_STATE)) {
            return false;
        }
    }
    return step->instruction->cycles == 1;
}

/* Conditions in straight code often depend on data, so the host gets no branch to guess. */
static void compile_selection(struct compiler *c, const struct path_step *step)
{
    enum ir_condition condition = step->instruction->condition;
    const struct ir_op *last = &step->ops[step->op_count - 1];
    c->live = step->live_in | flags_of_condition(condition);
    for (const struct ir_op *op = step->ops; op < last; op++) {
        compile_integer(c, op, NULL);
        floats_forget(c, op);
    }
    struct x64_operand result = locate(c, last->d, 0);
    struct x64_operand value = locate(c, last->a, last->constant);
    if (last->code != IR_MOVE || value.kind == X64_IMMEDIATE || result.kind != X64_REGISTER) {
        compile_pure(c, last, RAX);
        value = x64_register(RAX);
    }
    enum x64_condition holds = flags_test(c, condition);
    c->live = step->live_out;
    flags_before_writes(c, last);
    floats_forget(c, last);

    if (result.kind == X64_REGISTER) {
        x64_op(c->as, X64_CMOV | holds, result.base, value);
    } else {
        x64_op(c->as, X64_CMOV | (holds ^ 1), RAX, result);
        store_result(c, last->d, RAX);
    }
}

/* The operations are jumped over if the condition fails. Both ways must agree on where the flags
 * are, so whatever the operations would change about that is changed before the jump. */
static void compile_skippable(struct compiler *c, const struct path_step *step)
{
    const struct ir_instruction *instruction = step->instruction;
    bool comes_back = !step->interpreted && !path_step_jumps(step);
    unsigned changed = 0;
    for (unsigned i = 0; i < step->op_count && comes_back; i++) {
        changed |= flags_set_by(&step->ops[i]);
    }
    flags_store(c, changed & step->live_in);
    enum x64_condition holds = flags_test(c, instruction->condition);
    c->live = step->live_in;
    for (unsigned i = 0; i < step->op_count && comes_back; i++) {
        flags_before_writes(c, &step->ops[i]);
    }
    uint32_t skip = x64_jump(c->as, holds ^ 1);
    struct flag_sources flags = c->flags;
    struct float_copies floats = c->floats;
    struct homes homes = c->homes;
    int32_t pending = c->pending;

    compile_ops(c, step);
    if (comes_back) {
        flags_store(c, changed & step->live_out);
        add_to_counter(c, cycles_cost(instruction->cycles - 1));
    }
    x64_land(c->as, skip);
    c->flags = flags;
    c->pending = pending;
    c->host_flags = 0;
    homes_assume(c, &homes);
    floats_join(c, &floats);
    compile_edge(c, way_edge(c, false));
}

static void compile_step(struct compiler *c, const struct path_step *step)
{
    const struct ir_instruction *instruction = step->instruction;
    c->instruction = instruction;
    if (path_step_branches(step)) {
        compile_branch(c, step);
        return;
    }
    if (instruction->condition == IR_ALWAYS) {
        compile_ops(c, step);
        c->pending += instruction_cost(instruction->cycles);
        return;
    }
    if (!is_selectable(step)) {
        compile_skippable(c, step);
    } else if (step->op_count > 0) {
        compile_selection(c, step);
    }
    c->pending += instruction_cost(1);
}

static void compile_body(struct compiler *c, struct trace *trace, const struct ir_block *block,
                         const struct path *path)
{
    trace->test = c->as->position;
    exit_if(c, CC_S, EXIT_BUDGET, block->pc, block->mode & IR_MODE_SEQUENCE);
    if (path->loops) {
        x64_align(c->as, LOOP_ALIGNMENT);
    }
    trace->body = c->as->position;
    for (unsigned i = 0; i < path->step_count; i++) {
        compile_step(c, &path->steps[i]);
    }
    if (path->runs_on) {
        /* A look that has failed on one turn of a loop is likely to fail on the next. */
        enum exit_kind kind = trace->careful && path->loops ? EXIT_CAREFUL : EXIT_LINK;
        compile_link(c, kind, path->next_pc, path->next_sequence);
    }
}

static void compile_door(struct compiler *c, struct trace *trace)
{
    trace->door = c->as->position;
    c->pending = 0;
    c->flags = trace->flags;
    homes_assume(c, &c->jit->usual_homes);
    compile_arrival(c, trace);
    x64_jump_to(c->as, CC_NS, trace->body);
    x64_jump_to(c->as, CC_ALWAYS, trace->test);
}

uint32_t compile_path(struct jit *jit, struct trace *trace, struct ir_block *block,
                      const struct exit *from)
{
    struct path path;
    struct compiler c;
    uint32_t start = jit->as.position;
    path_choose(&path, jit->executor, block,
                (struct path_rules){can_compile, PATH_MAX_STEPS, PATH_MAX_OPS, !trace->careful});
    compiler_start(&c, jit, from, block->mode);
    floats_find(&c, &path);
    trace->cycles = path.cycles;
    trace->homes = homes_choose(&c, &path);
    compile_arrival(&c, trace);
    compile_body(&c, trace, block, &path);

    trace->door = start;
    if (from->pending != 0 || from->edge != NO_EDGE || !flags_equal(&from->flags, &trace->flags) ||
        !homes_equal(&from->homes, &jit->usual_homes)) {
        compile_door(&c, trace);
    }
    compiler_finish(&c);
    return start;
}

void compile_from_exit(struct compiler *c, struct jit *jit, const struct exit *exit,
                       const struct ir_block *block)
{
    compiler_start(c, jit, exit, block->mode);
    c->instruction = block->instructions;
}

void compile_to_next_instruction(struct compiler *c)
{
    const struct ir_instruction *instruction = c->instruction;
    c->pending += instruction_cost(instruction->cycles);
    compile_link(c, EXIT_LINK, instruction->pc + instruction->size, instruction->next_sequence);
    compiler_finish(c);
}
