/* Instructions that are written in C, because they are rare or reach beyond the registers. */
#include "sim/cpu/arm/cpu.h"
#include "sim/cpu/semihosting.h"

enum {
    BKPT_SEMIHOSTING = 0xab,
    CPS_FAULTMASK = 1 << 0,
    CPS_PRIMASK = 1 << 1,
    CPS_DISABLE = 1 << 4,
};

static bool fault(struct executor *x, const struct ir_op *op)
{
    return arm_fault(cortex_m_of(x), op->constant, 0);
}

/* The instruction then starts again, translated for an FPU that is ready. */
static bool fpu_ready(struct executor *x, const struct ir_op *op)
{
    (void)op;
    arm_fpu_make_ready(cortex_m_of(x));
    return false;
}

static bool svc(struct executor *x, const struct ir_op *op)
{
    (void)op;
    struct cortex_m *cpu = cortex_m_of(x);
    if (arm_holds_nothing_off(cpu) ||
        arm_group_priority(cpu, EXCEPTION_SVCALL) < arm_execution_priority(cpu, false)) {
        arm_set_pending(cpu, EXCEPTION_SVCALL);
    } else {
        arm_fault(cpu, FAULT_SVC_MASKED, 0);
    }
    return true;
}

static bool breakpoint(struct executor *x, const struct ir_op *op)
{
    struct cortex_m *cpu = cortex_m_of(x);
    struct core_state *core = cpu->core;
    if (op->constant != BKPT_SEMIHOSTING && x->machine->run.stop_on_break) {
        x->machine->watch.changed = true;
        machine_request_stop(x->machine, STOP_BREAKPOINT, "at a BKPT instruction");
        return false;
    }
    if (op->constant != BKPT_SEMIHOSTING) {
        return arm_fault(cpu, FAULT_BREAKPOINT, 0);
    }
    x->machine->watch.changed = true;
    uint32_t result = 0;
    switch (semihosting_call(cpu->semihosting, core->r[0], core->r[1], &result)) {
    case SEMIHOSTING_DONE:
        core->r[0] = result;
        /* The run loop collects the output. */
        x->machine->attention = true;
        return true;
    case SEMIHOSTING_BLOCKED:
        core->activity = CORE_AWAITING_INPUT;
        x->recheck = true;
        return false;
    case SEMIHOSTING_EXITED:
        core->activity = CORE_EXITED;
        core->exit_code = (int32_t)result;
        x->recheck = true;
        return true;
    }
    return true;
}

static bool wfi(struct executor *x, const struct ir_op *op)
{
    (void)op;
    arm_sleep(cortex_m_of(x), CORE_IN_WFI);
    return true;
}

static bool wfe(struct executor *x, const struct ir_op *op)
{
    (void)op;
    struct cortex_m *cpu = cortex_m_of(x);
    if (cpu->core->event) {
        cpu->core->event = false;
    } else {
        arm_sleep(cpu, CORE_IN_WFE);
    }
    return true;
}

static bool sev(struct executor *x, const struct ir_op *op)
{
    (void)op;
    cortex_m_of(x)->core->event = true;
    return true;
}

static bool cps(struct executor *x, const struct ir_op *op)
{
    uint32_t disable = (op->constant & CPS_DISABLE) != 0;
    if ((op->constant & CPS_PRIMASK) != 0) {
        arm_write_special(cortex_m_of(x), SYSM_PRIMASK, 0, disable);
    }
    if ((op->constant & CPS_FAULTMASK) != 0) {
        arm_write_special(cortex_m_of(x), SYSM_FAULTMASK, 0, disable);
    }
    return true;
}

static bool recheck(struct executor *x, const struct ir_op *op)
{
    (void)op;
    x->recheck = true;
    return true;
}

static bool mrs(struct executor *x, const struct ir_op *op)
{
    x->registers[op->d] = arm_read_special(cortex_m_of(x), op->constant);
    return true;
}

/* `constant` is the instruction's low twelve bits: the mask, and SYSm. */
static bool msr(struct executor *x, const struct ir_op *op)
{
    arm_write_special(cortex_m_of(x), op->constant & 0xff, op->constant >> 10, x->registers[op->a]);
    return true;
}

/* A helper, because compiled code gathers the cumulative flags only when it is left. */
static bool vmrs(struct executor *x, const struct ir_op *op)
{
    x->registers[op->d] = cortex_m_of(x)->core->fpscr;
    return true;
}

static bool vmsr(struct executor *x, const struct ir_op *op)
{
    cortex_m_of(x)->core->fpscr = x->registers[op->a] & FPSCR_WRITABLE;
    x->recheck = true;
    return true;
}

/* Stores b at a, `constant` bytes of it, and leaves the status in d. As on the Cortex-M3 and M4,
 * the monitor does not remember the address. */
static bool store_exclusive(struct executor *x, const struct ir_op *op)
{
    struct cortex_m *cpu = cortex_m_of(x);
    uint32_t address = x->registers[op->a];
    bool open = cpu->core->exclusive != 0;
    if (address % op->constant != 0) {
        return arm_fault(cpu, FAULT_UNALIGNED, address);
    }
    if (open && !x->guest->store(x, address, op->constant, x->registers[op->b])) {
        return false;
    }
    cpu->core->exclusive = 0;
    x->registers[op->d] = !open;
    return true;
}

static bool stack_grows(struct executor *x, const struct ir_op *op)
{
    uint32_t to = x->registers[op->a] + op->constant;
    x->registers[IR_STACK_MARK] = stacks_grow(x->machine, x->registers[SP], to);
    return true;
}

bool (*const arm_helpers[])(struct executor *x, const struct ir_op *op) = {
    [HELPER_FAULT] = fault,
    [HELPER_FPU_READY] = fpu_ready,
    [HELPER_SVC] = svc,
    [HELPER_BREAKPOINT] = breakpoint,
    [HELPER_WFI] = wfi,
    [HELPER_WFE] = wfe,
    [HELPER_SEV] = sev,
    [HELPER_CPS] = cps,
    [HELPER_RECHECK] = recheck,
    [HELPER_MRS] = mrs,
    [HELPER_MSR] = msr,
    [HELPER_VMRS] = vmrs,
    [HELPER_VMSR] = vmsr,
    [HELPER_STORE_EXCLUSIVE] = store_exclusive,
    [HELPER_STACK_GROWS] = stack_grows,
};

static bool refuse(struct executor *x, const struct ir_op *op)
{
    (void)x;
    (void)op;
    return false;
}

static bool try_store_exclusive(struct executor *x, const struct ir_op *op)
{
    return x->registers[op->a] % op->constant == 0 && store_exclusive(x, op);
}

bool (*const arm_trial_helpers[])(struct executor *x, const struct ir_op *op) = {
    [HELPER_FAULT] = refuse,
    [HELPER_FPU_READY] = refuse,
    [HELPER_SVC] = refuse,
    [HELPER_BREAKPOINT] = refuse,
    [HELPER_WFI] = recheck,
    [HELPER_WFE] = recheck,
    [HELPER_SEV] = sev,
    [HELPER_CPS] = cps,
    [HELPER_RECHECK] = recheck,
    [HELPER_MRS] = mrs,
    [HELPER_MSR] = msr,
    [HELPER_VMRS] = vmrs,
    [HELPER_VMSR] = vmsr,
    [HELPER_STORE_EXCLUSIVE] = try_store_exclusive,
    [HELPER_STACK_GROWS] = recheck,
};
_Static_assert(COUNT_OF(arm_trial_helpers) == COUNT_OF(arm_helpers), "each has its trial");
