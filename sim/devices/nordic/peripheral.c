#include "sim/devices/nordic/peripheral.h"

#include <assert.h>

#include "sim/core/machine.h"
#include "sim/core/registers.h"
#include "sim/devices/nordic/ppi.h"

enum {
    UICR_NFCPINS = NRF_UICR_BASE + 0x20c,
    NFCPINS_PROTECT = 1 << 0,
    PIN_NFC1 = 9,
    PIN_NFC2 = 10,
};

const struct reg_field nrf_psel_fields[] = {
    {"PIN", 0x1f}, {"PORT", 1U << 5}, {"CONNECT", 1U << 31}, {NULL, 0}};

/* The declaration of the register at `offset`, or NULL. */
static const struct reg *find_reg(const struct device *dev, uint32_t offset)
{
    unsigned index = 0;
    return register_find(dev->model, offset, &index);
}

/* The stored value of a register that the model is known to have. */
static inline uint32_t *word_at(const struct device *dev, uint32_t offset)
{
    uint32_t *word = register_locate(dev, offset);
    assert(word != NULL);
    return word;
}

static uint32_t offset_of(const struct reg *reg, unsigned index)
{
    return reg->offset + index * (reg->stride != 0 ? reg->stride : (uint32_t)sizeof(uint32_t));
}

static uint32_t event_offset(uint32_t event)
{
    return NRF_EVENTS_OFFSET + (uint32_t)__builtin_ctz(event) * (uint32_t)sizeof(uint32_t);
}

static uint32_t event_at(uint32_t offset)
{
    return 1U << (offset - NRF_EVENTS_OFFSET) / sizeof(uint32_t);
}

static bool is_powered(const struct device *dev)
{
    const uint32_t *power = register_locate(dev, NRF_POWER_OFFSET);
    return power == NULL || *power != 0;
}

void nrf_task_written(struct device *dev, const struct reg_access *access)
{
    if ((access->value & 1) == 0) {
        return;
    }
    if (!is_powered(dev)) {
        device_finding(dev, FINDING_NOT_ENABLED, SEVERITY_ERROR, access->reg->name,
                       "ignored: set %s.POWER first", device_name(dev).text);
        return;
    }
    const struct nrf_ops *ops = dev->model->family_ops;
    ops->task(dev, offset_of(access->reg, access->index));
}

uint32_t nrf_peek_inten(const struct device *dev, unsigned index)
{
    (void)index;
    return *word_at(dev, NRF_INTENSET_OFFSET);
}

void nrf_inten_written(struct device *dev, const struct reg_access *access)
{
    const struct reg *intenset = find_reg(dev, NRF_INTENSET_OFFSET);
    uint32_t *enables = register_storage(dev, intenset, 0);
    *enables = (*enables & ~access->lanes) | (access->value & intenset->w1s);
}

void nrf_intenclr_written(struct device *dev, const struct reg_access *access)
{
    *word_at(dev, NRF_INTENSET_OFFSET) &= ~access->value;
}

void nrf_power_written(struct device *dev, const struct reg_access *access)
{
    uint32_t *power = register_storage(dev, access->reg, 0);
    uint32_t on = *power;
    /* Resetting on the way up too drops whatever was written while the block was off. */
    if (on != access->old) {
        device_reset(dev, RESET_PERIPHERAL);
        *power = on;
    }
}

void nrf_raise(struct device *dev, uint32_t event)
{
    uint32_t offset = event_offset(event);
    *word_at(dev, offset) = 1;
    if (nrf_event_is_routed(dev, event)) {
        device_send(dev->links[NRF_LINK_PPI], NRF_INPUT_EVENT, dev->config->base + offset);
    }
    const struct nrf_ops *ops = dev->model->family_ops;
    for (const struct nrf_shortcut *cut = ops->shortcuts; cut != NULL && cut->bit != 0; cut++) {
        if (cut->event == event && (*word_at(dev, NRF_SHORTS_OFFSET) & cut->bit) != 0) {
            ops->task(dev, cut->task);
        }
    }
}

/* The lowest of the events that are both set and enabled, or 0. */
static inline uint32_t enabled_event(const struct device *dev)
{
    for (uint32_t left = *word_at(dev, NRF_INTENSET_OFFSET); left != 0; left &= left - 1) {
        const uint32_t *flag = register_locate(dev, event_offset(left));
        if (flag != NULL && *flag != 0) {
            return left & -left;
        }
    }
    return 0;
}

void nrf_update_irq(struct device *dev)
{
    irq_set(dev, 0, enabled_event(dev) != 0);
}

struct irq_cause nrf_irq_cause(const struct device *dev, unsigned output)
{
    (void)output;
    uint32_t event = enabled_event(dev);
    return (struct irq_cause){event != 0 ? word_at(dev, event_offset(event)) : NULL, 1,
                              "write 0 to the event in the handler, or disable it in INTENCLR"};
}

const char *nrf_irq_obstacle(const struct device *dev, unsigned output)
{
    (void)output;
    return *word_at(dev, NRF_INTENSET_OFFSET) == 0 ? "INTENSET enables no event" : NULL;
}

bool nrf_event_is_routed(const struct device *dev, uint32_t event)
{
    return nrf_ppi_channels(dev->links[NRF_LINK_PPI], dev->config->base + event_offset(event)) != 0;
}

bool nrf_task_is_routed(const struct device *dev, unsigned task)
{
    return nrf_ppi_drives(dev->links[NRF_LINK_PPI], dev->config->base + task);
}

bool nrf_tick_has_come(const struct device *dev, uint64_t tick)
{
    uint64_t time_ps = clock_time_of(dev->machine, dev->config->clocks[0], tick);
    if (time_ps != NEVER) {
        return machine_has_reached(dev->machine, time_ps);
    }
    /* A clock that stands still may have got there before it stopped. */
    return tick != NEVER && device_ticks(dev) >= tick;
}

void nrf_psel_written(struct device *dev, const struct reg_access *access)
{
    unsigned pin = nrf_selected_pin(dev, access->value);
    if (pin != NO_PIN && pin != access->value && __builtin_popcount(access->value) == 1) {
        device_finding(dev, FINDING_MISCONFIGURED, SEVERITY_WARNING, access->reg->name,
                       "0x%x selects %s: the register takes a pin's number, %d, and not its mask",
                       access->value, dev->machine->chip->pin_names[pin],
                       __builtin_ctz(access->value));
    }
}

void nrf_check_nfc_pin(const struct device *dev, unsigned pin)
{
    uint32_t nfcpins = 0;
    if ((pin == PIN_NFC1 || pin == PIN_NFC2) && nrf_is_nrf52(dev) &&
        memory_read_word(dev->machine, UICR_NFCPINS, &nfcpins) &&
        (nfcpins & NFCPINS_PROTECT) != 0) {
        finding_raise(dev->machine, FINDING_UNMODELLED, SEVERITY_WARNING, "UICR.NFCPINS",
                      "P0.%02u works here, but on silicon it belongs to the NFC antenna: clear "
                      "UICR.NFCPINS.PROTECT and reset, or use another pin",
                      pin);
    }
}

bool nrf_claim_pin(struct device *dev, uint8_t *held, unsigned pin)
{
    /* One more than the pin's number, so that a fresh block holds none. */
    unsigned before = *held;
    *held = pin == NO_PIN ? 0 : (uint8_t)(pin + 1);
    if (before == *held) {
        return false;
    }
    if (before != 0) {
        pin_give_back(dev->machine, before - 1);
    }
    nrf_check_nfc_pin(dev, pin);
    return pin != NO_PIN;
}

void nrf_hold_pin(struct device *dev, uint8_t *held, unsigned pin, enum pin_drive drive)
{
    if (*held != (uint8_t)(pin + 1)) {
        (void)nrf_claim_pin(dev, held, pin);
    }
    if (pin != NO_PIN) {
        pin_take_over(dev->machine, pin, drive);
    }
}

bool nrf_report_unrouted(const struct device *dev, uint32_t blamed, const char *psel,
                         const char *consequence)
{
    bool lenient = dev->machine->state->lenient;
    device_finding_at(dev, blamed, FINDING_PIN_NOT_ROUTED,
                      lenient ? SEVERITY_WARNING : SEVERITY_ERROR, psel,
                      "%s: %s.%s selects no pin, so write the pin's number to it before ENABLE",
                      consequence, device_name(dev).text, psel);
    return lenient;
}

void nrf_report_disabled(const struct device *dev, const char *part)
{
    device_finding(dev, FINDING_NOT_ENABLED, SEVERITY_ERROR, part, "ignored: set %s.ENABLE first",
                   device_name(dev).text);
}

void nrf_refuse_write(struct device *dev, const struct reg_access *access, const char *remedy)
{
    uint32_t *value = register_storage(dev, access->reg, access->index);
    if (*value != access->old) {
        *value = access->old;
        device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_ERROR, access->reg->name,
                       "write ignored: %s", remedy);
    }
}

uint32_t nrf_awaited_event(const struct wait *wait)
{
    uint32_t offset = offset_of(wait->reg, wait->index);
    if (offset < NRF_EVENTS_OFFSET || offset >= NRF_EVENTS_END || wait->value != 0) {
        return 0;
    }
    return event_at(offset);
}

void nrf_explain_no_task(const struct device *dev, struct wait *wait, unsigned task)
{
    const char *name = find_reg(dev, task)->name;
    if (nrf_task_is_routed(dev, task)) {
        wait_for_outside(wait, "the event that PPI leads to %s", name);
    } else {
        wait_hopeless(wait, "nothing is under way that would change it: trigger %s", name);
    }
}
