/* Memory for the many small pieces of one message, which are freed together. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "sim/core/base.h"

/* Zero it to start. Without memory the process ends. */
struct pool {
    struct piece *pieces;
    /* Zeroed memory that the owner may lend, aligned as malloc's. It is used before the heap. */
    uint8_t *room;
    size_t room_bytes;
};

/* Zeroed. */
void *pool_take(struct pool *pool, size_t count, size_t size);

/* For a repeated field of messages or strings: room for `count` pointers. */
void *pool_list(struct pool *pool, size_t count);

/* A message with every field at its default. */
void *pool_message(struct pool *pool, const ProtobufCMessageDescriptor *type);

/* An entry of a map<string, string>. It points to the two texts. */
void *pool_text_entry(struct pool *pool, const ProtobufCMessageDescriptor *type, const char *key,
                      const char *value);

char *pool_format(struct pool *pool, const char *format, ...) PRINTF_LIKE(2);

void pool_release(struct pool *pool);
