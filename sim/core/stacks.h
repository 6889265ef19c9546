/*
 * The firmware's stacks: how deep each has been, and whether it has left its region. They are told
 * apart by the stack pointer alone. The CPU keeps a mark, and calls only when it goes below it.
 * None of this is state: it covers all runs of the firmware, whatever was restored between them.
 */
#pragma once

#include "sim/core/guide.h"

struct machine;

enum {
    MAX_STACKS = 48 /* a further one takes the last one's place */
};

struct stack {
    uint32_t top;    /* the highest stack pointer seen */
    uint32_t lowest; /* and the lowest */
    uint32_t floor;  /* of its region; 0 until it is looked up, or if the stack is not in RAM */
    bool looked_up;
    bool has_neighbour;   /* `floor` is where a variable ends */
    bool is_variable;     /* `floor` is where the stack's own array starts */
    uint32_t crossed_top; /* of the first other stack that it grew into, or 0 */
    uint32_t crossing_pc;
};

struct stacks {
    unsigned count;
    unsigned current;
    struct stack list[MAX_STACKS];
};

static inline bool stack_holds(const struct stack *stack, uint32_t stack_pointer, uint32_t slack)
{
    return stack_pointer >= stack->lowest && stack_pointer <= (uint64_t)stack->top + slack;
}

static inline uint32_t stack_mark_of(const struct stack *stack)
{
    return stack->lowest > stack->floor ? stack->lowest : stack->floor;
}

/* These two return the mark. The first is for a stack pointer that may be another stack's; the
 * second for one that goes down from `from`. */
uint32_t stacks_select(struct machine *m, uint32_t stack_pointer);
uint32_t stacks_grow(struct machine *m, uint32_t from, uint32_t to);

/* An access at `address` has faulted. If it was a push, the stack has run into its guard. */
void stacks_note_fault(struct machine *m, uint32_t stack_pointer, uint32_t address);

/* For firmware that has crashed: warns of each stack that grew into another. Until then that
 * proves nothing, as the other may have been freed. */
void stacks_report_crossings(struct machine *m);

/* The stack with its region looked up. `index` is below `m->stacks.count`. */
const struct stack *stacks_describe(struct machine *m, unsigned index);
