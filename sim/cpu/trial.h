/*
 * A trial runs the guest's code from where it stands, and leaves no trace. Time stands still and no
 * interrupt comes; sleep ends at once; stores to RAM go to a list, and other stores nowhere;
 * registers are read without side effects. What cannot be tried so, as a fault, ends it.
 */
#pragma once

#include "sim/cpu/executor.h"

enum trial_jump {
    TRIAL_JUMPED,
    TRIAL_RETURNED, /* from an exception */
    TRIAL_FAILED,
};

/* What an architecture provides for trials. None of it changes more than the CPU's own state. */
struct guest_trial {
    uint32_t (*context)(const struct executor *x);
    enum trial_jump (*jump)(struct executor *x, uint32_t target, unsigned kind);
    bool (*const *helpers)(struct executor *x, const struct ir_op *op);
    /* Optional: if `*address` stands for one bit, replaces it with the address of the unit of
     * `size` bytes that holds the bit, and returns the bit's mask; else 0. */
    uint32_t (*find_bit)(const struct executor *x, uint32_t *address, unsigned size);
    struct interrupt_outlook (*interrupts)(const struct executor *x);
    uint8_t stack_pointer; /* an ir_register */
};

/* A point to which a trial can go back. */
struct trial_point {
    uint32_t cpu[CPU_MAX_STATE_BYTES / 4];
    unsigned word_count;
    struct view_word words[VIEW_MAX_WORDS];
};

enum trial_target {
    TRIAL_RAM,
    TRIAL_FLASH,
    TRIAL_REGISTER,
};

struct trial_access {
    uint32_t address; /* of the word */
    uint32_t lanes;
    enum trial_target target;
    bool write;
    bool follows_time;
};

/* The instruction that was tried last. */
struct trial_step {
    const struct ir_instruction *instruction;
    const struct ir_op *ops;
    bool executed;               /* its condition held */
    bool returned;               /* from an exception */
    bool drives_a_device;        /* it stores to flash, or to a register other than a watchdog's */
    const struct device *device; /* whose register that is */
    unsigned access_count;
    struct trial_access accesses[2 * IR_MAX_MULTIPLE];
};

struct trial {
    struct executor *executor;
    struct trial_step step;
    /* RAM as the trial has changed it. A word keeps its place in the list. */
    unsigned word_count;
    struct view_word words[VIEW_MAX_WORDS];
    /* The register at this address reads with these bits inverted. */
    uint32_t flipped_address;
    uint32_t flipped_bits;
    /* The condition of the instruction at `pc` is made to come out as `holds`. */
    struct {
        bool active;
        bool holds;
        uint32_t pc;
    } forced;

    bool failed;
    const struct ir_block *block; /* with `next`, unless it has to be looked up */
    const struct ir_instruction *next;
    struct guest guest;
    const struct guest *real_guest;
    struct feedback feedback; /* the machine's, which is muted meanwhile */
    struct trial_point start;
    uint64_t start_tick;
    uint64_t start_instructions;
};

/* For a CPU that is between instructions. Nothing but the trial may use the machine meanwhile. */
void trial_begin(struct trial *trial, struct executor *x);
void trial_end(struct trial *trial);

/* Tries one instruction. After a failure, the trial can only go back or end. */
bool trial_step(struct trial *trial);
bool trial_steps(struct trial *trial, uint64_t count);

/* Changes the flags so that the condition comes out the other way. */
void trial_invert_condition(struct trial *trial, enum ir_condition condition);

void trial_mark(const struct trial *trial, struct trial_point *point);
void trial_go_back(struct trial *trial, const struct trial_point *point);
bool trial_is_at(const struct trial *trial, const struct trial_point *point);

/* The place of a word in `words`, or `word_count` if it is not there. */
unsigned trial_find_word(const struct trial *trial, uint32_t address);

static inline bool trial_step_is_forced(const struct trial *trial)
{
    return trial->forced.active && trial->step.instruction->pc == trial->forced.pc;
}

static inline uint32_t trial_stack_pointer(const struct trial *trial)
{
    return trial->executor->registers[trial->guest.trial->stack_pointer];
}
