/* FPv4-SP. */
#include "sim/cpu/arm/thumb/lift.h"

enum {
    REGISTER_COUNT = 32,
    SIGN = 0x80000000,
    ACCUMULATE_CYCLES = 3,
    DIVIDE_CYCLES = 14,
};

/* Returns whether the instruction can be lifted. If not, it first makes the FPU ready. */
static bool ready(struct lifter *l)
{
    if ((l->mode & MODE_FPU_READY) != 0) {
        return true;
    }
    lift_helper(l, HELPER_FPU_READY, IR_NONE, IR_NONE, 0);
    l->ends_block = true;
    return false;
}

static unsigned sd(const struct lifter *l)
{
    return S0 + (bits(l, 15, 12) << 1 | bits(l, 22, 22));
}

static unsigned sn(const struct lifter *l)
{
    return S0 + (bits(l, 19, 16) << 1 | bits(l, 7, 7));
}

static unsigned sm(const struct lifter *l)
{
    return S0 + (bits(l, 3, 0) << 1 | bits(l, 5, 5));
}

static unsigned negated_if(struct lifter *l, bool negate, unsigned value, unsigned spare)
{
    if (!negate) {
        return value;
    }
    emit_constant(l, IR_XOR, spare, value, SIGN);
    return spare;
}

/* VMLA, VMLS, VNMLA, VNMLS: the product is rounded before it is added. */
static void multiply_accumulate(struct lifter *l, bool negate_addend, bool negate_product)
{
    emit(l, IR_FLOAT_MULTIPLY, T1, sn(l), sm(l));
    unsigned addend = negated_if(l, negate_addend, sd(l), T2);
    emit(l, IR_FLOAT_ADD, sd(l), addend, negated_if(l, negate_product, T1, T1));
    l->instruction->cycles = ACCUMULATE_CYCLES;
}

/* VFMA, VFMS, VFNMA, VFNMS */
static void fused_multiply_add(struct lifter *l, bool negate_addend, bool negate_product)
{
    unsigned addend = negated_if(l, negate_addend, sd(l), T2);
    unsigned factor = negated_if(l, negate_product, sn(l), T1);
    emit(l, IR_FLOAT_MULTIPLY_ADD, sd(l), factor, sm(l))->aux = (uint8_t)addend;
    l->instruction->cycles = ACCUMULATE_CYCLES;
}

void lift_float_arithmetic(struct lifter *l)
{
    enum {
        MLA,
        NMLS,
        MUL,
        ADD,
        DIV,
        FNMS,
        FMA
    };
    if (!ready(l)) {
        return;
    }
    unsigned opcode = bits(l, 23, 23) << 2 | bits(l, 21, 20);
    bool negate = bit(l, 6);
    switch (opcode) {
    case MLA:
    case NMLS:
        multiply_accumulate(l, opcode == NMLS, negate);
        break;
    case MUL:
        emit(l, IR_FLOAT_MULTIPLY, sd(l), sn(l), sm(l));
        negated_if(l, negate, sd(l), sd(l));
        break;
    case ADD:
        emit(l, negate ? IR_FLOAT_SUBTRACT : IR_FLOAT_ADD, sd(l), sn(l), sm(l));
        break;
    case DIV:
        emit(l, IR_FLOAT_DIVIDE, sd(l), sn(l), sm(l));
        l->instruction->cycles = DIVIDE_CYCLES;
        break;
    default:
        fused_multiply_add(l, opcode == FNMS, negate);
        break;
    }
}

void lift_float_move_immediate(struct lifter *l)
{
    uint32_t exponent = (bit(l, 18) ? 0x7c : 0x80) | bits(l, 17, 16);
    uint32_t value = bits(l, 19, 19) << 31 | exponent << 23 | bits(l, 3, 0) << 19;
    if (ready(l)) {
        ir_move(l->ir, sd(l), ir_constant(value));
    }
}

void lift_float_unary(struct lifter *l)
{
    enum {
        MOV,
        ABS,
        NEG,
        SQRT
    };
    if (!ready(l)) {
        return;
    }
    switch (bits(l, 16, 16) << 1 | bits(l, 7, 7)) {
    case MOV:
        ir_move(l->ir, sd(l), sm(l));
        break;
    case ABS:
        emit_constant(l, IR_AND, sd(l), sm(l), ~SIGN);
        break;
    case NEG:
        emit_constant(l, IR_XOR, sd(l), sm(l), SIGN);
        break;
    default:
        emit(l, IR_FLOAT_SQUARE_ROOT, sd(l), sm(l), IR_NONE);
        l->instruction->cycles = DIVIDE_CYCLES;
        break;
    }
}

/* VCMP, VCMPE */
void lift_float_compare(struct lifter *l)
{
    if (ready(l)) {
        ir_value other = bit(l, 16) ? ir_constant(0) : sm(l);
        emit(l, IR_FLOAT_COMPARE, IR_FLOAT_STATUS, sd(l), other)->aux = bit(l, 7);
    }
}

/* VCVTB, VCVTT */
void lift_float_half(struct lifter *l)
{
    if (!ready(l)) {
        return;
    }
    bool top = bit(l, 7);
    if (!bit(l, 16)) {
        ir_extract(l->ir, T0, sm(l), top ? 16 : 0, 16, false);
        emit(l, IR_FLOAT_FROM_HALF, sd(l), T0, IR_NONE);
        return;
    }
    emit(l, IR_FLOAT_TO_HALF, T2, sm(l), IR_NONE);
    if (top) {
        lift_join_halves(l, sd(l), sd(l), T2);
    } else {
        emit_constant(l, IR_SHIFT_RIGHT, T1, sd(l), 16);
        lift_join_halves(l, sd(l), T2, T1);
    }
}

static void convert(struct lifter *l, enum ir_code code, unsigned value, unsigned format,
                    unsigned fraction_bits)
{
    if (ready(l)) {
        ir_emit_with(l->ir, code, sd(l), value, fraction_bits)->aux = (uint8_t)format;
    }
}

void lift_float_from_integer(struct lifter *l)
{
    convert(l, IR_FLOAT_FROM_FIXED, sm(l), bit(l, 7) ? IR_FIXED_SIGNED : 0, 0);
}

/* VCVT, VCVTR */
void lift_float_to_integer(struct lifter *l)
{
    unsigned format = (bit(l, 16) ? IR_FIXED_SIGNED : 0) | (bit(l, 7) ? IR_FIXED_OWN_ROUNDING : 0);
    convert(l, IR_FLOAT_TO_FIXED, sm(l), format, 0);
}

/* VCVT, to and from fixed point */
void lift_float_fixed(struct lifter *l)
{
    unsigned width = bit(l, 7) ? 32 : 16;
    unsigned integer_bits = bits(l, 3, 0) << 1 | bits(l, 5, 5);
    unsigned format = IR_FIXED_OWN_ROUNDING | (bit(l, 16) ? 0 : IR_FIXED_SIGNED) |
                      (width == 16 ? IR_FIXED_16_BITS : 0);
    if (integer_bits > width) {
        lift_undefined(l);
        return;
    }
    convert(l, bit(l, 18) ? IR_FLOAT_TO_FIXED : IR_FLOAT_FROM_FIXED, sd(l), format,
            width - integer_bits);
}

/* Moves between a core register and an FP register, in the direction that bit 20 gives. */
static void move_core(struct lifter *l, unsigned rt, unsigned single)
{
    if (bit(l, 20)) {
        ir_move(l->ir, destination(rt), single);
    } else {
        ir_move(l->ir, single, source(l, rt));
    }
}

void lift_float_move_core(struct lifter *l)
{
    if (ready(l)) {
        move_core(l, any_register(l, 12), sn(l));
    }
}

/* VMOV, to or from half of a doubleword register */
void lift_float_move_half(struct lifter *l)
{
    if (ready(l)) {
        move_core(l, any_register(l, 12), sn(l) + bits(l, 21, 21));
    }
}

/* The number of the first single of a register operand, which bit 8 makes a doubleword. */
static unsigned first_single(const struct lifter *l, unsigned field, unsigned extra_bit)
{
    return bit(l, 8) ? extra_bit << 5 | field << 1 : field << 1 | extra_bit;
}

/* Returns whether the instruction can be lifted, given the singles that it uses. */
static bool ready_for(struct lifter *l, unsigned first, unsigned count)
{
    if (count == 0 || first + count > REGISTER_COUNT) {
        lift_undefined(l);
        return false;
    }
    return ready(l);
}

/* VMOV, between two core registers and two singles or a doubleword */
void lift_float_move_pair(struct lifter *l)
{
    unsigned first = first_single(l, bits(l, 3, 0), bits(l, 5, 5));
    if (ready_for(l, first, 2)) {
        move_core(l, any_register(l, 12), S0 + first);
        move_core(l, any_register(l, 16), S0 + first + 1);
        l->instruction->cycles = 2;
    }
}

/* VMRS, VMSR */
void lift_float_status(struct lifter *l)
{
    unsigned rt = any_register(l, 12);
    if (!ready(l)) {
        return;
    }
    if (!bit(l, 20)) {
        lift_helper(l, HELPER_VMSR, IR_NONE, source(l, rt), 0);
    } else if (rt == REGISTER_PC) {
        emit(l, IR_FLAGS_UNPACK, IR_NONE, IR_FLOAT_STATUS, IR_NONE);
    } else {
        lift_helper(l, HELPER_VMRS, R0 + rt, IR_NONE, 0);
    }
}

/* One IR operation moves sixteen registers at most. */
static void transfer_singles(struct lifter *l, uint32_t offset, unsigned first, unsigned count)
{
    ir_value base = base_address(l, any_register(l, 16));
    for (unsigned done = 0; done < count; done += 16) {
        unsigned list = count - done >= 16 ? 0xffff : (1U << (count - done)) - 1;
        lift_transfer_words(l, bit(l, 20), base, offset + 4 * done, S0 + first + done, list,
                            IR_NONE);
    }
}

/* VLDR, VSTR */
void lift_float_memory(struct lifter *l)
{
    unsigned first = first_single(l, bits(l, 15, 12), bits(l, 22, 22));
    unsigned count = bit(l, 8) ? 2 : 1;
    uint32_t distance = 4 * bits(l, 7, 0);
    if (ready_for(l, first, count)) {
        transfer_singles(l, bit(l, 23) ? distance : -distance, first, count);
    }
}

/* VLDM, VSTM, VPUSH, VPOP */
void lift_float_multiple(struct lifter *l)
{
    unsigned rn = any_register(l, 16);
    unsigned first = first_single(l, bits(l, 15, 12), bits(l, 22, 22));
    unsigned count = bit(l, 8) ? bits(l, 7, 0) & ~1U : bits(l, 7, 0);
    uint32_t bytes = 4 * bits(l, 7, 0);
    bool up = bit(l, 23);
    if (ready_for(l, first, count)) {
        transfer_singles(l, up ? 0 : -bytes, first, count);
        if (bit(l, 21)) {
            emit_constant(l, IR_ADD, destination(rn), source(l, rn), up ? bytes : -bytes);
        }
    }
}
