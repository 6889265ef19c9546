/* Lazy flags; see struct flag_sources. */
#include "sim/cpu/interpreter/interpreter.h"
#include "sim/cpu/x64/compiler.h"

static const struct ir_op stored = {0};

#define SHADOWS_COMPARED                                              \
    {                                                                 \
        .code = IR_FLAGS_SUBTRACT, .a = IR_SHADOW, .b = IR_SHADOW + 1 \
    }
const struct flag_sources flags_compared = {{SHADOWS_COMPARED, SHADOWS_COMPARED, SHADOWS_COMPARED}};

static bool is_stored(const struct ir_op *source)
{
    return source->code == stored.code;
}

static bool same_source(const struct ir_op *x, const struct ir_op *y)
{
    return x->code == y->code && x->a == y->a && x->b == y->b && x->aux == y->aux &&
           x->list == y->list && x->constant == y->constant;
}

static bool uses(const struct ir_op *source, unsigned reg)
{
    return !is_stored(source) && (source->a == reg || source->b == reg);
}

static bool has_group(unsigned groups, unsigned group)
{
    return (groups >> group & 1) != 0;
}

bool flags_equal(const struct flag_sources *a, const struct flag_sources *b)
{
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        if (!same_source(&a->of[group], &b->of[group])) {
            return false;
        }
    }
    return true;
}

static uint32_t first_operand(const struct ir_op *source, const uint32_t *registers)
{
    return registers[source->a] - (uint32_t)flag_source_drift(source);
}

void flags_evaluate(const struct flag_sources *flags, uint32_t *registers)
{
    const struct ir_op *first = &flags->of[GROUP_NZ];
    if (same_source(first, &flags->of[GROUP_C]) && same_source(first, &flags->of[GROUP_V])) {
        registers[IR_CONSTANT] = first->constant;
        if (!is_stored(first)) {
            interpreter_set_flags(registers, first, first_operand(first, registers),
                                  registers[first->b]);
        }
        return;
    }
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        const struct ir_op *source = &flags->of[group];
        if (is_stored(source)) {
            continue;
        }
        uint32_t results[IR_V + 1];
        registers[IR_CONSTANT] = source->constant;
        interpreter_set_flags(results, source, first_operand(source, registers),
                              registers[source->b]);
        if (group == GROUP_NZ) {
            registers[IR_N] = results[IR_N];
        }
        registers[IR_Z + group] = results[IR_Z + group];
    }
}

/* The groups that have this source. */
static unsigned groups_from(const struct compiler *c, const struct ir_op *source)
{
    unsigned groups = 0;
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        groups |= (unsigned)same_source(&c->flags.of[group], source) << group;
    }
    return groups;
}

static void set_sources(struct compiler *c, unsigned groups, const struct ir_op *source)
{
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        if (has_group(groups, group)) {
            c->flags.of[group] = *source;
        }
    }
}

/* Operand a as it was, which may be put in RDX. */
static struct x64_operand undrifted(struct compiler *c, const struct ir_op *source)
{
    struct x64_operand a = locate(c, source->a, source->constant);
    if (flag_source_drift(source) == 0) {
        return a;
    }
    x64_op(c->as, X64_LEA, RDX, x64_memory(in_register(c, a, RDX), -flag_source_drift(source)));
    return x64_register(RDX);
}

/* Makes the host's flags show a source other than IR_FLAGS_UNPACK. */
static void compute(struct compiler *c, const struct ir_op *source)
{
    struct x64_operand a = undrifted(c, source);
    struct x64_operand b = locate(c, source->b, source->constant);
    switch (source->code) {
    case IR_FLAGS_SUBTRACT:
        a = b.kind == X64_MEMORY ? x64_register(in_register(c, a, RDX)) : not_immediate(c, a, RDX);
        x64_alu(c->as, ALU_CMP, a, b);
        break;
    case IR_FLAGS_ADD:
        x64_move(c->as, x64_register(RDX), a);
        x64_alu(c->as, ALU_ADD, x64_register(RDX), b);
        break;
    case IR_FLAGS_VALUE: {
        enum x64_register value = in_register(c, a, RDX);
        x64_op(c->as, X64_TEST, value, x64_register(value));
        break;
    }
    default:
        x64_bit_test(c->as, not_immediate(c, a, RDX), source->aux);
        break;
    }
    c->host_flags = groups_from(c, source);
    c->host_borrows = source->code == IR_FLAGS_SUBTRACT;
}

/* Flags are stored as bytes: the rest of each word stays 0. */
static void store_from_host(struct compiler *c, unsigned groups)
{
    if ((groups & FLAGS_NZ) != 0) {
        x64_set(c->as, CC_S, state_slot(IR_N));
        x64_set(c->as, CC_E, state_slot(IR_Z));
    }
    if ((groups & FLAGS_C) != 0) {
        x64_set(c->as, c->host_borrows ? CC_AE : CC_B, state_slot(IR_C));
    }
    if ((groups & FLAGS_V) != 0) {
        x64_set(c->as, CC_O, state_slot(IR_V));
    }
    set_sources(c, groups, &stored);
}

static void store_unpacked(struct compiler *c, struct x64_operand packed, unsigned groups)
{
    static const uint8_t group_of_flag[] = {GROUP_NZ, GROUP_NZ, GROUP_C, GROUP_V};
    packed = x64_register(in_register(c, packed, RDX));
    for (unsigned flag = 0; flag < COUNT_OF(group_of_flag); flag++) {
        if (has_group(groups, group_of_flag[flag])) {
            x64_bit_test(c->as, packed, 31 - flag);
            x64_set(c->as, CC_B, state_slot(IR_N + flag));
        }
    }
    c->host_flags = 0;
    set_sources(c, groups, &stored);
}

void flags_store(struct compiler *c, unsigned groups)
{
    groups &= ~groups_from(c, &stored);
    store_from_host(c, groups & c->host_flags);
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        struct ir_op source = c->flags.of[group];
        if (!has_group(groups, group) || is_stored(&source)) {
            continue;
        }
        unsigned sharing = groups & groups_from(c, &source);
        if (source.code == IR_FLAGS_UNPACK) {
            store_unpacked(c, locate(c, source.a, source.constant), sharing);
        } else {
            compute(c, &source);
            store_from_host(c, sharing);
        }
    }
}

/* Two operands are cheaper to store than four flags. Adding a constant sets the flags as
 * subtracting its negative does, unless that is the constant itself. */
void flags_settle(struct compiler *c)
{
    struct ir_op source = c->flags.of[GROUP_NZ];
    bool adds = source.code == IR_FLAGS_ADD && source.b == IR_CONSTANT &&
                source.constant != -source.constant;
    if (groups_from(c, &source) != FLAGS_ALL || !(adds || source.code == IR_FLAGS_SUBTRACT)) {
        flags_store(c, FLAGS_ALL);
        return;
    }
    if (flags_equal(&c->flags, &flags_compared)) {
        return;
    }
    struct x64_operand a = undrifted(c, &source);
    struct x64_operand b = locate(c, source.b, adds ? -source.constant : source.constant);
    a = a.kind == X64_MEMORY ? x64_register(in_register(c, a, RDX)) : a;
    b = b.kind == X64_MEMORY ? x64_register(in_register(c, b, RAX)) : b;
    x64_move(c->as, state_slot(IR_SHADOW), a);
    x64_move(c->as, state_slot(IR_SHADOW + 1), b);
    c->flags = flags_compared;
    c->host_flags = 0;
}

void flags_take_from_host(struct compiler *c, bool borrows)
{
    set_sources(c, FLAGS_ALL, &stored);
    c->host_flags = FLAGS_ALL;
    c->host_borrows = borrows;
    store_from_host(c, c->live);
}

/* The carry is the bit that one more step of the shift would push out. */
static void compile_shift_carry(struct compiler *c, const struct ir_op *op)
{
    flags_store(c, FLAGS_C);
    x64_move(c->as, x64_register(RDX), locate(c, op->b, op->constant));
    x64_test_byte(c->as, x64_register(RDX), 0xff);
    uint32_t by_zero = x64_jump(c->as, CC_E);
    x64_alu(c->as, ALU_SUB, x64_register(RDX), x64_immediate(1));
    compile_variable_shift(c, op->aux, RAX, locate(c, op->a, op->constant));
    x64_bit_test(c->as, x64_register(RAX), op->aux == IR_SHIFT_LEFT ? 31 : 0);
    x64_set(c->as, CC_B, state_slot(IR_C));
    x64_land(c->as, by_zero);
    c->host_flags = 0;
}

void flags_compile(struct compiler *c, const struct ir_op *op)
{
    unsigned groups = flags_set_by(op);
    if (op->code == IR_FLAGS_CARRY_SHIFT && (c->live & FLAGS_C) != 0) {
        compile_shift_carry(c, op);
        return;
    }
    set_sources(c, groups & c->live, op);
    set_sources(c, groups & ~c->live, &stored);
    c->host_flags &= ~groups;
}

static unsigned groups_using(const struct compiler *c, unsigned reg)
{
    unsigned groups = 0;
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        groups |= (unsigned)uses(&c->flags.of[group], reg) << group;
    }
    return groups;
}

static void before_write(struct compiler *c, unsigned reg)
{
    set_sources(c, groups_using(c, reg) & ~c->live, &stored);
    if (groups_using(c, reg) == 0) {
        return;
    }
    uint8_t shadow = IR_SHADOW;
    while (groups_using(c, shadow) != 0) {
        shadow++;
    }
    x64_move(c->as, state_slot(shadow), x64_register(in_register(c, locate(c, reg, 0), RDX)));
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        struct ir_op *source = &c->flags.of[group];
        if (uses(source, reg)) {
            source->a = source->a == reg ? shadow : source->a;
            source->b = source->b == reg ? shadow : source->b;
        }
    }
}

void flags_before_writes(struct compiler *c, const struct ir_op *op)
{
    uint8_t written[IR_MAX_MULTIPLE];
    for (unsigned i = ir_written_registers(op, written); i-- > 0;) {
        before_write(c, written[i]);
    }
}

/* A counter or a pointer that steps on needs no shadow: the step can be taken back. */
void flags_before_step(struct compiler *c, const struct ir_op *op)
{
    bool steps =
        (op->code == IR_ADD || op->code == IR_SUBTRACT) && op->a == op->d && op->b == IR_CONSTANT;
    int64_t step = op->code == IR_ADD ? (int32_t)op->constant : -(int64_t)(int32_t)op->constant;
    set_sources(c, groups_using(c, op->d) & ~c->live, &stored);
    struct flag_sources stepped = c->flags;
    for (struct ir_op *source = stepped.of; source < &stepped.of[GROUP_COUNT]; source++) {
        int64_t drift = flag_source_drift(source) + step;
        if (uses(source, op->d)) {
            steps &=
                source->b != op->d && source->code != IR_FLAGS_UNPACK && drift == (int16_t)drift;
            source->list = (uint16_t)drift;
        }
    }
    if (steps) {
        c->flags = stepped;
    } else {
        flags_before_writes(c, op);
    }
}

/* The conditions below are the first of their pair. */
static enum x64_condition test_host(struct compiler *c, enum ir_condition condition)
{
    static const uint8_t conditions[] = {CC_E, CC_AE, CC_S, CC_O, CC_A, CC_GE, CC_G};
    if (condition == IR_CS && !c->host_borrows) {
        return CC_B;
    }
    if (condition == IR_HI && !c->host_borrows) {
        x64_complement_carry(c->as);
        c->host_borrows = true;
    }
    return conditions[condition / 2];
}

static enum x64_condition test_stored(struct compiler *c, enum ir_condition condition)
{
    static const uint8_t first_flag[] = {IR_Z, IR_C, IR_N, IR_V, IR_C, IR_N, IR_N};
    struct x64_operand flag = state_slot(first_flag[condition / 2]);
    c->host_flags = 0;
    if (condition < IR_HI) {
        x64_alu_sized(c->as, BYTES, ALU_CMP, flag, x64_immediate(0));
        return CC_NE;
    }
    x64_op(c->as, X64_MOVZX_BYTE, RDX, flag);
    if (condition == IR_HI) {
        x64_alu_sized(c->as, BYTES, ALU_CMP, x64_register(RDX), state_slot(IR_Z));
        return CC_A;
    }
    x64_alu_sized(c->as, BYTES, ALU_XOR, x64_register(RDX), state_slot(IR_V));
    if (condition == IR_GT) {
        x64_alu_sized(c->as, BYTES, ALU_OR, x64_register(RDX), state_slot(IR_Z));
    }
    return CC_E;
}

static enum x64_condition test_packed(struct compiler *c, const struct ir_op *source,
                                      enum ir_condition condition)
{
    x64_move(c->as, x64_register(RDX), locate(c, source->a, source->constant));
    x64_shift(c->as, 0, SHIFT_SHR, RDX, 28);
    x64_alu_sized(c->as, BYTES, ALU_CMP,
                  x64_indexed(RBP, RDX, 0, TRUTH_TABLE_OFFSET + 16 * (int32_t)condition),
                  x64_immediate(0));
    c->host_flags = 0;
    return CC_NE;
}

/* Whether register a has stepped on to the very sum or difference. */
static bool holds_result(const struct ir_op *source)
{
    uint32_t step = source->code == IR_FLAGS_ADD ? source->constant : -source->constant;
    return (source->code == IR_FLAGS_ADD || source->code == IR_FLAGS_SUBTRACT) &&
           source->b == IR_CONSTANT && (uint32_t)flag_source_drift(source) == step;
}

static enum x64_condition test(struct compiler *c, enum ir_condition condition)
{
    unsigned needed = flags_of_condition(condition);
    const struct ir_op *source = &c->flags.of[__builtin_ctz(needed)];
    if ((needed & ~c->host_flags) == 0) {
        return test_host(c, condition);
    }
    if (is_stored(source) || (needed & ~groups_from(c, source)) != 0) {
        flags_store(c, needed);
        return test_stored(c, condition);
    }
    if (source->code == IR_FLAGS_UNPACK) {
        return test_packed(c, source, condition);
    }
    if (needed == FLAGS_NZ && holds_result(source)) {
        compute(c, &(struct ir_op){.code = IR_FLAGS_VALUE, .a = source->a, .b = IR_NONE});
        c->host_flags = FLAGS_NZ;
    } else {
        compute(c, source);
    }
    return test_host(c, condition);
}

enum x64_condition flags_test(struct compiler *c, enum ir_condition condition)
{
    return test(c, condition & ~1U) ^ (condition & 1);
}

void flags_load_carry(struct compiler *c, bool inverted)
{
    const struct ir_op *source = &c->flags.of[GROUP_C];
    if ((c->host_flags & FLAGS_C) == 0) {
        if (is_stored(source) || source->code == IR_FLAGS_UNPACK) {
            flags_store(c, FLAGS_C);
            x64_alu_sized(c->as, BYTES, ALU_CMP, state_slot(IR_C), x64_immediate(1));
            c->host_flags = FLAGS_C;
            c->host_borrows = true;
        } else {
            compute(c, source);
        }
    }
    if (c->host_borrows != inverted) {
        x64_complement_carry(c->as);
        c->host_borrows = inverted;
    }
}
