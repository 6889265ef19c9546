/* The list is cut out of the frame, and rides on the decoded member as a field that the schema does
 * not know: each item after its length. It has the list's number, as no such field of a frame can.
 */
#include "broker/server/many/encoded.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/wire/fields.h"

enum {
    /* Beyond these the rest is left to the decoder, whose budget bounds its time. */
    FRAME_MAX_FIELDS = 16,
    MEMBER_MAX_OTHER_FIELDS = 32768,

    DIGIT_BITS = 7,
    MORE_DIGITS = 1 << DIGIT_BITS,
    NUMBER_BITS = 64,
};

/* Clears `*is_shortest` if the number has needless bytes or bits. */
static inline bool read_number(struct encoded *bytes, uint64_t *number, bool *is_shortest)
{
    *number = 0;
    for (unsigned shift = 0; bytes->at != bytes->end && shift < NUMBER_BITS; shift += DIGIT_BITS) {
        uint64_t digit = *bytes->at++;
        *number |= digit % MORE_DIGITS << shift;
        if (digit < MORE_DIGITS) {
            *is_shortest &= (digit != 0 || shift == 0) && *number >> shift == digit;
            return true;
        }
    }
    return false;
}

uint8_t *encoded_put_number(uint8_t *bytes, uint64_t number)
{
    for (; number >= MORE_DIGITS; number >>= DIGIT_BITS) {
        *bytes++ = (uint8_t)(number % MORE_DIGITS + MORE_DIGITS);
    }
    *bytes = (uint8_t)number;
    return bytes + 1;
}

/* In all of `size` bytes, which must be enough. */
static void put_padded_number(uint8_t *bytes, size_t size, uint64_t number)
{
    for (size_t i = 0; i < size; i++, number >>= DIGIT_BITS) {
        bytes[i] = (uint8_t)(number % MORE_DIGITS + (i + 1 < size ? MORE_DIGITS : 0));
    }
}

bool encoded_next_field(struct encoded *message, struct encoded_field *field)
{
    struct encoded rest = *message;
    uint64_t tag;
    field->is_shortest = true;
    if (!read_number(&rest, &tag, &field->is_shortest)) {
        return false;
    }
    field->number = tag >> ENCODED_TYPE_BITS;
    field->type = (ProtobufCWireType)(tag % (1 << ENCODED_TYPE_BITS));
    field->start = message->at;
    field->after_tag = rest.at;
    uint64_t size = field->type == PROTOBUF_C_WIRE_TYPE_64BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    bool has_length = field->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    field->value = 0;
    if (has_length || field->type == PROTOBUF_C_WIRE_TYPE_VARINT) {
        if (!read_number(&rest, &field->value, &field->is_shortest)) {
            return false;
        }
        size = has_length ? field->value : 0;
    }
    if (size > encoded_size(rest)) {
        return false;
    }
    field->body = (struct encoded){rest.at, rest.at + size};
    message->at = field->body.end;
    return true;
}

static bool is_message_in(const struct encoded_field *field, unsigned number)
{
    return field->number == number && field->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

static bool find_member(const struct encoded_list *list, struct encoded frame,
                        struct encoded_field *member)
{
    for (unsigned i = 0; i < FRAME_MAX_FIELDS && encoded_next_field(&frame, member); i++) {
        if (is_message_in(member, list->member_field)) {
            return true;
        }
    }
    return false;
}

/* Moves the items out of the member, and closes the gaps. Returns its new end. */
static uint8_t *cut_items(const struct encoded_list *list, struct encoded member,
                          ProtobufCBinaryData *items)
{
    uint8_t *end = member.at;
    unsigned item_count = 0;
    unsigned others = 0;
    struct encoded_field field;
    while (others < MEMBER_MAX_OTHER_FIELDS && encoded_next_field(&member, &field)) {
        if (!is_message_in(&field, list->list_field)) {
            size_t size = (size_t)(member.at - field.start);
            end = (uint8_t *)memmove(end, field.start, size) + size;
            others++;
            continue;
        }
        size_t size = (size_t)(member.at - field.after_tag);
        memcpy(items->data + items->len, field.after_tag, size);
        items->len += size;
        if (++item_count > list->max_items) {
            return end;
        }
    }
    return (uint8_t *)memmove(end, member.at, encoded_size(member)) + encoded_size(member);
}

/* Returns the frame's new end. */
static uint8_t *shorten_frame(const struct encoded_list *list, const struct encoded_field *member,
                              const uint8_t *frame_end, ProtobufCBinaryData *items)
{
    uint8_t *end = cut_items(list, member->body, items);
    put_padded_number(member->after_tag, (size_t)(member->body.at - member->after_tag),
                      (uint64_t)(end - member->body.at));
    size_t rest_bytes = (size_t)(frame_end - member->body.end);
    return (uint8_t *)memmove(end, member->body.end, rest_bytes) + rest_bytes;
}

/* Takes over the items. A later member of the same oneof may have replaced theirs. */
static bool attach(const struct encoded_list *list, ProtobufCMessage *message,
                   ProtobufCBinaryData items)
{
    if (items.len == 0 || !field_is_set(message, protobuf_c_message_descriptor_get_field(
                                                     list->type, list->member_field))) {
        free(items.data);
        return true;
    }
    ProtobufCMessage *member = (ProtobufCMessage *)message_member(message, list->member_field);
    ProtobufCMessageUnknownField *fields =
        reallocarray(member->unknown_fields, member->n_unknown_fields + 1, sizeof(*fields));
    if (fields == NULL) {
        free(items.data);
        return false;
    }
    member->unknown_fields = fields;
    fields[member->n_unknown_fields++] = (ProtobufCMessageUnknownField){
        .tag = list->list_field, .len = items.len, .data = items.data};
    return true;
}

enum wire_status encoded_unpack(const struct encoded_list *list, uint8_t *bytes, size_t size,
                                struct wire_budget *budget, ProtobufCMessage **message)
{
    struct encoded_field member;
    if (!find_member(list, (struct encoded){bytes, bytes + size}, &member)) {
        return wire_unpack_within(list->type, bytes, size, budget, message);
    }
    ProtobufCBinaryData items = {.data = malloc(size)};
    if (items.data == NULL) {
        return WIRE_FAILED;
    }
    const uint8_t *end = shorten_frame(list, &member, bytes + size, &items);
    budget->spare_bytes = MAX(budget->spare_bytes, list->spare_bytes);
    enum wire_status status =
        wire_unpack_within(list->type, bytes, (size_t)(end - bytes), budget, message);
    budget->used_bytes += items.len;
    if (status != WIRE_OK) {
        free(items.data);
    } else if (!attach(list, *message, items)) {
        wire_free(*message);
        *message = NULL;
        errno = ENOMEM;
        status = WIRE_FAILED;
    }
    return status;
}

struct encoded encoded_items(const struct encoded_list *list, const ProtobufCMessage *member)
{
    unsigned count = member->n_unknown_fields;
    if (count == 0 || member->unknown_fields[count - 1].tag != list->list_field) {
        return (struct encoded){.at = NULL};
    }
    const ProtobufCMessageUnknownField *items = &member->unknown_fields[count - 1];
    return (struct encoded){items->data, items->data + items->len};
}

bool encoded_next_item(struct encoded *items, struct encoded *item)
{
    uint64_t size;
    bool is_shortest = true;
    if (!read_number(items, &size, &is_shortest)) {
        return false;
    }
    *item = (struct encoded){items->at, items->at + size};
    items->at = item->end;
    return true;
}
