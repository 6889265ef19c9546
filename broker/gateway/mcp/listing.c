/* From the table of tools and the verbs' JSON Schemas to the tools' own. */
#include "broker/gateway/mcp/listing.h"

#include "broker/gateway/mcp/firmware.h"
#include "broker/gateway/mcp/forms.h"
#include "proto/schema/schema.h"
#include "proto/wire/fields.h"

static json_t *of_type(const char *type)
{
    return json_pack("{ss}", "type", type);
}

static json_t *list_of(json_t *items)
{
    return json_pack("{ss so}", "type", "array", "items", items);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than the schema, where no message contains itself. */

static void apply_forms(json_t *schema, const ProtobufCMessageDescriptor *message);

/* Changes a field's schema into that of its form. */
static void apply_form(json_t *schema, const ProtobufCMessageDescriptor *message,
                       const ProtobufCFieldDescriptor *field)
{
    if (field_is_map(field)) {
        return;
    }
    json_t *one =
        field->label == PROTOBUF_C_LABEL_REPEATED ? json_object_get(schema, "items") : schema;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        apply_forms(one, field->descriptor);
    } else if (mcp_form_of(message, field) != MCP_FORM_PLAIN) {
        json_object_del(one, "contentEncoding");
        json_object_set_new(one, "type", json_string("string"));
    }
}

static void apply_forms(json_t *schema, const ProtobufCMessageDescriptor *message)
{
    json_t *properties = json_object();
    for (unsigned i = 0; i < message->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->fields[i];
        json_t *property = json_object_get(json_object_get(schema, "properties"), field->name);
        apply_form(property, message, field);
        json_object_set(properties, mcp_form_name(message, field).text, property);
    }
    json_object_set_new(schema, "properties", properties);
    json_object_del(schema, "additionalProperties"); /* request.c says so better */
}

/* NOLINTEND(misc-no-recursion) */

static json_t *field_schema(const struct mcp_target *target, const struct mcp_argument *argument)
{
    enum mcp_detail detail = argument->detail;
    if (target->field == NULL || argument->counts_from_0) {
        return argument->is_list ? list_of(of_type("string")) : of_type("string");
    }
    if (detail == MCP_OPAQUE) {
        json_t *one = of_type("object");
        return target->field->label == PROTOBUF_C_LABEL_REPEATED ? list_of(one) : one;
    }
    const struct schema_options options = {
        .for_tools = true,
        .without_descriptions = detail == MCP_TERSE,
        .only = (const char *const[]){target->field->name, NULL},
    };
    json_t *whole = schema_json_schema(target->message, &options);
    json_t *schema =
        json_incref(json_object_get(json_object_get(whole, "properties"), target->field->name));
    json_decref(whole);
    apply_form(schema, target->message, target->field);
    bool in_list = target->outer != NULL && target->outer->label == PROTOBUF_C_LABEL_REPEATED;
    if (in_list) {
        json_object_del(schema, "description");
    }
    return in_list ? list_of(schema) : schema;
}

static void add_arguments(const struct mcp_step *step, enum mcp_transport transport,
                          json_t *properties, json_t *required)
{
    for (const struct mcp_argument *a = step->arguments; mcp_argument_exists(a); a++) {
        struct mcp_target target = mcp_target_of(step, a);
        if (json_object_get(properties, target.name.text) != NULL) {
            continue;
        }
        json_t *schema = field_schema(&target, a);
        if (a->help != NULL && a->help[0] == '\0') {
            json_object_del(schema, "description");
        } else if (a->help != NULL) {
            json_object_set_new(schema, "description", json_string(a->help));
        }
        json_object_set_new(properties, target.name.text, schema);
        if (a->need == MCP_REQUIRED) {
            json_array_append_new(required, json_string(target.name.text));
        }
        if (step->takes_firmware && a == step->arguments) {
            mcp_firmware_describe(properties, transport, step->prepare == NULL);
        }
    }
}

json_t *mcp_input_schema(const struct mcp_tool *tool, enum mcp_transport transport)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    if (tool->session != MCP_NO_SESSION) {
        json_object_set_new(properties, "session", of_type("string"));
    }
    if (tool->session == MCP_NEEDS_SESSION) {
        json_array_append_new(required, json_string("session"));
    }
    for (const struct mcp_step *step = tool->steps; step->verb != NULL; step++) {
        add_arguments(step, transport, properties, required);
    }
    json_t *schema = json_pack("{ss so}", "type", "object", "properties", properties);
    if (json_array_size(required) > 0) {
        json_object_set(schema, "required", required);
    }
    json_decref(required);
    return schema;
}

static json_t *annotations_of(const struct mcp_tool *tool)
{
    if (tool->effect == MCP_READS) {
        return json_pack("{sb sb}", "readOnlyHint", true, "openWorldHint", false);
    }
    return json_pack("{sb sb sb}", "readOnlyHint", false, "destructiveHint",
                     tool->effect == MCP_DESTROYS, "openWorldHint", false);
}

json_t *mcp_list_tools(enum mcp_transport transport)
{
    json_t *list = json_array();
    for (const struct mcp_tool *tool = mcp_tools; tool->name != NULL; tool++) {
        if (mcp_tool_is_offered(tool, transport)) {
            json_array_append_new(list, json_pack("{ss ss so so}", "name", tool->name,
                                                  "description", tool->description, "inputSchema",
                                                  mcp_input_schema(tool, transport), "annotations",
                                                  annotations_of(tool)));
        }
    }
    return list;
}
