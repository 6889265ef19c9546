/*
 * SysTick (ARMv7-M Architecture Reference Manual, B3.3). The counter is computed from its clock's
 * ticks. It goes down to 0, which sets COUNTFLAG and interrupts, and reloads on the tick after.
 */
#include "sim/core/clock.h"
#include "sim/core/findings.h"
#include "sim/core/wait.h"
#include "sim/cpu/arm/cortex_m.h"

#define CSR_FIELDS(FIELD)       \
    FIELD(CSR, ENABLE, 0, 1)    \
    FIELD(CSR, TICKINT, 1, 1)   \
    FIELD(CSR, CLKSOURCE, 2, 1) \
    FIELD(CSR, COUNTFLAG, 16, 1)
FIELDS(CSR);

enum {
    COUNTER_MASK = 0xffffff
};

/* The device's clocks and its link. */
enum {
    CORE_CLOCK,
    REFERENCE_CLOCK
};
enum {
    LINK_CORE
};

#define STATE(REG, REGS, VAR, VARS)                                                     \
    REG(CSR, 0x0, .rw = CSR_ENABLE | CSR_TICKINT | CSR_CLKSOURCE, .peek = peek_control, \
        .read = control_read, .written = control_written, NAMED(CSR))                   \
    REG(RVR, 0x4, .rw = COUNTER_MASK, .written = reload_written)                        \
    REG(CVR, 0x8, .peek = peek_counter, .written = counter_written)                     \
    REG(CALIB, 0xc, .peek = peek_calibration)                                           \
    VAR(uint64_t, base_tick) /* of the selected clock, when the counter held CVR */     \
    VAR(bool, polled)        /* CSR has been read since the counter last reached 0 */
DEVICE_STATE(state, STATE);

static unsigned selected_clock(const struct device *dev, uint32_t control)
{
    return dev->config->clocks[control & CSR_CLKSOURCE ? CORE_CLOCK : REFERENCE_CLOCK];
}

static uint64_t tick_now(const struct device *dev, uint32_t control)
{
    return clock_ticks(dev->machine, selected_clock(dev, control));
}

/* The first tick after `base_tick` on which the counter goes from 1 to 0. */
static uint64_t zero_tick(const struct state *s, uint32_t reload)
{
    if (s->CVR != 0) {
        return s->base_tick + s->CVR;
    }
    return reload != 0 ? s->base_tick + 1 + reload : NEVER;
}

static uint32_t counter_at(const struct state *s, uint32_t reload, uint64_t tick)
{
    uint64_t elapsed = tick - s->base_tick;
    if (elapsed <= s->CVR) {
        return s->CVR - elapsed;
    }
    return reload - (elapsed - s->CVR - 1) % ((uint64_t)reload + 1);
}

/* Counts up to now under the settings that have held since `base_tick`. */
static void catch_up(struct device *dev, uint32_t control, uint32_t reload)
{
    struct state *s = dev->state;
    if (!(control & CSR_ENABLE)) {
        return;
    }
    uint64_t tick = tick_now(dev, control);
    bool reached_zero = tick >= zero_tick(s, reload);
    s->CVR = counter_at(s, reload, tick);
    s->base_tick = tick;
    if (!reached_zero) {
        return;
    }
    s->CSR |= CSR_COUNTFLAG;
    s->polled = false;
    if (control & CSR_TICKINT) {
        device_send(dev->links[LINK_CORE], CORTEX_M_INPUT_SYSTICK, 1);
    }
}

/*
 * Whether reaching 0 rings the alarm. If so, the stored COUNTFLAG is exact and reading it does not
 * involve the time, which lets a polling loop skip ahead. If not, the flag is computed, and a
 * counter that nobody watches keeps no machine awake.
 */
static bool is_watched(const struct state *s)
{
    return (s->CSR & CSR_ENABLE) && ((s->CSR & CSR_TICKINT) || s->polled);
}

static bool is_unwatched(const struct state *s)
{
    return (s->CSR & CSR_ENABLE) && !is_watched(s);
}

static uint32_t peek_control(const struct device *dev, unsigned index)
{
    const struct state *s = dev->state;
    (void)index;
    if (is_unwatched(s) && tick_now(dev, s->CSR) >= zero_tick(s, s->RVR)) {
        return s->CSR | CSR_COUNTFLAG;
    }
    return s->CSR;
}

static uint32_t peek_counter(const struct device *dev, unsigned index)
{
    const struct state *s = dev->state;
    (void)index;
    if (!(s->CSR & CSR_ENABLE)) {
        return s->CVR;
    }
    uint64_t tick = tick_now(dev, s->CSR);
    uint32_t value = counter_at(s, s->RVR, tick);
    register_counts(dev, (struct counting){-1, selected_clock(dev, s->CSR), tick, 1, value});
    return value;
}

static uint32_t peek_calibration(const struct device *dev, unsigned index)
{
    const struct cortex_m_config *config = dev->config->parameters;
    (void)index;
    return config->systick_calibration;
}

static void control_read(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    (void)access;
    if (is_unwatched(s)) {
        catch_up(dev, s->CSR, s->RVR);
        s->polled = true;
    }
    s->CSR &= ~CSR_COUNTFLAG;
}

/* Without a reference clock, CLKSOURCE is stuck at 1. */
static void fix_clock_source(struct device *dev)
{
    struct state *s = dev->state;
    if (dev->config->clocks[REFERENCE_CLOCK] == NO_CLOCK) {
        s->CSR |= CSR_CLKSOURCE;
    }
}

static void control_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    catch_up(dev, access->old, s->RVR);
    fix_clock_source(dev);
    s->base_tick = tick_now(dev, s->CSR);
    s->polled = false;
}

/* The new value takes effect at the next reload. */
static void reload_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    catch_up(dev, s->CSR, access->old);
    /* All ones is a way to ask for the longest period. */
    if (access->value > COUNTER_MASK && s->RVR != COUNTER_MASK) {
        device_finding(dev, FINDING_MISCONFIGURED, SEVERITY_WARNING, "RVR",
                       "%u does not fit in these 24 bits and becomes %u, so the period is too "
                       "short: count several shorter ones",
                       access->value, s->RVR);
    }
}

/* Any write clears the counter and the flag, and does not interrupt. */
static void counter_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    (void)access;
    catch_up(dev, s->CSR, s->RVR);
    s->CVR = 0;
    s->CSR &= ~CSR_COUNTFLAG;
}

static void reach_zero(struct device *dev)
{
    const struct state *s = dev->state;
    catch_up(dev, s->CSR, s->RVR);
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    uint64_t tick = is_watched(s) ? zero_tick(s, s->RVR) : NEVER;
    alarm_set(dev, clock_time_of(dev->machine, selected_clock(dev, s->CSR), tick));
}

static void reset(struct device *dev, enum reset_cause cause)
{
    (void)cause;
    fix_clock_source(dev);
}

static void explain_wait(const struct device *dev, struct wait *wait)
{
    const struct state *s = dev->state;
    if (!(s->CSR & CSR_ENABLE)) {
        wait_hopeless(wait, "the counter is stopped: set CSR.ENABLE");
    } else if (s->RVR == 0) {
        wait_hopeless(wait, "the reload value RVR is 0");
    }
}

DEVICE_MODEL(cortex_m_systick, state, STATE, .explain_wait = explain_wait, .reset = reset,
             .update = update, .alarm = reach_zero,
             .modelled = "counting on either clock source, reload, the count flag, the interrupt");
