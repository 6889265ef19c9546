/* Who listens to which pin, and telling them of its edges. */
#include "sim/core/attached.h"
#include "sim/core/names.h"
#include "sim/core/nets.h"

#include <string.h>

/* How often a net may change again in answer to its own change. */
enum {
    MAX_ECHOES = 16
};

static void note_device(struct device *dev)
{
    struct machine *m = dev->machine;
    const uint64_t *heard = dev->outputs->heard_pins;
    bool listens = bitset_next(heard, CHIP_MAX_PINS, 0) < CHIP_MAX_PINS;
    unsigned index = (unsigned)(dev - m->devices);
    bitset_put(m->pins.listeners, index, listens);
    if (bitset_has(m->pins.driver_listeners, index) != dev->outputs->hears_drivers) {
        bitset_put(m->pins.driver_listeners, index, dev->outputs->hears_drivers);
        m->pins.driver_listener_count += dev->outputs->hears_drivers ? 1 : -1;
    }
}

void listeners_rebuild(struct machine *m)
{
    memset(m->pins.listener_counts, 0, sizeof(m->pins.listener_counts));
    for (unsigned i = 0; i < m->device_count; i++) {
        note_device(&m->devices[i]);
        BITSET_FOR_EACH (pin, m->devices[i].outputs->heard_pins, m->chip->pin_count) {
            m->pins.listener_counts[pin]++;
        }
    }
}

OUT_OF_LINE static void change_listening(struct device *dev, const struct pin_set *pins,
                                         bool drivers)
{
    struct machine *m = dev->machine;
    uint64_t *heard = dev->outputs->heard_pins;
    struct pin_set changed;
    for (unsigned i = 0; i < COUNT_OF(changed.words); i++) {
        changed.words[i] = heard[i] ^ pins->words[i];
        heard[i] = pins->words[i];
    }
    dev->outputs->hears_drivers = drivers;
    note_device(dev);

    bool waves = false;
    BITSET_FOR_EACH (pin, changed.words, m->chip->pin_count) {
        bool was_heard = pin_is_heard(m, pin);
        m->pins.listener_counts[pin] += bitset_has(heard, pin) ? 1 : -1;
        if (was_heard != pin_is_heard(m, pin)) {
            m->pins.state->heard_level[pin] = !was_heard && net_level(m, pin);
            waves |= m->pins.levels[pin] == LEVEL_WAVE;
        }
    }
    if (waves) {
        waves_schedule(m);
    }
}

void listeners_set(struct device *dev, const struct pin_set *pins, bool drivers)
{
    if (memcmp(dev->outputs->heard_pins, pins->words, sizeof(pins->words)) != 0 ||
        dev->outputs->hears_drivers != drivers) {
        change_listening(dev, pins, drivers);
    }
}

void pin_listen(struct device *dev, const struct pin_set *pins)
{
    listeners_set(dev, pins, false);
}

void pin_listen_to_drivers(struct device *dev, const struct pin_set *pins)
{
    listeners_set(dev, pins, true);
}

static bool hears(const struct device *dev, unsigned pin)
{
    return bitset_has(dev->outputs->heard_pins, pin) && dev != dev->machine->pins.speaker &&
           (dev->part == NULL || !part_has_vanished(dev->part));
}

static void call_those_of(struct machine *m, const uint64_t *devices, unsigned pin,
                          void (*call)(struct device *dev))
{
    BITSET_FOR_EACH (index, devices, BOARD_MAX_DEVICES) {
        struct device *dev = &m->devices[index];
        bool hears_net = false;
        NET_FOR_EACH (member, m, pin) {
            hears_net |= hears(dev, member);
        }
        if (hears_net && device_enter(dev)) {
            call(dev);
            device_leave(dev);
        }
    }
}

void net_call_listeners(struct machine *m, unsigned pin, void (*call)(struct device *dev))
{
    call_those_of(m, m->pins.listeners, pin, call);
}

static void tell_devices(struct machine *m, unsigned pin, bool level)
{
    BITSET_FOR_EACH (index, m->pins.listeners, BOARD_MAX_DEVICES) {
        struct device *dev = &m->devices[index];
        if (!hears(dev, pin) || dev->outputs->hears_drivers || !device_enter(dev)) {
            continue;
        }
        if (dev->model->pin_changed == NULL || dev->model->pin_changed(dev, pin, level)) {
            device_update(dev);
        }
        device_leave(dev);
    }
}

/* Returns whether any listener was told. The chip hears an edge before a part answers it. */
static bool tell_net(struct machine *m, unsigned pin)
{
    struct pins *pins = &m->pins;
    bool level = net_level(m, pin);
    bool told = false;
    NET_FOR_EACH (member, m, pin) {
        if (pins->watched) {
            watch_pin(m, member);
        }
        if (pins->state->heard_level[member] == level || !pin_is_heard(m, member)) {
            continue;
        }
        pins->state->heard_level[member] = level;
        told = true;
        if (pins->listener_counts[member] != 0) {
            tell_devices(m, member, level);
        }
        for (uint32_t left = pins->front_ends[member]; left != 0; left &= left - 1) {
            part_hear(&m->parts[__builtin_ctz(left)], member, level);
        }
    }
    return told;
}

/* If a listener changes the net again, that is announced once all have heard of this change, so
 * each of them sees the levels alternate. */
void net_announce(struct machine *m, unsigned pin)
{
    bool *hushed = &m->pins.hushed[m->pins.nets[pin]];
    if (*hushed || m->resetting) {
        return;
    }
    *hushed = true;
    for (unsigned echoes = 0; tell_net(m, pin); echoes++) {
        if (echoes == MAX_ECHOES) {
            finding_raise(m, FINDING_UNMODELLED, SEVERITY_WARNING, pin_name(m->chip, pin),
                          "each change of the pin causes another; signals take no time here, so "
                          "the loop was cut");
            break;
        }
    }
    *hushed = false;
    if (m->pins.driver_listener_count != 0) {
        call_those_of(m, m->pins.driver_listeners, pin, device_update);
    }
}
