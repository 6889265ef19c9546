/* Saturating arithmetic, and the Q flag. */
#include "sim/cpu/arm/thumb/lift.h"

void lift_clamp(struct lifter *l, unsigned width, bool is_signed)
{
    uint32_t largest = (1U << (is_signed ? width - 1 : width)) - 1;
    emit_constant(l, IR_MINIMUM_SIGNED, T0, T0, largest);
    emit_constant(l, IR_MAXIMUM_SIGNED, T0, T0, is_signed ? ~largest : 0);
}

/* Saturates T0 as SSAT or USAT does with this field. */
static void saturate(struct lifter *l, unsigned width_field)
{
    bool is_signed = !bit(l, 23);
    ir_move(l->ir, T2, T0);
    lift_clamp(l, is_signed ? width_field + 1 : width_field, is_signed);
    emit(l, IR_NOT_EQUAL, T2, T0, T2);
    emit(l, IR_OR, Q_FLAG, Q_FLAG, T2);
}

/* SSAT, USAT */
void lift_saturate(struct lifter *l)
{
    ir_value value = source(l, any_register(l, 16));
    enum shift_type type = bit(l, 21) ? SHIFT_ASR : SHIFT_LSL;
    ir_move(l->ir, T0, lift_shifted(l, value, type, immediate_5(l), false));
    saturate(l, bits(l, 4, 0));
    ir_move(l->ir, destination(any_register(l, 8)), T0);
}

/* SSAT16, USAT16 */
void lift_saturate_pair(struct lifter *l)
{
    ir_value value = source(l, any_register(l, 16));
    ir_extract(l->ir, T0, value, 16, 16, true);
    saturate(l, bits(l, 3, 0));
    ir_move(l->ir, T1, T0);
    ir_extract(l->ir, T0, value, 0, 16, true);
    saturate(l, bits(l, 3, 0));
    lift_join_halves(l, destination(any_register(l, 8)), T0, T1);
}

/* T0 = a + b or a - b, saturated to 32 bits. */
static void saturating_sum(struct lifter *l, ir_value a, ir_value b, bool subtract)
{
    ir_move(l->ir, T2, ir_constant(0));
    emit(l, subtract ? IR_SUBTRACT_CHECKED : IR_ADD_CHECKED, T0, a, b)->aux = T2;
    emit(l, IR_OR, Q_FLAG, Q_FLAG, T2);
    /* After an overflow, the limit has the opposite sign to the wrapped result. */
    emit_constant(l, IR_SHIFT_RIGHT_SIGNED, T3, T0, 31);
    emit_constant(l, IR_XOR, T3, T3, 0x80000000);
    emit(l, IR_SUBTRACT, T3, T3, T0);
    emit(l, IR_MULTIPLY, T3, T3, T2);
    emit(l, IR_ADD, T0, T0, T3);
}

/* QADD, QDADD, QSUB, QDSUB */
void lift_saturating_add(struct lifter *l)
{
    ir_value b = source(l, any_register(l, 16));
    if (bit(l, 4)) {
        saturating_sum(l, b, b, false);
        b = T0;
    }
    saturating_sum(l, source(l, any_register(l, 0)), b, bit(l, 5));
    ir_move(l->ir, destination(any_register(l, 8)), T0);
}
