/* The register engine: applies a model's declarations to the accesses that the bus brings it. */
#pragma once

#include "sim/core/blame_log.h"

/* Finds the register, if the model declares one, at a word's offset. */
const struct reg *register_find(const struct device_model *model, uint32_t offset, unsigned *index);

/* A register's slot in a cache whose size is a power of two. Fibonacci hashing spreads both a
 * device's registers and like registers of several devices. */
static inline uint32_t register_slot(uint32_t address, uint32_t slot_count)
{
    const uint32_t golden_ratio = 0x9e3779b1;
    uint32_t hash = address / (uint32_t)sizeof(uint32_t) * golden_ratio;
    return hash / (UINT32_MAX / slot_count + 1);
}

/* For register_locate. */
void register_find_place(const struct device_model *model, uint32_t offset,
                         struct register_place *place);

/* Where the device stores the register at a word's offset, or NULL if its model declares none. */
static inline uint32_t *register_locate(const struct device *dev, uint32_t offset)
{
    struct register_place *place =
        &dev->machine->places[register_slot(dev->config->base + offset, REGISTER_PLACES)];
    if (place->model != dev->model || place->offset != offset) {
        register_find_place(dev->model, offset, place);
    }
    return place->state_offset < 0 ? NULL
                                   : (uint32_t *)((uint8_t *)dev->state + place->state_offset);
}

/* Whether this variant of the model has the register. */
static inline bool register_exists(const struct device *dev, const struct reg *reg)
{
    return reg->variants == 0 || (reg->variants & dev->config->variant) != 0;
}

/* These take and give a whole register, of which the access touches `lanes`. */
uint32_t register_read(struct device *dev, const struct register_route *route, uint32_t lanes);
void register_write(struct device *dev, const struct register_route *route, uint32_t lanes,
                    uint32_t value);

/* For a CPU that itself does what an instruction's write to one of its own registers does. If that
 * is allowed, this does the rest of register_write and returns true. */
static inline bool register_take_over_write(const struct device *dev, const uint32_t *storage,
                                            uint32_t pc)
{
    struct machine *m = dev->machine;
    if (m->watch.active || m->recorder != NULL || m->points.watches_registers || !m->executing ||
        dev->blame == NULL) {
        return false;
    }
    m->run.register_writes++;
    blame_log_write(dev, storage, pc);
    return true;
}

/* What a register that holds `old` holds after a write. `value` is 0 outside `lanes`. */
uint32_t register_apply_masks(const struct reg *reg, uint32_t old, uint32_t lanes, uint32_t value);

/* What a read would give, without its side effects and findings. */
uint32_t register_peek(const struct device *dev, const struct register_route *route);
