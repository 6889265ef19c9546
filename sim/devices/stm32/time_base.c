/*
 * A turn is an overflow or an underflow, and a lap takes the counter back to where it was: one turn
 * when edge-aligned, two when centre-aligned. The counter moves from one point of interest to the
 * next, and once laps can bring nothing new they are passed over by division.
 */
#include "sim/devices/stm32/time_base.h"

#include <string.h>

/* Longer than the longest wait for an event, which is about 2^50 ticks. */
#define HORIZON_TICKS (UINT64_C(1) << 62)

enum {
    /* After this many turns with the same values, a whole lap lies behind. */
    STEADY_TURNS = 3
};

static bool is_centred(const struct time_base *base)
{
    return base->alignment != ALIGN_EDGE;
}

static uint32_t match_event(unsigned channel)
{
    return (uint32_t)TIME_BASE_MATCH_1 << channel;
}

static uint64_t ticks_per_step(const struct time_base *base)
{
    return (uint64_t)base->active.prescaler + 1;
}

static bool has_values_to_load(const struct time_base *base)
{
    return memcmp(&base->active, &base->preload, sizeof(base->active)) != 0;
}

/* A counter that was left above the top misses it, and rolls over at its full width. */
static bool is_astray(const struct time_base *base)
{
    return !base->down && base->count > base->active.top;
}

/* The steps to the next turn or roll-over. */
static uint64_t steps_to_end(const struct time_base *base)
{
    if (is_astray(base)) {
        return (uint64_t)base->max_count - base->count + 1;
    }
    uint64_t steps = base->down ? base->count : base->active.top - base->count;
    return is_centred(base) ? steps : steps + 1;
}

/* The channels whose match would be news. */
static uint32_t awaited_matches(const struct time_base *base)
{
    return base->comparing & ~base->events;
}

static bool matches_on_this_slope(const struct time_base *base)
{
    return base->alignment != (base->down ? ALIGN_CENTRE_MATCH_UP : ALIGN_CENTRE_MATCH_DOWN);
}

/* The steps to the next awaited match ahead of the counter, or NEVER. */
static uint64_t steps_to_match(const struct time_base *base)
{
    uint64_t steps = NEVER;
    uint32_t awaited = matches_on_this_slope(base) ? awaited_matches(base) : 0;
    for (unsigned channel = 0; awaited != 0 && channel < TIME_BASE_CHANNELS; channel++) {
        int64_t ahead = (int64_t)base->active.compare[channel] - base->count;
        ahead = base->down ? -ahead : ahead;
        if ((awaited & match_event(channel)) && ahead > 0) {
            steps = min_u64(steps, (uint64_t)ahead);
        }
    }
    return steps;
}

/* Notes the channels that equal the count, and with `at_top` also those beyond the top. */
static void compare(struct time_base *base, bool at_top)
{
    for (unsigned channel = 0; channel < TIME_BASE_CHANNELS; channel++) {
        uint32_t value = base->active.compare[channel];
        if (value == base->count || (at_top && value > base->active.top)) {
            base->events |= base->comparing & match_event(channel);
        }
    }
}

static void move(struct time_base *base, uint64_t steps)
{
    base->count = (uint32_t)(base->down ? base->count - steps : base->count + steps);
}

static void load_values(struct time_base *base)
{
    base->active = base->preload;
    base->repetitions_left = base->repetitions;
}

/* Returns whether the active values changed. */
static bool count_turn(struct time_base *base)
{
    if (base->repetitions_left > 0) {
        base->repetitions_left--;
        return false;
    }
    base->repetitions_left = base->repetitions;
    if (base->updates_disabled) {
        return false;
    }
    bool changed = has_values_to_load(base);
    load_values(base);
    base->events |= TIME_BASE_UPDATE;
    if (base->one_pulse) {
        base->running = false;
        base->events |= TIME_BASE_STOPPED;
    }
    return changed;
}

/* Takes the step that ends a slope. Returns whether the next lap may differ from the last. */
static bool end_slope(struct time_base *base)
{
    if (is_astray(base)) {
        base->count = 0;
        compare(base, false);
        return true;
    }
    bool changed = count_turn(base);
    if (is_centred(base)) {
        base->down = !base->down;
    }
    base->count = base->down ? base->active.top : 0;
    compare(base, base->down || !is_centred(base));
    return changed;
}

/* From a turn, passes over the laps within `ticks` that hold no news. Returns their ticks. */
static uint64_t skip_laps(struct time_base *base, uint64_t ticks)
{
    uint64_t top = base->active.top;
    uint64_t turns_per_lap = is_centred(base) ? 2 : 1;
    uint64_t lap_ticks = (is_centred(base) ? 2 * top : top + 1) * ticks_per_step(base);
    uint64_t laps = ticks / lap_ticks;
    bool update_is_news =
        base->one_pulse || has_values_to_load(base) || !(base->events & TIME_BASE_UPDATE);
    if (update_is_news && !base->updates_disabled) {
        laps = min_u64(laps, base->repetitions_left / turns_per_lap);
    }
    uint64_t turns = laps * turns_per_lap;
    if (turns <= base->repetitions_left) {
        base->repetitions_left -= (uint32_t)turns;
    } else {
        uint64_t since_reload =
            (turns - base->repetitions_left - 1) % ((uint64_t)base->repetitions + 1);
        base->repetitions_left = base->repetitions - (uint32_t)since_reload;
    }
    return laps * lap_ticks;
}

/* A centre-aligned counter that software left at the end of a slope turns without an event. */
static void face_inwards(struct time_base *base)
{
    if (is_centred(base) && steps_to_end(base) == 0) {
        base->down = !base->down;
    }
}

/* Runs for `ticks`, or until one of `stop_events`. Returns the ticks that were left. */
static uint64_t run(struct time_base *base, uint64_t ticks, uint32_t stop_events)
{
    unsigned steady_turns = 0;
    /* A top of 0 blocks the counter. */
    while (ticks > 0 && base->running && base->active.top != 0 && !(base->events & stop_events)) {
        if (steady_turns >= STEADY_TURNS) {
            steady_turns = 0;
            ticks -= skip_laps(base, ticks);
            continue;
        }
        face_inwards(base);
        uint64_t to_end = steps_to_end(base);
        uint64_t steps = min_u64(to_end, steps_to_match(base));
        uint64_t needed = steps * ticks_per_step(base) - base->prescaler_count;
        if (ticks < needed) {
            ticks += base->prescaler_count;
            move(base, ticks / ticks_per_step(base));
            base->prescaler_count = (uint32_t)(ticks % ticks_per_step(base));
            return 0;
        }
        ticks -= needed;
        base->prescaler_count = 0;
        if (steps == to_end) {
            steady_turns = end_slope(base) ? 0 : steady_turns + 1;
        } else {
            move(base, steps);
            compare(base, false);
        }
    }
    return ticks;
}

void time_base_run(struct time_base *base, uint64_t ticks)
{
    (void)run(base, ticks, 0);
}

uint64_t time_base_ticks_until(const struct time_base *base, uint32_t events)
{
    uint32_t possible =
        TIME_BASE_UPDATE | base->comparing | (base->one_pulse ? TIME_BASE_STOPPED : 0);
    uint32_t awaited = events & possible & ~base->events;
    if (awaited == 0) {
        return NEVER;
    }
    struct time_base future = *base;
    uint64_t left = run(&future, HORIZON_TICKS, awaited);
    return future.events & awaited ? HORIZON_TICKS - left : NEVER;
}

bool time_base_restart(struct time_base *base)
{
    if (!base->updates_disabled) {
        load_values(base);
    }
    if (is_centred(base)) {
        base->down = false;
    }
    base->count = base->down ? base->active.top : 0;
    base->prescaler_count = 0;
    return !base->updates_disabled;
}
