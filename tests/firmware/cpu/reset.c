/* A system reset, asked for from a handler, returns the core to its first state and keeps RAM. */
#include "probe.h"

/* Outside the image's segments, which QEMU loads again at a reset. */
#define MARK REG32(0x20002000)
#define SECOND_BOOT 0x5ec0b007U

static void ask_for_reset(struct frame *frame)
{
    (void)frame;
    /* Without the key it does nothing. */
    AIRCR = AIRCR_SYSRESETREQ;
    barrier();
    MARK = SECOND_BOOT;
    semihost_print("resetting\n");
    interrupts_disable();
    make_pending(PEND_SV);
    make_pending(IRQ1);
#if ARMV7M
    CCR |= CCR_DIV_0_TRP;
    MPU_CTRL = MPU_CTRL_ENABLE | MPU_CTRL_PRIVDEFENA;
    VTOR = 0x20000000;
    MSR(basepri, 0x40);
    MSR(faultmask, 1);
    drop_privilege();
#endif
    AIRCR = AIRCR_KEY | AIRCR_PRIGROUP(3) | AIRCR_SYSRESETREQ;
    for (;;) {
        barrier();
    }
}

static void first_boot(void)
{
    set_priority(IRQ0, 0x80);
    set_priority(SV_CALL, 0x40);
    hooks[IRQ0] = ask_for_reset;
    make_pending(IRQ0);
}

int main(void)
{
    EXPECT(MRS(ipsr), THREAD);
    EXPECT(MRS(control), 0);
    EXPECT(MRS(primask), 0);
    EXPECT(ICSR & ~ICSR_RETTOBASE, 0);
    EXPECT(NVIC_ISER | NVIC_ISPR | NVIC_IPR0 | SHPR2, 0);
#if ARMV7M
    EXPECT(MRS(basepri) | MRS(faultmask), 0);
    EXPECT(NVIC_IABR | SHCSR | VTOR | MPU_CTRL, 0);
    EXPECT(AIRCR, AIRCR_KEY_AS_READ);
    EXPECT(CCR, CCR_STKALIGN);
#else
    EXPECT(CCR, CCR_STKALIGN | CCR_UNALIGN_TRP);
#endif
    if (MARK != SECOND_BOOT && probe_verdict() == 0) {
        RUN(first_boot);
    }
    EXPECT(MARK, SECOND_BOOT);
    return probe_verdict();
}
