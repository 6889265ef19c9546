/*
 * The executor runs a guest architecture on the engines: it keeps the translations, chooses the
 * interpreter or the JIT for each block, and lets the guest take exceptions between instructions.
 */
#pragma once

#include "sim/core/machine.h"
#include "sim/cpu/ir/blocks.h"

struct executor;
struct guest_trial;
struct jit;

/* What an architecture provides. Where a function returns false, the instruction is abandoned:
 * the guest has arranged what happens instead, and has set `recheck`. */
struct guest {
    /* Runs between instructions when `recheck` is set: takes exceptions and sets `context`. It
     * may set `recheck` to be called again. Returns whether the CPU is running. */
    bool (*prepare)(struct executor *x);
    /* For the JIT, which has seen that an instruction may start: does at once what calls of
     * `prepare` would until `recheck` stays clear. If it returns false, they do the rest. */
    bool (*prepare_at_once)(struct executor *x);
    /* Translates a block. It is left empty if the first instruction cannot be fetched. */
    void (*lift)(struct executor *x, struct ir_builder *ir, uint32_t pc, uint32_t mode);
    /* Whether a block that was translated earlier may still be fetched. */
    bool (*may_run)(const struct executor *x, const struct ir_block *block);
    void (*fetch_failed)(struct executor *x);
    /* Accesses that cannot be made directly. `access` has IR_ACCESS bits. */
    bool (*load)(struct executor *x, uint32_t address, unsigned access, uint32_t *value);
    bool (*store)(struct executor *x, uint32_t address, unsigned access, uint32_t value);
    /* Sets the pc for IR_JUMP_INDIRECT, and `recheck` if it does any more than that. */
    void (*jump)(struct executor *x, uint32_t target, unsigned kind);
    /* For the JIT: the same for some targets that are no plain jump, with the cycles of the
     * instruction counted, and then as `prepare_at_once`. False if it has done nothing. */
    bool (*jump_at_once)(struct executor *x, uint32_t target, unsigned kind);
    bool (*const *helpers)(struct executor *x, const struct ir_op *op);
    const struct guest_trial *trial;
    /* The ten registers most worth keeping in host registers. */
    const uint8_t *busiest_registers;
};

enum {
    STORE_LOG_WORDS = 32,
    CPU_MAX_STATE_BYTES = 1024,
};

/* The words of RAM that were stored to while looking for a loop, and what they held before. */
struct store_log {
    uint32_t addresses[STORE_LOG_WORDS];
    uint32_t values[STORE_LOG_WORDS];
    unsigned count;
};

/* An architecture's CPU object starts with this, and `m->cpu` points to it. */
struct executor {
    struct machine *machine;
    const struct guest *guest;
    uint32_t *registers; /* indexed by ir_register */
    uint32_t context;    /* the mode, without the sequence */
    bool recheck;        /* something changed that the guest's `prepare` must look at */
    bool stale;          /* the translations must go before the next instruction */
    uint64_t limit_tick;
    uint64_t limit_instructions;
    struct block_cache blocks;
    uint32_t code_memories; /* a bit for each memory that blocks came from */
    struct jit *jit;        /* NULL with the interpreter alone */
    uint32_t hot_threshold;
    uint64_t compiled_instructions;
    uint64_t prepared_steps; /* of all paths so far */
    struct store_log stores;
};

bool executor_init(struct executor *x, struct machine *m, const struct guest *guest,
                   enum engine engine, const struct code_memory *code, struct sim_error *error);
void executor_release(struct executor *x);

/* These serve as a cpu_model's `execute`, `find_loop`, and so on. */
void executor_execute(struct machine *m, uint64_t limit_tick, uint64_t limit_instructions);
bool executor_find_loop(struct machine *m, uint64_t limit_tick, uint64_t limit_instructions,
                        struct cpu_loop *loop);
bool executor_examine_loop(struct machine *m, struct loop_query query, struct loop_report *report);
void executor_code_changed(struct machine *m);
size_t executor_cache_bytes(const struct machine *m);
void executor_drop_caches(struct machine *m);

/* Between instructions: drops the translations if they are out of date. */
void executor_drop_if_stale(struct executor *x);

/* The CPU's state lies at the base of the address space. */
static inline size_t executor_state_size(const struct machine *m)
{
    return m->devices[0].model->state_size;
}

/* The right to execute the addresses from `first` to `last` may have been taken away. */
void executor_protection_changed(struct executor *x, uint32_t first, uint32_t last);

/* For the guest, before each store that it makes through the bus. */
void executor_note_store(struct executor *x, uint32_t address);

/* For the guest's `lift`: reads memory that the translation then depends on. */
bool executor_fetch(struct executor *x, uint32_t address, void *bytes, unsigned size);

/* Finds or translates a block. Returns NULL if it cannot be fetched. */
struct ir_block *executor_block(struct executor *x, uint32_t pc, uint32_t mode);

/* The block at the pc if it has been translated, else NULL. */
static inline struct ir_block *executor_known_block(const struct executor *x)
{
    return blocks_find(&x->blocks, x->registers[IR_PC], x->context | x->registers[IR_SEQUENCE]);
}

/* Whether a block, which may be NULL, is to run as compiled or threaded code. */
static inline bool executor_is_hot(const struct executor *x, const struct ir_block *block)
{
    return block != NULL && !block->observed && block->runs >= x->hot_threshold;
}

/* Memory that goes with the translations, or NULL. Once they are too large they become stale. */
void *executor_allot(struct executor *x, size_t bytes);

/* Whether another instruction may start. */
static inline bool executor_within_limits(const struct executor *x)
{
    const struct machine *m = x->machine;
    return m->state->cpu_tick < x->limit_tick && m->state->instructions < x->limit_instructions &&
           !m->attention;
}

/* Lets the guest prepare if it must, then returns the block at the pc. NULL means that no block is
 * to run just now; check the limits and ask again. */
struct ir_block *executor_next_block(struct executor *x);

/* Runs a block in the interpreter, with its breakpoint and coverage. */
void executor_interpret(struct executor *x, struct ir_block *block);

/* How often a block is interpreted before it is compiled; 0 compiles it at once. */
void executor_set_hot_threshold(struct machine *m, unsigned runs);

/* How many instructions have run as compiled code. */
uint64_t executor_compiled_instructions(const struct machine *m);
