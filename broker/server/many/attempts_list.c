/* The list is cut out of the frame, and rides on the decoded request as a field that the schema
 * does not know: each attempt after its length. */
#include "broker/server/many/attempts_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/limits.h"

enum {
    LIST_FIELD = 3,          /* of AttemptsRequest */
    KEPT_FIELD = LIST_FIELD, /* as the schema knows it, no frame can make it an unknown one */
    REQUEST_MAX_FIELDS = 16,
    OTHER_MAX_FIELDS = 1024,

    TYPE_BITS = 3,
    DIGIT_BITS = 7,
    MORE_DIGITS = 1 << DIGIT_BITS,
    NUMBER_BITS = 64,
};

/* One field of an encoded message. */
struct field {
    uint64_t number;
    bool has_length;
    const uint8_t *start;
    const uint8_t *after_tag;
    const uint8_t *body; /* after the length, if it has one */
    const uint8_t *end;
};

static bool read_number(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; *at < end && shift < NUMBER_BITS; shift += DIGIT_BITS) {
        uint8_t digit = *(*at)++;
        *number |= (uint64_t)(digit % MORE_DIGITS) << shift;
        if (digit < MORE_DIGITS) {
            return true;
        }
    }
    return false;
}

/* In all of `size` bytes, which must be enough. */
static void write_number(uint8_t *bytes, size_t size, uint64_t number)
{
    for (size_t i = 0; i < size; i++, number >>= DIGIT_BITS) {
        bytes[i] = (uint8_t)(number % MORE_DIGITS + (i + 1 < size ? MORE_DIGITS : 0));
    }
}

/* Returns false at the end, and for what is no field. */
static bool read_field(const uint8_t *at, const uint8_t *end, struct field *field)
{
    uint64_t tag;
    field->start = at;
    if (!read_number(&at, end, &tag)) {
        return false;
    }
    unsigned type = tag % (1 << TYPE_BITS);
    field->number = tag >> TYPE_BITS;
    field->has_length = type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    field->after_tag = at;
    uint64_t size = type == PROTOBUF_C_WIRE_TYPE_64BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    if (field->has_length || type == PROTOBUF_C_WIRE_TYPE_VARINT) {
        if (!read_number(&at, end, &size)) {
            return false;
        }
        size = field->has_length ? size : 0;
    }
    if (size > (size_t)(end - at)) {
        return false;
    }
    field->body = at;
    field->end = at + size;
    return true;
}

static bool find_verb(const uint8_t *bytes, size_t size, struct field *verb)
{
    const uint8_t *at = bytes;
    for (unsigned i = 0; i < REQUEST_MAX_FIELDS && read_field(at, bytes + size, verb); i++) {
        if (verb->number == MCUFARM__V1__REQUEST__VERB_ATTEMPTS && verb->has_length) {
            return true;
        }
        at = verb->end;
    }
    return false;
}

/* Moves the list from the verb's body to `list`, and closes the gaps. Returns the new size of the
 * body. What it cannot read is left for the decoder to refuse. */
static size_t cut_list(uint8_t *body, size_t size, ProtobufCBinaryData *list)
{
    const uint8_t *at = body;
    const uint8_t *end = body + size;
    size_t kept_bytes = 0;
    unsigned listed = 0;
    unsigned others = 0;
    struct field field;
    while (others < OTHER_MAX_FIELDS && read_field(at, end, &field)) {
        at = field.end;
        if (field.number != LIST_FIELD || !field.has_length) {
            memmove(body + kept_bytes, field.start, (size_t)(at - field.start));
            kept_bytes += (size_t)(at - field.start);
            others++;
            continue;
        }
        memcpy(list->data + list->len, field.after_tag, (size_t)(at - field.after_tag));
        list->len += (size_t)(at - field.after_tag);
        if (++listed > ATTEMPTS_MAX_LISTED) {
            return kept_bytes; /* the verb refuses it, whatever else it says */
        }
    }
    memmove(body + kept_bytes, at, (size_t)(end - at));
    return kept_bytes + (size_t)(end - at);
}

/* Returns the frame's new size. */
static size_t shorten_frame(uint8_t *bytes, size_t size, const struct field *verb,
                            ProtobufCBinaryData *list)
{
    uint8_t *length = bytes + (verb->after_tag - bytes);
    uint8_t *body = bytes + (verb->body - bytes);
    size_t rest_bytes = (size_t)(bytes + size - verb->end);
    size_t body_bytes = cut_list(body, (size_t)(verb->end - body), list);
    write_number(length, (size_t)(body - length), body_bytes);
    memmove(body + body_bytes, verb->end, rest_bytes);
    return (size_t)(body - bytes) + body_bytes + rest_bytes;
}

static bool attach(ProtobufCMessage *verb, ProtobufCBinaryData list)
{
    ProtobufCMessageUnknownField *fields =
        reallocarray(verb->unknown_fields, verb->n_unknown_fields + 1, sizeof(*fields));
    if (fields == NULL) {
        return false;
    }
    verb->unknown_fields = fields;
    fields[verb->n_unknown_fields++] =
        (ProtobufCMessageUnknownField){.tag = KEPT_FIELD, .len = list.len, .data = list.data};
    return true;
}

enum wire_status attempts_unpack_request(uint8_t *bytes, size_t size, struct wire_budget *budget,
                                         ProtobufCMessage **message)
{
    const ProtobufCMessageDescriptor *type = &mcufarm__v1__request__descriptor;
    struct field verb;
    if (!find_verb(bytes, size, &verb)) {
        return wire_unpack_within(type, bytes, size, budget, message);
    }
    ProtobufCBinaryData list = {.data = malloc(size)};
    if (list.data == NULL) {
        return WIRE_FAILED;
    }
    size = shorten_frame(bytes, size, &verb, &list);
    budget->spare_bytes = ATTEMPTS_SPARE_BYTES;
    enum wire_status status = wire_unpack_within(type, bytes, size, budget, message);
    budget->used_bytes += list.len;
    Mcufarm__V1__Request *request = (Mcufarm__V1__Request *)*message;
    if (status != WIRE_OK || request->verb_case != MCUFARM__V1__REQUEST__VERB_ATTEMPTS ||
        list.len == 0) {
        free(list.data);
    } else if (!attach(&request->attempts->base, list)) {
        free(list.data);
        wire_free(request);
        *message = NULL;
        errno = ENOMEM;
        status = WIRE_FAILED;
    }
    return status;
}

/* Returns the size of the attempt that the cursor is then at. */
static size_t enter(struct attempts_cursor *cursor)
{
    uint64_t size;
    read_number(&cursor->at, cursor->end, &size);
    return size;
}

void attempts_list_skip(struct attempts_cursor *cursor, uint64_t count)
{
    for (; count > 0 && cursor->at != cursor->end; count--) {
        size_t size = enter(cursor);
        cursor->at += size;
    }
}

uint64_t attempts_list_open(const Mcufarm__V1__AttemptsRequest *request,
                            struct attempts_cursor *cursor)
{
    *cursor = (struct attempts_cursor){.at = NULL};
    unsigned field_count = request->base.n_unknown_fields;
    if (field_count > 0 && request->base.unknown_fields[field_count - 1].tag == KEPT_FIELD) {
        const ProtobufCMessageUnknownField *list = &request->base.unknown_fields[field_count - 1];
        *cursor = (struct attempts_cursor){list->data, list->data + list->len};
    }
    uint64_t count = 0;
    for (struct attempts_cursor rest = *cursor; rest.at != rest.end; count++) {
        attempts_list_skip(&rest, 1);
    }
    return count;
}

enum wire_status attempts_list_read(struct attempts_cursor *cursor, Mcufarm__V1__Attempt **attempt)
{
    size_t size = enter(cursor);
    const uint8_t *bytes = cursor->at;
    cursor->at += size;
    *attempt = NULL;
    return size > REQUEST_MAX_BYTES
               ? WIRE_TOO_LARGE
               : wire_unpack(&mcufarm__v1__attempt__descriptor, bytes, size, REQUEST_SPARE_BYTES,
                             (ProtobufCMessage **)attempt);
}
