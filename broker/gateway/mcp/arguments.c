/* Mending and checking a tool's arguments. */
#include "broker/gateway/mcp/arguments.h"

#include "broker/gateway/mcp/firmware.h"
#include "broker/gateway/mcp/forms.h"
#include "broker/gateway/mcp/listing.h"
#include "proto/wire/json.h"
#include "proto/wire/nearest.h"

#include <string.h>

static bool is_blank_alone(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

/* So is an object whose members all are. */
static bool is_blank(json_t *value)
{
    const char *name;
    json_t *member;
    json_object_foreach(value, name, member)
    {
        if (!is_blank_alone(member)) {
            return false;
        }
    }
    return json_is_object(value) || is_blank_alone(value);
}

/* Returns a new reference: to what JSON in a text spells, to the one item of a list where a text is
 * wanted, to null for the 0 that stands for a number's default, or else to the value itself. */
static json_t *mend(const json_t *schema, json_t *value)
{
    const char *type = json_string_value(json_object_get(schema, "type"));
    if (type == NULL) {
        return json_incref(value);
    }
    if (strcmp(type, "string") == 0 && json_array_size(value) == 1) {
        return json_incref(json_array_get(value, 0));
    }
    if (strcmp(type, "integer") == 0 && json_is_number(value) && json_number_value(value) == 0) {
        return json_null();
    }
    const char *text = json_string_value(value);
    if (text != NULL && strcmp(type, "boolean") == 0 &&
        (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)) {
        return json_boolean(strcasecmp(text, "true") == 0);
    }
    json_t *spelt = NULL;
    if (text != NULL && mcp_words_have("array object", type) && (*text == '[' || *text == '{')) {
        struct wire_json_error ignored;
        spelt = wire_json_load(text, json_string_length(value), &ignored);
    }
    return spelt != NULL ? spelt : json_incref(value);
}

/* Returns a new object, or NULL without memory. */
static json_t *mend_all(const json_t *properties, json_t *given)
{
    json_t *arguments = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(given, name, value)
    {
        json_t *mended = mend(json_object_get(properties, name), value);
        if (is_blank(mended)) {
            json_decref(mended);
        } else if (json_object_set_new(arguments, name, mended) != 0) {
            json_decref(arguments);
            return NULL;
        }
    }
    return arguments;
}

bool mcp_any_is_given(const json_t *arguments, const char *names)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)arguments, name, value)
    {
        if (mcp_words_have(names, name)) {
            return true;
        }
    }
    return false;
}

bool mcp_step_is_taken(const struct mcp_step *step, const json_t *arguments)
{
    return (step->when == NULL || mcp_any_is_given(arguments, step->when)) &&
           !mcp_any_is_given(arguments, step->unless);
}

static bool step_has(const struct mcp_step *step, const char *name)
{
    for (const struct mcp_argument *a = step->arguments; mcp_argument_exists(a); a++) {
        if (strcmp(mcp_target_of(step, a).name.text, name) == 0) {
            return true;
        }
    }
    return false;
}

/* An argument that no step takes would be ignored in silence. */
static bool check_is_used(const struct mcp_tool *tool, const json_t *arguments, const char *name,
                          struct mcp_problem *problem)
{
    const struct mcp_step *skipped = NULL;
    for (const struct mcp_step *step = tool->steps; step->verb != NULL; step++) {
        if (step_has(step, name) && mcp_step_is_taken(step, arguments)) {
            return true;
        }
        skipped = step_has(step, name) ? step : skipped;
    }
    if (skipped == NULL) {
        return true;
    }
    bool is_barred = mcp_any_is_given(arguments, skipped->unless);
    return mcp_problem(problem, "`%s` %s `%s`", name, is_barred ? "cannot be given with" : "needs",
                       is_barred ? skipped->unless : skipped->when);
}

static bool check_is_known(json_t *properties, const char *name, struct mcp_problem *problem)
{
    if (json_object_get(properties, name) != NULL) {
        return true;
    }
    struct choices choices = {.nearest.word = name};
    const char *known;
    json_t *schema;
    json_object_foreach(properties, known, schema)
    {
        choices_add(&choices, known);
    }
    return mcp_problem(problem, "unknown argument '%.64s'; %s", name,
                       json_object_size(properties) > 0 ? choices_advice(&choices, "the arguments")
                                                        : "this tool takes none");
}

static bool check_session(const struct mcp_tool *tool, const json_t *arguments,
                          struct mcp_problem *problem)
{
    const json_t *session = json_object_get(arguments, "session");
    bool is_right = session != NULL ? json_is_string(session) : tool->session != MCP_NEEDS_SESSION;
    return is_right || mcp_problem(problem, "give `session`: the text that run_firmware or fork "
                                            "returned, or an id from list_sessions");
}

static bool check_has_work(const struct mcp_tool *tool, const json_t *arguments,
                           struct mcp_problem *problem)
{
    struct mcp_problem names = {""};
    for (const struct mcp_step *step = tool->steps; step->verb != NULL; step++) {
        if (mcp_step_is_taken(step, arguments)) {
            return true;
        }
        mcp_problem(&names, "%s %s", names.text, step->when != NULL ? step->when : "");
    }
    return tool->mints_upload || mcp_problem(problem, "give one of:%s", names.text);
}

static bool check(const struct mcp_tool *tool, enum mcp_transport transport, json_t *properties,
                  json_t *arguments, struct mcp_problem *problem)
{
    bool ok = !tool->steps[0].takes_firmware || mcp_firmware_check(arguments, transport, problem);
    const char *name;
    json_t *value;
    json_object_foreach(arguments, name, value)
    {
        ok = ok && check_is_known(properties, name, problem) &&
             check_is_used(tool, arguments, name, problem);
    }
    return ok && check_session(tool, arguments, problem) &&
           check_has_work(tool, arguments, problem);
}

json_t *mcp_arguments_read(const struct mcp_tool *tool, enum mcp_transport transport, json_t *given,
                           struct mcp_problem *problem)
{
    json_t *schema = mcp_input_schema(tool, transport);
    json_t *properties = json_object_get(schema, "properties");
    json_t *arguments = mend_all(properties, given);
    if (arguments == NULL) {
        mcp_problem(problem, "out of memory");
    } else if (!check(tool, transport, properties, arguments, problem)) {
        json_decref(arguments);
        arguments = NULL;
    }
    json_decref(schema);
    return arguments;
}
