/* A Cortex-M core in a trial (sim/cpu/trial.h). */
#include "sim/cpu/trial.h"

#include "sim/cpu/arm/status.h"

static uint32_t context(const struct executor *x)
{
    return arm_context(cortex_m_of(x));
}

static enum trial_jump jump(struct executor *x, uint32_t target, unsigned kind)
{
    struct cortex_m *cpu = cortex_m_of(x);
    if (arm_is_exception_return(cpu, target, kind)) {
        return arm_try_return(cpu, target) ? TRIAL_RETURNED : TRIAL_FAILED;
    }
    cpu->core->pc = target & ~1U;
    return (target & 1) != 0 ? TRIAL_JUMPED : TRIAL_FAILED;
}

static uint32_t find_bit(const struct executor *x, uint32_t *address, unsigned size)
{
    return arm_find_bit(cortex_m_of(x), address, size);
}

static const char *why_held(const struct cortex_m *cpu, unsigned exception)
{
    const struct core_state *core = cpu->core;
    if (!set_has(core->enabled, exception)) {
        return "it is not enabled in the NVIC";
    }
    if (core->primask != 0) {
        return "interrupts are disabled (PRIMASK is 1)";
    }
    if (core->faultmask != 0) {
        return "interrupts are disabled (FAULTMASK is 1)";
    }
    if (core->ipsr != 0 &&
        arm_group_priority(cpu, exception) >= arm_group_priority(cpu, core->ipsr)) {
        return "this code runs in a handler of the same or a higher priority";
    }
    return "BASEPRI masks its priority";
}

static struct interrupt_outlook interrupts(const struct executor *x)
{
    const struct cortex_m *cpu = cortex_m_of(x);
    const struct core_state *core = cpu->core;
    int priority = arm_execution_priority(cpu, false);
    struct interrupt_outlook outlook = {0};
    unsigned held = arm_highest_pending(cpu);
    if (held != EXCEPTION_NONE && arm_could_be_taken(cpu, held, priority)) {
        held = EXCEPTION_NONE;
    }
    for (unsigned word = 1; word < arm_set_words(cpu); word++) {
        for (uint32_t bits = core->enabled[word] | core->asserted[word]; bits != 0;
             bits &= bits - 1) {
            unsigned exception = (32 * word + __builtin_ctz(bits) - 16) % EXCEPTION_COUNT;
            outlook.open |= arm_could_be_taken(cpu, exception, priority);
            bitset_put(outlook.enabled, (exception - EXCEPTION_IRQ0) % CHIP_MAX_IRQS,
                       set_has(core->enabled, exception));
            if (held == EXCEPTION_NONE && !set_has(core->enabled, exception)) {
                held = exception;
            }
        }
    }
    if (held != EXCEPTION_NONE) {
        outlook.held_for = why_held(cpu, held);
        outlook.held_name = arm_exception_name(held);
        outlook.held_irq = held - EXCEPTION_IRQ0;
    }
    return outlook;
}

const struct guest_trial arm_trial = {
    .context = context,
    .jump = jump,
    .helpers = arm_trial_helpers,
    .find_bit = find_bit,
    .interrupts = interrupts,
    .stack_pointer = SP,
};
