/* Instructions take the cycles that the cores' technical reference manuals give. Where a manual
 * gives a range, which depends on the pipeline, any value within it passes. */
#include "probe.h"

#if ARMV7M
#define NOW() DWT_CYCCNT
#else
#include "nrf_timer.h"
#define NOW() timer_now()
#endif

enum {
    REPEATS = 8
};

static _Alignas(8) uint32_t words[4 * REPEATS];

/* r0 points at RAM, r1 is 7, r2 is large, and Z is clear. */
#define ELAPSED(text)                                        \
    ({                                                       \
        uint32_t start = NOW();                              \
        ASM("mov r0, %0\n movs r1, #7\n lsls r2, r1, #28\n"  \
            ".rept %c1\n" text "\n .endr" ::"l"(words),      \
            "i"(REPEATS)                                     \
            : "r0", "r1", "r2", "r3", "lr", "cc", "memory"); \
        NOW() - start;                                       \
    })

/* The compiler may put an instruction more or less between the two readings. */
#define CYCLES(text) ((ELAPSED(text) - overhead + REPEATS / 2) / REPEATS)
#define EXPECT_CYCLES(text, low, high) probe_expect(__LINE__, text, CYCLES(text), low, high)
/* The Cortex-M0's count, then the range of the Cortex-M3 and M4. */
#if ARMV7M
#define EXPECT_BY_CORE(text, m0, low, high) EXPECT_CYCLES(text, low, high)
#else
#define EXPECT_BY_CORE(text, m0, low, high) EXPECT_CYCLES(text, m0, m0)
#endif

static uint32_t overhead;

static void common_instructions(void)
{
    EXPECT_BY_CORE("adds r3, r1, r2", 1, 1, 1);
    EXPECT_BY_CORE("lsls r3, r1", 1, 1, 1);
    EXPECT_BY_CORE("mov r3, r8", 1, 1, 1);
    EXPECT_BY_CORE("nop", 1, 1, 1);
    EXPECT_BY_CORE("muls r3, r1", 1, 1, 1);
    EXPECT_BY_CORE("ldr r3, [r0]\n adds r3, r3", 3, 3, 3);
    EXPECT_BY_CORE("ldrb r3, [r0, r1]", 2, 1, 2);
    EXPECT_BY_CORE("str r3, [r0]", 2, 1, 2);
    EXPECT_BY_CORE("ldm r0!, {r1-r3}", 4, 4, 4);
    EXPECT_BY_CORE("stm r0!, {r1-r3}", 4, 4, 4);
    EXPECT_BY_CORE("push {r1, r2}\n pop {r1, r2}", 6, 6, 6);
    EXPECT_BY_CORE("mrs r3, primask", 4, 1, 2);
    EXPECT_BY_CORE("cpsie i", 1, 1, 2);
    EXPECT_BY_CORE("isb", 4, 2, 4);
}

static void branches(void)
{
    EXPECT_BY_CORE("beq 1f\n 1:", 1, 1, 1);
    EXPECT_BY_CORE("bne 1f\n nop\n 1:", 3, 2, 4);
    EXPECT_BY_CORE("b 1f\n nop\n 1:", 3, 2, 4);
    EXPECT_BY_CORE("bl 1f\n nop\n 1:", 4, 2, 4);
    EXPECT_BY_CORE("bl 1f\n b 2f\n 1: bx lr\n 2:", 10, 6, 12);
    /* The loop of Nordic's nrf_delay_us and its like: 7 turns. */
    EXPECT_BY_CORE("movs r3, r1\n 1: subs r3, #1\n bne 1b", 27, 21, 33);
}

#if ARMV7M
static void wide_instructions(void)
{
    EXPECT_CYCLES("add r3, r1, r2, lsl #3", 1, 1);
    EXPECT_CYCLES("ubfx r3, r2, #4, #9", 1, 1);
    EXPECT_CYCLES("ldrd r2, r3, [r0]", 3, 3);
    EXPECT_CYCLES("ldrex r3, [r0]", 2, 2);
    EXPECT_CYCLES("udiv r3, r1, r2", 2, 12);
    EXPECT_CYCLES("sdiv r3, r2, r1", 2, 12);
    /* IT may be folded, and an instruction that fails its condition takes one cycle. */
    EXPECT_CYCLES("it eq\n ldmeq r0, {r1-r3}", 1, 2);
#if HAS_FPU
    EXPECT_CYCLES("mla r3, r1, r2, r3", 1, 2);
    EXPECT_CYCLES("umull r3, lr, r1, r2", 1, 1);
    EXPECT_CYCLES("smlad r3, r1, r2, r3", 1, 1);
    EXPECT_CYCLES("qadd16 r3, r1, r2", 1, 1);
    ASM("vmov s1, s2");
    EXPECT_CYCLES("vadd.f32 s0, s1, s2", 1, 1);
    EXPECT_CYCLES("vmul.f32 s0, s1, s2", 1, 1);
    EXPECT_CYCLES("vfma.f32 s0, s1, s2", 3, 3);
    EXPECT_CYCLES("vdiv.f32 s0, s1, s2", 14, 14);
    EXPECT_CYCLES("vsqrt.f32 s0, s1", 14, 14);
    EXPECT_CYCLES("vldr s0, [r0]", 2, 2);
    EXPECT_CYCLES("vldm r0, {s0-s3}", 5, 5);
#else
    EXPECT_CYCLES("mla r3, r1, r2, r3", 2, 2);
    EXPECT_CYCLES("umull r3, lr, r1, r2", 3, 5);
    EXPECT_CYCLES("smlal r3, lr, r1, r2", 4, 7);
#endif
}
#endif

/* The probe's handlers are too long to time. */
#define EMPTY_IRQ 5
IRQ_HANDLER(EMPTY_IRQ)
{
}

static void interrupt_entry_and_return(void)
{
    nvic_enable(EMPTY_IRQ);
#define PEND(bits) "ldr r3, =0xe000e200\n movs r1, #" #bits "\n str r1, [r3]\n b 1f\n .ltorg\n 1:"
    uint32_t without = CYCLES(PEND(0));
    /* Entry takes 16 or 12 cycles, and return from 10 up to about as many. */
    EXPECT_RANGE(CYCLES(PEND(32)) - without, ARMV7M ? 22 : 26, ARMV7M ? 25 : 32);
}

int main(void)
{
#if ARMV7M
    DEMCR |= DEMCR_TRCENA;
    DWT_CTRL |= DWT_CTRL_CYCCNTENA;
#else
    timer_start(UINT32_MAX);
#endif
    overhead = ELAPSED("");
    RUN(common_instructions);
    RUN(branches);
#if ARMV7M
    RUN(wide_instructions);
#endif
    RUN(interrupt_entry_and_return);
    return probe_verdict();
}
