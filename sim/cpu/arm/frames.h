/* An exception's frame, and the steps of entry and return that cannot fail. exceptions.c builds
 * every case from them, and shortcuts.c the usual ones. */
#pragma once

#include "sim/cpu/arm/status.h"

enum {
    FRAME_R0,
    FRAME_R12 = 4,
    FRAME_LR,
    FRAME_PC,
    FRAME_XPSR,
    FRAME_WORDS,

    BASIC_FRAME_BYTES = 0x20,
    EXTENDED_FRAME_BYTES = 0x68,
};

enum {
    EXC_RETURN_BASE = 0xffffffe1,
    EXC_RETURN_PROCESS = 1 << 2,
    EXC_RETURN_THREAD = 1 << 3,
    EXC_RETURN_BASIC_FRAME = 1 << 4,
    /* To a thread, with a basic frame. */
    EXC_RETURN_TO_MAIN = EXC_RETURN_BASE | EXC_RETURN_THREAD | EXC_RETURN_BASIC_FRAME,
    EXC_RETURN_TO_PROCESS = EXC_RETURN_TO_MAIN | EXC_RETURN_PROCESS,
};

/* From the cores' technical reference manuals, with no wait states. */
enum {
    ENTRY_CYCLES_V6M = 16,
    ENTRY_CYCLES_V7M = 12,
    UNSTACKING_CYCLES = 8, /* besides those of the instruction that returns */
    TAIL_CHAIN_CYCLES = 4, /* likewise */
};

static inline unsigned entry_cycles(const struct cortex_m *cpu)
{
    return arm_is_v6m(cpu) ? ENTRY_CYCLES_V6M : ENTRY_CYCLES_V7M;
}

static inline uint32_t frame_bytes(bool extended)
{
    return extended ? EXTENDED_FRAME_BYTES : BASIC_FRAME_BYTES;
}

static inline bool aligns_frame(const struct cortex_m *cpu, bool extended)
{
    return extended || (cpu->scb->CCR & CCR_STKALIGN) != 0;
}

/* EXC_RETURN, for an exception that is taken now. */
static inline uint32_t way_back(const struct core_state *core)
{
    uint32_t exc_return = EXC_RETURN_BASE;
    exc_return |= (core->control & CONTROL_SPSEL) != 0 ? EXC_RETURN_PROCESS : 0;
    exc_return |= core->ipsr == 0 ? EXC_RETURN_THREAD : 0;
    exc_return |= (core->control & CONTROL_FPCA) == 0 ? EXC_RETURN_BASIC_FRAME : 0;
    return exc_return;
}

/* r0 to r3, by words: a wider load would wait for the stores that have just been made. */
static inline void copy_arguments(uint32_t *to, const uint32_t *from)
{
    to[0] = from[0];
    to[1] = from[1];
    to[2] = from[2];
    to[3] = from[3];
}

static inline void fill_frame(const struct cortex_m *cpu, uint32_t frame[FRAME_WORDS],
                              uint32_t xpsr, bool realign)
{
    const struct core_state *core = cpu->core;
    frame[FRAME_XPSR] = xpsr | (realign ? XPSR_REALIGNED : 0);
    copy_arguments(&frame[FRAME_R0], core->r);
    frame[FRAME_R12] = core->r[12];
    frame[FRAME_LR] = core->r[14];
    frame[FRAME_PC] = core->pc;
}

static inline void begin_handler(struct cortex_m *cpu, unsigned exception, uint32_t vector,
                                 uint32_t exc_return)
{
    struct core_state *core = cpu->core;
    set_put(core->pending, exception, false);
    set_put(core->active, exception, true);
    arm_select_stack(cpu, false);
    core->r[14] = exc_return;
    core->pc = vector & ~1U;
    core->thumb = (vector & 1) != 0;
    core->ipsr = exception;
    core->itstate = 0;
    core->control &= ~CONTROL_FPCA;
    core->exclusive = 0;
    core->event = true;
}

static inline void begin_return(struct cortex_m *cpu)
{
    struct core_state *core = cpu->core;
    cpu->machine->watch.changed = true;
    cpu->machine->attention |= cpu->machine->run.looks_ahead;
    cpu->executor.recheck = true;
    core->exclusive = 0;
    core->event = true;
}

static inline bool has_extended_frame(const struct cortex_m *cpu, uint32_t exc_return)
{
    return cpu->config->has_fpu && (exc_return & EXC_RETURN_BASIC_FRAME) == 0;
}

static inline uint32_t exception_in_frame(const struct cortex_m *cpu,
                                          const uint32_t frame[FRAME_WORDS])
{
    return frame[FRAME_XPSR] & (arm_is_v6m(cpu) ? 0x3f : XPSR_IPSR);
}

/* From the stack that is selected. */
static inline void pop_registers(struct cortex_m *cpu, const uint32_t frame[FRAME_WORDS],
                                 bool extended)
{
    struct core_state *core = cpu->core;
    bool realigned = (frame[FRAME_XPSR] & XPSR_REALIGNED) != 0 && aligns_frame(cpu, extended);
    copy_arguments(core->r, &frame[FRAME_R0]);
    core->r[12] = frame[FRAME_R12];
    core->r[13] = (core->r[13] + frame_bytes(extended)) | (realigned ? 4 : 0);
    core->r[14] = frame[FRAME_LR];
    core->pc = frame[FRAME_PC] & ~1U;
}

static inline void resume_from(struct cortex_m *cpu, const uint32_t frame[FRAME_WORDS],
                               bool process, bool extended)
{
    struct core_state *core = cpu->core;
    arm_select_stack(cpu, process);
    pop_registers(cpu, frame, extended);
    core->ipsr = exception_in_frame(cpu, frame);
    core->control = (core->control & ~CONTROL_FPCA) | (extended ? CONTROL_FPCA : 0);
    arm_set_xpsr(cpu, frame[FRAME_XPSR]);
}
