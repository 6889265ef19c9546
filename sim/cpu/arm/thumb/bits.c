/* Extension, reversal, bit fields and packing. */
#include "sim/cpu/arm/thumb/lift.h"

enum reversal {
    REV,
    REV16,
    RBIT,
    REVSH,
};

/* SXTH, SXTB, UXTH, UXTB */
void lift_extend_16(struct lifter *l)
{
    ir_extract(l->ir, R0 + low_register(l, 0), R0 + low_register(l, 3), 0, bit(l, 6) ? 8 : 16,
               !bit(l, 7));
}

static ir_value rotated_operand(struct lifter *l, unsigned spare)
{
    ir_value value = source(l, any_register(l, 0));
    if (bits(l, 5, 4) == 0) {
        return value;
    }
    emit_constant(l, IR_ROTATE_RIGHT, spare, value, 8 * bits(l, 5, 4));
    return spare;
}

/* SXTH, SXTB, UXTH, UXTB, and their adding forms */
void lift_extend(struct lifter *l)
{
    unsigned rn = any_register(l, 16);
    unsigned d = destination(any_register(l, 8));
    ir_extract(l->ir, rn == REGISTER_PC ? d : T0, rotated_operand(l, T0), 0, bit(l, 22) ? 8 : 16,
               !bit(l, 20));
    if (rn != REGISTER_PC) {
        emit(l, IR_ADD, d, R0 + rn, T0);
    }
}

void lift_join_halves(struct lifter *l, unsigned d, ir_value low, ir_value high)
{
    emit_constant(l, IR_SHIFT_LEFT, T1, high, 16);
    ir_extract(l->ir, T0, low, 0, 16, false);
    emit(l, IR_OR, d, T0, T1);
}

/* SXTB16, UXTB16, SXTAB16, UXTAB16 */
void lift_extend_pair(struct lifter *l)
{
    unsigned rn = any_register(l, 16);
    ir_value value = rotated_operand(l, T0);
    ir_extract(l->ir, T1, value, 16, 8, !bit(l, 20));
    ir_extract(l->ir, T0, value, 0, 8, !bit(l, 20));
    if (rn != REGISTER_PC) {
        emit_constant(l, IR_SHIFT_RIGHT, T2, R0 + rn, 16);
        emit(l, IR_ADD, T1, T1, T2);
        emit(l, IR_ADD, T0, T0, R0 + rn);
    }
    lift_join_halves(l, destination(any_register(l, 8)), T0, T1);
}

/* Swaps neighbouring groups of `width` bits in T0. */
static void swap_groups(struct lifter *l, unsigned width, uint32_t low_groups)
{
    emit_constant(l, IR_AND, T1, T0, low_groups);
    emit_constant(l, IR_SHIFT_LEFT, T1, T1, width);
    emit_constant(l, IR_SHIFT_RIGHT, T0, T0, width);
    emit_constant(l, IR_AND, T0, T0, low_groups);
    emit(l, IR_OR, T0, T0, T1);
}

static void reverse(struct lifter *l, enum reversal reversal, unsigned d, ir_value value)
{
    emit(l, IR_SWAP_BYTES, reversal == REV ? d : T0, value, IR_NONE);
    if (reversal == REV16) {
        emit_constant(l, IR_ROTATE_RIGHT, d, T0, 16);
    } else if (reversal == REVSH) {
        emit_constant(l, IR_SHIFT_RIGHT_SIGNED, d, T0, 16);
    } else if (reversal == RBIT) {
        swap_groups(l, 4, 0x0f0f0f0f);
        swap_groups(l, 2, 0x33333333);
        swap_groups(l, 1, 0x55555555);
        ir_move(l->ir, d, T0);
    }
}

void lift_reverse_16(struct lifter *l)
{
    reverse(l, bits(l, 7, 6), R0 + low_register(l, 0), R0 + low_register(l, 3));
}

void lift_reverse(struct lifter *l)
{
    reverse(l, bits(l, 5, 4), destination(any_register(l, 8)), source(l, any_register(l, 0)));
}

void lift_count_zeros(struct lifter *l)
{
    emit(l, IR_LEADING_ZEROS, destination(any_register(l, 8)), source(l, any_register(l, 0)),
         IR_NONE);
}

/* SBFX, UBFX */
void lift_extract_field(struct lifter *l)
{
    unsigned first = immediate_5(l);
    unsigned width = bits(l, 4, 0) + 1;
    if (first + width > 32) {
        lift_undefined(l);
        return;
    }
    ir_extract(l->ir, destination(any_register(l, 8)), source(l, any_register(l, 16)), first, width,
               !bit(l, 23));
}

/* d = the bits of `inside` under `mask`, and those of `outside` elsewhere. */
static void merge(struct lifter *l, unsigned d, ir_value inside, ir_value outside, uint32_t mask)
{
    emit(l, IR_XOR, T0, inside, outside);
    emit_constant(l, IR_AND, T0, T0, mask);
    emit(l, IR_XOR, d, outside, T0);
}

/* BFI, BFC */
void lift_insert_field(struct lifter *l)
{
    unsigned first = immediate_5(l);
    unsigned last = bits(l, 4, 0);
    unsigned rn = any_register(l, 16);
    unsigned rd = any_register(l, 8);
    if (last < first) {
        lift_undefined(l);
        return;
    }
    uint32_t mask = UINT32_MAX >> (31 - (last - first)) << first;
    if (rn == REGISTER_PC) {
        emit_constant(l, IR_AND, destination(rd), source(l, rd), ~mask);
    } else {
        ir_value field = lift_shifted(l, R0 + rn, SHIFT_LSL, first, false);
        merge(l, destination(rd), field, source(l, rd), mask);
    }
}

/* PKHBT, PKHTB */
void lift_pack(struct lifter *l)
{
    bool top_bottom = bit(l, 5);
    ir_value shifted = lift_shifted(l, source(l, any_register(l, 0)),
                                    top_bottom ? SHIFT_ASR : SHIFT_LSL, immediate_5(l), false);
    merge(l, destination(any_register(l, 8)), shifted, source(l, any_register(l, 16)),
          top_bottom ? 0x0000ffff : 0xffff0000);
}
