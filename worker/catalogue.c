#include "worker/catalogue.h"

#include <stdlib.h>

#include "boards/boards.h"
#include "sim/core/cpu.h"
#include "sim/core/device.h"
#include "worker/link.h"

/* The descriptions are made of many small pieces, which are freed together. */
struct piece {
    struct piece *next;
    max_align_t bytes[];
};

static void *take(struct piece **pieces, size_t size)
{
    struct piece *piece = link_calloc(1, sizeof(*piece) + size);
    piece->next = *pieces;
    *pieces = piece;
    return piece->bytes;
}

static Mcufarm__V1__Memory *describe_memory(struct piece **pieces,
                                            const struct memory_config *config)
{
    static const char *const kinds[] = {
        [MEMORY_RAM] = "ram",
        [MEMORY_FLASH] = "flash",
        [MEMORY_ROM] = "rom",
    };
    Mcufarm__V1__Memory *memory = take(pieces, sizeof(*memory));
    mcufarm__v1__memory__init(memory);
    memory->name = (char *)config->name;
    memory->kind = (char *)kinds[config->kind];
    memory->address = config->base;
    memory->size_bytes = config->size;
    if (config->has_alias) {
        memory->has_alias_address_case = MCUFARM__V1__MEMORY__HAS_ALIAS_ADDRESS_ALIAS_ADDRESS;
        memory->alias_address = config->alias;
    }
    return memory;
}

static Mcufarm__V1__Pin *describe_pin(struct piece **pieces, const struct board *board,
                                      unsigned number)
{
    Mcufarm__V1__Pin *pin = take(pieces, sizeof(*pin));
    mcufarm__v1__pin__init(pin);
    pin->name = (char *)board->chip->pin_names[number];
    for (unsigned i = 0; i < board->pin_count; i++) {
        if (board->pins[i].pin != number || board->pins[i].label == NULL) {
            continue;
        }
        if (pin->labels == NULL) {
            pin->labels = take(pieces, board->pin_count * sizeof(void *));
        }
        pin->labels[pin->n_labels++] = (char *)board->pins[i].label;
    }
    return pin;
}

static Mcufarm__V1__Device *describe_device(struct piece **pieces,
                                            const struct device_config *config)
{
    Mcufarm__V1__Device *device = take(pieces, sizeof(*device));
    mcufarm__v1__device__init(device);
    device->name = (char *)config->name;
    device->modelled = config->model != &unmodelled_block;
    device->not_modelled = (char *)config->model->not_modelled;
    device->interrupts = take(pieces, DEVICE_MAX_IRQS * sizeof(*device->interrupts));
    for (unsigned i = 0; i < DEVICE_MAX_IRQS; i++) {
        bool repeated = i > 0 && config->irqs[i] == config->irqs[i - 1];
        if (config->irqs[i] != 0 && !repeated) {
            device->interrupts[device->n_interrupts++] = config->irqs[i] - IRQ(0);
        }
    }
    if (config->size > 0) {
        device->has_address_case = MCUFARM__V1__DEVICE__HAS_ADDRESS_ADDRESS;
        device->address = config->base;
    }
    if (config->i2c_bus != NULL) {
        device->has_i2c_address_case = MCUFARM__V1__DEVICE__HAS_I2C_ADDRESS_I2C_ADDRESS;
        device->i2c_address = config->i2c_address;
    }
    return device;
}

static Mcufarm__V1__Device **describe_devices(struct piece **pieces,
                                              const struct device_config *configs, unsigned count)
{
    Mcufarm__V1__Device **devices = take(pieces, count * sizeof(void *));
    for (unsigned i = 0; i < count; i++) {
        devices[i] = describe_device(pieces, &configs[i]);
    }
    return devices;
}

static Mcufarm__V1__Board *describe_board(struct piece **pieces, const struct board *board)
{
    const struct chip *chip = board->chip;
    Mcufarm__V1__Board *out = take(pieces, sizeof(*out));
    mcufarm__v1__board__init(out);
    out->name = (char *)board->key;
    out->title = (char *)board->title;
    out->chip = (char *)chip->name;
    out->core = (char *)chip->cpu->name;

    out->memories = take(pieces, chip->memory_count * sizeof(void *));
    for (unsigned i = 0; i < chip->memory_count; i++) {
        out->memories[out->n_memories++] = describe_memory(pieces, &chip->memories[i]);
    }
    out->pins = take(pieces, chip->pin_count * sizeof(void *));
    for (unsigned i = 0; i < chip->pin_count; i++) {
        if (chip->pin_names[i] != NULL) {
            out->pins[out->n_pins++] = describe_pin(pieces, board, i);
        }
    }
    out->n_devices = chip->device_count;
    out->devices = describe_devices(pieces, chip->devices, chip->device_count);
    out->n_parts = board->part_count;
    out->parts = describe_devices(pieces, board->parts, board->part_count);
    return out;
}

void catalogue_send(void)
{
    struct piece *pieces = NULL;
    Mcufarm__Worker__Catalogue catalogue = MCUFARM__WORKER__CATALOGUE__INIT;
    while (boards[catalogue.n_boards] != NULL) {
        catalogue.n_boards++;
    }
    catalogue.boards = take(&pieces, catalogue.n_boards * sizeof(void *));
    for (size_t i = 0; i < catalogue.n_boards; i++) {
        catalogue.boards[i] = describe_board(&pieces, boards[i]);
    }

    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_CATALOGUE;
    reply.catalogue = &catalogue;
    link_send(&reply);

    while (pieces != NULL) {
        struct piece *next = pieces->next;
        free(pieces);
        pieces = next;
    }
}
