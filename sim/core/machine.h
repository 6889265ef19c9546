/* A machine: one board, its chip and all their state. */
#pragma once

#include "sim/core/cpu.h"
#include "sim/core/device.h"
#include "sim/core/feedback.h"
#include "sim/core/findings.h"
#include "sim/core/machine_parts.h"
#include "sim/core/memory.h"
#include "sim/core/run.h"
#include "sim/core/stacks.h"
#include "sim/core/storms.h"

/* The machine's own state, which lies in the arena like a device's. */
#define MACHINE_STATE(REG, REGS, VAR, VARS)                                             \
    VAR(uint64_t, now_ps)                                                               \
    VAR(uint64_t, cpu_tick) /* of the core clock, when the next instruction starts */   \
    VAR(uint64_t, instructions)                                                         \
    VAR(uint64_t, seed)                                                                 \
    VAR(bool, lenient)                                                                  \
    VAR(bool, has_boot_address) /* the images have no vector table at the chip's own */ \
    VAR(uint32_t, boot_address)                                                         \
    VAR(bool, rtt_linked) /* the firmware has RTT: see rtt.h */                         \
    VAR(bool, rtt_searching)                                                            \
    VAR(uint32_t, rtt_block)                                                            \
    VAR(uint32_t, rtt_block_bytes)                                                      \
    VAR(uint32_t, remap_base) /* see memory_remap */                                    \
    VAR(bool, reset_requested)                                                          \
    VAR(uint8_t, reset_cause)
DEVICE_STATE(machine_state, MACHINE_STATE);

/* A rewind copies every member back, but for those that rewind.c lists. */
struct machine {
    const struct board *board;
    const struct chip *chip;
    struct machine_state *state;
    uint8_t *space;         /* the base of the address space, which is where the CPU's state lies */
    struct device *devices; /* the chip's, then the parts' */
    unsigned device_count;
    struct memory *memories; /* the chip's, then those of parts */
    unsigned memory_count;
    void *cpu;
    enum engine engine;

    bool executing; /* inside an instruction: the time is that of `cpu_tick`, not `now_ps` */
    bool attention; /* the CPU is to return to the run loop after this instruction */
    uint64_t next_alarm_ps; /* no alarm is earlier than this */
    struct bus_watch watch;
    struct run run;
    struct deliberation *deliberation; /* while a verdict is in the making: see verdict.h */
    struct recorder *recorder;         /* the first of a list */
    struct guide guide;                /* for whoever hosts the machine to set */
    bool covering;                     /* the translations note which instructions run */
    struct feedback feedback;
    struct stacks stacks;

    /* The rest, but for the findings, is for sim/core alone. */
    size_t arena_size;
    bool resetting;         /* updates are put off: every device is about to get one */
    bool in_read_hook;      /* of a register that is read under an active watch */
    uint8_t *watched_state; /* room for a copy of any one device's state */
    uint64_t timed_tick;    /* the core clock's tick that machine_now last converted, or NEVER */
    uint64_t timed_ps;
    uint64_t memory_regions[BITSET_WORDS(REGION_COUNT)];
    uint64_t armed_alarms[BITSET_WORDS(ALARM_SLOTS)];
    bool next_alarm_is_known; /* `next_alarm_ps` is exact, and this is its first slot */
    unsigned next_alarm_slot;
    uint64_t own_alarms[OWN_ALARMS];
    uint8_t irq_drivers[CHIP_MAX_IRQS]; /* how many outputs hold each interrupt high */
    struct dma_wire *dma_wires;         /* one for each of the chip's `dma_routes` */
    struct trigger_wire *trigger_wires; /* and for each of its `trigger_routes` */
    const struct dma_wire *dma_inputs[UINT8_MAX + 1]; /* the first wire to each */
    struct storm storms[CHIP_MAX_IRQS];
    struct call_chain chain;
    const struct device *bus_master; /* of the access under way; NULL for the CPU */
    const struct device *ringing;    /* whose alarm is ringing, or NULL */
    struct clock_tree clocks;
    struct pins pins;
    struct far_ends far_ends;
    struct input_queue input;
    struct stimulus_queue stimuli;
    struct part *parts; /* the board's own first */
    unsigned part_count;
    uint64_t parts_hash; /* of how they are attached */
    struct console console;
    struct register_route routes[REGISTER_ROUTES];
    struct register_place places[REGISTER_PLACES];

    struct stop_points points;
    struct findings findings; /* last, so that the unused part of its list is never touched */
};

struct machine_options {
    enum engine engine;
    struct code_memory code; /* without it there is no JIT */
    uint64_t seed;
    bool lenient;
    const struct part_spec *parts; /* to attach, besides the board's own */
    unsigned part_count;
};

/* Makes a machine with blank memories. Load images and call machine_reset(RESET_POWER_ON), or
 * restore a snapshot, before running it. */
struct machine *machine_create(const struct board *board, const struct machine_options *options,
                               struct sim_error *error);
void machine_destroy(struct machine *m);

/* Resets the chip now. Flash and the time are kept, and so is RAM except at power-on, which is a
 * power cycle of the whole board. */
void machine_reset(struct machine *m, enum reset_cause cause);

/* For when the firmware is replaced: drops its coverage and what is known of its stacks. */
void machine_forget_firmware(struct machine *m);

/* For devices: resets the chip once the present instruction or alarm is over. */
void machine_request_reset(struct machine *m, enum reset_cause cause);

/* The virtual time. An instruction makes all its accesses at the time at which it starts. */
uint64_t machine_now(struct machine *m);

/* For a `peek` whose value changes once, at `time_ps`. Unlike asking for the time, this lets a loop
 * that polls the register be skipped up to then. */
bool machine_has_reached(struct machine *m, uint64_t time_ps);

/* Rings, in order, the alarms that are due by `time_ps`, moving `now_ps` to each. Returns after
 * the alarms of one instant, or after a bounded number of them, with whether any rang. Afterwards
 * `next_alarm_ps` is exact. Setting an alarm earlier than `next_alarm_ps`, or changing the core
 * clock's rate, sets `attention`. */
bool machine_ring_alarms(struct machine *m, uint64_t time_ps);

/* Whether an alarm is set that is no device's: for a frame, a stimulus, a stall or an edge. */
bool machine_has_outside_alarm(const struct machine *m);

struct device *machine_find_device(struct machine *m, const char *name);

/* A hash of all state: the arena, the memories, the parts, queued input and stimuli. */
uint64_t machine_state_hash(struct machine *m);
