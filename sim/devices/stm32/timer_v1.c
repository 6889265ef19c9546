/* The registers of the STM32 timers. The time up to a write has passed under the old settings. */
#include "sim/devices/stm32/timer_v1.h"

#include <inttypes.h>
#include <string.h>

#include "sim/core/clock.h"
#include "sim/core/registers.h"
#include "sim/devices/stm32/registers.h"

/* As BDTR.LOCK. Each level adds to the one before. */
enum lock_level {
    LOCK_BREAK = 1,
    LOCK_POLARITIES,
    LOCK_MODES,
};

enum {
    CR2_IDLE_STATES = ALL_FIELDS(CR2) & ~(CR2_OIS1 - 1),
};

/* The bits that each kind of timer has, in the shape of the registers themselves. */
/* clang-format off */
static const struct timer_state implemented[] = {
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

uint32_t stm32_timer_flags(const struct device *dev)
{
    const struct stm32_timer_config *config = dev->config->parameters;
    return implemented[config->kind].SR;
}

/* Reads. A flag asks only whether its time has come, so that a loop that polls it is skipped. */

static uint32_t status_now(const struct device *dev, unsigned index)
{
    (void)index;
    const struct timer_state *s = dev->state;
    uint32_t flags = s->SR;
    for (unsigned event = 0; event < TIME_BASE_EVENT_STOPPED; event++) {
        if (!has_bit(flags, event) && stm32_tick_has_come(dev, s->event_ticks[event])) {
            flags |= 1U << event;
        }
    }
    return flags;
}

static struct time_base present(const struct device *dev)
{
    struct time_base base = stm32_timer_load(dev);
    if (base.running) {
        time_base_run(&base, device_ticks(dev));
    }
    return base;
}

static uint32_t control_now(const struct device *dev, unsigned index)
{
    (void)index;
    const struct timer_state *s = dev->state;
    bool stopped = stm32_tick_has_come(dev, s->event_ticks[TIME_BASE_EVENT_STOPPED]);
    uint32_t value = stopped ? s->CR1 & ~CR1_CEN : s->CR1;
    return s->CR1 & CR1_CMS ? field_put(value, CR1_DIR, present(dev).down) : value;
}

static uint32_t count_now(const struct device *dev, unsigned index)
{
    (void)index;
    struct time_base base = present(dev);
    uint32_t steps = time_base_steps_on_slope(&base);
    if (steps != 0) {
        register_counts(dev, (struct counting){base.down ? -1 : 1, dev->config->clocks[0],
                                               base.tick - base.prescaler_count,
                                               base.active.prescaler + 1, steps});
    }
    return base.count;
}

static unsigned channel_of(const struct reg *reg)
{
    return (reg->offset - CCR1_OFFSET) / sizeof(uint32_t);
}

static void capture_read(struct device *dev, const struct reg_access *access)
{
    struct timer_state *s = dev->state;
    unsigned channel = channel_of(access->reg);
    if (!channel_is_output(s, channel)) {
        s->SR &= ~((uint32_t)SR_CC1IF << channel);
    }
}

/* Writes */

/* Lets a write stand in the bits that exist, but for those that are `kept`. */
static void apply(struct device *dev, const struct reg_access *access, uint32_t kept)
{
    stm32_undo_write(dev, access);
    stm32_redo_write(dev, access, implemented_bits(dev, access->reg) & ~kept);
}

static uint32_t changed_bits(const struct device *dev, const struct reg_access *access)
{
    return (register_merge(access->old, access) ^ access->old) & implemented_bits(dev, access->reg);
}

static void written(struct device *dev, const struct reg_access *access)
{
    apply(dev, access, 0);
}

/* Gives `bits` if BDTR.LOCK protects them, else 0. */
static uint32_t locked_bits(struct device *dev, const struct reg_access *access, uint32_t lock,
                            enum lock_level level, uint32_t bits)
{
    if (field_get(lock, BDTR_LOCK) < level) {
        return 0;
    }
    /* Only a warning: keeping such writes out is what the firmware set the lock for. */
    if (changed_bits(dev, access) & bits) {
        device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_WARNING, access->reg->name,
                       "write ignored in bits 0x%04" PRIx32
                       ", which BDTR.LOCK protects until the next reset: write them before it",
                       changed_bits(dev, access) & bits);
    }
    return bits;
}

/* A counter that is centre-aligned or follows an encoder sets DIR itself. */
static void control_written(struct device *dev, const struct reg_access *access)
{
    const struct timer_state *s = dev->state;
    bool stays_centred = (access->old & CR1_CMS) && (s->CR1 & CR1_CMS);
    apply(dev, access, stays_centred || timer_is_encoder(s) ? CR1_DIR : 0);
    if ((access->old & s->CR1 & CR1_CEN) && !stays_centred && (s->CR1 & CR1_CMS)) {
        device_finding(dev, FINDING_MISCONFIGURED, SEVERITY_WARNING, "CR1",
                       "CMS must not change to centre-aligned while the counter runs: clear CEN "
                       "first");
    }
}

static void idle_states_written(struct device *dev, const struct reg_access *access)
{
    const struct timer_state *s = dev->state;
    apply(dev, access, locked_bits(dev, access, s->BDTR, LOCK_BREAK, CR2_IDLE_STATES));
}

static void modes_written(struct device *dev, const struct reg_access *access, unsigned first)
{
    const struct timer_state *s = dev->state;
    uint32_t kept = 0;
    for (unsigned channel = first; channel < first + 2; channel++) {
        unsigned shift = (channel - first) * CCMR_CHANNEL_BITS;
        uint32_t selection = (uint32_t)CCMR1_CC1S << shift;
        if (!(access->old & selection)) {
            kept |= locked_bits(dev, access, s->BDTR, LOCK_MODES,
                                (uint32_t)(CCMR1_OC1M | CCMR1_OC1PE) << shift);
        }
        if ((channel_enables(s, channel) & CCER_CC1E) && (changed_bits(dev, access) & selection)) {
            kept |= selection;
            /* Clearing the registers one by one leaves the selection behind, to no harm. */
            device_finding(dev, FINDING_WRITE_IGNORED,
                           access->value != 0 ? SEVERITY_ERROR : SEVERITY_WARNING,
                           access->reg->name,
                           "CC%uS keeps its value while the channel is on: clear CCER.CC%uE first",
                           channel + 1, channel + 1);
        }
    }
    apply(dev, access, kept);
}

static void low_modes_written(struct device *dev, const struct reg_access *access)
{
    modes_written(dev, access, 0);
}

static void high_modes_written(struct device *dev, const struct reg_access *access)
{
    modes_written(dev, access, 2);
}

static void enables_written(struct device *dev, const struct reg_access *access)
{
    struct timer_state *s = dev->state;
    uint32_t polarities = 0;
    for (unsigned channel = 0; channel < CHANNELS; channel++) {
        unsigned shift = channel * CCER_CHANNEL_BITS;
        if (channel_is_output(s, channel)) {
            polarities |= (uint32_t)(CCER_CC1P | CCER_CC1NP) << shift;
        }
        if (!(s->CCER >> shift & CCER_CC1E)) {
            s->capture_edges[channel] = 0;
        }
    }
    apply(dev, access, locked_bits(dev, access, s->BDTR, LOCK_POLARITIES, polarities));
}

/* A halfword from DMA arrives twice over, as does the usual way to ask for the most: all ones. */
static void divider_written(struct device *dev, const struct reg_access *access)
{
    written(dev, access);
    uint32_t kept = *register_storage(dev, access->reg, 0);
    if (access->lanes == UINT32_MAX && access->value != kept &&
        access->value != (kept << 16 | kept)) {
        device_finding(dev, FINDING_MISCONFIGURED, SEVERITY_WARNING, access->reg->name,
                       "%" PRIu32 " does not fit in these 16 bits and becomes %" PRIu32
                       ", so the timer runs too fast: share the division between PSC and ARR",
                       access->value, kept);
    }
}

/* The register of a capture channel is read-only. A value that is set to the running count still
 * matches, which drivers rely on for a timeout of 0. */
static void compare_written(struct device *dev, const struct reg_access *access)
{
    struct timer_state *s = dev->state;
    unsigned channel = channel_of(access->reg);
    apply(dev, access, channel_is_output(s, channel) ? 0 : UINT32_MAX);
    if ((s->CR1 & CR1_CEN) && !(channel_mode(s, channel) & CCMR1_OC1PE)) {
        bool equal = *register_storage(dev, access->reg, 0) == s->CNT;
        s->late_matches = with_bit(s->late_matches, channel, equal);
    }
}

/* The first write fixes LOCK, whatever it gives it. */
static void protection_written(struct device *dev, const struct reg_access *access)
{
    struct timer_state *s = dev->state;
    uint32_t kept = locked_bits(dev, access, access->old, LOCK_BREAK,
                                BDTR_DTG | BDTR_BKE | BDTR_BKP | BDTR_AOE);
    kept |= locked_bits(dev, access, access->old, LOCK_POLARITIES, BDTR_OSSR | BDTR_OSSI);
    if (s->lock_written && (changed_bits(dev, access) & access->value & BDTR_LOCK)) {
        device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_WARNING, "BDTR",
                       "LOCK keeps its value: only the first write to BDTR after a reset sets it");
    }
    apply(dev, access, s->lock_written ? kept | BDTR_LOCK : kept);
    s->lock_written = true;
    if (access->old & ~s->BDTR & BDTR_MOE) {
        s->idle_tick = s->base_tick;
    }
}

static void events_written(struct device *dev, const struct reg_access *access)
{
    const struct timer_state *s = dev->state;
    uint32_t events = access->value & SR_INTERRUPTS & stm32_timer_flags(dev);
    for (unsigned channel = 0; channel < CHANNELS; channel++) {
        uint32_t event = events & (uint32_t)EGR_CC1G << channel;
        if (event != 0 && !channel_is_output(s, channel)) {
            stm32_timer_capture(dev, channel);
        } else {
            stm32_timer_raise(dev, event);
        }
    }
    if (events & EGR_UG) {
        stm32_timer_restart(dev);
    }
    if (events & EGR_COMG) {
        stm32_timer_commutate(dev);
    }
    if (events & EGR_BG) {
        stm32_timer_break(dev);
    }
    stm32_timer_raise(dev, events & EGR_TG);
}

static void remap_written(struct device *dev, const struct reg_access *access)
{
    struct timer_state *s = dev->state;
    const struct stm32_timer_config *config = dev->config->parameters;
    s->OR &= config->remap_field;
    unsigned clock = stm32_timer_remapped_clock(dev);
    if (clock != NO_CLOCK) {
        s->remapped_ticks = clock_ticks(dev->machine, clock);
    } else if (s->OR != 0) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, access->reg->name,
                       "this remapping is not simulated: the input keeps its usual source");
    }
}

/* DMA. Each access to DMAR goes to the next register of the burst that DCR describes. */

static void burst_control_written(struct device *dev, const struct reg_access *access)
{
    struct timer_state *s = dev->state;
    written(dev, access);
    s->burst_index = 0;
}

/* Its `reg` is NULL beyond the registers that a burst can reach. */
static struct register_route burst_target(const struct device *dev)
{
    const struct timer_state *s = dev->state;
    uint32_t offset = (field_get(s->DCR, DCR_DBA) + s->burst_index) * (uint32_t)sizeof(uint32_t);
    unsigned index = 0;
    bool reachable = offset != DMAR_OFFSET && (stm32_timer_flags(dev) & SR_CC4IF);
    return (struct register_route){
        .last_byte = dev->config->base + offset + sizeof(uint32_t) - 1,
        .reg = reachable ? register_find(dev->model, offset, &index) : NULL,
    };
}

static struct register_route advance_burst(struct device *dev)
{
    struct timer_state *s = dev->state;
    struct register_route target = burst_target(dev);
    s->burst_continues = s->burst_index < field_get(s->DCR, DCR_DBL);
    s->burst_index = s->burst_continues ? s->burst_index + 1 : 0;
    return target;
}

static uint32_t burst_value(const struct device *dev, unsigned index)
{
    (void)index;
    struct register_route target = burst_target(dev);
    return register_peek(dev, &target);
}

static void burst_read(struct device *dev, const struct reg_access *access)
{
    struct register_route target = advance_burst(dev);
    if (target.reg != NULL) {
        (void)register_read(dev, &target, access->lanes);
    }
}

static void burst_written(struct device *dev, const struct reg_access *access)
{
    struct register_route target = advance_burst(dev);
    if (target.reg != NULL) {
        register_write(dev, &target, access->lanes, access->value);
    }
}

/* A request lasts until its burst is over. */
static void dma_acknowledged(struct device *dev, unsigned line, uint32_t items_left)
{
    (void)items_left;
    struct timer_state *s = dev->state;
    if (has_bit(s->requests, line)) {
        s->requests = with_bit(s->requests, line, s->burst_continues);
        s->burst_continues = false;
    }
}

static void reset(struct device *dev, enum reset_cause cause)
{
    (void)cause;
    struct timer_state *s = dev->state;
    const struct stm32_timer_config *config = dev->config->parameters;
    s->ARR = config->max_count;
    s->active_top = config->max_count;
    s->restart_tick = NEVER;
    s->check_ps = NEVER;
}

static struct irq_cause irq_cause(const struct device *dev, unsigned output)
{
    (void)output;
    const struct timer_state *s = dev->state;
    return (struct irq_cause){&s->SR, s->SR & s->DIER & SR_INTERRUPTS,
                              "write 0 to the flag in the handler; writing 1 does nothing"};
}

static const char *irq_obstacle(const struct device *dev, unsigned output)
{
    (void)output;
    const struct timer_state *s = dev->state;
    if ((s->DIER & SR_INTERRUPTS) == 0) {
        return "DIER enables no cause, such as UIE";
    }
    return (s->CR1 & CR1_CEN) || slave_mode(s) == SLAVE_TRIGGER ? NULL : "CR1.CEN is 0";
}

DEVICE_MODEL(stm32_timer_v1, timer_state, STATE, .reset = reset, .settle = stm32_timer_settle,
             .irq_obstacle = irq_obstacle, .irq_cause = irq_cause, .update = stm32_timer_update,
             .alarm = stm32_timer_alarm, .input = stm32_timer_triggered,
             .pin_changed = stm32_timer_pin_changed, .dma_acknowledged = dma_acknowledged,
             .explain_wait = stm32_timer_explain_wait,
             .modelled = "as far as each timer has them: every counting mode, preload, repetition, "
                         "compare and PWM outputs, one-pulse mode, complementary outputs, dead "
                         "time, break, commutation, locks, capture, input filters, encoder and "
                         "Hall inputs, external clocks, master and slave modes, interrupts, DMA "
                         "requests and bursts",
             .not_modelled = "the few clocks that inputs take to synchronise, "
                             "remapping other than LSI and LSE to TIM5");
