/* How a field looks to a model, where that is not protobuf's JSON. It follows from the field's name
 * and type, so a new field needs no code. */
#pragma once

#include "broker/gateway/mcp/tools.h"

enum mcp_form {
    MCP_FORM_PLAIN,
    MCP_FORM_DURATION, /* the argument for "delay_ns" is "delay": "5ms" */
    MCP_FORM_HEX,      /* an address or a register's bits: "0x20000000" */
    MCP_FORM_BYTES,    /* "data" is "hex": "de ad" */
};

enum mcp_form mcp_form_of(const ProtobufCMessageDescriptor *message,
                          const ProtobufCFieldDescriptor *field);

struct mcp_name {
    char text[64];
};

/* The field's name as an argument. */
struct mcp_name mcp_form_name(const ProtobufCMessageDescriptor *message,
                              const ProtobufCFieldDescriptor *field);

/* Whether a list of "Message.field", with spaces, has the field. */
bool mcp_field_is_among(const char *list, const ProtobufCMessageDescriptor *message,
                        const ProtobufCFieldDescriptor *field);

/* Where a tool's argument goes in its verb's request. */
struct mcp_target {
    const ProtobufCMessageDescriptor *root; /* the request, or the message that `in` names */
    const ProtobufCFieldDescriptor *outer;  /* NULL for one of the root's own fields */
    const ProtobufCMessageDescriptor *message;
    const ProtobufCFieldDescriptor *field; /* of `message`; NULL if the argument has none */
    struct mcp_name name;
};

struct mcp_target mcp_target_of(const struct mcp_step *step, const struct mcp_argument *argument);
