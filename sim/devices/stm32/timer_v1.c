/*
 * The basic, general-purpose and advanced timers of the STM32F1, F4 and F7 (RM0090 chapters 17 to
 * 20): the registers around a time base. The stored state is that of `base_tick`, and a read works
 * out the present from it. The alarm is set only for an enabled interrupt or a watch (registers.h).
 */
#include <string.h>

#include "sim/core/clock.h"
#include "sim/core/machine.h"
#include "sim/devices/stm32/registers.h"
#include "sim/devices/stm32/stm32.h"
#include "sim/devices/stm32/time_base.h"
#include "sim/devices/stm32/timer_v1_fields.h"

enum {
    SR_COUNTED = TIME_BASE_UPDATE | TIME_BASE_MATCHES,
    /* These flags have their enables at the same places in DIER, and their triggers in EGR. */
    SR_INTERRUPTS = SR_COUNTED | SR_COMIF | SR_TIF | SR_BIF,
    DIER_DMA = ALL_FIELDS(DIER) & ~SR_INTERRUPTS,
    CCER_ENABLES =
        CCER_CC1E | CCER_CC1NE | CCER_CC2E | CCER_CC2NE | CCER_CC3E | CCER_CC3NE | CCER_CC4E,
    CCMR_CHANNEL_BITS = 8,
};

#define STATE(REG, REGS, VAR, VARS)                                                                \
    REG(CR1, 0x00, .rw = ALL_FIELDS(CR1), .peek = control_now, .read = control_read,               \
        .written = control_written, NAMED(CR1))                                                    \
    REG(CR2, 0x04, .rw = ALL_FIELDS(CR2), .unmodelled = CR2_MMS, .written = written, NAMED(CR2))   \
    REG(SMCR, 0x08, .rw = ALL_FIELDS(SMCR), .unmodelled = SMCR_SMS | SMCR_ECE, .written = written, \
        NAMED(SMCR))                                                                               \
    REG(DIER, 0x0c, .rw = ALL_FIELDS(DIER), .unmodelled = DIER_DMA, .written = written,            \
        NAMED(DIER))                                                                               \
    REG(SR, 0x10, .w0c = ALL_FIELDS(SR), .peek = status_now, .read = start_watch,                  \
        .written = written, NAMED(SR))                                                             \
    REG(EGR, 0x14, .written = events_written, NAMED(EGR))                                          \
    REG(CCMR1, 0x18, .rw = ALL_FIELDS(CCMR1), .unmodelled = CCMR1_CC1S | CCMR1_CC2S,               \
        .written = written, NAMED(CCMR1))                                                          \
    REG(CCMR2, 0x1c, .rw = ALL_FIELDS(CCMR2), .unmodelled = CCMR2_CC3S | CCMR2_CC4S,               \
        .written = written, NAMED(CCMR2))                                                          \
    REG(CCER, 0x20, .rw = ALL_FIELDS(CCER), .unmodelled = CCER_ENABLES, .written = written,        \
        NAMED(CCER))                                                                               \
    REG(CNT, 0x24, .rw = UINT32_MAX, .peek = count_now, .written = written)                        \
    REG(PSC, 0x28, .rw = UINT16_MAX, .written = written)                                           \
    REG(ARR, 0x2c, .rw = UINT32_MAX, .written = written)                                           \
    REG(RCR, 0x30, .rw = UINT8_MAX, .written = written)                                            \
    REG(CCR1, 0x34, .rw = UINT32_MAX, .written = written)                                          \
    REG(CCR2, 0x38, .rw = UINT32_MAX, .written = written)                                          \
    REG(CCR3, 0x3c, .rw = UINT32_MAX, .written = written)                                          \
    REG(CCR4, 0x40, .rw = UINT32_MAX, .written = written)                                          \
    REG(BDTR, 0x44, .rw = ALL_FIELDS(BDTR), .unmodelled = BDTR_LOCK | BDTR_BKE,                    \
        .written = written, NAMED(BDTR))                                                           \
    REG(DCR, 0x48, .rw = ALL_FIELDS(DCR), .written = written, NAMED(DCR))                          \
    REG(DMAR, 0x4c, .read = burst_accessed, .written = burst_accessed)                             \
    REG(OR, 0x50, .unmodelled = UINT16_MAX)                                                        \
    VAR(uint64_t, base_tick)                                                                       \
    VAR(uint32_t, prescaler_count)                                                                 \
    VAR(uint32_t, repetitions_left)                                                                \
    VAR(uint32_t, active_prescaler)                                                                \
    VAR(uint32_t, active_top)                                                                      \
    VARS(uint32_t, active_compare, TIME_BASE_CHANNELS)                                             \
    VAR(uint64_t, change_tick)    /* when SR or CR1.CEN next changes */                            \
    VAR(uint64_t, interrupt_tick) /* when a flag whose interrupt is enabled next rises */          \
    VAR(uint64_t, watch_end_ps)   /* 0 without a watch */
DEVICE_STATE(state, STATE);

/* The bits that each kind of timer has, in the shape of the registers themselves. */
/* clang-format off */
static const struct state implemented[] = {
    [STM32_TIMER_BASIC] = {
        .CR1 = 0x008f, .CR2 = 0x0070, .DIER = 0x0101, .SR = 0x0001,
        .CNT = ~0U, .PSC = ~0U, .ARR = ~0U,
    },
    [STM32_TIMER_1_CHANNEL] = {
        .CR1 = 0x038f, .DIER = 0x0003, .SR = 0x0203, .CCMR1 = 0x00ff, .CCER = 0x000b,
        .CNT = ~0U, .PSC = ~0U, .ARR = ~0U, .CCR1 = ~0U,
    },
    [STM32_TIMER_2_CHANNELS] = {
        .CR1 = 0x038f, .CR2 = 0x0070, .SMCR = 0x00f7, .DIER = 0x0047, .SR = 0x0647,
        .CCMR1 = 0xffff, .CCER = 0x00bb,
        .CNT = ~0U, .PSC = ~0U, .ARR = ~0U, .CCR1 = ~0U, .CCR2 = ~0U,
    },
    [STM32_TIMER_GENERAL] = {
        .CR1 = 0x03ff, .CR2 = 0x00f8, .SMCR = 0xfff7, .DIER = 0x5f5f, .SR = 0x1e5f,
        .CCMR1 = 0xffff, .CCMR2 = 0xffff, .CCER = 0xbbbb, .DCR = 0x1f1f,
        .CNT = ~0U, .PSC = ~0U, .ARR = ~0U, .CCR1 = ~0U, .CCR2 = ~0U, .CCR3 = ~0U, .CCR4 = ~0U,
    },
    [STM32_TIMER_ADVANCED] = {
        .CR1 = 0x03ff, .CR2 = 0x7ffd, .SMCR = 0xfff7, .DIER = 0x7fff, .SR = 0x1eff,
        .CCMR1 = 0xffff, .CCMR2 = 0xffff, .CCER = 0x3fff, .DCR = 0x1f1f, .BDTR = 0xffff,
        .CNT = ~0U, .PSC = ~0U, .ARR = ~0U, .CCR1 = ~0U, .CCR2 = ~0U, .CCR3 = ~0U, .CCR4 = ~0U,
        .RCR = ~0U,
    },
};
/* clang-format on */

/* No register is wider than the counter. */
static uint32_t implemented_bits(const struct device *dev, const struct reg *reg)
{
    const struct stm32_timer_config *config = dev->config->parameters;
    uint32_t bits = 0;
    memcpy(&bits, (const uint8_t *)&implemented[config->kind] + reg->state_offset, sizeof(bits));
    return bits & config->max_count;
}

/* The time base */

/* A channel's byte of CCMR1 or CCMR2, in the place of channel 1's. */
static uint32_t channel_mode(const struct state *s, unsigned channel)
{
    return (channel < 2 ? s->CCMR1 : s->CCMR2) >> (channel % 2 * CCMR_CHANNEL_BITS);
}

/* The time base as of `base_tick`. A value that is not preloaded acts at once. */
static struct time_base load(const struct device *dev)
{
    const struct state *s = dev->state;
    const struct stm32_timer_config *config = dev->config->parameters;
    struct time_base base = {
        .alignment = field_get(s->CR1, CR1_CMS),
        .max_count = config->max_count,
        .repetitions = s->RCR,
        .comparing = implemented[config->kind].SR & TIME_BASE_MATCHES,
        .updates_disabled = s->CR1 & CR1_UDIS,
        .one_pulse = s->CR1 & CR1_OPM,
        .preload = {s->PSC, s->ARR, {s->CCR1, s->CCR2, s->CCR3, s->CCR4}},
        .active = {.prescaler = s->active_prescaler,
                   .top = s->CR1 & CR1_ARPE ? s->active_top : s->ARR},
        .running = s->CR1 & CR1_CEN,
        .down = s->CR1 & CR1_DIR,
        .count = s->CNT,
        .prescaler_count = s->prescaler_count,
        .repetitions_left = s->repetitions_left,
        .events = s->SR & SR_COUNTED,
    };
    for (unsigned channel = 0; channel < TIME_BASE_CHANNELS; channel++) {
        uint32_t mode = channel_mode(s, channel);
        base.active.compare[channel] =
            mode & CCMR1_OC1PE ? s->active_compare[channel] : base.preload.compare[channel];
        if (mode & CCMR1_CC1S) {
            base.comparing &= ~((uint32_t)TIME_BASE_MATCH_1 << channel);
        }
    }
    return base;
}

static uint32_t control_of(const struct state *s, const struct time_base *base)
{
    return field_put(field_put(s->CR1, CR1_CEN, base->running), CR1_DIR, base->down);
}

static void store(struct state *s, const struct time_base *base)
{
    s->CR1 = control_of(s, base);
    s->SR |= base->events & SR_COUNTED;
    s->CNT = base->count;
    s->prescaler_count = base->prescaler_count;
    s->repetitions_left = base->repetitions_left;
    s->active_prescaler = base->active.prescaler;
    s->active_top = base->active.top;
    memcpy(s->active_compare, base->active.compare, sizeof(s->active_compare));
}

static struct time_base present(const struct device *dev)
{
    const struct state *s = dev->state;
    struct time_base base = load(dev);
    if (base.running) {
        time_base_run(&base, device_ticks(dev) - s->base_tick);
    }
    return base;
}

static void catch_up(struct device *dev)
{
    struct state *s = dev->state;
    struct time_base base = present(dev);
    store(s, &base);
    s->base_tick = device_ticks(dev);
}

static uint64_t tick_of(const struct state *s, const struct time_base *base, uint32_t events)
{
    uint64_t ticks = time_base_ticks_until(base, events);
    return ticks == NEVER ? NEVER : s->base_tick + ticks;
}

static void look_ahead(struct device *dev)
{
    struct state *s = dev->state;
    struct time_base base = load(dev);
    s->change_tick = tick_of(s, &base, SR_COUNTED | TIME_BASE_STOPPED);
    s->interrupt_tick = tick_of(s, &base, s->DIER & SR_COUNTED);
}

/* Reads */

/* Whether SR and CR1.CEN are known to be as stored, without asking for the time. */
static bool flags_are_current(const struct state *s)
{
    return s->watch_end_ps != 0 || s->change_tick == NEVER;
}

static uint32_t status_now(const struct device *dev, unsigned index)
{
    (void)index;
    const struct state *s = dev->state;
    return flags_are_current(s) ? s->SR : s->SR | (present(dev).events & SR_COUNTED);
}

static uint32_t control_now(const struct device *dev, unsigned index)
{
    (void)index;
    const struct state *s = dev->state;
    bool may_have_stopped = (s->CR1 & CR1_OPM) && !flags_are_current(s);
    if (!may_have_stopped && !(s->CR1 & CR1_CMS)) {
        return s->CR1;
    }
    struct time_base base = present(dev);
    return control_of(s, &base);
}

static uint32_t count_now(const struct device *dev, unsigned index)
{
    (void)index;
    return present(dev).count;
}

static void start_watch(struct device *dev, const struct reg_access *access)
{
    (void)access;
    struct state *s = dev->state;
    if (flags_are_current(s)) {
        return;
    }
    if (device_ticks(dev) >= s->change_tick) {
        catch_up(dev);
        look_ahead(dev);
    }
    s->watch_end_ps = machine_now(dev->machine) + STM32_WATCH_PS;
}

static void control_read(struct device *dev, const struct reg_access *access)
{
    if (access->value & CR1_OPM) {
        start_watch(dev, access);
    }
}

/* Writes. The time up to a write passes under the old settings. */

static void apply(struct device *dev, const struct reg_access *access, uint32_t mask)
{
    stm32_undo_write(dev, access);
    catch_up(dev);
    stm32_redo_write(dev, access, mask & implemented_bits(dev, access->reg));
    look_ahead(dev);
}

static void written(struct device *dev, const struct reg_access *access)
{
    apply(dev, access, UINT32_MAX);
}

/* A centre-aligned counter sets DIR itself. */
static void control_written(struct device *dev, const struct reg_access *access)
{
    bool stays_centred = (access->old & CR1_CMS) && (access->value & CR1_CMS);
    apply(dev, access, stays_centred ? ~(uint32_t)CR1_DIR : UINT32_MAX);
}

static void events_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    const struct stm32_timer_config *config = dev->config->parameters;
    uint32_t events = access->value & SR_INTERRUPTS & implemented[config->kind].SR;
    catch_up(dev);
    if (events & EGR_UG) {
        struct time_base base = load(dev);
        if (!time_base_restart(&base) || (s->CR1 & CR1_URS)) {
            events &= ~EGR_UG;
        }
        store(s, &base);
    }
    if (events & EGR_BG) {
        s->BDTR &= ~BDTR_MOE;
    }
    s->SR |= events;
    look_ahead(dev);
}

static void burst_accessed(struct device *dev, const struct reg_access *access)
{
    device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, access->reg->name,
                   "burst transfers are not simulated: DMAR reads as 0 and ignores writes");
}

/* Events */

static void alarm_rang(struct device *dev)
{
    struct state *s = dev->state;
    catch_up(dev);
    look_ahead(dev);
    if (machine_now(dev->machine) >= s->watch_end_ps) {
        s->watch_end_ps = 0;
    }
}

static void reset(struct device *dev, enum reset_cause cause)
{
    (void)cause;
    struct state *s = dev->state;
    const struct stm32_timer_config *config = dev->config->parameters;
    s->ARR = config->max_count;
    s->active_top = config->max_count;
    look_ahead(dev);
}

static void drive_interrupts(struct device *dev)
{
    static const uint32_t advanced_outputs[] = {SR_BIF, SR_UIF, SR_TIF | SR_COMIF,
                                                TIME_BASE_MATCHES};
    const struct state *s = dev->state;
    const struct stm32_timer_config *config = dev->config->parameters;
    uint32_t requests = s->SR & s->DIER & SR_INTERRUPTS;
    if (config->kind != STM32_TIMER_ADVANCED) {
        irq_set(dev, 0, requests != 0);
        return;
    }
    for (unsigned i = 0; i < COUNT_OF(advanced_outputs); i++) {
        irq_set(dev, i, requests & advanced_outputs[i]);
    }
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    bool watched = s->watch_end_ps != 0;
    uint64_t tick = watched ? s->change_tick : s->interrupt_tick;
    uint64_t time_ps = clock_time_of(dev->machine, dev->config->clocks[0], tick);
    alarm_set(dev, watched && tick != NEVER ? min_u64(time_ps, s->watch_end_ps) : time_ps);
    drive_interrupts(dev);
}

DEVICE_MODEL(stm32_timer_v1, state, STATE, .reset = reset, .update = update, .alarm = alarm_rang,
             .not_modelled =
                 "output and PWM pins, input capture, encoder and slave modes, external "
                 "clocks, trigger outputs, the break input, register locks, DMA requests");
