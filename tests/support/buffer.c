/* Growing bytes, and whole files. */
#include "tests/support/buffer.h"

#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Room grows in powers of two, so that appending in small pieces stays cheap. */
static size_t room_for(size_t size)
{
    size_t room = 1;
    while (room <= size) {
        room *= 2;
    }
    return room;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    size_t room = room_for(buffer->size + size);
    if (buffer->bytes == NULL || room != room_for(buffer->size)) {
        uint8_t *grown = realloc(buffer->bytes, room);
        assert_non_null(grown);
        buffer->bytes = grown;
    }
    if (size != 0) {
        memcpy(buffer->bytes + buffer->size, bytes, size);
    }
    buffer->size += size;
    buffer->bytes[buffer->size] = 0;
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes != NULL ? (const char *)buffer->bytes : "";
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

struct buffer buffer_from_descriptor(int descriptor)
{
    struct buffer buffer = {0};
    ssize_t size = 0;
    do {
        uint8_t piece[16384];
        size = pread(descriptor, piece, sizeof piece, (off_t)buffer.size);
        if (size < 0) {
            test_fail("cannot read a file: %s", strerror(errno));
        }
        buffer_append(&buffer, piece, (size_t)size);
    } while (size != 0);
    return buffer;
}

struct buffer buffer_from_file(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        test_fail("cannot open %s: %s", path, strerror(errno));
    }
    struct buffer buffer = buffer_from_descriptor(descriptor);
    close(descriptor);
    return buffer;
}
