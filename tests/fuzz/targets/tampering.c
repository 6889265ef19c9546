/* Replaces a decoded reply in its reader, as the input says. */
#include "tampering.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "broker/server/many/attempts_list.h"
#include "inputs.h"
#include "messages.h"
#include "proto/wire/frame.h"
#include "proto/worker.pb-c.h"

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier,readability-identifier-naming) */
enum wire_status __real_wire_reader_next(struct wire_reader *reader,
                                         const ProtobufCMessageDescriptor *type,
                                         ProtobufCMessage **message);
enum wire_status __wrap_wire_reader_next(struct wire_reader *reader,
                                         const ProtobufCMessageDescriptor *type,
                                         ProtobufCMessage **message);
/* NOLINTEND(clang-diagnostic-reserved-identifier,readability-identifier-naming) */

/* The client's thread and the broker's share these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fuzz_input script = {(const uint8_t *)"", 0};
static unsigned verb_number;
static unsigned reply_count;
static atomic_bool is_used; /* other targets decode replies too */

static const ProtobufCMessageDescriptor *const reply_type = &mcufarm__worker__reply__descriptor;

void tampering_begin(struct fuzz_input input)
{
    pthread_mutex_lock(&lock);
    is_used = true;
    script = input;
    reply_count = 0;
    pthread_mutex_unlock(&lock);
}

bool tampering_take_choice(uint8_t *choice)
{
    pthread_mutex_lock(&lock);
    bool any = script.size > 0;
    *choice = fuzz_take_byte(&script);
    pthread_mutex_unlock(&lock);
    return any;
}

void tampering_note_verb(unsigned number)
{
    pthread_mutex_lock(&lock);
    verb_number = number;
    pthread_mutex_unlock(&lock);
}

unsigned tampering_end(void)
{
    pthread_mutex_lock(&lock);
    script.size = 0;
    unsigned count = reply_count;
    pthread_mutex_unlock(&lock);
    return count;
}

static void append_member(struct buffer *body, const ProtobufCMessageDescriptor *type,
                          unsigned number)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(type, number);
    assert_non_null(field);
    messages_append_field(body, field, &script);
}

static void append_status(struct buffer *body)
{
    messages_append_field(
        body, protobuf_c_message_descriptor_get_field_by_name(reply_type, "status"), &script);
}

static void append_answer(struct buffer *body)
{
    struct buffer answer = {0};
    append_member(&answer, &mcufarm__v1__response__descriptor, verb_number);
    messages_append_delimited(
        body,
        protobuf_c_message_descriptor_get_field(reply_type, MCUFARM__WORKER__REPLY__KIND_ANSWER),
        answer);
}

static void append_bytes(struct buffer *out)
{
    struct fuzz_input bytes = fuzz_take(&script, fuzz_take_byte(&script));
    buffer_append(out, bytes.bytes, bytes.size);
}

/* Of two members of a oneof the later counts, so most changes are appended to the true reply. */
static void change_body(struct buffer *body, enum reply_change change, unsigned kind)
{
    switch (change) {
    case REPLY_OF_ITS_KIND:
        append_member(body, reply_type, kind);
        break;
    case REPLY_WITH_STATUS:
        append_status(body);
        break;
    case REPLY_AS_ANSWER:
        append_status(body);
        append_answer(body);
        break;
    case REPLY_AS_REFUSAL:
        append_member(body, reply_type, MCUFARM__WORKER__REPLY__KIND_ERROR);
        break;
    case REPLY_WITH_FIELDS:
        messages_append_fields(body, reply_type, &script);
        break;
    case REPLY_WITH_BYTES:
        append_bytes(body);
        break;
    case REPLY_OF_BYTES:
        buffer_free(body);
        append_bytes(body);
        break;
    default:
        break;
    }
}

/* The broker keeps them encoded, in a form that cannot be packed again. */
static void decode_results(Mcufarm__Worker__BatchProgress *progress)
{
    struct encoded results = results_of(progress);
    if (results.at == NULL) {
        return;
    }
    progress->results = calloc(encoded_size(results), sizeof(void *));
    assert_non_null(progress->results);
    for (struct encoded item; encoded_next_item(&results, &item); progress->n_results++) {
        progress->results[progress->n_results] =
            mcufarm__v1__attempt_result__unpack(NULL, encoded_size(item), item.at);
    }
    free(progress->base.unknown_fields[--progress->base.n_unknown_fields].data);
}

/* The frame is always whole: half of one would only be waited for. */
static void put_back(struct wire_reader *reader, const Mcufarm__Worker__Reply *reply,
                     enum reply_change change)
{
    if (reply->kind_case == MCUFARM__WORKER__REPLY__KIND_BATCH) {
        decode_results(reply->batch);
    }
    size_t size = 0;
    uint8_t *frame = wire_pack(&reply->base, &size);
    struct buffer body = {0};
    struct buffer stream = {0};
    buffer_append(&body, frame + WIRE_HEADER_BYTES, size - WIRE_HEADER_BYTES);
    change_body(&body, change, reply->kind_case);
    messages_append_frame(&stream, &body);
    if (change == REPLY_THEN_BYTES) {
        append_bytes(&stream);
    }
    wire_reader_release(reader);
    reader->bytes = stream.bytes;
    reader->capacity = stream.size;
    reader->end = stream.size;
    buffer_free(&body);
    free(frame);
}

/* A process says these before it has seen firmware, and the broker believes them. */
static bool is_greeting(const Mcufarm__Worker__Reply *reply)
{
    return reply->kind_case == MCUFARM__WORKER__REPLY__KIND_CATALOGUE ||
           reply->kind_case == MCUFARM__WORKER__REPLY__KIND_READY;
}

/* Returns whether the reader has another reply in this one's place. */
static bool tamper(struct wire_reader *reader, const Mcufarm__Worker__Reply *reply)
{
    pthread_mutex_lock(&lock);
    reply_count++;
    uint8_t change = fuzz_take_byte(&script) % REPLY_CHANGE_ODDS;
    bool changes = change != REPLY_TRUE && change < REPLY_CHANGES;
    if (changes) {
        put_back(reader, reply, change);
    }
    pthread_mutex_unlock(&lock);
    return changes;
}

/* NOLINTNEXTLINE(clang-diagnostic-reserved-identifier,readability-identifier-naming) */
enum wire_status __wrap_wire_reader_next(struct wire_reader *reader,
                                         const ProtobufCMessageDescriptor *type,
                                         ProtobufCMessage **message)
{
    enum wire_status status = __real_wire_reader_next(reader, type, message);
    if (status == WIRE_OK && type == reply_type && is_used) {
        const Mcufarm__Worker__Reply *reply = (const Mcufarm__Worker__Reply *)*message;
        if (!is_greeting(reply) && tamper(reader, reply)) {
            wire_free(*message);
            return __real_wire_reader_next(reader, type, message);
        }
    }
    return status;
}
