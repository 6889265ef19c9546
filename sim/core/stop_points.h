/* Breakpoints and watchpoints. They belong to a run, and change nothing of what the machine does.
 */
#pragma once

#include "sim/core/base.h"

struct machine;

enum {
    MAX_BREAKPOINTS = 256,
    MAX_WATCHPOINTS = 16,
    WATCHED_VALUE_MAX_BYTES = 8,
};

/* Stops the run before the instruction at `address`, whether or not its condition holds. A run
 * passes the one at which the last run stopped, and one that limits its instructions passes any
 * on its first. */
struct breakpoint {
    uint32_t address;
    bool is_goal; /* the stop reason is `matched` */
};

enum watch_kind {
    WATCH_WRITE,
    WATCH_READ,
    WATCH_ACCESS,
    /* These two are for up to WATCHED_VALUE_MAX_BYTES of memory, or for a register. That is looked
     * at after each access to any register, and after each alarm. */
    WATCH_CHANGE,
    WATCH_VALUE, /* the stop reason is `matched`, at once if the value is there already */
};

/* Stops the run after the instruction, or the DMA transfer, that makes the access. */
struct watchpoint {
    enum watch_kind kind;
    uint32_t address;
    uint32_t size;
    uint64_t value;
    uint64_t ignored_bits; /* of the value and of changes, as beside a bit-field */
};

struct stop_point_lists {
    const struct breakpoint *breakpoints;
    unsigned breakpoint_count;
    const struct watchpoint *watchpoints;
    unsigned watchpoint_count;
};

/* Which of them ended a run. */
struct stop_point_hit {
    enum {
        HIT_NONE,
        HIT_BREAKPOINT,
        HIT_WATCHPOINT
    } kind;
    unsigned index; /* in the run's list */
    /* For a watchpoint: */
    bool write;
    uint32_t address; /* of the access */
    bool has_old_value;
    bool has_new_value; /* without an old one, it is what went to or came from a register */
    uint64_t old_value;
    uint64_t new_value;
};

struct stop_points {
    unsigned breakpoint_count;
    unsigned watchpoint_count;
    bool watches_registers;        /* or else no access to one concerns the watchpoints */
    uint64_t passable_instruction; /* the count of instructions at which a breakpoint is passed */
    uint32_t passable_address;
    bool has_passable;
    struct watchpoint watchpoints[MAX_WATCHPOINTS];
    uint64_t values[MAX_WATCHPOINTS]; /* as last seen */
    struct breakpoint breakpoints[MAX_BREAKPOINTS];
};

/* For the run loop: the first changes nothing, and the second follows the run's start. */
bool stop_points_check(struct machine *m, const struct stop_point_lists *lists,
                       struct sim_error *error);
void stop_points_set(struct machine *m, const struct stop_point_lists *lists, bool stepping);
/* For the run loop, after alarms have rung while there are watchpoints. */
void watchpoints_look_at_registers(struct machine *m);

/* Replaces the breakpoints of the run in progress. */
void breakpoints_set(struct machine *m, const struct breakpoint *breakpoints, unsigned count);
/* Decides whether a breakpoint on the instruction that comes next is passed. */
void breakpoints_pass_next(struct machine *m, bool passes);

/* For the CPU. A change of the breakpoints drops its translations. */
bool breakpoint_is_at(const struct machine *m, uint32_t address);
/* Before an instruction that may have one. Returns whether it has stopped the run. */
bool breakpoint_strikes(struct machine *m, uint32_t address);

/* For the address space: whether accesses to a range must go through the bus. */
bool watchpoints_cover(const struct machine *m, bool write, uint32_t address, uint32_t size);
/* For the bus, after an access, while there are any. */
void watchpoints_note_access(struct machine *m, bool write, uint32_t address, unsigned size,
                             uint32_t value);
