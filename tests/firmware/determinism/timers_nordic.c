/* The storm's interrupts on an nRF chip: TIMER0 is the fast one, and RTC0 the slow. */
#include "storm.h"

#include "tests/firmware/nordic/nrf.h"

/* The timer counts at 16 MHz, where the nRF52840's core runs at 64. */
#define CYCLES_A_COUNT BY_CHIP(1, 4)

IRQ_HANDLER(TIMER0_IRQ)
{
    NRF(TIMER0, TIMER_COMPARE) = 0;
    NRF(TIMER0, NTH(TIMER_CAPTURE, 1)) = 1;
    NRF(TIMER0, TIMER_CC) = NRF(TIMER0, NTH(TIMER_CC, 1)) +
                            storm_fast_tick(NRF(TIMER0, NTH(TIMER_CC, 1))) / CYCLES_A_COUNT;
}

IRQ_HANDLER(RTC0_IRQ)
{
    NRF(RTC0, RTC_TICK) = 0;
    storm_slow_tick(NRF(RTC0, RTC_COUNTER) << 8 | NRF(RNG, SENSOR_RESULT));
}

void storm_start_timers(void)
{
    nvic_set_priority(TIMER0_IRQ, STORM_FAST_PRIORITY);
    nvic_set_priority(RTC0_IRQ, STORM_SLOW_PRIORITY);
    nvic_enable(TIMER0_IRQ);
    nvic_enable(RTC0_IRQ);
    NRF(RNG, SENSOR_START) = 1;
    NRF(CLOCK, CLOCK_LFCLKSTART) = 1;
    NRF(RTC0, RTC_PRESCALER) = 8 / CYCLES_A_COUNT - 1;
    NRF(RTC0, INTENSET) = INT(RTC_TICK);
    NRF(RTC0, RTC_START) = 1;
    NRF(TIMER0, TIMER_BITMODE) = TIMER_32_BITS;
    NRF(TIMER0, TIMER_PRESCALER) = 0;
    NRF(TIMER0, TIMER_CC) = 100;
    NRF(TIMER0, INTENSET) = INT(TIMER_COMPARE);
    NRF(TIMER0, TIMER_START) = 1;
}
