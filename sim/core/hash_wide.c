/* The library's own code, which this file alone compiles for AVX2. Its build has only SSE2. */
#include "sim/core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_with_wide_vectors(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}
