/* What ends WFI and WFE, sleeping on exit, and interrupts that arrive at awkward moments. QEMU
 * neither sleeps in WFE or on exit, nor counts cycles, so this runs here alone. */
#include "nrf_timer.h"
#include "probe.h"

enum {
    SOON = 1000, /* in ticks of the timer */
    AT_ONCE = 200,
};

static volatile uint32_t timer_interrupts;
static volatile uint32_t keep_line_high; /* for this many more interrupts */
static volatile uint32_t wake_after;

IRQ_HANDLER(TIMER0_IRQ)
{
    timer_interrupts++;
    if (keep_line_high > 0) {
        keep_line_high--;
        return;
    }
    NRF(TIMER0, TIMER_COMPARE) = 0;
    if (timer_interrupts < wake_after) {
        NRF(TIMER0, TIMER_CC) += SOON;
    } else {
        SCR = 0;
    }
}

static void arm_timer(bool enabled)
{
    nvic_disable(TIMER0_IRQ);
    timer_start(SOON);
    nvic_clear_pending(TIMER0_IRQ);
    timer_interrupts = 0;
    if (enabled) {
        nvic_enable(TIMER0_IRQ);
    }
}

static void clear_event(void)
{
    ASM("sev\n wfe" ::: "memory");
}

#define TIME_AFTER(text)        \
    ({                          \
        ASM(text ::: "memory"); \
        timer_now();            \
    })
#define EXPECT_SLEEPS(text) EXPECT_RANGE(TIME_AFTER(text), SOON, SOON + AT_ONCE)
#define EXPECT_STAYS_AWAKE(text) EXPECT_RANGE(TIME_AFTER(text), 0, SOON - 1)

static void interrupt_ends_either_sleep(void)
{
    arm_timer(true);
    EXPECT_SLEEPS("wfi");
    EXPECT(timer_interrupts, 1);
    arm_timer(true);
    clear_event();
    EXPECT_SLEEPS("wfe");
    EXPECT(timer_interrupts, 1);
}

static void wfi_ends_under_primask_without_the_handler(void)
{
    interrupts_disable();
    arm_timer(true);
    EXPECT_SLEEPS("wfi");
    /* It is still pending, so there is no second sleep. */
    ASM("wfi");
    EXPECT(timer_interrupts, 0);
    interrupts_enable();
    EXPECT(timer_interrupts, 1);
}

static void event_register_remembers_one_event(void)
{
    arm_timer(true);
    EXPECT_STAYS_AWAKE("sev\n wfe");
    arm_timer(true);
    EXPECT_SLEEPS("sev\n sev\n wfe\n wfe");
    /* The return from that interrupt was an event too. */
    arm_timer(true);
    EXPECT_STAYS_AWAKE("wfe");
    arm_timer(true);
    EXPECT_SLEEPS("sev\n wfi");
}

static void sevonpend_ends_wfe_without_a_handler(void)
{
    SCR = SCR_SEVONPEND;
    arm_timer(false);
    clear_event();
    EXPECT_SLEEPS("wfe");
    EXPECT(NVIC_ISPR, BIT(TIMER0_IRQ));

    interrupts_disable();
    arm_timer(true);
    clear_event();
    EXPECT_SLEEPS("wfe");
    EXPECT(timer_interrupts, 0);
    arm_timer(false);
    interrupts_enable();
}

/* Interrupt 1 waits, in each of the ways that one can, and only the timer ends the sleep. */
static void waiting_interrupt_wakes_nothing(void)
{
    nvic_disable(1);
    arm_timer(true);
    clear_event();
    make_pending(IRQ1);
    EXPECT_SLEEPS("wfe");
    arm_timer(true);
    EXPECT_SLEEPS("wfi");

    /* SEVONPEND sees only the change to pending. */
    SCR = SCR_SEVONPEND;
    arm_timer(true);
    clear_event();
    make_pending(IRQ1);
    EXPECT_SLEEPS("wfe");
#if ARMV7M
    set_priority(IRQ1, 0x40);
    MSR(basepri, 0x40);
    nvic_enable(1);
    arm_timer(true);
    EXPECT_SLEEPS("wfi");
    nvic_disable(1);
    MSR(basepri, 0);
#endif
    EXPECT_TRACE("");
}

static void sleep_on_exit_keeps_the_thread_from_running(void)
{
    wake_after = 3;
    SCR = SCR_SLEEPONEXIT;
    arm_timer(true);
    EXPECT_RANGE(TIME_AFTER("wfi"), 3 * SOON, 3 * SOON + AT_ONCE);
    EXPECT(timer_interrupts, 3);
    wake_after = 0;
}

static void interrupt_line_is_a_level(void)
{
    keep_line_high = 2;
    arm_timer(true);
    ASM("wfi");
    EXPECT(timer_interrupts, 3);

    interrupts_disable();
    arm_timer(true);
    ASM("wfi");
    nvic_clear_pending(TIMER0_IRQ);
    EXPECT(NVIC_ISPR, BIT(TIMER0_IRQ));
    /* Once pending it stays so, though the line falls. */
    NRF(TIMER0, TIMER_COMPARE) = 0;
    interrupts_enable();
    EXPECT(timer_interrupts, 1);
}

static volatile uint32_t delay_cycles;

/* The second interrupt is SysTick where there is one, as it counts single cycles; on the nRF51 the
 * timer does. */
static void start_second_interrupt(struct frame *frame)
{
    (void)frame;
#if ARMV7M
    ASM("vmov.f32 s0, #1.0" ::: "s0");
    SYST_RVR = delay_cycles;
    SYST_CVR = 0;
    SYST_CSR = SYST_CSR_ENABLE | SYST_CSR_TICKINT | SYST_CSR_CLKSOURCE;
    /* It runs down once, and then reloads 0. */
    SYST_RVR = 0;
#else
    timer_start(delay_cycles);
#endif
}

static void count_second_interrupt(struct frame *frame)
{
    (void)frame;
    timer_interrupts++;
}

/* Returns whether the thread came through both interrupts as it was. */
static bool survives_interrupts(void)
{
    uint32_t stack = MRS(msp);
    uint32_t sum = 0;
    timer_interrupts = 0;
    ASM("movs r0, #1\n movs r1, #2\n movs r2, #4\n movs r3, #8\n"
#if ARMV7M
        "vmov s0, r3\n"
#endif
        "str r0, [%[ispr]]\n dsb\n isb\n"
        "1: ldr %[sum], [%[count]]\n cmp %[sum], #0\n beq 1b\n"
#if ARMV7M
        "vmov r3, s0\n"
#endif
        "adds r0, r1\n adds r2, r3\n adds %[sum], r0, r2"
        : [sum] "=&l"(sum)
        : [ispr] "l"(&NVIC_ISPR), [count] "l"(&timer_interrupts)
        : "r0", "r1", "r2", "r3", "cc", "memory");
    bool idle = MRS(ipsr) == THREAD && NVIC_ISPR == 0;
#if ARMV7M
    idle = idle && NVIC_IABR == 0 && SHCSR == SHCSR_FAULTS_ENABLED && !(FPCCR & FPCCR_LSPACT);
#endif
    return idle && sum == 15 && MRS(msp) == stack && timer_interrupts == 1;
}

static void second_interrupt_on_any_cycle_of_an_exit(void)
{
    enum {
        FIRST_DELAY = 8,
        LAST_DELAY = 200, /* well after the first handler has returned */
    };
    arm_timer(!ARMV7M);
    NRF(TIMER0, TIMER_STOP) = 1;
    hooks[IRQ0] = start_second_interrupt;
    hooks[SYS_TICK] = count_second_interrupt;
    set_priority(IRQ0, 0x80);
    for (unsigned priority = 0x40; priority <= 0xc0; priority += 0x40) {
        set_priority(SYS_TICK, (uint8_t)priority);
        nvic_set_priority(TIMER0_IRQ, (uint8_t)priority);
        unsigned survived = 0;
        for (delay_cycles = FIRST_DELAY; delay_cycles < LAST_DELAY; delay_cycles++) {
            survived += survives_interrupts();
        }
        EXPECT(survived, LAST_DELAY - FIRST_DELAY);
        EXPECT_NO_FAULT();
    }
}

int main(void)
{
    RUN(interrupt_ends_either_sleep);
    RUN(wfi_ends_under_primask_without_the_handler);
    RUN(event_register_remembers_one_event);
    RUN(sevonpend_ends_wfe_without_a_handler);
    RUN(waiting_interrupt_wakes_nothing);
    RUN(sleep_on_exit_keeps_the_thread_from_running);
    RUN(interrupt_line_is_a_level);
    RUN(second_interrupt_on_any_cycle_of_an_exit);
    return probe_verdict();
}
