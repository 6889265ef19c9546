#include "broker/server/many/corpus.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 64,
    /* Far more than chance puts in one. Inputs that were made to collide cost no more than this. */
    BUCKET_MAX_SEARCHED = 64,
    INPUT_OVERHEAD_BYTES = 4, /* in a message */
};

static struct corpus_entry *find(const struct corpus *corpus, ProtobufCBinaryData input,
                                 uint64_t hash)
{
    uint32_t link = corpus->buckets[hash % CORPUS_BUCKETS];
    for (unsigned searched = 0; link != 0 && searched < BUCKET_MAX_SEARCHED; searched++) {
        const ProtobufCBinaryData *other = &corpus->inputs[link - 1];
        if (corpus->entries[link - 1].hash == hash && other->len == input.len &&
            (input.len == 0 || memcmp(other->data, input.data, input.len) == 0)) {
            return &corpus->entries[link - 1];
        }
        link = corpus->entries[link - 1].older;
    }
    return NULL;
}

static bool make_room(struct corpus *corpus, size_t bytes)
{
    if (corpus->count == CORPUS_MAX_INPUTS || corpus->bytes + bytes > CORPUS_MAX_BYTES) {
        return false;
    }
    if (corpus->count < corpus->capacity) {
        return true;
    }
    size_t capacity = MAX(2 * corpus->capacity, FIRST_CAPACITY);
    ProtobufCBinaryData *inputs = reallocarray(corpus->inputs, capacity, sizeof(*inputs));
    if (inputs == NULL) {
        return false;
    }
    corpus->inputs = inputs;
    struct corpus_entry *entries = reallocarray(corpus->entries, capacity, sizeof(*entries));
    if (entries == NULL) {
        return false;
    }
    corpus->entries = entries;
    corpus->capacity = capacity;
    return true;
}

void corpus_add(struct corpus *corpus, ProtobufCBinaryData input, uint32_t origin)
{
    uint64_t hash = XXH3_64bits(input.len > 0 ? (const void *)input.data : "", input.len);
    bool is_valued = origin != CORPUS_FROM_CLIENT;
    struct corpus_entry *known = find(corpus, input, hash);
    if (known != NULL) {
        known->is_valued |= is_valued;
        return;
    }
    uint8_t *copy = make_room(corpus, input.len) ? malloc(MAX(input.len, 1)) : NULL;
    if (copy == NULL) {
        corpus->left_out++;
        return;
    }
    if (input.len > 0) {
        memcpy(copy, input.data, input.len);
    }
    uint32_t *bucket = &corpus->buckets[hash % CORPUS_BUCKETS];
    corpus->inputs[corpus->count] = (ProtobufCBinaryData){input.len, copy};
    corpus->entries[corpus->count] = (struct corpus_entry){hash, origin, *bucket, is_valued};
    corpus->bytes += input.len;
    *bucket = (uint32_t)++corpus->count;
}

size_t corpus_batch_end(const struct corpus *corpus, size_t first, size_t max_bytes)
{
    size_t end = first;
    for (size_t bytes = 0; end < corpus->count; end++) {
        bytes += corpus->inputs[end].len + INPUT_OVERHEAD_BYTES;
        if (bytes > max_bytes && end > first) {
            break;
        }
    }
    return end;
}

void corpus_free(struct corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++) {
        free(corpus->inputs[i].data);
    }
    free(corpus->inputs);
    free(corpus->entries);
}
