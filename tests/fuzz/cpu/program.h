/* Building a random program: what its straight-line code and its control flow share. */
#pragma once

#include "case.h"

enum {
    PROGRAM_FUNCTIONS_MAX = 6
};

struct function {
    unsigned entry;    /* the index of its first halfword */
    uint32_t reserved; /* the registers that it leaves alone */
    unsigned cost;
};

struct program {
    struct cpu_case *c;
    struct random *dice;
    enum instruction_set favourite; /* half of the instructions come from this set */
    unsigned data_register;         /* points into RAM from start to end */
    uint32_t reserved;              /* a bit for each register that may not be written */
    bool stack_in_use;              /* stores through sp would overwrite saved registers */

    unsigned depth;
    unsigned turns; /* how often the code being emitted runs, at most */
    unsigned cost;  /* how many statements run, at most */
    struct function functions[PROGRAM_FUNCTIONS_MAX];
    unsigned function_count;
};

/* One of r0 to r7 that may be written. */
unsigned program_free_register(struct program *p);
/* Leaves the flags alone. */
void program_load_constant(struct program *p, unsigned number, uint32_t value);
/* One instruction or one IT block, after whatever aims their accesses. */
void program_emit_group(struct program *p);
/* Accesses near each other, from a register that steps on and is copied between them. */
void program_emit_walk(struct program *p);
/* Floating point on a few registers, so that each result is soon used or overwritten. */
void program_emit_float_chain(struct program *p);
/* A short fixed sequence around something that is not safe at random. */
void program_emit_idiom(struct program *p);
