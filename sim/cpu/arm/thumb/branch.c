/* Branches, and IT. */
#include "sim/cpu/arm/thumb/lift.h"

/* Refilling the pipeline. ARMv7-M cores fetch the target of a direct branch a cycle early. */
enum {
    REFILL_CYCLES = 2,
    EARLY_REFILL_CYCLES = 1,
};

/* BX LR, MOV PC, LR, and loads of the pc from the stack. */
static bool is_return(const struct lifter *l, ir_value target, enum jump_kind kind)
{
    const struct ir_op *first = &l->ir->ops[l->instruction->first_op];
    if (first->code == IR_OR) {
        return first->a == LR;
    }
    bool loads = first->code == IR_LOAD || first->code == IR_LOAD_MULTIPLE;
    return kind == JUMP_MAY_RETURN && (target == LR || (loads && first->a == SP));
}

void lift_jump_to(struct lifter *l, ir_value target, enum jump_kind kind)
{
    emit(l, IR_JUMP_INDIRECT, IR_NONE, ir_in_register(l->ir, target, T0), IR_NONE)->list = kind;
    l->instruction->cycles += REFILL_CYCLES;
    l->instruction->returns = is_return(l, target, kind);
    l->ends_block = true;
}

static void branch_by(struct lifter *l, uint32_t offset)
{
    ir_emit_with(l->ir, IR_JUMP, IR_NONE, IR_NONE, l->pc + 4 + offset);
    l->instruction->cycles += arm_is_v6m(l->cpu) ? REFILL_CYCLES : EARLY_REFILL_CYCLES;
    l->ends_block = true;
}

static void set_return_address(struct lifter *l)
{
    ir_move(l->ir, LR, ir_constant((l->pc + l->instruction->size) | 1));
}

void lift_branch_conditional_16(struct lifter *l)
{
    l->instruction->condition = (uint8_t)bits(l, 11, 8);
    branch_by(l, sign_extend(bits(l, 7, 0) << 1, 9));
}

void lift_branch_16(struct lifter *l)
{
    branch_by(l, sign_extend(bits(l, 10, 0) << 1, 12));
}

/* BX, BLX */
void lift_branch_exchange_16(struct lifter *l)
{
    ir_value target = source(l, any_register(l, 3));
    if (bit(l, 7)) {
        if (target == LR) {
            ir_move(l->ir, T0, LR);
            target = T0;
        }
        set_return_address(l);
    }
    lift_jump_to(l, target, bit(l, 7) ? JUMP_PLAIN : JUMP_MAY_RETURN);
}

/* CBZ, CBNZ */
void lift_compare_branch_16(struct lifter *l)
{
    uint32_t target = l->pc + 4 + (bits(l, 9, 9) << 6 | bits(l, 7, 3) << 1);
    enum ir_code code = bit(l, 11) ? IR_JUMP_IF_NOT_ZERO : IR_JUMP_IF_ZERO;
    ir_emit_with(l->ir, code, IR_NONE, R0 + low_register(l, 0), target)->aux = EARLY_REFILL_CYCLES;
    l->instruction->condition = IR_ALWAYS;
    l->ends_block = true;
}

void lift_if_then_16(struct lifter *l)
{
    l->instruction->next_sequence = (uint8_t)bits(l, 7, 0);
}

void lift_branch_conditional(struct lifter *l)
{
    uint32_t offset = bits(l, 26, 26) << 20 | bits(l, 11, 11) << 19 | bits(l, 13, 13) << 18 |
                      bits(l, 21, 16) << 12 | bits(l, 10, 0) << 1;
    l->instruction->condition = (uint8_t)bits(l, 25, 22);
    branch_by(l, sign_extend(offset, 21));
}

/* B, BL */
void lift_branch(struct lifter *l)
{
    uint32_t i1 = bit(l, 13) == bit(l, 26);
    uint32_t i2 = bit(l, 11) == bit(l, 26);
    uint32_t offset =
        bits(l, 26, 26) << 24 | i1 << 23 | i2 << 22 | bits(l, 25, 16) << 12 | bits(l, 10, 0) << 1;
    if (bit(l, 14)) {
        set_return_address(l);
        takes(l, 2, 1);
    }
    branch_by(l, sign_extend(offset, 25));
}
