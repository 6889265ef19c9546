/* PPI: channels, groups, forks and the fixed channels; and EGU. */
#include "tests/firmware/nordic/nrf.h"

static void start_every_100_us(void)
{
    block_reset(TIMER1);
    NRF(TIMER1, TIMER_CC) = 100;
    NRF(TIMER1, SHORTS) = TIMER_COMPARE0_CLEAR;
    NRF(TIMER1, TIMER_START) = 1;
}

/* The event's register is never cleared, and matches from before the connection do not count. */
static void check_channel(void)
{
    counter_start(TIMER2);
    start_every_100_us();
    delay_us(1020);
    ppi_connect(0, TIMER1 + TIMER_COMPARE, TIMER2 + TIMER_COUNT);
    delay_us(1000);
    NRF(PPI, PPI_CHENCLR) = 1;
    delay_us(1000);
    CHECK_EQ(timer_read(TIMER2), 10);
}

static void check_group_that_disables_itself(void)
{
    counter_start(TIMER2);
    start_every_100_us();
    NRF(PPI, PPI_CHG) = 0x3;
    ppi_connect(1, TIMER1 + TIMER_COMPARE, PPI + PPI_CHG0_DIS);
    NRF(PPI, PPI_CHG0_EN) = 1;
    CHECK_EQ(NRF(PPI, PPI_CHEN), 0x3);
    delay_us(1000);
    CHECK_EQ(timer_read(TIMER2), 1);
    CHECK_EQ(NRF(PPI, PPI_CHENSET), 0);
}

/* Channel 31 has RTC0's COMPARE[0] start TIMER0, once EVTEN lets it through. */
static void check_fixed_channel(void)
{
    lfclk_start();
    block_reset(TIMER0);
    NRF(PPI, PPI_CHEN) = 1U << 31;
    NRF(RTC0, RTC_CC) = 4;
    NRF(RTC0, INTENSET) = INT(RTC_COMPARE);
    NRF(RTC0, RTC_START) = 1;
    while (NRF(RTC0, RTC_COUNTER) < 8) {
    }
    CHECK_EQ(NRF(RTC0, RTC_COMPARE), 1);
    CHECK_EQ(stopwatch_us(), 0);

    NRF(RTC0, RTC_CC) = 16;
    NRF(RTC0, RTC_EVTENSET) = INT(RTC_COMPARE);
    while (NRF(RTC0, RTC_COUNTER) < 16 + 32) {
    }
    CHECK_ELAPSED(976);
}

/* A channel that feeds itself turns once a tick of the 16 MHz clock. */
static void check_fork_and_loop(void)
{
    counter_start(TIMER2);
    ppi_connect(19, EGU0 + NTH(EGU_TRIGGERED, 5), EGU0 + NTH(EGU_TRIGGER, 5));
    NRF(PPI, NTH(PPI_FORK, 19)) = TIMER2 + TIMER_COUNT;
    NRF(EGU0, NTH(EGU_TRIGGER, 5)) = 1;
    delay_us(100);
    CHECK_RANGE(timer_read(TIMER2), 16 * 99, 16 * (100 + SLACK_US));
    NRF(PPI, PPI_CHEN) = 0;
}

/* The interrupt for falling asleep ends that very sleep, and no earlier than it began. */
static void check_sleep_that_ends_itself(void)
{
    const unsigned power_irq = 0;
    interrupts_disable();
    nvic_enable(power_irq);
    NRF(POWER, INTENSET) = INT(POWER_SLEEPENTER);
    ppi_connect(0, POWER + POWER_SLEEPEXIT, TIMER0 + NTH(TIMER_CAPTURE, 1));
    block_reset(TIMER0);
    stopwatch_start();
    while (stopwatch_us() < 20) {
    }
    wait_for_interrupt();
    await(POWER, POWER_SLEEPEXIT);
    CHECK_ELAPSED(21);
    CHECK_RANGE(NRF(TIMER0, NTH(TIMER_CC, 1)), 20, 20 + SLACK_US);
}

int main(void)
{
    check_channel();
    check_group_that_disables_itself();
    check_fixed_channel();
    if (IS_NRF52) {
        check_fork_and_loop();
        check_sleep_that_ends_itself();
    }
    return 0;
}
