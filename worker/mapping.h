/* The memfds that the broker sends, as memory. The mapping outlasts the descriptor. */
#pragma once

#include "sim/core/base.h"

struct mapping {
    uint8_t *bytes; /* NULL if nothing is mapped */
    size_t size;
};

/* For a sealed memfd, whose pages every session that maps it shares. */
struct mapping mapping_for_reading(int fd);
struct mapping mapping_for_writing(int fd);

void mapping_release(struct mapping *mapping);
