/*
 * Compiling floating point. When rounding to nearest, the host gives Arm's results and flags
 * except in three cases, which go to the interpreter: a NaN; a product that rounds to the smallest
 * normal number (Arm judges underflow before rounding); and a conversion out of range. Any flag
 * that the host has raised by then is one that Arm raises too.
 */
#include "sim/cpu/x64/compiler.h"

enum {
    SMALLEST_NORMAL = 0x00800000,
    TWO_TO_THE_31 = 0x4f000000,
    TWO_TO_THE_32 = 0x4f800000,
    COMPARED_LESS = 0x80000000,
    COMPARED_EQUAL = 0x60000000,
    COMPARED_GREATER = 0x20000000,
    COMPARISON_MASK = 0xf0000000,
};

bool can_compile_float(const struct ir_op *op, uint32_t mode)
{
    if ((mode & IR_MODE_HOST_FLOAT) == 0) {
        return false;
    }
    bool is_integer = op->constant == 0 && (op->aux & IR_FIXED_16_BITS) == 0;
    switch (op->code) {
    case IR_FLOAT_TO_FIXED:
        return is_integer && (op->aux & IR_FIXED_OWN_ROUNDING) != 0;
    case IR_FLOAT_FROM_FIXED:
        return is_integer;
    case IR_FLOAT_TO_HALF:
    case IR_FLOAT_FROM_HALF:
        return false;
    default:
        return true;
    }
}

static void load(struct compiler *c, unsigned xmm, unsigned reg, uint32_t constant)
{
    x64_vex(c->as, X64_VMOVD_TO_XMM, xmm, 0, not_immediate(c, locate(c, reg, constant), RAX));
}

/* An operand in memory is used where it is. */
static struct x64_operand last_operand(struct compiler *c, const struct ir_op *op)
{
    struct x64_operand operand = locate(c, op->b, op->constant);
    if (operand.kind == X64_MEMORY) {
        return operand;
    }
    load(c, XMM2, op->b, op->constant);
    return x64_register(XMM2);
}

static void store(struct compiler *c, const struct ir_op *op)
{
    flags_before_writes(c, op);
    x64_vex(c->as, X64_VMOVD_FROM_XMM, XMM0, 0, locate(c, op->d, 0));
}

static void arithmetic(struct compiler *c, const struct ir_op *op)
{
    static const uint16_t opcodes[] = {X64_VADDSS, X64_VSUBSS, X64_VMULSS, X64_VDIVSS};
    struct assembler *as = c->as;
    load(c, XMM1, op->a, op->constant);
    if (op->code == IR_FLOAT_SQUARE_ROOT) {
        x64_vex(as, X64_VSQRTSS, XMM0, XMM1, x64_register(XMM1));
    } else if (op->code == IR_FLOAT_MULTIPLY_ADD) {
        load(c, XMM0, op->aux, 0);
        x64_vex(as, X64_VFMADD231SS, XMM0, XMM1, last_operand(c, op));
    } else {
        x64_vex(as, opcodes[op->code - IR_FLOAT_ADD], XMM0, XMM1, last_operand(c, op));
    }
    x64_vex(as, X64_VUCOMISS, XMM0, 0, x64_register(XMM0));
    interpret_if(c, CC_P);
    if (op->code == IR_FLOAT_MULTIPLY || op->code == IR_FLOAT_DIVIDE ||
        op->code == IR_FLOAT_MULTIPLY_ADD) {
        x64_vex(as, X64_VMOVD_FROM_XMM, XMM0, 0, x64_register(RAX));
        x64_alu(as, ALU_ADD, x64_register(RAX), x64_register(RAX)); /* drops the sign */
        x64_alu(as, ALU_CMP, x64_register(RAX), x64_immediate(2 * SMALLEST_NORMAL));
        interpret_if(c, CC_E);
    }
    store(c, op);
}

static void compare(struct compiler *c, const struct ir_op *op)
{
    struct assembler *as = c->as;
    struct x64_operand status = locate(c, op->d, 0);
    load(c, XMM1, op->a, op->constant);
    x64_vex(as, X64_VUCOMISS, XMM1, 0, last_operand(c, op));
    interpret_if(c, CC_P);
    x64_move(as, x64_register(RAX), x64_immediate(COMPARED_GREATER));
    x64_move(as, x64_register(RDX), x64_immediate(COMPARED_LESS));
    x64_op(as, X64_CMOV | CC_B, RAX, x64_register(RDX));
    x64_move(as, x64_register(RDX), x64_immediate(COMPARED_EQUAL));
    x64_op(as, X64_CMOV | CC_E, RAX, x64_register(RDX));
    flags_before_writes(c, op);
    x64_move(as, x64_register(RDX), status);
    x64_alu(as, ALU_AND, x64_register(RDX), x64_immediate(~COMPARISON_MASK));
    x64_alu(as, ALU_OR, x64_register(RAX), x64_register(RDX));
    store_result(c, op->d, RAX);
}

/* Positive floats are ordered as their bits are. */
static void to_integer(struct compiler *c, const struct ir_op *op)
{
    bool is_signed = (op->aux & IR_FIXED_SIGNED) != 0;
    x64_move(c->as, x64_register(RAX), locate(c, op->a, 0));
    if (is_signed) {
        x64_alu(c->as, ALU_AND, x64_register(RAX), x64_immediate(INT32_MAX));
    }
    x64_alu(c->as, ALU_CMP, x64_register(RAX),
            x64_immediate(is_signed ? TWO_TO_THE_31 : TWO_TO_THE_32));
    interpret_if(c, CC_AE);
    load(c, XMM0, op->a, 0);
    x64_vex(c->as, WIDE | X64_VCVTTSS2SI, RAX, 0, x64_register(XMM0));
    flags_before_writes(c, op);
    store_result(c, op->d, RAX);
}

static void from_integer(struct compiler *c, const struct ir_op *op)
{
    unsigned width = (op->aux & IR_FIXED_SIGNED) != 0 ? 0 : WIDE;
    x64_move(c->as, x64_register(RAX), locate(c, op->a, 0));
    x64_vex(c->as, X64_VXORPS, XMM0, XMM0, x64_register(XMM0));
    x64_vex(c->as, width | X64_VCVTSI2SS, XMM0, XMM0, x64_register(RAX));
    store(c, op);
}

void compile_float(struct compiler *c, const struct ir_op *op)
{
    if (op->code == IR_FLOAT_COMPARE) {
        compare(c, op);
    } else if (op->code == IR_FLOAT_TO_FIXED) {
        to_integer(c, op);
    } else if (op->code == IR_FLOAT_FROM_FIXED) {
        from_integer(c, op);
    } else {
        arithmetic(c, op);
    }
    c->host_flags = 0;
}
