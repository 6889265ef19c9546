/* The system bus: takes each access to a memory or to the register engine. */
#include "sim/core/bus.h"

#include "sim/core/internal.h"
#include "sim/core/registers.h"
#include "sim/core/routes.h"
#include "sim/core/rtt.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

enum {
    WORD_BYTES = 4,
    BYTE_IN_WORD = WORD_BYTES - 1,
    NULL_PAGE_BYTES = 1024, /* as far as members of a struct at address 0 are likely to reach */
};

struct device *bus_find_device(struct machine *m, uint32_t address)
{
    struct device *found = NULL;
    for (unsigned i = 0; i < m->device_count; i++) {
        const struct device_config *config = m->devices[i].config;
        if (address - config->base < config->size &&
            (found == NULL || config->size < found->config->size)) {
            found = &m->devices[i];
        }
    }
    return found;
}

/* For an address that is not memory. Returns NULL if it is no device's either. */
static const struct register_route *find_route(struct machine *m, uint32_t address)
{
    struct register_route *route = route_cached(m, address);
    if (route_leads_to(route, address)) {
        return route;
    }
    const struct device *dev = bus_find_device(m, address);
    if (dev == NULL) {
        return NULL;
    }
    unsigned index = 0;
    uint32_t offset = address - address % WORD_BYTES - dev->config->base;
    const struct reg *reg = register_find(dev->model, offset, &index);
    route->reg = reg != NULL && register_exists(dev, reg) ? reg : NULL;
    route->index = (uint16_t)index;
    route->device = (uint16_t)(dev - m->devices);
    route->last_byte = address | BYTE_IN_WORD;
    return route;
}

static unsigned lane_shift(uint32_t address)
{
    return address % WORD_BYTES * 8;
}

static uint32_t size_mask(unsigned size)
{
    return UINT32_MAX >> (32 - size * 8);
}

static bool accepts(const struct device *dev, uint32_t address, unsigned size, bool write)
{
    return dev->model->accepts == NULL ||
           dev->model->accepts(dev, address - dev->config->base, size, write);
}

/* This and write_device copy the route: a hook that uses the bus may evict the cached one. */
static inline bool read_device(struct machine *m, struct register_route route, uint32_t address,
                               unsigned size, uint32_t *value)
{
    struct device *dev = &m->devices[route.device];
    if (!accepts(dev, address, size, false)) {
        return false;
    }
    uint32_t lanes = size_mask(size) << lane_shift(address);
    *value = (register_read(dev, &route, lanes) & lanes) >> lane_shift(address);
    return true;
}

static inline bool write_device(struct machine *m, struct register_route route, uint32_t address,
                                unsigned size, uint32_t value)
{
    struct device *dev = &m->devices[route.device];
    if (!accepts(dev, address, size, true)) {
        return false;
    }
    uint32_t lanes = size_mask(size) << lane_shift(address);
    register_write(dev, &route, lanes, (value << lane_shift(address)) & lanes);
    return true;
}

static inline bool read_anything(struct machine *m, uint32_t address, unsigned size,
                                 uint32_t *value)
{
    const struct register_route *route = route_cached(m, address);
    if (!route_leads_to(route, address)) {
        uint32_t offset = 0;
        const struct memory *memory = memory_find(m, address, &offset);
        if (memory != NULL) {
            if (m->state->rtt_linked) {
                rtt_before_load(m, memory->config->base + offset);
            }
            *value = 0;
            memory_read(memory, offset, value, size);
            return true;
        }
        route = find_route(m, address);
    }
    return route != NULL && read_device(m, *route, address, size, value);
}

static bool write_controlled(struct memory *memory, uint32_t offset, unsigned size, uint32_t value)
{
    struct machine *m = memory->machine;
    const struct memory_config *config = memory->config;
    struct device *controller = memory->controller;
    m->watch.changed |= m->watch.active;
    if (config->kind == MEMORY_ROM || controller == NULL) {
        finding_raise(m, FINDING_FLASH_WRITE, SEVERITY_ERROR, config->name,
                      "store to 0x%08" PRIx32 " ignored: %s is read-only", config->base + offset,
                      config->name);
        return true;
    }
    if (!device_enter(controller)) {
        return true;
    }
    device_settle(controller);
    bool accepted = controller->model->memory_write(controller, memory, offset, size, value);
    device_update(controller);
    device_leave(controller);
    return accepted;
}

static inline bool write_anything(struct machine *m, uint32_t address, unsigned size,
                                  uint32_t value)
{
    const struct register_route *route = route_cached(m, address);
    if (!route_leads_to(route, address)) {
        uint32_t offset = 0;
        struct memory *memory = memory_find(m, address, &offset);
        if (memory != NULL && memory_takes_stores(memory)) {
            memory_write(memory, offset, &value, size);
            if (m->state->rtt_linked) {
                rtt_after_store(m, memory->config->base + offset, size);
            }
            return true;
        }
        if (memory != NULL) {
            unsigned known = m->findings.count;
            bool accepted = write_controlled(memory, offset, size, value & size_mask(size));
            if (address < NULL_PAGE_BYTES && m->findings.count > known) {
                finding_add_note(m, "but a store to 0x%" PRIx32 " is more likely a null pointer's",
                                 address);
            }
            return accepted;
        }
        route = find_route(m, address);
    }
    return route != NULL && write_device(m, *route, address, size, value);
}

OUT_OF_LINE bool bus_read(struct machine *m, uint32_t address, unsigned size, uint32_t *value)
{
    bool done = read_anything(m, address, size, value);
    if (m->points.watchpoint_count != 0 && done) {
        watchpoints_note_access(m, false, address, size, *value);
    }
    return done;
}

OUT_OF_LINE bool bus_write(struct machine *m, uint32_t address, unsigned size, uint32_t value)
{
    bool done = write_anything(m, address, size, value);
    if (m->points.watchpoint_count != 0 && done) {
        watchpoints_note_access(m, true, address, size, value & size_mask(size));
    }
    return done;
}

bool bus_read_known_register(struct machine *m, uint32_t address, unsigned size, uint32_t *value)
{
    return route_leads_to(route_cached(m, address), address) && bus_read(m, address, size, value);
}

bool bus_write_known_register(struct machine *m, uint32_t address, unsigned size, uint32_t value)
{
    return route_leads_to(route_cached(m, address), address) && bus_write(m, address, size, value);
}

bool bus_read_by(const struct device *master, uint32_t address, unsigned size, uint32_t *value)
{
    struct machine *m = master->machine;
    const struct device *outer = m->bus_master;
    m->bus_master = master;
    bool done = bus_read(m, address, size, value);
    m->bus_master = outer;
    return done;
}

bool bus_write_by(const struct device *master, uint32_t address, unsigned size, uint32_t value)
{
    struct machine *m = master->machine;
    const struct device *outer = m->bus_master;
    m->bus_master = master;
    bool done = bus_write(m, address, size, value);
    m->bus_master = outer;
    return done;
}

bool bus_look(struct machine *m, uint32_t address, struct register_sight *sight)
{
    const struct register_route *found = find_route(m, address);
    if (found == NULL) {
        return false;
    }
    struct register_route route = *found;
    *sight = (struct register_sight){&m->devices[route.device], route.reg, route.index, 0, false};
    struct bus_watch watch = m->watch;
    m->watch = (struct bus_watch){.active = true};
    bool in_read_hook = m->in_read_hook;
    m->in_read_hook = true;
    sight->value = register_peek(sight->device, &route);
    m->in_read_hook = in_read_hook;
    sight->follows_time = m->watch.changed || m->watch.expiry_ps != 0;
    m->watch = watch;
    return true;
}

/* The part of a debugger's access that one memory, or one bus access to a device, can take. */
struct piece {
    struct memory *memory;
    uint32_t offset;
    const struct register_route *route; /* if it is not memory */
    size_t size;
};

static struct piece next_piece(struct machine *m, uint32_t address, size_t size)
{
    struct piece piece = {0};
    piece.memory = memory_find(m, address, &piece.offset);
    if (piece.memory != NULL) {
        piece.size = min_u64(size, piece.memory->config->size - piece.offset);
        return piece;
    }
    piece.route = find_route(m, address);
    piece.size = WORD_BYTES;
    while (piece.size > size || address % piece.size != 0) {
        piece.size /= 2;
    }
    return piece;
}

/* For a range that bus_debug_check has passed. */
static struct piece next_checked_piece(struct machine *m, uint32_t address, size_t size)
{
    struct piece piece = next_piece(m, address, size);
    assert(piece.memory != NULL || piece.route != NULL);
    return piece;
}

static bool check_piece(struct machine *m, const struct piece *piece, uint32_t address, bool write,
                        struct sim_error *error)
{
    if (piece->memory != NULL) {
        if (write && piece->memory->config->kind == MEMORY_ROM) {
            return sim_fail(error, "0x%08" PRIx32 " is in %s, which is read-only", address,
                            piece->memory->config->name);
        }
        return true;
    }
    if (piece->route == NULL) {
        return sim_fail(error, "the %s has no memory or register at 0x%08" PRIx32, m->chip->name,
                        address);
    }
    const struct device *dev = &m->devices[piece->route->device];
    if (write && !accepts(dev, address, (unsigned)piece->size, true)) {
        return sim_fail(error, "%s does not take a write of %zu bytes at 0x%08" PRIx32,
                        dev->config->name, piece->size, address);
    }
    return true;
}

bool bus_debug_check(struct machine *m, uint32_t address, size_t size, bool write,
                     struct sim_error *error)
{
    if (size > (UINT64_C(1) << 32) - address) {
        return sim_fail(error, "%zu bytes from 0x%08" PRIx32 " run past the last address", size,
                        address);
    }
    for (size_t done = 0; done < size;) {
        struct piece piece = next_piece(m, address + done, size - done);
        if (!check_piece(m, &piece, address + done, write, error)) {
            return false;
        }
        done += piece.size;
    }
    return true;
}

bool bus_debug_read(struct machine *m, uint32_t address, void *bytes, size_t size,
                    struct sim_error *error)
{
    if (!bus_debug_check(m, address, size, false, error)) {
        return false;
    }
    for (size_t done = 0; done < size;) {
        struct piece piece = next_checked_piece(m, address + done, size - done);
        uint8_t *target = (uint8_t *)bytes + done;
        if (piece.memory != NULL) {
            memory_read(piece.memory, piece.offset, target, piece.size);
        } else {
            uint32_t value = register_peek(&m->devices[piece.route->device], piece.route);
            value >>= lane_shift(address + done);
            memcpy(target, &value, piece.size);
        }
        done += piece.size;
    }
    return true;
}

bool bus_debug_write(struct machine *m, uint32_t address, const void *bytes, size_t size,
                     struct sim_error *error)
{
    if (!bus_debug_check(m, address, size, true, error)) {
        return false;
    }
    for (size_t done = 0; done < size;) {
        struct piece piece = next_checked_piece(m, address + done, size - done);
        const uint8_t *source = (const uint8_t *)bytes + done;
        if (piece.memory != NULL) {
            memory_write(piece.memory, piece.offset, source, piece.size);
        } else {
            uint32_t value = 0;
            memcpy(&value, source, piece.size);
            write_device(m, *piece.route, address + done, (unsigned)piece.size, value);
        }
        done += piece.size;
    }
    return true;
}
