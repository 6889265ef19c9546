/*
 * Compiling floating point. When rounding to nearest, the host gives Arm's results and flags
 * except in three cases, which go to the interpreter: a NaN; a product that rounds to the smallest
 * normal number (Arm judges underflow before rounding); and a conversion out of range. Any flag
 * that the host has raised by then is one that Arm raises too.
 */
#include <string.h>

#include "sim/cpu/x64/compiler.h"

enum {
    TWO_TO_THE_31 = 0x4f000000,
    TWO_TO_THE_32 = 0x4f800000,
    COMPARED_LESS = 0x80000000,
    COMPARED_EQUAL = 0x60000000,
    COMPARED_GREATER = 0x20000000,
    COMPARISON_MASK = 0xf0000000,
};

/* Each is the first word of sixteen bytes at FLOAT_CONSTANTS_OFFSET. */
enum constant {
    SIGN,
    MAGNITUDE,
    SMALLEST_NORMAL,
};
static const uint32_t constants[][4] = {{0x80000000}, {0x7fffffff}, {0x00800000}};

void floats_set_up(uint8_t *space)
{
    memcpy(space + FLOAT_CONSTANTS_OFFSET, constants, sizeof(constants));
}

static struct x64_operand constant(enum constant which)
{
    return x64_memory(RBP, FLOAT_CONSTANTS_OFFSET + (int32_t)(which * sizeof(constants[0])));
}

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

void floats_find(struct compiler *c, const struct path *path)
{
    for (const struct path_step *step = path->steps; step < &path->steps[path->step_count];
         step++) {
        for (const struct ir_op *op = step->ops; op < &step->ops[step->op_count]; op++) {
            if (ir_is_float(op)) {
                c->is_float[op->a] = c->is_float[op->b] = c->is_float[op->d] = true;
                c->is_float[op->code == IR_FLOAT_MULTIPLY_ADD ? op->aux : op->a] = true;
            }
        }
    }
    c->is_float[IR_CONSTANT] = c->is_float[IR_NONE] = c->is_float[IR_FLOAT_STATUS] = false;
}

void floats_forget(struct compiler *c, const struct ir_op *op)
{
    uint8_t written[IR_MAX_MULTIPLE];
    for (unsigned i = c->floats.uses > 0 ? ir_written_registers(op, written) : 0; i-- > 0;) {
        uint8_t *copy = memchr(c->floats.of, written[i], XMM_COUNT);
        if (copy != NULL) {
            *copy = IR_CONSTANT;
        }
    }
}

void floats_join(struct compiler *c, const struct float_copies *other)
{
    for (unsigned xmm = 0; xmm < XMM_COUNT; xmm++) {
        if (c->floats.of[xmm] != other->of[xmm]) {
            c->floats.of[xmm] = IR_CONSTANT;
        }
    }
}

static unsigned touch(struct compiler *c, unsigned xmm)
{
    c->floats.last_use[xmm] = ++c->floats.uses;
    return xmm;
}

/* The register that was used longest ago, and so holds no operand in use. XMM0 is scratch. */
static unsigned take_register(struct compiler *c)
{
    unsigned oldest = XMM0 + 1;
    for (unsigned xmm = oldest; xmm < XMM_COUNT; xmm++) {
        oldest = c->floats.last_use[xmm] < c->floats.last_use[oldest] ? xmm : oldest;
    }
    c->floats.of[oldest] = IR_CONSTANT;
    return touch(c, oldest);
}

/* XMM0 if there is none. */
static unsigned find_copy(struct compiler *c, unsigned reg)
{
    const uint8_t *copy = memchr(c->floats.of, (int)reg, XMM_COUNT);
    return copy != NULL && reg != IR_CONSTANT ? touch(c, (unsigned)(copy - c->floats.of)) : XMM0;
}

static unsigned load(struct compiler *c, unsigned reg, uint32_t value)
{
    unsigned xmm = find_copy(c, reg);
    if (xmm == XMM0) {
        xmm = take_register(c);
        x64_vex(c->as, X64_VMOVD_TO_XMM, xmm, 0, not_immediate(c, locate(c, reg, value), RAX));
        c->floats.of[xmm] = (uint8_t)reg;
    }
    return xmm;
}

static void keep(struct compiler *c, unsigned reg, unsigned xmm)
{
    x64_vex(c->as, X64_VMOVD_FROM_XMM, xmm, 0, locate(c, reg, 0));
    c->floats.of[xmm] = (uint8_t)reg;
}

static void store(struct compiler *c, const struct ir_op *op, unsigned xmm)
{
    flags_before_writes(c, op);
    floats_forget(c, op);
    keep(c, op->d, xmm);
}

void compile_float_transfer(struct compiler *c, bool write, unsigned reg, struct x64_operand place)
{
    unsigned xmm = find_copy(c, reg);
    if (!write) {
        xmm = xmm == XMM0 ? take_register(c) : xmm;
        x64_vex(c->as, X64_VMOVD_TO_XMM, xmm, 0, place);
        keep(c, reg, xmm);
    } else if (xmm != XMM0) {
        x64_vex(c->as, X64_VMOVD_FROM_XMM, xmm, 0, place);
    } else {
        x64_op(c->as, X64_STORE, in_register(c, locate(c, reg, 0), RDX), place);
    }
}

bool compile_float_move(struct compiler *c, const struct ir_op *op)
{
    bool negates = op->code == IR_XOR && op->b == IR_CONSTANT && op->constant == constants[SIGN][0];
    bool drops_sign =
        op->code == IR_AND && op->b == IR_CONSTANT && op->constant == constants[MAGNITUDE][0];
    if (!(op->code == IR_MOVE || negates || drops_sign) || !c->is_float[op->d] ||
        !c->is_float[op->a]) {
        return false;
    }
    unsigned value = load(c, op->a, 0);
    unsigned result = take_register(c);
    if (op->code == IR_MOVE) {
        x64_vex(c->as, X64_VMOVAPS, result, 0, x64_register(value));
    } else {
        x64_vex(c->as, negates ? X64_VXORPS : X64_VANDPS, result, value,
                constant(negates ? SIGN : MAGNITUDE));
    }
    store(c, op, result);
    return true;
}

static void arithmetic(struct compiler *c, const struct ir_op *op)
{
    static const uint16_t opcodes[] = {X64_VADDSS, X64_VSUBSS,  X64_VMULSS,
                                       X64_VDIVSS, X64_VSQRTSS, X64_VFMADD231SS};
    struct assembler *as = c->as;
    bool fused = op->code == IR_FLOAT_MULTIPLY_ADD;
    unsigned a = load(c, op->a, op->constant);
    unsigned b = op->code == IR_FLOAT_SQUARE_ROOT ? a : load(c, op->b, op->constant);
    unsigned addend = fused ? load(c, op->aux, 0) : XMM0;
    unsigned result = take_register(c);
    if (fused) {
        x64_vex(as, X64_VMOVAPS, result, 0, x64_register(addend));
    }
    x64_vex(as, opcodes[op->code - IR_FLOAT_ADD], result, a, x64_register(b));
    if (op->code == IR_FLOAT_MULTIPLY || op->code == IR_FLOAT_DIVIDE || fused) {
        x64_vex(as, X64_VANDPS, XMM0, result, constant(MAGNITUDE));
        x64_vex(as, X64_VUCOMISS, XMM0, 0, constant(SMALLEST_NORMAL));
        interpret_if(c, CC_E); /* as a NaN compares, too */
    } else {
        x64_vex(as, X64_VUCOMISS, result, 0, x64_register(result));
        interpret_if(c, CC_P);
    }
    store(c, op, result);
}

static void compare(struct compiler *c, const struct ir_op *op)
{
    struct assembler *as = c->as;
    struct x64_operand status = locate(c, op->d, 0);
    unsigned a = load(c, op->a, op->constant);
    x64_vex(as, X64_VUCOMISS, a, 0, x64_register(load(c, op->b, op->constant)));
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
    x64_vex(c->as, WIDE | X64_VCVTTSS2SI, RAX, 0, x64_register(load(c, op->a, 0)));
    flags_before_writes(c, op);
    floats_forget(c, op);
    store_result(c, op->d, RAX);
}

static void from_integer(struct compiler *c, const struct ir_op *op)
{
    unsigned width = (op->aux & IR_FIXED_SIGNED) != 0 ? 0 : WIDE;
    x64_move(c->as, x64_register(RAX), locate(c, op->a, 0));
    x64_vex(c->as, X64_VXORPS, XMM0, XMM0, x64_register(XMM0));
    unsigned result = take_register(c);
    x64_vex(c->as, width | X64_VCVTSI2SS, result, XMM0, x64_register(RAX));
    store(c, op, result);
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
