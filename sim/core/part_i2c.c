/* A part's I2C front end. It knows only edges, so a controller and firmware that toggles the pins
 * are alike to it. It samples SDA as SCL rises, and changes it as SCL falls. */
#include "sim/core/attached.h"
#include "sim/core/nets.h"

enum {
    BYTE_CLOCKS = 8,
    ACKNOWLEDGE_CLOCK = 9,
    READ_BIT = 1,
};

static bool level_of(const struct part *part, unsigned terminal)
{
    return net_level(part->device->machine, part->pins[terminal]);
}

static void put_sda(struct part *part, bool high)
{
    part_set_drive(part, TERMINAL_SDA, high ? DRIVE_NONE : DRIVE_LOW);
}

static void end_transfer(struct part *part, enum front_end_phase next, bool stopped)
{
    struct part_state *s = part->state;
    bool addressed = s->addressed;
    s->phase = next;
    s->clocks = 0;
    s->addressed = false;
    if (addressed && part->type->i2c->end != NULL) {
        device_settle(part->device);
        part->type->i2c->end(part->device, stopped);
        device_update(part->device);
    }
    put_sda(part, true);
}

void part_i2c_abandon(struct part *part)
{
    end_transfer(part, PHASE_IDLE, false);
}

bool part_i2c_has_address(const struct part *part, uint8_t address)
{
    return ((address ^ part->address) & ~part->traits.i2c_ignored_bits) == 0;
}

static bool take_address(struct part *part)
{
    uint8_t address = part->state->byte_in >> 1;
    if (!part_i2c_has_address(part, address) || part_fault_strikes(part, PART_FAULT_NACK_ADDRESS)) {
        return false;
    }
    device_settle(part->device);
    bool read = (part->state->byte_in & READ_BIT) != 0;
    part->state->addressed = part->type->i2c->start(part->device, address, read);
    device_update(part->device);
    return part->state->addressed;
}

static bool take_data(struct part *part)
{
    if (part_fault_strikes(part, PART_FAULT_NACK_DATA)) {
        return false;
    }
    device_settle(part->device);
    bool acknowledged = part->type->i2c->write(part->device, part->state->byte_in);
    device_update(part->device);
    return acknowledged;
}

static void end_byte(struct part *part)
{
    struct part_state *s = part->state;
    if (s->phase == PHASE_READ) {
        put_sda(part, true);
        return;
    }
    s->acknowledged = s->phase == PHASE_ADDRESS ? take_address(part) : take_data(part);
    if (s->phase == PHASE_ADDRESS && !s->acknowledged) {
        s->phase = PHASE_IDLE;
    }
    put_sda(part, !s->acknowledged);
}

static void put_next_bit(struct part *part)
{
    const struct part_state *s = part->state;
    put_sda(part, s->phase != PHASE_READ || (s->byte_out >> (BYTE_CLOCKS - 1 - s->clocks) & 1));
}

static void end_acknowledge(struct part *part)
{
    struct part_state *s = part->state;
    s->clocks = 0;
    if (s->phase == PHASE_ADDRESS) {
        s->phase = s->byte_in & READ_BIT ? PHASE_READ : PHASE_WRITE;
    }
    if (s->phase == PHASE_READ && !s->acknowledged) {
        s->phase = PHASE_IDLE;
    } else if (s->phase == PHASE_READ) {
        device_settle(part->device);
        s->byte_out = (int16_t)part_offer_reply(part, part->type->i2c->read(part->device));
        part_end_reply(part, true);
        device_update(part->device);
    }
    put_next_bit(part);
    if (s->acknowledged) {
        part_may_stall(part);
    }
}

static void clock_rose(struct part *part)
{
    struct part_state *s = part->state;
    bool sda = level_of(part, TERMINAL_SDA);
    if (s->clocks < BYTE_CLOCKS) {
        s->byte_in = (uint8_t)(s->byte_in << 1 | sda);
    } else if (s->phase == PHASE_READ) {
        s->acknowledged = !sda;
    }
    s->clocks += s->clocks < ACKNOWLEDGE_CLOCK;
}

static void clock_fell(struct part *part)
{
    if (part->state->clocks == BYTE_CLOCKS) {
        end_byte(part);
    } else if (part->state->clocks == ACKNOWLEDGE_CLOCK) {
        end_acknowledge(part);
    } else {
        put_next_bit(part);
    }
}

void part_i2c_hear(struct part *part, unsigned pin, bool level)
{
    bool is_clock = pin == part->pins[TERMINAL_SCL];
    if (part->state->fault == PART_FAULT_HOLD_SDA) {
        if (is_clock && !level && part_fault_strikes(part, PART_FAULT_HOLD_SDA)) {
            put_sda(part, true);
        }
    } else if (!is_clock) {
        if (level_of(part, TERMINAL_SCL)) {
            end_transfer(part, level ? PHASE_IDLE : PHASE_ADDRESS, level);
        }
    } else if (part->state->phase != PHASE_IDLE) {
        (level ? clock_rose : clock_fell)(part);
    }
}

const struct part *part_i2c_find_sender(const struct machine *m, unsigned pin)
{
    for (unsigned i = 0; i < m->part_count; i++) {
        const struct part *part = &m->parts[i];
        if (part->bus == PART_BUS_I2C && part->state->drives[TERMINAL_SDA] == DRIVE_LOW &&
            m->pins.nets[part->pins[TERMINAL_SDA]] == m->pins.nets[pin]) {
            return part;
        }
    }
    return NULL;
}
