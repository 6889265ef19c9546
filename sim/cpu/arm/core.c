/* A Cortex-M core as the machine and the executor see it: reset, sleep and interrupt lines. */
#include <elf.h>
#include <stdlib.h>

#include "sim/core/clock.h"
#include "sim/core/console.h"
#include "sim/core/space.h"
#include "sim/cpu/arm/status.h"
#include "sim/cpu/arm/thumb/spelling.h"

_Static_assert(CORE_REGISTER(n) == IR_N && CORE_REGISTER(pc) == IR_PC &&
                   CORE_REGISTER(itstate) == IR_SEQUENCE &&
                   CORE_REGISTER(fpscr) == IR_FLOAT_STATUS && CORE_REGISTER(r) == IR_GUEST,
               "the core's state starts as the IR's register file does");

enum {
    LINK_DEEP_SLEEP,
    LINK_SLEEP,
};

/* Their bits in the first word of a set. */
#define SYSTEM_EXCEPTIONS (UINT32_MAX << (16 + EXCEPTION_NMI))
#define MAX_STALL_CYCLES (UINT64_C(1) << 40)

void arm_system_changed(struct device *dev)
{
    struct executor *x = dev->machine->cpu;
    x->recheck = true;
}

static IN_LINE bool should_wake(const struct cortex_m *cpu, enum core_activity activity)
{
    switch (activity) {
    case CORE_IN_WFI:
        return arm_sets_may_meet(cpu, cpu->core->pending, cpu->core->enabled) &&
               arm_would_wake(cpu);
    case CORE_IN_WFE:
        return cpu->core->event || arm_preempting_exception(cpu, false) != EXCEPTION_NONE;
    case CORE_AWAITING_INPUT:
        return console_can_read(cpu->machine);
    case CORE_LOCKED_UP:
        return arm_preempting_exception(cpu, false) == EXCEPTION_NMI;
    default:
        return false;
    }
}

static void take_event(struct core_state *core)
{
    core->event &= core->activity != CORE_IN_WFE;
}

static IN_LINE void start_running(struct cortex_m *cpu)
{
    struct machine *m = cpu->machine;
    struct core_state *core = cpu->core;
    bool slept = core->activity == CORE_IN_WFI || core->activity == CORE_IN_WFE;
    core->activity = CORE_RUNNING;
    cpu->executor.recheck = true;
    if (slept && m->recorder != NULL) {
        record_cpu(m, (struct cpu_event){.kind = CPU_EVENT_WAKE});
    }
    if (slept) {
        device_notify(cpu->device->links[LINK_SLEEP], CORTEX_M_OUTPUT_SLEEP, 0);
    }
    if (core->deep_sleep) {
        core->deep_sleep = false;
        device_send(cpu->device->links[LINK_DEEP_SLEEP], CORTEX_M_OUTPUT_DEEP_SLEEP, 0);
    }
}

static IN_LINE void go_to_sleep(struct cortex_m *cpu, enum core_activity activity)
{
    if (should_wake(cpu, activity)) {
        return;
    }
    cpu->core->activity = activity;
    cpu->machine->attention = true;
    cpu->executor.recheck = true;
    bool deep = (cpu->scb->SCR & SCR_SLEEPDEEP) != 0;
    if (cpu->machine->recorder != NULL) {
        record_cpu(cpu->machine,
                   (struct cpu_event){.kind = deep ? CPU_EVENT_DEEP_SLEEP : CPU_EVENT_SLEEP});
    }
    device_notify(cpu->device->links[LINK_SLEEP], CORTEX_M_OUTPUT_SLEEP, 1);
    if (deep) {
        cpu->core->deep_sleep = true;
        device_send(cpu->device->links[LINK_DEEP_SLEEP], CORTEX_M_OUTPUT_DEEP_SLEEP, 1);
    }
    /* A chip may raise an interrupt for the sleep itself. The run loop, whose time lags behind an
     * instruction's, would wake the core in the past. */
    if (UNLIKELY(should_wake(cpu, activity))) {
        take_event(cpu->core);
        start_running(cpu);
    }
}

void arm_sleep(struct cortex_m *cpu, enum core_activity activity)
{
    if (activity == CORE_IN_WFI) {
        go_to_sleep(cpu, CORE_IN_WFI); /* compiled for this case alone */
    } else {
        go_to_sleep(cpu, activity);
    }
}

static IN_LINE void resume(struct cortex_m *cpu)
{
    struct machine *m = cpu->machine;
    start_running(cpu);
    m->state->cpu_tick = max_u64(m->state->cpu_tick, clock_ticks(m, m->chip->core_clock) + 1);
}

void arm_resume(struct cortex_m *cpu)
{
    if (cpu->core->activity != CORE_RUNNING) {
        resume(cpu);
    }
}

OUT_OF_LINE static enum cpu_activity end_wfi_if_due(struct cortex_m *cpu)
{
    if (!arm_would_wake(cpu)) {
        return CPU_WAITING;
    }
    resume(cpu);
    return CPU_RUNNING;
}

OUT_OF_LINE static enum cpu_activity wake_if_due(struct cortex_m *cpu)
{
    struct core_state *core = cpu->core;
    if (should_wake(cpu, core->activity)) {
        take_event(core);
        arm_resume(cpu);
    }
    switch (core->activity) {
    case CORE_RUNNING:
        return CPU_RUNNING;
    case CORE_LOCKED_UP:
        return CPU_LOCKED_UP;
    case CORE_EXITED:
        return CPU_EXITED;
    default:
        return CPU_WAITING;
    }
}

static enum cpu_activity activity(struct machine *m)
{
    struct cortex_m *cpu = m->cpu;
    const struct core_state *core = cpu->core;
    if (core->activity == CORE_IN_WFI) {
        return arm_sets_may_meet(cpu, core->pending, core->enabled) ? end_wfi_if_due(cpu)
                                                                    : CPU_WAITING;
    }
    return core->activity == CORE_RUNNING ? CPU_RUNNING : wake_if_due(cpu);
}

/* Does one thing at a time, as the time that it takes may bring an alarm. */
static bool prepare(struct executor *x)
{
    struct cortex_m *cpu = cortex_m_of(x);
    struct core_state *core = cpu->core;
    if (core->activity != CORE_RUNNING) {
        return false;
    }
    if (core->stall_cycles != 0) {
        x->machine->state->cpu_tick += core->stall_cycles;
        core->stall_cycles = 0;
        x->recheck = true;
    } else if (arm_preempting_exception(cpu, false) != EXCEPTION_NONE) {
        arm_take_exception(cpu);
        x->recheck = true;
    } else if (!core->thumb) {
        arm_fault(cpu, FAULT_INVSTATE, core->pc);
    } else {
        x->context = arm_context(cpu);
        x->registers[IR_STACK_MARK] = stacks_select(x->machine, core->r[13]);
    }
    return true;
}

static bool stack_mark(const struct machine *m, uint32_t *mark)
{
    const struct executor *x = m->cpu;
    *mark = x->registers[IR_STACK_MARK];
    return !x->recheck;
}

/* Leaves things as the last branch of `prepare` does, unless another has work to do. */
static void keep_stack_mark(struct machine *m, uint32_t mark)
{
    struct cortex_m *cpu = m->cpu;
    struct executor *x = &cpu->executor;
    const struct core_state *core = cpu->core;
    executor_drop_if_stale(x);
    x->context = arm_context(cpu);
    x->registers[IR_STACK_MARK] = mark;
    x->recheck = core->activity != CORE_RUNNING || core->stall_cycles != 0 || !core->thumb ||
                 arm_preempting_exception(cpu, false) != EXCEPTION_NONE;
}

static void jump(struct executor *x, uint32_t target, unsigned kind)
{
    struct cortex_m *cpu = cortex_m_of(x);
    if (arm_is_exception_return(cpu, target, kind)) {
        arm_return_from_exception(cpu, target);
        return;
    }
    cpu->core->pc = target & ~1U;
    if ((target & 1) == 0) {
        cpu->core->thumb = false;
        x->recheck = true;
    }
}

static const uint8_t busiest_registers[] = {R0,     R0 + 1, R0 + 2, R0 + 3,  R0 + 4,
                                            R0 + 5, R0 + 6, R0 + 7, R0 + 12, SP};

static const struct guest thumb_guest = {
    .prepare = prepare,
    .prepare_at_once = arm_prepare_at_once,
    .lift = arm_lift,
    .may_run = arm_may_run,
    .fetch_failed = arm_fetch_failed,
    .load = arm_load,
    .store = arm_store,
    .jump = jump,
    .jump_at_once = arm_jump_at_once,
    .helpers = arm_helpers,
    .trial = &arm_trial,
    .busiest_registers = busiest_registers,
};

static bool create(struct machine *m, enum engine engine, const struct code_memory *code,
                   struct sim_error *error)
{
    struct cortex_m *cpu = calloc(1, sizeof(*cpu));
    if (cpu == NULL) {
        return sim_fail(error, "out of memory");
    }
    m->cpu = cpu;
    cpu->machine = m;
    cpu->device = &m->devices[0];
    cpu->config = cpu->device->config->parameters;
    cpu->core = cpu->device->state;
    cpu->nvic_device = machine_find_device(m, "NVIC");
    cpu->scb_device = machine_find_device(m, "SCB");
    cpu->scb = cpu->scb_device->state;
    cpu->mpu = machine_find_device(m, "MPU")->state;
    cpu->mpu_control = mpu_control_of(cpu->mpu);
    cpu->set_words = 1 + (cpu->config->irq_count + 31U) / 32;
    cpu->semihosting = machine_find_device(m, "SEMIHOSTING");
    return executor_init(&cpu->executor, m, &thumb_guest, engine, code, error);
}

static void destroy(struct machine *m)
{
    struct cortex_m *cpu = m->cpu;
    if (cpu != NULL) {
        executor_release(&cpu->executor);
        free(cpu);
    }
}

static void boot(struct machine *m)
{
    struct cortex_m *cpu = m->cpu;
    struct core_state *core = cpu->core;
    if (m->state->has_boot_address && cpu->config->has_vtor) {
        cpu->scb->VTOR = m->state->boot_address;
    }
    uint32_t stack = 0;
    uint32_t entry = 0;
    arm_read_vector(cpu, 0, &stack);
    arm_read_vector(cpu, 1, &entry);
    core->r[13] = stack & ~3U;
    core->r[14] = UINT32_MAX;
    core->pc = entry & ~1U;
    core->thumb = (entry & 1) != 0;
    /* Translations made with the MPU on were checked against regions that are gone. */
    mpu_doubt_code(cpu, 0, UINT32_MAX);
}

static void enable_unmaskable(struct core_state *core)
{
    static const uint8_t always_enabled[] = {EXCEPTION_NMI, EXCEPTION_HARD_FAULT, EXCEPTION_SVCALL,
                                             EXCEPTION_PENDSV, EXCEPTION_SYSTICK};
    for (size_t i = 0; i < COUNT_OF(always_enabled); i++) {
        set_put(core->enabled, always_enabled[i], true);
    }
}

static void before_restore(struct machine *m)
{
    mpu_before_restore(m->cpu);
}

/* An edited snapshot can hold any value. This leaves every state that a core can reach as it is. */
static void restored(struct machine *m)
{
    struct cortex_m *cpu = m->cpu;
    struct core_state *core = cpu->core;
    core->n &= 1;
    core->z &= 1;
    core->c &= 1;
    core->v &= 1;
    core->q &= 1;
    core->pc &= ~1U;
    /* Compiled code would check too few bytes for an access from an unaligned stack pointer. */
    core->r[13] &= ~3U;
    core->other_sp &= ~3U;
    core->itstate &= arm_is_v6m(cpu) ? 0 : IR_MODE_SEQUENCE;
    core->fpscr &= FPSCR_WRITABLE;
    core->ipsr %= EXCEPTION_COUNT;
    core->stall_cycles = min_u64(core->stall_cycles, MAX_STALL_CYCLES);
    /* The sets have bits for numbers that are no exception. */
    core->pending[0] &= SYSTEM_EXCEPTIONS;
    core->active[0] &= SYSTEM_EXCEPTIONS;
    enable_unmaskable(core);
    mpu_restored(cpu);
    cpu->executor.recheck = true;
}

static inline void drive_line(struct cortex_m *cpu, unsigned exception, bool level)
{
    bool rises = level && !set_has(cpu->core->asserted, exception);
    set_put(cpu->core->asserted, exception, level);
    if (rises) {
        arm_set_pending(cpu, exception);
    }
}

static void irq_changed(struct machine *m, unsigned number, bool level)
{
    if (level) {
        drive_line(m->cpu, EXCEPTION_IRQ0 + number, true);
    } else {
        drive_line(m->cpu, EXCEPTION_IRQ0 + number, false);
    }
}

/* The maps never open more than the MPU allows at ordinary priorities. */
static bool may_access(const struct machine *m, unsigned map, bool write, uint32_t address)
{
    const struct cortex_m *cpu = m->cpu;
    return mpu_allows(cpu, mpu_is_on(cpu, false), map == 0, write ? MPU_WRITE : MPU_READ, address);
}

static int32_t exit_code(const struct machine *m)
{
    const struct cortex_m *cpu = m->cpu;
    return cpu->core->exit_code;
}

static uint32_t pc(const struct machine *m)
{
    const struct cortex_m *cpu = m->cpu;
    return cpu->core->pc;
}

enum {
    BUILT_FOR_V7 = 1 << 10,
    BUILT_FOR_V6M = 1 << 11 | 1 << 12,
    BUILT_FOR_V7EM = 1 << 13,
};

#define CORTEX_M_CPU(title, architectures)                                              \
    {                                                                                   \
        .name = (title), .elf_machine = EM_ARM, .elf_architectures = (architectures),   \
        .create = create, .destroy = destroy, .boot = boot, .restored = restored,       \
        .code_changed = executor_code_changed, .irq_changed = irq_changed,              \
        .may_access = may_access, .activity = activity, .execute = executor_execute,    \
        .find_loop = executor_find_loop, .examine_loop = executor_examine_loop,         \
        .is_handling_fault = arm_is_handling_fault, .explain_fault = arm_explain_fault, \
        .exit_code = exit_code, .pc = pc, .register_name = arm_register_name,           \
        .read_register = arm_read_register, .write_register = arm_write_register,       \
        .disassemble = thumb_disassemble, .stack_mark = stack_mark,                     \
        .keep_stack_mark = keep_stack_mark, .cache_bytes = executor_cache_bytes,        \
        .drop_caches = executor_drop_caches, .before_restore = before_restore,          \
    }

const struct cpu_model cortex_m0_cpu = CORTEX_M_CPU("Cortex-M0", BUILT_FOR_V6M);
const struct cpu_model cortex_m3_cpu = CORTEX_M_CPU("Cortex-M3", BUILT_FOR_V6M | BUILT_FOR_V7);
const struct cpu_model cortex_m4_cpu =
    CORTEX_M_CPU("Cortex-M4", BUILT_FOR_V6M | BUILT_FOR_V7 | BUILT_FOR_V7EM);

static void reset(struct device *dev, enum reset_cause cause)
{
    (void)cause;
    struct core_state *core = dev->state;
    enable_unmaskable(core);
    core->fault_cause = FAULT_NONE;
}

static void input(struct device *dev, unsigned line, uint32_t value)
{
    struct cortex_m *cpu = dev->machine->cpu;
    switch (line) {
    case CORTEX_M_INPUT_SYSTICK:
        arm_set_pending(cpu, EXCEPTION_SYSTICK);
        break;
    case CORTEX_M_INPUT_NMI:
        drive_line(cpu, EXCEPTION_NMI, value != 0);
        break;
    case CORTEX_M_INPUT_EVENT:
        cpu->core->event = true;
        break;
    case CORTEX_M_INPUT_STALL:
        cpu->core->stall_cycles += value;
        break;
    default:
        break;
    }
}

DEVICE_MODEL(
    cortex_m_core, core_state, CORE_STATE, .reset = reset, .input = input,
    .update = arm_system_changed,
    .modelled = "all of the core's Thumb instructions with their cycle counts, exceptions, faults, "
                "lockup, sleep; DSP, floating point and bit-band where the core has them",
    .not_modelled = "pipelines, caches, flash wait states, imprecise bus faults, debug");
