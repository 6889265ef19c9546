/* What a CPU finds out about the loop that it is in, by trying it out without effect. */
#pragma once

#include "sim/core/bitset.h"
#include "sim/core/board.h"

struct device;

enum {
    LOOP_MAX_INPUTS = 63,
    VIEW_MAX_REGISTERS = 32,
    VIEW_MAX_WORDS = 128,
};

/* A word of RAM or a register that the loop reads, and on which its course depends. */
struct loop_input {
    uint32_t address; /* of the word */
    uint32_t bits;    /* those that matter */
    bool is_register;
    bool on_stack;
};

struct view_word {
    uint32_t address;
    uint32_t value;
};

/* The CPU at another instruction than its present one. */
struct cpu_view {
    uint32_t pc;
    uint32_t registers[VIEW_MAX_REGISTERS]; /* the first ones, as cpu_model numbers them */
    unsigned word_count;
    struct view_word words[VIEW_MAX_WORDS]; /* of RAM that may differ from the machine's */
};

/* Whether interrupts can reach the code that is running. */
struct interrupt_outlook {
    bool open;             /* one of the chip's would be taken if it came */
    const char *held_for;  /* why one that has come is not taken; NULL if there is none */
    const char *held_name; /* the name of that one if it is the core's own, else NULL */
    unsigned held_irq;     /* else its number */
    uint64_t enabled[BITSET_WORDS(CHIP_MAX_IRQS)];
};

struct loop_query {
    uint64_t budget; /* about how many instructions a trial may take to find the loop */
    /* The loop around the present one, which is taken for a delay that ends each time. */
    bool outer;
    bool asleep;
    /* Either lets the trial end early, with no loop, once it has seen what `is_abridged` says. */
    bool ends_if_served;
    bool ends_if_harmless;
};

struct loop_report {
    /* The core sleeps, and would serve one of the chip's interrupts as it wakes; or the loop
     * repeats exactly, reads no register and holds off no interrupt. Either way it is not stuck. */
    bool is_abridged;
    bool counts;  /* its course depends on a count of its turns or on the time, so it may end */
    bool repeats; /* each turn leaves the registers and RAM as they were */
    bool writes;  /* to flash, or to a register other than a watchdog's */
    const struct device *sole_device; /* if each turn writes, and to this one alone */
    unsigned input_count;
    struct loop_input inputs[LOOP_MAX_INPUTS]; /* in the order in which they are read */
    struct interrupt_outlook interrupts;
    struct cpu_view view; /* at its read of a register, if it has one */
};
