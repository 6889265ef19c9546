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
    for (unsigned channel = 0; channel < TIME_BASE_CHANNELS; channel++) {
        if (base->references[channel].cleared != base->references[channel].clearing) {
            return true;
        }
    }
    return memcmp(&base->active, &base->preload, sizeof(base->active)) != 0;
}

/* The references */

static void set_reference(struct time_base *base, unsigned channel, bool level, bool cleared)
{
    struct time_base_reference *reference = &base->references[channel];
    bool old = time_base_signal(reference);
    reference->level = level;
    reference->cleared = cleared;
    if (time_base_signal(reference) != old) {
        reference->edge_tick = base->tick;
        base->events |= (uint32_t)TIME_BASE_EDGE_1 << channel;
    }
}

static bool is_below(const struct time_base *base, unsigned channel)
{
    uint32_t value = base->active.compare[channel];
    return base->down ? base->count <= value : base->count < value;
}

static void follow_comparison(struct time_base *base, unsigned channel, bool matched, bool updated)
{
    struct time_base_reference *reference = &base->references[channel];
    bool below = is_below(base, channel);
    bool level = reference->level;
    switch (reference->mode) {
    case REFERENCE_FROZEN:
        break;
    case REFERENCE_HIGH_ON_MATCH:
        level = level || matched;
        break;
    case REFERENCE_LOW_ON_MATCH:
        level = level && !matched;
        break;
    case REFERENCE_TOGGLE:
        level = level != matched;
        break;
    case REFERENCE_FORCED_LOW:
    case REFERENCE_FORCED_HIGH:
        level = reference->mode == REFERENCE_FORCED_HIGH;
        break;
    case REFERENCE_PWM_1:
    case REFERENCE_PWM_2:
        if (below != reference->below) {
            level = below == (reference->mode == REFERENCE_PWM_1);
        }
        break;
    }
    reference->below = below;
    set_reference(base, channel, level, reference->clearing || (reference->cleared && !updated));
}

/* The counter */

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

static bool matches_on_this_slope(const struct time_base *base)
{
    return base->alignment != (base->down ? ALIGN_CENTRE_MATCH_UP : ALIGN_CENTRE_MATCH_DOWN);
}

/* The steps to the next match ahead that sets a new flag or moves a reference, or NEVER. */
static uint64_t steps_to_match(const struct time_base *base)
{
    uint64_t steps = NEVER;
    uint32_t awaited = matches_on_this_slope(base) ? base->comparing & ~base->events : 0;
    for (unsigned channel = 0; channel < TIME_BASE_CHANNELS; channel++) {
        int64_t ahead = (int64_t)base->active.compare[channel] - base->count;
        ahead = base->down ? -ahead : ahead;
        bool matters =
            (awaited & match_event(channel)) || base->references[channel].mode != REFERENCE_FROZEN;
        if (matters && ahead > 0) {
            steps = min_u64(steps, (uint64_t)ahead);
        }
    }
    return steps;
}

/* How the counter came to its value. */
enum arrival {
    ON_SLOPE = 0,
    AT_END = 1 << 0, /* which belongs to both slopes */
    AT_TOP = 1 << 1, /* where the channels beyond the top set their flags */
    BY_UPDATE = 1 << 2,
};

static void compare(struct time_base *base, unsigned arrival)
{
    bool flags = (arrival & AT_END) || matches_on_this_slope(base);
    for (unsigned channel = 0; channel < TIME_BASE_CHANNELS; channel++) {
        uint32_t value = base->active.compare[channel];
        bool matched = value == base->count;
        if ((matched && flags) || ((arrival & AT_TOP) && value > base->active.top)) {
            base->events |= base->comparing & match_event(channel);
        }
        follow_comparison(base, channel, matched, arrival & BY_UPDATE);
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

/* Returns whether the turn is an update event. */
static bool count_turn(struct time_base *base)
{
    if (base->repetitions_left > 0) {
        base->repetitions_left--;
        return false;
    }
    base->repetitions_left = base->repetitions;
    return !base->updates_disabled;
}

/* Takes the step that ends a slope. Returns whether the next lap may differ from the last. */
static bool end_slope(struct time_base *base)
{
    if (is_astray(base)) {
        base->count = 0;
        compare(base, AT_END);
        return true;
    }
    bool updated = count_turn(base);
    bool changed = updated && has_values_to_load(base);
    if (updated) {
        load_values(base);
        base->events |= TIME_BASE_UPDATE | (base->one_pulse ? TIME_BASE_STOPPED : 0);
        base->running = !base->one_pulse;
    }
    if (is_centred(base)) {
        base->down = !base->down;
    }
    base->count = base->down ? base->active.top : 0;
    bool at_top = base->down || !is_centred(base);
    compare(base, AT_END | (at_top ? AT_TOP : 0) | (updated ? BY_UPDATE : 0));
    return changed;
}

static uint64_t steps_per_lap(const struct time_base *base)
{
    uint64_t top = base->active.top;
    return is_centred(base) ? 2 * top : top + 1;
}

/* From a turn, passes over the laps within `ticks` that hold no news. Returns their ticks. */
static uint64_t skip_laps(struct time_base *base, uint64_t ticks)
{
    uint64_t turns_per_lap = is_centred(base) ? 2 : 1;
    uint64_t lap_ticks = steps_per_lap(base) * ticks_per_step(base);
    uint64_t laps = ticks / lap_ticks;
    bool update_is_news = !time_base_is_steady(base) || !(base->events & TIME_BASE_UPDATE);
    if (update_is_news && !base->updates_disabled) {
        laps = min_u64(laps, base->repetitions_left / turns_per_lap);
    }
    /* A whole lap is left, to date the last edges. A toggling reference repeats in two laps. */
    laps = laps > 0 ? (laps - 1) & ~UINT64_C(1) : 0;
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

/* A top of 0 blocks the counter. */
static bool is_counting(const struct time_base *base)
{
    return base->running && base->active.top != 0;
}

/* A centre-aligned counter that software left at the end of a slope turns without an event. */
void time_base_refresh(struct time_base *base)
{
    if (is_counting(base) && is_centred(base) && steps_to_end(base) == 0) {
        base->down = !base->down;
    }
    for (unsigned channel = 0; channel < TIME_BASE_CHANNELS; channel++) {
        follow_comparison(base, channel, false, false);
    }
}

/* Runs up to `end_tick`, or until one of `stop_events`. */
static void run(struct time_base *base, uint64_t end_tick, uint32_t stop_events)
{
    unsigned steady_turns = 0;
    while (base->tick != end_tick && is_counting(base) && !(base->events & stop_events)) {
        uint64_t ticks = end_tick - base->tick;
        if (steady_turns >= STEADY_TURNS) {
            steady_turns = 0;
            base->tick += skip_laps(base, ticks);
            continue;
        }
        uint64_t to_end = steps_to_end(base);
        if (to_end == 0) {
            time_base_refresh(base);
            continue;
        }
        uint64_t steps = base->late_matches != 0 ? 1 : min_u64(to_end, steps_to_match(base));
        uint64_t needed = steps * ticks_per_step(base) - base->prescaler_count;
        if (ticks < needed) {
            ticks += base->prescaler_count;
            move(base, ticks / ticks_per_step(base));
            base->prescaler_count = (uint32_t)(ticks % ticks_per_step(base));
            base->tick = end_tick;
            return;
        }
        base->tick += needed;
        base->prescaler_count = 0;
        base->events |= base->late_matches & base->comparing;
        base->late_matches = 0;
        if (steps == to_end) {
            steady_turns = end_slope(base) ? 0 : steady_turns + 1;
        } else {
            move(base, steps);
            compare(base, ON_SLOPE);
        }
    }
}

void time_base_run(struct time_base *base, uint64_t tick)
{
    run(base, tick, 0);
    base->tick = tick;
}

/* The edge stands in for the present tick. */
void time_base_clock(struct time_base *base)
{
    uint64_t tick = base->tick--;
    base->running = true;
    time_base_run(base, tick);
    base->running = false;
}

void time_base_forecast(const struct time_base *base, uint32_t events,
                        uint64_t ticks[TIME_BASE_EVENTS])
{
    for (unsigned event = 0; event < TIME_BASE_EVENTS; event++) {
        ticks[event] = NEVER;
    }
    uint32_t awaited = events & (TIME_BASE_UPDATE | TIME_BASE_EDGES | base->comparing |
                                 (base->one_pulse ? TIME_BASE_STOPPED : 0));
    if (awaited == 0 || !is_counting(base)) {
        return;
    }
    struct time_base future = *base;
    future.events = ~awaited;
    uint32_t happened = 0;
    do {
        run(&future, base->tick + HORIZON_TICKS, awaited);
        happened = future.events & awaited;
        awaited &= ~happened;
        for (uint32_t rest = happened; rest != 0; rest &= rest - 1) {
            ticks[__builtin_ctz(rest)] = future.tick;
        }
    } while (awaited != 0 && happened != 0);
}

bool time_base_restart(struct time_base *base)
{
    bool updated = !base->updates_disabled;
    if (updated) {
        load_values(base);
    }
    if (is_centred(base)) {
        base->down = false;
    }
    base->count = base->down ? base->active.top : 0;
    base->prescaler_count = 0;
    for (unsigned channel = 0; channel < TIME_BASE_CHANNELS; channel++) {
        follow_comparison(base, channel, false, updated);
    }
    return updated;
}

/* Of all changes of mode, only that from frozen makes a PWM reference take up its comparison. */
void time_base_set_mode(struct time_base *base, unsigned channel, enum reference_mode mode)
{
    struct time_base_reference *reference = &base->references[channel];
    if (mode != reference->mode) {
        reference->below = is_below(base, channel) != (reference->mode == REFERENCE_FROZEN);
        reference->mode = mode;
    }
}

void time_base_hasten(struct time_base *base, unsigned channel)
{
    const struct time_base_reference *reference = &base->references[channel];
    if (reference_is_pwm(reference->mode)) {
        bool level = base->down == (reference->mode == REFERENCE_PWM_1);
        set_reference(base, channel, level, reference->cleared);
    }
}

uint32_t time_base_steps_on_slope(const struct time_base *base)
{
    return is_counting(base) ? (uint32_t)(max_u64(steps_to_end(base), 1) - 1) : 0;
}

bool time_base_is_steady(const struct time_base *base)
{
    return !base->one_pulse && !has_values_to_load(base);
}

/* Waves. A lap starts at the turn from which the counter first counts up, if it ever does. */

static uint64_t ticks_into_lap(const struct time_base *base)
{
    uint64_t steps = base->count;
    if (base->down) {
        steps = (is_centred(base) ? steps_per_lap(base) : base->active.top) - steps;
    }
    return steps * ticks_per_step(base) + base->prescaler_count;
}

/* A part of a wave's period, in steps from the start of a lap. */
struct stretch {
    uint64_t start;
    uint64_t length;
    uint64_t period;
};

/* Where the count is below `value`, which is not beyond the top. */
static struct stretch stretch_below(const struct time_base *base, uint64_t value)
{
    uint64_t lap = steps_per_lap(base);
    if (is_centred(base)) {
        return (struct stretch){lap - value, 2 * value, lap};
    }
    if (base->down) {
        return (struct stretch){base->active.top - value, value + 1, lap};
    }
    return (struct stretch){0, value, lap};
}

/* From one match of `value` to the next. */
static struct stretch stretch_between_matches(const struct time_base *base, uint64_t value)
{
    struct stretch below = stretch_below(base, value);
    if (is_centred(base) && value != 0 && value != base->active.top) {
        return below;
    }
    uint64_t match = base->down ? below.start : value;
    return (struct stretch){match, below.period, 2 * below.period};
}

bool time_base_wave(const struct time_base *base, unsigned channel, struct pin_wave *wave)
{
    const struct time_base_reference *reference = &base->references[channel];
    uint32_t value = base->active.compare[channel];
    bool toggles = reference->mode == REFERENCE_TOGGLE;
    if (!is_counting(base) || base->count > base->active.top || value > base->active.top ||
        reference->cleared || !(toggles || reference_is_pwm(reference->mode))) {
        return false;
    }
    struct stretch stretch =
        toggles ? stretch_between_matches(base, value) : stretch_below(base, value);
    if (stretch.length == 0 || stretch.length == stretch.period) {
        return false;
    }
    uint64_t period = stretch.period * ticks_per_step(base);
    uint64_t length = stretch.length * ticks_per_step(base);
    uint64_t since_start =
        (ticks_into_lap(base) + period - stretch.start * ticks_per_step(base)) % period;
    bool is_high_there = (since_start < length) == reference->level;
    if (!toggles && is_high_there != (reference->mode == REFERENCE_PWM_1)) {
        return false;
    }
    uint64_t start_tick = base->tick % period + period - since_start;
    wave->rise_tick = (is_high_there ? start_tick : start_tick + length) % period;
    wave->period_ticks = period;
    wave->high_ticks = is_high_there ? length : period - length;
    return true;
}
