#include "sim/cpu/executor.h"

#include <assert.h>
#include <stdlib.h>

#include "sim/core/coverage.h"
#include "sim/cpu/interpreter/interpreter.h"
#include "sim/cpu/interpreter/threaded.h"
#include "sim/cpu/x64/jit.h"

enum {
    /* Compiling a block costs about as much as interpreting it this often. */
    DEFAULT_HOT_THRESHOLD = 48,
    /* What translating an instruction counts as; see run_charge. */
    LIFT_WORK = 20,
};

static bool choose_engine(struct executor *x, enum engine engine, const struct code_memory *code,
                          struct sim_error *error)
{
    bool possible = jit_is_supported() && code != NULL && code->size >= JIT_MIN_CODE_BYTES;
    if (engine == ENGINE_JIT && !possible) {
        return sim_fail(error, "the JIT is not available on this host (it needs x86-64 with BMI2, "
                               "AVX and FMA); use the interpreter");
    }
    x->machine->engine = ENGINE_INTERPRETER;
    if (engine == ENGINE_INTERPRETER || !possible) {
        return true;
    }
    x->machine->engine = ENGINE_JIT;
    x->jit = jit_create(x, code);
    return x->jit != NULL || sim_fail(error, "out of memory");
}

bool executor_init(struct executor *x, struct machine *m, const struct guest *guest,
                   enum engine engine, const struct code_memory *code, struct sim_error *error)
{
    assert(executor_state_size(m) <= CPU_MAX_STATE_BYTES);
    *x = (struct executor){
        .machine = m,
        .guest = guest,
        .registers = (uint32_t *)m->space - IR_STATE,
        .recheck = true,
        .hot_threshold = DEFAULT_HOT_THRESHOLD,
    };
    if (!blocks_init(&x->blocks)) {
        return sim_fail(error, "out of memory");
    }
    return choose_engine(x, engine, code, error);
}

void executor_release(struct executor *x)
{
    jit_destroy(x->jit);
    blocks_release(&x->blocks);
}

void executor_code_changed(struct machine *m)
{
    struct executor *x = m->cpu;
    x->stale = true;
    x->recheck = true;
}

static bool holds_code(const struct executor *x, uint32_t first, uint32_t last)
{
    const struct machine *m = x->machine;
    for (unsigned i = 0; i < m->chip->memory_count; i++) {
        const struct memory_config *config = m->memories[i].config;
        bool direct = first <= config->base + (config->size - 1) && last >= config->base;
        bool aliased = config->has_alias && first <= config->alias + (config->size - 1) &&
                       last >= config->alias;
        bool remapped = aliased && m->state->remap_base != 0;
        if (remapped || ((direct || aliased) && (x->code_memories & 1U << i) != 0)) {
            return true;
        }
    }
    return false;
}

void executor_protection_changed(struct executor *x, uint32_t first, uint32_t last)
{
    x->recheck = true;
    if (!holds_code(x, first, last)) {
        return;
    }
    run_charge(x->machine, x->blocks.bucket_count);
    for (uint32_t i = 0; i < x->blocks.bucket_count && !x->stale; i++) {
        for (const struct ir_block *block = x->blocks.buckets[i]; block; block = block->next) {
            if (block->pc <= last && block_end(block) > first && !x->guest->may_run(x, block)) {
                x->stale = true;
            }
        }
    }
}

bool executor_fetch(struct executor *x, uint32_t address, void *bytes, unsigned size)
{
    struct machine *m = x->machine;
    uint32_t offset = 0;
    struct memory *memory = memory_find(m, address, &offset);
    if (memory == NULL || memory->config->no_execute || memory->config->size - offset < size) {
        return false;
    }
    if (!memory_mark_code(memory, offset, size)) {
        abort(); /* out of host memory, which ends only this machine's process */
    }
    x->code_memories |= 1U << (memory - m->memories);
    memory_read(memory, offset, bytes, size);
    return true;
}

OUT_OF_LINE static struct ir_block *translate(struct executor *x, uint32_t pc, uint32_t mode)
{
    struct ir_builder ir;
    ir.instruction_count = 0;
    ir.op_count = 0;
    x->guest->lift(x, &ir, pc, mode);
    if (ir.instruction_count == 0) {
        return NULL;
    }
    run_charge(x->machine, (uint64_t)ir.instruction_count * LIFT_WORK);
    struct ir_block *block = blocks_add(&x->blocks, &ir, mode);
    if (block == NULL) {
        abort(); /* as above */
    }
    block->observed = x->machine->covering || breakpoint_is_at(x->machine, pc);
    if (x->blocks.bytes > BLOCKS_MAX_BYTES) {
        executor_code_changed(x->machine);
    }
    return block;
}

void *executor_allot(struct executor *x, size_t bytes)
{
    if (x->blocks.bytes > BLOCKS_MAX_BYTES) {
        executor_code_changed(x->machine);
        return NULL;
    }
    return blocks_allot(&x->blocks, bytes);
}

struct ir_block *executor_block(struct executor *x, uint32_t pc, uint32_t mode)
{
    struct ir_block *block = blocks_find(&x->blocks, pc, mode);
    return block != NULL ? block : translate(x, pc, mode);
}

void executor_drop_if_stale(struct executor *x)
{
    if (!x->stale) {
        return;
    }
    if (x->jit != NULL) {
        jit_clear(x->jit);
    }
    run_charge(x->machine, x->blocks.bucket_count);
    blocks_clear(&x->blocks);
    memory_clear_code_marks(x->machine);
    x->code_memories = 0;
    x->stale = false;
}

size_t executor_cache_bytes(const struct machine *m)
{
    const struct executor *x = m->cpu;
    size_t bytes = x->blocks.bytes + x->blocks.bucket_count * sizeof(struct ir_block *);
    return x->jit != NULL ? bytes + jit_table_bytes(x->jit) : bytes;
}

void executor_drop_caches(struct machine *m)
{
    struct executor *x = m->cpu;
    x->stale = true;
    executor_drop_if_stale(x);
    blocks_shrink(&x->blocks);
    if (x->jit != NULL) {
        jit_shrink(x->jit);
    }
}

struct ir_block *executor_next_block(struct executor *x)
{
    if (x->recheck && x->jit != NULL && !x->stale) {
        (void)x->guest->prepare_at_once(x);
    }
    while (x->recheck) {
        x->recheck = false;
        if (!x->guest->prepare(x)) {
            x->recheck = true;
            x->machine->attention = true;
        }
        if (!executor_within_limits(x)) {
            x->recheck = true;
            return NULL;
        }
        executor_drop_if_stale(x);
    }
    uint32_t mode = x->context | x->registers[IR_SEQUENCE];
    struct ir_block *block = executor_block(x, x->registers[IR_PC], mode);
    if (block == NULL) {
        x->guest->fetch_failed(x);
    }
    return block;
}

void executor_interpret(struct executor *x, struct ir_block *block)
{
    struct machine *m = x->machine;
    if (!block->observed) {
        interpreter_run(x, block);
        return;
    }
    if (breakpoint_strikes(m, block->pc)) {
        return;
    }
    uint64_t first = m->state->instructions;
    interpreter_run(x, block);
    uint64_t count = m->state->instructions - first;
    for (uint64_t i = 0; m->covering && i < count; i++) {
        coverage_mark(m, block->instructions[i].pc);
    }
    block->observed = count < block->instruction_count || breakpoint_is_at(m, block->pc);
}

static void run_cold(struct executor *x, struct ir_block *block)
{
    uint64_t end = x->machine->state->instructions + block->instruction_count;
    block->runs++;
    executor_interpret(x, block);
    if (x->machine->state->instructions == end && !x->recheck) {
        block_note_end(block, x->registers[IR_PC]);
    }
}

void executor_execute(struct machine *m, uint64_t limit_tick, uint64_t limit_instructions)
{
    struct executor *x = m->cpu;
    x->limit_tick = limit_tick;
    x->limit_instructions = limit_instructions;
    bool may_run_hot = true;
    while (executor_within_limits(x) && m->state->cpu_tick < m->run.pause_tick) {
        struct ir_block *block = executor_next_block(x);
        if (block == NULL) {
            continue;
        }
        if (block->runs < x->hot_threshold) {
            run_cold(x, block);
        } else if (may_run_hot && !block->observed && m->feedback.log == NULL) {
            may_run_hot = x->jit != NULL ? jit_run(x->jit, block) : threaded_run(x, block);
            continue;
        } else {
            executor_interpret(x, block);
        }
        may_run_hot = true;
    }
}

void executor_set_hot_threshold(struct machine *m, unsigned runs)
{
    struct executor *x = m->cpu;
    x->hot_threshold = runs;
}

uint64_t executor_compiled_instructions(const struct machine *m)
{
    const struct executor *x = m->cpu;
    return x->compiled_instructions;
}
