#include "sim/core/hash.h"

#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        return hash_with_wide_vectors(bytes, size);
    }
#endif
    return XXH3_64bits(bytes, size);
}
