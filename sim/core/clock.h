/*
 * The clock tree. Each clock counts its ticks from power-on, exactly, and keeps both the count and
 * the fraction of a tick across changes of rate and while it is stopped. So a device holds its
 * deadlines as ticks, and turns them into an alarm in `update`.
 */
#pragma once

#include "sim/core/board.h"

struct machine;

/* A rate above this is taken as this, so that no count of ticks can overflow. */
#define CLOCK_MAX_HZ UINT64_C(100000000000)

/* The ticks that have happened up to and including `time_ps`, which is not before the clock's
 * last change. */
uint64_t clock_ticks_at(const struct machine *m, unsigned clock, uint64_t time_ps);

/* The first tick that is not before `time_ps`, which lies in the future. */
static inline uint64_t clock_tick_from(const struct machine *m, unsigned clock, uint64_t time_ps)
{
    return clock_ticks_at(m, clock, time_ps - 1) + 1;
}

/* The ticks that have happened by now. */
uint64_t clock_ticks(struct machine *m, unsigned clock);

/* The first picosecond at which clock_ticks_at gives `tick` or more, at today's rate. NEVER for
 * the tick NEVER, a stopped clock or a time out of range. A tick from before the clock's last
 * change gives the time of that change. */
uint64_t clock_time_of(const struct machine *m, unsigned clock, uint64_t tick);

/* One of the conversions above from some point on, for those who make it many times. */
struct clock_line {
    uint64_t offset;
    uint64_t factor;
    uint64_t divisor;
};

static inline uint64_t clock_line_at(struct clock_line line, uint64_t distance)
{
    return (line.offset + distance * line.factor) / line.divisor;
}

/* From ticks since `tick`, to picoseconds since its time. This and the next fail for a clock that
 * is stopped or has changed since, and if distances up to `most` need more than 64 bits. */
bool clock_time_line(const struct machine *m, unsigned clock, uint64_t tick, uint64_t most,
                     struct clock_line *line);

/* From picoseconds since `time_ps`, to whole steps of `ticks_per_step` since `step_tick`. */
bool clock_step_line(const struct machine *m, unsigned clock, uint64_t time_ps, uint64_t step_tick,
                     uint32_t ticks_per_step, uint64_t most, struct clock_line *line);

/* How long `ticks` take at today's rate, rounded up; NEVER if the clock is stopped. */
uint64_t clock_duration_ps(const struct machine *m, unsigned clock, uint64_t ticks);

bool clock_is_running(const struct machine *m, unsigned clock);

/* The rate, rounded to the nearest hertz; 0 if stopped. */
uint64_t clock_hz(const struct machine *m, unsigned clock);

/* For clock controllers; cheap when nothing changes. The rate becomes parent * multiplier /
 * divider, and NO_CLOCK or a zero factor stops it. Descendants follow, and the devices on every
 * clock that changed are updated. A reset leaves the tree alone: the controller sets it again. */
void clock_set_source(struct machine *m, unsigned clock, unsigned parent, uint32_t multiplier,
                      uint32_t divider);

/* Starts or stops an oscillator, or opens or closes a gate. On a lenient machine a clock with a
 * `gate` runs regardless. */
void clock_set_enabled(struct machine *m, unsigned clock, bool enabled);
bool clock_is_enabled(const struct machine *m, unsigned clock);
