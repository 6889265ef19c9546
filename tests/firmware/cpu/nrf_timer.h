/* A Nordic chip's TIMER0 at 16 MHz, for tests that need an interrupt or a count of time on a core
 * that has no SysTick. */
#pragma once

#include "runtime.h"

#define TIMER_START REG32(0x40008000)
#define TIMER_STOP REG32(0x40008004)
#define TIMER_CLEAR REG32(0x4000800c)
#define TIMER_CAPTURE1 REG32(0x40008044)
#define TIMER_COMPARE0 REG32(0x40008140)
#define TIMER_INTENSET REG32(0x40008304)
#define TIMER_BITMODE REG32(0x40008508)
#define TIMER_PRESCALER REG32(0x40008510)
#define TIMER_CC0 REG32(0x40008540)
#define TIMER_CC1 REG32(0x40008544)

#define TIMER_IRQ 8
#define TIMER_INTEN_COMPARE0 (1U << 16)
#define TIMER_BITMODE_32 3U

/* Counts from 0, and raises the interrupt line after `ticks`. */
static inline void timer_start(uint32_t ticks)
{
    TIMER_STOP = 1;
    TIMER_CLEAR = 1;
    TIMER_COMPARE0 = 0;
    TIMER_PRESCALER = 0;
    TIMER_BITMODE = TIMER_BITMODE_32;
    TIMER_CC0 = ticks;
    TIMER_INTENSET = TIMER_INTEN_COMPARE0;
    TIMER_START = 1;
}

static inline uint32_t timer_now(void)
{
    TIMER_CAPTURE1 = 1;
    return TIMER_CC1;
}
