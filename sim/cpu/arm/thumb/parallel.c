/* Arithmetic on the bytes or halfwords of a register, and the GE flags. */
#include "sim/cpu/arm/thumb/lift.h"

enum {
    GE = CORE_REGISTER(ge)
};

enum treatment {
    WRAP, /* and set GE */
    SATURATE,
    HALVE,
};

struct lanes {
    uint8_t width;      /* 0 for an undefined encoding */
    uint8_t subtracted; /* a bit for each lane */
    bool exchange;      /* the halves of the second operand */
};

static const struct lanes lanes_of_opcode[8] = {
    [0] = {8, 0x0, false},  /* ADD8 */
    [1] = {16, 0x0, false}, /* ADD16 */
    [2] = {16, 0x1, true},  /* ASX */
    [4] = {8, 0xf, false},  /* SUB8 */
    [5] = {16, 0x3, false}, /* SUB16 */
    [6] = {16, 0x2, true},  /* SAX */
};

/* T0 = the exact sum or difference of one lane of each operand. */
static void combine_lane(struct lifter *l, struct lanes lanes, unsigned lane, bool is_signed)
{
    unsigned other_lane = lanes.exchange ? 1 - lane : lane;
    ir_extract(l->ir, T1, source(l, any_register(l, 0)), other_lane * lanes.width, lanes.width,
               is_signed);
    ir_extract(l->ir, T0, source(l, any_register(l, 16)), lane * lanes.width, lanes.width,
               is_signed);
    emit(l, (lanes.subtracted >> lane & 1) != 0 ? IR_SUBTRACT : IR_ADD, T0, T0, T1);
}

/* Adds a lane's GE to T3: set if T0 is at least `threshold`. */
static void gather_ge(struct lifter *l, uint32_t lane_mask, uint32_t threshold)
{
    emit(l, IR_SUBTRACT, T1, ir_constant(threshold - 1), T0);
    emit_constant(l, IR_SHIFT_RIGHT_SIGNED, T1, T1, 31);
    emit_constant(l, IR_AND, T1, T1, lane_mask);
    emit(l, IR_OR, T3, T3, T1);
}

/* The 36 parallel additions and subtractions */
void lift_parallel(struct lifter *l)
{
    struct lanes lanes = lanes_of_opcode[bits(l, 22, 20)];
    enum treatment treatment = bits(l, 5, 4);
    bool is_signed = !bit(l, 6);
    if (lanes.width == 0 || treatment > HALVE) {
        lift_undefined(l);
        return;
    }
    ir_move(l->ir, T2, ir_constant(0));
    ir_move(l->ir, T3, ir_constant(0));
    for (unsigned lane = 0; lane < 32U / lanes.width; lane++) {
        uint32_t lane_mask = ((1U << lanes.width) - 1) << lane * lanes.width;
        combine_lane(l, lanes, lane, is_signed);
        if (treatment == WRAP) {
            bool carries = !is_signed && (lanes.subtracted >> lane & 1) == 0;
            gather_ge(l, lane_mask, carries ? 1U << lanes.width : 0);
        } else if (treatment == SATURATE) {
            lift_clamp(l, lanes.width, is_signed);
        } else {
            emit_constant(l, IR_SHIFT_RIGHT_SIGNED, T0, T0, 1);
        }
        emit_constant(l, IR_SHIFT_LEFT, T0, T0, lane * lanes.width);
        emit_constant(l, IR_AND, T0, T0, lane_mask);
        emit(l, IR_OR, T2, T2, T0);
    }
    if (treatment == WRAP) {
        ir_move(l->ir, GE, T3);
    }
    ir_move(l->ir, destination(any_register(l, 8)), T2);
}

/* SEL */
void lift_select(struct lifter *l)
{
    ir_value otherwise = source(l, any_register(l, 0));
    emit(l, IR_XOR, T0, source(l, any_register(l, 16)), otherwise);
    emit(l, IR_AND, T0, T0, GE);
    emit(l, IR_XOR, destination(any_register(l, 8)), otherwise, T0);
}

/* USAD8, USADA8 */
void lift_sum_of_differences(struct lifter *l)
{
    const struct lanes bytes = {.width = 8, .subtracted = 0xf};
    unsigned ra = any_register(l, 12);
    ir_move(l->ir, T2, ra == REGISTER_PC ? ir_constant(0) : R0 + ra);
    for (unsigned lane = 0; lane < 4; lane++) {
        combine_lane(l, bytes, lane, false);
        emit(l, IR_SUBTRACT, T1, ir_constant(0), T0);
        emit(l, IR_MAXIMUM_SIGNED, T0, T0, T1);
        emit(l, IR_ADD, T2, T2, T0);
    }
    ir_move(l->ir, destination(any_register(l, 8)), T2);
}
