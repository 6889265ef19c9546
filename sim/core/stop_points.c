#include "sim/core/stop_points.h"

#include <inttypes.h>

#include "sim/core/bus.h"
#include "sim/core/machine.h"
#include "sim/core/space.h"

/* A memory that appears at two places is watched at its own. */
static uint32_t without_alias(struct machine *m, uint32_t address)
{
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, address, &offset);
    return memory != NULL ? memory->config->base + offset : address;
}

static bool is_on_memory(struct machine *m, const struct watchpoint *watchpoint)
{
    uint32_t offset = 0;
    return memory_find(m, watchpoint->address, &offset) != NULL;
}

static bool lies_in_one_memory(struct machine *m, const struct watchpoint *watchpoint)
{
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, watchpoint->address, &offset);
    return memory != NULL && watchpoint->size <= memory->config->size - offset;
}

static bool follows_register(struct machine *m, const struct watchpoint *watchpoint)
{
    return watchpoint->kind >= WATCH_CHANGE && !is_on_memory(m, watchpoint);
}

static bool has_value(struct machine *m, const struct watchpoint *watchpoint)
{
    if (follows_register(m, watchpoint)) {
        return watchpoint->size <= sizeof(uint32_t) - watchpoint->address % sizeof(uint32_t);
    }
    return watchpoint->size <= WATCHED_VALUE_MAX_BYTES && is_on_memory(m, watchpoint);
}

static uint64_t watched_bits(const struct watchpoint *watchpoint)
{
    return UINT64_MAX >> (64 - 8 * watchpoint->size) & ~watchpoint->ignored_bits;
}

static uint64_t value_of(struct machine *m, const struct watchpoint *watchpoint)
{
    if (!has_value(m, watchpoint)) {
        return 0;
    }
    uint64_t value = 0;
    struct sim_error error;
    struct register_sight sight;
    if (is_on_memory(m, watchpoint)) {
        (void)bus_debug_read(m, watchpoint->address, &value, watchpoint->size, &error);
    } else if (bus_look(m, watchpoint->address, &sight)) {
        value = sight.value >> watchpoint->address % sizeof(uint32_t) * 8;
    }
    return value & watched_bits(watchpoint);
}

static bool is_there(struct machine *m, uint32_t address, struct sim_error *error)
{
    uint8_t byte = 0;
    return bus_debug_read(m, address, &byte, 1, error);
}

static bool check_watchpoint(struct machine *m, const struct watchpoint *watchpoint,
                             struct sim_error *error)
{
    if (watchpoint->size == 0 || watchpoint->size - 1 > UINT32_MAX - watchpoint->address) {
        return sim_fail(error, "%" PRIu32 " bytes at 0x%08" PRIx32 " cannot be watched",
                        watchpoint->size, watchpoint->address);
    }
    if (watchpoint->kind >= WATCH_CHANGE && !has_value(m, watchpoint)) {
        return sim_fail(error,
                        "a value can be awaited only in a register or up to %d bytes of memory; "
                        "watch the writes to 0x%08" PRIx32 " instead",
                        WATCHED_VALUE_MAX_BYTES, watchpoint->address);
    }
    return is_there(m, watchpoint->address, error) &&
           is_there(m, watchpoint->address + watchpoint->size - 1, error);
}

bool stop_points_check(struct machine *m, const struct stop_point_lists *lists,
                       struct sim_error *error)
{
    if (lists->breakpoint_count > MAX_BREAKPOINTS || lists->watchpoint_count > MAX_WATCHPOINTS) {
        return sim_fail(error, "a run can have at most %d breakpoints and %d watchpoints",
                        MAX_BREAKPOINTS, MAX_WATCHPOINTS);
    }
    for (unsigned i = 0; i < lists->breakpoint_count; i++) {
        uint32_t address = lists->breakpoints[i].address;
        uint32_t offset = 0;
        if (address % 2 != 0 || memory_find(m, address, &offset) == NULL) {
            return sim_fail(error, "no instruction can be at 0x%08" PRIx32 ", which is %s", address,
                            address % 2 != 0 ? "odd" : "not in memory");
        }
    }
    for (unsigned i = 0; i < lists->watchpoint_count; i++) {
        if (!check_watchpoint(m, &lists->watchpoints[i], error)) {
            return false;
        }
    }
    return true;
}

void breakpoints_set(struct machine *m, const struct breakpoint *breakpoints, unsigned count)
{
    struct stop_points *points = &m->points;
    bool moved = points->breakpoint_count != count;
    for (unsigned i = 0; i < count; i++) {
        moved |= points->breakpoints[i].address != breakpoints[i].address;
        points->breakpoints[i] = breakpoints[i];
    }
    points->breakpoint_count = count;
    if (moved) {
        m->chip->cpu->code_changed(m);
    }
}

/* Pages are opened again on their next access, as far as the watchpoints then allow. */
static void close_watched_pages(struct machine *m)
{
    for (unsigned i = 0; i < m->points.watchpoint_count; i++) {
        const struct watchpoint *watchpoint = &m->points.watchpoints[i];
        space_close(m, watchpoint->address, watchpoint->address + watchpoint->size - 1);
    }
}

static void stop_for_watchpoint(struct machine *m, struct stop_point_hit hit)
{
    if (m->run.stop.reason != STOP_NONE) {
        return;
    }
    const struct watchpoint *watchpoint = &m->points.watchpoints[hit.index];
    char name[GUIDE_NAME_BYTES];
    guide_name_variable(m, watchpoint->address, name);
    if (watchpoint->kind == WATCH_VALUE) {
        machine_request_stop(m, STOP_MATCHED, "%s has the awaited value", name);
    } else if (hit.has_old_value && hit.write && hit.new_value != hit.old_value) {
        machine_request_stop(m, STOP_BREAKPOINT, "%s changed from 0x%" PRIx64 " to 0x%" PRIx64,
                             name, hit.old_value, hit.new_value);
    } else {
        machine_request_stop(m, STOP_BREAKPOINT, "%s was %s", name, hit.write ? "written" : "read");
    }
    m->run.stop.hit = hit;
}

/* Brings the watchpoint's value up to now. */
static struct stop_point_hit look_at(struct machine *m, unsigned index, bool write)
{
    const struct watchpoint *watchpoint = &m->points.watchpoints[index];
    struct stop_point_hit hit = {
        .kind = HIT_WATCHPOINT,
        .index = index,
        .write = write,
        .address = watchpoint->address,
        .has_old_value = has_value(m, watchpoint),
        .has_new_value = has_value(m, watchpoint),
        .old_value = m->points.values[index],
        .new_value = value_of(m, watchpoint),
    };
    m->points.values[index] = hit.new_value;
    return hit;
}

static bool has_awaited_value(const struct stop_points *points, unsigned index)
{
    const struct watchpoint *watchpoint = &points->watchpoints[index];
    return points->values[index] == (watchpoint->value & watched_bits(watchpoint));
}

static bool has_same_watchpoints(struct machine *m, const struct stop_point_lists *lists)
{
    bool same = m->points.watchpoint_count == lists->watchpoint_count;
    for (unsigned i = 0; same && i < lists->watchpoint_count; i++) {
        const struct watchpoint *had = &m->points.watchpoints[i];
        const struct watchpoint *given = &lists->watchpoints[i];
        same = had->kind == given->kind && had->size == given->size &&
               had->address == without_alias(m, given->address);
    }
    return same;
}

static void set_watchpoints(struct machine *m, const struct stop_point_lists *lists)
{
    struct stop_points *points = &m->points;
    bool moved = !has_same_watchpoints(m, lists);
    if (moved) {
        close_watched_pages(m);
    }
    points->watchpoint_count = lists->watchpoint_count;
    points->watches_registers = false;
    for (unsigned i = 0; i < lists->watchpoint_count; i++) {
        struct watchpoint *watchpoint = &points->watchpoints[i];
        *watchpoint = lists->watchpoints[i];
        watchpoint->address = without_alias(m, watchpoint->address);
        points->watches_registers |= !lies_in_one_memory(m, watchpoint);
        points->values[i] = value_of(m, watchpoint);
        if (watchpoint->kind == WATCH_VALUE && has_awaited_value(points, i)) {
            stop_for_watchpoint(m, look_at(m, i, false));
        }
    }
    if (moved) {
        close_watched_pages(m);
    }
}

static void let_pass(struct machine *m, uint32_t address)
{
    m->points.has_passable = true;
    m->points.passable_instruction = m->state->instructions;
    m->points.passable_address = address;
}

void breakpoints_pass_next(struct machine *m, bool passes)
{
    let_pass(m, m->chip->cpu->pc(m));
    m->points.has_passable = passes;
}

void stop_points_set(struct machine *m, const struct stop_point_lists *lists, bool stepping)
{
    breakpoints_set(m, lists->breakpoints, lists->breakpoint_count);
    set_watchpoints(m, lists);
    if (stepping) {
        let_pass(m, m->chip->cpu->pc(m));
    }
}

static unsigned find_breakpoint(const struct stop_points *points, uint32_t address)
{
    unsigned index = 0;
    while (index < points->breakpoint_count && points->breakpoints[index].address != address) {
        index++;
    }
    return index;
}

bool breakpoint_is_at(const struct machine *m, uint32_t address)
{
    return find_breakpoint(&m->points, address) < m->points.breakpoint_count;
}

bool breakpoint_strikes(struct machine *m, uint32_t address)
{
    const struct stop_points *points = &m->points;
    unsigned index = find_breakpoint(points, address);
    bool passes = points->has_passable && points->passable_address == address &&
                  points->passable_instruction == m->state->instructions;
    if (index == points->breakpoint_count) {
        return false;
    }
    m->watch.changed = true; /* no turn of this loop may be skipped */
    if (passes) {
        return false;
    }
    let_pass(m, address);
    bool is_goal = points->breakpoints[index].is_goal;
    machine_request_stop(m, is_goal ? STOP_MATCHED : STOP_BREAKPOINT, "%s 0x%08" PRIx32,
                         is_goal ? "reached" : "at the breakpoint at", address);
    m->run.stop.hit = (struct stop_point_hit){.kind = HIT_BREAKPOINT, .index = index};
    return true;
}

static bool covers(const struct watchpoint *watchpoint, bool write, uint32_t address, uint32_t size)
{
    bool wanted = watchpoint->kind == WATCH_ACCESS || write == (watchpoint->kind != WATCH_READ);
    return wanted && (address - watchpoint->address < watchpoint->size ||
                      watchpoint->address - address < size);
}

bool watchpoints_cover(const struct machine *m, bool write, uint32_t address, uint32_t size)
{
    for (unsigned i = 0; i < m->points.watchpoint_count; i++) {
        if (covers(&m->points.watchpoints[i], write, address, size)) {
            return true;
        }
    }
    return false;
}

static bool is_hit(const struct stop_points *points, unsigned index, uint64_t old_value)
{
    switch (points->watchpoints[index].kind) {
    case WATCH_VALUE:
        return has_awaited_value(points, index);
    case WATCH_CHANGE:
        return points->values[index] != old_value;
    default:
        return true;
    }
}

void watchpoints_look_at_registers(struct machine *m)
{
    for (unsigned i = 0; i < m->points.watchpoint_count; i++) {
        if (follows_register(m, &m->points.watchpoints[i])) {
            struct stop_point_hit hit = look_at(m, i, true);
            if (is_hit(&m->points, i, hit.old_value)) {
                stop_for_watchpoint(m, hit);
            }
        }
    }
}

void watchpoints_note_access(struct machine *m, bool write, uint32_t address, unsigned size,
                             uint32_t value)
{
    struct stop_points *points = &m->points;
    address = without_alias(m, address);
    for (unsigned i = 0; i < points->watchpoint_count; i++) {
        const struct watchpoint *watchpoint = &points->watchpoints[i];
        if (!covers(watchpoint, write, address, size) || follows_register(m, watchpoint)) {
            continue;
        }
        struct stop_point_hit hit = look_at(m, i, write);
        hit.address = address;
        if (!is_on_memory(m, watchpoint)) {
            hit.has_new_value = true;
            hit.new_value = value;
        }
        if (is_hit(points, i, hit.old_value)) {
            stop_for_watchpoint(m, hit);
        }
    }
    watchpoints_look_at_registers(m);
}
