/* The cache of translated blocks. A block is a straight run of instructions, up to a jump. */
#pragma once

#include "sim/cpu/ir/builder.h"

struct thread;
struct trace;

struct ir_block {
    struct ir_block *next; /* in its bucket */
    uint32_t pc;
    uint32_t mode;
    uint32_t runs; /* how often it was reached, until it is hot */
    /* How it ended on those runs. */
    uint32_t last_target;
    uint8_t jumps;
    uint8_t target_changes;
    uint16_t instruction_count;
    bool starts_path;
    bool starts_loop;
    /* It has a breakpoint, or is not yet known to be covered, and so is only interpreted. */
    bool observed;
    union {
        struct trace *traces;  /* the JIT's code that starts here */
        struct thread *thread; /* or, without a JIT, the threaded code */
    };
    const uint8_t *entry; /* the trace that expects the flags stored, or NULL */
    struct ir_op *ops;
    struct ir_instruction instructions[];
};

enum {
    BLOCKS_MAX_ALLOTMENT = 16 * KIB,
    /* Beyond this the translations are dropped, and made again as they are needed. */
    BLOCKS_MAX_BYTES = 8 * MIB,
};

struct block_cache {
    struct ir_block **buckets;
    uint32_t bucket_count; /* a power of two */
    uint32_t block_count;
    size_t bytes; /* of all that was allotted, the blocks included */
    struct slab *slabs;
};

bool blocks_init(struct block_cache *cache);
void blocks_release(struct block_cache *cache);
void blocks_clear(struct block_cache *cache);
/* After blocks_clear: makes the cache as small as a new one. */
void blocks_shrink(struct block_cache *cache);

/* Memory for something small that lasts until the cache is cleared, or NULL. */
void *blocks_allot(struct block_cache *cache, size_t bytes);

/* Stores what was built. Returns NULL if out of memory. */
struct ir_block *blocks_add(struct block_cache *cache, const struct ir_builder *ir, uint32_t mode);

static inline struct ir_block *blocks_find(const struct block_cache *cache, uint32_t pc,
                                           uint32_t mode)
{
    struct ir_block *block = cache->buckets[(pc / 2) & (cache->bucket_count - 1)];
    while (block != NULL && (block->pc != pc || block->mode != mode)) {
        block = block->next;
    }
    return block;
}

static inline const struct ir_instruction *block_last(const struct ir_block *block)
{
    return &block->instructions[block->instruction_count - 1];
}

/* The address after the block's last instruction. */
static inline uint32_t block_end(const struct ir_block *block)
{
    return block_last(block)->pc + block_last(block)->size;
}

/* Notes that a run of a block that is not yet hot went on at `pc`. */
static inline void block_note_end(struct ir_block *block, uint32_t pc)
{
    if (pc != block_end(block) && block->jumps < UINT8_MAX) {
        block->jumps++;
        block->target_changes += pc != block->last_target;
        block->last_target = pc;
    }
}
