/* POWER: reset reasons, the retained registers, the power of RAM, sleep and System OFF. */
#include "sim/core/cpu_lines.h"
#include "sim/core/machine.h"
#include "sim/devices/nordic/power_clock.h"

enum {

    NRF51_RAM_ON = 0x3,
    LAST_BLOCK = RAM_BLOCKS - 1,
};

struct ram_block {
    uint32_t offset;
    uint32_t section_bytes;
    unsigned sections;
};

/* The nRF51's RAMON is treated as one block, whose sections are what its manual calls blocks. */
static struct ram_block ram_block(const struct device *dev, unsigned block)
{
    if (!nrf_is_nrf52(dev)) {
        return (struct ram_block){0, 8 * KIB, block == 0 ? 2 : 0};
    }
    uint32_t offset = block * 8 * KIB;
    return block == LAST_BLOCK ? (struct ram_block){offset, 32 * KIB, 6}
                               : (struct ram_block){offset, 4 * KIB, 2};
}

/* Sections without power forget their contents. Returns whether the chip has any of them. */
static bool lose_sections(struct device *dev, unsigned block, uint32_t sections)
{
    struct ram_block layout = ram_block(dev, block);
    uint32_t base = 0;
    struct memory *ram = memory_find(dev->machine, NRF_RAM_BASE, &base);
    sections &= (1U << layout.sections) - 1;
    for (uint32_t left = sections; left != 0; left &= left - 1) {
        uint32_t offset = layout.offset + (uint32_t)__builtin_ctz(left) * layout.section_bytes;
        memory_erase(ram, offset, layout.section_bytes);
    }
    return sections != 0;
}

static void switch_off(struct device *dev, const struct reg_access *access, uint32_t sections)
{
    if (lose_sections(dev, access->index, sections)) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, access->reg->name,
                       "RAM that is switched off loses its contents, but here it goes on working");
    }
}

static void ram_on_written(struct device *dev, const struct reg_access *access)
{
    const struct power_clock *s = dev->state;
    switch_off(dev, access, access->old & ~s->RAMON);
}

static void ram_power_written(struct device *dev, const struct reg_access *access)
{
    const struct power_clock *s = dev->state;
    switch_off(dev, access, access->old & ~s->RAM_POWER[access->index]);
}

static uint32_t peek_ram_power(const struct device *dev, unsigned block)
{
    const struct power_clock *s = dev->state;
    return s->RAM_POWER[block];
}

static void ram_set_written(struct device *dev, const struct reg_access *access)
{
    struct power_clock *s = dev->state;
    s->RAM_POWER[access->index] |= access->value;
}

static void ram_clear_written(struct device *dev, const struct reg_access *access)
{
    struct power_clock *s = dev->state;
    switch_off(dev, access, s->RAM_POWER[access->index] & access->value);
    s->RAM_POWER[access->index] &= ~access->value;
}

/* On the nRF52, each bit stands for two blocks. */
static uint32_t peek_ram_status(const struct device *dev, unsigned index)
{
    (void)index;
    const struct power_clock *s = dev->state;
    if (!nrf_is_nrf52(dev)) {
        return s->RAMON & NRF51_RAM_ON;
    }
    uint32_t status = 0;
    for (unsigned block = 0; block < LAST_BLOCK; block++) {
        status |= (uint32_t)((s->RAM_POWER[block] & RAM_POWER) != 0) << block / 2;
    }
    return status;
}

static void wake_if_detected(struct device *dev)
{
    const struct power_clock *s = dev->state;
    if (s->system_off && s->detecting_ports != 0) {
        machine_request_reset(dev->machine, RESET_WAKEUP);
    }
}

/* Stopping every clock stops the chip. Waking resets it. */
static void system_off_written(struct device *dev, const struct reg_access *access)
{
    struct power_clock *s = dev->state;
    if ((access->value & 1) == 0) {
        return;
    }
    for (unsigned block = 0; block < RAM_BLOCKS; block++) {
        uint32_t power = nrf_is_nrf52(dev) ? s->RAM_POWER[block] : s->RAMON;
        (void)lose_sections(dev, block, field_get(~power, RAM_RETENTION));
    }
    s->system_off = true;
    nrf_oscillators_reset(dev);
    wake_if_detected(dev);
}

static void follow_sleep(struct device *dev, bool asleep)
{
    const struct power_clock *s = dev->state;
    device_notify(dev->links[NRF_LINK_WDT], NRF_INPUT_SLEEP, asleep);
    if (asleep && s->LFCLKRUN == 0) {
        for (struct device *rtc = dev->links[NRF_LINK_RTC]; rtc; rtc = rtc->links[NRF_LINK_RTC]) {
            device_notify(rtc, NRF_INPUT_SLEEP, true);
        }
    }
    uint32_t event = asleep ? INTEN_SLEEPENTER : INTEN_SLEEPEXIT;
    if (nrf_is_nrf52(dev)) {
        nrf_raise(dev, event);
    }
    if ((s->INTENSET & event) != 0) {
        device_update(dev);
    }
}

static void input(struct device *dev, unsigned line, uint32_t value)
{
    struct power_clock *s = dev->state;
    if (line == CORTEX_M_OUTPUT_SLEEP) {
        follow_sleep(dev, value != 0);
    } else if (line == NRF_INPUT_RESET) {
        /* The chip is reset as the pin falls, stands still, and starts afresh as it rises. */
        s->reset_pin_low = value != 0;
        machine_request_reset(dev->machine, RESET_PIN);
    } else if (line != CORTEX_M_OUTPUT_DEEP_SLEEP) {
        s->detecting_ports = field_put(s->detecting_ports, 1U << (line - NRF_INPUT_DETECT), value);
        wake_if_detected(dev);
    }
}

static void clear_retained_registers(struct power_clock *s)
{
    s->POFCON = 0;
    s->GPREGRET = 0;
    s->GPREGRET2 = 0;
    s->RAMON = NRF51_RAM_ON;
    s->RAMONB = NRF51_RAM_ON;
    for (unsigned block = 0; block < RAM_BLOCKS; block++) {
        s->RAM_POWER[block] = RAM_POWER;
    }
}

static void reset(struct device *dev, enum reset_cause cause)
{
    static const uint32_t reasons[] = {
        [RESET_PIN] = RESETREAS_RESETPIN, [RESET_SOFTWARE] = RESETREAS_SREQ,
        [RESET_WATCHDOG] = RESETREAS_DOG, [RESET_LOCKUP] = RESETREAS_LOCKUP,
        [RESET_WAKEUP] = RESETREAS_OFF,
    };
    struct power_clock *s = dev->state;
    s->RESETREAS |= cause < COUNT_OF(reasons) ? reasons[cause] : 0;
    if (cause == RESET_PIN || cause == RESET_WATCHDOG) {
        clear_retained_registers(s);
    }
    nrf_oscillators_reset(dev);
}

static void update(struct device *dev)
{
    const struct power_clock *s = dev->state;
    const uint8_t *clocks = dev->config->clocks;
    bool running = !s->system_off && !s->reset_pin_low;
    bool lfclk_runs = running && (s->LFCLKSTAT & LFCLKSTAT_STATE) != 0;
    clock_set_enabled(dev->machine, clocks[CLOCK_LF], lfclk_runs);
    clock_set_enabled(dev->machine, clocks[CLOCK_CORE], running);
    clock_set_enabled(dev->machine, clocks[CLOCK_WDT], running);
    alarm_set(dev, nrf_oscillators_next_ps(dev));
    nrf_update_irq(dev);
}

static const struct nrf_ops ops = {.task = nrf_oscillators_task};

DEVICE_MODEL(
    nrf_power_clock, power_clock, POWER_CLOCK_STATE, .reset = reset, .irq_cause = nrf_irq_cause,
    .update = update, .alarm = nrf_oscillators_ring, .input = input,
    .explain_wait = nrf_oscillators_explain_wait, .family_ops = &ops,
    .modelled = "the oscillators' start-up times and status, calibration and its timer, reset "
                "reasons, retained registers, RAM retention, System OFF with wake-up by pin",
    .not_modelled = "the error of the RC oscillators; current, regulators and the time to "
                    "wake; the supply is steady and USB is unplugged; RAM that is switched off "
                    "loses its contents but goes on working");
