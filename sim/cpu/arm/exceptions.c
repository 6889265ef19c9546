/* Exception entry and return (ARMv7-M Architecture Reference Manual, B1.5.6 to B1.5.11). */
#include <string.h>

#include "sim/cpu/arm/frames.h"

bool arm_read_vector(struct cortex_m *cpu, unsigned exception, uint32_t *vector)
{
    return memory_read_word(cpu->machine, arm_vector_table(cpu) + 4 * exception, vector);
}

/* An NMI ends a lockup, but not one that comes of its own entry: that is at its own priority. */
static void give_up_entry(struct core_state *core)
{
    if (set_has(core->pending, EXCEPTION_NMI)) {
        set_put(core->pending, EXCEPTION_NMI, false);
        set_put(core->active, EXCEPTION_NMI, true);
    }
}

/* Starts the handler of the most urgent pending exception, whose frame is on the stack. */
static void enter_handler(struct cortex_m *cpu, uint32_t exc_return)
{
    struct core_state *core = cpu->core;
    if (core->activity == CORE_LOCKED_UP) {
        give_up_entry(core);
        return;
    }
    unsigned exception = arm_highest_pending(cpu);
    uint32_t vector = 0;
    while (!arm_read_vector(cpu, exception, &vector)) {
        arm_record_fault(cpu, FAULT_VECTTBL, arm_vector_table(cpu) + 4 * exception);
        if (exception <= EXCEPTION_HARD_FAULT) {
            give_up_entry(core);
            arm_lock_up(cpu);
            return;
        }
        exception = EXCEPTION_HARD_FAULT;
    }
    begin_handler(cpu, exception, vector, exc_return);
    if (cpu->machine->recorder != NULL) {
        arm_record_exception(cpu, CPU_EVENT_ENTERED, exception);
    }
}

static enum fault stacking_fault(enum access_result result, enum fault denied, enum fault bus_error)
{
    if (result == ACCESS_DONE) {
        return FAULT_NONE;
    }
    return result == ACCESS_DENIED ? denied : bus_error;
}

static enum fault push_fp_frame(struct cortex_m *cpu, struct accessor who, uint32_t address)
{
    if ((cpu->scb->FPCCR & FPCCR_LSPEN) != 0) {
        arm_fpu_defer_stacking(cpu, address);
        return FAULT_NONE;
    }
    if (!arm_fpu_is_allowed(cpu, who.privileged)) {
        return FAULT_NOCP;
    }
    cpu->core->stall_cycles += FP_FRAME_WORDS;
    return stacking_fault(arm_fpu_stack(cpu, who, address), FAULT_MSTKERR, FAULT_STKERR);
}

/* A fault while stacking does not stop the entry: it competes with the exception being taken. */
static void push_frame(struct cortex_m *cpu)
{
    struct core_state *core = cpu->core;
    bool extended = (core->control & CONTROL_FPCA) != 0;
    bool realign = (core->r[13] & 4) != 0 && aligns_frame(cpu, extended);
    uint32_t old_sp = core->r[13];
    core->r[13] -= frame_bytes(extended) + (realign ? 4 : 0);
    if (core->r[13] < stacks_select(cpu->machine, old_sp)) {
        stacks_grow(cpu->machine, old_sp, core->r[13]);
    }

    uint32_t frame[FRAME_WORDS];
    fill_frame(cpu, frame, arm_xpsr(cpu), realign);
    struct accessor who = arm_accessor(cpu);
    enum access_result result = arm_stack_write(cpu, who, core->r[13], frame, FRAME_WORDS);
    enum fault fault = stacking_fault(result, FAULT_MSTKERR, FAULT_STKERR);
    if (extended && (fault == FAULT_NONE || (cpu->scb->FPCCR & FPCCR_LSPEN) != 0)) {
        enum fault fp_fault = push_fp_frame(cpu, who, core->r[13] + BASIC_FRAME_BYTES);
        fault = fault == FAULT_NONE ? fp_fault : fault;
    }
    if (fault == FAULT_MSTKERR) {
        stacks_note_fault(cpu->machine, old_sp, core->r[13]);
    }
    if (fault != FAULT_NONE) {
        arm_fault(cpu, fault, core->r[13]);
    }
}

void arm_take_exception(struct cortex_m *cpu)
{
    uint32_t exc_return = way_back(cpu->core);
    cpu->machine->watch.changed = true;
    cpu->core->stall_cycles += entry_cycles(cpu);
    push_frame(cpu);
    enter_handler(cpu, exc_return);
}

static bool is_valid_return(const struct cortex_m *cpu, uint32_t exc_return)
{
    uint32_t fixed = EXC_RETURN_BASE | (cpu->config->has_fpu ? 0 : EXC_RETURN_BASIC_FRAME);
    uint32_t ignored = 0x0fffffe0 | (cpu->config->has_fpu ? 0 : EXC_RETURN_BASIC_FRAME);
    if (((exc_return | ignored) & (fixed | 2)) != fixed) {
        return false;
    }
    if ((exc_return & EXC_RETURN_THREAD) == 0) {
        return (exc_return & EXC_RETURN_PROCESS) == 0;
    }
    return arm_active_count(cpu) == 0 || (cpu->scb->CCR & CCR_NONBASETHRDENA) != 0;
}

static enum fault pop_fp_frame(struct cortex_m *cpu, struct accessor who, uint32_t address)
{
    struct core_state *core = cpu->core;
    if ((cpu->scb->FPCCR & FPCCR_LSPACT) != 0) {
        cpu->scb->FPCCR &= ~FPCCR_LSPACT; /* the registers were never disturbed */
        return FAULT_NONE;
    }
    if (!arm_fpu_is_allowed(cpu, true)) {
        return FAULT_NOCP;
    }
    uint32_t words[FP_FRAME_WORDS];
    enum access_result result = arm_stack_read(cpu, who, address, words, FP_FRAME_WORDS);
    if (result == ACCESS_DONE) {
        memcpy(core->s, words, (FP_FRAME_WORDS - 1) * sizeof(uint32_t));
        core->fpscr = words[FP_FRAME_WORDS - 1] & FPSCR_WRITABLE;
        core->stall_cycles += FP_FRAME_WORDS;
    }
    return stacking_fault(result, FAULT_MUNSTKERR, FAULT_UNSTKERR);
}

/* After a fault, the frame is still on its stack. */
static enum fault pop_frame(struct cortex_m *cpu, uint32_t exc_return)
{
    struct core_state *core = cpu->core;
    bool to_thread = (exc_return & EXC_RETURN_THREAD) != 0;
    bool process = (exc_return & EXC_RETURN_PROCESS) != 0;
    bool extended = has_extended_frame(cpu, exc_return);
    uint32_t address = *arm_stack_pointer(cpu, process);
    struct accessor who = {
        .privileged = !to_thread || (core->control & CONTROL_NPRIV) == 0,
        .above_faults = arm_is_above_faults(cpu),
    };

    uint32_t frame[FRAME_WORDS];
    enum access_result result = arm_stack_read(cpu, who, address, frame, FRAME_WORDS);
    if (result != ACCESS_DONE) {
        return stacking_fault(result, FAULT_MUNSTKERR, FAULT_UNSTKERR);
    }
    uint32_t exception = exception_in_frame(cpu, frame);
    if (to_thread != (exception == 0) || exception >= EXCEPTION_COUNT) {
        return FAULT_INVPC;
    }
    enum fault fault = extended ? pop_fp_frame(cpu, who, address + BASIC_FRAME_BYTES) : FAULT_NONE;
    if (fault != FAULT_NONE) {
        return fault;
    }

    resume_from(cpu, frame, process, extended);
    return FAULT_NONE;
}

/* A handler that disables its interrupt leaves the cause to a task. */
static void note_uncleared(struct cortex_m *cpu, unsigned exception)
{
    uint32_t vector = 0;
    if (exception >= EXCEPTION_IRQ0 && set_has(cpu->core->enabled, exception) &&
        arm_preempting_exception(cpu, false) != EXCEPTION_NONE &&
        arm_read_vector(cpu, exception, &vector)) {
        storm_note_return(cpu->machine, exception - EXCEPTION_IRQ0, vector & ~1U);
    }
}

/* Returns whether the exception was active. */
static bool deactivate(struct cortex_m *cpu, unsigned exception)
{
    struct core_state *core = cpu->core;
    bool was_active = set_has(core->active, exception);
    if (cpu->machine->recorder != NULL) {
        arm_record_exception(cpu, CPU_EVENT_RETURNED, exception);
    }
    set_put(core->active, exception, false);
    if (exception != EXCEPTION_NMI) {
        core->faultmask = 0;
    }
    if (set_has(core->asserted, exception)) {
        arm_set_pending(cpu, exception);
        note_uncleared(cpu, exception);
    }
    return was_active;
}

void arm_return_from_exception(struct cortex_m *cpu, uint32_t exc_return)
{
    struct core_state *core = cpu->core;
    begin_return(cpu);
    enum fault fault = FAULT_NONE;
    if (!deactivate(cpu, core->ipsr % EXCEPTION_COUNT) || !is_valid_return(cpu, exc_return)) {
        fault = FAULT_INVPC;
    } else if (arm_preempting_exception(cpu, false) == EXCEPTION_NONE) {
        fault = pop_frame(cpu, exc_return);
        if (fault == FAULT_NONE) {
            core->stall_cycles += UNSTACKING_CYCLES;
            if (core->ipsr == 0 && (cpu->scb->SCR & SCR_SLEEPONEXIT) != 0) {
                arm_sleep(cpu, CORE_IN_WFI);
            }
            return;
        }
    }
    /* Tail-chaining: the next handler, or the fault's, inherits the frame. */
    if (fault != FAULT_NONE) {
        arm_fault(cpu, fault, exc_return);
    }
    core->stall_cycles += TAIL_CHAIN_CYCLES;
    enter_handler(cpu, exc_return);
}

bool arm_try_return(struct cortex_m *cpu, uint32_t exc_return)
{
    struct executor *x = &cpu->executor;
    bool process = (exc_return & EXC_RETURN_PROCESS) != 0;
    uint32_t frame[FRAME_WORDS];
    for (unsigned i = 0; i < FRAME_WORDS; i++) {
        if (!x->guest->load(x, *arm_stack_pointer(cpu, process) + 4 * i, 4, &frame[i])) {
            return false;
        }
    }
    if (exception_in_frame(cpu, frame) >= EXCEPTION_COUNT) {
        return false;
    }
    set_put(cpu->core->active, cpu->core->ipsr % EXCEPTION_COUNT, false);
    resume_from(cpu, frame, process, has_extended_frame(cpu, exc_return));
    x->recheck = true;
    return true;
}
