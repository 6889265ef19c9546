#include "sim/devices/nordic/peripheral.h"

#include <assert.h>

#include "sim/core/registers.h"
#include "sim/devices/nordic/ppi.h"

/* The declaration of the register at `offset`, or NULL. */
static const struct reg *find_reg(const struct device *dev, uint32_t offset)
{
    unsigned index = 0;
    return register_find(dev->model, offset, &index);
}

/* The stored value of a register that the model is known to have. */
static uint32_t *word_at(const struct device *dev, uint32_t offset)
{
    unsigned index = 0;
    const struct reg *reg = register_find(dev->model, offset, &index);
    assert(reg != NULL);
    return register_storage(dev, reg, index);
}

static uint32_t event_offset(uint32_t event)
{
    return NRF_EVENTS_OFFSET + (uint32_t)__builtin_ctz(event) * (uint32_t)sizeof(uint32_t);
}

static bool is_powered(const struct device *dev)
{
    const struct reg *power = find_reg(dev, NRF_POWER_OFFSET);
    return power == NULL || *register_storage(dev, power, 0) != 0;
}

void nrf_task_written(struct device *dev, const struct reg_access *access)
{
    if ((access->value & 1) == 0) {
        return;
    }
    if (!is_powered(dev)) {
        device_finding(dev, FINDING_NOT_ENABLED, SEVERITY_ERROR, access->reg->name,
                       "ignored: set %s.POWER first", dev->config->name);
        return;
    }
    const struct nrf_ops *ops = dev->model->family_ops;
    unsigned stride = access->reg->stride != 0 ? access->reg->stride : sizeof(uint32_t);
    ops->task(dev, access->reg->offset + access->index * stride);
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

void nrf_update_irq(struct device *dev)
{
    uint32_t events = 0;
    const struct reg *reg = dev->model->regs;
    /* Models declare their events before INTENSET. */
    for (; reg->offset != NRF_INTENSET_OFFSET; reg++) {
        if (reg->offset >= NRF_EVENTS_OFFSET && reg->offset < NRF_EVENTS_END) {
            unsigned first = (reg->offset - NRF_EVENTS_OFFSET) / sizeof(uint32_t);
            for (unsigned i = 0; i < reg->count; i++) {
                events |= *register_storage(dev, reg, i) << (first + i);
            }
        }
    }
    irq_set(dev, 0, (events & *register_storage(dev, reg, 0)) != 0);
}

bool nrf_event_is_routed(const struct device *dev, uint32_t event)
{
    return nrf_ppi_channels(dev->links[NRF_LINK_PPI], dev->config->base + event_offset(event)) != 0;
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

unsigned nrf_selected_pin(const struct device *dev, uint32_t psel)
{
    const uint32_t disconnected = 1U << 31;
    const uint32_t pin_bits = nrf_is_nrf52(dev) ? 0x3f : 0x1f; /* the nRF52's include PORT */
    unsigned pin = psel & pin_bits;
    return (psel & disconnected) == 0 && pin < dev->machine->chip->pin_count ? pin : NO_PIN;
}

void nrf_hold_pin(struct device *dev, uint8_t *held, unsigned pin, enum pin_drive drive)
{
    /* One more than the pin's number, so that a fresh block holds none. */
    unsigned before = *held;
    *held = pin == NO_PIN ? 0 : (uint8_t)(pin + 1);
    if (before != 0 && before != *held) {
        pin_give_back(dev->machine, before - 1);
    }
    if (pin != NO_PIN) {
        pin_take_over(dev->machine, pin, drive);
    }
}

bool nrf_report_unrouted(const struct device *dev, const char *psel, const char *consequence)
{
    bool lenient = dev->machine->state->lenient;
    device_finding(dev, FINDING_PIN_NOT_ROUTED, lenient ? SEVERITY_WARNING : SEVERITY_ERROR, psel,
                   "%s: %s.%s selects no pin", consequence, dev->config->name, psel);
    return lenient;
}

void nrf_report_disabled(const struct device *dev, const char *part)
{
    device_finding(dev, FINDING_NOT_ENABLED, SEVERITY_ERROR, part, "ignored: set %s.ENABLE first",
                   dev->config->name);
}
