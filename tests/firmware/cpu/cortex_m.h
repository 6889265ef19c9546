/* The core's registers and exception frame, from the architecture manuals, for test firmware. */
#pragma once

#include "runtime.h"

#define ARMV7M (__ARM_ARCH >= 7)
#ifdef __ARM_FP
#define HAS_FPU 1
#else
#define HAS_FPU 0
#endif

#define SYST_CSR REG32(0xe000e010)
#define SYST_RVR REG32(0xe000e014)
#define SYST_CVR REG32(0xe000e018)
#define NVIC_ISER REG32(0xe000e100)
#define NVIC_ICER REG32(0xe000e180)
#define NVIC_ISPR REG32(0xe000e200)
#define NVIC_ICPR REG32(0xe000e280)
#define NVIC_IABR REG32(0xe000e300)
#define NVIC_IPR0 REG32(0xe000e400)
#define ICSR REG32(0xe000ed04)
#define VTOR REG32(0xe000ed08)
#define AIRCR REG32(0xe000ed0c)
#define SCR REG32(0xe000ed10)
#define CCR REG32(0xe000ed14)
#define SHPR1 REG32(0xe000ed18)
#define SHPR2 REG32(0xe000ed1c)
#define SHPR3 REG32(0xe000ed20)
#define SHCSR REG32(0xe000ed24)
#define CFSR REG32(0xe000ed28)
#define HFSR REG32(0xe000ed2c)
#define MMFAR REG32(0xe000ed34)
#define BFAR REG32(0xe000ed38)
#define CPACR REG32(0xe000ed88)
#define MPU_TYPE REG32(0xe000ed90)
#define MPU_CTRL REG32(0xe000ed94)
#define MPU_RNR REG32(0xe000ed98)
#define MPU_RBAR REG32(0xe000ed9c)
#define MPU_RASR REG32(0xe000eda0)
#define DEMCR REG32(0xe000edfc)
#define STIR REG32(0xe000ef00)
#define FPCCR REG32(0xe000ef34)
#define FPCAR REG32(0xe000ef38)
#define FPDSCR REG32(0xe000ef3c)
#define DWT_CTRL REG32(0xe0001000)
#define DWT_CYCCNT REG32(0xe0001004)

#define BIT(number) (1U << (number))

#define SYST_CSR_ENABLE BIT(0)
#define SYST_CSR_TICKINT BIT(1)
#define SYST_CSR_CLKSOURCE BIT(2)
#define ICSR_VECTACTIVE 0x1ffU
#define ICSR_RETTOBASE BIT(11)
#define ICSR_VECTPENDING(number) ((uint32_t)(number) << 12)
#define ICSR_ISRPENDING BIT(22)
#define ICSR_PENDSTCLR BIT(25)
#define ICSR_PENDSTSET BIT(26)
#define ICSR_PENDSVCLR BIT(27)
#define ICSR_PENDSVSET BIT(28)
#define ICSR_NMIPENDSET BIT(31)
#define AIRCR_SYSRESETREQ BIT(2)
#define AIRCR_PRIGROUP(value) ((uint32_t)(value) << 8)
#define AIRCR_KEY 0x05fa0000U
#define AIRCR_KEY_AS_READ 0xfa050000U
#define SCR_SLEEPONEXIT BIT(1)
#define SCR_SEVONPEND BIT(4)
#define CCR_NONBASETHRDENA BIT(0)
#define CCR_USERSETMPEND BIT(1)
#define CCR_UNALIGN_TRP BIT(3)
#define CCR_DIV_0_TRP BIT(4)
#define CCR_BFHFNMIGN BIT(8)
#define CCR_STKALIGN BIT(9)
#define SHCSR_MEMFAULTACT BIT(0)
#define SHCSR_BUSFAULTACT BIT(1)
#define SHCSR_USGFAULTACT BIT(3)
#define SHCSR_SVCALLACT BIT(7)
#define SHCSR_PENDSVACT BIT(10)
#define SHCSR_SYSTICKACT BIT(11)
#define SHCSR_USGFAULTPENDED BIT(12)
#define SHCSR_MEMFAULTPENDED BIT(13)
#define SHCSR_BUSFAULTPENDED BIT(14)
#define SHCSR_SVCALLPENDED BIT(15)
#define SHCSR_FAULTS_ENABLED (BIT(16) | BIT(17) | BIT(18))
#define CFSR_IACCVIOL BIT(0)
#define CFSR_DACCVIOL BIT(1)
#define CFSR_MUNSTKERR BIT(3)
#define CFSR_MSTKERR BIT(4)
#define CFSR_MLSPERR BIT(5)
#define CFSR_MMARVALID BIT(7)
#define CFSR_IBUSERR BIT(8)
#define CFSR_PRECISERR BIT(9)
#define CFSR_IMPRECISERR BIT(10)
#define CFSR_UNSTKERR BIT(11)
#define CFSR_STKERR BIT(12)
#define CFSR_LSPERR BIT(13)
#define CFSR_BFARVALID BIT(15)
#define CFSR_UNDEFINSTR BIT(16)
#define CFSR_INVSTATE BIT(17)
#define CFSR_INVPC BIT(18)
#define CFSR_NOCP BIT(19)
#define CFSR_UNALIGNED BIT(24)
#define CFSR_DIVBYZERO BIT(25)
#define HFSR_VECTTBL BIT(1)
#define HFSR_FORCED BIT(30)
#define HFSR_DEBUGEVT BIT(31)
#define CPACR_FPU_PRIVILEGED (5U << 20)
#define CPACR_FPU_FULL (15U << 20)
#define MPU_CTRL_ENABLE BIT(0)
#define MPU_CTRL_HFNMIENA BIT(1)
#define MPU_CTRL_PRIVDEFENA BIT(2)
#define MPU_RBAR_VALID BIT(4)
#define MPU_RASR_ENABLE BIT(0)
#define MPU_RASR_SIZE(log2_bytes) (((uint32_t)(log2_bytes)-1) << 1)
#define MPU_RASR_SRD(subregions) ((uint32_t)(subregions) << 8)
#define MPU_RASR_AP(value) ((uint32_t)(value) << 24)
#define MPU_RASR_XN BIT(28)
#define DEMCR_TRCENA BIT(24)
#define DWT_CTRL_CYCCNTENA BIT(0)
#define FPCCR_LSPACT BIT(0)
#define FPCCR_USER BIT(1)
#define FPCCR_THREAD BIT(3)
#define FPCCR_HFRDY BIT(4)
#define FPCCR_MMRDY BIT(5)
#define FPCCR_BFRDY BIT(6)
#define FPCCR_LSPEN BIT(30)
#define FPCCR_ASPEN BIT(31)
#define CONTROL_NPRIV BIT(0)
#define CONTROL_SPSEL BIT(1)
#define CONTROL_FPCA BIT(2)
#define XPSR_EXCEPTION 0x1ffU
#define XPSR_REALIGNED BIT(9)
#define XPSR_THUMB BIT(24)
#define XPSR_IT 0x0600fc00U
#define XPSR_V BIT(28)
#define XPSR_C BIT(29)
#define XPSR_Z BIT(30)
#define XPSR_N BIT(31)
#define XPSR_NZCV (XPSR_N | XPSR_Z | XPSR_C | XPSR_V)
#define EXC_RETURN_HANDLER 0xfffffff1U
#define EXC_RETURN_MAIN 0xfffffff9U
#define EXC_RETURN_PROCESS 0xfffffffdU
#define EXC_RETURN_BASIC_FRAME BIT(4)

enum exception {
    THREAD = 0,
    NMI = 2,
    HARD_FAULT,
    MEM_MANAGE,
    BUS_FAULT,
    USAGE_FAULT,
    SV_CALL = 11,
    PEND_SV = 14,
    SYS_TICK,
    IRQ0,
    IRQ1,
    IRQ2,
    IRQ3,
};

enum access_permission {
    AP_NONE,
    AP_PRIVILEGED,
    AP_USER_READS,
    AP_FULL,
    AP_PRIVILEGED_READS = 5,
    AP_READ_ONLY,
    AP_READ_ONLY_TOO,
};

struct frame {
    uint32_t r[4];
    uint32_t r12;
    uint32_t lr;
    uint32_t pc;
    uint32_t xpsr;
    /* Only in an extended frame. */
    uint32_t s[16];
    uint32_t fpscr;
};

enum {
    BASIC_FRAME_BYTES = 0x20,
    EXTENDED_FRAME_BYTES = 0x68,
};

/* GCC reads inline assembly for ARMv6-M in the older syntax unless it is told. */
#define ASM(...) __asm__ volatile(".syntax unified\n" __VA_ARGS__)

#define MRS(name)                           \
    ({                                      \
        uint32_t mrs_;                      \
        ASM("mrs %0, " #name : "=r"(mrs_)); \
        mrs_;                               \
    })
#define MSR(name, value) ASM("msr " #name ", %0\n isb" ::"r"(value) : "memory", "cc")

/* Lets a write to a system register take effect before the next instruction. */
static inline void barrier(void)
{
    ASM("dsb\n isb" ::: "memory");
}

/* Defines the handler `name`, which calls uint32_t function(struct frame *, uint32_t exc_return)
 * and returns from the exception with the result. */
#define FRAME_HANDLER(name, function)                     \
    __attribute__((naked)) void name(void)                \
    {                                                     \
        ASM("mov r1, lr\n"                                \
            "mrs r0, msp\n"                               \
            "lsls r2, r1, #30\n" /* bit 2 to the carry */ \
            "bcc 1f\n"                                    \
            "mrs r0, psp\n"                               \
            "1: bl " #function "\n"                       \
            "bx r0");                                     \
    }

/* Makes the exception return to the instruction after the one that it struck. */
static inline void frame_step_over(struct frame *frame)
{
    enum {
        FIRST_WIDE_OPCODE = 0xe800
    };
    frame->pc += REG16(frame->pc) >= FIRST_WIDE_OPCODE ? 4 : 2;
    uint32_t it = (frame->xpsr >> 25 & 3) | (frame->xpsr >> 8 & 0xfc);
    it = (it & 7) == 0 ? 0 : (it & 0xe0) | (it << 1 & 0x1f);
    frame->xpsr = (frame->xpsr & ~XPSR_IT) | (it & 3) << 25 | (it & 0xfc) << 8;
}
