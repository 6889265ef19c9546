/* The conventions by which fields get their forms and names. */
#include "broker/gateway/mcp/forms.h"

#include "proto/schema/schema.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#define DURATION_ENDING "_ns"

/* Besides every address. */
static const char hex_fields[] =
    "Register.value PeripheralRegister.value Stack.top PartRegister.value PartRegister.read_only "
    "PartRegister.clear_on_read PartRegister.write_1_to_clear PartRegister.self_clearing";

static bool ends_in(const char *name, const char *ending)
{
    size_t length = strlen(name);
    return length >= strlen(ending) && strcmp(name + length - strlen(ending), ending) == 0;
}

bool mcp_field_is_among(const char *list, const ProtobufCMessageDescriptor *message,
                        const ProtobufCFieldDescriptor *field)
{
    char name[2 * sizeof(struct mcp_name)];
    snprintf(name, sizeof(name), "%s.%s", message->short_name, field->name);
    return mcp_words_have(list, name);
}

enum mcp_form mcp_form_of(const ProtobufCMessageDescriptor *message,
                          const ProtobufCFieldDescriptor *field)
{
    if (field->type == PROTOBUF_C_TYPE_BYTES) {
        return MCP_FORM_BYTES;
    }
    if (field->type == PROTOBUF_C_TYPE_UINT64 && ends_in(field->name, DURATION_ENDING)) {
        return MCP_FORM_DURATION;
    }
    bool is_hex =
        field->type == PROTOBUF_C_TYPE_UINT32 &&
        (ends_in(field->name, "address") || mcp_field_is_among(hex_fields, message, field));
    return is_hex ? MCP_FORM_HEX : MCP_FORM_PLAIN;
}

struct mcp_name mcp_form_name(const ProtobufCMessageDescriptor *message,
                              const ProtobufCFieldDescriptor *field)
{
    struct mcp_name name;
    enum mcp_form form = mcp_form_of(message, field);
    if (form == MCP_FORM_BYTES && strcmp(field->name, "data") == 0) {
        return (struct mcp_name){"hex"};
    }
    size_t length = strlen(field->name) - (form == MCP_FORM_DURATION ? strlen(DURATION_ENDING) : 0);
    snprintf(name.text, sizeof(name.text), "%.*s%s", (int)length, field->name,
             form == MCP_FORM_BYTES ? "_hex" : "");
    return name;
}

struct mcp_target mcp_target_of(const struct mcp_step *step, const struct mcp_argument *argument)
{
    struct mcp_target target = {.message = schema_verb_named(step->verb)->request};
    if (argument->in != NULL) {
        target.message =
            protobuf_c_message_descriptor_get_field_by_name(target.message, argument->in)
                ->descriptor;
    }
    target.root = target.message;
    const char *field = argument->field;
    const char *dot = field != NULL ? strchr(field, '.') : NULL;
    if (dot != NULL) {
        struct mcp_name outer;
        snprintf(outer.text, sizeof(outer.text), "%.*s", (int)(dot - field), field);
        target.outer = protobuf_c_message_descriptor_get_field_by_name(target.message, outer.text);
        assert(target.outer != NULL);
        target.message = target.outer->descriptor;
        field = dot + 1;
    }
    if (field != NULL) {
        target.field = protobuf_c_message_descriptor_get_field_by_name(target.message, field);
        assert(target.field != NULL);
        target.name = mcp_form_name(target.message, target.field);
    }
    if (argument->name != NULL) {
        snprintf(target.name.text, sizeof(target.name.text), "%s", argument->name);
    }
    return target;
}
