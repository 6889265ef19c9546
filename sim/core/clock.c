/*
 * The clock tree. A clock's state is its count, with a fraction, at the instant when its rate last
 * changed, and its rate is a ratio of ticks to picoseconds. Every later count and time is one
 * multiplication and one division away from those, so nothing is rounded twice and nothing drifts.
 */
#include "sim/core/clock.h"

#include "sim/core/nets.h"

#include <assert.h>

STATE_KEYS(clock_state_keys, clock_state, CLOCK_STATE);

static const struct clock_rate stopped = {.ticks = 0, .ps = 1};

/* The fraction of a tick that had passed at the last change, in units of 1 / rate.ps. What this
 * drops cannot show, because each picosecond adds a whole number of those units. */
static uint64_t head_start(const struct clock_state *state, struct clock_rate rate)
{
    return (uint64_t)(((uint128)state->fraction * rate.ps) >> 64);
}

/* How far the clock has come from its last change to `time_ps`, in the same units. */
static uint128 progress(const struct clock_state *state, struct clock_rate rate, uint64_t time_ps)
{
    uint64_t elapsed_ps = time_ps - min_u64(state->since_ps, time_ps);
    return (uint128)elapsed_ps * rate.ticks + head_start(state, rate);
}

/* The compiler calls a function for the wide division. */
static inline uint128 divide(uint128 dividend, uint64_t divisor)
{
    return dividend <= UINT64_MAX ? (uint64_t)dividend / divisor : dividend / divisor;
}

static inline uint128 divide_up(uint128 dividend, uint64_t divisor)
{
    return divide(dividend + (divisor - 1), divisor);
}

static uint64_t time_or_never(uint128 time_ps)
{
    return time_ps <= TIME_MAX_PS ? (uint64_t)time_ps : NEVER;
}

OUT_OF_LINE static uint64_t wide_ticks_at(const struct machine *m, unsigned clock, uint64_t time_ps)
{
    const struct clock_state *state = &m->clocks.states[clock];
    struct clock_rate rate = m->clocks.rates[clock];
    return state->ticks + (uint64_t)divide(progress(state, rate, time_ps), rate.ps);
}

/* This and clock_time_of take 64 bits for as long as those do, which is days at usual rates. */
uint64_t clock_ticks_at(const struct machine *m, unsigned clock, uint64_t time_ps)
{
    const struct clock_state *state = &m->clocks.states[clock];
    const struct clock_rate *rate = &m->clocks.rates[clock];
    uint64_t units = 0;
    if (time_ps < state->since_ps ||
        __builtin_mul_overflow(time_ps - state->since_ps, rate->ticks, &units) ||
        __builtin_add_overflow(units, head_start(state, *rate), &units)) {
        return wide_ticks_at(m, clock, time_ps);
    }
    return state->ticks + units / rate->ps;
}

OUT_OF_LINE static uint64_t ticks_in_access(struct machine *m, unsigned clock)
{
    return clock_ticks_at(m, clock, machine_now(m));
}

uint64_t clock_ticks(struct machine *m, unsigned clock)
{
    /* Not asking for the time lets a loop that polls a stopped counter be seen as hopeless. */
    if (m->clocks.rates[clock].ticks == 0) {
        return m->clocks.states[clock].ticks;
    }
    return m->executing || m->in_read_hook ? ticks_in_access(m, clock)
                                           : clock_ticks_at(m, clock, m->state->now_ps);
}

OUT_OF_LINE static uint64_t wide_time_of(const struct machine *m, unsigned clock, uint64_t tick)
{
    const struct clock_state *state = &m->clocks.states[clock];
    struct clock_rate rate = m->clocks.rates[clock];
    if (tick <= state->ticks) {
        return state->since_ps;
    }
    uint128 distance = (uint128)(tick - state->ticks) * rate.ps - head_start(state, rate);
    return time_or_never(state->since_ps + divide_up(distance, rate.ticks));
}

uint64_t clock_time_of(const struct machine *m, unsigned clock, uint64_t tick)
{
    const struct clock_state *state = &m->clocks.states[clock];
    const struct clock_rate *rate = &m->clocks.rates[clock];
    uint64_t units = 0;
    if (tick == NEVER || rate->ticks == 0) {
        return NEVER;
    }
    if (tick <= state->ticks || __builtin_mul_overflow(tick - state->ticks, rate->ps, &units)) {
        return wide_time_of(m, clock, tick);
    }
    uint64_t elapsed_ps = units - head_start(state, *rate);
    /* Most ticks are whole picoseconds long, and a division is slow even by 1. */
    if (rate->ticks > 1) {
        elapsed_ps = (elapsed_ps - 1) / rate->ticks + 1;
    }
    uint64_t time_ps = state->since_ps + elapsed_ps;
    return max_u64(time_ps, elapsed_ps) <= TIME_MAX_PS ? time_ps : NEVER;
}

static bool make_line(uint128 offset, uint64_t factor, uint128 divisor, uint64_t most,
                      struct clock_line *line)
{
    *line = (struct clock_line){(uint64_t)offset, factor, (uint64_t)divisor};
    return divisor <= UINT64_MAX && offset < divisor &&
           offset + (uint128)most * factor <= UINT64_MAX;
}

bool clock_time_line(const struct machine *m, unsigned clock, uint64_t tick, uint64_t most,
                     struct clock_line *line)
{
    const struct clock_state *state = &m->clocks.states[clock];
    struct clock_rate rate = m->clocks.rates[clock];
    if (rate.ticks == 0 || tick <= state->ticks) {
        return false;
    }
    uint128 distance = (uint128)(tick - state->ticks) * rate.ps - head_start(state, rate);
    return make_line((distance + rate.ticks - 1) % rate.ticks, rate.ps, rate.ticks, most, line);
}

bool clock_step_line(const struct machine *m, unsigned clock, uint64_t time_ps, uint64_t step_tick,
                     uint32_t ticks_per_step, uint64_t most, struct clock_line *line)
{
    const struct clock_state *state = &m->clocks.states[clock];
    struct clock_rate rate = m->clocks.rates[clock];
    if (rate.ticks == 0 || time_ps < state->since_ps) {
        return false;
    }
    uint128 units = progress(state, rate, time_ps);
    uint64_t ticks_into_step = state->ticks + (uint64_t)divide(units, rate.ps) - step_tick;
    return make_line((uint128)ticks_into_step * rate.ps + units % rate.ps, rate.ticks,
                     (uint128)ticks_per_step * rate.ps, most, line);
}

bool clock_is_running(const struct machine *m, unsigned clock)
{
    return m->clocks.rates[clock].ticks != 0;
}

OUT_OF_LINE static uint64_t wide_duration_ps(struct clock_rate rate, uint64_t ticks)
{
    return time_or_never(divide_up((uint128)ticks * rate.ps, rate.ticks));
}

uint64_t clock_duration_ps(const struct machine *m, unsigned clock, uint64_t ticks)
{
    struct clock_rate rate = m->clocks.rates[clock];
    if (rate.ticks == 0) {
        return NEVER;
    }
    uint64_t units = 0;
    if (ticks == 0 || __builtin_mul_overflow(ticks, rate.ps, &units)) {
        return wide_duration_ps(rate, ticks);
    }
    return time_or_never(rate.ticks > 1 ? (units - 1) / rate.ticks + 1 : units);
}

uint64_t clock_hz(const struct machine *m, unsigned clock)
{
    struct clock_rate rate = m->clocks.rates[clock];
    return (uint64_t)(((uint128)rate.ticks * PS_PER_S + rate.ps / 2) / rate.ps);
}

bool clock_is_enabled(const struct machine *m, unsigned clock)
{
    return m->clocks.states[clock].enabled;
}

static uint64_t gcd(uint64_t a, uint64_t b)
{
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void cancel_common_factors(uint64_t *a, uint64_t *b)
{
    uint64_t common = gcd(*a, *b);
    *a /= common;
    *b /= common;
}

/* Exact unless the result is above CLOCK_MAX_HZ or its terms need more than 64 bits. */
static struct clock_rate scale(struct clock_rate rate, uint64_t multiplier, uint64_t divider)
{
    if (rate.ticks == 0 || multiplier == 0 || divider == 0) {
        return stopped;
    }
    if (multiplier == divider) {
        return rate;
    }
    cancel_common_factors(&multiplier, &divider);
    cancel_common_factors(&rate.ticks, &divider);
    cancel_common_factors(&multiplier, &rate.ps);
    uint128 ticks = (uint128)rate.ticks * multiplier;
    uint128 ps = (uint128)rate.ps * divider;
    const uint64_t shortest_tick_ps = PS_PER_S / CLOCK_MAX_HZ;
    if (ticks * shortest_tick_ps > ps) {
        return (struct clock_rate){.ticks = 1, .ps = shortest_tick_ps};
    }
    while (ps > UINT64_MAX) {
        ticks /= 2;
        ps /= 2;
    }
    return (struct clock_rate){.ticks = max_u64((uint64_t)ticks, 1), .ps = (uint64_t)ps};
}

/* Whether the clock's sources lead back to one of themselves, and so to no oscillator. */
static bool has_loop(const struct machine *m, unsigned clock)
{
    for (unsigned steps = 0; steps < m->chip->clock_count; steps++) {
        clock = m->clocks.states[clock].parent;
        if (clock == NO_CLOCK) {
            return false;
        }
    }
    return true;
}

/* The rate that follows from the clock's state and its parent's rate. */
static struct clock_rate derive_rate(const struct machine *m, unsigned clock)
{
    static const struct clock_rate one_hertz = {.ticks = 1, .ps = PS_PER_S};
    const struct clock_config *config = &m->chip->clocks[clock];
    const struct clock_state *state = &m->clocks.states[clock];
    bool runs = state->enabled || (config->gate != NULL && m->state->lenient);
    if (!runs || has_loop(m, clock)) {
        return stopped;
    }
    struct clock_rate source = state->parent != NO_CLOCK ? m->clocks.rates[state->parent]
                                                         : scale(one_hertz, config->hz, 1);
    return scale(source, state->multiplier, state->divider);
}

/* Moves the state up to `now_ps` at the rate that is ending. The fraction is rounded up, so that
 * a tick that exact arithmetic puts on a whole picosecond is not one picosecond late. */
static void close_period(struct clock_state *state, struct clock_rate rate, uint64_t now_ps)
{
    uint128 units = progress(state, rate, now_ps);
    uint64_t below_a_unit = state->fraction * rate.ps;
    uint128 fraction = divide_up(((units % rate.ps) << 64) | below_a_unit, rate.ps);
    state->ticks += (uint64_t)(units / rate.ps);
    state->fraction = fraction > UINT64_MAX ? UINT64_MAX : (uint64_t)fraction;
    state->since_ps = max_u64(state->since_ps, now_ps);
}

/* Gives `root` and its descendants their new rates, parents first, and notes those that changed.
 * No clock is listed twice, since only a loop could lead back to one, and a loop is stopped. */
static void propagate(struct machine *m, unsigned root, uint64_t *changed)
{
    uint64_t now_ps = machine_time(m);
    uint8_t pending[CHIP_MAX_CLOCKS] = {(uint8_t)root};
    unsigned count = 1;
    for (unsigned next = 0; next < count; next++) {
        unsigned clock = pending[next];
        struct clock_rate old = m->clocks.rates[clock];
        struct clock_rate rate = derive_rate(m, clock);
        if (rate.ticks == old.ticks && rate.ps == old.ps) {
            continue;
        }
        close_period(&m->clocks.states[clock], old, now_ps);
        m->clocks.rates[clock] = rate;
        bitset_put(changed, clock, true);
        for (unsigned child = 1; child < m->chip->clock_count; child++) {
            if (m->clocks.states[child].parent == clock && child != root) {
                pending[count++] = (uint8_t)child;
            }
        }
    }
}

static bool uses_any(const struct device *dev, const uint64_t *clocks)
{
    for (unsigned i = 0; i < DEVICE_MAX_CLOCKS; i++) {
        if (bitset_has(clocks, dev->config->clocks[i])) {
            return true;
        }
    }
    return false;
}

static void forget_core_times(struct machine *m)
{
    m->timed_tick = NEVER;
    m->run.ticked_deadline_ps = 0;
}

static void apply_change(struct machine *m, unsigned clock)
{
    uint64_t changed[BITSET_WORDS(CHIP_MAX_CLOCKS)] = {0};
    propagate(m, clock, changed);
    if (bitset_has(changed, m->chip->core_clock)) {
        forget_core_times(m);
        m->attention = true;
    }
    waves_schedule(m);
    if (m->recorder != NULL) {
        record_waves(m);
    }
    /* Devices hear of their gate even if the rate stays the same. */
    bitset_put(changed, clock, true);
    for (unsigned i = 0; i < m->device_count; i++) {
        if (uses_any(&m->devices[i], changed)) {
            device_update(&m->devices[i]);
        }
    }
}

void clock_set_source(struct machine *m, unsigned clock, unsigned parent, uint32_t multiplier,
                      uint32_t divider)
{
    assert(clock < m->chip->clock_count && parent < m->chip->clock_count);
    struct clock_state *state = &m->clocks.states[clock];
    if (parent == NO_CLOCK) {
        multiplier = 0;
    }
    if (clock == NO_CLOCK ||
        (state->parent == parent && state->multiplier == multiplier && state->divider == divider)) {
        return;
    }
    state->parent = (uint8_t)parent;
    state->multiplier = multiplier;
    state->divider = divider;
    apply_change(m, clock);
}

void clock_set_enabled(struct machine *m, unsigned clock, bool enabled)
{
    assert(clock < m->chip->clock_count);
    if (clock != NO_CLOCK && m->clocks.states[clock].enabled != enabled) {
        m->clocks.states[clock].enabled = enabled;
        apply_change(m, clock);
    }
}

void clock_set_power_on_state(struct machine *m)
{
    for (unsigned clock = 0; clock < m->chip->clock_count; clock++) {
        const struct clock_config *config = &m->chip->clocks[clock];
        struct clock_state *state = &m->clocks.states[clock];
        state->parent = config->parent;
        state->multiplier = 1;
        state->divider = config->divider != 0 ? config->divider : 1;
        state->enabled = !config->off;
    }
}

void clock_rebuild_rates(struct machine *m)
{
    uint64_t known[BITSET_WORDS(CHIP_MAX_CLOCKS)] = {0};
    m->clocks.rates[NO_CLOCK] = stopped;
    bitset_put(known, NO_CLOCK, true);
    for (unsigned clock = 1; clock < m->chip->clock_count; clock++) {
        /* Climbs to a clock whose rate is known, then derives the rates on the way back. */
        uint8_t path[CHIP_MAX_CLOCKS];
        unsigned length = 0;
        for (unsigned at = clock; !bitset_has(known, at); at = m->clocks.states[at].parent) {
            bitset_put(known, at, true);
            path[length++] = (uint8_t)at;
        }
        while (length > 0) {
            unsigned at = path[--length];
            m->clocks.rates[at] = derive_rate(m, at);
        }
    }
    forget_core_times(m);
}

const char *clock_find_invalid(const struct machine *m)
{
    for (unsigned clock = 1; clock < m->chip->clock_count; clock++) {
        const struct clock_state *state = &m->clocks.states[clock];
        if (state->since_ps > TIME_MAX_PS || state->ticks > state->since_ps) {
            return m->chip->clocks[clock].name;
        }
    }
    return NULL;
}
