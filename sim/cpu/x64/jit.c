/* Running compiled code: the way in and out, and linking traces to each other. */
#include "sim/cpu/x64/jit.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "sim/cpu/x64/compiler.h"

enum {
    /* A block is compiled for this many arrangements of the flags; others store them first. */
    MAX_VERSIONS = 4,
    MAX_LEARNED_TARGETS = 4,
};
_Static_assert(JIT_MIN_CODE_BYTES > (int)PATH_MAX_CODE_BYTES, "there is room for a path");

/* What compiled code hands back, in RAX and RDX. */
struct departure {
    uint32_t exit;
    int64_t counter;
};

typedef struct departure entry_function(uint8_t *space, const uint8_t *code, int64_t counter);

static const uint8_t callee_saved[] = {RBX, RBP, R12, R13, R14, R15};
static const struct flag_sources all_stored;

struct jit *jit_create(struct executor *x, const struct code_memory *code)
{
    struct jit *jit = calloc(1, sizeof(*jit));
    if (jit == NULL) {
        return NULL;
    }
    jit->executor = x;
    jit->as = (struct assembler){.code = code->writable, .size = min_u64(code->size, INT32_MAX)};
    jit->executable = code->executable;
    memcpy(jit->usual_homes.of, x->guest->busiest_registers, HOME_COUNT);
    return jit;
}

static struct jump_entry *jump_table(const struct jit *jit)
{
    return (struct jump_entry *)(jit->executor->machine->space + JUMP_TABLE_OFFSET);
}

void jit_clear(struct jit *jit)
{
    if (jit->jump_table_used) {
        memset(jump_table(jit), 0, JUMP_TABLE_ENTRIES * sizeof(struct jump_entry));
        jit->jump_table_used = false;
    }
    jit->exit_count = 0;
    jit->as.position = jit->first_trace_position;
}

size_t jit_table_bytes(const struct jit *jit)
{
    return jit->exit_count * sizeof(struct exit);
}

void jit_shrink(struct jit *jit)
{
    assert(jit->exit_count == 0);
    free(jit->exits);
    jit->exits = NULL;
    jit->exit_capacity = 0;
    (void)madvise(jump_table(jit), JUMP_TABLE_ENTRIES * sizeof(struct jump_entry), MADV_DONTNEED);
}

void jit_destroy(struct jit *jit)
{
    if (jit != NULL) {
        free(jit->exits);
        free(jit);
    }
}

static void move_guest_registers(struct jit *jit, unsigned opcode)
{
    x64_op(&jit->as, opcode, RCX, state_slot(T0));
    for (unsigned home = 0; home < HOME_COUNT; home++) {
        x64_op(&jit->as, opcode, home_registers[home], state_slot(jit->usual_homes.of[home]));
    }
}

/* The entry_function, at position 0. */
static void emit_entry(struct jit *jit)
{
    struct assembler *as = &jit->as;
    for (size_t i = 0; i < COUNT_OF(callee_saved); i++) {
        x64_push(as, callee_saved[i]);
    }
    x64_op(as, WIDE | X64_LOAD, RBP, x64_register(RDI));
    x64_op(as, WIDE | X64_LOAD, RAX, x64_register(RSI));
    x64_op(as, WIDE | X64_LOAD, R15, x64_register(RDX));
    move_guest_registers(jit, X64_LOAD);
    x64_jump_indirect(as, x64_register(RAX));
}

static void emit_departure(struct jit *jit)
{
    struct assembler *as = &jit->as;
    jit->leave_position = as->position;
    move_guest_registers(jit, X64_STORE);
    x64_move(as, x64_register(RAX), x64_register(RDX));
    x64_op(as, WIDE | X64_LOAD, RDX, x64_register(R15));
    for (size_t i = COUNT_OF(callee_saved); i-- > 0;) {
        x64_pop(as, callee_saved[i]);
    }
    x64_ret(as);
}

/* This waits for the first hot block, as many sessions never have one. */
static void set_up(struct jit *jit)
{
    uint8_t *truths = jit->executor->machine->space + TRUTH_TABLE_OFFSET;
    for (unsigned i = 0; i < 16 * IR_ALWAYS; i++) {
        truths[i] = ir_condition_truth(i / 16) >> i % 16 & 1;
    }
    floats_set_up(jit->executor->machine->space);
    emit_entry(jit);
    emit_departure(jit);
    jit->first_trace_position = jit->as.position;
}

/* Without room, everything is dropped, and what is still hot will be compiled again. */
bool jit_make_room(struct jit *jit)
{
    if (jit->exit_capacity - jit->exit_count < PATH_MAX_EXITS) {
        /* Room costs no memory until it is touched, which realloc would do by copying it all. */
        uint32_t capacity = 2 * (jit->exit_count + PATH_MAX_EXITS);
        struct exit *exits = malloc(capacity * sizeof(*exits));
        if (exits == NULL) {
            return false;
        }
        if (jit->exits != NULL) {
            memcpy(exits, jit->exits, jit->exit_count * sizeof(*exits));
        }
        free(jit->exits);
        jit->exits = exits;
        jit->exit_capacity = capacity;
    }
    if (jit->as.size - jit->as.position < PATH_MAX_CODE_BYTES) {
        executor_code_changed(jit->executor->machine);
        return false;
    }
    return true;
}

struct trace *jit_find_trace(const struct ir_block *block, const struct flag_sources *flags,
                             bool careful)
{
    struct trace *trace = block->traces;
    while (trace != NULL && (trace->careful != careful || !flags_equal(&trace->flags, flags))) {
        trace = trace->next_version;
    }
    return trace;
}

/* Beyond MAX_VERSIONS, the flags are stored on the way in. */
static const struct flag_sources *version_for(const struct ir_block *block, const struct exit *from)
{
    unsigned versions = 0;
    for (const struct trace *trace = block->traces; trace != NULL; trace = trace->next_version) {
        versions++;
    }
    bool exists = jit_find_trace(block, &from->flags, from->kind == EXIT_CAREFUL) != NULL;
    return exists || versions < MAX_VERSIONS ? &from->flags : &all_stored;
}

/* Finds or compiles the block's trace for an exit, and links the exit if it has a site. Returns the
 * trace's door, or NULL for lack of room. Takes a copy of the exit, since compiling moves them. */
static const uint8_t *link_block(struct jit *jit, struct ir_block *block, struct exit from)
{
    if (!jit_make_room(jit)) {
        return NULL;
    }
    const struct flag_sources *flags = version_for(block, &from);
    bool careful = from.kind == EXIT_CAREFUL;
    struct trace *trace = jit_find_trace(block, flags, careful);
    if (trace != NULL) {
        link_to_trace(jit, &from, trace);
        return jit->executable + trace->door;
    }
    trace = blocks_allot(&jit->executor->blocks, sizeof(*trace));
    if (trace == NULL) {
        return NULL;
    }
    if (jit->first_trace_position == 0) {
        set_up(jit);
    }
    *trace = (struct trace){.next_version = block->traces, .flags = *flags, .careful = careful};
    block->traces = trace;
    uint32_t start = compile_path(jit, trace, block, &from);
    if (from.site != 0) {
        x64_patch(&jit->as, from.site, start);
    }
    if (!careful && flags_equal(flags, &all_stored)) {
        block->entry = jit->executable + trace->door;
    }
    return jit->executable + trace->door;
}

static const uint8_t *entry_of(struct jit *jit, struct ir_block *block)
{
    if (block->entry != NULL) {
        return block->entry;
    }
    return link_block(jit, block, (struct exit){.homes = jit->usual_homes, .edge = NO_EDGE});
}

/* The cycles that compiled code may use. Every instruction takes at least one. */
static inline uint64_t budget_of(const struct executor *x)
{
    const struct machine *m = x->machine;
    uint64_t tick = m->state->cpu_tick;
    if (tick >= m->run.pause_tick || !executor_within_limits(x)) {
        return 0;
    }
    uint64_t until_pause = min_u64(m->run.pause_tick - tick, COUNTER_MAX_CYCLES - PATH_MAX_CYCLES);
    uint64_t exact = min_u64(x->limit_tick - tick, x->limit_instructions - m->state->instructions);
    return min_u64(exact, until_pause + PATH_MAX_CYCLES);
}

/* Runs from `code` to an exit, and brings the state up to date. */
static inline struct departure run_code(struct jit *jit, const uint8_t *code, uint64_t budget)
{
    struct executor *x = jit->executor;
    struct machine *m = x->machine;
    bool uses_float = (x->context & IR_MODE_HOST_FLOAT) != 0;
    entry_function *enter = NULL;
    memcpy(&enter, &jit->executable, sizeof(enter));

    jit->end_tick = m->state->cpu_tick + budget;
    uint32_t saved = uses_float ? host_float_begin(x->registers[IR_FLOAT_STATUS]) : 0;
    struct departure departure = enter(m->space, code, (int64_t)(budget << COUNTER_SHIFT));
    if (uses_float) {
        host_float_end(saved, &x->registers[IR_FLOAT_STATUS]);
    }

    const struct exit *exit = &jit->exits[departure.exit];
    uint64_t counter = (uint64_t)(departure.counter + exit->pending);
    uint64_t instructions = counter & COUNTER_MAX_CYCLES;
    m->state->cpu_tick += budget - (counter >> COUNTER_SHIFT);
    m->state->instructions += instructions;
    x->compiled_instructions += instructions;
    x->registers[IR_PC] = exit->pc;
    x->registers[IR_SEQUENCE] = exit->sequence;
    const struct ir_op *sources = exit->flags.of;
    if ((sources[GROUP_NZ].code | sources[GROUP_C].code | sources[GROUP_V].code) != 0) {
        flags_evaluate(&exit->flags, x->registers);
    }
    return departure;
}

static inline struct ir_block *block_at_pc(const struct executor *x)
{
    return blocks_find(&x->blocks, x->registers[IR_PC], x->context | x->registers[IR_SEQUENCE]);
}

static inline struct ir_block *hot_block_at_pc(struct executor *x)
{
    struct ir_block *block =
        executor_block(x, x->registers[IR_PC], x->context | x->registers[IR_SEQUENCE]);
    return block != NULL && !block->observed && block->runs >= x->hot_threshold ? block : NULL;
}

static const uint8_t *link_exit(struct jit *jit, const struct exit *exit)
{
    struct executor *x = jit->executor;
    if (exit->edge != NO_EDGE) {
        feedback_note_place(x->machine, (uint32_t)exit->edge);
    }
    struct ir_block *block = hot_block_at_pc(x);
    return block != NULL ? link_block(jit, block, *exit) : NULL;
}

/* Targets that share an entry would push each other out, so the jump learns the later ones. */
static const uint8_t *link_target(struct jit *jit, uint32_t exit_number, uint32_t target)
{
    struct ir_block *block = hot_block_at_pc(jit->executor);
    const uint8_t *code = block != NULL ? entry_of(jit, block) : NULL;
    if (code == NULL || !jit_make_room(jit)) {
        return NULL;
    }
    struct jump_entry *entry = &jump_table(jit)[target / 2 % JUMP_TABLE_ENTRIES];
    const struct exit *exit = &jit->exits[exit_number];
    bool is_taken = entry->code != NULL && entry->code != code;
    if (is_taken && exit->kind == EXIT_INDIRECT && exit->learned < MAX_LEARNED_TARGETS) {
        link_to_target(jit, exit, target, (uint32_t)(code - jit->executable));
    } else {
        jit->jump_table_used = true;
        *entry = (struct jump_entry){target, block->mode, code};
    }
    return code;
}

/* As in the interpreter, the jump happens at the time at which its instruction starts. */
static inline void finish_indirect_jump(struct executor *x, uint32_t target,
                                        const struct exit *exit)
{
    struct machine_state *state = x->machine->state;
    if (!x->guest->jump_at_once(x, target, exit->jump_kind)) {
        state->cpu_tick -= exit->jump_cycles;
        x->guest->jump(x, target, exit->jump_kind);
        state->cpu_tick += exit->jump_cycles;
    }
}

/* After C code has run an instruction: the code to go on with, if the executor is not needed. */
static inline const uint8_t *way_back_in(struct jit *jit)
{
    struct executor *x = jit->executor;
    if (x->recheck) {
        jit_note_change(jit);
        if (x->stale || !executor_within_limits(x) || !x->guest->prepare_at_once(x)) {
            return NULL;
        }
    }
    const struct ir_block *block = block_at_pc(x);
    return block != NULL ? block->entry : NULL;
}

/* Returns the exit, which compiling moves. */
static const struct exit *add_lookup(struct jit *jit, uint32_t number)
{
    if (jit_make_room(jit)) {
        link_to_table(jit, &jit->exits[number]);
    }
    return &jit->exits[number];
}

bool jit_run(struct jit *jit, struct ir_block *block)
{
    struct executor *x = jit->executor;
    if (entry_of(jit, block) == NULL) {
        return false;
    }
    jit_note_change(jit);
    for (const uint8_t *code = block->entry; code != NULL;) {
        uint64_t budget = budget_of(x);
        if (budget == 0) {
            return true;
        }
        struct departure departure = run_code(jit, code, budget);
        const struct exit *exit = &jit->exits[departure.exit];
        if (exit->kind >= EXIT_INTERPRET) {
            block = block_at_pc(x);
            if (block == NULL || block->runs < x->hot_threshold || block->observed) {
                return false;
            }
            detour_run(jit, exit, block);
            code = way_back_in(jit);
        } else if (exit->kind == EXIT_INDIRECT || exit->kind == EXIT_UNEXPECTED) {
            exit = exit->kind == EXIT_UNEXPECTED ? add_lookup(jit, departure.exit) : exit;
            uint32_t target = x->registers[exit->jump_register];
            finish_indirect_jump(x, target, exit);
            code = x->recheck ? way_back_in(jit) : link_target(jit, departure.exit, target);
        } else if (exit->kind != EXIT_BUDGET) {
            bool was_careful = exit->kind == EXIT_CAREFUL;
            code = link_exit(jit, exit);
            if (code == NULL) {
                return !was_careful;
            }
        } else {
            return false;
        }
    }
    return true;
}
