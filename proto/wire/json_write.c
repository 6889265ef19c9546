/* The JSON mapping, from a message to JSON. Every function returns a new value, or NULL without
 * memory. */
#include "proto/wire/base64.h"
#include "proto/wire/fields.h"
#include "proto/wire/json.h"
#include "proto/wire/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): no deeper than the schema, where no message contains itself. */

/* Takes over `text`, which may be NULL. */
static json_t *string_from(char *text)
{
    json_t *json = json_string_nocheck(text);
    free(text);
    return json;
}

static json_t *write_text(const char *text)
{
    if (text == NULL) {
        return json_string("");
    }
    bool exact;
    return string_from(utf8_from_bytes((const uint8_t *)text, strlen(text), &exact));
}

static json_t *write_real(double value)
{
    if (isnan(value)) {
        return json_string("NaN");
    }
    if (isinf(value)) {
        return json_string(value > 0 ? "Infinity" : "-Infinity");
    }
    return json_real(value);
}

/* A value that only a later schema names is written as its number. */
static json_t *write_enum(const ProtobufCEnumDescriptor *descriptor, int number)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(descriptor, number);
    return value != NULL ? json_string(value->name) : json_integer(number);
}

static json_t *write_value(const ProtobufCFieldDescriptor *field, const void *value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32:
        return json_integer(*(const int32_t *)value);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return json_integer(*(const uint32_t *)value);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return json_sprintf("%" PRId64, *(const int64_t *)value);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return json_sprintf("%" PRIu64, *(const uint64_t *)value);
    case PROTOBUF_C_TYPE_FLOAT:
        return write_real(*(const float *)value);
    case PROTOBUF_C_TYPE_DOUBLE:
        return write_real(*(const double *)value);
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(*(const protobuf_c_boolean *)value);
    case PROTOBUF_C_TYPE_ENUM:
        return write_enum(field->descriptor, *(const int *)value);
    case PROTOBUF_C_TYPE_STRING:
        return write_text(*(char *const *)value);
    case PROTOBUF_C_TYPE_BYTES: {
        const ProtobufCBinaryData *bytes = value;
        return string_from(base64_encode(bytes->data, bytes->len));
    }
    case PROTOBUF_C_TYPE_MESSAGE: {
        /* Only a map's value can be absent here. */
        const ProtobufCMessage *message = *(ProtobufCMessage *const *)value;
        return message != NULL ? wire_json_write(message) : json_object();
    }
    }
    return NULL;
}

static json_t *write_list(const ProtobufCFieldDescriptor *field, const char *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *element = write_value(field, values + i * field_value_size(field));
        if (json_array_append_new(array, element) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

/* Keys that are numbers or booleans are spelled out in a string. */
static json_t *write_key(const ProtobufCFieldDescriptor *field, const void *value)
{
    json_t *key = write_value(field, value);
    if (key == NULL || json_is_string(key)) {
        return key;
    }
    json_t *text = json_is_boolean(key)
                       ? json_string(json_is_true(key) ? "true" : "false")
                       : json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(key));
    json_decref(key);
    return text;
}

static json_t *write_map(ProtobufCMessage *const *entries, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        const ProtobufCFieldDescriptor *fields = entries[i]->descriptor->fields;
        const char *entry = (const char *)entries[i];
        json_t *key = write_key(&fields[0], entry + fields[0].offset);
        json_t *value = write_value(&fields[1], entry + fields[1].offset);
        int status = json_object_set_new(object, json_string_value(key), value);
        json_decref(key);
        if (status != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

static json_t *write_field(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    const void *member = (const char *)message + field->offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        return write_value(field, member);
    }
    const size_t *count = (const void *)((const char *)message + field->quantifier_offset);
    const void *values = *(void *const *)member;
    return field_is_map(field) ? write_map(values, *count) : write_list(field, values, *count);
}

json_t *wire_json_write(const ProtobufCMessage *message)
{
    json_t *object = json_object();
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field_is_set(message, field) &&
            json_object_set_new(object, field->name, write_field(message, field)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

/* NOLINTEND(misc-no-recursion) */
