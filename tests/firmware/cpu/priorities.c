/* Which exception is taken when: the NVIC, priorities, nesting, tail-chaining and the masks. Only
 * priority bits that the chips have are used, as QEMU has all eight. */
#include "probe.h"

#define ICSR_STATE (ICSR_VECTACTIVE | ICSR_VECTPENDING(0x1ff) | ICSR_ISRPENDING)

static volatile uint32_t noted[2];
static volatile enum exception to_pend;

static void pend_another(struct frame *frame)
{
    (void)frame;
    enum exception exception = to_pend;
    to_pend = THREAD;
    if (exception != THREAD) {
        make_pending(exception);
    }
}

/* Takes `outer`, whose handler makes `inner` pending. */
static void nest(enum exception outer, enum exception inner)
{
    hooks[outer] = pend_another;
    to_pend = inner;
    make_pending(outer);
}

static void enable_and_pending_bits_set_and_clear(void)
{
    NVIC_ICER = 0x5;
    EXPECT(NVIC_ISER, 0xa);
    EXPECT(NVIC_ICER, 0xa);
    NVIC_ISPR = 0x5;
    NVIC_ISPR = 0;
    barrier();
    EXPECT(NVIC_ISPR, 0x5);
    NVIC_ICPR = 0x1;
    EXPECT(NVIC_ICPR, 0x4);
    EXPECT_TRACE("");
    NVIC_ISER = 0x5;
    barrier();
    EXPECT_TRACE("18()");
    EXPECT(NVIC_ISPR, 0);
    EXPECT(NVIC_ISER, 0xf);
}

static void priority_then_number_decides_the_order(void)
{
    set_priority(IRQ0, 0xc0);
    set_priority(IRQ1, 0x40);
    set_priority(IRQ2, 0x80);
    set_priority(IRQ3, 0x40);
    set_priority(PEND_SV, 0x80);
    EXPECT(NVIC_IPR0, 0x408040c0);
    EXPECT(SHPR3, 0x00800000);
    interrupts_disable();
    NVIC_ISPR = 0xf;
    make_pending(PEND_SV);
    EXPECT_TRACE("");
    EXPECT(ICSR & (ICSR_STATE | ICSR_PENDSVSET),
           ICSR_VECTPENDING(IRQ1) | ICSR_ISRPENDING | ICSR_PENDSVSET);
    interrupts_enable();
    EXPECT_TRACE("17()19()14()18()16()");
    EXPECT(ICSR & (ICSR_STATE | ICSR_PENDSVSET), 0);
}

static void only_a_higher_priority_preempts(void)
{
    set_priority(IRQ0, 0x80);
    set_priority(IRQ1, 0x40);
    set_priority(IRQ2, 0x80);
    set_priority(IRQ3, 0xc0);
    nest(IRQ0, IRQ1);
    EXPECT_TRACE("16(17())");
    nest(IRQ2, IRQ0);
    EXPECT_TRACE("18()16()");
    nest(IRQ0, IRQ3);
    EXPECT_TRACE("16()19()");
    nest(IRQ0, IRQ0);
    EXPECT_TRACE("16()16()");
}

static void mark_frame_and_pend(struct frame *frame)
{
    noted[0] = (uint32_t)frame;
    noted[1] = frame->pc;
    make_pending(PEND_SV);
}

static void tail_chaining_keeps_the_frame(void)
{
    hooks[SV_CALL] = mark_frame_and_pend;
    supervisor_call();
    EXPECT_TRACE("11()14()");
    EXPECT(seen.frame_address, noted[0]);
    EXPECT(seen.pc, noted[1]);
    EXPECT(seen.exc_return, EXC_RETURN_MAIN);
    EXPECT(seen.icsr & (ICSR_STATE | ICSR_PENDSVSET), PEND_SV);
}

static void pend_the_next_two(struct frame *frame)
{
    (void)frame;
    make_pending(IRQ2);
    make_pending(IRQ3);
}

static void tail_chaining_happens_inside_a_nest(void)
{
    set_priority(IRQ0, 0x80);
    set_priority(IRQ2, 0xc0);
    set_priority(IRQ3, 0x40);
    hooks[IRQ1] = pend_the_next_two;
    nest(IRQ0, IRQ1);
    EXPECT_TRACE("16(17()19())18()");
}

static void pendsv_can_be_withdrawn(void)
{
    interrupts_disable();
    make_pending(PEND_SV);
    ICSR = ICSR_PENDSVCLR;
    interrupts_enable();
    EXPECT_TRACE("");
}

static void nmi_passes_every_mask_and_does_not_nest(void)
{
    interrupts_disable();
    nest(NMI, NMI);
    EXPECT_TRACE("2()2()");
    EXPECT(MRS(primask), 1);
    interrupts_enable();

    hooks[HARD_FAULT] = pend_another;
    to_pend = NMI;
    interrupts_disable();
    supervisor_call();
    interrupts_enable();
    EXPECT_TRACE("3(2())");
}

static void set_primask(struct frame *frame)
{
    (void)frame;
    interrupts_disable();
    make_pending(IRQ0);
}

static void primask_outlasts_the_handler(void)
{
    hooks[SV_CALL] = set_primask;
    supervisor_call();
    EXPECT_TRACE("11()");
    MSR(primask, 0);
    EXPECT_TRACE("16()");
}

#if ARMV7M
static void systick_can_be_pended_and_withdrawn(void)
{
    interrupts_disable();
    make_pending(SYS_TICK);
    EXPECT(ICSR & (ICSR_STATE | ICSR_PENDSTSET), ICSR_PENDSTSET | ICSR_VECTPENDING(SYS_TICK));
    ICSR = ICSR_PENDSTCLR;
    interrupts_enable();
    EXPECT_TRACE("");
    make_pending(SYS_TICK);
    EXPECT_TRACE("15()");
    EXPECT(seen.shcsr, SHCSR_FAULTS_ENABLED | SHCSR_SYSTICKACT);
}

static void basepri_holds_back_its_own_priority_and_lower(void)
{
    for (uint32_t level = 0x20; level < 0xf0; level += 0x20) {
        set_priority(IRQ0, (uint8_t)level);
        set_priority(IRQ1, (uint8_t)(level - 0x20));
        set_priority(IRQ2, (uint8_t)(level + 0x10));
        MSR(basepri, level);
        NVIC_ISPR = 0x7;
        barrier();
        EXPECT_TRACE("17()");
        /* They come in before the instruction after the barrier. */
        STRIKE_AFTER("", "msr basepri, %[x]\n isb\n nop", 0);
        EXPECT_TRACE("16()18()");
        EXPECT(seen.pc - struck_at == 4 || seen.pc - struck_at == 8, true);
    }
}

static void basepri_max_only_raises(void)
{
    MSR(basepri_max, 0x80);
    EXPECT(MRS(basepri), 0x80);
    MSR(basepri_max, 0xc0);
    MSR(basepri_max, 0);
    EXPECT(MRS(basepri), 0x80);
    MSR(basepri_max, 0x40);
    EXPECT(MRS(basepri_max), 0x40);
    MSR(basepri, 0);
}

static void set_faultmask(struct frame *frame)
{
    (void)frame;
    ASM("cpsid f" ::: "memory");
    noted[0] = MRS(faultmask);
}

static void faultmask_holds_back_all_but_nmi(void)
{
    MSR(faultmask, 1);
    make_pending(IRQ0);
    make_pending(NMI);
    EXPECT_TRACE("2()");
    EXPECT(MRS(faultmask), 1);
    ASM("cpsie f\n isb" ::: "memory");
    EXPECT_TRACE("16()");

    /* Any return but NMI's clears it. */
    hooks[IRQ0] = set_faultmask;
    make_pending(IRQ0);
    EXPECT(noted[0], 1);
    EXPECT(MRS(faultmask), 0);
}

static void subpriority_orders_but_does_not_preempt(void)
{
    set_priority(IRQ0, 0x70);
    set_priority(IRQ1, 0x40);
    set_priority(IRQ2, 0x30);
    AIRCR = AIRCR_PRIGROUP(5);
    EXPECT(AIRCR, AIRCR_KEY_AS_READ);
    AIRCR = AIRCR_KEY | AIRCR_PRIGROUP(5);
    EXPECT(AIRCR, AIRCR_KEY_AS_READ | AIRCR_PRIGROUP(5));
    nest(IRQ0, IRQ1);
    EXPECT_TRACE("16()17()");
    nest(IRQ0, IRQ2);
    EXPECT_TRACE("16(18())");

    /* BASEPRI masks its whole group. */
    MSR(basepri, 0x70);
    NVIC_ISPR = 0x3;
    barrier();
    EXPECT_TRACE("");
    MSR(basepri, 0);
    EXPECT_TRACE("17()16()");

    AIRCR = AIRCR_KEY | AIRCR_PRIGROUP(7);
    set_priority(IRQ0, 0xf0);
    nest(IRQ0, IRQ3);
    EXPECT_TRACE("16()19()");
}

static void lower_own_priority(struct frame *frame)
{
    (void)frame;
    make_pending(IRQ1);
    noted[0] = NVIC_ISPR;
    REG8(&NVIC_IPR0) = 0xc0;
    barrier();
}

static void a_change_of_priority_acts_at_once(void)
{
    set_priority(IRQ1, 0x80);
    hooks[IRQ0] = lower_own_priority;
    make_pending(IRQ0);
    EXPECT(noted[0], BIT(1));
    EXPECT_TRACE("16(17())");
    EXPECT(REG16(&NVIC_IPR0), 0x80c0);
}

static void note_active(struct frame *frame)
{
    (void)frame;
    noted[0] = NVIC_IABR;
}

static void active_exceptions_show(void)
{
    set_priority(IRQ0, 0x80);
    set_priority(PEND_SV, 0x80);
    hooks[IRQ2] = note_active;
    make_pending(IRQ2);
    EXPECT(seen.icsr, IRQ2 | ICSR_RETTOBASE);
    nest(IRQ0, IRQ2);
    EXPECT(seen.icsr, IRQ2);
    EXPECT(noted[0], BIT(0) | BIT(2));
    nest(PEND_SV, IRQ2);
    EXPECT(seen.shcsr, SHCSR_FAULTS_ENABLED | SHCSR_PENDSVACT);
    supervisor_call();
    EXPECT(seen.shcsr, SHCSR_FAULTS_ENABLED | SHCSR_SVCALLACT);
    EXPECT(NVIC_IABR, 0);
    EXPECT(SHCSR, SHCSR_FAULTS_ENABLED);
}

static void do_nothing(struct frame *frame)
{
    (void)frame;
}

static void shcsr_makes_system_exceptions_pending(void)
{
    uint32_t pended =
        SHCSR_USGFAULTPENDED | SHCSR_MEMFAULTPENDED | SHCSR_BUSFAULTPENDED | SHCSR_SVCALLPENDED;
    for (unsigned i = MEM_MANAGE; i <= USAGE_FAULT; i++) {
        hooks[i] = do_nothing;
    }
    interrupts_disable();
    SHCSR |= pended;
    EXPECT(SHCSR, SHCSR_FAULTS_ENABLED | pended);
    interrupts_enable();
    EXPECT_TRACE("4()5()6()11()");
}

static void stir_makes_an_interrupt_pending(void)
{
    STIR = 3;
    barrier();
    EXPECT_TRACE("19()");

    CCR |= CCR_USERSETMPEND;
    drop_privilege();
    STIR = 2;
    barrier();
    regain_privilege();
    EXPECT_TRACE("18()");
}

static void high_interrupts_have_their_own_words(void)
{
    (&NVIC_ISPR)[2] = BIT(1);
    (&NVIC_ISPR)[1] = BIT(31);
    EXPECT(ICSR & ICSR_STATE, ICSR_ISRPENDING);
    interrupts_disable();
    nvic_enable(63);
    nvic_enable(65);
    EXPECT(ICSR & ICSR_STATE, ICSR_ISRPENDING | ICSR_VECTPENDING(IRQ0 + 63));
    nvic_set_priority(63, 0x10);
    EXPECT(ICSR & ICSR_STATE, ICSR_ISRPENDING | ICSR_VECTPENDING(IRQ0 + 65));
    nvic_clear_pending(63);
    nvic_clear_pending(65);
    interrupts_enable();
}
#endif

int main(void)
{
    RUN(enable_and_pending_bits_set_and_clear);
    RUN(priority_then_number_decides_the_order);
    RUN(only_a_higher_priority_preempts);
    RUN(tail_chaining_keeps_the_frame);
    RUN(tail_chaining_happens_inside_a_nest);
    RUN(pendsv_can_be_withdrawn);
    RUN(nmi_passes_every_mask_and_does_not_nest);
    RUN(primask_outlasts_the_handler);
#if ARMV7M
    RUN(systick_can_be_pended_and_withdrawn);
    RUN(basepri_holds_back_its_own_priority_and_lower);
    RUN(basepri_max_only_raises);
    RUN(faultmask_holds_back_all_but_nmi);
    RUN(subpriority_orders_but_does_not_preempt);
    RUN(a_change_of_priority_acts_at_once);
    RUN(active_exceptions_show);
    RUN(shcsr_makes_system_exceptions_pending);
    RUN(stir_makes_an_interrupt_pending);
    RUN(high_interrupts_have_their_own_words);
#endif
    return probe_verdict();
}
