/* The inside of blame.h, for writes that are too frequent for a call. */
#pragma once

#include "sim/core/machine.h"

/* A device gets one at its first access. */
struct blame_log {
    uint32_t last_write;
    struct {
        uint32_t read;
        uint32_t write;
    } words[]; /* one for each word of the device's state */
};

static inline size_t blame_word_of(const struct device *dev, const uint32_t *storage)
{
    return (size_t)(storage - (const uint32_t *)dev->state);
}

/* For a device that has its log. */
static inline void blame_log_write(const struct device *dev, const uint32_t *storage, uint32_t pc)
{
    dev->blame->last_write = pc;
    dev->blame->words[blame_word_of(dev, storage)].write = pc;
}
