/* The power controller of the STM32F405 and F407 (RM0090 chapter 5): stop and standby modes, the
 * regulators' ready flags, the voltage detector, and access to the backup domain. */
#include "sim/core/clock.h"
#include "sim/core/cpu_lines.h"
#include "sim/core/machine.h"
#include "sim/core/pins.h"
#include "sim/core/wait.h"
#include "sim/devices/stm32/ports.h"
#include "sim/devices/stm32/stm32.h"

#define CR_FIELDS(FIELD)  \
    FIELD(CR, LPDS, 0, 1) \
    FIELD(CR, PDDS, 1, 1) \
    FIELD(CR, CWUF, 2, 1) \
    FIELD(CR, CSBF, 3, 1) \
    FIELD(CR, PVDE, 4, 1) \
    FIELD(CR, PLS, 5, 3)  \
    FIELD(CR, DBP, 8, 1)  \
    FIELD(CR, FPDS, 9, 1) \
    FIELD(CR, VOS, 14, 1)
FIELDS(CR);

#define CSR_FIELDS(FIELD)  \
    FIELD(CSR, WUF, 0, 1)  \
    FIELD(CSR, SBF, 1, 1)  \
    FIELD(CSR, PVDO, 2, 1) \
    FIELD(CSR, BRR, 3, 1)  \
    FIELD(CSR, EWUP, 8, 1) \
    FIELD(CSR, BRE, 9, 1)  \
    FIELD(CSR, VOSRDY, 14, 1)
FIELDS(CSR);

enum {
    LINK_RCC,
    LINK_EXTI,
};

enum {
    BACKUP_RAM_CLOCK = 1,
    CSR_OFFSET = 0x04,
};

enum phase {
    PHASE_RUNNING,
    PHASE_FALLING_ASLEEP, /* until the instruction that asked for it is over */
    PHASE_STOPPED,
    PHASE_LEAVING_STOP,
    PHASE_STANDBY,
    PHASE_LEAVING_STANDBY,
};

/* Typical times, from the data sheet. */
#define STOP_WAKE_UP_PS (13 * PS_PER_US)
#define LOW_POWER_REGULATOR_WAKE_UP_PS (4 * PS_PER_US)
#define FLASH_WAKE_UP_PS (92 * PS_PER_US)
#define STANDBY_WAKE_UP_PS (375 * PS_PER_US)
/* The data sheet gives no time for a regulator to settle. */
#define REGULATOR_SETTLING_PS (10 * PS_PER_US)

#define STATE(REG, REGS, VAR, VARS)                                                    \
    REG(CR, 0x00, .reset = CR_VOS, .rw = ALL_FIELDS(CR) & ~(CR_CWUF | CR_CSBF),        \
        .written = control_written, NAMED(CR))                                         \
    REG(CSR, CSR_OFFSET, .rw = CSR_EWUP | CSR_BRE, .retained = true, .outside = true,  \
        .written = status_written, NAMED(CSR))                                         \
    VAR(uint8_t, phase)                                                                \
    VAR(uint64_t, phase_end_ps)                                                        \
    VAR(uint64_t, settled_ps) /* when the regulators will be ready, if they are not */ \
    VAR(bool, wake_up_level, .retained = true)                                         \
    VAR(bool, rtc_request, .retained = true)                                           \
    VAR(bool, reset_on_stop, .retained = true)                                         \
    VAR(bool, reset_on_standby, .retained = true)                                      \
    VAR(bool, debug_stop, .retained = true)
DEVICE_STATE(state, STATE);

static bool backup_domain_writable(const struct device *dev)
{
    const struct state *s = dev->state;
    return s->CR & CR_DBP;
}

static uint32_t max_hclk_hz(const struct device *dev)
{
    const struct state *s = dev->state;
    const struct stm32_pwr_config *config = dev->config->parameters;
    return config->max_hclk_hz[field_get(s->CR, CR_VOS)];
}

static void begin_phase(struct device *dev, enum phase phase, uint64_t duration_ps)
{
    struct state *s = dev->state;
    s->phase = phase;
    s->phase_end_ps = duration_ps == NEVER ? NEVER : machine_now(dev->machine) + duration_ps;
}

static void unsettle(struct device *dev, uint32_t ready_flag)
{
    struct state *s = dev->state;
    s->CSR &= ~ready_flag;
    s->settled_ps = machine_now(dev->machine) + REGULATOR_SETTLING_PS;
}

/* WUF rises with the OR of the wake-up sources, so one that stays high hides the others. */
static void follow_wake_up_sources(struct device *dev)
{
    struct state *s = dev->state;
    const struct stm32_pwr_config *config = dev->config->parameters;
    bool pin = (s->CSR & CSR_EWUP) && pin_level(dev->machine, config->wake_up_pin);
    bool level = pin || s->rtc_request;
    if (level && !s->wake_up_level) {
        s->CSR |= CSR_WUF;
    }
    s->wake_up_level = level;
    if (s->phase == PHASE_STANDBY && (s->CSR & CSR_WUF)) {
        begin_phase(dev, PHASE_LEAVING_STANDBY, STANDBY_WAKE_UP_PS);
    }
}

static void follow_supply(struct device *dev)
{
    /* Typical, for a rising supply. */
    static const uint16_t thresholds_mv[] = {2140, 2300, 2450, 2600, 2760, 2930, 3030, 3140};
    struct state *s = dev->state;
    const struct stm32_pwr_config *config = dev->config->parameters;
    uint32_t supply_mv = dev->machine->board->supply_microvolts / 1000;
    bool low = (s->CR & CR_PVDE) && supply_mv < thresholds_mv[field_get(s->CR, CR_PLS)];
    s->CSR = field_put(s->CSR, CSR_PVDO, low);
    device_send(dev->links[LINK_EXTI], config->detector_line, low);
}

static void control_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    if (access->value & CR_CWUF) {
        s->CSR &= ~CSR_WUF;
    }
    if (access->value & CR_CSBF) {
        s->CSR &= ~CSR_SBF;
    }
    if ((s->CR ^ access->old) & CR_VOS) {
        unsettle(dev, CSR_VOSRDY);
        device_send(dev->links[LINK_RCC], STM32_RCC_INPUT_VOLTAGE, 0);
    }
    follow_supply(dev);
}

static void status_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    bool switches_regulator = (s->CSR ^ access->old) & CSR_BRE;
    if (switches_regulator && backup_domain_writable(dev)) {
        unsettle(dev, CSR_BRR);
    } else if (switches_regulator) {
        s->CSR ^= CSR_BRE;
        device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_ERROR, "CSR.BRE",
                       "write ignored: the backup domain is protected; set PWR.CR.DBP first");
    }
    follow_wake_up_sources(dev);
}

static bool store_in_backup_ram(struct device *dev, struct memory *memory, uint32_t offset,
                                unsigned size, uint32_t value)
{
    struct machine *m = dev->machine;
    unsigned clock = dev->config->clocks[BACKUP_RAM_CLOCK];
    bool lenient = m->state->lenient;
    if (!clock_is_enabled(m, clock)) {
        finding_raise(m, FINDING_CLOCK_GATED, lenient ? SEVERITY_WARNING : SEVERITY_ERROR,
                      memory->config->name, "silicon ignores the store: set %s first",
                      m->chip->clocks[clock].gate);
        if (!lenient) {
            return true;
        }
    }
    if (backup_domain_writable(dev)) {
        memory_write(memory, offset, &value, size);
    } else {
        finding_raise(m, FINDING_WRITE_IGNORED, SEVERITY_ERROR, memory->config->name,
                      "store ignored: the backup domain is protected; set PWR.CR.DBP first");
    }
    return true;
}

static void lose_ram(struct device *dev)
{
    const struct state *s = dev->state;
    struct machine *m = dev->machine;
    for (unsigned i = 0; i < m->chip->memory_count; i++) {
        const struct memory_config *memory = m->memories[i].config;
        bool kept = m->memories[i].controller == dev && (s->CSR & CSR_BRR);
        if (memory->kind == MEMORY_RAM && !kept) {
            memory_erase(&m->memories[i], 0, memory->size);
        }
    }
}

static void fall_asleep(struct device *dev)
{
    struct state *s = dev->state;
    struct device *rcc = dev->links[LINK_RCC];
    bool standby = s->CR & CR_PDDS;
    if (standby ? s->reset_on_standby : s->reset_on_stop) {
        begin_phase(dev, PHASE_RUNNING, NEVER);
        device_send(rcc, STM32_RCC_INPUT_RESET, STM32_RESET_LOW_POWER);
        return;
    }
    if (!standby) {
        begin_phase(dev, PHASE_STOPPED, NEVER);
        device_send(rcc, STM32_RCC_INPUT_POWER_MODE,
                    s->debug_stop ? STM32_POWER_DEBUG_STOP : STM32_POWER_STOP);
        return;
    }
    if (s->CSR & CSR_WUF) {
        device_finding(dev, FINDING_MISCONFIGURED, SEVERITY_WARNING, "CSR.WUF",
                       "standby ends at once, because WUF is still set: set PWR.CR.CWUF first");
    } else if (s->rtc_request) {
        device_finding(dev, FINDING_MISCONFIGURED, SEVERITY_WARNING, "CSR.WUF",
                       "nothing can end standby while an earlier RTC event is pending: clear its "
                       "flag in RTC.ISR first");
    }
    begin_phase(dev, PHASE_STANDBY, NEVER);
    s->CSR |= CSR_SBF;
    device_send(rcc, STM32_RCC_INPUT_POWER_MODE, STM32_POWER_STANDBY);
    lose_ram(dev);
    follow_wake_up_sources(dev);
}

/* The core wakes in standby too, on paper, but it has no clock until the chip is reset. */
static void core_woke(struct device *dev)
{
    const struct state *s = dev->state;
    if (s->phase == PHASE_FALLING_ASLEEP) {
        begin_phase(dev, PHASE_RUNNING, NEVER);
    } else if (s->phase == PHASE_STOPPED) {
        uint64_t regulator_ps = s->CR & CR_LPDS ? LOW_POWER_REGULATOR_WAKE_UP_PS : 0;
        uint64_t flash_ps = s->CR & CR_FPDS ? FLASH_WAKE_UP_PS : 0;
        begin_phase(dev, PHASE_LEAVING_STOP, STOP_WAKE_UP_PS + regulator_ps + flash_ps);
    }
}

static void end_phase(struct device *dev)
{
    const struct state *s = dev->state;
    if (s->phase == PHASE_FALLING_ASLEEP) {
        fall_asleep(dev);
    } else if (s->phase == PHASE_LEAVING_STANDBY) {
        begin_phase(dev, PHASE_LEAVING_STANDBY, NEVER);
        machine_request_reset(dev->machine, RESET_WAKEUP);
    } else {
        begin_phase(dev, PHASE_RUNNING, NEVER);
        device_send(dev->links[LINK_RCC], STM32_RCC_INPUT_POWER_MODE, STM32_POWER_RUN);
    }
}

static void alarm_rang(struct device *dev)
{
    struct state *s = dev->state;
    uint64_t now_ps = machine_now(dev->machine);
    if (s->settled_ps <= now_ps) {
        s->settled_ps = NEVER;
        s->CSR |= CSR_VOSRDY | (s->CSR & CSR_BRE ? CSR_BRR : 0);
    }
    if (s->phase_end_ps <= now_ps) {
        end_phase(dev);
    }
}

static void input(struct device *dev, unsigned line, uint32_t value)
{
    struct state *s = dev->state;
    bool level = value != 0;
    switch (line) {
    case STM32_PWR_INPUT_RTC:
        s->rtc_request = level;
        follow_wake_up_sources(dev);
        break;
    case STM32_PWR_INPUT_DEBUG_STOP:
        s->debug_stop = level;
        break;
    case STM32_PWR_INPUT_RESET_ON_STOP:
        s->reset_on_stop = level;
        break;
    case STM32_PWR_INPUT_RESET_ON_STANDBY:
        s->reset_on_standby = level;
        break;
    default:
        if (!level) {
            core_woke(dev);
        } else if (s->phase == PHASE_RUNNING) {
            begin_phase(dev, PHASE_FALLING_ASLEEP, 0);
        }
        break;
    }
}

static bool pin_changed(struct device *dev, unsigned pin, bool level)
{
    (void)level;
    const struct stm32_pwr_config *config = dev->config->parameters;
    if (pin != config->wake_up_pin) {
        return false;
    }
    follow_wake_up_sources(dev);
    return true;
}

static void reset(struct device *dev, enum reset_cause cause)
{
    struct state *s = dev->state;
    if (cause != RESET_WAKEUP) {
        s->CSR &= ~(CSR_WUF | CSR_EWUP);
    }
    begin_phase(dev, PHASE_RUNNING, NEVER);
    unsettle(dev, CSR_VOSRDY);
    follow_supply(dev);
}

static void explain_wait(const struct device *dev, struct wait *wait)
{
    const struct state *s = dev->state;
    if (wait_is_for(wait, CSR_OFFSET, CSR_WUF & ~s->CSR) && (s->CSR & CSR_EWUP)) {
        wait_for_outside(wait, "a rising edge on the wake-up pin");
    } else if (wait_is_for(wait, CSR_OFFSET, CSR_WUF)) {
        wait_hopeless(wait, s->CSR & CSR_WUF ? "only CR.CWUF clears it" : "EWUP is 0");
    } else if (wait_is_for(wait, CSR_OFFSET, CSR_BRR)) {
        wait_hopeless(wait, "BRE is %u", field_get(s->CSR, CSR_BRE));
    } else if (wait_is_for(wait, CSR_OFFSET, CSR_PVDO)) {
        wait_hopeless(wait, "the board's supply is steady");
    } else if (wait_is_for(wait, CSR_OFFSET, UINT32_MAX)) {
        wait_hopeless(wait, "only a write or a reset changes it now");
    }
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    /* Nobody can see the flags of an unclocked block, so they do not keep the machine awake. */
    bool clocked = !device_is_gated(dev) || dev->machine->state->lenient;
    alarm_set(dev, min_u64(s->phase_end_ps, clocked ? s->settled_ps : NEVER));

    const struct stm32_pwr_config *config = dev->config->parameters;
    struct pin_set heard = {0};
    pin_set_add(&heard, s->CSR & CSR_EWUP ? config->wake_up_pin : NO_PIN);
    pin_listen(dev, &heard);
}

static const struct stm32_power_ops power_ops = {backup_domain_writable, max_hclk_hz};

DEVICE_MODEL(stm32_pwr_f4, state, STATE, .reset = reset, .update = update, .alarm = alarm_rang,
             .input = input, .pin_changed = pin_changed, .family_ops = &power_ops,
             .memory_write = store_in_backup_ram, .explain_wait = explain_wait,
             .modelled = "stop, standby, the wake-up pin, ready flags, voltage scale, the voltage "
                         "detector, protection of the backup domain and its SRAM",
             .not_modelled = "a changing supply, VBAT, reading backup SRAM without its clock");
