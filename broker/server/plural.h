/* The ending of a noun that follows a number. */
#pragma once

#include <stdint.h>

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
