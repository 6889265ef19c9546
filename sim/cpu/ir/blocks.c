#include "sim/cpu/ir/blocks.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BUCKET_COUNT = 256,
    GROWTH = 4,
};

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
    for (uint32_t i = 0; cache->block_count > 0; i++) {
        while (cache->buckets[i] != NULL) {
            free(take_first(&cache->buckets[i]));
            cache->block_count--;
        }
    }
    cache->bytes = 0;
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

/* Without the memory to grow, the cache is only slower. */
static void grow(struct block_cache *cache)
{
    struct ir_block **old = cache->buckets;
    uint32_t old_count = cache->bucket_count;
    struct ir_block **buckets = calloc((size_t)old_count * GROWTH, sizeof(struct ir_block *));
    if (buckets == NULL) {
        return;
    }
    cache->buckets = buckets;
    cache->bucket_count = old_count * GROWTH;
    for (uint32_t i = 0; i < old_count; i++) {
        while (old[i] != NULL) {
            insert(cache, take_first(&old[i]));
        }
    }
    free(old);
}

struct ir_block *blocks_add(struct block_cache *cache, const struct ir_builder *ir, uint32_t mode)
{
    size_t instruction_bytes = ir->instruction_count * sizeof(struct ir_instruction);
    size_t op_bytes = ir->op_count * sizeof(struct ir_op);
    size_t bytes = sizeof(struct ir_block) + instruction_bytes + op_bytes;
    struct ir_block *block = malloc(bytes);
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
        grow(cache);
    }
    insert(cache, block);
    cache->block_count++;
    cache->bytes += bytes;
    return block;
}
