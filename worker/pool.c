#include "worker/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "worker/link.h"

struct piece {
    struct piece *next;
    max_align_t bytes[];
};

void *pool_take(struct pool *pool, size_t count, size_t size)
{
    const size_t unit = _Alignof(max_align_t);
    size_t bytes = (count * size + unit - 1) / unit * unit;
    if (bytes < pool->room_bytes) {
        pool->room += bytes;
        pool->room_bytes -= bytes;
        return pool->room - bytes;
    }
    struct piece *piece = link_calloc(1, sizeof(*piece) + count * size);
    piece->next = pool->pieces;
    pool->pieces = piece;
    return piece->bytes;
}

void *pool_list(struct pool *pool, size_t count)
{
    return pool_take(pool, count, sizeof(void *));
}

void *pool_message(struct pool *pool, const ProtobufCMessageDescriptor *type)
{
    void *message = pool_take(pool, 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void *pool_text_entry(struct pool *pool, const ProtobufCMessageDescriptor *type, const char *key,
                      const char *value)
{
    char *entry = pool_message(pool, type);
    memcpy(entry + type->fields[0].offset, &key, sizeof(key));
    memcpy(entry + type->fields[1].offset, &value, sizeof(value));
    return entry;
}

char *pool_format(struct pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = pool_take(pool, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void pool_release(struct pool *pool)
{
    while (pool->pieces != NULL) {
        struct piece *next = pool->pieces->next;
        free(pool->pieces);
        pool->pieces = next;
    }
}
