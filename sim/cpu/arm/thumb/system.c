/* Hints, barriers, special registers, and instructions that raise exceptions. */
#include "sim/cpu/arm/thumb/lift.h"

enum {
    HINT_WFE = 2,
    HINT_WFI,
    HINT_SEV,
    CPSIE_I = 0x02,
    CPSID_I = 0x12,
    PRIORITY_MASK = 0xff,
    BARRIER_ISB = 6,
};

struct ir_op *lift_helper(struct lifter *l, enum helper helper, unsigned d, ir_value a,
                          uint32_t constant)
{
    struct ir_op *op = ir_emit_with(l->ir, IR_HELPER, d, ir_in_register(l->ir, a, T0), constant);
    op->aux = helper;
    return op;
}

/* What follows such an instruction may well not be code. */
static void end_with_helper(struct lifter *l, enum helper helper, uint32_t constant)
{
    lift_helper(l, helper, IR_NONE, IR_NONE, constant);
    l->ends_block = true;
}

void lift_undefined(struct lifter *l)
{
    end_with_helper(l, HELPER_FAULT, FAULT_UNDEFINSTR);
}

void lift_no_coprocessor(struct lifter *l)
{
    end_with_helper(l, HELPER_FAULT, FAULT_NOCP);
}

void lift_svc_16(struct lifter *l)
{
    end_with_helper(l, HELPER_SVC, 0);
}

void lift_breakpoint_16(struct lifter *l)
{
    l->instruction->condition = IR_ALWAYS;
    end_with_helper(l, HELPER_BREAKPOINT, bits(l, 7, 0));
}

static bool is_privileged(const struct lifter *l)
{
    return (l->mode & MODE_UNPRIVILEGED) == 0;
}

/* Lowering a mask matters only if an exception is waiting, so critical sections stay compiled. */
static void recheck_if_waiting(struct lifter *l)
{
    emit(l, IR_AND, T0, CORE_REGISTER(pending), CORE_REGISTER(enabled));
    for (unsigned word = 1; word < arm_set_words(l->cpu); word++) {
        emit(l, IR_AND, T1, CORE_REGISTER(pending) + word, CORE_REGISTER(enabled) + word);
        emit(l, IR_OR, T0, T0, T1);
    }
    emit_constant(l, IR_LESS_UNSIGNED, T0, T0, 1);
    lift_helper(l, HELPER_RECHECK, IR_NONE, T0, 0)->code = IR_HELPER_IF_ZERO;
}

/* BASEPRI_MAX keeps the lower number, where 0 counts as the highest. */
static void raise_basepri(struct lifter *l, ir_value value)
{
    const unsigned basepri = CORE_REGISTER(basepri);
    emit_constant(l, IR_AND, T0, value, arm_implemented_priority(l->cpu, PRIORITY_MASK));
    emit_constant(l, IR_SUBTRACT, T0, T0, 1);
    emit_constant(l, IR_AND, T0, T0, PRIORITY_MASK);
    emit_constant(l, IR_SUBTRACT, T1, basepri, 1);
    emit_constant(l, IR_AND, T1, T1, PRIORITY_MASK);
    emit(l, IR_MINIMUM_SIGNED, T0, T0, T1);
    emit_constant(l, IR_ADD, T0, T0, 1);
    emit_constant(l, IR_AND, basepri, T0, PRIORITY_MASK);
}

void lift_cps_16(struct lifter *l)
{
    if (bits(l, 4, 0) == CPSID_I && is_privileged(l)) {
        ir_move(l->ir, CORE_REGISTER(primask), ir_constant(1));
    } else if (bits(l, 4, 0) == CPSIE_I && is_privileged(l)) {
        recheck_if_waiting(l);
        ir_move(l->ir, CORE_REGISTER(primask), ir_constant(0));
    } else {
        lift_helper(l, HELPER_CPS, IR_NONE, IR_NONE, bits(l, 4, 0));
    }
}

/* NOP, YIELD, WFE, WFI, SEV, DBG */
void lift_hint(struct lifter *l)
{
    switch (l->instruction->size == 2 ? bits(l, 7, 4) : bits(l, 7, 0)) {
    case HINT_WFE:
        end_with_helper(l, HELPER_WFE, 0);
        takes(l, 2, 1);
        break;
    case HINT_WFI:
        end_with_helper(l, HELPER_WFI, 0);
        takes(l, 2, 1);
        break;
    case HINT_SEV:
        lift_helper(l, HELPER_SEV, IR_NONE, IR_NONE, 0);
        break;
    default:
        break;
    }
}

/* DSB, DMB, ISB. Every access and every change of context takes effect at once. */
void lift_barrier(struct lifter *l)
{
    takes(l, 4, bits(l, 7, 4) == BARRIER_ISB ? 3 : 1);
}

void lift_clear_exclusive(struct lifter *l)
{
    ir_move(l->ir, CORE_REGISTER(exclusive), ir_constant(0));
}

void lift_mrs(struct lifter *l)
{
    unsigned d = destination(any_register(l, 8));
    unsigned sysm = bits(l, 7, 0);
    if (sysm == SYSM_PRIMASK && is_privileged(l)) {
        ir_move(l->ir, d, CORE_REGISTER(primask));
    } else if (sysm == SYSM_BASEPRI && is_privileged(l)) {
        ir_move(l->ir, d, CORE_REGISTER(basepri));
    } else {
        lift_helper(l, HELPER_MRS, d, IR_NONE, sysm);
    }
    takes(l, 4, 1);
}

void lift_msr(struct lifter *l)
{
    ir_value value = source(l, any_register(l, 16));
    unsigned sysm = bits(l, 7, 0);
    bool has_basepri = is_privileged(l) && !arm_is_v6m(l->cpu);
    if (sysm == SYSM_PRIMASK && is_privileged(l)) {
        recheck_if_waiting(l);
        emit_constant(l, IR_AND, CORE_REGISTER(primask), value, 1);
    } else if (sysm == SYSM_BASEPRI && has_basepri) {
        recheck_if_waiting(l);
        emit_constant(l, IR_AND, CORE_REGISTER(basepri), value,
                      arm_implemented_priority(l->cpu, PRIORITY_MASK));
    } else if (sysm == SYSM_BASEPRI_MAX && has_basepri) {
        raise_basepri(l, value);
    } else {
        lift_helper(l, HELPER_MSR, IR_NONE, value, bits(l, 11, 0));
    }
    takes(l, 4, 1);
}
