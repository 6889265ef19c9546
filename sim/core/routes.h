/* The bus's cache of the ways to registers, for the bus and for a CPU's quickest accesses. */
#pragma once

#include "sim/core/registers.h"

static inline struct register_route *route_cached(struct machine *m, uint32_t address)
{
    return &m->routes[register_slot(address, REGISTER_ROUTES)];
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
