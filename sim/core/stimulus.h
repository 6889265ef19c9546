/* What a client does to a board, now or at a virtual time. What is pending is part of the state,
 * and keeps the machine from rest. At its instant a stimulus comes before every alarm and
 * instruction, and after the stimuli that were given earlier. Resets leave stimuli in force. */
#pragma once

#include "sim/core/console.h"
#include "sim/core/pins.h"

enum {
    STIMULI_MAX = 4096,            /* pending at once */
    STIMULI_MAX_BYTES = 1 * MIB,   /* that they carry */
    STIMULUS_MAX_UV = 5500 * 1000, /* the highest voltage */
    STIMULUS_MAX_PINS = 8,
};

/* Snapshots store the numbers of these two. */
enum stimulus_kind {
    STIMULUS_DRIVE,   /* a pin, with `drive`; it replaces a voltage, and DRIVE_NONE releases both */
    STIMULUS_VOLTAGE, /* a pin, with `microvolts`; it replaces a drive */
    STIMULUS_BUTTON,  /* a button, with `pressed` */
    STIMULUS_VALUE,   /* a part, with `value_name` and `value` */
    STIMULUS_FAULT,   /* a part, with `fault`; it replaces the part's earlier one */
    STIMULUS_MEMORY,  /* a part, with `offset` and the bytes; only a timed one is limited in size */
    STIMULUS_UART,    /* a UART, or NULL for the console's, with the bytes and `pace` */
    STIMULUS_REPLIES, /* a part on a bus, with the bytes that replace those it sends next */
    /* These two have `pins`, `step_ps` and the bytes, and no target. The last step's levels stay.
     */
    STIMULUS_LEVELS,   /* a byte a step, whose lowest bit drives the first pin */
    STIMULUS_VOLTAGES, /* 16 bits a step for each pin: its share of the supply */
};

enum part_fault_kind {
    PART_FAULT_NONE,
    PART_FAULT_NACK_ADDRESS, /* I2C only */
    PART_FAULT_NACK_DATA,    /* I2C only: a written byte is refused */
    /* On I2C, the part holds SCL low after a byte that was acknowledged. On SPI, which has no way
     * to wait, it ignores the clock and holds MISO high once selected: memories read as busy. */
    PART_FAULT_STALL,
    PART_FAULT_VANISH,   /* it hears and drives nothing, though its pull-ups stay; a wire is cut */
    PART_FAULT_HOLD_SDA, /* I2C only: SDA is low for `count` clocks, or until that is cleared */
};

/* A NACK or a stall has a chance at each address, byte or selection to which it could apply. */
struct part_fault {
    enum part_fault_kind kind;
    uint32_t skip;     /* chances that it lets pass first */
    uint32_t count;    /* how often it strikes before it clears itself; 0 for no limit */
    uint64_t stall_ps; /* the length of each stall; 0 for until the fault is replaced */
};

struct stimulus {
    enum stimulus_kind kind;
    const char *target; /* a pin's name or label, a part's name or a UART's */
    bool timed;
    uint64_t time_ps; /* since the session's power-on; not in the past */

    enum pin_drive drive;
    uint32_t microvolts;
    bool pressed;
    const char *value_name;
    double value; /* in the value's unit */
    struct part_fault fault;
    uint32_t offset;
    const uint8_t *bytes;
    size_t size;
    enum input_pace pace;
    unsigned pin_count;
    const char *pins[STIMULUS_MAX_PINS];
    uint64_t step_ps;
};

/* Applies or queues all of them, in order; or, if one is wrong, none. */
bool stimuli_give(struct machine *m, const struct stimulus *stimuli, size_t count,
                  struct sim_error *error);

/* Stimuli, and what a client may ask for together with them. */
struct stimulus_batch {
    const struct stimulus *stimuli;
    size_t count;
    bool cancel_pending;               /* those that were given earlier */
    const struct console_input *input; /* to queue first, or NULL */
};

enum batch_outcome {
    BATCH_GIVEN,
    BATCH_WRONG,
    BATCH_TOO_LARGE, /* for what is left of a queue */
};

/* Does all of it, or nothing. */
enum batch_outcome stimuli_give_batch(struct machine *m, const struct stimulus_batch *batch,
                                      struct sim_error *error);

size_t stimuli_pending(const struct machine *m);

/* "nack-address"; NULL past the last kind. */
const char *part_fault_name(enum part_fault_kind kind);
