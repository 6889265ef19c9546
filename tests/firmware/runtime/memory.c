/* The four functions that the compiler may call even in firmware that has no C library. */
#include "runtime.h"

void *memmove(void *destination, const void *source, size_t size)
{
    uint8_t *to = destination;
    const uint8_t *from = source;
    bool forwards = (uintptr_t)to < (uintptr_t)from;
    for (size_t done = 0; done < size; done++) {
        size_t i = forwards ? done : size - 1 - done;
        to[i] = from[i];
    }
    return destination;
}

void *memcpy(void *destination, const void *source, size_t size)
{
    return memmove(destination, source, size);
}

void *memset(void *destination, int value, size_t size)
{
    uint8_t *to = destination;
    for (size_t i = 0; i < size; i++) {
        to[i] = (uint8_t)value;
    }
    return destination;
}

int memcmp(const void *left, const void *right, size_t size)
{
    const uint8_t *a = left;
    const uint8_t *b = right;
    for (size_t i = 0; i < size; i++) {
        if (a[i] != b[i]) {
            return a[i] - b[i];
        }
    }
    return 0;
}
