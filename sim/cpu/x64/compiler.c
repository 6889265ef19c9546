/* Compiling a path: its instructions, their conditions, its jumps and its exits. */
#include "sim/cpu/x64/compiler.h"

#include <assert.h>

static bool is_memory(const struct ir_op *op)
{
    return op->code >= IR_LOAD && op->code <= IR_STORE_MULTIPLE;
}

static bool is_float(const struct ir_op *op)
{
    return op->code >= IR_FLOAT_ADD && op->code <= IR_FLOAT_FROM_HALF;
}

static bool can_compile(const struct ir_op *op, uint32_t mode)
{
    if (is_memory(op)) {
        return (op->aux & IR_ACCESS_INDIRECT) == 0;
    }
    return is_float(op) ? can_compile_float(op, mode) : op->code != IR_HELPER;
}

static int32_t cycles_cost(unsigned cycles)
{
    return -(int32_t)(cycles << COUNTER_SHIFT);
}

static int32_t instruction_cost(unsigned cycles)
{
    return 1 + cycles_cost(cycles);
}

static void add_to_counter(struct compiler *c, int32_t amount)
{
    if (amount != 0) {
        x64_op(c->as, WIDE | X64_LEA, R15, x64_memory(R15, amount));
    }
}

/* Costs are added up while compiling, and reach the counter only before a jump. */
static void settle_counter(struct compiler *c, int32_t extra)
{
    add_to_counter(c, c->pending + extra);
    c->pending = 0;
}

static struct exit *exit_if(struct compiler *c, enum x64_condition condition, enum exit_kind kind,
                            uint32_t pc, uint8_t sequence)
{
    struct jit *jit = c->jit;
    assert(jit->exit_count < jit->exit_capacity);
    struct exit *exit = &jit->exits[jit->exit_count++];
    *exit = (struct exit){
        .kind = kind,
        .sequence = sequence,
        .pc = pc,
        .pending = c->pending,
        .site = x64_jump(c->as, condition),
        .flags = c->flags,
    };
    return exit;
}

uint32_t interpret_if(struct compiler *c, enum x64_condition condition)
{
    exit_if(c, condition, EXIT_INTERPRET, c->instruction->pc, c->instruction->sequence);
    return c->jit->exit_count - 1;
}

/* Each exit is a jump to a stub, out of the way behind the path. */
static void compile_exits(struct compiler *c, uint32_t first_exit)
{
    const struct second_look *look = c->second_looks;
    const struct second_look *end = look + c->second_look_count;
    for (uint32_t number = first_exit; number < c->jit->exit_count; number++) {
        x64_land(c->as, c->jit->exits[number].site);
        if (look < end && look->exit == number) {
            compile_second_look(c, look++);
        }
        x64_move(c->as, x64_register(RDX), x64_immediate(number));
        x64_patch(c->as, x64_jump(c->as, CC_ALWAYS), c->jit->leave_position);
    }
}

static void count_edge_at(struct compiler *c, enum x64_register index, uint32_t place)
{
    struct x64_operand count = x64_indexed(RBP, index, 0, EDGE_COUNTS_OFFSET + (int32_t)place);
    x64_op(c->as, X64_MOVZX_BYTE, RAX, count);
    x64_alu_sized(c->as, BYTES, ALU_ADD, x64_register(RAX), x64_immediate(1));
    x64_alu_sized(c->as, BYTES, ALU_ADC, x64_register(RAX), x64_immediate(0));
    x64_op(c->as, X64_STORE_BYTE, RAX, count);
    c->host_flags = 0;
}

static void count_way(struct compiler *c, uint32_t way)
{
    if ((c->instruction->edges & IR_EDGES_WAYS) != 0) {
        count_edge_at(c, NO_REGISTER, feedback_edge_place(c->instruction->pc, way));
    }
}

static void count_target(struct compiler *c, struct x64_operand target)
{
    if ((c->instruction->edges & IR_EDGES_TARGETS) != 0) {
        x64_move(c->as, x64_register(RDX), x64_immediate(FEEDBACK_TO_FACTOR));
        x64_op(c->as, X64_IMUL, RDX, target);
        x64_alu(c->as, ALU_ADD, x64_register(RDX),
                x64_immediate(c->instruction->pc * FEEDBACK_FROM_FACTOR));
        x64_shift(c->as, 0, SHIFT_SHR, RDX, __builtin_ctz(FEEDBACK_EDGES));
        count_edge_at(c, RDX, 0);
    }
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

/* The taken branch is charged for before the test, and the difference is refunded after it. */
static void compile_branch(struct compiler *c, const struct ir_op *op, enum ir_condition condition)
{
    unsigned taken_cycles = c->instruction->cycles + op->aux;
    enum x64_condition taken = CC_ALWAYS;
    settle_counter(c, instruction_cost(taken_cycles));
    if (op->code != IR_JUMP) {
        taken = test_zero(c, op->a) ^ (op->code == IR_JUMP_IF_NOT_ZERO);
    } else if (condition != IR_ALWAYS) {
        taken = flags_test(c, condition);
    }
    if (c->instruction->edges == 0) {
        exit_if(c, taken, EXIT_LINK, op->constant, c->instruction->next_sequence);
    } else {
        uint32_t passed = taken != CC_ALWAYS ? x64_jump(c->as, taken ^ 1) : 0;
        count_way(c, IR_WAY_TAKEN);
        exit_if(c, CC_ALWAYS, EXIT_LINK, op->constant, c->instruction->next_sequence);
        if (taken != CC_ALWAYS) {
            x64_land(c->as, passed);
            count_way(c, IR_WAY_PASSED);
        }
    }
    c->pending = -instruction_cost(taken_cycles);
}

static struct x64_operand jump_entry_field(size_t offset)
{
    return x64_indexed(RBP, RDX, 3, JUMP_TABLE_OFFSET + (int32_t)offset);
}

static void miss_unless_equal(struct compiler *c, const struct ir_op *jump, size_t field,
                              struct x64_operand value)
{
    const struct ir_instruction *instruction = c->instruction;
    x64_alu(c->as, ALU_CMP, jump_entry_field(field), value);
    struct exit *exit =
        exit_if(c, CC_NE, EXIT_INDIRECT, instruction->pc, instruction->next_sequence);
    exit->jump_cycles = instruction->cycles;
    exit->jump_kind = (uint8_t)jump->list;
}

static void compile_indirect_jump(struct compiler *c, const struct ir_op *op)
{
    _Static_assert(sizeof(struct jump_entry) == 16, "twice the index is scaled by 8");
    flags_store(c, FLAGS_ALL);
    settle_counter(c, instruction_cost(c->instruction->cycles));
    count_way(c, IR_WAY_TAKEN);
    count_target(c, locate(c, op->a, 0));
    x64_move(c->as, x64_register(RAX), locate(c, op->a, 0));
    x64_move(c->as, x64_register(RDX), x64_register(RAX));
    x64_alu(c->as, ALU_AND, x64_register(RDX), x64_immediate(2 * (JUMP_TABLE_ENTRIES - 1)));
    miss_unless_equal(c, op, offsetof(struct jump_entry, target), x64_register(RAX));
    miss_unless_equal(c, op, offsetof(struct jump_entry, mode),
                      x64_immediate(c->mode | c->instruction->next_sequence));
    x64_jump_indirect(c->as, jump_entry_field(offsetof(struct jump_entry, code)));
}

static void compile_op(struct compiler *c, const struct ir_op *op, const struct ir_op *previous)
{
    if (is_memory(op)) {
        compile_memory(c, op);
    } else if (is_float(op)) {
        compile_float(c, op);
    } else if (op->code == IR_JUMP_INDIRECT) {
        compile_indirect_jump(c, op);
    } else if (ir_is_jump(op)) {
        compile_branch(c, op, IR_ALWAYS);
    } else if (op->code == IR_HELPER_IF_ZERO) {
        interpret_if(c, test_zero(c, op->a));
    } else if (op->code == IR_HELPER_IF_BELOW) {
        interpret_if(c, test_below(c, op));
    } else if (op->code >= IR_FLAGS_ADD && op->code <= IR_FLAGS_UNPACK) {
        flags_compile(c, op);
    } else {
        compile_integer(c, op, previous);
    }
}

static void compile_ops(struct compiler *c, const struct path_step *step)
{
    if (step->interpreted) {
        interpret_if(c, CC_ALWAYS);
        return;
    }
    for (unsigned i = 0; i < step->op_count; i++) {
        c->live = step->live_after[i];
        compile_op(c, &step->ops[i], i > 0 ? &step->ops[i - 1] : NULL);
    }
}

/* Whether all that the instruction does is to compute one register, in one cycle. */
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

/* Conditions in straight code often depend on data, so this avoids a branch for the host to guess.
 */
static void compile_selection(struct compiler *c, const struct path_step *step)
{
    enum ir_condition condition = step->instruction->condition;
    const struct ir_op *last = &step->ops[step->op_count - 1];
    c->live = step->live_in | flags_of_condition(condition);
    for (const struct ir_op *op = step->ops; op < last; op++) {
        compile_integer(c, op, NULL);
    }
    compile_pure(c, last, RAX);
    enum x64_condition holds = flags_test(c, condition);
    c->live = step->live_out;
    flags_before_writes(c, last);

    struct x64_operand result = locate(c, last->d, 0);
    if (result.kind == X64_REGISTER) {
        x64_op(c->as, X64_CMOV | holds, result.base, x64_register(RAX));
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
    bool comes_back = !step->interpreted && !ir_is_jump(&step->ops[step->op_count - 1]);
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
    count_way(c, IR_WAY_PASSED);
}

static void compile_step(struct compiler *c, const struct path_step *step)
{
    const struct ir_instruction *instruction = step->instruction;
    c->instruction = instruction;
    if (instruction->condition == IR_ALWAYS) {
        compile_ops(c, step);
        c->pending += instruction_cost(instruction->cycles);
        return;
    }
    if (step->op_count == 0) {
        /* Only its cycles depend on the condition. */
        if (instruction->cycles > 1) {
            interpret_if(c, flags_test(c, instruction->condition));
        }
    } else if (step->ops[0].code == IR_JUMP) {
        compile_branch(c, &step->ops[0], instruction->condition);
    } else if (is_selectable(step)) {
        compile_selection(c, step);
    } else {
        compile_skippable(c, step);
    }
    c->pending += instruction_cost(1);
}

static void start(struct compiler *c, struct jit *jit, const struct flag_sources *flags)
{
    c->jit = jit;
    c->as = &jit->as;
    c->pending = 0;
    c->flags = *flags;
    c->host_flags = 0;
    c->host_borrows = false;
    c->second_look_count = 0;
}

unsigned compile_path(struct jit *jit, const struct ir_block *block,
                      const struct flag_sources *flags)
{
    struct path path;
    struct compiler c;
    uint32_t first_exit = jit->exit_count;
    path_choose(&path, jit->executor, block, can_compile);
    start(&c, jit, flags);
    c.mode = block->mode & ~(uint32_t)IR_MODE_SEQUENCE;

    x64_alu_sized(c.as, WIDE, ALU_CMP, x64_register(R15),
                  x64_immediate(path.cycles << COUNTER_SHIFT));
    exit_if(&c, CC_L, EXIT_BUDGET, block->pc, block->mode & IR_MODE_SEQUENCE);
    for (unsigned i = 0; i < path.step_count; i++) {
        compile_step(&c, &path.steps[i]);
    }
    if (path.runs_on) {
        settle_counter(&c, 0);
        exit_if(&c, CC_ALWAYS, EXIT_LINK, path.next_pc, path.next_sequence);
    }
    compile_exits(&c, first_exit);
    return path.cycles;
}

void compile_flag_store(struct jit *jit, const struct flag_sources *flags, uint32_t position)
{
    struct compiler c;
    start(&c, jit, flags);
    flags_store(&c, FLAGS_ALL);
    x64_patch(c.as, x64_jump(c.as, CC_ALWAYS), position);
}

void compile_from_exit(struct compiler *c, struct jit *jit, const struct exit *exit,
                       const struct ir_block *block)
{
    start(c, jit, &exit->flags);
    c->mode = block->mode & ~(uint32_t)IR_MODE_SEQUENCE;
    c->instruction = block->instructions;
    c->live = FLAGS_ALL;
    c->pending = exit->pending;
}

void compile_to_next_instruction(struct compiler *c, uint32_t first_exit)
{
    const struct ir_instruction *instruction = c->instruction;
    settle_counter(c, instruction_cost(instruction->cycles));
    exit_if(c, CC_ALWAYS, EXIT_LINK, instruction->pc + instruction->size,
            instruction->next_sequence);
    compile_exits(c, first_exit);
}
