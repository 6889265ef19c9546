/* A worker in a child of the test's process, which takes the broker's place. Requests are JSON,
 * with ' for ". */
#pragma once

#include "proto/wire/frame.h"
#include "proto/worker.pb-c.h"
#include "tests/support/harness.h"

struct peer {
    pid_t pid;
    int fd;
    struct wire_reader reader;
};

/* Its session is an F407 with this firmware. */
struct peer peer_create(const char *image_path, uint64_t seed);
void peer_destroy(struct peer *peer);

/* The results of these are for wire_free. */
void *peer_parse(const ProtobufCMessageDescriptor *type, const char *json);
Mcufarm__Worker__Reply *peer_ask(struct peer *peer, const Mcufarm__Worker__Command *command);
/* An ordinary run. Gives the reply with its stop, and adds its output to `console`. */
Mcufarm__Worker__Reply *peer_run(struct peer *peer, const char *json, struct buffer *console);
