/*
 * The prescaler, counter, repetition counter, comparators and reference signals (OCxREF) of an
 * STM32 timer, as a value that can be run forward. It knows nothing of registers, so every revision
 * of the timer shares it, and a copy can be run to see what will happen.
 */
#pragma once

#include "sim/core/pins.h"

enum {
    TIME_BASE_CHANNELS = 4
};

/* The numbers of the events. Those of a channel follow that of the first. */
enum {
    TIME_BASE_EVENT_UPDATE,
    TIME_BASE_EVENT_MATCH,
    TIME_BASE_EVENT_STOPPED = TIME_BASE_EVENT_MATCH + TIME_BASE_CHANNELS,
    TIME_BASE_EVENT_EDGE, /* of a reference */
    TIME_BASE_EVENTS = TIME_BASE_EVENT_EDGE + TIME_BASE_CHANNELS,
};

/* Their bits. The update and the matches have the places of their flags in a status register. */
enum {
    TIME_BASE_UPDATE = 1 << TIME_BASE_EVENT_UPDATE,
    TIME_BASE_MATCH_1 = 1 << TIME_BASE_EVENT_MATCH,
    TIME_BASE_MATCHES = ((1 << TIME_BASE_CHANNELS) - 1) * TIME_BASE_MATCH_1,
    TIME_BASE_STOPPED = 1 << TIME_BASE_EVENT_STOPPED,
    TIME_BASE_EDGE_1 = 1 << TIME_BASE_EVENT_EDGE,
    TIME_BASE_EDGES = ((1 << TIME_BASE_CHANNELS) - 1) * TIME_BASE_EDGE_1,
};

/* As CR1.CMS. The centre-aligned modes differ in the slope on which a match counts. */
enum time_base_alignment {
    ALIGN_EDGE,
    ALIGN_CENTRE_MATCH_DOWN,
    ALIGN_CENTRE_MATCH_UP,
    ALIGN_CENTRE_MATCH_BOTH,
};

/* As OCxM. */
enum reference_mode {
    REFERENCE_FROZEN,
    REFERENCE_HIGH_ON_MATCH,
    REFERENCE_LOW_ON_MATCH,
    REFERENCE_TOGGLE,
    REFERENCE_FORCED_LOW,
    REFERENCE_FORCED_HIGH,
    REFERENCE_PWM_1,
    REFERENCE_PWM_2,
};

/* What an update event loads. */
struct time_base_values {
    uint32_t prescaler;
    uint32_t top;
    uint32_t compare[TIME_BASE_CHANNELS];
};

struct time_base_reference {
    enum reference_mode mode;
    bool clearing; /* the clear input is high */
    bool cleared;  /* it has been since the last update, which holds the signal low */
    bool level;    /* before clearing */
    bool below;    /* the last result of the PWM comparison: the level follows only its changes */
    uint64_t edge_tick; /* of the signal's last change */
};

struct time_base {
    enum time_base_alignment alignment;
    uint32_t max_count;
    uint32_t repetitions;
    uint32_t comparing; /* the match events of the channels that compare */
    bool updates_disabled;
    bool one_pulse;
    struct time_base_values preload;

    uint64_t tick; /* of the timer's clock, at which the rest holds */
    struct time_base_values active;
    bool running;
    bool down;
    uint32_t count;
    uint32_t prescaler_count;
    uint32_t repetitions_left;
    struct time_base_reference references[TIME_BASE_CHANNELS];
    uint32_t late_matches; /* of values that were set to the count: the next step flags them */
    uint32_t events;       /* those that have happened; running only adds to them */
};

static inline bool time_base_signal(const struct time_base_reference *reference)
{
    return reference->level && !reference->cleared;
}

static inline bool reference_is_pwm(enum reference_mode mode)
{
    return mode == REFERENCE_PWM_1 || mode == REFERENCE_PWM_2;
}

/* Runs up to `tick`, in a time that does not depend on how far away that is. */
void time_base_run(struct time_base *base, uint64_t tick);

/* Gives the prescaler one edge of a clock other than the timer's own. */
void time_base_clock(struct time_base *base);

/* Gives, by its number, the tick at which each of `events` next happens. The others are NEVER. */
void time_base_forecast(const struct time_base *base, uint32_t events,
                        uint64_t ticks[TIME_BASE_EVENTS]);

/* Starts the period again, as EGR.UG does. Returns whether that was an update event. */
bool time_base_restart(struct time_base *base);

/* Lets the references follow a change of the count, the values or their clear inputs. */
void time_base_refresh(struct time_base *base);

void time_base_set_mode(struct time_base *base, unsigned channel, enum reference_mode mode);

/* Gives a PWM reference at once the level that it has after a match, as OCxFE does. */
void time_base_hasten(struct time_base *base, unsigned channel);

/* Whether the next update event leaves the counting as it is. */
bool time_base_is_steady(const struct time_base *base);

/* Whether a reference follows a wave with both levels, from now for as long as the time base is
 * steady. If so, fills in all of `wave` but its clock. */
bool time_base_wave(const struct time_base *base, unsigned channel, struct pin_wave *wave);

/* How many of the next steps only move the counter by one. */
uint32_t time_base_steps_on_slope(const struct time_base *base);
