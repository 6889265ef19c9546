/* Bytes as a worker gets them: they cannot be written, and reading past their end is a crash. */
#pragma once

#include <stddef.h>
#include <stdint.h>

const uint8_t *read_only_copy(const void *bytes, size_t size);
void read_only_free(const uint8_t *copy, size_t size);
