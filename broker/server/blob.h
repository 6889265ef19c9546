/* The bytes of an image or a snapshot: a memfd that the broker sizes and seals, and never reads.
 * Workers map it, so sessions share its pages. */
#pragma once

#include "broker/server/base.h"

struct tenant;

struct blob {
    struct tenant *tenant; /* that it counts against; NULL if there is no blob */
    int fd;
    size_t size;
};

/* The size is fixed from the start. */
bool blob_create(struct blob *blob, struct tenant *tenant, size_t size, struct failure *failure);
bool blob_write(struct blob *blob, size_t offset, const uint8_t *bytes, size_t size,
                struct failure *failure);

/* Makes it read-only for good. Fails while any process has it mapped for writing. */
bool blob_seal(struct blob *blob);

void blob_release(struct blob *blob);
