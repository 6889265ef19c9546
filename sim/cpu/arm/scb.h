/* The state of the system control block, which the rest of the core consults. */
#pragma once

#include "sim/core/device.h"

enum {
    ICSR_PENDSVSET = 1 << 28,

    AIRCR_PRIGROUP = 7 << 8,

    SCR_SLEEPONEXIT = 1 << 1,
    SCR_SLEEPDEEP = 1 << 2,
    SCR_SEVONPEND = 1 << 4,

    CCR_NONBASETHRDENA = 1 << 0,
    CCR_USERSETMPEND = 1 << 1,
    CCR_UNALIGN_TRP = 1 << 3,
    CCR_DIV_0_TRP = 1 << 4,
    CCR_BFHFNMIGN = 1 << 8,
    CCR_STKALIGN = 1 << 9,

    CFSR_MMARVALID = 1 << 7,
    CFSR_BFARVALID = 1 << 15,

    HFSR_VECTTBL = 1 << 1,
    HFSR_FORCED = 1 << 30,
    HFSR_DEBUGEVT = 0x80000000,

    DFSR_BKPT = 1 << 1,

    CPACR_CP10 = 3 << 20,
    CPACR_CP11 = 3 << 22,

    FPCCR_LSPACT = 1 << 0,
    FPCCR_USER = 1 << 1,
    FPCCR_THREAD = 1 << 3,
    FPCCR_HFRDY = 1 << 4,
    FPCCR_MMRDY = 1 << 5,
    FPCCR_BFRDY = 1 << 6,
    FPCCR_MONRDY = 1 << 8,
    FPCCR_LSPEN = 1 << 30,
    FPCCR_ASPEN = 0x80000000,
    FPCCR_CONTEXT = 0x17b, /* what exception entry records */
};

#define SCB_ICSR_ADDRESS 0xe000ed04U
#define SCB_STIR_ADDRESS 0xe000ef00U

/* Where a core lacks a register, its `written` hook takes the write back. */
#define SCB_STATE(REG, REGS, VAR, VARS)                                                          \
    REG(ICTR, 0x004, .peek = peek_ictr)                                                          \
    REG(ACTLR, 0x008, .rw = 0x307, .written = keep_on_v7m)                                       \
    REG(CPUID, 0xd00, .peek = peek_cpuid)                                                        \
    REG(ICSR, 0xd04, .peek = peek_icsr, .written = write_icsr, .outside = true)                  \
    REG(VTOR, 0xd08, .rw = 0xffffff80, .written = write_vtor)                                    \
    REG(AIRCR, 0xd0c, .reset = 0xfa050000, .written = write_aircr)                               \
    REG(SCR, 0xd10, .rw = SCR_SLEEPONEXIT | SCR_SLEEPDEEP | SCR_SEVONPEND)                       \
    REG(CCR, 0xd14, .reset = CCR_STKALIGN, .rw = 0x31b, .written = keep_on_v7m)                  \
    REGS(SHPR, 0xd18, 3, .peek = peek_shpr, .written = write_shpr)                               \
    REG(SHCSR, 0xd24, .peek = peek_shcsr, .written = write_shcsr)                                \
    REG(CFSR, 0xd28, .w1c = 0xffffffff)                                                          \
    REG(HFSR, 0xd2c, .w1c = HFSR_VECTTBL | HFSR_FORCED | HFSR_DEBUGEVT)                          \
    REG(DFSR, 0xd30, .w1c = 0x1f)                                                                \
    REG(MMFAR, 0xd34, .rw = 0xffffffff, .written = keep_on_v7m)                                  \
    REG(BFAR, 0xd38, .rw = 0xffffffff, .written = keep_on_v7m)                                   \
    REG(AFSR, 0xd3c, .w1c = 0xffffffff)                                                          \
    REGS(ID, 0xd40, 13, .peek = peek_id)                                                         \
    REG(CPACR, 0xd88, .rw = CPACR_CP10 | CPACR_CP11, .written = keep_with_fpu)                   \
    REG(STIR, 0xf00, .written = write_stir)                                                      \
    REG(FPCCR, 0xf34, .rw = FPCCR_ASPEN | FPCCR_LSPEN | FPCCR_CONTEXT, .written = keep_with_fpu) \
    REG(FPCAR, 0xf38, .rw = 0xfffffff8, .written = keep_with_fpu)                                \
    REG(FPDSCR, 0xf3c, .rw = 0x07c00000, .written = keep_with_fpu)                               \
    REGS(MVFR, 0xf40, 3, .peek = peek_mvfr)
DEVICE_STATE(scb_state, SCB_STATE);
