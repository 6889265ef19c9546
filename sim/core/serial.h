/*
 * The byte-stream port of a UART. The UART times its own transmitter. The far end belongs to the
 * machine: it queues the client's input and takes a frame's time to send each byte.
 */
#pragma once

#include "sim/core/base.h"

struct device;

/* The machine asks these after each `update` of the UART. */
struct serial_ops {
    /* The receiver is on, clocked and has a pin. */
    bool (*listening)(const struct device *dev);
    /* A byte that started now would not be lost. */
    bool (*has_room)(const struct device *dev);
    /* The length of one frame at the UART's present settings, or NEVER. */
    uint64_t (*frame_ps)(const struct device *dev);
    /* A frame has arrived whole, whether or not the UART still listens. `update` follows. */
    void (*receive)(struct device *dev, uint8_t byte);
};

/* A frame has left through a routed pin, stop bit and all. */
void serial_transmitted(struct device *dev, uint8_t byte);

/* Whether a frame from the far end is on the wire. Within an instant, frames arrive (and the next
 * ones start) before any device's alarm rings. */
bool serial_is_receiving(const struct device *dev);
