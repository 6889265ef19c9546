/* A feed's way into RAM: a buffer, and what tells the firmware how much is in it. */
#pragma once

#include "proto/mcufarm.pb-c.h"
#include "sim/core/base.h"

struct machine;
struct session;

/* Bytes of RAM, as a place in one of the machine's memories. */
struct ram_range {
    unsigned memory;
    uint32_t offset;
    uint32_t size;
};

struct feed_buffer {
    struct ram_range bytes;  /* no more than the length can count */
    struct ram_range length; /* empty unless that is a variable */
    bool length_is_register;
    unsigned length_register;
};

bool feed_buffer_find(struct session *session, const Mcufarm__V1__BufferFeed *message,
                      struct feed_buffer *buffer, struct sim_error *error);

/* Whether its place depends on a pointer or a register. Then only the names can be checked early.
 */
bool feed_buffer_may_move(struct session *session, const Mcufarm__V1__BufferFeed *message);
bool feed_buffer_check_names(struct session *session, const Mcufarm__V1__BufferFeed *message,
                             struct sim_error *error);

/* Copies as many of the bytes as fit, and leaves the rest of the buffer as it is. */
void feed_buffer_fill(const struct feed_buffer *buffer, struct machine *m, const uint8_t *bytes,
                      size_t size);
