/* The frame decoder, on a socket. However a stream is split, it must give what cutting the whole of
 * it at its lengths gives. Each message must then survive the JSON mapping. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "broker/server/many/attempts_list.h"
#include "inputs.h"
#include "messages.h"
#include "proto/wire/frame.h"
#include "proto/wire/json.h"
#include "proto/wire/utf8.h"
#include "serving.h"

enum {
    SMALL_LIMIT_BYTES = 300,
    LARGE_LIMIT_BYTES = 1 << 20,
    SMALL_FRAMES = 1 << 0, /* these two are bits of `limits` */
    LITTLE_SPARE = 1 << 1,
    BUFFER_SLACK_BYTES = 16 * 1024, /* that a reader may hold beyond one frame */
    MAX_PIECES = 200,               /* after these, the pieces are as large as they can be */
    MAX_PIECE_BYTES = 32 * 1024,    /* which fits a socket's buffer */
};

struct trial {
    const ProtobufCMessageDescriptor *type;
    struct wire_reader reader;
    struct fuzz_input undecoded; /* the stream from the next frame on */
};

static char *json_text(const ProtobufCMessage *message)
{
    json_t *json = wire_json_write(message);
    assert_non_null(json);
    char *text = json_dumps(json, JSON_COMPACT);
    assert_non_null(text);
    json_decref(json);
    return text;
}

static void check_json(ProtobufCMessage *message)
{
    char *text = json_text(message);
    struct wire_json_error error;
    ProtobufCMessage *read = wire_json_parse(message->descriptor, text, strlen(text), &error);
    if (read == NULL) {
        test_fail("the reader refuses what the writer wrote (%s): %s", error.message, text);
    }
    char *again = json_text(read);
    assert_string_equal(again, text);
    free(again);
    wire_free(read);
    free(text);
    utf8_mend_message(message);
}

static void assert_same_message(const ProtobufCMessage *a, const ProtobufCMessage *b)
{
    size_t sizes[2];
    uint8_t *frames[2] = {wire_pack(a, &sizes[0]), wire_pack(b, &sizes[1])};
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(frames[0], frames[1], sizes[0]);
    free(frames[0]);
    free(frames[1]);
}

typedef enum wire_status list_unpacker(uint8_t *bytes, size_t size, struct wire_budget *budget,
                                       ProtobufCMessage **message);

/* These change their bytes. Returns NULL if they are refused. */
static void *unpack_copy(list_unpacker *unpack, const uint8_t *bytes, size_t size)
{
    uint8_t *copy = malloc(size + 1);
    assert_non_null(copy);
    memcpy(copy, bytes, size);
    ProtobufCMessage *message = NULL;
    unpack(copy, size, &(struct wire_budget){.spare_bytes = LARGE_LIMIT_BYTES}, &message);
    free(copy);
    return message;
}

/* If `expected` is given, the list must be its own. */
static void check_attempts(const Mcufarm__V1__AttemptsRequest *request,
                           const Mcufarm__V1__AttemptsRequest *expected)
{
    struct encoded cursor;
    uint64_t count = attempts_list_open(request, &cursor);
    assert_true(expected == NULL || count == expected->n_attempts);
    for (uint64_t i = 0; i < count; i++) {
        Mcufarm__V1__Attempt *attempt;
        enum wire_status status = attempts_list_read(&cursor, &attempt);
        if (expected != NULL && status != WIRE_TOO_COMPLEX) {
            assert_int_equal(status, WIRE_OK);
            assert_same_message(&attempt->base, &expected->attempts[i]->base);
        }
        wire_free(attempt);
    }
}

static void check_request(const uint8_t *bytes, size_t size, const Mcufarm__V1__Request *expected)
{
    Mcufarm__V1__Request *request = unpack_copy(attempts_unpack_request, bytes, size);
    if (request != NULL && request->verb_case == MCUFARM__V1__REQUEST__VERB_ATTEMPTS) {
        check_attempts(request->attempts, expected != NULL ? expected->attempts : NULL);
    }
    wire_free(request);
}

/* A result that passes the broker's check goes to a client as it is, so it must decode. */
static void check_results(const Mcufarm__Worker__BatchProgress *progress)
{
    struct encoded results = results_of(progress);
    for (struct encoded item; encoded_next_item(&results, &item);) {
        Mcufarm__V1__AttemptResult *result =
            mcufarm__v1__attempt_result__unpack(NULL, encoded_size(item), item.at);
        uint64_t console_bytes = 0;
        if (result != NULL) {
            result_check(item, result->index, result->success, &console_bytes);
        } else {
            assert_false(result_check(item, 0, false, &console_bytes));
        }
        wire_free(result);
    }
}

/* The broker has a decoder of its own for the lists of attempts and of their results. `decoded` is
 * NULL if protobuf-c refuses the body. */
static void check_lists(const ProtobufCMessageDescriptor *type, struct fuzz_input body,
                        const ProtobufCMessage *decoded)
{
    if (type == &mcufarm__worker__reply__descriptor) {
        Mcufarm__Worker__Reply *reply = unpack_copy(attempts_unpack_reply, body.bytes, body.size);
        if (reply != NULL && reply->kind_case == MCUFARM__WORKER__REPLY__KIND_BATCH) {
            check_results(reply->batch);
        }
        wire_free(reply);
    } else if (type == &mcufarm__v1__request__descriptor) {
        check_request(body.bytes, body.size, NULL);
        size_t size = 0;
        uint8_t *frame = decoded != NULL ? wire_pack(decoded, &size) : NULL;
        if (frame != NULL) {
            check_request(frame + WIRE_HEADER_BYTES, size - WIRE_HEADER_BYTES,
                          (const Mcufarm__V1__Request *)decoded);
        }
        free(frame);
    }
}

static uint32_t take_length(struct fuzz_input *stream)
{
    uint32_t length = 0;
    fuzz_take_into(stream, &length, sizeof(length));
    return ntohl(length);
}

static void check_frame(struct trial *trial, enum wire_status status, ProtobufCMessage *message)
{
    uint32_t length = take_length(&trial->undecoded);
    assert_int_equal(status == WIRE_TOO_LARGE, length > trial->reader.frame_max_bytes);
    if (status == WIRE_TOO_LARGE) {
        return;
    }
    struct fuzz_input body = fuzz_take(&trial->undecoded, length);
    assert_int_equal(body.size, length);
    ProtobufCMessage *expected = NULL;
    assert_int_equal(status, wire_unpack(trial->type, body.bytes, body.size,
                                         trial->reader.spare_bytes, &expected));
    check_lists(trial->type, body, expected);
    if (status == WIRE_OK) {
        assert_same_message(message, expected);
        check_json(message);
    }
    wire_free(expected);
}

/* Takes all that has arrived, and returns why there is no more. */
static enum wire_status drain(struct trial *trial, int fd)
{
    for (;;) {
        ProtobufCMessage *message = NULL;
        enum wire_status status = wire_receive(&trial->reader, fd, trial->type, &message);
        assert_true(trial->reader.capacity <= trial->reader.frame_max_bytes + BUFFER_SLACK_BYTES);
        if (status == WIRE_AGAIN || status == WIRE_CLOSED || status == WIRE_TRUNCATED) {
            return status;
        }
        check_frame(trial, status, message);
        wire_free(message);
        if (status == WIRE_TOO_LARGE) {
            return status;
        }
    }
}

static void check_end(struct trial *trial, enum wire_status status)
{
    assert_int_equal(status, trial->undecoded.size == 0 ? WIRE_CLOSED : WIRE_TRUNCATED);
    if (trial->undecoded.size >= WIRE_HEADER_BYTES) {
        uint32_t length = take_length(&trial->undecoded);
        assert_true(length > trial->undecoded.size);
    }
}

static void run_frames(struct fuzz_input input)
{
    struct stream_choice choice;
    fuzz_take_into(&input, &choice, sizeof(choice));
    struct trial trial = {.type = messages_stream_type(choice.message_type), .undecoded = input};
    trial.reader.frame_max_bytes =
        choice.limits & SMALL_FRAMES ? SMALL_LIMIT_BYTES : LARGE_LIMIT_BYTES;
    trial.reader.spare_bytes = choice.limits & LITTLE_SPARE ? SMALL_LIMIT_BYTES : LARGE_LIMIT_BYTES;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);

    enum wire_status status = WIRE_AGAIN;
    for (unsigned i = 0; input.size > 0 && status == WIRE_AGAIN; i++) {
        size_t size = i < MAX_PIECES ? choice.pieces[i % sizeof(choice.pieces)] : 0;
        struct fuzz_input piece = fuzz_take(&input, size > 0 ? size : MAX_PIECE_BYTES);
        assert_int_equal(write(ends[1], piece.bytes, piece.size), piece.size);
        status = drain(&trial, ends[0]);
    }
    close(ends[1]);
    if (status != WIRE_TOO_LARGE) {
        check_end(&trial, drain(&trial, ends[0]));
    }
    close(ends[0]);
    wire_reader_release(&trial.reader);
}

/* Adds a field to the first frame, or changes some of that frame's bytes. */
static bool mutate_frames(struct fuzz_draft *draft, struct random *r)
{
    struct fuzz_input rest = {draft->bytes, draft->size};
    struct stream_choice choice;
    fuzz_take_into(&rest, &choice, sizeof(choice));
    struct fuzz_input first = fuzz_take(&rest, take_length(&rest));
    if (random_below(r, 2) == 0) {
        fuzz_mutate_in_place((uint8_t *)first.bytes, first.size);
        return first.size > 0;
    }
    struct buffer body = {0};
    buffer_append(&body, first.bytes, first.size);
    const ProtobufCMessageDescriptor *type = messages_stream_type(choice.message_type);
    messages_append_random_field(&body, &type->fields[random_below(r, type->n_fields)], r);
    struct buffer changed = {0};
    buffer_append(&changed, &choice, sizeof(choice));
    messages_append_frame(&changed, &body);
    buffer_append(&changed, rest.bytes, rest.size);
    bool fits = changed.size <= draft->max_size;
    if (fits) {
        memcpy(draft->bytes, changed.bytes, changed.size);
        draft->size = changed.size;
    }
    buffer_free(&changed);
    buffer_free(&body);
    return fits;
}

const struct fuzz_target target_frames = {"frames", .run = run_frames, .mutate = mutate_frames};
