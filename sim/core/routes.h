/* The bus's cache of the ways to registers, for the bus and for a CPU's quickest accesses. */
#pragma once

#include "sim/core/registers.h"

/* Fibonacci hashing spreads both a device's registers and like registers of several devices. */
static inline struct register_route *route_cached(struct machine *m, uint32_t address)
{
    const uint32_t golden_ratio = 0x9e3779b1;
    uint32_t word = address / sizeof(uint32_t);
    return &m->routes[(word * golden_ratio) >> (32 - REGISTER_ROUTE_BITS)];
}

static inline bool route_leads_to(const struct register_route *route, uint32_t address)
{
    return route->last_byte == (address | (sizeof(uint32_t) - 1));
}

/* The device, if an access to this word needs nothing but register_read or register_write; else
 * NULL. The route is a copy, as a hook that uses the bus may evict the cached one. */
static inline struct device *route_for_word(struct machine *m, uint32_t address,
                                            struct register_route *route)
{
    const struct register_route *cached = route_cached(m, address);
    if (!route_leads_to(cached, address) || m->points.watches_registers) {
        return NULL;
    }
    struct device *dev = &m->devices[cached->device];
    *route = *cached;
    return dev->model->accepts == NULL ? dev : NULL;
}
