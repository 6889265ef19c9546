/* Which exception is pending, and whether it can preempt (ARMv7-M Architecture Reference Manual,
 * B1.5.4). A lower number is a higher priority. */
#include "sim/cpu/arm/cpu.h"
#include "sim/cpu/arm/scb.h"

enum {
    PRIORITY_NMI = -2,
    PRIORITY_HARD_FAULT = -1,
};

void arm_record_exception(struct cortex_m *cpu, enum cpu_event_kind kind, unsigned exception)
{
    bool is_irq = exception >= EXCEPTION_IRQ0;
    if (is_irq || arm_exception_name(exception) != NULL) {
        record_cpu(cpu->machine, (struct cpu_event){
                                     .kind = kind,
                                     .name = arm_exception_name(exception),
                                     .number = is_irq ? exception - EXCEPTION_IRQ0 : 0,
                                     .disabled = kind == CPU_EVENT_RAISED &&
                                                 !set_has(cpu->core->enabled, exception),
                                 });
    }
}

uint8_t arm_implemented_priority(const struct cortex_m *cpu, uint32_t value)
{
    return (uint8_t)(value & (0xff00U >> cpu->config->priority_bits));
}

static bool has_priority_register(const struct cortex_m *cpu, unsigned exception)
{
    switch (exception) {
    case EXCEPTION_MEM_MANAGE:
    case EXCEPTION_BUS_FAULT:
    case EXCEPTION_USAGE_FAULT:
    case EXCEPTION_DEBUG_MONITOR:
        return !arm_is_v6m(cpu);
    case EXCEPTION_SVCALL:
    case EXCEPTION_PENDSV:
    case EXCEPTION_SYSTICK:
        return true;
    default:
        return exception >= EXCEPTION_IRQ0 && exception - EXCEPTION_IRQ0 < cpu->config->irq_count;
    }
}

uint32_t arm_read_priorities(const struct cortex_m *cpu, unsigned first_exception)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < 4; i++) {
        value |= (uint32_t)cpu->core->priority[first_exception + i] << 8 * i;
    }
    return value;
}

void arm_write_priorities(const struct device *dev, unsigned first_exception,
                          const struct reg_access *access)
{
    struct cortex_m *cpu = dev->machine->cpu;
    for (unsigned i = 0; i < 4; i++) {
        if ((access->lanes >> 8 * i & 1) == 0 || !has_priority_register(cpu, first_exception + i)) {
            continue;
        }
        uint8_t wanted = (uint8_t)(access->value >> 8 * i);
        uint8_t kept = arm_implemented_priority(cpu, wanted);
        cpu->core->priority[first_exception + i] = kept;
        if (wanted != 0 && kept == 0) {
            device_finding(dev, FINDING_MISCONFIGURED, SEVERITY_WARNING, access->reg->name,
                           "priority %u becomes 0, the highest, because only the top %u bits of "
                           "the byte exist: shift it left by %u",
                           wanted, cpu->config->priority_bits, 8 - cpu->config->priority_bits);
        }
    }
}

static int priority_of(const struct cortex_m *cpu, unsigned exception)
{
    switch (exception) {
    case EXCEPTION_NMI:
        return PRIORITY_NMI;
    case EXCEPTION_HARD_FAULT:
        return PRIORITY_HARD_FAULT;
    default:
        return cpu->core->priority[exception % EXCEPTION_COUNT];
    }
}

static int without_subpriority(const struct cortex_m *cpu, int priority)
{
    int subpriorities = 2 << field_get(cpu->scb->AIRCR, AIRCR_PRIGROUP);
    return priority < 0 ? priority : priority & ~(subpriorities - 1);
}

int arm_group_priority(const struct cortex_m *cpu, unsigned exception)
{
    return without_subpriority(cpu, priority_of(cpu, exception));
}

bool arm_could_be_taken(const struct cortex_m *cpu, unsigned exception, int priority)
{
    return set_has(cpu->core->enabled, exception) && arm_group_priority(cpu, exception) < priority;
}

/* Of the exceptions in both sets, the one of highest priority and then of lowest number. */
static inline unsigned most_urgent(const struct cortex_m *cpu, const uint32_t *set,
                                   const uint32_t *also)
{
    unsigned best = EXCEPTION_NONE;
    int best_priority = PRIORITY_THREAD;
    unsigned words = arm_set_words(cpu);
    for (unsigned word = 0; word < words; word++) {
        for (uint32_t bits = set[word] & also[word]; bits != 0; bits &= bits - 1) {
            unsigned exception = (32 * word + __builtin_ctz(bits) - 16) % EXCEPTION_COUNT;
            int priority = priority_of(cpu, exception);
            if (priority < best_priority) {
                best = exception;
                best_priority = priority;
            }
        }
    }
    return best;
}

static int higher_of(int a, int b)
{
    return a < b ? a : b;
}

static inline int execution_priority(const struct cortex_m *cpu, bool ignore_primask)
{
    const struct core_state *core = cpu->core;
    int priority = PRIORITY_THREAD;
    if (arm_sets_may_meet(cpu, core->active, core->active)) {
        unsigned running = most_urgent(cpu, core->active, core->active);
        priority = running == EXCEPTION_NONE ? priority : arm_group_priority(cpu, running);
    }
    if (core->basepri != 0) {
        priority = higher_of(priority, without_subpriority(cpu, (uint8_t)core->basepri));
    }
    if (core->primask != 0 && !ignore_primask) {
        priority = higher_of(priority, 0);
    }
    if (core->faultmask != 0) {
        priority = higher_of(priority, PRIORITY_HARD_FAULT);
    }
    return priority;
}

int arm_execution_priority(const struct cortex_m *cpu, bool ignore_primask)
{
    return execution_priority(cpu, ignore_primask);
}

bool arm_is_above_faults(const struct cortex_m *cpu)
{
    const struct core_state *core = cpu->core;
    return core->faultmask != 0 || set_has(core->active, EXCEPTION_NMI) ||
           set_has(core->active, EXCEPTION_HARD_FAULT);
}

unsigned arm_highest_pending(const struct cortex_m *cpu)
{
    return most_urgent(cpu, cpu->core->pending, cpu->core->enabled);
}

unsigned arm_preempting_exception(const struct cortex_m *cpu, bool ignore_primask)
{
    const struct core_state *core = cpu->core;
    if (!arm_sets_may_meet(cpu, core->pending, core->enabled)) {
        return EXCEPTION_NONE;
    }
    unsigned exception = most_urgent(cpu, core->pending, core->enabled);
    int priority = execution_priority(cpu, ignore_primask);
    bool preempts = priority == PRIORITY_THREAD || arm_group_priority(cpu, exception) < priority;
    return preempts ? exception : EXCEPTION_NONE;
}

bool arm_would_wake(const struct cortex_m *cpu)
{
    const struct core_state *core = cpu->core;
    if ((core->basepri | core->faultmask) != 0 ||
        arm_sets_may_meet(cpu, core->active, core->active)) {
        return arm_preempting_exception(cpu, true) != EXCEPTION_NONE;
    }
    for (unsigned word = 0; word < arm_set_words(cpu); word++) {
        if ((core->pending[word] & core->enabled[word]) != 0) {
            return true;
        }
    }
    return false;
}

unsigned arm_active_count(const struct cortex_m *cpu)
{
    unsigned count = 0;
    for (unsigned word = 0; word < EXCEPTION_SET_WORDS; word++) {
        for (uint32_t bits = cpu->core->active[word]; bits != 0; bits &= bits - 1) {
            count++;
        }
    }
    return count;
}
