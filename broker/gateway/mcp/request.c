/* Turning the forms of a tool's arguments into protobuf's JSON. */
#include "broker/gateway/mcp/request.h"

#include "broker/gateway/mcp/forms.h"
#include "proto/schema/schema.h"
#include "proto/wire/base64.h"
#include "proto/wire/digits.h"
#include "proto/wire/duration.h"
#include "proto/wire/fields.h"
#include "proto/wire/json.h"
#include "proto/wire/nearest.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Where a value is, for an error: "stimuli[1].delay". */
struct place {
    char text[256];
    struct mcp_problem *problem;
};

static json_t *convert_duration(const json_t *value, const struct place *place)
{
    uint64_t ns = 0;
    const char *mistake = "it must be a text with a unit";
    if (json_is_string(value)) {
        mistake = duration_parse(json_string_value(value), &ns);
    } else if (json_is_integer(value) && json_integer_value(value) == 0) {
        mistake = NULL;
    }
    if (mistake != NULL) {
        mcp_problem(place->problem, "%s: expected a duration such as \"500ms\" or \"2s\", but %s",
                    place->text, mistake);
        return NULL;
    }
    return json_sprintf("%" PRIu64, ns);
}

static json_t *convert_bytes(const json_t *value, const struct place *place)
{
    uint8_t *bytes = malloc(json_string_length(value) + 1);
    size_t size = 0;
    char *text = NULL;
    if (bytes != NULL && json_is_string(value) &&
        digits_to_bytes(json_string_value(value), bytes, &size)) {
        text = base64_encode(bytes, size);
    } else {
        mcp_problem(place->problem, "%s: expected pairs of hexadecimal digits: \"de ad be ef\"",
                    place->text);
    }
    json_t *converted = json_string(text);
    free(text);
    free(bytes);
    return converted;
}

/* A variable's value is text, which a model may well write as a number. It gets all 17 digits only
 * if it needs them, so that 0.1 stays as it was typed. */
static json_t *convert_text(json_t *value)
{
    if (!json_is_number(value) && !json_is_boolean(value)) {
        return json_deep_copy(value);
    }
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    if (text != NULL && json_is_real(value) && strtod(text, NULL) != json_real_value(value)) {
        free(text);
        text = json_dumps(value, JSON_ENCODE_ANY);
    }
    json_t *converted = json_string(text);
    free(text);
    return converted;
}

static bool refuse_member(const ProtobufCMessageDescriptor *message, const char *name,
                          const struct place *place)
{
    struct choices choices = {.nearest.word = name};
    struct mcp_name *names = calloc(message->n_fields + 1, sizeof(names[0]));
    for (unsigned i = 0; names != NULL && i < message->n_fields; i++) {
        names[i] = mcp_form_name(message, &message->fields[i]);
        choices_add(&choices, names[i].text);
    }
    mcp_problem(place->problem, "%s: unknown field; %s", place->text,
                choices_advice(&choices, "the fields"));
    free(names);
    return false;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than the schema, where no message contains itself. */

static json_t *convert_field(const ProtobufCMessageDescriptor *message,
                             const ProtobufCFieldDescriptor *field, json_t *value,
                             const struct place *place);

static bool convert_member(const ProtobufCMessageDescriptor *message, const char *name,
                           json_t *value, json_t *converted, const struct place *outer)
{
    struct place place = {.problem = outer->problem};
    snprintf(place.text, sizeof(place.text), "%.160s.%.64s", outer->text, name);
    for (unsigned i = 0; i < message->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->fields[i];
        if (strcmp(mcp_form_name(message, field).text, name) == 0) {
            return json_object_set_new(converted, field->name,
                                       convert_field(message, field, value, &place)) == 0;
        }
        if (strcmp(field->name, name) == 0) { /* as docs/verbs.md has it */
            return json_object_set(converted, name, value) == 0;
        }
    }
    return refuse_member(message, name, &place);
}

static json_t *convert_message(const ProtobufCMessageDescriptor *message, json_t *value,
                               const struct place *place)
{
    json_t *converted = json_object();
    const char *name;
    json_t *member;
    json_object_foreach(value, name, member)
    {
        bool is_blank =
            json_is_null(member) || (json_is_string(member) && json_string_length(member) == 0);
        if (!is_blank && !convert_member(message, name, member, converted, place)) {
            json_decref(converted);
            return NULL;
        }
    }
    return converted;
}

/* What has the wrong type is left for wire_json_read to refuse. */
static json_t *convert_one(const ProtobufCMessageDescriptor *message,
                           const ProtobufCFieldDescriptor *field, json_t *value,
                           const struct place *place)
{
    enum mcp_form form = mcp_form_of(message, field);
    if (form == MCP_FORM_DURATION) {
        return convert_duration(value, place);
    }
    if (form == MCP_FORM_BYTES) {
        return convert_bytes(value, place);
    }
    if (field->type == PROTOBUF_C_TYPE_MESSAGE && !field_is_map(field) && json_is_object(value)) {
        return convert_message(field->descriptor, value, place);
    }
    return field->type == PROTOBUF_C_TYPE_STRING ? convert_text(value) : json_deep_copy(value);
}

/* One value stands for a list of it. */
static json_t *convert_field(const ProtobufCMessageDescriptor *message,
                             const ProtobufCFieldDescriptor *field, json_t *value,
                             const struct place *place)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED || field_is_map(field)) {
        return convert_one(message, field, value, place);
    }
    json_t *list = json_array();
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    for (size_t i = 0; i < count; i++) {
        struct place element = {.problem = place->problem};
        snprintf(element.text, sizeof(element.text), "%.200s[%zu]", place->text, i);
        json_t *one = json_is_array(value) ? json_array_get(value, i) : value;
        if (json_array_append_new(list, convert_one(message, field, one, &element)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

/* NOLINTEND(misc-no-recursion) */

/* The message that an "outer.inner" argument stands for. The whole message will do too. */
static json_t *wrap(const struct mcp_target *target, json_t *value)
{
    if (json_is_object(value) && strcmp(target->name.text, target->outer->name) == 0) {
        return json_incref(value);
    }
    return json_pack("{sO}", mcp_form_name(target->message, target->field).text, value);
}

static json_t *wrap_each(const struct mcp_target *target, json_t *value)
{
    if (target->outer->label != PROTOBUF_C_LABEL_REPEATED || !json_is_array(value)) {
        return wrap(target, value);
    }
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_array_append_new(list, wrap(target, json_array_get(value, i)));
    }
    return list;
}

/* Returns a request that has only this argument, or NULL. */
static json_t *convert_argument(const ProtobufCMessageDescriptor *request,
                                const struct mcp_target *target, json_t *value,
                                struct mcp_problem *problem)
{
    struct place place = {.problem = problem};
    snprintf(place.text, sizeof(place.text), "%s", target->name.text);
    const ProtobufCFieldDescriptor *field = target->outer != NULL ? target->outer : target->field;
    json_t *whole = target->outer != NULL ? wrap_each(target, value) : json_incref(value);
    json_t *part = json_pack("{so}", field->name, convert_field(request, field, whole, &place));
    json_decref(whole);
    if (part == NULL) {
        return NULL;
    }
    struct wire_json_error error;
    ProtobufCMessage *message = wire_json_read(request, part, &error);
    if (message == NULL) {
        /* The error starts with the field's path, where the model knows the argument's name. */
        const char *rest = error.message + strcspn(error.message, target->outer ? ":" : ".[:");
        bool is_hex = mcp_form_of(target->message, target->field) == MCP_FORM_HEX;
        mcp_problem(problem, "%s%s%s", target->name.text, rest,
                    is_hex ? ", such as \"0x20000000\"; read_variables gives a variable's" : "");
        json_decref(part);
        return NULL;
    }
    protobuf_c_message_free_unpacked(message, NULL);
    return part;
}

static bool is_word(const json_t *value, const char *word)
{
    const json_t *one = json_array_size(value) == 1 ? json_array_get(value, 0) : value;
    return word != NULL && json_is_string(one) && strcasecmp(json_string_value(one), word) == 0;
}

static void bound_number(json_t *request, const struct mcp_argument *argument)
{
    uint64_t number = mcp_number_in(request, argument->field);
    number = number == 0 ? argument->preset : number;
    number = number > argument->most ? argument->most : number;
    json_object_set_new(request, argument->field, json_integer((json_int_t)number));
}

static bool has_only_texts(const json_t *value, bool may_be_list)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!json_is_string(json_array_get(value, i))) {
            return false;
        }
    }
    return json_is_string(value) || (may_be_list && json_is_array(value));
}

static bool add_argument(json_t *request, const struct mcp_step *step,
                         const struct mcp_argument *argument, const json_t *arguments,
                         struct mcp_problem *problem)
{
    struct mcp_target target = mcp_target_of(step, argument);
    json_t *value = json_object_get(arguments, target.name.text);
    if (value == NULL && argument->need != MCP_OPTIONAL) {
        bool has_help = argument->help != NULL && argument->help[0] != '\0';
        return mcp_problem(problem, "`%s` is missing%s%s", target.name.text, has_help ? ". " : "",
                           has_help ? argument->help : "");
    }
    if (value != NULL && target.field == NULL && !has_only_texts(value, argument->is_list)) {
        return mcp_problem(problem, "%s: expected %s", target.name.text,
                           argument->is_list ? "a list of strings" : "a string");
    }
    if (value != NULL && target.field != NULL && !is_word(value, argument->blank)) {
        json_t *part = convert_argument(target.root, &target, value, problem);
        if (argument->in != NULL) {
            part = json_pack("{so}", argument->in, part);
        }
        int failed = json_object_update_recursive(request, part);
        json_decref(part);
        if (failed != 0) {
            return false;
        }
    }
    if (argument->most != 0) {
        bound_number(request, argument);
    }
    return true;
}

json_t *mcp_step_request(const struct mcp_step *step, const json_t *arguments,
                         struct mcp_problem *problem)
{
    mcp_problem(problem, "out of memory"); /* unless something says otherwise */
    json_t *request = json_object();
    for (const struct mcp_argument *a = step->arguments; mcp_argument_exists(a); a++) {
        if (!add_argument(request, step, a, arguments, problem)) {
            json_decref(request);
            return NULL;
        }
    }
    return request;
}
