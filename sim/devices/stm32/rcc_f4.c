/* Reset and clock control of the STM32F4 (RM0090 chapter 7): its registers, gates and resets. */
#include "sim/devices/stm32/rcc_f4.h"

#include "sim/core/clock.h"
#include "sim/core/cpu_lines.h"
#include "sim/core/machine.h"
#include "sim/core/trigger.h"
#include "sim/devices/stm32/rcc_gates.h"
#include "sim/devices/stm32/registers.h"

enum {
    MAX_RTC_HZ = 1000000,
    CIR_CLEAR_SHIFT = 16,
    HSITRIM_CENTRE = 16,
    BUS_REGISTERS_OFFSET = 0x10,
    BUS_GROUP_BYTES = 0x20,
    APB_OFFSET = 0x10, /* within a group */
};

/* Registers */

static void control_written(struct device *dev, const struct reg_access *access)
{
    struct rcc_state *s = dev->state;
    s->CR |= sources_in_use(s);
    if ((s->CR & access->old & CR_HSEON) && ((s->CR ^ access->old) & CR_HSEBYP)) {
        s->CR ^= CR_HSEBYP;
        device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_WARNING, "CR.HSEBYP",
                       "write ignored: HSE is on; clear HSEON first");
    }
    if (((s->CR ^ access->old) & CR_HSITRIM) && field_get(s->CR, CR_HSITRIM) != HSITRIM_CENTRE) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, "CR.HSITRIM",
                       "trimming is not simulated: HSI keeps its nominal rate");
    }
    stm32_rcc_follow_controls(dev);
}

static void pll_written(struct device *dev, const struct reg_access *access)
{
    const struct rcc_state *s = dev->state;
    bool changes_input = (s->PLLCFGR ^ access->old) & (PLLCFGR_PLLM | PLLCFGR_PLLSRC);
    if (s->CR & CR_PLLON) {
        stm32_refuse_write(dev, access, "the PLL is on; clear RCC.CR.PLLON first");
    } else if (changes_input && (s->CR & CR_PLLI2SON)) {
        stm32_refuse_write(dev, access, "the I2S PLL is on; clear RCC.CR.PLLI2SON first");
    }
}

static void i2s_pll_written(struct device *dev, const struct reg_access *access)
{
    const struct rcc_state *s = dev->state;
    if (s->CR & CR_PLLI2SON) {
        stm32_refuse_write(dev, access, "the I2S PLL is on; clear RCC.CR.PLLI2SON first");
    }
}

static void configuration_written(struct device *dev, const struct reg_access *access)
{
    const struct rcc_state *s = dev->state;
    stm32_rcc_follow_controls(dev);
    uint32_t changed = s->CFGR ^ access->old;
    if ((changed & (CFGR_HPRE | CFGR_PPRE1 | CFGR_PPRE2)) && !(changed & CFGR_SWS)) {
        stm32_rcc_check_ratings(dev);
    }
}

static void interrupts_written(struct device *dev, const struct reg_access *access)
{
    struct rcc_state *s = dev->state;
    s->CIR &= ~((access->value >> CIR_CLEAR_SHIFT) & (CIR_FLAGS | CIR_CSSF));
    device_send(dev->links[LINK_CPU], CORTEX_M_INPUT_NMI, s->CIR & CIR_CSSF);
}

/* The reset, enable and sleep-mode registers are three groups with the same layout. */
static enum stm32_bus bus_of(const struct reg *reg)
{
    uint32_t offset = (reg->offset - BUS_REGISTERS_OFFSET) % BUS_GROUP_BYTES;
    if (offset >= APB_OFFSET) {
        return STM32_APB1 + (offset - APB_OFFSET) / sizeof(uint32_t);
    }
    return STM32_AHB1 + offset / sizeof(uint32_t);
}

static void resets_written(struct device *dev, const struct reg_access *access)
{
    const struct rcc_state *s = dev->state;
    const uint32_t resets[STM32_BUS_COUNT] = {s->AHB1RSTR, s->AHB2RSTR, s->AHB3RSTR, s->APB1RSTR,
                                              s->APB2RSTR};
    enum stm32_bus bus = bus_of(access->reg);
    stm32_gates_hold(dev, bus, resets[bus], resets[bus] ^ access->old);
}

struct bus_gates {
    uint32_t enabled;
    uint32_t off_in_sleep; /* of those */
};

static inline struct bus_gates gates_of(const struct rcc_state *s, enum stm32_bus bus)
{
    const uint32_t enables[STM32_BUS_COUNT] = {s->AHB1ENR, s->AHB2ENR, s->AHB3ENR, s->APB1ENR,
                                               s->APB2ENR};
    const uint32_t in_sleep[STM32_BUS_COUNT] = {s->AHB1LPENR | AHB1ENR_CCMDATARAMEN, s->AHB2LPENR,
                                                s->AHB3LPENR, s->APB1LPENR, s->APB2LPENR};
    return (struct bus_gates){enables[bus], enables[bus] & ~in_sleep[bus]};
}

static void follow_enables(struct device *dev, enum stm32_bus bus)
{
    const struct rcc_state *s = dev->state;
    struct bus_gates gates = gates_of(s, bus);
    stm32_gates_enable(dev, bus, gates.enabled & ~(s->asleep ? gates.off_in_sleep : 0));
}

/* Most firmware gates nothing in sleep, and sleeps often. */
static void follow_sleep(struct device *dev, bool asleep)
{
    struct rcc_state *s = dev->state;
    s->asleep = asleep;
#pragma GCC unroll STM32_BUS_COUNT
    for (enum stm32_bus bus = 0; bus < STM32_BUS_COUNT; bus++) {
        if (gates_of(s, bus).off_in_sleep != 0) {
            follow_enables(dev, bus);
        }
    }
}

static void enables_written(struct device *dev, const struct reg_access *access)
{
    follow_enables(dev, bus_of(access->reg));
}

static void backup_written(struct device *dev, const struct reg_access *access)
{
    struct rcc_state *s = dev->state;
    if (!stm32_allow_backup_write(dev, access, dev->links[LINK_PWR])) {
        return;
    }
    uint32_t selected = field_get(access->old, BDCR_RTCSEL);
    uint32_t wanted = field_get(s->BDCR, BDCR_RTCSEL);
    if (s->BDCR & BDCR_BDRST) {
        s->BDCR = BDCR_BDRST;
        device_reset(dev->links[LINK_RTC], RESET_POWER_ON);
    } else if (selected != RTCSEL_NONE && wanted != selected) {
        s->BDCR = field_put(s->BDCR, BDCR_RTCSEL, selected);
        if (wanted != RTCSEL_NONE) {
            device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_ERROR, "BDCR.RTCSEL",
                           "write ignored: the RTC's clock is chosen already; pulse BDRST first");
        }
    }
    device_hold_in_reset(dev->links[LINK_RTC], s->BDCR & BDCR_BDRST);
    stm32_rcc_follow_controls(dev);
    uint64_t hz = clock_hz(dev->machine, STM32F4_RTCCLK);
    if (hz > MAX_RTC_HZ) {
        device_finding(dev, FINDING_CLOCK_LIMIT, SEVERITY_WARNING, "CFGR.RTCPRE",
                       "RTCCLK runs at %g MHz: divide HSE down to 1 MHz", (double)hz / 1e6);
    }
}

static void status_written(struct device *dev, const struct reg_access *access)
{
    struct rcc_state *s = dev->state;
    if (access->value & CSR_RMVF) {
        s->CSR &= CSR_LSION | CSR_LSIRDY;
    }
    stm32_rcc_follow_controls(dev);
}

/* Events */

static void enter_power_mode(struct device *dev, enum stm32_power_mode mode)
{
    struct rcc_state *s = dev->state;
    s->halted = mode == STM32_POWER_STOP || mode == STM32_POWER_STANDBY;
    if (mode != STM32_POWER_RUN) {
        /* The chip will wake on HSI, with the other fast sources off. */
        s->CR = (s->CR | CR_HSION | CR_HSIRDY) & ~(CR_HSEON | CR_PLLON | CR_PLLI2SON);
        s->CFGR &= ~(CFGR_SW | CFGR_SWS);
    }
    stm32_rcc_follow_controls(dev);
    if (mode == STM32_POWER_STANDBY) {
        stm32_gates_power_down(dev, dev->links[LINK_PWR]);
    }
}

static void reset_chip(struct device *dev, enum stm32_reset source)
{
    static const uint32_t flags[] = {
        [STM32_RESET_IWDG] = CSR_IWDGRSTF,
        [STM32_RESET_WWDG] = CSR_WWDGRSTF,
        [STM32_RESET_LOW_POWER] = CSR_LPWRRSTF,
    };
    struct rcc_state *s = dev->state;
    s->CSR |= flags[source];
    machine_request_reset(dev->machine,
                          source == STM32_RESET_LOW_POWER ? RESET_PIN : RESET_WATCHDOG);
}

static void input(struct device *dev, unsigned line, uint32_t value)
{
    struct rcc_state *s = dev->state;
    switch (line) {
    case STM32_RCC_INPUT_POWER_MODE:
        enter_power_mode(dev, value);
        break;
    case STM32_RCC_INPUT_FORCE_LSI:
        s->lsi_forced = true;
        stm32_rcc_follow_controls(dev);
        break;
    case CORTEX_M_OUTPUT_SLEEP:
        follow_sleep(dev, value != 0);
        break;
    case STM32_RCC_INPUT_RESET:
        reset_chip(dev, value);
        break;
    default:
        stm32_rcc_check_ratings(dev);
        break;
    }
}

/* Every reset but the one that ends standby also pulls the reset pin. */
static uint32_t reset_flags(enum reset_cause cause)
{
    switch (cause) {
    case RESET_SOFTWARE:
        return CSR_PINRSTF | CSR_SFTRSTF;
    case RESET_WAKEUP:
        return 0;
    default:
        return CSR_PINRSTF;
    }
}

static void reset(struct device *dev, enum reset_cause cause)
{
    struct rcc_state *s = dev->state;
    s->CSR = (s->CSR & ~CSR_LSION) | reset_flags(cause);
    stm32_rcc_follow_controls(dev);
    for (enum stm32_bus bus = 0; bus < STM32_BUS_COUNT; bus++) {
        follow_enables(dev, bus);
    }
    device_hold_in_reset(dev->links[LINK_RTC], s->BDCR & BDCR_BDRST);
}

static void update(struct device *dev)
{
    const struct rcc_state *s = dev->state;
    uint64_t next_ps = s->grace_end_ps != 0 ? s->grace_end_ps : NEVER;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (s->ready_ps[source] != 0) {
            next_ps = min_u64(next_ps, s->ready_ps[source]);
        }
    }
    alarm_set(dev, next_ps);
    stm32_rcc_update_pins(dev);
    trigger_set(dev, 0, s->CIR & CIR_CSSF);
    irq_set(dev, 0, s->CIR & (s->CIR >> CIR_ENABLE_SHIFT) & CIR_FLAGS);
}

DEVICE_MODEL(
    stm32_rcc_f4, rcc_state, STATE, .reset = reset, .update = update, .alarm = stm32_rcc_alarm,
    .input = input, .pin_changed = stm32_rcc_pin_changed, .explain_wait = stm32_rcc_explain_wait,
    .modelled =
        "oscillators, both PLLs, the switch, prescalers, clock outputs, clock security, gates, "
        "gating in sleep mode, resets and their flags, the backup domain, interrupts",
    .not_modelled = "the external I2S clock, HSI trimming, the top rate of the output pins, spread "
                    "spectrum, the gate of CCM, "
                    "gating memories in sleep mode");
