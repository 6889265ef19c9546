/* WDT, the watchdog. Once started it cannot be stopped or reconfigured, and it runs on through a
 * software reset or a lock-up. */
#include "sim/core/arena.h"
#include "sim/core/machine.h"
#include "sim/devices/nordic/peripheral.h"

enum {
    RELOAD_KEY = 0x6e524635,
    REQUESTS = 8,
    /* With the interrupt enabled, the reset comes this long after TIMEOUT. */
    GRACE_TICKS = 2,
};

#define INTEN_FIELDS(FIELD) FIELD(INTEN, TIMEOUT, 0, 1)
FIELDS(INTEN);
#define CONFIG_FIELDS(FIELD)   \
    FIELD(CONFIG, SLEEP, 0, 1) \
    FIELD(CONFIG, HALT, 3, 1)
FIELDS(CONFIG);

static void setting_written(struct device *dev, const struct reg_access *access);
static void request_written(struct device *dev, const struct reg_access *access);

#define SETTING .retained = true, .written = setting_written
#define STATE(REG, REGS, VAR, VARS)                                                             \
    REG(TASKS_START, 0x000, NRF_TASK)                                                           \
    REG(EVENTS_TIMEOUT, 0x100, NRF_EVENT)                                                       \
    NRF_INTERRUPT_REGS(REG)                                                                     \
    REG(RUNSTATUS, 0x400, .retained = true)                                                     \
    REG(REQSTATUS, 0x404, .reset = 1, .retained = true)                                         \
    REG(CRV, 0x504, .reset = UINT32_MAX, .rw = UINT32_MAX, SETTING)                             \
    REG(RREN, 0x508, .reset = 1, .rw = 0xff, SETTING)                                           \
    REG(CONFIG, 0x50c, .reset = CONFIG_SLEEP, .rw = ALL_FIELDS(CONFIG), SETTING, NAMED(CONFIG)) \
    REGS(RR, 0x600, REQUESTS, .written = request_written)                                       \
    VAR(uint64_t, due_tick, .retained = true)                                                   \
    VAR(bool, timed_out, .retained = true) /* `due_tick` is that of the reset */                \
    VAR(bool, paused, .retained = true)                                                         \
    VAR(uint64_t, pause_tick, .retained = true)
DEVICE_STATE(state, STATE);

static void reload(struct device *dev)
{
    struct state *s = dev->state;
    s->REQSTATUS = s->RREN;
    s->pause_tick = device_ticks(dev);
    s->due_tick = s->pause_tick + s->CRV + 1;
}

static void task(struct device *dev, unsigned offset)
{
    (void)offset;
    struct state *s = dev->state;
    if (s->RUNSTATUS == 0) {
        s->RUNSTATUS = 1;
        reload(dev);
    }
}

static void setting_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    if (s->RUNSTATUS != 0) {
        nrf_refuse_write(dev, access,
                         "the settings are locked while the watchdog runs, even after a "
                         "software reset; make them before TASKS_START");
    }
}

static void request_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    uint32_t request = (1U << access->index) & s->RREN;
    if (s->RUNSTATUS == 0 || s->timed_out || request == 0) {
        return;
    }
    if (access->value != RELOAD_KEY) {
        device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_WARNING, "RR",
                       "0x%08x does not reload the watchdog: write 0x%08x", access->value,
                       RELOAD_KEY);
        return;
    }
    s->REQSTATUS &= ~request;
    if (s->REQSTATUS == 0) {
        reload(dev);
    }
}

/* With several requests, each write changes REQSTATUS. */
static bool only_refreshes(const struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    return access->reg->written == request_written && access->value == RELOAD_KEY &&
           s->RREN == 1U << access->index && !s->timed_out;
}

static void set_sleeping(struct device *dev, bool sleeping)
{
    struct state *s = dev->state;
    bool pause = sleeping && s->RUNSTATUS != 0 && (s->CONFIG & CONFIG_SLEEP) == 0;
    if (pause && !s->paused && !s->timed_out) {
        s->paused = true;
        s->pause_tick = device_ticks(dev);
    } else if (!pause && s->paused) {
        s->paused = false;
        s->due_tick += device_ticks(dev) - s->pause_tick;
    }
}

static void follow_sleep(struct device *dev, unsigned line, uint32_t sleeping)
{
    const struct state *s = dev->state;
    bool was_paused = s->paused;
    (void)line;
    set_sleeping(dev, sleeping != 0);
    if (s->paused != was_paused) {
        device_update(dev);
    }
}

static void expire(struct device *dev)
{
    struct state *s = dev->state;
    if (!s->timed_out) {
        s->timed_out = true;
        device_finding(dev, FINDING_WATCHDOG_RESET, SEVERITY_ERROR, NULL,
                       "the watchdog expired and reset the chip: write 0x%08x to the RR registers "
                       "of mask 0x%02x every %.6g s",
                       RELOAD_KEY, s->REQSTATUS, ((double)s->CRV + 1) / 32768);
        nrf_raise(dev, INTEN_TIMEOUT);
        if (s->INTENSET != 0) {
            s->due_tick += GRACE_TICKS;
            return;
        }
    }
    s->due_tick = NEVER;
    machine_request_reset(dev->machine, RESET_WATCHDOG);
}

static void reset(struct device *dev, enum reset_cause cause)
{
    struct state *s = dev->state;
    if (s->RUNSTATUS != 0 && (cause == RESET_SOFTWARE || cause == RESET_LOCKUP)) {
        set_sleeping(dev, false);
    } else {
        const struct state fresh = {
            .REQSTATUS = 1, .CRV = UINT32_MAX, .RREN = 1, .CONFIG = CONFIG_SLEEP};
        arena_replace_state(dev, &fresh);
    }
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    alarm_set_at_tick(dev, s->RUNSTATUS != 0 && !s->paused ? s->due_tick : NEVER);
    nrf_update_irq(dev);
}

static void explain_wait(const struct device *dev, struct wait *wait)
{
    const struct state *s = dev->state;
    if (s->RUNSTATUS == 0) {
        wait_hopeless(wait, "the watchdog is not running: trigger TASKS_START");
    }
}

static const struct nrf_ops ops = {.task = task};

DEVICE_MODEL(nrf_wdt, state, STATE, .is_watchdog = true, .only_refreshes = only_refreshes,
             .reset = reset, .irq_cause = nrf_irq_cause, .update = update, .alarm = expire,
             .input = follow_sleep, .explain_wait = explain_wait, .family_ops = &ops,
             .modelled = "reload requests, the interrupt before the reset, pausing in sleep, "
                         "locked settings; it outlasts a software reset",
             .not_modelled = "it does not start LFCLK for the RTCs");
