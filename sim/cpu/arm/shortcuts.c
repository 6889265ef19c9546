/*
 * The usual exception entry and return in one step each, for the JIT: no fault, no tail-chaining,
 * no recorder, and a frame in open memory. Each refuses anything else before it has changed
 * anything, and leaves it to exceptions.c. The interpreter never comes here, so whatever compares
 * the engines compares the two ways.
 *
 * The commonest case of all has a still shorter way: a plain thread, which is privileged and has no
 * FP context, so that it shares its `context` with its handlers.
 */
#include <string.h>

#include "sim/core/space.h"
#include "sim/cpu/arm/frames.h"

/* NULL if the stack pointer is not within what is known of the stack that was last in use. */
static inline const struct stack *current_stack(const struct machine *m, uint32_t stack_pointer)
{
    const struct stack *stack = &m->stacks.list[m->stacks.current];
    return m->stacks.count != 0 && stack_holds(stack, stack_pointer, 0) ? stack : NULL;
}

static inline uint32_t select_stack_mark(struct machine *m, uint32_t stack_pointer)
{
    const struct stack *stack = current_stack(m, stack_pointer);
    return stack != NULL ? stack_mark_of(stack) : stacks_select(m, stack_pointer);
}

static inline uint32_t *open_frame(const struct cortex_m *cpu, bool privileged, bool write,
                                   uint32_t address)
{
    if (address % sizeof(uint32_t) != 0) {
        return NULL;
    }
    return (uint32_t *)space_direct(cpu->machine->space, arm_map(cpu, privileged), write, address,
                                    BASIC_FRAME_BYTES);
}

static inline bool is_vector_page(const struct cortex_m *cpu, uint32_t address)
{
    const struct vector_page *last = &cpu->vector_page;
    return last->page != NULL && last->start == address - address % MEMORY_PAGE_BYTES &&
           last->remap_base == cpu->machine->state->remap_base;
}

/* The table's memory is looked up only when the table moves. */
static inline bool find_vector_page(struct cortex_m *cpu, uint32_t address)
{
    if (is_vector_page(cpu, address)) {
        return true;
    }
    struct machine *m = cpu->machine;
    uint32_t start = address - address % MEMORY_PAGE_BYTES;
    uint32_t offset = 0;
    const struct memory *memory = memory_find(m, start, &offset);
    if (memory == NULL || offset % MEMORY_PAGE_BYTES != 0 ||
        memory->config->size - offset < MEMORY_PAGE_BYTES) {
        return false;
    }
    cpu->vector_page = (struct vector_page){start, m->state->remap_base,
                                            &memory->pages[offset / MEMORY_PAGE_BYTES]};
    return true;
}

/* For an address in the `vector_page`. */
static inline bool read_vector(const struct cortex_m *cpu, uint32_t address, uint32_t *vector)
{
    const uint8_t *bytes = cpu->vector_page.page->bytes;
    if (bytes == NULL || address % sizeof(*vector) != 0) {
        return false;
    }
    memcpy(vector, bytes + address % MEMORY_PAGE_BYTES, sizeof(*vector));
    return true;
}

/* The frame may overwrite a vector table in RAM, which also has other addresses. */
static inline bool may_hold_vector(const uint32_t *frame, uint32_t frame_address,
                                   uint32_t vector_address, uint32_t vector)
{
    uint32_t overlap = (vector_address - frame_address) % MEMORY_PAGE_BYTES;
    return overlap < BASIC_FRAME_BYTES && frame[overlap / 4] == vector;
}

/* The last step of `prepare`. */
static IN_LINE bool make_ready(struct cortex_m *cpu)
{
    struct executor *x = &cpu->executor;
    if (!cpu->core->thumb) {
        return false;
    }
    x->context = arm_context(cpu);
    x->registers[IR_STACK_MARK] = select_stack_mark(cpu->machine, cpu->core->r[13]);
    x->recheck = false;
    return true;
}

/* The one exception that is pending and enabled, if the first four words show that. */
static inline unsigned lone_pending(const struct cortex_m *cpu)
{
    const uint32_t *pending = cpu->core->pending;
    const uint32_t *enabled = cpu->core->enabled;
    uint64_t bits = (pending[0] & enabled[0]) | (uint64_t)(pending[1] & enabled[1]) << 32;
    uint64_t high = (pending[2] & enabled[2]) | (uint64_t)(pending[3] & enabled[3]) << 32;
    unsigned first = 0;
    if (high != 0) {
        if (bits != 0 || arm_set_words(cpu) < 3U + (high > UINT32_MAX)) {
            return EXCEPTION_NONE;
        }
        bits = high;
        first = 64;
    }
    if (bits == 0 || (bits & (bits - 1)) != 0) {
        return EXCEPTION_NONE;
    }
    return (first + (unsigned)__builtin_ctzll(bits) - 16) % EXCEPTION_COUNT;
}

static inline bool is_masked(const struct core_state *core)
{
    return core->primask != 0 && !set_has(core->pending, EXCEPTION_NMI) &&
           !set_has(core->pending, EXCEPTION_HARD_FAULT);
}

/* As arm_preempting_exception, and quicker for a thread without masks. */
static inline unsigned preempting(const struct cortex_m *cpu)
{
    unsigned lone = arm_holds_nothing_off(cpu) ? lone_pending(cpu) : EXCEPTION_NONE;
    return lone != EXCEPTION_NONE ? lone : arm_preempting_exception(cpu, false);
}

/* Nothing that is pending can preempt the handler of the most urgent. */
static inline bool enter(struct cortex_m *cpu, unsigned exception)
{
    struct machine *m = cpu->machine;
    struct core_state *core = cpu->core;
    uint32_t vector = 0;
    uint32_t vector_address = arm_vector_table(cpu) + 4 * exception;
    uint64_t end_tick = m->state->cpu_tick + entry_cycles(cpu);
    if (m->recorder != NULL || end_tick >= cpu->executor.limit_tick ||
        !find_vector_page(cpu, vector_address) || !read_vector(cpu, vector_address, &vector)) {
        return false;
    }
    bool extended = (core->control & CONTROL_FPCA) != 0;
    bool realign = (core->r[13] & 4) != 0 && aligns_frame(cpu, extended);
    uint32_t address = core->r[13] - frame_bytes(extended) - (realign ? 4 : 0);
    uint32_t *frame = open_frame(cpu, arm_is_privileged(cpu), true, address);
    if (frame == NULL || may_hold_vector(frame, address, vector_address, vector) ||
        (extended && (cpu->scb->FPCCR & FPCCR_LSPEN) == 0) ||
        address < select_stack_mark(m, core->r[13])) {
        return false;
    }
    m->watch.changed = true;
    core->r[13] = address;
    fill_frame(cpu, frame, arm_xpsr(cpu), realign);
    if (extended) {
        arm_fpu_defer_stacking(cpu, address + BASIC_FRAME_BYTES);
    }
    begin_handler(cpu, exception, vector, way_back(core));
    m->state->cpu_tick = end_tick;
    return make_ready(cpu);
}

OUT_OF_LINE static bool go_on_in_any_context(struct cortex_m *cpu)
{
    return make_ready(cpu);
}

/* The end of make_ready, for privileged Thumb code whose stack mark is right. */
static IN_LINE bool settle_context(struct cortex_m *cpu)
{
    if (!arm_context_is_bare(cpu)) {
        return go_on_in_any_context(cpu);
    }
    cpu->executor.context = IR_MODE_VALID;
    cpu->executor.recheck = false;
    return true;
}

OUT_OF_LINE static bool go_on(struct cortex_m *cpu)
{
    const struct core_state *core = cpu->core;
    const struct stack *stack = current_stack(cpu->machine, core->r[13]);
    if (stack == NULL || !core->thumb || !arm_is_privileged(cpu)) {
        return go_on_in_any_context(cpu);
    }
    cpu->executor.registers[IR_STACK_MARK] = stack_mark_of(stack);
    return settle_context(cpu);
}

OUT_OF_LINE static bool enter_if_due(struct cortex_m *cpu)
{
    unsigned exception = preempting(cpu);
    return exception != EXCEPTION_NONE ? enter(cpu, exception) : go_on_in_any_context(cpu);
}

/* Also one that holds nothing off, aligns its frames, and has only flags and T in its xPSR. */
static inline bool is_plain_thread(const struct cortex_m *cpu)
{
    const struct core_state *core = cpu->core;
    return (core->ipsr | (core->control & ~CONTROL_SPSEL) | core->itstate | core->q | core->ge) ==
               0 &&
           core->thumb && aligns_frame(cpu, false) && arm_holds_nothing_off(cpu);
}

/* As enter_if_due, which it leaves all else to. */
OUT_OF_LINE static bool enter_from_plain_thread(struct cortex_m *cpu, unsigned exception)
{
    struct machine *m = cpu->machine;
    struct core_state *core = cpu->core;
    uint32_t vector = 0;
    uint32_t vector_address = arm_vector_table(cpu) + 4 * exception;
    if (UNLIKELY(m->recorder != NULL || !is_vector_page(cpu, vector_address) ||
                 !read_vector(cpu, vector_address, &vector) || (vector & 1) == 0)) {
        return enter_if_due(cpu);
    }
    uint32_t sp = core->r[13];
    uint32_t address = (sp - BASIC_FRAME_BYTES) & ~4U;
    uint32_t *frame = open_frame(cpu, true, true, address);
    if (UNLIKELY(frame == NULL || may_hold_vector(frame, address, vector_address, vector))) {
        return enter_if_due(cpu);
    }
    const struct stack *stack = current_stack(m, sp);
    if (UNLIKELY(stack == NULL || address < stack_mark_of(stack))) {
        return enter_if_due(cpu);
    }
    uint64_t end_tick = m->state->cpu_tick + entry_cycles(cpu);
    if (UNLIKELY(end_tick >= cpu->executor.limit_tick)) {
        return enter_if_due(cpu);
    }
    cpu->executor.registers[IR_STACK_MARK] = stack_mark_of(stack);
    m->state->cpu_tick = end_tick;
    m->watch.changed = true;
    core->r[13] = address;
    fill_frame(cpu, frame, arm_flags(core) | XPSR_T, (sp & 4) != 0);
    if (core->control != 0) {
        begin_handler(cpu, exception, vector, EXC_RETURN_TO_PROCESS);
        return go_on(cpu);
    }
    begin_handler(cpu, exception, vector, EXC_RETURN_TO_MAIN);
    return settle_context(cpu);
}

bool arm_prepare_at_once(struct executor *x)
{
    struct cortex_m *cpu = cortex_m_of(x);
    struct core_state *core = cpu->core;
    if (core->activity != CORE_RUNNING) {
        return false;
    }
    if (UNLIKELY(core->stall_cycles != 0)) {
        uint64_t tick = cpu->machine->state->cpu_tick + core->stall_cycles;
        if (tick >= x->limit_tick) {
            return false;
        }
        cpu->machine->state->cpu_tick = tick;
        core->stall_cycles = 0;
    }
    if (is_masked(core)) {
        return go_on(cpu);
    }
    unsigned exception = lone_pending(cpu);
    if (exception != EXCEPTION_NONE && is_plain_thread(cpu)) {
        return enter_from_plain_thread(cpu, exception);
    }
    return arm_sets_may_meet(cpu, core->pending, core->enabled) ? enter_if_due(cpu) : go_on(cpu);
}

static inline bool is_only_active(const struct core_state *core, unsigned exception)
{
    const uint32_t *active = core->active;
    /* With one bit in all, the sum of the words is that bit. */
    uint64_t sum = (uint64_t)active[0] + active[1] + active[2] + active[3];
    uint32_t rest = active[4] | active[5] | active[6] | active[7] | active[8];
    _Static_assert(EXCEPTION_SET_WORDS == 9, "all the words are looked at");
    return rest == 0 && sum == 1U << (exception + 16) % 32 && active[(exception + 16) / 32] == sum;
}

/* Whether a return from the present handler leaves nothing to take, and nobody to tell. */
static IN_LINE bool is_last_handler(const struct cortex_m *cpu)
{
    const struct core_state *core = cpu->core;
    return core->ipsr - 1 < EXCEPTION_COUNT - 1 && is_only_active(core, core->ipsr) &&
           !set_has(core->asserted, core->ipsr) && core->faultmask == 0 &&
           !arm_sets_may_meet(cpu, core->pending, core->enabled) &&
           (cpu->scb->SCR & SCR_SLEEPONEXIT) == 0 && cpu->machine->recorder == NULL;
}

/* To a thread, with a basic frame or with FP registers that were never disturbed. */
static inline bool is_usual_return(const struct cortex_m *cpu, uint32_t exc_return)
{
    const uint32_t to_thread = EXC_RETURN_BASE | EXC_RETURN_THREAD;
    uint32_t kind = exc_return & ~(uint32_t)EXC_RETURN_PROCESS;
    bool lazy = kind == to_thread && cpu->config->has_fpu && (cpu->scb->FPCCR & FPCCR_LSPACT) != 0;
    return (kind == EXC_RETURN_TO_MAIN || lazy) && is_last_handler(cpu);
}

OUT_OF_LINE static bool leave(struct cortex_m *cpu, uint32_t target)
{
    struct executor *x = &cpu->executor;
    struct core_state *core = cpu->core;
    if (!is_usual_return(cpu, target)) {
        return false;
    }
    bool process = (target & EXC_RETURN_PROCESS) != 0;
    bool extended = (target & EXC_RETURN_BASIC_FRAME) == 0;
    const uint32_t *frame = open_frame(cpu, (core->control & CONTROL_NPRIV) == 0, false,
                                       *arm_stack_pointer(cpu, process));
    if (frame == NULL || (frame[FRAME_XPSR] & XPSR_IPSR) != 0) {
        return false;
    }
    begin_return(cpu);
    set_put(core->active, core->ipsr, false);
    if (extended) {
        cpu->scb->FPCCR &= ~FPCCR_LSPACT;
    }
    resume_from(cpu, frame, process, extended);
    core->stall_cycles += UNSTACKING_CYCLES;
    struct machine *m = cpu->machine;
    uint64_t tick = m->state->cpu_tick + core->stall_cycles;
    if (tick < x->limit_tick && executor_within_limits(x) && !x->stale) {
        m->state->cpu_tick = tick;
        core->stall_cycles = 0;
        (void)make_ready(cpu);
    }
    return true;
}

/* As `leave`, which it leaves all else to. */
static IN_LINE bool leave_to_plain_thread(struct cortex_m *cpu, uint32_t target)
{
    struct executor *x = &cpu->executor;
    struct machine *m = cpu->machine;
    struct core_state *core = cpu->core;
    uint64_t end_tick = m->state->cpu_tick + core->stall_cycles + UNSTACKING_CYCLES;
    if (UNLIKELY((core->control | core->q | core->ge) != 0 || core->ipsr <= EXCEPTION_HARD_FAULT ||
                 !is_last_handler(cpu) || x->recheck || m->run.looks_ahead || m->attention ||
                 end_tick >= x->limit_tick || m->state->instructions >= x->limit_instructions)) {
        return leave(cpu, target);
    }
    bool process = target == EXC_RETURN_TO_PROCESS;
    const uint32_t *frame = open_frame(cpu, true, false, process ? core->other_sp : core->r[13]);
    if (UNLIKELY(frame == NULL || (frame[FRAME_XPSR] & ~(XPSR_NZCV | XPSR_REALIGNED)) != XPSR_T)) {
        return leave(cpu, target);
    }
    core->active[(core->ipsr + 16) / 32] = 0;
    m->state->cpu_tick = end_tick;
    core->stall_cycles = 0;
    arm_select_stack(cpu, process);
    arm_set_flags(core, frame[FRAME_XPSR]);
    pop_registers(cpu, frame, false);
    core->ipsr = 0;
    core->itstate = 0;
    core->exclusive = 0;
    core->event = true;
    m->watch.changed = true;
    x->registers[IR_STACK_MARK] = select_stack_mark(m, core->r[13]);
    return true;
}

bool arm_jump_at_once(struct executor *x, uint32_t target, unsigned kind)
{
    if (kind != JUMP_MAY_RETURN) {
        return false;
    }
    return (target | EXC_RETURN_PROCESS) == EXC_RETURN_TO_PROCESS
               ? leave_to_plain_thread(cortex_m_of(x), target)
               : leave(cortex_m_of(x), target);
}
