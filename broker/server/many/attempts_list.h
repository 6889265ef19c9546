/* The two long lists of the verb, which the broker keeps encoded: a request's `attempts`, until a
 * worker needs them, and a worker's `results`, which it checks and passes on. */
#pragma once

#include "broker/server/many/encoded.h"
#include "proto/worker.pb-c.h"

enum {
    ATTEMPTS_MAX_LISTED = 1000 * 1000
};

/* For the readers of clients' requests and of workers' replies. */
enum wire_status attempts_unpack_request(uint8_t *bytes, size_t size, struct wire_budget *budget,
                                         ProtobufCMessage **message);
enum wire_status attempts_unpack_reply(uint8_t *bytes, size_t size, struct wire_budget *budget,
                                       ProtobufCMessage **message);

/* ---- Attempts */

/* Returns the length too, which is one more than ATTEMPTS_MAX_LISTED for any longer list. */
uint64_t attempts_list_open(const Mcufarm__V1__AttemptsRequest *request, struct encoded *cursor);

void attempts_list_skip(struct encoded *cursor, uint64_t count);

/* Decodes the next one, for wire_free, and moves on. */
enum wire_status attempts_list_read(struct encoded *cursor, Mcufarm__V1__Attempt **attempt);

/* ---- Results */

struct encoded results_of(const Mcufarm__Worker__BatchProgress *progress);

/* Whether it is an AttemptResult that any client can decode, with this index and verdict and no
 * outcome. It mends the text, and adds the size of the console to `*console_bytes`. */
bool result_check(struct encoded result, uint64_t index, bool success, uint64_t *console_bytes);

enum {
    RESULT_MAX_GROWTH_BYTES = 16,
    RESULT_NO_OUTCOME = -1,
};

/* Writes it as an item of an AttemptsProgress, with its outcome's number, and returns the end. */
uint8_t *result_put(uint8_t *bytes, struct encoded result, int outcome);

/* Makes the results that were so put those of `progress`. It borrows `field`. */
void results_lend(Mcufarm__V1__AttemptsProgress *progress, ProtobufCMessageUnknownField *field,
                  struct encoded items);
