#include "proto/wire/utf8.h"

#include "proto/wire/fields.h"

#include <stdlib.h>
#include <string.h>

static const char replacement[] = "\xef\xbf\xbd";

/* The length of the character that starts here, or 0 if none does. */
static size_t character_length(const uint8_t *bytes, size_t size)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0x80) {
        return bytes[0] != 0;
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) {
        return 0;
    }
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (length > size) {
        return 0;
    }
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

/* How many of the bytes, from the first, are whole characters. */
static size_t valid_prefix(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    while (at < size) {
        size_t length = character_length(bytes + at, size - at);
        if (length == 0) {
            break;
        }
        at += length;
    }
    return at;
}

bool utf8_is_valid(const char *text)
{
    size_t size = strlen(text);
    return valid_prefix((const uint8_t *)text, size) == size;
}

void utf8_mend_bytes(uint8_t *bytes, size_t size)
{
    size_t at = valid_prefix(bytes, size);
    while (at < size) {
        bytes[at] = '?';
        at += valid_prefix(bytes + at, size - at);
    }
}

void utf8_mend(char *text)
{
    utf8_mend_bytes((uint8_t *)text, strlen(text));
}

/* NOLINTNEXTLINE(misc-no-recursion): no message contains itself, so the schema bounds the depth */
void utf8_mend_message(ProtobufCMessage *message)
{
    uint8_t *base = (uint8_t *)message;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_MESSAGE) {
            continue;
        }
        void **values = (void **)(base + field->offset);
        size_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(size_t *)(base + field->quantifier_offset);
            values = *(void ***)values;
        } else if (field_is_in_oneof(field)) {
            count = field_oneof_member(message, field) == field;
        }
        for (size_t j = 0; j < count && values[j] != NULL; j++) {
            if (field->type == PROTOBUF_C_TYPE_STRING) {
                utf8_mend(values[j]);
            } else {
                utf8_mend_message(values[j]);
            }
        }
    }
}

char *utf8_from_bytes(const uint8_t *bytes, size_t size, bool *exact)
{
    size_t valid = valid_prefix(bytes, size);
    *exact = valid == size;
    char *text = malloc(valid + (size - valid) * strlen(replacement) + 1);
    if (text == NULL) {
        return NULL;
    }
    char *end = text;
    size_t at = 0;
    while (at < size) {
        end = mempcpy(end, bytes + at, valid);
        at += valid;
        if (at < size) {
            end = stpcpy(end, replacement);
            at++;
            valid = valid_prefix(bytes + at, size - at);
        }
    }
    *end = '\0';
    return text;
}
