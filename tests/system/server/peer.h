/* A client that speaks frames itself, so that it can pipeline, stall and misbehave. Requests are
 * written as JSON with single quotes. What comes back is JSON that lasts as long as the peer. */
#pragma once

#include <jansson.h>

#include "proto/wire/frame.h"
#include "tests/support/buffer.h"
#include "tests/support/json_path.h"
#include "tests/support/test.h"

#define PRINTF_AT(index) __attribute__((format(printf, index, (index) + 1)))

struct peer {
    int fd;
    struct wire_reader reader;
    uint64_t last_id;
    json_t *unclaimed; /* replies and errors that nobody has waited for yet */
    json_t *kept;
    json_t *events;         /* if a test makes this a list, it gets all events but the console's */
    struct buffer streamed; /* the console events of every request */
    uint64_t dropped_bytes; /* by their own account */
};

struct peer *peer_adopt(int fd);
struct peer *peer_connect(const char *path);
void peer_close(struct peer *peer);

void peer_send_bytes(struct peer *peer, const void *bytes, size_t size);

/* These return the request's id. */
uint64_t peer_send(struct peer *peer, const char *verb, const char *format, ...) PRINTF_AT(3);
uint64_t peer_send_image(struct peer *peer, const void *bytes, size_t size, const char *name);

/* Takes one response. Returns false if the server has closed the connection. */
bool peer_receive(struct peer *peer);

/* The response that ends request `id`: {"id": ..., "error" or the verb: ...}. */
json_t *peer_await(struct peer *peer, uint64_t id);
bool peer_has_answer(const struct peer *peer, uint64_t id);

/* The body of the reply to `id`. An error fails the test. */
json_t *peer_reply(struct peer *peer, uint64_t id);
#define ask(peer, ...) peer_reply(peer, peer_send(peer, __VA_ARGS__))

/* Request `id` ends with this error, whose message contains `part`. */
#define assert_error(peer, id, code, part) peer_assert_error(HERE, peer, id, code, part)
#define assert_refused(peer, code, part, ...) \
    assert_error(peer, peer_send(peer, __VA_ARGS__), code, part)
void peer_assert_error(struct test_place place, struct peer *peer, uint64_t id, const char *code,
                       const char *part);
