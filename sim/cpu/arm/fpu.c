/* Access to the FPU, and the lazy stacking of its registers (ARMv7-M Architecture Reference
 * Manual, B1.5.7). */
#include <string.h>

#include "sim/cpu/arm/status.h"

enum {
    ACCESS_PRIVILEGED = 1,
    ACCESS_FULL = 3,
};

bool arm_fpu_is_allowed(const struct cortex_m *cpu, bool privileged)
{
    uint32_t access = field_get(cpu->scb->CPACR, CPACR_CP10);
    return access == ACCESS_FULL || (access == ACCESS_PRIVILEGED && privileged);
}

bool arm_fpu_is_ready(const struct cortex_m *cpu)
{
    return arm_fpu_is_allowed(cpu, arm_is_privileged(cpu)) &&
           (cpu->scb->FPCCR & FPCCR_LSPACT) == 0 && !arm_fpu_needs_context(cpu);
}

enum access_result arm_fpu_stack(struct cortex_m *cpu, struct accessor who, uint32_t address)
{
    uint32_t words[FP_FRAME_WORDS];
    memcpy(words, cpu->core->s, (FP_FRAME_WORDS - 1) * sizeof(uint32_t));
    words[FP_FRAME_WORDS - 1] = cpu->core->fpscr;
    return arm_stack_write(cpu, who, address, words, FP_FRAME_WORDS);
}

void arm_fpu_defer_stacking(struct cortex_m *cpu, uint32_t address)
{
    int priority = arm_execution_priority(cpu, false);
    uint32_t context = FPCCR_LSPACT;
    context |= arm_is_privileged(cpu) ? 0 : FPCCR_USER;
    context |= cpu->core->ipsr == 0 ? FPCCR_THREAD : 0;
    context |= arm_could_be_taken(cpu, EXCEPTION_HARD_FAULT, priority) ? FPCCR_HFRDY : 0;
    context |= arm_could_be_taken(cpu, EXCEPTION_MEM_MANAGE, priority) ? FPCCR_MMRDY : 0;
    context |= arm_could_be_taken(cpu, EXCEPTION_BUS_FAULT, priority) ? FPCCR_BFRDY : 0;
    cpu->scb->FPCCR = (cpu->scb->FPCCR & ~FPCCR_CONTEXT) | context;
    cpu->scb->FPCAR = address & ~7U;
}

/* A fault here belongs to the interrupted code: it escalates by what was ready then, and it waits
 * if it cannot preempt the handler. */
static void stack_deferred(struct cortex_m *cpu)
{
    struct scb_state *scb = cpu->scb;
    struct accessor who = {
        .privileged = (scb->FPCCR & FPCCR_USER) == 0,
        .above_faults = (scb->FPCCR & FPCCR_HFRDY) == 0,
    };
    enum access_result result = arm_fpu_stack(cpu, who, scb->FPCAR);
    cpu->core->stall_cycles += FP_FRAME_WORDS;
    if (result != ACCESS_DONE) {
        bool denied = result == ACCESS_DENIED;
        unsigned exception =
            arm_record_fault(cpu, denied ? FAULT_MLSPERR : FAULT_LSPERR, scb->FPCAR);
        if ((scb->FPCCR & (denied ? FPCCR_MMRDY : FPCCR_BFRDY)) != 0) {
            arm_set_pending(cpu, exception);
        } else {
            arm_escalate(cpu, exception, who.above_faults ? -1 : 0);
        }
        if (arm_preempting_exception(cpu, false) != EXCEPTION_NONE) {
            return;
        }
    }
    scb->FPCCR &= ~FPCCR_LSPACT;
}

void arm_fpu_make_ready(struct cortex_m *cpu)
{
    struct core_state *core = cpu->core;
    cpu->executor.recheck = true;
    cpu->machine->watch.changed = true;
    if (!arm_fpu_is_allowed(cpu, arm_is_privileged(cpu))) {
        arm_fault(cpu, FAULT_NOCP, 0);
    } else if ((cpu->scb->FPCCR & FPCCR_LSPACT) != 0) {
        stack_deferred(cpu);
    } else if (arm_fpu_needs_context(cpu)) {
        core->fpscr = (core->fpscr & ~FPSCR_CONTROLS) | cpu->scb->FPDSCR;
        core->control |= CONTROL_FPCA;
    }
}
