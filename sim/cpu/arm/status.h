/* The program status, the choice of stack and the context: what every exception reads and writes,
 * and so is inline. */
#pragma once

#include "sim/cpu/arm/mpu.h"
#include "sim/cpu/arm/scb.h"
#include "sim/cpu/ir/float32.h"

#define LOW_BIT_OF_BYTES 0x01010101U

static inline uint32_t arm_flags(const struct core_state *core)
{
    return (((core->n * 2 + core->z) * 2 + core->c) * 2 + core->v) << 28;
}

static inline uint32_t arm_apsr(const struct core_state *core)
{
    const uint32_t gather = 0x01020408; /* moves bit 8n to bit 24 + n */
    uint32_t value = arm_flags(core);
    if (UNLIKELY((core->q | core->ge) != 0)) {
        value |= core->q << 27 | ((core->ge & LOW_BIT_OF_BYTES) * gather >> 8 & XPSR_GE);
    }
    return value;
}

static inline uint32_t arm_xpsr(const struct cortex_m *cpu)
{
    const struct core_state *core = cpu->core;
    uint32_t value = arm_apsr(core) | (core->thumb ? XPSR_T : 0) | core->ipsr;
    if (UNLIKELY(core->itstate != 0)) {
        value |= (core->itstate & 3) << 25 | (core->itstate & 0xfc) << 8;
    }
    return value;
}

static inline void arm_set_flags(struct core_state *core, uint32_t value)
{
    core->n = value >> 31;
    core->z = value >> 30 & 1;
    core->c = value >> 29 & 1;
    core->v = value >> 28 & 1;
}

/* Sets the parts of APSR that `mask` names: XPSR_NZCVQ, XPSR_GE or both. */
static inline void arm_set_apsr(struct cortex_m *cpu, uint32_t value, uint32_t mask)
{
    const uint32_t scatter = 0x00204081; /* moves bit n to bit 8n */
    struct core_state *core = cpu->core;
    if ((mask & XPSR_NZCVQ) != 0) {
        arm_set_flags(core, value);
        core->q = arm_is_v6m(cpu) ? 0 : value >> 27 & 1;
    }
    if ((mask & XPSR_GE) != 0 && cpu->config->architecture == ARM_V7EM) {
        core->ge = (field_get(value, XPSR_GE) * scatter & LOW_BIT_OF_BYTES) * 0xff;
    }
}

/* Sets APSR and EPSR. */
static inline void arm_set_xpsr(struct cortex_m *cpu, uint32_t value)
{
    const uint32_t rare_bits = 0x0e0ffc00; /* Q, GE and IT */
    struct core_state *core = cpu->core;
    core->thumb = (value & XPSR_T) != 0;
    core->itstate = 0;
    if (UNLIKELY(((value & rare_bits) | core->q | core->ge) != 0)) {
        uint32_t itstate = (value >> 25 & 3) | (value >> 8 & 0xfc);
        /* With no mask these bits would continue a multiple load or store; here those restart. */
        core->itstate = (itstate & 0xf) == 0 || arm_is_v6m(cpu) ? 0 : itstate;
        arm_set_apsr(cpu, value, XPSR_NZCVQ | XPSR_GE);
    } else {
        arm_set_flags(core, value);
    }
}

static inline uint32_t *arm_stack_pointer(const struct cortex_m *cpu, bool process)
{
    bool is_current = process == ((cpu->core->control & CONTROL_SPSEL) != 0);
    return is_current ? &cpu->core->r[13] : &cpu->core->other_sp;
}

static inline void arm_select_stack(struct cortex_m *cpu, bool process)
{
    struct core_state *core = cpu->core;
    if (process != ((core->control & CONTROL_SPSEL) != 0)) {
        uint32_t sp = core->r[13];
        core->r[13] = core->other_sp;
        core->other_sp = sp;
        core->control ^= CONTROL_SPSEL;
    }
}

/* A core without VTOR that boots an application alone gets its interrupts forwarded, as the
 * missing bootloader would. */
static inline uint32_t arm_vector_table(const struct cortex_m *cpu)
{
    const struct machine_state *state = cpu->machine->state;
    return !cpu->config->has_vtor && state->has_boot_address ? state->boot_address : cpu->scb->VTOR;
}

/* An FP instruction must first start a context, as it must in every handler. */
static inline bool arm_fpu_needs_context(const struct cortex_m *cpu)
{
    return (cpu->core->control & CONTROL_FPCA) == 0 && (cpu->scb->FPCCR & FPCCR_ASPEN) != 0;
}

/* The access map of those with, or without, privilege. */
static inline unsigned arm_map(const struct cortex_m *cpu, bool privileged)
{
    return !privileged && mpu_is_on(cpu, false);
}

/* True only if the context of privileged code is IR_MODE_VALID and no more. */
static inline bool arm_context_is_bare(const struct cortex_m *cpu)
{
    return !mpu_is_on(cpu, false) && (cpu->scb->CCR & (CCR_UNALIGN_TRP | CCR_DIV_0_TRP)) == 0 &&
           (arm_fpu_needs_context(cpu) || (cpu->scb->CPACR & CPACR_CP10) == 0);
}

/* The executor's `context`. */
static IN_LINE uint32_t arm_context(const struct cortex_m *cpu)
{
    uint32_t mode = IR_MODE_VALID;
    bool privileged = arm_is_privileged(cpu);
    mode |= privileged ? 0 : MODE_UNPRIVILEGED;
    if (mpu_is_on(cpu, false) && mpu_is_on(cpu, arm_is_above_faults(cpu))) {
        mode |= privileged ? MODE_MPU : MODE_MPU | IR_MODE_SECOND_MAP;
    }
    if ((cpu->scb->CCR & (CCR_UNALIGN_TRP | CCR_DIV_0_TRP)) != 0) {
        mode |= (cpu->scb->CCR & CCR_UNALIGN_TRP) != 0 ? MODE_TRAP_UNALIGNED : 0;
        mode |= (cpu->scb->CCR & CCR_DIV_0_TRP) != 0 ? MODE_TRAP_DIVISION : 0;
    }
    if (!arm_fpu_needs_context(cpu) && (cpu->scb->CPACR & CPACR_CP10) != 0 &&
        arm_fpu_is_ready(cpu)) {
        bool plain = (cpu->core->fpscr & (FLOAT_ROUNDING | FLOAT_FLUSH_TO_ZERO)) == 0;
        mode |= plain ? MODE_FPU_READY | IR_MODE_HOST_FLOAT : MODE_FPU_READY;
    }
    return mode;
}
