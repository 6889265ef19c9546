/* A request's `attempts` stay encoded until their turn comes. Decoded, 100,000 of them would take
 * ten times the memory, and hold up the event loop for a tenth of a second. */
#pragma once

#include "proto/mcufarm.pb-c.h"
#include "proto/wire/frame.h"

enum {
    ATTEMPTS_MAX_LISTED = 1000 * 1000,
    /* To decode the rest of such a request, with the inputs of its sweeps. */
    ATTEMPTS_SPARE_BYTES = 24 * 1024 * 1024,
};

/* A place in the list. It points into the request. */
struct attempts_cursor {
    const uint8_t *at;
    const uint8_t *end;
};

/* In place of wire_unpack for the frame of a Request, which it may overwrite. */
enum wire_status attempts_unpack_request(uint8_t *bytes, size_t size, struct wire_budget *budget,
                                         ProtobufCMessage **message);

/* For a request that was so decoded: where its list begins. Returns the length, which is one more
 * than ATTEMPTS_MAX_LISTED for any longer list. */
uint64_t attempts_list_open(const Mcufarm__V1__AttemptsRequest *request,
                            struct attempts_cursor *cursor);

void attempts_list_skip(struct attempts_cursor *cursor, uint64_t count);

/* Decodes the next one, for wire_free, and moves on. */
enum wire_status attempts_list_read(struct attempts_cursor *cursor, Mcufarm__V1__Attempt **attempt);
