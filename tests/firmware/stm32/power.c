/* Goes through stop mode, a software reset, standby and a watchdog reset, counting its boots in a
 * backup register. The RTC's wake-up timer, on LSI, ends each sleep after 100 ms. */
#include "tests/firmware/stm32/chip.h"

#define MARK 0x600dcafeU

static NOINIT volatile uint32_t in_sram;
static volatile uint32_t ticks;

void SysTick_Handler(void)
{
    ticks++;
}

static void clear_wake_up(void)
{
    REG32(RTC_ISR) = ~(WUTF | INIT);
    REG32(EXTI_PR) = WAKE_UP_LINE;
    REG32(PWR_CR) |= CWUF;
}

IRQ_HANDLER(RTC_WAKE_UP_IRQ)
{
    clear_wake_up();
}

static void start_wake_up_timer(void)
{
    REG32(RCC_CSR) |= LSION;
    wait_for(RCC_CSR, LSIRDY);
    REG32(RCC_BDCR) = RTCSEL_LSI | RTCEN;
    REG32(RTC_WPR) = 0xca;
    REG32(RTC_WPR) = 0x53;
    REG32(RTC_CR) = 0;
    wait_for(RTC_ISR, WUTWF);
    clear_wake_up();
    REG32(RTC_WUTR) = 200 - 1;
    REG32(RTC_CR) = WUTE | WUTIE;
}

static void stop_and_reset(void)
{
    start_168_mhz();
    start_cycle_counter();
    start_wake_up_timer();
    REG32(EXTI_RTSR) = WAKE_UP_LINE;
    REG32(EXTI_IMR) = WAKE_UP_LINE;
    nvic_enable(RTC_WAKE_UP_IRQ);
    REG32(SYSTICK_RVR) = 21000 - 1;
    REG32(SYSTICK_CSR) = SYSTICK_ENABLE | SYSTICK_TICKINT;
    REG32(SCB_SCR) = SLEEPDEEP;
    uint32_t start = cycles();
    wait_for_interrupt();
    CHECK_RANGE(cycles() - start, 0, 200);
    CHECK_EQ(ticks, 0);
    CHECK_EQ(REG32(RCC_CFGR) & SWS, 0);
    CHECK_EQ(REG32(RCC_CR) & (HSERDY | PLLRDY), 0);

    /* An event ends it too. */
    REG32(EXTI_IMR) = 0;
    REG32(EXTI_EMR) = WAKE_UP_LINE;
    __asm__ volatile("sev\n wfe\n wfe" ::: "memory");
    CHECK(REG32(RTC_ISR) & WUTF);

    in_sram = MARK;
    REG32(SCB_AIRCR) = SYSRESETREQ;
}

static void enter_standby(void)
{
    CHECK_EQ(in_sram, MARK);
    CHECK_EQ(REG32(PWR_CSR) & SBF, 0);
    REG32(RCC_AHB1ENR) |= BKPSRAMEN;
    REG32(PWR_CSR) |= BRE;
    wait_for(PWR_CSR, BRR);
    REG32(BACKUP_SRAM) = MARK;
    start_wake_up_timer();
    REG32(PWR_CR) |= PDDS;
    REG32(SCB_SCR) = SLEEPDEEP;
    wait_for_interrupt();
    CHECK(false);
}

static void starve_watchdog(void)
{
    CHECK_EQ(REG32(PWR_CSR) & (SBF | WUF), SBF | WUF);
    CHECK(in_sram != MARK);
    REG32(RCC_AHB1ENR) |= BKPSRAMEN;
    CHECK_EQ(REG32(BACKUP_SRAM), MARK);
    REG32(PWR_CR) |= CSBF;
    REG32(IWDG_KR) = IWDG_START;
    REG32(IWDG_KR) = IWDG_UNLOCK;
    REG32(IWDG_RLR) = 800 - 1;
    while (REG32(IWDG_SR) != 0) {
    }
    REG32(IWDG_KR) = IWDG_RELOAD;
}

int main(void)
{
    static const uint32_t flags[] = {PORRSTF | BORRSTF | PINRSTF, SFTRSTF | PINRSTF, 0,
                                     IWDGRSTF | PINRSTF};
    static void (*const stages[])(void) = {stop_and_reset, enter_standby, starve_watchdog};
    REG32(RCC_APB1ENR) |= PWREN;
    REG32(PWR_CR) |= DBP;
    uint32_t boot = REG32(RTC_BKP(19));
    REG32(RTC_BKP(19)) = boot + 1;
    semihost_print_decimal(boot);
    CHECK_EQ(REG32(RCC_CSR) & RESET_FLAGS, flags[boot]);
    REG32(RCC_CSR) |= RMVF;
    if (boot == 3) {
        return 0;
    }
    stages[boot]();
    for (;;) {
    }
}
