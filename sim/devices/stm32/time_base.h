/*
 * The prescaler, counter, repetition counter and comparators of an STM32 timer, as a value that can
 * be run forward. It knows nothing of registers, so every revision of the timer shares it, and a
 * copy can be run to see what will happen.
 */
#pragma once

#include "sim/core/base.h"

enum {
    TIME_BASE_CHANNELS = 4
};

/* Events. All but the last have the places of their flags in a timer's status register. */
enum {
    TIME_BASE_UPDATE = 1 << 0,
    TIME_BASE_MATCH_1 = 1 << 1, /* and the other channels above it */
    TIME_BASE_MATCHES = ((1 << TIME_BASE_CHANNELS) - 1) * TIME_BASE_MATCH_1,
    TIME_BASE_STOPPED = 1 << 30,
};

/* As CR1.CMS. The centre-aligned modes differ in the slope on which a match counts. */
enum time_base_alignment {
    ALIGN_EDGE,
    ALIGN_CENTRE_MATCH_DOWN,
    ALIGN_CENTRE_MATCH_UP,
    ALIGN_CENTRE_MATCH_BOTH,
};

/* What an update event loads. */
struct time_base_values {
    uint32_t prescaler;
    uint32_t top;
    uint32_t compare[TIME_BASE_CHANNELS];
};

struct time_base {
    enum time_base_alignment alignment;
    uint32_t max_count;
    uint32_t repetitions;
    uint32_t comparing; /* the match events of the channels that compare */
    bool updates_disabled;
    bool one_pulse;
    struct time_base_values preload;

    struct time_base_values active;
    bool running;
    bool down;
    uint32_t count;
    uint32_t prescaler_count;
    uint32_t repetitions_left;
    uint32_t events; /* those that have happened; running only adds to them */
};

/* Runs for `ticks` of the timer's clock, in a time that does not depend on how many they are. */
void time_base_run(struct time_base *base, uint64_t ticks);

/* The ticks until one of `events` that has not happened yet happens, or NEVER. */
uint64_t time_base_ticks_until(const struct time_base *base, uint32_t events);

/* Starts the period again, as EGR.UG does. Returns whether that was an update event. */
bool time_base_restart(struct time_base *base);
