#include "sim/core/stacks.h"

#include <inttypes.h>
#include <stdio.h>

#include "sim/core/machine.h"

enum {
    /* An RTOS starts a task below its top, by a frame that is then popped. */
    TOP_SLACK_BYTES = 128,
    /* The most that one instruction or exception pushes. */
    MAX_PUSH_BYTES = 128,
};

static bool is_ram(struct machine *m, uint32_t address, uint32_t *base)
{
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, address, &offset);
    *base = address - offset;
    return memory != NULL && memory->config->kind == MEMORY_RAM;
}

static void look_up(struct machine *m, struct stack *stack)
{
    stack->looked_up = true;
    stack->floor = 0;
    stack->has_neighbour = false;
    stack->is_variable = false;
    uint32_t base = 0;
    for (uint32_t end = stack->top; end != 0 && is_ram(m, end - 1, &base); end = base) {
        stack->floor = base;
    }
    const struct guide *guide = &m->guide;
    struct stack_region region;
    if (stack->floor != 0 && guide->find_stack != NULL &&
        guide->find_stack(guide->context, m->chip->cpu->pc(m), stack->top, &region) &&
        region.floor >= stack->floor) {
        stack->floor = region.floor;
        stack->is_variable = region.is_variable;
        stack->has_neighbour = !region.is_variable;
    }
}

const struct stack *stacks_describe(struct machine *m, unsigned index)
{
    struct stack *stack = &m->stacks.list[index];
    if (!stack->looked_up) {
        look_up(m, stack);
    }
    return stack;
}

static unsigned find(const struct stacks *stacks, uint32_t stack_pointer, uint32_t slack)
{
    unsigned index = 0;
    while (index < stacks->count && !stack_holds(&stacks->list[index], stack_pointer, slack)) {
        index++;
    }
    return index;
}

uint32_t stacks_select(struct machine *m, uint32_t stack_pointer)
{
    struct stacks *stacks = &m->stacks;
    if (stacks->count != 0 && stack_holds(&stacks->list[stacks->current], stack_pointer, 0)) {
        return stack_mark_of(&stacks->list[stacks->current]);
    }
    unsigned index = find(stacks, stack_pointer, 0);
    if (index == stacks->count) {
        index = find(stacks, stack_pointer, TOP_SLACK_BYTES);
    }
    if (index == stacks->count) {
        index -= index == MAX_STACKS;
        stacks->count = index + 1;
        stacks->list[index] = (struct stack){.top = stack_pointer, .lowest = stack_pointer};
    }
    struct stack *stack = &stacks->list[index];
    stack->top = (uint32_t)max_u64(stack->top, stack_pointer);
    stacks->current = index;
    return stack_mark_of(stack);
}

static void name_stack(const struct stack *stack, char subject[FINDING_SUBJECT_BYTES])
{
    (void)snprintf(subject, FINDING_SUBJECT_BYTES, "stack at 0x%08" PRIx32, stack->top);
}

static void report_overflow(struct machine *m, struct stack *stack, uint32_t stack_pointer)
{
    char subject[FINDING_SUBJECT_BYTES];
    name_stack(stack, subject);
    if (finding_repeats(m, FINDING_STACK_OVERFLOW, SEVERITY_ERROR, subject)) {
        return;
    }
    look_up(m, stack); /* other firmware may have had a stack at the same place */
    if (stack_pointer >= stack->floor) {
        return;
    }
    char name[GUIDE_NAME_BYTES] = "the start of RAM";
    const char *what = "runs past";
    if (stack->is_variable) {
        what = "leaves";
        guide_name_variable(m, stack->floor, name);
    } else if (stack->has_neighbour) {
        what = "runs into";
        guide_name_variable(m, stack->floor - 1, name);
    }
    finding_raise(m, FINDING_STACK_OVERFLOW, SEVERITY_ERROR, subject,
                  "the stack has %" PRIu32 " bytes and now takes %" PRIu32
                  ", so it %s %s: make it larger, or use less recursion and fewer large locals",
                  stack->top - stack->floor, stack->top - stack_pointer, what, name);
}

static void note_crossing(struct machine *m, struct stack *stack, uint32_t stack_pointer)
{
    for (unsigned i = 0; i < m->stacks.count && stack->crossed_top == 0; i++) {
        uint32_t top = m->stacks.list[i].top;
        if (stack_pointer < top && top <= stack->lowest && top < stack->top) {
            stack->crossed_top = top;
            stack->crossing_pc = m->chip->cpu->pc(m);
        }
    }
}

/* A plain move of the stack pointer goes unseen. It was an alloca if it stayed within the region,
 * whose floor may be the next stack's top, or if it went down to where no stack can be. */
static bool continues(struct machine *m, const struct stack *stack, uint32_t stack_pointer)
{
    uint32_t base = 0;
    if (stack->floor == 0 || stack_pointer > stack->top) {
        return false;
    }
    return stack_pointer > stack->floor || !is_ram(m, stack_pointer - 1, &base);
}

uint32_t stacks_grow(struct machine *m, uint32_t from, uint32_t to)
{
    struct stacks *stacks = &m->stacks;
    if (stacks->count == 0 || !continues(m, &stacks->list[stacks->current], from)) {
        stacks_select(m, from);
    }
    struct stack *stack = &stacks->list[stacks->current];
    stacks_describe(m, stacks->current);
    note_crossing(m, stack, to);
    stack->lowest = (uint32_t)min_u64(stack->lowest, to);
    if (to < stack->floor) {
        report_overflow(m, stack, to);
    }
    return stack_mark_of(stack);
}

void stacks_report_crossings(struct machine *m)
{
    for (unsigned i = 0; i < m->stacks.count; i++) {
        const struct stack *stack = &m->stacks.list[i];
        if (stack->crossed_top == 0 || stack->lowest < stack->floor) {
            continue; /* one that left its region has had its error */
        }
        char subject[FINDING_SUBJECT_BYTES];
        name_stack(stack, subject);
        finding_raise_at(m, stack->crossing_pc, FINDING_STACK_OVERFLOW, SEVERITY_WARNING, subject,
                         "the stack took %" PRIu32 " bytes and ran into the one at 0x%08" PRIx32
                         ": unless that was no longer in use, this may be the cause of the fault, "
                         "so make it larger",
                         stack->top - stack->lowest, stack->crossed_top);
    }
}

void stacks_note_fault(struct machine *m, uint32_t stack_pointer, uint32_t address)
{
    uint32_t base = 0;
    if (stack_pointer - address - 1 >= MAX_PUSH_BYTES || !is_ram(m, address, &base)) {
        return;
    }
    finding_raise(m, FINDING_STACK_OVERFLOW, SEVERITY_WARNING, "stack guard",
                  "a push to 0x%08" PRIx32 " was stopped by memory protection: the stack has "
                  "reached its guard, so make it larger",
                  address);
}
