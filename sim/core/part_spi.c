/* A part's SPI front end. It knows only edges, so a controller and firmware that toggles the pins
 * are alike to it. */
#include "sim/core/attached.h"
#include "sim/core/nets.h"

enum {
    BYTE_CLOCKS = 8
};

static unsigned bit_place(const struct part *part)
{
    unsigned clocks = part->state->clocks;
    return part->traits.spi_lsb_first ? clocks : BYTE_CLOCKS - 1 - clocks;
}

static void put_next_bit(struct part *part)
{
    int byte = part->state->byte_out;
    enum pin_drive drive = DRIVE_NONE;
    if (part->state->phase == PHASE_SELECTED && byte != SPI_FLOAT) {
        drive = (byte >> bit_place(part) & 1) != 0 ? DRIVE_HIGH : DRIVE_LOW;
    }
    part_set_drive(part, TERMINAL_MISO, drive);
}

/* A model cannot know whether its next byte will be clocked, so a reply is only offered here. */
static void load_byte(struct part *part, int own_byte)
{
    int byte = part_offer_reply(part, own_byte);
    part->state->byte_out = (int16_t)(byte == SPI_FLOAT ? SPI_FLOAT : byte & UINT8_MAX);
    part->state->byte_in = 0;
    part->state->clocks = 0;
    device_update(part->device);
}

static void select_part(struct part *part)
{
    struct part_state *s = part->state;
    part_may_stall(part);
    s->phase = s->stalled ? PHASE_IGNORING : PHASE_SELECTED;
    if (!s->stalled) {
        device_settle(part->device);
        load_byte(part, part->type->spi->select(part->device));
    }
    put_next_bit(part);
}

static void deselect_part(struct part *part, bool whole_bytes)
{
    bool was_selected = part->state->phase == PHASE_SELECTED;
    part_end_reply(part, was_selected && part->state->clocks > 0);
    part->state->phase = PHASE_IDLE;
    if (was_selected && part->type->spi->deselect != NULL) {
        device_settle(part->device);
        part->type->spi->deselect(part->device, whole_bytes);
        device_update(part->device);
    }
    put_next_bit(part);
}

void part_spi_abandon(struct part *part)
{
    deselect_part(part, false);
}

static void take_bit(struct part *part)
{
    struct part_state *s = part->state;
    bool mosi = net_level(part->device->machine, part->pins[TERMINAL_MOSI]);
    s->byte_in |= (uint8_t)(mosi << bit_place(part));
    if (s->clocks < BYTE_CLOCKS - 1) {
        s->clocks++;
        return;
    }
    part_end_reply(part, true);
    device_settle(part->device);
    load_byte(part, part->type->spi->exchange(part->device, s->byte_in));
}

static uint8_t in_wire_order(const struct part *part, unsigned byte)
{
    return (uint8_t)(part->traits.spi_lsb_first ? reverse_bits(byte, BYTE_CLOCKS) : byte);
}

int part_spi_skip_bits(struct part *part, uint8_t byte)
{
    struct part_state *s = part->state;
    s->byte_in |= in_wire_order(part, byte & ~1U);
    s->clocks = BYTE_CLOCKS - 1;
    put_next_bit(part);
    return s->byte_out == SPI_FLOAT ? SPI_FLOAT : in_wire_order(part, (unsigned)s->byte_out);
}

void part_spi_hear(struct part *part, unsigned pin, bool level)
{
    const struct part_state *s = part->state;
    if (pin == part->pins[TERMINAL_CS]) {
        if (level) {
            deselect_part(part, s->clocks == 0);
        } else if (s->phase == PHASE_IDLE) {
            select_part(part);
        }
    } else if (s->phase == PHASE_SELECTED) {
        (level != part->traits.spi_samples_on_falling ? take_bit : put_next_bit)(part);
    }
}

bool part_spi_is_clocked_by(const struct part *part, unsigned pin)
{
    const uint8_t *nets = part->device->machine->pins.nets;
    return part->state->phase == PHASE_SELECTED && nets[part->pins[TERMINAL_SCK]] == nets[pin];
}
