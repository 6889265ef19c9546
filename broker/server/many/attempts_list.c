#include "broker/server/many/attempts_list.h"

#include <string.h>

#include "broker/server/limits.h"
#include "proto/wire/utf8.h"
#include "proto/wire/worker_link.h"

#define TAG(number, type) ((number) << ENCODED_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_##type)

/* Of the schema's fields. */
enum {
    REQUEST_ATTEMPTS_FIELD = 3,
    BATCH_RESULTS_FIELD = 3,
    PROGRESS_RESULTS_FIELD = 5,

    TAG_INDEX = TAG(1, VARINT),
    TAG_SUCCESS = TAG(2, VARINT),
    TAG_REASON = TAG(3, LENGTH_PREFIXED),
    TAG_CONSOLE = TAG(4, LENGTH_PREFIXED),
    TAG_TIME = TAG(5, VARINT),
    TAG_INSTRUCTIONS = TAG(6, VARINT),
    TAG_STATE_HASH = TAG(7, LENGTH_PREFIXED),
    TAG_OUTCOME = TAG(8, VARINT),
    TAG_READINGS = TAG(9, LENGTH_PREFIXED),
};

static const struct encoded_list attempts = {
    .type = &mcufarm__v1__request__descriptor,
    .member_field = MCUFARM__V1__REQUEST__VERB_ATTEMPTS,
    .list_field = REQUEST_ATTEMPTS_FIELD,
    .max_items = ATTEMPTS_MAX_LISTED,
    .spare_bytes = 24 * WIRE_MIB, /* for the inputs of its sweeps */
};

static const struct encoded_list results = {
    .type = &mcufarm__worker__reply__descriptor,
    .member_field = MCUFARM__WORKER__REPLY__KIND_BATCH,
    .list_field = BATCH_RESULTS_FIELD,
    .max_items = UINT16_MAX,
};

enum wire_status attempts_unpack_request(uint8_t *bytes, size_t size, struct wire_budget *budget,
                                         ProtobufCMessage **message)
{
    return encoded_unpack(&attempts, bytes, size, budget, message);
}

enum wire_status attempts_unpack_reply(uint8_t *bytes, size_t size, struct wire_budget *budget,
                                       ProtobufCMessage **message)
{
    return encoded_unpack(&results, bytes, size, budget, message);
}

/* ---- Attempts */

uint64_t attempts_list_open(const Mcufarm__V1__AttemptsRequest *request, struct encoded *cursor)
{
    *cursor = encoded_items(&attempts, &request->base);
    uint64_t count = 0;
    for (struct encoded rest = *cursor, item; encoded_next_item(&rest, &item);) {
        count++;
    }
    return count;
}

void attempts_list_skip(struct encoded *cursor, uint64_t count)
{
    for (struct encoded item; count > 0 && encoded_next_item(cursor, &item);) {
        count--;
    }
}

enum wire_status attempts_list_read(struct encoded *cursor, Mcufarm__V1__Attempt **attempt)
{
    *attempt = NULL;
    struct encoded item;
    if (!encoded_next_item(cursor, &item)) {
        return WIRE_MALFORMED;
    }
    return encoded_size(item) > REQUEST_MAX_BYTES
               ? WIRE_TOO_LARGE
               : wire_unpack(&mcufarm__v1__attempt__descriptor, item.at, encoded_size(item),
                             REQUEST_SPARE_BYTES, (ProtobufCMessage **)attempt);
}

/* ---- Results */

struct encoded results_of(const Mcufarm__Worker__BatchProgress *progress)
{
    return encoded_items(&results, &progress->base);
}

/* They are rare, and so are left to protobuf-c. Mending keeps the length of text. */
static bool check_readings(struct encoded bytes)
{
    ProtobufCMessage *readings;
    if (wire_unpack(&mcufarm__v1__readings__descriptor, bytes.at, encoded_size(bytes),
                    WORKER_SPARE_BYTES, &readings) != WIRE_OK) {
        return false;
    }
    utf8_mend_message(readings);
    bool fits = protobuf_c_message_get_packed_size(readings) == encoded_size(bytes);
    if (fits) {
        protobuf_c_message_pack(readings, bytes.at);
    }
    wire_free(readings);
    return fits;
}

bool result_check(struct encoded result, uint64_t index, bool success, uint64_t *console_bytes)
{
    uint64_t told_index = 0;
    uint64_t told_success = 0;
    uint64_t last_number = 0;
    struct encoded_field field;
    while (encoded_next_field(&result, &field)) {
        if (!field.is_shortest || field.number <= last_number) {
            return false;
        }
        last_number = field.number;
        switch (*field.start) {
        case TAG_INDEX:
            told_index = field.value;
            break;
        case TAG_SUCCESS:
            told_success = field.value;
            break;
        case TAG_TIME:
        case TAG_INSTRUCTIONS:
            break;
        case TAG_REASON:
        case TAG_CONSOLE:
        case TAG_STATE_HASH:
            *console_bytes += *field.start == TAG_CONSOLE ? field.value : 0;
            utf8_mend_bytes(field.body.at, field.value);
            break;
        default:
            if (*field.start != TAG_READINGS || !check_readings(field.body)) {
                return false;
            }
        }
    }
    return result.at == result.end && told_index == index && told_success == success;
}

uint8_t *result_put(uint8_t *bytes, struct encoded result, int outcome)
{
    uint8_t more[1 + ENCODED_NUMBER_MAX_BYTES] = {TAG_OUTCOME};
    size_t more_bytes = outcome != RESULT_NO_OUTCOME
                            ? (size_t)(encoded_put_number(more + 1, (uint64_t)outcome) - more)
                            : 0;
    *bytes++ = TAG(PROGRESS_RESULTS_FIELD, LENGTH_PREFIXED);
    bytes = encoded_put_number(bytes, encoded_size(result) + more_bytes);
    return mempcpy(mempcpy(bytes, result.at, encoded_size(result)), more, more_bytes);
}

/* protobuf-c writes the tag of a field that it does not know, and then the bytes as they are. */
void results_lend(Mcufarm__V1__AttemptsProgress *progress, ProtobufCMessageUnknownField *field,
                  struct encoded items)
{
    if (items.at != items.end) {
        *field = (ProtobufCMessageUnknownField){PROGRESS_RESULTS_FIELD,
                                                PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
                                                encoded_size(items) - 1, items.at + 1};
        progress->base.unknown_fields = field;
        progress->base.n_unknown_fields = 1;
    }
}
