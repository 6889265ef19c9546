#include "worker/catalogue.h"

#include <assert.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "boards/boards.h"
#include "sim/core/cpu.h"
#include "sim/devices/parts/parts.h"
#include "worker/link.h"
#include "worker/part_types.h"
#include "worker/words.h"

static void describe_sectors(struct pool *pool, const struct sector_run *runs,
                             Mcufarm__V1__Memory *memory)
{
    while (runs[memory->n_sectors].count > 0) {
        memory->n_sectors++;
    }
    memory->sectors = pool_list(pool, memory->n_sectors);
    for (size_t i = 0; i < memory->n_sectors; i++) {
        memory->sectors[i] = pool_message(pool, &mcufarm__v1__sector_run__descriptor);
        memory->sectors[i]->count = runs[i].count;
        memory->sectors[i]->size_bytes = runs[i].bytes;
    }
}

static Mcufarm__V1__Memory *describe_memory(struct pool *pool, const struct memory_config *config)
{
    static const char *const kinds[] = {
        [MEMORY_RAM] = "ram",
        [MEMORY_FLASH] = "flash",
        [MEMORY_ROM] = "rom",
    };
    Mcufarm__V1__Memory *memory = pool_message(pool, &mcufarm__v1__memory__descriptor);
    memory->name = (char *)config->name;
    memory->kind = (char *)kinds[config->kind];
    memory->address = config->base;
    memory->size_bytes = config->size;
    if (config->has_alias) {
        memory->has_alias_address_case = MCUFARM__V1__MEMORY__HAS_ALIAS_ADDRESS_ALIAS_ADDRESS;
        memory->alias_address = config->alias;
    }
    if (config->sectors != NULL) {
        describe_sectors(pool, config->sectors, memory);
    }
    return memory;
}

static Mcufarm__V1__Pin *describe_pin(struct pool *pool, const struct board *board, unsigned number)
{
    Mcufarm__V1__Pin *pin = pool_message(pool, &mcufarm__v1__pin__descriptor);
    pin->name = (char *)board->chip->pin_names[number];
    for (unsigned i = 0; i < board->pin_count; i++) {
        const struct board_pin *wired = &board->pins[i];
        if (wired->pin != number) {
            continue;
        }
        if (wired->resistor != PULL_NONE) {
            pin->has_resistor_case = MCUFARM__V1__PIN__HAS_RESISTOR_RESISTOR;
            pin->resistor = wired->resistor == PULL_DOWN ? "pull-down" : "pull-up";
        }
        if (pin->labels == NULL) {
            pin->labels = pool_list(pool, board->pin_count);
        }
        if (wired->label != NULL) {
            pin->labels[pin->n_labels++] = (char *)wired->label;
        }
    }
    return pin;
}

static Mcufarm__V1__NamedPin **describe_named_pins(struct pool *pool, const struct board *board,
                                                   enum board_pin_kind kind, size_t *count)
{
    Mcufarm__V1__NamedPin **list = pool_list(pool, board->pin_count);
    for (unsigned i = 0; i < board->pin_count; i++) {
        const struct board_pin *wired = &board->pins[i];
        if (wired->kind == kind) {
            Mcufarm__V1__NamedPin *pin = pool_message(pool, &mcufarm__v1__named_pin__descriptor);
            pin->name = (char *)wired->label;
            pin->pin = (char *)board->chip->pin_names[wired->pin];
            pin->active_low = wired->active_low;
            list[(*count)++] = pin;
        }
    }
    return list;
}

struct bus_pin {
    const char *terminal; /* NULL ends a list */
    uint8_t pin;
};

static Mcufarm__V1__Bus *describe_bus(struct pool *pool, const struct chip *chip, const char *name,
                                      enum part_bus kind, const struct bus_pin *pins)
{
    Mcufarm__V1__Bus *bus = pool_message(pool, &mcufarm__v1__bus__descriptor);
    bus->name = (char *)name;
    bus->kind = (char *)part_bus_name(kind);
    bus->pins = pool_list(pool, PART_MAX_TERMINALS);
    for (; pins->terminal != NULL; pins++) {
        if (pins->pin != NO_PIN) {
            bus->pins[bus->n_pins++] =
                pool_text_entry(pool, &mcufarm__v1__bus__pins_entry__descriptor, pins->terminal,
                                chip->pin_names[pins->pin]);
        }
    }
    return bus;
}

static void describe_wiring(struct pool *pool, const struct board *board, Mcufarm__V1__Board *out)
{
    const struct chip *chip = board->chip;
    out->supply_volts = (double)board->supply_microvolts / UV_PER_V;
    out->pins = pool_list(pool, chip->pin_count);
    for (unsigned i = 0; i < chip->pin_count; i++) {
        if (chip->pin_names[i] != NULL) {
            out->pins[out->n_pins++] = describe_pin(pool, board, i);
        }
    }
    out->leds = describe_named_pins(pool, board, BOARD_PIN_LED, &out->n_leds);
    out->buttons = describe_named_pins(pool, board, BOARD_PIN_BUTTON, &out->n_buttons);

    out->buses = pool_list(pool, board->i2c_bus_count + board->spi_bus_count);
    for (unsigned i = 0; i < board->i2c_bus_count; i++) {
        const struct board_i2c_bus *bus = &board->i2c_buses[i];
        const struct bus_pin pins[] = {{"scl", bus->scl}, {"sda", bus->sda}, {NULL, 0}};
        out->buses[out->n_buses++] = describe_bus(pool, chip, bus->name, PART_BUS_I2C, pins);
    }
    for (unsigned i = 0; i < board->spi_bus_count; i++) {
        const struct board_spi_bus *bus = &board->spi_buses[i];
        const struct bus_pin pins[] = {
            {"sck", bus->sck}, {"mosi", bus->mosi}, {"miso", bus->miso}, {"cs", bus->cs}, {NULL, 0},
        };
        out->buses[out->n_buses++] = describe_bus(pool, chip, bus->name, PART_BUS_SPI, pins);
    }
}

static Mcufarm__V1__Device *describe_model(struct pool *pool, const char *name,
                                           const struct device_model *model)
{
    Mcufarm__V1__Device *device = pool_message(pool, &mcufarm__v1__device__descriptor);
    device->name = (char *)name;
    device->modelled = model != &unmodelled_block;
    device->features = (char *)model->modelled;
    device->not_modelled = (char *)model->not_modelled;
    return device;
}

static Mcufarm__V1__Device *describe_device(struct pool *pool, const struct device_config *config)
{
    Mcufarm__V1__Device *device = describe_model(pool, config->name, config->model);
    device->interrupts = pool_take(pool, DEVICE_MAX_IRQS, sizeof(*device->interrupts));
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
    return device;
}

static const struct part_type *type_of(const struct board *board, const struct part_spec *spec)
{
    const struct part_type *const *type = board->part_types;
    while (strcmp((*type)->name, spec->type) != 0) {
        type++;
        assert(*type != NULL);
    }
    return *type;
}

static Mcufarm__V1__Device *describe_fitted_part(struct pool *pool, const struct board *board,
                                                 const struct part_spec *spec)
{
    const struct part_type *type = type_of(board, spec);
    Mcufarm__V1__PartSpec *part = pool_message(pool, &mcufarm__v1__part_spec__descriptor);
    part->type = (char *)type->name;
    part->name = (char *)(spec->name != NULL ? spec->name : type->name);
    part->bus = (char *)spec->bus;
    part->address = spec->address;
    part->no_pull_ups = spec->no_pull_ups;
    part->n_pins = spec->connection_count;
    part->pins = pool_list(pool, part->n_pins);
    for (size_t i = 0; i < part->n_pins; i++) {
        part->pins[i] = pool_text_entry(pool, &mcufarm__v1__part_spec__pins_entry__descriptor,
                                        spec->connections[i].terminal, spec->connections[i].pin);
    }
    Mcufarm__V1__Device *device = describe_model(pool, part->name, type->model);
    device->part = part;
    /* A type with both ports is on I2C here only if the board gives it an address. */
    if (spec->address != 0 || (type->i2c != NULL && type->spi == NULL)) {
        device->has_i2c_address_case = MCUFARM__V1__DEVICE__HAS_I2C_ADDRESS_I2C_ADDRESS;
        device->i2c_address = spec->address != 0 ? spec->address : type->i2c_address;
    }
    return device;
}

static Mcufarm__V1__Board *describe_board(struct pool *pool, const struct board *board)
{
    const struct chip *chip = board->chip;
    Mcufarm__V1__Board *out = pool_message(pool, &mcufarm__v1__board__descriptor);
    out->name = (char *)board->key;
    out->title = (char *)board->title;
    out->chip = (char *)chip->name;
    out->core = (char *)chip->cpu->name;
    describe_wiring(pool, board, out);

    out->memories = pool_list(pool, chip->memory_count);
    for (unsigned i = 0; i < chip->memory_count; i++) {
        out->memories[out->n_memories++] = describe_memory(pool, &chip->memories[i]);
    }
    out->devices = pool_list(pool, chip->device_count);
    out->uarts = pool_list(pool, chip->device_count);
    for (unsigned i = 0; i < chip->device_count; i++) {
        const struct device_config *config = &chip->devices[i];
        out->devices[out->n_devices++] = describe_device(pool, config);
        if (config->model->serial != NULL) {
            out->uarts[out->n_uarts++] = (char *)config->name;
        }
    }
    out->parts = pool_list(pool, board->fitted_part_count);
    for (unsigned i = 0; i < board->fitted_part_count; i++) {
        out->parts[out->n_parts++] = describe_fitted_part(pool, board, &board->fitted_parts[i]);
    }
    return out;
}

static void describe_all(struct pool *pool, Mcufarm__Worker__Catalogue *catalogue)
{
    mcufarm__worker__catalogue__init(catalogue);
    while (boards[catalogue->n_boards] != NULL) {
        catalogue->n_boards++;
    }
    catalogue->boards = pool_list(pool, catalogue->n_boards);
    for (size_t i = 0; i < catalogue->n_boards; i++) {
        catalogue->boards[i] = describe_board(pool, boards[i]);
    }
    const struct part_type *const *types = attachable_part_types;
    while (types[catalogue->n_part_types] != NULL) {
        catalogue->n_part_types++;
    }
    catalogue->part_types = pool_list(pool, catalogue->n_part_types);
    for (size_t i = 0; i < catalogue->n_part_types; i++) {
        catalogue->part_types[i] = part_type_describe(pool, types[i]);
    }
}

/* Workers inherit the template's heap, and would copy each page that these pieces left holes in. */
void catalogue_send(void)
{
    const size_t room_bytes = MIB;
    void *room = mmap(NULL, room_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
        link_fatal("it ran out of memory");
    }
    struct pool pool = {.room = room, .room_bytes = room_bytes};
    Mcufarm__Worker__Catalogue catalogue;
    describe_all(&pool, &catalogue);
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_CATALOGUE;
    reply.catalogue = &catalogue;
    link_send(&reply);
    pool_release(&pool);
    munmap(room, room_bytes);
    malloc_trim(0);
}
