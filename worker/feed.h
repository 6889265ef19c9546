/* Feeds: the ways in which a string of bytes reaches the firmware. A `feed` stimulus and a fuzzer's
 * execution both come here, so that the one replays the other exactly. */
#pragma once

#include "proto/mcufarm.pb-c.h"
#include "sim/core/stimulus.h"

struct feed;
struct machine;
struct session;

/* Looks the names up once. `message` may be NULL for the console's UART, and is not kept. */
struct feed *feed_create(struct session *session, const Mcufarm__V1__Feed *message,
                         struct sim_error *error);
void feed_destroy(struct feed *feed);

/* The most bytes that it can take at once. */
size_t feed_max_bytes(const struct feed *feed);
/* Whether it is a buffer whose length goes into a core register. */
bool feed_length_is_register(const struct feed *feed);

/* Gives the bytes now. It fails only if the machine's queues have no room. */
bool feed_give(const struct feed *feed, struct machine *m, const uint8_t *bytes, size_t size,
               struct sim_error *error);

/* How many of the bytes that were given have yet to reach the chip. */
size_t feed_bytes_left(const struct feed *feed, const struct machine *m);
/* For a UART or a part: how many have had no effect at all so far. A byte has one from when it goes
 * on the wire, or into an SPI part's shift register. */
size_t feed_bytes_untouched(const struct feed *feed, const struct machine *m);

/* Whether a feed could be made, and given so many bytes, once the firmware has run on. */
bool feed_check(struct session *session, const Mcufarm__V1__Feed *message, size_t size,
                struct sim_error *error);

/* Any other feed comes to a stimulus, which points into the message, and has no bytes yet. */
bool feed_is_buffer(const Mcufarm__V1__Feed *message);
bool feed_read_stimulus(const Mcufarm__V1__Feed *message, struct stimulus *stimulus,
                        struct sim_error *error);

/* "ready" or "line"; the first for "". */
bool feed_read_pace(const char *word, enum input_pace *pace, struct sim_error *error);
