/* The inputs of a search, in the order of their arrival and each once, within the bounds of a
 * corpus file. The broker only passes them on: workers judge what they are worth. */
#pragma once

#include "broker/server/base.h"
#include "proto/wire/corpus_file.h"

#define CORPUS_FROM_CLIENT UINT32_MAX

struct corpus_entry {
    uint64_t hash;
    uint32_t origin; /* a worker's number, or CORPUS_FROM_CLIENT */
    uint32_t older;  /* 1 more than the index of the previous one in its bucket, or 0 */
    bool is_valued;  /* a worker has said that it reaches something new */
};

enum {
    CORPUS_BUCKETS = 4096
};

/* It starts as zeros. */
struct corpus {
    ProtobufCBinaryData *inputs;
    struct corpus_entry *entries; /* one for each of those */
    size_t count;
    size_t capacity;
    size_t bytes;
    uint64_t left_out;                /* for lack of room */
    uint32_t buckets[CORPUS_BUCKETS]; /* by hash, the latest, as in `older` */
};

/* Copies the input, unless it is there already or there is no room. */
void corpus_add(struct corpus *corpus, ProtobufCBinaryData input, uint32_t origin);

/* Where the inputs from `first` on that fit in `max_bytes` end. At least one does. */
size_t corpus_batch_end(const struct corpus *corpus, size_t first, size_t max_bytes);

void corpus_free(struct corpus *corpus);
