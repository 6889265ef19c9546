/* What the machine does for every device: resets, updates, interrupts and calls between them. */
#include "sim/core/device.h"

#include "sim/core/nets.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

/* A chain that branches can do a great deal without being deep. */
enum {
    CHAIN_MAX_SENDS = 1 << 18
};

STATE_KEYS(device_output_keys, device_outputs, DEVICE_OUTPUTS);

const struct device_model unmodelled_block = {
    .name = "unmodelled_block",
    .not_modelled = "the whole block",
    .regs = (const struct reg[]){{0}},
    .fields = (const struct state_field[]){{0}},
};

void irq_toggle(struct device *dev, unsigned output)
{
    assert(output < DEVICE_MAX_IRQS);
    dev->outputs->irq_levels ^= 1U << output;
    bool level = (dev->outputs->irq_levels >> output & 1) != 0;
    if (dev->config->irqs[output] == 0) {
        return;
    }
    struct machine *m = dev->machine;
    unsigned number = dev->config->irqs[output] - IRQ(0);
    unsigned other_drivers = level ? m->irq_drivers[number]++ : --m->irq_drivers[number];
    if (other_drivers == 0) {
        m->storms[number].returns = 0;
        m->chip->cpu->irq_changed(m, number, level);
    }
}

void device_rebuild_irqs(struct machine *m)
{
    memset(m->irq_drivers, 0, sizeof(m->irq_drivers));
    memset(m->storms, 0, sizeof(m->storms));
    for (unsigned i = 0; i < m->device_count; i++) {
        const struct device *dev = &m->devices[i];
        for (unsigned levels = dev->outputs->irq_levels; levels != 0; levels &= levels - 1) {
            unsigned irq = dev->config->irqs[__builtin_ctz(levels)];
            if (irq != 0) {
                m->irq_drivers[irq - IRQ(0)]++;
            }
        }
    }
}

const struct device *device_of_irq(const struct machine *m, unsigned number)
{
    const struct device *named = NULL;
    for (unsigned i = 0; i < m->device_count; i++) {
        const struct device *dev = &m->devices[i];
        for (unsigned output = 0; output < DEVICE_MAX_IRQS; output++) {
            bool raised = (dev->outputs->irq_levels >> output & 1) != 0;
            if (dev->config->irqs[output] == IRQ(number) && (named == NULL || raised)) {
                named = dev;
            }
        }
    }
    return named;
}

void device_name_irq(const struct machine *m, unsigned number, char *name, size_t size)
{
    const struct device *named = device_of_irq(m, number);
    if (named != NULL) {
        (void)snprintf(name, size, "the interrupt of %s (IRQ %u)", device_name(named).text, number);
    } else {
        (void)snprintf(name, size, "IRQ %u", number);
    }
}

struct device_name device_name(const struct device *dev)
{
    static const char digits[] = "0123456789";
    const char *block = dev->config->name;
    const char *role = dev->model->acts_as != NULL ? dev->model->acts_as(dev) : NULL;
    const char *number = role != NULL ? block + strcspn(block, digits) : "";
    struct device_name name;
    (void)snprintf(name.text, sizeof(name.text), "%s%.*s", role != NULL ? role : block,
                   (int)strspn(number, digits), number);
    return name;
}

void device_update(struct device *dev)
{
    if (dev->machine->resetting) {
        return;
    }
    if (dev->model->update != NULL) {
        dev->model->update(dev);
    }
    if (dev->model->serial != NULL && dev->machine->input.first != NULL) {
        serial_send_input(dev->machine);
    }
}

void device_cut_chain(struct device *dev)
{
    if (!dev->machine->chain.cut) {
        dev->machine->chain.cut = true;
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, NULL,
                       "peripherals trigger each other without end; signals take no time here, "
                       "so the loop was cut");
    }
}

static IN_LINE void call_input(struct device *target, unsigned line, uint32_t value, bool updates)
{
    if (target == NULL || !device_enter(target)) {
        return;
    }
    struct machine *m = target->machine;
    if (++m->chain.sends == CHAIN_MAX_SENDS) {
        device_cut_chain(target);
    }
    /* The watch compares only the state of the device that was read. */
    if (m->in_read_hook) {
        m->watch.changed = true;
    }
    if (target->model->input != NULL) {
        target->model->input(target, line, value);
    }
    if (updates) {
        device_update(target);
    }
    device_leave(target);
}

void device_send(struct device *target, unsigned line, uint32_t value)
{
    call_input(target, line, value, true);
}

void device_notify(struct device *target, unsigned line, uint32_t value)
{
    call_input(target, line, value, false);
}

void device_reset_state(struct device *dev, enum reset_cause cause)
{
    uint8_t *state = dev->state;
    bool power_on = cause == RESET_POWER_ON;
    if (power_on && dev->part == NULL) {
        memset(state, 0, dev->model->state_size);
    } else {
        for (const struct state_field *field = dev->model->fields; field->name != NULL; field++) {
            if (!field->retained) {
                memset(state + field->offset, 0, (size_t)field->element_size * field->count);
            }
        }
    }
    for (const struct reg *reg = dev->model->regs; reg->name != NULL; reg++) {
        if (power_on ? reg->reset == 0 : reg->retained) {
            continue;
        }
        uint32_t *values = register_storage(dev, reg, 0);
        for (unsigned i = 0; i < reg->count; i++) {
            values[i] = reg->reset;
        }
    }
}

void device_quieten(struct device *dev)
{
    alarm_set(dev, NEVER);
    dev->outputs->dma_requests = 0;
    pin_listen(dev, &(struct pin_set){0});
    while (dev->outputs->irq_levels != 0) {
        irq_set(dev, (unsigned)__builtin_ctz(dev->outputs->irq_levels), false);
    }
}

void device_reset(struct device *dev, enum reset_cause cause)
{
    device_quieten(dev);
    device_reset_state(dev, cause);
    if (dev->model->reset != NULL) {
        dev->model->reset(dev, cause);
    }
    device_update(dev);
}

void device_hold_in_reset(struct device *dev, bool held)
{
    if (dev->outputs->held_in_reset != held) {
        dev->outputs->held_in_reset = held;
        /* On release too, so that inputs that came meanwhile leave no trace. */
        device_reset(dev, RESET_PERIPHERAL);
    }
}

uint64_t device_random(const struct device *dev, uint64_t index)
{
    const char *name = dev->config->name;
    const uint64_t key[] = {dev->machine->state->seed, XXH3_64bits(name, strlen(name)), index};
    return XXH3_64bits(key, sizeof(key));
}
