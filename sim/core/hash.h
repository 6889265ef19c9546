/* XXH3, as fast as the host allows: an attempt hashes some tens of kilobytes of state. */
#pragma once

#include "sim/core/base.h"

uint64_t hash_bytes(const void *bytes, size_t size);

/* The same, for hash.c alone. On x86-64 it needs AVX2. */
uint64_t hash_with_wide_vectors(const void *bytes, size_t size);
