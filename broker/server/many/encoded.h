/* A long list in a message, left in protobuf's encoding. protobuf-c takes about a microsecond, and
 * ten times the memory, for each item that it decodes. */
#pragma once

#include "proto/wire/frame.h"

enum {
    ENCODED_NUMBER_MAX_BYTES = 10,
    ENCODED_TYPE_BITS = 3, /* of a tag, below the field's number */
};

/* A list of messages, in a member of a frame's message. */
struct encoded_list {
    const ProtobufCMessageDescriptor *type; /* of the frame */
    unsigned member_field;
    unsigned list_field;
    unsigned max_items; /* a longer list is cut one beyond, with all that follows in the member */
    size_t spare_bytes; /* to decode a frame that has the member, if it is more than the budget */
};

/* Bytes that are yet to be read. They lie in a message. */
struct encoded {
    uint8_t *at;
    uint8_t *end;
};

struct encoded_field {
    uint64_t number;
    ProtobufCWireType type;
    uint64_t value;   /* of a varint, or the length */
    bool is_shortest; /* its tag and that number have no needless bytes */
    uint8_t *start;
    uint8_t *after_tag;
    struct encoded body; /* what follows those two */
};

/* As wire_unpack_within, but it overwrites the frame, and the member's list comes out empty. */
enum wire_status encoded_unpack(const struct encoded_list *list, uint8_t *bytes, size_t size,
                                struct wire_budget *budget, ProtobufCMessage **message);

/* The items of such a member's list. */
struct encoded encoded_items(const struct encoded_list *list, const ProtobufCMessage *member);

/* These move on. They return false at the end, and the second also for what is no field. */
bool encoded_next_item(struct encoded *items, struct encoded *item);
bool encoded_next_field(struct encoded *message, struct encoded_field *field);

static inline size_t encoded_size(struct encoded bytes)
{
    return (size_t)(bytes.end - bytes.at);
}

/* Writes a varint, and returns its end. */
uint8_t *encoded_put_number(uint8_t *bytes, uint64_t number);
