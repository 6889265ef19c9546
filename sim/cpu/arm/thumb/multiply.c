/* Multiplication and division. */
#include "sim/cpu/arm/thumb/lift.h"

enum {
    /* The divider takes 2 to 12 cycles, by its operands. */
    DIVIDE_CYCLES = 7,
    CORTEX_M3_ACCUMULATE_CYCLES = 2,
    CORTEX_M3_LONG_CYCLES = 4,
};

static ir_value rn(const struct lifter *l)
{
    return source(l, any_register(l, 16));
}

static ir_value rm(const struct lifter *l)
{
    return source(l, any_register(l, 0));
}

/* The result, or its high word. */
static unsigned rd(const struct lifter *l)
{
    return destination(any_register(l, 8));
}

/* The accumulator, or the result's low word. */
static unsigned ra(const struct lifter *l)
{
    return R0 + (any_register(l, 12) == REGISTER_PC ? REGISTER_LR : any_register(l, 12));
}

static bool accumulates(const struct lifter *l)
{
    return any_register(l, 12) != REGISTER_PC;
}

/* The Cortex-M4 multiplies in one cycle. */
static void takes_on_cortex_m3(struct lifter *l, unsigned cycles)
{
    if (l->cpu->config->architecture == ARM_V7M) {
        l->instruction->cycles = (uint8_t)cycles;
    }
}

static void multiply_long(struct lifter *l, enum ir_code code, unsigned low, unsigned high,
                          ir_value a, ir_value b)
{
    emit(l, code, low, a, b)->aux = (uint8_t)high;
}

/* MUL, MLA, MLS */
void lift_multiply(struct lifter *l)
{
    if (!accumulates(l)) {
        emit(l, IR_MULTIPLY, rd(l), rn(l), rm(l));
        return;
    }
    emit(l, IR_MULTIPLY, T0, rn(l), rm(l));
    emit(l, bit(l, 4) ? IR_SUBTRACT : IR_ADD, rd(l), ra(l), T0);
    takes_on_cortex_m3(l, CORTEX_M3_ACCUMULATE_CYCLES);
}

/* SMULL, UMULL, SMLAL, UMLAL */
void lift_multiply_long(struct lifter *l)
{
    static const enum ir_code codes[] = {IR_MULTIPLY_LONG_SIGNED, IR_MULTIPLY_LONG,
                                         IR_ACCUMULATE_LONG_SIGNED, IR_ACCUMULATE_LONG};
    multiply_long(l, codes[bits(l, 22, 21)], ra(l), rd(l), rn(l), rm(l));
    takes_on_cortex_m3(l, CORTEX_M3_LONG_CYCLES);
}

/* UMAAL */
void lift_multiply_add_add(struct lifter *l)
{
    emit(l, IR_ADD, T0, ra(l), source(l, any_register(l, 8)));
    emit(l, IR_LESS_UNSIGNED, T1, T0, ra(l));
    multiply_long(l, IR_ACCUMULATE_LONG, T0, T1, rn(l), rm(l));
    ir_move(l->ir, ra(l), T0);
    ir_move(l->ir, rd(l), T1);
}

/* SDIV, UDIV */
void lift_divide(struct lifter *l)
{
    if ((l->mode & MODE_TRAP_DIVISION) != 0) {
        ir_value divisor = ir_in_register(l->ir, rm(l), T0);
        lift_helper(l, HELPER_FAULT, IR_NONE, divisor, FAULT_DIVBYZERO)->code = IR_HELPER_IF_ZERO;
    }
    emit(l, bit(l, 21) ? IR_DIVIDE_UNSIGNED : IR_DIVIDE_SIGNED, rd(l), rn(l), rm(l));
    l->instruction->cycles = DIVIDE_CYCLES;
}

static void signed_half(struct lifter *l, unsigned d, ir_value value, bool top)
{
    ir_extract(l->ir, d, value, top ? 16 : 0, 16, true);
}

/* Puts a half of Rn in T0, and a half of Rm in T1. */
static void take_halves(struct lifter *l, bool n_top, bool m_top)
{
    signed_half(l, T1, rm(l), m_top);
    signed_half(l, T0, rn(l), n_top);
}

/* The result is T0, plus the accumulator if there is one. */
static void accumulate_setting_q(struct lifter *l)
{
    if (accumulates(l)) {
        emit(l, IR_ADD_CHECKED, rd(l), ra(l), T0)->aux = Q_FLAG;
    } else {
        ir_move(l->ir, rd(l), T0);
    }
}

/* SMULxy, SMLAxy */
void lift_multiply_halves(struct lifter *l)
{
    take_halves(l, bit(l, 5), bit(l, 4));
    emit(l, IR_MULTIPLY, T0, T0, T1);
    accumulate_setting_q(l);
}

/* SMULWy, SMLAWy */
void lift_multiply_word_half(struct lifter *l)
{
    /* With the half at the top of its word, the result is the product's high word. */
    if (bit(l, 4)) {
        emit_constant(l, IR_AND, T0, rm(l), 0xffff0000);
    } else {
        emit_constant(l, IR_SHIFT_LEFT, T0, rm(l), 16);
    }
    multiply_long(l, IR_MULTIPLY_LONG_SIGNED, T1, T0, rn(l), T0);
    accumulate_setting_q(l);
}

/* T0 = minus the sum or the difference of the two products. Unlike the sum, that always fits. */
static void negated_dual_product(struct lifter *l, bool difference)
{
    bool exchange = bit(l, 4);
    take_halves(l, false, exchange);
    emit(l, IR_MULTIPLY, T2, T0, T1);
    take_halves(l, true, !exchange);
    emit(l, IR_MULTIPLY, T0, T0, T1);
    if (!difference) {
        emit(l, IR_SUBTRACT, T0, ir_constant(0), T0);
    }
    emit(l, IR_SUBTRACT, T0, T0, T2);
}

/* SMUAD, SMLAD, SMUSD, SMLSD */
void lift_multiply_dual(struct lifter *l)
{
    negated_dual_product(l, bit(l, 22));
    emit(l, IR_SUBTRACT_CHECKED, rd(l), accumulates(l) ? ra(l) : ir_constant(0), T0)->aux = Q_FLAG;
}

/* SMLALD, SMLSLD */
void lift_multiply_dual_long(struct lifter *l)
{
    negated_dual_product(l, bit(l, 20));
    multiply_long(l, IR_ACCUMULATE_LONG_SIGNED, ra(l), rd(l), T0, ir_constant(UINT32_MAX));
}

/* SMLALxy */
void lift_multiply_halves_long(struct lifter *l)
{
    take_halves(l, bit(l, 5), bit(l, 4));
    multiply_long(l, IR_ACCUMULATE_LONG_SIGNED, ra(l), rd(l), T0, T1);
}

/* SMMUL, SMMLA, SMMLS. Subtracting from x is adding to ~x and inverting the sum. */
void lift_multiply_top(struct lifter *l)
{
    uint32_t invert = bit(l, 21) ? UINT32_MAX : 0;
    uint32_t rounding = bit(l, 4) ? 0x80000000 : 0;
    ir_move(l->ir, T1, ir_constant(rounding ^ invert));
    emit_constant(l, IR_XOR, T0, accumulates(l) ? ra(l) : ir_constant(0), invert);
    multiply_long(l, IR_ACCUMULATE_LONG_SIGNED, T1, T0, rn(l), rm(l));
    emit_constant(l, IR_XOR, rd(l), T0, invert);
}
