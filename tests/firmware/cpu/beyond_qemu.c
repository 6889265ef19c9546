/* What the manuals require but QEMU leaves out or does otherwise, so that there is no log to
 * compare: widths of registers, and some of the rarer faults. */
#include "probe.h"

#if ARMV7M
#define PRIORITY_BITS 4
#define IRQ_COUNT 82
#define RAM_END 0x20020000U
#else
#define PRIORITY_BITS 2
#define IRQ_COUNT 32
#define RAM_END 0x20004000U
#endif

static volatile uint32_t target;

static void unimplemented_bits_read_as_zero(void)
{
    uint32_t implemented = (0xff00U >> PRIORITY_BITS) & 0xff;
    NVIC_IPR0 = UINT32_MAX;
    SHPR2 = UINT32_MAX;
    SHPR3 = 0xffff0000;
    EXPECT(NVIC_IPR0, implemented * 0x01010101);
    EXPECT(SHPR2, implemented << 24);
    EXPECT(SHPR3, implemented * 0x01010000);
    (&NVIC_ISER)[IRQ_COUNT / 32] = UINT32_MAX;
    EXPECT((&NVIC_ISER)[IRQ_COUNT / 32], BIT(IRQ_COUNT % 32) - 1);
    MSR(psp, 0x20001003);
    EXPECT(MRS(psp), 0x20001000);
#if ARMV7M
    MSR(basepri, 0xff);
    EXPECT(MRS(basepri), implemented);
    /* What is left of this is 0, which masks nothing. */
    MSR(basepri, ~implemented);
    make_pending(IRQ0);
    EXPECT_TRACE("16()");
#else
    CCR = 0;
    VTOR = 0x20000000;
    EXPECT(CCR, CCR_STKALIGN | CCR_UNALIGN_TRP);
    EXPECT(VTOR, 0);
    uint32_t apsr = UINT32_MAX;
    ASM("msr apsr_nzcvq, %0\n mrs %0, apsr" : "+l"(apsr)::"cc");
    EXPECT(apsr, XPSR_NZCV);
#endif
}

static void call_target(void)
{
    ((void (*)(void))(target | 1))();
}

static void device_and_system_regions_are_not_executable(void)
{
    static const uint32_t addresses[] = {0x40000000, 0xe000e000, EXC_RETURN_MAIN & ~1U};
    for (unsigned i = 0; i < 3; i++) {
        target = addresses[i];
        attempt(call_target);
        EXPECT_FAULT(MEM_MANAGE, CFSR_IACCVIOL);
        EXPECT(fault.pc, target);
    }
}

static void load_multiple_off_the_end_of_ram(void)
{

    uint32_t end = RAM_END;
    /* The base is in the list, and has to survive for the instruction to be tried again. */
    register uint32_t base __asm__("r0") = end - 8;
    ASM("ldm r0, {r0, r1, r2}" : "+l"(base)::"r1", "r2", "memory");
    uint32_t base_after = base;
    EXPECT_FAULT(BUS_FAULT, CFSR_PRECISERR | CFSR_BFARVALID);
    EXPECT(base_after, end - 8);
    EXPECT(fault.bfar, ARMV7M ? end : 0);
}

#if ARMV7M
static void breakpoint_is_a_debug_event(void)
{
    STRIKE("bkpt #1", 0);
    EXPECT(fault.hfsr, HFSR_DEBUGEVT);
}

static void bfhfnmign_ignores_bus_errors_at_negative_priority(void)
{
    CCR |= CCR_BFHFNMIGN;
    MSR(faultmask, 1);
    STRIKE("ldr r0, [%[x]]", UNMAPPED);
    MSR(faultmask, 0);
    EXPECT_NO_FAULT();
    /* That is how firmware probes for memory. */
    EXPECT(CFSR, CFSR_PRECISERR | CFSR_BFARVALID);
    CFSR = UINT32_MAX;
    STRIKE("ldr r0, [%[x]]", UNMAPPED);
    EXPECT_FAULT(BUS_FAULT, CFSR_PRECISERR | CFSR_BFARVALID);
}

static _Alignas(64) volatile uint16_t halfwords[32];

static void protect_second_half(uint32_t attributes)
{
    MPU_RBAR = (uint32_t)&halfwords[16] | MPU_RBAR_VALID;
    MPU_RASR = attributes | MPU_RASR_SIZE(5) | MPU_RASR_ENABLE;
    MPU_CTRL = MPU_CTRL_ENABLE | MPU_CTRL_PRIVDEFENA;
    barrier();
}

static void code_that_runs_into_a_region(void)
{
    enum {
        ADDS_R0_1 = 0x3001,
        BX_LR = 0x4770,
        HOT = 300,
    };
    for (unsigned i = 0; i < 32; i++) {
        halfwords[i] = i < 24 ? ADDS_R0_1 : BX_LR;
    }
    target = (uint32_t)halfwords;
    protect_second_half(MPU_RASR_AP(AP_FULL));
    for (unsigned i = 0; i < HOT; i++) {
        call_target();
    }
    protect_second_half(MPU_RASR_AP(AP_FULL) | MPU_RASR_XN);
    attempt(call_target);
    EXPECT_FAULT(MEM_MANAGE, CFSR_IACCVIOL);
    EXPECT(fault.pc, &halfwords[16]);
}

static void unaligned_access_that_runs_into_a_region(void)
{
    protect_second_half(0);
    STRIKE("ldr r0, [%[x], #28]\n str r0, [%[x], #28]", halfwords);
    EXPECT_NO_FAULT();
    STRIKE("ldr r0, [%[x], #29]", halfwords);
    EXPECT_FAULT(MEM_MANAGE, CFSR_DACCVIOL | CFSR_MMARVALID);
    STRIKE("strh r0, [%[x], #31]", halfwords);
    EXPECT_FAULT(MEM_MANAGE, CFSR_DACCVIOL | CFSR_MMARVALID);
    /* QEMU 10 lets this one through. */
    STRIKE("strd r0, r1, [%[x], #28]", halfwords);
    EXPECT_FAULT(MEM_MANAGE, CFSR_DACCVIOL | CFSR_MMARVALID);
    EXPECT(fault.mmfar, &halfwords[16]);
}

static void withdraw_interrupt(struct frame *frame)
{
    (void)frame;
    nvic_clear_pending(16);
}

/* The table is put so near the end of RAM that interrupt 16 has no vector. */
static void take_interrupt_without_a_vector(void)
{
    enum {
        TABLE_WORDS = 32
    };

    volatile uint32_t *table = (uint32_t *)(RAM_END - 4 * TABLE_WORDS);
    /* The table may lie over the callers' stack; the second half keeps this function below it. */
    volatile uint32_t saved[2 * TABLE_WORDS];
    for (unsigned i = 0; i < TABLE_WORDS; i++) {
        saved[i] = table[i];
        table[i] = (uint32_t)runtime_vectors[i];
    }
    VTOR = (uint32_t)table;
    nvic_enable(16);
    nvic_set_pending(16);
    VTOR = (uint32_t)runtime_vectors;
    for (unsigned i = 0; i < TABLE_WORDS; i++) {
        table[i] = saved[i];
    }
}

static void vector_cannot_be_read(void)
{
    hooks[HARD_FAULT] = withdraw_interrupt;
    take_interrupt_without_a_vector();
    EXPECT_TRACE("3()");
    EXPECT(fault.hfsr, HFSR_VECTTBL);
    EXPECT(NVIC_IABR, 0);
}
#endif

#if HAS_FPU /* the STM32F407 */
#define RCC_APB1ENR 0x40023840U
#define TIM2_SR 0x40000010U
#define TIM2_EGR 0x40000014U
#define TIM2_ARR 0x4000002cU
#define PERIPHERAL_BIT(address, bit) REG32(0x42000000 + ((address)-0x40000000) * 32 + (bit)*4)

static void bit_band_writes_have_side_effects(void)
{
    PERIPHERAL_BIT(RCC_APB1ENR, 0) = 1; /* TIM2EN */
    EXPECT(REG32(RCC_APB1ENR), 1);
    PERIPHERAL_BIT(TIM2_ARR, 17) = 0;
    EXPECT(REG32(TIM2_ARR), ~BIT(17));
    PERIPHERAL_BIT(TIM2_EGR, 0) = 1; /* UG, which raises UIF */
    PERIPHERAL_BIT(TIM2_EGR, 1) = 1; /* CC1G, which raises CC1IF */
    EXPECT(PERIPHERAL_BIT(TIM2_SR, 0), 1);
    PERIPHERAL_BIT(TIM2_SR, 0) = 0;
    EXPECT(REG32(TIM2_SR), BIT(1));
}
#endif

__attribute__((naked)) static void jump_with_stack(__attribute__((unused)) uint32_t address,
                                                   __attribute__((unused)) void *stack)
{
    ASM("mov sp, r1\n bx r0");
}

static void return_from_no_exception(void)
{
    jump_with_stack(0xfffffff9, (void *)MRS(msp));
}

static void return_at_once(struct frame *frame)
{
    jump_with_stack(seen.exc_return, frame);
}

/* In a thread the value is an address, and the engines must not learn it as the jump's target. */
static void one_jump_serves_a_thread_and_then_a_handler(void)
{
    enum {
        HOT = 100
    };
    attempt(return_from_no_exception);
    EXPECT_FAULT(MEM_MANAGE, CFSR_IACCVIOL);
    hooks[SV_CALL] = return_at_once;
    for (unsigned i = 0; i < HOT; i++) {
        supervisor_call();
    }
    EXPECT_NO_FAULT();
}

int main(void)
{
    RUN(unimplemented_bits_read_as_zero);
    RUN(device_and_system_regions_are_not_executable);
    RUN(load_multiple_off_the_end_of_ram);
    RUN(one_jump_serves_a_thread_and_then_a_handler);
#if ARMV7M
    RUN(breakpoint_is_a_debug_event);
    RUN(bfhfnmign_ignores_bus_errors_at_negative_priority);
    RUN(code_that_runs_into_a_region);
    RUN(unaligned_access_that_runs_into_a_region);
    RUN(vector_cannot_be_read);
#endif
#if HAS_FPU /* the STM32F407 */
    RUN(bit_band_writes_have_side_effects);
#endif
    return probe_verdict();
}
