/* TIMER, and the interrupt line that all of Nordic's blocks have. */
#include "tests/firmware/nordic/nrf.h"

static volatile uint32_t interrupts;

IRQ_HANDLER(TIMER1_IRQ)
{
    NRF(TIMER1, TIMER_COMPARE) = 0;
    interrupts++;
}

static void check_prescalers(void)
{
    for (uint32_t prescaler = 0; prescaler <= 9; prescaler++) {
        block_reset(TIMER1);
        NRF(TIMER1, TIMER_PRESCALER) = prescaler;
        NRF(TIMER1, TIMER_CC) = 16384 >> prescaler;
        stopwatch_start();
        NRF(TIMER1, TIMER_START) = 1;
        await(TIMER1, TIMER_COMPARE);
        CHECK_ELAPSED(1024);
    }
}

static void check_widths(void)
{
    block_reset(TIMER1);
    NRF(TIMER1, TIMER_BITMODE) = TIMER_8_BITS;
    NRF(TIMER1, TIMER_CC) = 0x110; /* only the low byte is compared */
    NRF(TIMER1, TIMER_START) = 1;
    delay_us(300);
    CHECK_RANGE(timer_read(TIMER1), 300 - 256, 300 - 256 + SLACK_US);
    CHECK_EQ(NRF(TIMER1, TIMER_COMPARE), 1);

    /* The nRF51's TIMER1 has 16 bits, whatever BITMODE asks for. */
    block_reset(TIMER1);
    NRF(TIMER1, TIMER_BITMODE) = TIMER_32_BITS;
    NRF(TIMER1, TIMER_START) = 1;
    delay_us(70000);
    uint32_t expected = BY_CHIP(70000 - 65536, 70000);
    CHECK_RANGE(timer_read(TIMER1), expected - 1, expected + SLACK_US);
}

/* No interrupt is enabled, so these matches happen unobserved. */
static void check_shortcuts(void)
{
    block_reset(TIMER1);
    NRF(TIMER1, TIMER_CC) = 100;
    NRF(TIMER1, NTH(TIMER_CC, 1)) = 40;
    NRF(TIMER1, NTH(TIMER_CC, 2)) = 101;
    NRF(TIMER1, SHORTS) = TIMER_COMPARE0_CLEAR;
    NRF(TIMER1, TIMER_START) = 1;
    delay_us(5050);
    CHECK_RANGE(timer_read(TIMER1), 50, 50 + SLACK_US);
    NRF(TIMER1, NTH(TIMER_COMPARE, 1)) = 0;
    await(TIMER1, NTH(TIMER_COMPARE, 1));
    CHECK_RANGE(timer_read(TIMER1), 40, 40 + SLACK_US);
    CHECK_EQ(NRF(TIMER1, NTH(TIMER_COMPARE, 2)), 0);

    NRF(TIMER1, SHORTS) = TIMER_COMPARE0_STOP;
    delay_us(500);
    CHECK_EQ(timer_read(TIMER1), 100);
}

static void check_periodic_interrupt(void)
{
    block_reset(TIMER1);
    NRF(TIMER1, TIMER_CC) = 1000;
    NRF(TIMER1, SHORTS) = TIMER_COMPARE0_CLEAR;
    NRF(TIMER1, INTENSET) = INT(TIMER_COMPARE);
    stopwatch_start();
    NRF(TIMER1, TIMER_START) = 1;
    while (interrupts < 50) {
        wait_for_interrupt();
    }
    CHECK_ELAPSED(50000);
}

static void check_line_is_a_level(void)
{
    block_reset(TIMER1);
    interrupts = 0;
    NRF(TIMER1, TIMER_CC) = 2;
    counter_start(TIMER1);
    NRF(TIMER1, TIMER_COUNT) = 1;
    CHECK_EQ(NRF(TIMER1, TIMER_COMPARE), 0);
    NRF(TIMER1, TIMER_COUNT) = 0;
    NRF(TIMER1, TIMER_COUNT) = 1;
    delay_us(10);
    CHECK_EQ(timer_read(TIMER1), 2);
    CHECK_EQ(interrupts, 0);

    NRF(TIMER1, INTENSET) = INT(TIMER_COMPARE);
    __asm__ volatile("dsb\n isb" ::: "memory");
    CHECK_EQ(interrupts, 1);
    CHECK_EQ(NRF(TIMER1, INTENCLR), INT(TIMER_COMPARE));
    NRF(TIMER1, INTENCLR) = INT(TIMER_COMPARE);
    CHECK_EQ(NRF(TIMER1, INTENSET), 0);
}

int main(void)
{
    nvic_enable(TIMER1_IRQ);
    check_prescalers();
    check_widths();
    check_shortcuts();
    check_periodic_interrupt();
    check_line_is_a_level();
    return 0;
}
