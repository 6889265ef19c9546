/* Compiling integer operations. */
#include "sim/cpu/x64/compiler.h"

static struct x64_operand first(const struct compiler *c, const struct ir_op *op)
{
    return locate(c, op->a, op->constant);
}

static struct x64_operand second(const struct compiler *c, const struct ir_op *op)
{
    return locate(c, op->b, op->constant);
}

/* Puts a in `result`, and returns where b is then. Keeps the host's flags. */
static struct x64_operand start_binary(struct compiler *c, enum x64_register result,
                                       struct x64_operand a, struct x64_operand b, bool commutes)
{
    if (x64_is(b, result) && !x64_is(a, result)) {
        if (commutes) {
            return a;
        }
        x64_move(c->as, x64_register(RDX), b);
        b = x64_register(RDX);
    }
    x64_move(c->as, x64_register(result), a);
    return b;
}

static void binary(struct compiler *c, enum x64_alu alu, enum x64_register result,
                   const struct ir_op *op)
{
    bool commutes = alu != ALU_SUB && alu != ALU_SBB;
    if (alu == ALU_SUB && op->a == IR_CONSTANT && op->constant == 0) {
        x64_move(c->as, x64_register(result), second(c, op));
        x64_unary(c->as, 0, X64_NEG, x64_register(result));
        return;
    }
    x64_alu(c->as, alu, x64_register(result),
            start_binary(c, result, first(c, op), second(c, op), commutes));
}

/* Additions by LEA leave the host's flags alone. */
static void add(struct compiler *c, enum x64_register result, struct x64_operand a,
                struct x64_operand b, unsigned shift)
{
    enum x64_register base = in_register(c, a, RAX);
    if (b.kind == X64_IMMEDIATE) {
        x64_op(c->as, X64_LEA, result, x64_memory(base, (int32_t)((uint32_t)b.value << shift)));
    } else {
        x64_op(c->as, X64_LEA, result, x64_indexed(base, in_register(c, b, RDX), shift, 0));
    }
}

static void and_not(struct compiler *c, enum x64_register result, struct x64_operand a,
                    struct x64_operand b)
{
    if (b.kind == X64_IMMEDIATE) {
        x64_move(c->as, x64_register(result), a);
        x64_alu(c->as, ALU_AND, x64_register(result), x64_immediate(~(uint32_t)b.value));
    } else {
        enum x64_register mask = in_register(c, b, RDX);
        x64_vex(c->as, X64_ANDN, result, mask, not_immediate(c, a, RAX));
    }
}

/* In 64 bits, the most negative number divided by -1 does not trap. */
static void divide(struct compiler *c, enum x64_register result, const struct ir_op *op)
{
    struct assembler *as = c->as;
    x64_move(as, x64_register(RAX), second(c, op));
    x64_op(as, X64_TEST, RAX, x64_register(RAX));
    uint32_t by_zero = x64_jump(as, CC_E);
    if (op->code == IR_DIVIDE_SIGNED) {
        x64_op(as, X64_MOVSXD, RAX, x64_register(RAX));
    }
    x64_push(as, RAX);
    x64_move(as, x64_register(RAX), first(c, op));
    if (op->code == IR_DIVIDE_SIGNED) {
        x64_op(as, X64_MOVSXD, RAX, x64_register(RAX));
        x64_cqo(as);
        x64_unary(as, WIDE, X64_IDIV, x64_memory(RSP, 0));
    } else {
        x64_move(as, x64_register(RDX), x64_immediate(0));
        x64_unary(as, 0, X64_DIV, x64_memory(RSP, 0));
    }
    x64_pop(as, RDX);
    x64_land(as, by_zero);
    x64_op(as, X64_LOAD, result, x64_register(RAX));
}

void compile_variable_shift(struct compiler *c, enum ir_code code, enum x64_register result,
                            struct x64_operand value)
{
    enum {
        BEYOND_31 = 0xe0
    };
    struct assembler *as = c->as;
    if (code == IR_ROTATE_RIGHT) {
        x64_move(as, x64_register(RAX), value);
        x64_push(as, RCX);
        x64_move(as, x64_register(RCX), x64_register(RDX));
        x64_shift_by_cl(as, SHIFT_ROR, RAX);
        x64_pop(as, RCX);
        x64_move(as, x64_register(result), x64_register(RAX));
    } else if (code == IR_SHIFT_RIGHT_SIGNED) {
        x64_move(as, x64_register(RAX), x64_immediate(31));
        x64_test_byte(as, x64_register(RDX), BEYOND_31);
        x64_op(as, X64_CMOV | CC_NE, RDX, x64_register(RAX));
        x64_vex(as, X64_SARX, result, RDX, not_immediate(c, value, RAX));
    } else {
        x64_test_byte(as, x64_register(RDX), BEYOND_31);
        x64_vex(as, code == IR_SHIFT_LEFT ? X64_SHLX : X64_SHRX, result, RDX,
                not_immediate(c, value, RAX));
        x64_move(as, x64_register(RDX), x64_immediate(0));
        x64_op(as, X64_CMOV | CC_NE, result, x64_register(RDX));
    }
}

static void shift(struct compiler *c, enum x64_register result, const struct ir_op *op)
{
    struct x64_operand value = first(c, op);
    unsigned amount = op->constant & 0xff;
    if (op->b != IR_CONSTANT) {
        x64_move(c->as, x64_register(RDX), second(c, op));
        compile_variable_shift(c, op->code, result, value);
    } else if (op->code == IR_ROTATE_RIGHT) {
        x64_rorx(c->as, result, value, amount % 32);
    } else if (op->code == IR_SHIFT_RIGHT_SIGNED) {
        x64_move(c->as, x64_register(result), value);
        x64_shift(c->as, 0, SHIFT_SAR, result, amount < 32 ? amount : 31);
    } else if (amount < 32) {
        x64_move(c->as, x64_register(result), value);
        x64_shift(c->as, 0, op->code == IR_SHIFT_LEFT ? SHIFT_SHL : SHIFT_SHR, result, amount);
    } else {
        x64_move(c->as, x64_register(result), x64_immediate(0));
    }
}

static void extract(struct compiler *c, enum x64_register result, const struct ir_op *op)
{
    bool is_signed = op->code == IR_EXTRACT_SIGNED;
    unsigned width = op->aux;
    if (op->constant == 0 && width == 8) {
        x64_op(c->as, is_signed ? X64_MOVSX_BYTE : X64_MOVZX_BYTE, result, first(c, op));
    } else if (op->constant == 0 && width == 16) {
        x64_op(c->as, is_signed ? X64_MOVSX_HALF : X64_MOVZX_HALF, result, first(c, op));
    } else {
        /* The field goes to the top of the word, and then to the bottom. */
        x64_rorx(c->as, result, first(c, op), (op->constant + width) % 32);
        x64_shift(c->as, 0, is_signed ? SHIFT_SAR : SHIFT_SHR, result, 32 - width);
    }
}

static void choose(struct compiler *c, enum x64_register result, const struct ir_op *op)
{
    struct x64_operand other = start_binary(c, result, first(c, op), second(c, op), true);
    other = not_immediate(c, other, RDX);
    x64_alu(c->as, ALU_CMP, x64_register(result), other);
    x64_op(c->as, X64_CMOV | (op->code == IR_MINIMUM_SIGNED ? CC_G : CC_L), result, other);
}

static void compare(struct compiler *c, enum x64_register result, const struct ir_op *op)
{
    x64_alu(c->as, ALU_CMP, x64_register(in_register(c, first(c, op), RAX)), second(c, op));
    x64_set(c->as, op->code == IR_LESS_UNSIGNED ? CC_B : CC_NE, x64_register(RAX));
    x64_op(c->as, X64_MOVZX_BYTE, result, x64_register(RAX));
}

void compile_pure(struct compiler *c, const struct ir_op *op, enum x64_register result)
{
    struct x64_operand a = first(c, op);
    struct x64_operand b = second(c, op);
    switch (op->code) {
    case IR_MOVE:
        x64_move(c->as, x64_register(result), a);
        return;
    case IR_ADD:
    case IR_ADD_SHIFTED:
        add(c, result, a, b, op->aux);
        return;
    case IR_SUBTRACT:
        if (b.kind == X64_IMMEDIATE) {
            add(c, result, a, x64_immediate(-op->constant), 0);
            return;
        }
        binary(c, ALU_SUB, result, op);
        break;
    case IR_AND:
        binary(c, ALU_AND, result, op);
        break;
    case IR_AND_NOT:
        and_not(c, result, a, b);
        break;
    case IR_OR:
        binary(c, ALU_OR, result, op);
        break;
    case IR_XOR:
        binary(c, ALU_XOR, result, op);
        break;
    case IR_MULTIPLY:
        x64_op(c->as, X64_IMUL, result, not_immediate(c, start_binary(c, result, a, b, true), RDX));
        break;
    case IR_DIVIDE_UNSIGNED:
    case IR_DIVIDE_SIGNED:
        divide(c, result, op);
        break;
    case IR_EXTRACT:
    case IR_EXTRACT_SIGNED:
        extract(c, result, op);
        break;
    case IR_LEADING_ZEROS:
        x64_op(c->as, X64_LZCNT, result, not_immediate(c, a, RAX));
        break;
    case IR_SWAP_BYTES:
        x64_move(c->as, x64_register(result), a);
        x64_bswap(c->as, result);
        return;
    case IR_MINIMUM_SIGNED:
    case IR_MAXIMUM_SIGNED:
        choose(c, result, op);
        break;
    case IR_LESS_UNSIGNED:
    case IR_NOT_EQUAL:
        compare(c, result, op);
        break;
    default:
        shift(c, result, op);
        break;
    }
    c->host_flags = 0;
}

static void load_extended(struct compiler *c, enum x64_register to, struct x64_operand from)
{
    x64_op(c->as, X64_MOVSXD, to, not_immediate(c, from, to));
}

static void multiply_long(struct compiler *c, const struct ir_op *op)
{
    bool is_signed = op->code == IR_MULTIPLY_LONG_SIGNED || op->code == IR_ACCUMULATE_LONG_SIGNED;
    bool accumulates = op->code == IR_ACCUMULATE_LONG || op->code == IR_ACCUMULATE_LONG_SIGNED;
    if (is_signed) {
        load_extended(c, RAX, first(c, op));
        load_extended(c, RDX, second(c, op));
        x64_op(c->as, WIDE | X64_IMUL, RAX, x64_register(RDX));
        x64_op(c->as, WIDE | X64_LOAD, RDX, x64_register(RAX));
        x64_shift(c->as, WIDE, SHIFT_SHR, RDX, 32);
    } else {
        x64_move(c->as, x64_register(RDX), first(c, op));
        x64_vex(c->as, X64_MULX, RDX, RAX, not_immediate(c, second(c, op), RAX));
    }
    c->host_flags = 0;
    if (accumulates && op->d != op->aux) {
        x64_alu(c->as, ALU_ADD, locate(c, op->d, 0), x64_register(RAX));
        x64_alu(c->as, ALU_ADC, locate(c, op->aux, 0), x64_register(RDX));
        return;
    }
    if (accumulates) {
        x64_alu(c->as, ALU_ADD, x64_register(RAX), locate(c, op->d, 0));
        x64_alu(c->as, ALU_ADC, x64_register(RDX), locate(c, op->aux, 0));
    }
    store_result(c, op->d, RAX);
    store_result(c, op->aux, RDX);
}

static void checked(struct compiler *c, const struct ir_op *op)
{
    enum x64_register result = result_register(c, op->d, RAX);
    binary(c, op->code == IR_ADD_CHECKED ? ALU_ADD : ALU_SUB, result, op);
    store_result(c, op->d, result);
    x64_set(c->as, CC_O, x64_register(RDX));
    x64_alu_sized(c->as, BYTES, ALU_OR, locate(c, op->aux, 0), x64_register(RDX));
    c->host_flags = 0;
}

static void with_carry(struct compiler *c, const struct ir_op *op)
{
    bool subtract = op->code == IR_SUBTRACT_CARRY;
    enum x64_register result = result_register(c, op->d, RAX);
    unsigned live = c->live;
    flags_load_carry(c, subtract);
    c->live &= ~flags_set_by(op);
    flags_before_writes(c, op);
    c->live = live;

    binary(c, subtract ? ALU_SBB : ALU_ADC, result, op);
    store_result(c, op->d, result);
    c->host_flags = 0;
    if (op->aux != 0) {
        flags_take_from_host(c, subtract);
    }
}

/* Whether `op` is the addition or subtraction whose flags `previous` has just set. */
static bool yields_flags(const struct ir_op *op, const struct ir_op *previous)
{
    if (previous == NULL || previous->a != op->a || previous->b != op->b ||
        previous->constant != op->constant) {
        return false;
    }
    return (op->code == IR_ADD && previous->code == IR_FLAGS_ADD) ||
           (op->code == IR_SUBTRACT && previous->code == IR_FLAGS_SUBTRACT);
}

void compile_integer(struct compiler *c, const struct ir_op *op, const struct ir_op *previous)
{
    if (op->code == IR_ADD_CARRY || op->code == IR_SUBTRACT_CARRY) {
        with_carry(c, op);
        return;
    }
    flags_before_step(c, op);
    if (op->code == IR_ADD_CHECKED || op->code == IR_SUBTRACT_CHECKED) {
        checked(c, op);
        return;
    }
    if (!ir_is_pure(op)) {
        multiply_long(c, op);
        return;
    }
    enum x64_register result = result_register(c, op->d, RAX);
    if (op->code == IR_MOVE && first(c, op).kind != X64_MEMORY) {
        x64_move(c->as, locate(c, op->d, 0), first(c, op));
        return;
    }
    if (yields_flags(op, previous)) {
        binary(c, op->code == IR_ADD ? ALU_ADD : ALU_SUB, result, op);
        c->host_flags = FLAGS_ALL;
        c->host_borrows = op->code == IR_SUBTRACT;
    } else {
        compile_pure(c, op, result);
    }
    store_result(c, op->d, result);
}
