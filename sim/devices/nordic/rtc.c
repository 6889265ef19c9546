/*
 * RTC, the 24-bit real-time counter on LFCLK. The counter is computed from the clock when it is
 * needed, and an event gets an alarm only if it would raise the interrupt or reach PPI. Unlike
 * other blocks, it generates an event only while INTEN or EVTEN enables it, and only EVTEN lets
 * it through to PPI.
 */
#include "sim/devices/nordic/peripheral.h"

enum {
    MAX_CHANNELS = 4,
    COUNTER_MASK = 0xffffff,
    NEAR_OVERFLOW = 0xfffff0,
    COUNTER_OFFSET = 0x504,

    TASK_START = 0x000,
    TASK_STOP = 0x004,
    TASK_CLEAR = 0x008,
    TASK_TRIGOVRFLW = 0x00c,
};

#define INTEN_FIELDS(FIELD)       \
    FIELD(INTEN, TICK, 0, 1)      \
    FIELD(INTEN, OVRFLW, 1, 1)    \
    FIELD(INTEN, COMPARE0, 16, 1) \
    FIELD(INTEN, COMPARE1, 17, 1) \
    FIELD(INTEN, COMPARE2, 18, 1) \
    FIELD(INTEN, COMPARE3, 19, 1)
FIELDS(INTEN);

static uint32_t peek_tick(const struct device *dev, unsigned index);
static uint32_t peek_overflow(const struct device *dev, unsigned index);
static uint32_t peek_compare(const struct device *dev, unsigned channel);
static uint32_t peek_evten(const struct device *dev, unsigned index);
static uint32_t peek_counter(const struct device *dev, unsigned index);
static uint32_t peek_cc(const struct device *dev, unsigned channel);
static void evtenset_written(struct device *dev, const struct reg_access *access);
static void evtenclr_written(struct device *dev, const struct reg_access *access);
static void prescaler_written(struct device *dev, const struct reg_access *access);

#define STATE(REG, REGS, VAR, VARS)                                                           \
    REG(TASKS_START, TASK_START, NRF_TASK)                                                    \
    REG(TASKS_STOP, TASK_STOP, NRF_TASK)                                                      \
    REG(TASKS_CLEAR, TASK_CLEAR, NRF_TASK)                                                    \
    REG(TASKS_TRIGOVRFLW, TASK_TRIGOVRFLW, NRF_TASK)                                          \
    REG(EVENTS_TICK, 0x100, NRF_EVENT, .peek = peek_tick)                                     \
    REG(EVENTS_OVRFLW, 0x104, NRF_EVENT, .peek = peek_overflow)                               \
    REGS(EVENTS_COMPARE, 0x140, MAX_CHANNELS, NRF_EVENT, .peek = peek_compare)                \
    NRF_INTERRUPT_REGS(REG)                                                                   \
    REG(EVTEN, 0x340, .rw = ALL_FIELDS(INTEN), NAMED(INTEN))                                  \
    REG(EVTENSET, 0x344, .peek = peek_evten, .written = evtenset_written, NAMED(INTEN))       \
    REG(EVTENCLR, 0x348, .peek = peek_evten, .written = evtenclr_written, NAMED(INTEN))       \
    REG(COUNTER, COUNTER_OFFSET, .peek = peek_counter) /* stored as it was at `count_tick` */ \
    REG(PRESCALER, 0x508, .rw = 0xfff, .written = prescaler_written)                          \
    REGS(CC, 0x540, MAX_CHANNELS, .rw = COUNTER_MASK, .peek = peek_cc)                        \
    NRF_POWER_REG(REG)                                                                        \
    VAR(bool, started)                                                                        \
    VAR(uint64_t, count_tick)
DEVICE_STATE(state, STATE);

static unsigned channel_of(uint32_t event)
{
    return (unsigned)(__builtin_ctz(event) - __builtin_ctz(INTEN_COMPARE0));
}

static uint32_t *flag_of(struct state *s, uint32_t event)
{
    if (event == INTEN_TICK) {
        return &s->EVENTS_TICK;
    }
    return event == INTEN_OVRFLW ? &s->EVENTS_OVRFLW : &s->EVENTS_COMPARE[channel_of(event)];
}

static uint64_t period(const struct state *s)
{
    return (uint64_t)s->PRESCALER + 1;
}

/* The events that are being generated. */
static uint32_t live_events(const struct device *dev)
{
    const struct nrf_rtc_config *config = dev->config->parameters;
    const struct state *s = dev->state;
    uint32_t present = INTEN_TICK | INTEN_OVRFLW | ((1U << config->channels) - 1) * INTEN_COMPARE0;
    return s->started ? (s->INTENSET | s->EVTEN) & present : 0;
}

/* The tick at which a live event next happens. */
static uint64_t event_tick(const struct state *s, uint32_t event)
{
    uint64_t increments = 1;
    if (event != INTEN_TICK) {
        uint32_t target = event == INTEN_OVRFLW ? 0 : s->CC[channel_of(event)];
        increments += (target - s->COUNTER - 1) & COUNTER_MASK;
    }
    return s->count_tick + increments * period(s);
}

static void settle(struct device *dev)
{
    struct state *s = dev->state;
    if (!s->started) {
        return;
    }
    uint64_t now = device_ticks(dev);
    for (uint32_t left = live_events(dev); left != 0; left &= left - 1) {
        uint32_t event = left & -left;
        if (event_tick(s, event) > now) {
            continue;
        }
        if ((s->EVTEN & event) != 0) {
            nrf_raise(dev, event);
        } else {
            *flag_of(s, event) = 1;
        }
    }
    uint64_t increments = (now - s->count_tick) / period(s);
    s->COUNTER = (uint32_t)(s->COUNTER + increments) & COUNTER_MASK;
    s->count_tick += increments * period(s);
}

/* Whether the event must next be raised on time. */
static bool is_awaited(const struct device *dev, uint32_t event)
{
    struct state *s = dev->state;
    return ((s->INTENSET & event) != 0 && *flag_of(s, event) == 0) ||
           ((s->EVTEN & event) != 0 && nrf_event_is_routed(dev, event));
}

static uint32_t peek_event(const struct device *dev, uint32_t event)
{
    uint32_t flag = *flag_of(dev->state, event);
    if (flag != 0 || (live_events(dev) & event) == 0 || is_awaited(dev, event)) {
        return flag;
    }
    return nrf_tick_has_come(dev, event_tick(dev->state, event));
}

static uint32_t peek_tick(const struct device *dev, unsigned index)
{
    (void)index;
    return peek_event(dev, INTEN_TICK);
}

static uint32_t peek_overflow(const struct device *dev, unsigned index)
{
    (void)index;
    return peek_event(dev, INTEN_OVRFLW);
}

static uint32_t peek_compare(const struct device *dev, unsigned channel)
{
    return peek_event(dev, INTEN_COMPARE0 << channel);
}

static uint32_t peek_counter(const struct device *dev, unsigned index)
{
    (void)index;
    const struct state *s = dev->state;
    if (!s->started) {
        return s->COUNTER & COUNTER_MASK;
    }
    uint64_t increments = (device_ticks(dev) - s->count_tick) / period(s);
    uint32_t value = (uint32_t)(s->COUNTER + increments) & COUNTER_MASK;
    register_counts(dev, (struct counting){1, dev->config->clocks[0],
                                           s->count_tick + increments * period(s),
                                           (uint32_t)period(s), COUNTER_MASK - value});
    return value;
}

static uint32_t peek_cc(const struct device *dev, unsigned channel)
{
    const struct nrf_rtc_config *config = dev->config->parameters;
    const struct state *s = dev->state;
    return channel < config->channels ? s->CC[channel] : 0;
}

static uint32_t peek_evten(const struct device *dev, unsigned index)
{
    (void)index;
    const struct state *s = dev->state;
    return s->EVTEN;
}

static void evtenset_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    s->EVTEN |= access->value & ALL_FIELDS(INTEN);
}

static void evtenclr_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    s->EVTEN &= ~access->value;
}

static void prescaler_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    if (s->started) {
        nrf_refuse_write(dev, access,
                         "PRESCALER is read-only while the counter runs; trigger TASKS_STOP first");
    }
}

static void task(struct device *dev, unsigned offset)
{
    struct state *s = dev->state;
    if (offset == TASK_STOP) {
        s->started = false;
        return;
    }
    if (offset == TASK_START) {
        if (s->started) {
            return;
        }
        s->started = true;
    } else {
        s->COUNTER = offset == TASK_TRIGOVRFLW ? NEAR_OVERFLOW : 0;
    }
    /* Each of these three tasks restarts the prescaler. */
    s->count_tick = device_ticks(dev);
}

static void update(struct device *dev)
{
    uint64_t tick = NEVER;
    for (uint32_t left = live_events(dev); left != 0; left &= left - 1) {
        uint32_t event = left & -left;
        if (is_awaited(dev, event)) {
            tick = min_u64(tick, event_tick(dev->state, event));
        }
    }
    alarm_set_at_tick(dev, tick);
    nrf_update_irq(dev);
}

/* Drivers may start the counter before its clock, so that alone is no mistake. */
static void sleeps_without_clock(struct device *dev, unsigned line, uint32_t value)
{
    (void)line;
    (void)value;
    if (live_events(dev) != 0) {
        device_finding(dev, FINDING_CLOCK_GATED, SEVERITY_WARNING, "COUNTER",
                       "the CPU sleeps, but the counter stands still and makes no event: trigger "
                       "CLOCK.TASKS_LFCLKSTART first");
    }
}

static void explain_wait(const struct device *dev, struct wait *wait)
{
    const struct state *s = dev->state;
    uint32_t event = nrf_awaited_event(wait);
    if (event == 0 && wait->reg->offset != COUNTER_OFFSET) {
        return;
    }
    if (clock_hz(dev->machine, dev->config->clocks[0]) == 0) {
        wait_hopeless(wait, "LFCLK is not running: trigger CLOCK.TASKS_LFCLKSTART");
    } else if (!s->started) {
        nrf_explain_no_task(dev, wait, TASK_START);
    } else if (event != 0 && ((s->INTENSET | s->EVTEN) & event) == 0) {
        wait_hopeless(
            wait,
            "an RTC makes only the events that are enabled: set its bit in EVTENSET or INTENSET");
    } else if (event != 0 && (live_events(dev) & event) == 0) {
        wait_hopeless(wait, "%s has no channel %u", dev->config->name, wait->index);
    }
}

static const struct nrf_ops ops = {.task = task};

static const char *irq_obstacle(const struct device *dev, unsigned output)
{
    const struct state *s = dev->state;
    if (clock_hz(dev->machine, dev->config->clocks[0]) == 0) {
        return "LFCLK is not running: trigger CLOCK.TASKS_LFCLKSTART";
    }
    return s->started ? nrf_irq_obstacle(dev, output) : "it is stopped: trigger TASKS_START";
}

DEVICE_MODEL(nrf_rtc, state, STATE, .settle = settle, .irq_obstacle = irq_obstacle,
             .irq_cause = nrf_irq_cause, .update = update, .alarm = settle,
             .input = sleeps_without_clock, .explain_wait = explain_wait, .family_ops = &ops,
             .modelled = "the prescaler, tick, overflow and compare events, EVTEN",
             .not_modelled =
                 "the delay of up to 46 us before a task takes effect; a CC that is one "
                 "ahead of the counter always matches");
