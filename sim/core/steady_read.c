#include "sim/core/steady_read.h"

#include "sim/core/internal.h"

enum {
    /* A counter is followed for this long, which keeps the arithmetic within 64 bits. */
    MAX_COUNTED_CYCLES = 1 << 20
};

void register_counts(const struct device *dev, struct counting counting)
{
    struct read_notes *notes = dev->machine->watch.notes;
    if (notes != NULL) {
        notes->counting = counting;
    }
}

bool steady_read_begin(struct machine *m, struct read_notes *notes)
{
    if (m->recorder != NULL || m->points.watches_registers) {
        return false;
    }
    notes->reads = 0;
    notes->counting.direction = 0;
    m->watch = (struct bus_watch){.active = true, .notes = notes};
    return true;
}

static void end_by(const struct machine *m, struct steady_read *read, uint64_t time_ps)
{
    if (time_ps != NEVER) {
        read->end_tick = min_u64(read->end_tick, clock_tick_from(m, m->chip->core_clock, time_ps));
    }
}

static bool follow_counter(struct machine *m, struct counting counting, struct steady_read *read)
{
    unsigned core = m->chip->core_clock;
    uint64_t now_ps = machine_time(m);
    if (clock_time_of(m, core, read->first_tick) != now_ps ||
        !clock_time_line(m, core, read->first_tick, MAX_COUNTED_CYCLES, &read->time) ||
        !clock_step_line(m, counting.clock, now_ps, counting.step_tick, counting.ticks_per_step,
                         clock_line_at(read->time, MAX_COUNTED_CYCLES), &read->steps)) {
        return false;
    }
    read->direction = counting.direction;
    read->end_tick = read->first_tick + MAX_COUNTED_CYCLES;
    uint64_t ticks = ((uint64_t)counting.steps_left + 1) * counting.ticks_per_step;
    end_by(m, read, clock_time_of(m, counting.clock, counting.step_tick + ticks));
    return true;
}

bool steady_read_end(struct machine *m, uint32_t address, unsigned size, uint32_t value,
                     struct steady_read *read)
{
    const struct read_notes *notes = m->watch.notes;
    m->watch.active = false;
    m->watch.notes = NULL;
    if (notes->reads != 1 || m->watch.reported) {
        return false;
    }
    const struct register_route *route = &notes->route;
    read->first_tick = m->state->cpu_tick;
    read->end_tick = NEVER;
    read->value = value;
    read->pc = m->chip->cpu->pc(m);
    read->blame = NULL;
    read->direction = 0;
    if (route->reg->read != NULL) {
        struct device *dev = &m->devices[route->device];
        read->blame = blame_place_of_read(dev, register_storage(dev, route->reg, route->index));
    } else if (notes->counting.direction != 0 && m->watch.changed) {
        /* The low bytes of a count go as the count does; a bit of it, by its alias, does not. */
        bool from_first_byte = address == route->last_byte - (sizeof(uint32_t) - 1);
        uint32_t most = UINT32_MAX >> (32 - 8 * size);
        struct counting counting = notes->counting;
        counting.steps_left =
            (uint32_t)min_u64(counting.steps_left, counting.direction > 0 ? most - value : value);
        return from_first_byte && follow_counter(m, counting, read);
    }
    if (m->watch.expiry_ps != 0) {
        end_by(m, read, m->watch.expiry_ps);
    }
    return !m->watch.changed;
}
