/* The system bus: memories and devices by address. Protection is the CPU's business. */
#pragma once

#include "sim/core/base.h"

struct device;
struct machine;
struct reg;

/* An access of 1, 2 or 4 bytes, aligned to its size, with all its side effects. False means a bus
 * error. An offset that a device does not declare reads as 0, with an `unmodelled` finding. */
bool bus_read(struct machine *m, uint32_t address, unsigned size, uint32_t *value);
bool bus_write(struct machine *m, uint32_t address, unsigned size, uint32_t value);

/* A shorter way for the same two, if the address is that of a register that was used lately. False
 * means that nothing was done. */
bool bus_read_known_register(struct machine *m, uint32_t address, unsigned size, uint32_t *value);
bool bus_write_known_register(struct machine *m, uint32_t address, unsigned size, uint32_t value);

/* The first two for a device that masters the bus, as DMA does. */
bool bus_read_by(const struct device *master, uint32_t address, unsigned size, uint32_t *value);
bool bus_write_by(const struct device *master, uint32_t address, unsigned size, uint32_t value);

/* The device whose range holds `address`, or NULL. */
struct device *bus_find_device(struct machine *m, uint32_t address);

struct register_sight {
    const struct device *device;
    const struct reg *reg; /* NULL if the model declares none there */
    unsigned index;
    uint32_t value;
    bool follows_time; /* it may read otherwise later, though no alarm rings */
};

/* Looks at the register at a word's address, with no side effect. False if no device is there. */
bool bus_look(struct machine *m, uint32_t address, struct register_sight *sight);

/* A debugger's view, at any alignment. Reading has no side effects and raises no findings.
 * Writing changes RAM and flash alike, and is an ordinary write to registers. Both fail, naming
 * the first address that is not there, before anything is changed. */
bool bus_debug_read(struct machine *m, uint32_t address, void *bytes, size_t size,
                    struct sim_error *error);
bool bus_debug_write(struct machine *m, uint32_t address, const void *bytes, size_t size,
                     struct sim_error *error);
/* Whether such an access would succeed. */
bool bus_debug_check(struct machine *m, uint32_t address, size_t size, bool write,
                     struct sim_error *error);
