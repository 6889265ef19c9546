/* The independent watchdog of the STM32F1 and F4 (RM0090 chapter 21). */
#include "sim/core/clock.h"
#include "sim/core/findings.h"
#include "sim/core/wait.h"
#include "sim/devices/stm32/ports.h"
#include "sim/devices/stm32/registers.h"
#include "sim/devices/stm32/stm32.h"

#define KR_FIELDS(FIELD) FIELD(KR, KEY, 0, 16)
FIELDS(KR);

#define PR_FIELDS(FIELD) FIELD(PR, PR, 0, 3)
FIELDS(PR);

#define RLR_FIELDS(FIELD) FIELD(RLR, RL, 0, 12)
FIELDS(RLR);

#define SR_FIELDS(FIELD) \
    FIELD(SR, PVU, 0, 1) \
    FIELD(SR, RVU, 1, 1)
FIELDS(SR);

enum {
    LINK_RCC
};

enum {
    SR_OFFSET = 0x0c,
    KEY_UNLOCK = 0x5555,
    KEY_RELOAD = 0xaaaa,
    KEY_START = 0xcccc,
    MAX_PRESCALER_CODE = 6,
    UPDATE_TICKS = 5, /* for a value to cross into the watchdog's clock domain */
};

#define STATE(REG, REGS, VAR, VARS)                                                      \
    REG(KR, 0x00, .written = key_written, NAMED(KR))                                     \
    REG(PR, 0x04, .rw = PR_PR, .written = prescaler_written, NAMED(PR))                  \
    REG(RLR, 0x08, .reset = RLR_RL, .rw = RLR_RL, .written = reload_written, NAMED(RLR)) \
    REG(SR, SR_OFFSET, NAMED(SR))                                                        \
    VAR(bool, unlocked)                                                                  \
    VAR(bool, running)                                                                   \
    VAR(uint32_t, counts_left) /* at `base_tick` */                                      \
    VAR(uint64_t, base_tick)                                                             \
    VAR(uint64_t, updated_tick) /* when the flags of SR fall */
DEVICE_STATE(state, STATE);

static uint64_t ticks_per_count(uint32_t prescaler_code)
{
    return UINT64_C(4) << min_u64(prescaler_code, MAX_PRESCALER_CODE);
}

static uint64_t expiry_tick(const struct state *s)
{
    return s->running ? s->base_tick + s->counts_left * ticks_per_count(s->PR) : NEVER;
}

static void start(struct device *dev)
{
    struct state *s = dev->state;
    if (!s->running) {
        s->running = true;
        s->base_tick = device_ticks(dev);
        device_send(dev->links[LINK_RCC], STM32_RCC_INPUT_FORCE_LSI, 1);
    }
}

static void key_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    uint32_t key = field_get(access->value, KR_KEY);
    s->unlocked = key == KEY_UNLOCK;
    if (key == KEY_RELOAD) {
        s->counts_left = s->RLR + 1;
        s->base_tick = device_ticks(dev);
    } else if (key == KEY_START) {
        start(dev);
    }
}

static bool only_refreshes(const struct device *dev, const struct reg_access *access)
{
    (void)dev;
    return access->reg->written == key_written && field_get(access->value, KR_KEY) == KEY_RELOAD;
}

static bool accept_update(struct device *dev, const struct reg_access *access, uint32_t busy_flag)
{
    struct state *s = dev->state;
    if (!s->unlocked) {
        stm32_refuse_write(dev, access, "write 0x5555 to IWDG.KR first");
        return false;
    }
    s->SR |= busy_flag;
    s->updated_tick = device_ticks(dev) + UPDATE_TICKS;
    return true;
}

static void prescaler_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    if (accept_update(dev, access, SR_PVU) && s->running) {
        uint64_t counted = (device_ticks(dev) - s->base_tick) / ticks_per_count(access->old);
        s->counts_left -= (uint32_t)min_u64(counted, s->counts_left);
        s->base_tick += counted * ticks_per_count(access->old);
    }
}

static void reload_written(struct device *dev, const struct reg_access *access)
{
    (void)accept_update(dev, access, SR_RVU);
}

static void alarm_rang(struct device *dev)
{
    struct state *s = dev->state;
    uint64_t tick = device_ticks(dev);
    if (tick >= s->updated_tick) {
        s->SR = 0;
    }
    if (tick >= expiry_tick(s)) {
        s->running = false;
        device_finding(dev, FINDING_WATCHDOG_RESET, SEVERITY_ERROR, NULL,
                       "the watchdog expired and reset the chip: write 0xAAAA to IWDG.KR in time");
        device_send(dev->links[LINK_RCC], STM32_RCC_INPUT_RESET, STM32_RESET_IWDG);
    }
}

static void input(struct device *dev, unsigned line, uint32_t value)
{
    (void)line;
    (void)value;
    start(dev);
}

static void explain_wait(const struct device *dev, struct wait *wait)
{
    if (wait_is_for(wait, SR_OFFSET, wait->value) &&
        clock_hz(dev->machine, dev->config->clocks[0]) == 0) {
        wait_hopeless(wait, "the update needs LSI, which is off: write 0xCCCC to KR first, or set "
                            "RCC.CSR.LSION");
    }
}

static void reset(struct device *dev, enum reset_cause cause)
{
    (void)cause;
    struct state *s = dev->state;
    s->counts_left = s->RLR + 1;
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    uint64_t tick = min_u64(expiry_tick(s), s->SR != 0 ? s->updated_tick : NEVER);
    alarm_set_at_tick(dev, tick);
}

DEVICE_MODEL(stm32_iwdg_v1, state, STATE, .is_watchdog = true, .only_refreshes = only_refreshes,
             .reset = reset, .update = update, .alarm = alarm_rang, .input = input,
             .explain_wait = explain_wait,
             .modelled = "keys, prescaler, reload, update flags, the start by option byte, running "
                         "in stop and standby",
             .not_modelled = "the spread of LSI's rate");
