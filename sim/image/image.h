/* Firmware images: ELF and Intel HEX, told apart by content. */
#pragma once

#include "sim/core/base.h"

struct machine;

enum {
    IMAGE_MAX_BYTES = 64 * MIB
};

struct image {
    const uint8_t *bytes; /* borrowed as by memory_borrow */
    size_t size;
};

/* Something that the user should know about images that did load; empty if there is nothing. */
struct image_notice {
    char message[200];
};

/* Programs the images into a new machine, chooses its boot address and powers it on. After a
 * failure the machine is only good for machine_destroy. */
bool image_load_all(struct machine *m, const struct image *images, unsigned count,
                    struct image_notice *notice, struct sim_error *error);
