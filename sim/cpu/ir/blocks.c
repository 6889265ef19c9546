#include "sim/cpu/ir/blocks.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BUCKET_COUNT = 256,
    GROWTH = 2,
    SLAB_BYTES = BLOCKS_MAX_ALLOTMENT,
};

/* Blocks go all at once, so they are cut from slabs. Freed, those leave whole pages unused. */
struct slab {
    struct slab *previous;
    size_t used_bytes;
    uint8_t bytes[SLAB_BYTES];
};
_Static_assert(sizeof(struct ir_block) + sizeof(struct ir_builder) <= SLAB_BYTES, "a block fits");

bool blocks_init(struct block_cache *cache)
{
    *cache = (struct block_cache){.bucket_count = FIRST_BUCKET_COUNT};
    cache->buckets = calloc(cache->bucket_count, sizeof(struct ir_block *));
    return cache->buckets != NULL;
}

static struct ir_block *take_first(struct ir_block **bucket)
{
    struct ir_block *block = *bucket;
    *bucket = block->next;
    return block;
}

void blocks_clear(struct block_cache *cache)
{
    if (cache->block_count > 0) {
        memset(cache->buckets, 0, cache->bucket_count * sizeof(struct ir_block *));
    }
    while (cache->slabs != NULL) {
        struct slab *slab = cache->slabs;
        cache->slabs = slab->previous;
        free(slab);
    }
    cache->block_count = 0;
    cache->bytes = 0;
}

void *blocks_allot(struct block_cache *cache, size_t bytes)
{
    bytes = (bytes + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    struct slab *slab = cache->slabs;
    if (slab == NULL || SLAB_BYTES - slab->used_bytes < bytes) {
        slab = malloc(sizeof(*slab));
        if (slab == NULL) {
            return NULL;
        }
        slab->previous = cache->slabs;
        slab->used_bytes = 0;
        cache->slabs = slab;
    }
    void *memory = slab->bytes + slab->used_bytes;
    slab->used_bytes += bytes;
    cache->bytes += bytes;
    return memory;
}

void blocks_release(struct block_cache *cache)
{
    blocks_clear(cache);
    free(cache->buckets);
}

static void insert(struct block_cache *cache, struct ir_block *block)
{
    struct ir_block **bucket = &cache->buckets[(block->pc / 2) & (cache->bucket_count - 1)];
    block->next = *bucket;
    *bucket = block;
}

/* Without the memory for it, the cache is only slower, or larger. */
static void resize(struct block_cache *cache, uint32_t bucket_count)
{
    struct ir_block **old = cache->buckets;
    uint32_t old_count = cache->bucket_count;
    struct ir_block **buckets = calloc(bucket_count, sizeof(struct ir_block *));
    if (buckets == NULL) {
        return;
    }
    cache->buckets = buckets;
    cache->bucket_count = bucket_count;
    for (uint32_t i = 0; i < old_count; i++) {
        while (old[i] != NULL) {
            insert(cache, take_first(&old[i]));
        }
    }
    free(old);
}

void blocks_shrink(struct block_cache *cache)
{
    resize(cache, FIRST_BUCKET_COUNT);
}

struct ir_block *blocks_add(struct block_cache *cache, const struct ir_builder *ir, uint32_t mode)
{
    size_t instruction_bytes = ir->instruction_count * sizeof(struct ir_instruction);
    size_t op_bytes = ir->op_count * sizeof(struct ir_op);
    size_t bytes = sizeof(struct ir_block) + instruction_bytes + op_bytes;
    struct ir_block *block = blocks_allot(cache, bytes);
    if (block == NULL) {
        return NULL;
    }
    *block = (struct ir_block){
        .pc = ir->instructions[0].pc,
        .mode = mode,
        .instruction_count = ir->instruction_count,
        .ops = (struct ir_op *)&block->instructions[ir->instruction_count],
    };
    memcpy(block->instructions, ir->instructions, instruction_bytes);
    memcpy(block->ops, ir->ops, op_bytes);

    if (cache->block_count >= cache->bucket_count / 2) {
        resize(cache, cache->bucket_count * GROWTH);
    }
    insert(cache, block);
    cache->block_count++;
    return block;
}
