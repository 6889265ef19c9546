/* Growing bytes, and whole files. A zeroed buffer is empty. Any failure fails the test. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *bytes; /* followed by a zero */
    size_t size;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
const char *buffer_text(const struct buffer *buffer);
/* Leaves the buffer empty. */
void buffer_free(struct buffer *buffer);

struct buffer buffer_from_file(const char *path);
/* All of a seekable file, whose position stays where it is. */
struct buffer buffer_from_descriptor(int descriptor);
