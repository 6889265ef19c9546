/* Pins, as devices, parts and clients drive and read them. */
#include "sim/core/pins.h"

#include "sim/core/nets.h"

bool pin_level(struct machine *m, unsigned pin)
{
    if (!pin_exists(m, pin)) {
        return false;
    }
    if (m->pins.levels[pin] == LEVEL_WAVE && m->in_read_hook) {
        machine_has_reached(m, net_next_edge(m, pin, machine_time(m)));
    }
    return net_level(m, pin);
}

uint32_t pin_microvolts(struct machine *m, unsigned pin)
{
    if (!pin_exists(m, pin)) {
        return 0;
    }
    uint32_t microvolts = net_voltage(m, pin);
    if (microvolts != NO_VOLTAGE && (pad_drive(m, pin) | net_other_drives(m, pin)) == DRIVE_NONE) {
        return microvolts;
    }
    return pin_level(m, pin) ? m->board->supply_microvolts : 0;
}

enum pin_drive pin_other_drive(const struct machine *m, unsigned pin)
{
    unsigned drives = pin_exists(m, pin) ? net_other_drives(m, pin) : DRIVE_NONE;
    return drives & DRIVE_LOW ? DRIVE_LOW : drives;
}

static const struct pin_route *route_to(const struct device *dev, unsigned pin)
{
    for (unsigned i = 0; i < dev->config->route_count; i++) {
        if (dev->config->routes[i].pin == pin) {
            return &dev->config->routes[i];
        }
    }
    return NULL;
}

/* Updates the devices whose route to the pin is the chosen one, or those whose route is not. */
static void update_routed(struct machine *m, unsigned pin, bool chosen)
{
    for (unsigned i = 0; i < m->device_count; i++) {
        const struct pin_route *route = route_to(&m->devices[i], pin);
        if (route != NULL && pin_route_is_chosen(m, route) == chosen) {
            device_update(&m->devices[i]);
        }
    }
}

/* The pad passes between the port and peripherals in one step, with no glitch. Its new owner comes
 * last, so that the old one cannot give back what the new one has taken. */
static void reroute(struct machine *m, unsigned pin, unsigned old_function)
{
    bool *hushed = &m->pins.hushed[m->pins.nets[pin]];
    bool was_hushed = *hushed;
    *hushed = true;
    for (unsigned i = 0; i < m->device_count; i++) {
        const struct pin_route *route = route_to(&m->devices[i], pin);
        if (route != NULL && route->function == old_function) {
            pin_give_back(m, pin);
        }
    }
    net_refresh(m, pin);
    update_routed(m, pin, false);
    update_routed(m, pin, true);
    *hushed = was_hushed;
}

void pin_set_pad(struct machine *m, unsigned pin, struct pad pad)
{
    if (!pin_exists(m, pin)) {
        return;
    }
    if (pad.drive != DRIVE_NONE) {
        m->pins.vain_switches[pin] = 0;
    }
    struct pin_state *state = m->pins.state;
    unsigned floating = (pad.open_drain ? DRIVE_HIGH : 0) | (pad.open_source ? DRIVE_LOW : 0);
    unsigned old_function = state->function[pin];
    bool rerouted = old_function != pad.function;
    if (!rerouted && state->port_drive[pin] == pad.drive && state->pull[pin] == pad.pull &&
        state->floating_drives[pin] == floating) {
        return;
    }
    state->port_drive[pin] = (uint8_t)pad.drive;
    state->pull[pin] = (uint8_t)pad.pull;
    state->floating_drives[pin] = (uint8_t)floating;
    state->function[pin] = (uint8_t)pad.function;
    if (rerouted) {
        reroute(m, pin, old_function);
    }
    net_refresh(m, pin);
}

/* A level is often set before the pin becomes an output, and a write to a whole port may change
 * bits that are of no account along with some that are. */
void pin_check_switched(const struct device *port, unsigned first_pin, uint32_t changed,
                        const char *reg, const char *remedy)
{
    const unsigned telling_switches = 3;
    struct machine *m = port->machine;
    const struct pin_state *state = m->pins.state;
    for (uint32_t left = changed; left != 0; left &= left - 1) {
        unsigned pin = first_pin + (unsigned)__builtin_ctz(left);
        if (!pin_exists(m, pin) || state->port_drive[pin] != DRIVE_NONE || state->taken_over[pin]) {
            return;
        }
    }
    for (uint32_t left = changed; left != 0; left &= left - 1) {
        unsigned pin = first_pin + (unsigned)__builtin_ctz(left);
        if (++m->pins.vain_switches[pin] == telling_switches) {
            m->pins.vain_switches[pin]--;
            device_finding(port, FINDING_MISCONFIGURED, SEVERITY_WARNING, reg,
                           "%s is switched, but is no output, so its level does not follow: %s",
                           m->chip->pin_names[pin], remedy);
        }
    }
}

static void set_peripheral(struct machine *m, unsigned pin, bool taken_over, enum pin_drive drive)
{
    struct pin_state *state = m->pins.state;
    if (!pin_exists(m, pin) ||
        (state->taken_over[pin] == taken_over && state->peripheral_drive[pin] == drive)) {
        return;
    }
    if (state->peripheral_drive[pin] == DRIVE_WAVE) {
        wave_remove(m, pin);
    }
    state->taken_over[pin] = taken_over;
    state->peripheral_drive[pin] = (uint8_t)drive;
    net_refresh(m, pin);
}

void pin_take_over(struct machine *m, unsigned pin, enum pin_drive drive)
{
    set_peripheral(m, pin, true, drive);
}

void pin_give_back(struct machine *m, unsigned pin)
{
    set_peripheral(m, pin, false, DRIVE_NONE);
}

void pin_take_over_with_wave(struct machine *m, unsigned pin, struct pin_wave wave)
{
    if (wave.high_ticks == 0 || wave.high_ticks >= wave.period_ticks) {
        pin_take_over(m, pin, wave.high_ticks == 0 ? DRIVE_LOW : DRIVE_HIGH);
    } else if (pin_exists(m, pin) && wave_store(m, pin, wave)) {
        net_refresh(m, pin);
    }
}

void pin_set_voltage(struct machine *m, unsigned pin, uint32_t microvolts)
{
    if (!pin_exists(m, pin) || m->pins.state->dac_uv[pin] == microvolts) {
        return;
    }
    net_call_listeners(m, pin, device_settle);
    m->pins.state->dac_uv[pin] = microvolts;
    net_refresh(m, pin);
    net_call_listeners(m, pin, device_update);
}

void pin_remove_voltage(struct machine *m, unsigned pin)
{
    pin_set_voltage(m, pin, NO_VOLTAGE);
}

void pin_set_outside(struct machine *m, unsigned pin, enum pin_drive drive, uint32_t microvolts)
{
    struct pin_state *state = m->pins.state;
    if (state->outside_uv[pin] == microvolts && state->outside_drive[pin] == drive) {
        return;
    }
    bool analog = state->outside_uv[pin] != microvolts;
    if (analog) {
        net_call_listeners(m, pin, device_settle);
    }
    state->outside_drive[pin] = (uint8_t)drive;
    state->outside_uv[pin] = microvolts;
    net_refresh(m, pin);
    if (analog) {
        net_call_listeners(m, pin, device_update);
    }
}

void pin_drive_outside(struct machine *m, unsigned pin, enum pin_drive drive)
{
    if (pin_exists(m, pin)) {
        pin_set_outside(m, pin, drive, NO_VOLTAGE);
    }
}

void pin_change_part_drive(struct machine *m, unsigned pin, enum pin_drive from, enum pin_drive to)
{
    m->pins.part_drives[pin][from]--;
    m->pins.part_drives[pin][to]++;
    net_refresh(m, pin);
}

bool pin_route_is_chosen(const struct machine *m, const struct pin_route *route)
{
    return m->pins.state->function[route->pin] == route->function;
}

unsigned pin_routed(const struct device *dev, unsigned signal)
{
    const struct pin_route *route = dev->config->routes;
    for (unsigned left = dev->config->route_count; left != 0; left--, route++) {
        if (route->signal == signal && pin_route_is_chosen(dev->machine, route)) {
            return route->pin;
        }
    }
    return NO_PIN;
}
