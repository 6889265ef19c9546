/*
 * The usual exception entry and return in one step each, for the JIT: no fault, no tail-chaining,
 * no recorder, and a frame in open memory. Each refuses anything else before it has changed
 * anything, and leaves it to exceptions.c. The interpreter never comes here, so whatever compares
 * the engines compares the two ways.
 */
#include <string.h>

#include "sim/core/space.h"
#include "sim/cpu/arm/frames.h"

static inline uint32_t select_stack_mark(struct machine *m, uint32_t stack_pointer)
{
    const struct stack *stack = &m->stacks.list[m->stacks.current];
    if (m->stacks.count != 0 && stack_holds(stack, stack_pointer, 0)) {
        return stack_mark_of(stack);
    }
    return stacks_select(m, stack_pointer);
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

/* The table's memory is looked up only when the table moves. */
static inline bool read_vector(struct cortex_m *cpu, uint32_t address, uint32_t *vector)
{
    struct machine *m = cpu->machine;
    struct vector_page *last = &cpu->vector_page;
    uint32_t start = address - address % MEMORY_PAGE_BYTES;
    if (last->page == NULL || last->start != start || last->remap_base != m->state->remap_base) {
        uint32_t offset = 0;
        const struct memory *memory = memory_find(m, start, &offset);
        if (memory == NULL || offset % MEMORY_PAGE_BYTES != 0 ||
            memory->config->size - offset < MEMORY_PAGE_BYTES) {
            return false;
        }
        *last = (struct vector_page){start, m->state->remap_base,
                                     &memory->pages[offset / MEMORY_PAGE_BYTES]};
    }
    if (last->page->bytes == NULL || address % sizeof(*vector) != 0) {
        return false;
    }
    memcpy(vector, last->page->bytes + address % MEMORY_PAGE_BYTES, sizeof(*vector));
    return true;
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
    uint64_t low = (pending[0] & enabled[0]) | (uint64_t)(pending[1] & enabled[1]) << 32;
    uint64_t high = (pending[2] & enabled[2]) | (uint64_t)(pending[3] & enabled[3]) << 32;
    uint64_t either = low | high;
    if ((either & (either - 1)) != 0 || (low != 0) == (high != 0)) {
        return EXCEPTION_NONE;
    }
    unsigned bit = (unsigned)__builtin_ctzll(either) + (high != 0 ? 64 : 0);
    return bit / 32 < arm_set_words(cpu) ? (bit - 16) % EXCEPTION_COUNT : EXCEPTION_NONE;
}

/* As arm_preempting_exception, and quicker under PRIMASK or for a thread without masks. */
static inline unsigned preempting(const struct cortex_m *cpu)
{
    const struct core_state *core = cpu->core;
    if (core->primask != 0 && !set_has(core->pending, EXCEPTION_NMI) &&
        !set_has(core->pending, EXCEPTION_HARD_FAULT)) {
        return EXCEPTION_NONE;
    }
    unsigned lone = arm_holds_nothing_off(cpu) ? lone_pending(cpu) : EXCEPTION_NONE;
    return lone != EXCEPTION_NONE ? lone : arm_preempting_exception(cpu, false);
}

/* Nothing that is pending can preempt the handler of the most urgent. */
OUT_OF_LINE static bool enter(struct cortex_m *cpu, unsigned exception)
{
    struct machine *m = cpu->machine;
    struct core_state *core = cpu->core;
    uint32_t vector = 0;
    uint32_t vector_address = arm_vector_table(cpu) + 4 * exception;
    uint64_t end_tick = m->state->cpu_tick + entry_cycles(cpu);
    if (m->recorder != NULL || end_tick >= cpu->executor.limit_tick ||
        !read_vector(cpu, vector_address, &vector)) {
        return false;
    }
    bool extended = (core->control & CONTROL_FPCA) != 0;
    bool realign = (core->r[13] & 4) != 0 && aligns_frame(cpu, extended);
    uint32_t address = core->r[13] - frame_bytes(extended) - (realign ? 4 : 0);
    uint32_t *frame = open_frame(cpu, arm_is_privileged(cpu), true, address);
    /* The frame may overwrite a vector table in RAM, which also has other addresses. */
    uint32_t overlap = (vector_address - address) % MEMORY_PAGE_BYTES;
    if (frame == NULL || (overlap < BASIC_FRAME_BYTES && frame[overlap / 4] == vector) ||
        (extended && (cpu->scb->FPCCR & FPCCR_LSPEN) == 0) ||
        address < select_stack_mark(m, core->r[13])) {
        return false;
    }
    m->watch.changed = true;
    core->r[13] = address;
    fill_frame(cpu, frame, realign);
    if (extended) {
        arm_fpu_defer_stacking(cpu, address + BASIC_FRAME_BYTES);
    }
    begin_handler(cpu, exception, vector, way_back(core));
    m->state->cpu_tick = end_tick;
    return make_ready(cpu);
}

bool arm_prepare_at_once(struct executor *x)
{
    struct cortex_m *cpu = cortex_m_of(x);
    struct machine *m = cpu->machine;
    struct core_state *core = cpu->core;
    uint64_t tick = m->state->cpu_tick + core->stall_cycles;
    if (core->activity != CORE_RUNNING || tick >= x->limit_tick) {
        return false;
    }
    m->state->cpu_tick = tick;
    core->stall_cycles = 0;
    if (arm_sets_may_meet(cpu, core->pending, core->enabled)) {
        unsigned exception = preempting(cpu);
        if (exception != EXCEPTION_NONE) {
            return enter(cpu, exception);
        }
    }
    return make_ready(cpu);
}

static inline bool is_only_active(const struct core_state *core, unsigned exception)
{
    const uint32_t *active = core->active;
    /* With one bit in all, the sum of the words is that bit. */
    uint64_t sum = (uint64_t)active[0] + active[1] + active[2] + active[3] + active[4] + active[5] +
                   active[6] + active[7] + active[8];
    _Static_assert(EXCEPTION_SET_WORDS == 9, "all the words are added");
    return set_has(active, exception) && sum == 1U << (exception + 16) % 32;
}

/* To a thread, with a basic frame or with FP registers that were never disturbed. */
static inline bool is_usual_return(const struct cortex_m *cpu, uint32_t exc_return)
{
    const uint32_t to_thread = EXC_RETURN_BASE | EXC_RETURN_THREAD;
    const struct core_state *core = cpu->core;
    uint32_t kind = exc_return & ~(uint32_t)EXC_RETURN_PROCESS;
    bool lazy = kind == to_thread && cpu->config->has_fpu && (cpu->scb->FPCCR & FPCCR_LSPACT) != 0;
    return (kind == (to_thread | EXC_RETURN_BASIC_FRAME) || lazy) &&
           core->ipsr - 1 < EXCEPTION_COUNT - 1 && is_only_active(core, core->ipsr) &&
           !set_has(core->asserted, core->ipsr) && core->faultmask == 0 &&
           !arm_sets_may_meet(cpu, core->pending, core->enabled) &&
           (cpu->scb->SCR & SCR_SLEEPONEXIT) == 0 && cpu->machine->recorder == NULL;
}

bool arm_jump_at_once(struct executor *x, uint32_t target, unsigned kind)
{
    struct cortex_m *cpu = cortex_m_of(x);
    struct core_state *core = cpu->core;
    if (kind != JUMP_MAY_RETURN || !is_usual_return(cpu, target)) {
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
