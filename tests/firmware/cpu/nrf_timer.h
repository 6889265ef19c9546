/* A Nordic chip's TIMER0 at 16 MHz, for tests that need an interrupt or a count of time on a core
 * that has no SysTick. */
#pragma once

#include "tests/firmware/nordic/nrf.h"

/* Counts from 0, and raises the interrupt line after `ticks`. */
static inline void timer_start(uint32_t ticks)
{
    NRF(TIMER0, TIMER_STOP) = 1;
    NRF(TIMER0, TIMER_CLEAR) = 1;
    NRF(TIMER0, TIMER_COMPARE) = 0;
    NRF(TIMER0, TIMER_PRESCALER) = 0;
    NRF(TIMER0, TIMER_BITMODE) = TIMER_32_BITS;
    NRF(TIMER0, TIMER_CC) = ticks;
    NRF(TIMER0, INTENSET) = INT(TIMER_COMPARE);
    NRF(TIMER0, TIMER_START) = 1;
}

static inline uint32_t timer_now(void)
{
    return timer_read(TIMER0);
}
