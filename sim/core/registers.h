/* The register engine: applies a model's declarations to the accesses that the bus brings it. */
#pragma once

#include "sim/core/machine.h"

/* Finds the register, if the model declares one, at a word's offset. */
const struct reg *register_find(const struct device_model *model, uint32_t offset, unsigned *index);

/* Whether this variant of the model has the register. */
static inline bool register_exists(const struct device *dev, const struct reg *reg)
{
    return reg->variants == 0 || (reg->variants & dev->config->variant) != 0;
}

/* These take and give a whole register, of which the access touches `lanes`. */
uint32_t register_read(struct device *dev, const struct register_route *route, uint32_t lanes);
void register_write(struct device *dev, const struct register_route *route, uint32_t lanes,
                    uint32_t value);

/* What a register that holds `old` holds after a write. `value` is 0 outside `lanes`. */
uint32_t register_apply_masks(const struct reg *reg, uint32_t old, uint32_t lanes, uint32_t value);

/* What a read would give, without its side effects and findings. */
uint32_t register_peek(const struct device *dev, const struct register_route *route);
