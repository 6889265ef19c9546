/* Running compiled code, and deciding at each exit what to compile and link next. */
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

/* This waits for the first hot block, as many sessions never have one. */
static void set_up(struct jit *jit)
{
    uint8_t *truths = jit->executor->machine->space + TRUTH_TABLE_OFFSET;
    for (unsigned i = 0; i < 16 * IR_ALWAYS; i++) {
        truths[i] = ir_condition_truth(i / 16) >> i % 16 & 1;
    }
    floats_set_up(jit->executor->machine->space);
    gates_emit(jit);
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
    bool is_standard = flags_equal(&from->flags, &flags_compared);
    return exists || is_standard || versions < MAX_VERSIONS ? &from->flags : &all_stored;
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
        if (from.site != 0) {
            link_to_trace(jit, &from, trace);
        }
        return jit->executable + trace->door;
    }
    trace = executor_allot(jit->executor, sizeof(*trace));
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

static const uint8_t *door_of(struct jit *jit, struct ir_block *block,
                              const struct flag_sources *flags)
{
    return link_block(jit, block,
                      (struct exit){.homes = jit->usual_homes, .edge = NO_EDGE, .flags = *flags});
}

static const uint8_t *entry_of(struct jit *jit, struct ir_block *block)
{
    return block->entry != NULL ? block->entry : door_of(jit, block, &all_stored);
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

/* Runs from `code` to an exit, and brings the state up to date. Returns the exit, or NO_EXIT. */
static inline uint32_t run_code(struct jit *jit, const uint8_t *code, uint64_t budget)
{
    struct executor *x = jit->executor;
    struct machine *m = x->machine;
    entry_function *enter = NULL;
    memcpy(&enter, &jit->executable, sizeof(enter));

    jit->end_tick = m->state->cpu_tick + budget;
    jit_resume_float(jit, x);
    struct departure departure = enter(m->space, code, (int64_t)(budget << COUNTER_SHIFT));
    if (departure.exit == (uint32_t)NO_EXIT) {
        return departure.exit;
    }
    jit_pause_float(jit, x);

    const struct exit *exit = &jit->exits[departure.exit];
    jit_take_counter(jit, x, m->state, (uint64_t)(departure.counter + exit->pending));
    x->registers[IR_PC] = exit->pc;
    x->registers[IR_SEQUENCE] = exit->sequence;
    flags_evaluate(&exit->flags, x->registers);
    return departure.exit;
}

static inline struct ir_block *hot_block_at_pc(struct executor *x)
{
    struct ir_block *block =
        executor_block(x, x->registers[IR_PC], x->context | x->registers[IR_SEQUENCE]);
    return executor_is_hot(x, block) ? block : NULL;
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
    bool compared = flags_equal(&jit->exits[exit_number].flags, &flags_compared);
    const uint8_t *code =
        block != NULL ? door_of(jit, block, compared ? &flags_compared : &all_stored) : NULL;
    if (code == NULL || !jit_make_room(jit)) {
        return NULL;
    }
    uint32_t mode = block->mode | (compared ? JUMP_COMPARED : 0);
    struct jump_entry *entry =
        &jump_table(jit)[(target + jump_salt(mode)) / 2 % JUMP_TABLE_ENTRIES];
    const struct exit *exit = &jit->exits[exit_number];
    bool is_taken = entry->code != NULL && entry->code != code;
    if (is_taken && exit->kind == EXIT_INDIRECT && exit->learned < MAX_LEARNED_TARGETS) {
        link_to_target(jit, exit, target, (uint32_t)(code - jit->executable));
    } else {
        jit->jump_table_used = true;
        *entry = (struct jump_entry){target, mode, code};
    }
    return code;
}

/* As in the interpreter, the jump happens at the time at which its instruction starts. */
const uint8_t *jit_finish_jump(struct jit *jit, uint32_t exit_number)
{
    const struct exit *exit = &jit->exits[exit_number];
    struct executor *x = jit->executor;
    struct machine_state *state = x->machine->state;
    uint32_t target = x->registers[exit->jump_register];
    state->cpu_tick -= exit->jump_cycles;
    x->guest->jump(x, target, exit->jump_kind);
    state->cpu_tick += exit->jump_cycles;
    return x->recheck ? NULL : link_target(jit, exit_number, target);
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
        uint32_t number = run_code(jit, code, budget);
        if (number == (uint32_t)NO_EXIT) {
            return true;
        }
        const struct exit *exit = &jit->exits[number];
        if (exit->kind == EXIT_INTERPRET) {
            block = executor_known_block(x);
            if (executor_is_hot(x, block)) {
                detour_link(jit, number, block);
            }
            return false;
        }
        if (exit->kind == EXIT_UNEXPECTED) {
            if (jit_make_room(jit)) {
                link_to_table(jit, &jit->exits[number]);
            }
            code = jit_finish_jump(jit, number);
        } else if (exit->kind == EXIT_INDIRECT) {
            code = jit_finish_jump(jit, number);
            if (x->recheck) {
                detour_link(jit, number, NULL);
            }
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
