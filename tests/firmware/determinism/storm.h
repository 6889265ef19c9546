/* What the interrupt storm and the timers of each chip need of each other. */
#pragma once

#include "runtime.h"

enum {
    STORM_FAST_PRIORITY = 0x40,
    STORM_SLOW_PRIORITY = 0x80,
};

/* Starts two sources of interrupts, which call the two functions below. */
void storm_start_timers(void);

/* Takes something that depends on the exact time. Returns the cycles until the next call. */
uint32_t storm_fast_tick(uint32_t reading);
void storm_slow_tick(uint32_t reading);
