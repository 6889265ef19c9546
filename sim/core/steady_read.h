/*
 * A read of a register that changed nothing gives the same again, for as long as nothing else
 * happens in the machine: the proof that lets the run loop skip a loop, used for one instruction of
 * a loop that cannot be skipped. A counter's value is not the same, but follows from the cycle.
 * Whoever keeps a steady read must drop it at any other access, alarm or input.
 */
#pragma once

#include "sim/core/clock.h"
#include "sim/core/machine.h"

struct steady_read {
    uint64_t first_tick; /* of the core */
    uint64_t end_tick;
    uint32_t value;
    uint32_t pc;
    uint32_t *blame;         /* where a read leaves its pc, or NULL */
    int32_t direction;       /* 0 unless it is a counter */
    struct clock_line time;  /* from cycles since `first_tick` to picoseconds */
    struct clock_line steps; /* and from those to the counter's steps */
};

/* What the register engine and the device tell of the read. */
struct read_notes {
    unsigned reads;
    struct register_route route;
    struct counting counting;
};

/* These bracket an instruction that loads `size` bytes from `address`, and nothing else. The first
 * refuses while somebody looks at accesses, and then the second is not called. The second returns
 * whether the read was steady. */
bool steady_read_begin(struct machine *m, struct read_notes *notes);
bool steady_read_end(struct machine *m, uint32_t address, unsigned size, uint32_t value,
                     struct steady_read *read);

/* Makes the read again at `tick`, which is before `end_tick`. */
static inline uint32_t steady_read_repeat(struct machine *m, const struct steady_read *read,
                                          uint64_t tick)
{
    run_count_read(&m->run, tick);
    if (read->blame != NULL) {
        *read->blame = read->pc;
    }
    if (read->direction == 0) {
        return read->value;
    }
    uint64_t elapsed_ps = clock_line_at(read->time, tick - read->first_tick);
    return read->value +
           (uint32_t)read->direction * (uint32_t)clock_line_at(read->steps, elapsed_ps);
}
