/* Reading the steps that write to the console, or look at it. */
#include "broker/cli/scenario/escaping.h"
#include "broker/cli/scenario/matcher.h"
#include "broker/cli/scenario/step_reader.h"
#include "broker/cli/values.h"
#include "proto/wire/base64.h"

#include <stdlib.h>
#include <string.h>

/* What Wokwi gives a whole scenario by default. */
#define WAIT_SERIAL_TIMEOUT_NS (30 * NS_PER_S)

/* What is sent or looked for, and the key that says how it is written. */
struct content {
    const char *form;
    const struct node *node;
};

/* `form` is that of a step's own value. `keys` are the forms that it may name instead. */
static bool find_content(struct step_reader *reader, const char *form, const char *const *keys,
                         struct content *content)
{
    struct node_item item;
    if (!step_find_one(reader, keys, &item)) {
        return false;
    }
    bool has_own = reader->body->kind == NODE_TEXT || reader->body->kind == NODE_LIST;
    if (item.key != NULL && has_own) {
        return MISTAKE(reader->scenario, item.key, "%s has a value already, so it takes no '%s'",
                       reader->verb, item.key->text);
    }
    if (item.key == NULL && reader->body->kind == NODE_MAP) {
        return MISTAKE(reader->scenario, reader->key, "%s needs '%s' or '%s'", reader->verb,
                       keys[0], keys[1]);
    }
    *content = item.key != NULL ? (struct content){item.key->text, item.value}
                                : (struct content){form, reader->body};
    return true;
}

static bool read_byte_list(struct scenario *scenario, const struct node *list,
                           ProtobufCBinaryData *bytes)
{
    if (list->kind != NODE_LIST || list->count == 0) {
        return MISTAKE(scenario, list, "bytes are a list of numbers, such as [0x7e, 1, 255]");
    }
    bytes->data = scenario_keep(scenario, memory_take(list->count, 1));
    for (bytes->len = 0; bytes->len < list->count; bytes->len++) {
        uint64_t byte = 0;
        if (!reading_number(scenario, list->items[bytes->len].value, "a byte", UINT8_MAX, &byte)) {
            return false;
        }
        bytes->data[bytes->len] = (uint8_t)byte;
    }
    return true;
}

static bool read_hex(struct scenario *scenario, const struct node *node, ProtobufCBinaryData *bytes)
{
    struct borrowed_parser parser;
    bool ok = hex_parse(scalars_borrow(&parser, NULL), "hex", node->text, bytes);
    scenario_keep(scenario, bytes->data);
    return reading_give_back(&parser, ok, scenario, node);
}

static bool read_bytes(struct step_reader *reader, struct content content,
                       ProtobufCBinaryData *bytes)
{
    struct scenario *scenario = reader->scenario;
    if (strcmp(content.form, "bytes") == 0) {
        return read_byte_list(scenario, content.node, bytes);
    }
    if (strcmp(content.form, "hex") == 0) {
        return read_hex(scenario, content.node, bytes);
    }
    const char *text = "";
    bool is_line = strcmp(content.form, "line") == 0;
    bool is_blank_line = is_line && content.node->kind == NODE_TEXT && content.node->text[0] == 0;
    bool is_wokwi = reading_is_among(reader->verb, KEYS("wait-serial", "write-serial"));
    if (!is_blank_line && !(is_wokwi ? reading_text : reading_console_text)(scenario, content.node,
                                                                            reader->verb, &text)) {
        return false;
    }
    char *whole = memory_format("%s%s", text, is_line ? scenario->line_ending : "");
    *bytes = (ProtobufCBinaryData){strlen(whole), scenario_keep(scenario, whole)};
    return true;
}

static const char *quote(struct step_reader *reader, ProtobufCBinaryData bytes)
{
    return scenario_keep(reader->scenario, escaping_quote(bytes.data, bytes.len));
}

static bool add_input(struct step_reader *reader, ProtobufCBinaryData bytes)
{
    struct scenario *scenario = reader->scenario;
    const char *uart = NULL;
    const char *pace = NULL;
    if (!reading_text(scenario, reading_find(&reader->settings, "uart"), "uart", &uart) ||
        !reading_text(scenario, reading_find(&reader->settings, "pace"), "pace", &pace)) {
        return false;
    }
    char *data = memory_need(base64_encode(bytes.data, bytes.len));
    json_t *list = json_pack("[{s{ss?ss?ss}}]", "input", "uart", uart, "pace", pace, "data", data);
    free(data);
    struct borrowed_parser parser;
    bool ok = messages_add(scalars_borrow(&parser, NULL), &reader->step->stimuli, list, "send");
    return reading_give_back(&parser, ok, scenario, reader->key);
}

bool step_read_send(struct step_reader *reader)
{
    bool is_line = strcmp(reader->verb, "send-line") == 0;
    const char *form = reader->body->kind == NODE_LIST ? "bytes" : "text";
    struct content content = {form, reader->body};
    ProtobufCBinaryData bytes = {0, NULL};
    if (!step_check_settings(reader, is_line
                                         ? KEYS("text", "line", "uart", "pace")
                                         : KEYS("text", "line", "bytes", "hex", "uart", "pace")) ||
        !find_content(reader, form, KEYS("text", "line", "bytes", "hex"), &content)) {
        return false;
    }
    if (is_line) {
        content.form = "line";
    }
    if (!read_bytes(reader, content, &bytes)) {
        return false;
    }
    step_summarise(reader, "%s %s", reader->verb, quote(reader, bytes));
    reader->step->is_send = true;
    return add_input(reader, bytes);
}

/* Returns how to show it, or NULL. */
static const char *read_pattern(struct step_reader *reader, const struct node *node)
{
    struct scenario *scenario = reader->scenario;
    const char *pattern = "";
    if (!reading_text(scenario, node, "pattern", &pattern)) {
        return NULL;
    }
    if (strchr(pattern, '\b') != NULL) {
        MISTAKE(scenario, node,
                "in double quotes \\b is a backspace; put the pattern in single quotes");
        return NULL;
    }
    char *problem = NULL;
    reader->step->matcher = matcher_for_pattern(pattern, &problem);
    if (problem != NULL) {
        MISTAKE(scenario, node, "the pattern %s %s", node_summarise(node).text, problem);
        free(problem);
        return NULL;
    }
    return scenario_keep(scenario, memory_format("the pattern '%s'", pattern));
}

/* The same. */
static const char *read_sought(struct step_reader *reader, struct content content)
{
    if (reading_is_among(content.form, KEYS("pattern", "regex"))) {
        return read_pattern(reader, content.node);
    }
    ProtobufCBinaryData bytes = {0, NULL};
    if (!read_bytes(reader, content, &bytes)) {
        return NULL;
    }
    reader->step->matcher = matcher_for_bytes(bytes.data, bytes.len);
    return quote(reader, bytes);
}

static bool read_expectation(struct step_reader *reader, uint64_t default_ns)
{
    struct step *step = reader->step;
    bool is_absence = step->kind == STEP_EXPECT_NOT;
    struct content content = {"text", reader->body};
    step->duration_ns = default_ns;
    /* For what is awaited, the list ends before "for", which would say that it has to last. */
    if (!step_check_settings(reader, KEYS("text", "pattern", "regex", "bytes", "hex", "within",
                                          "timeout", is_absence ? "for" : NULL)) ||
        !step_read_time(reader) ||
        !find_content(reader, "text", KEYS("text", "pattern", "regex", "bytes", "hex"), &content)) {
        return false;
    }
    const char *sought = read_sought(reader, content);
    if (sought != NULL) {
        step_summarise(reader, "%s %s %s %s", reader->verb, sought, is_absence ? "for" : "within",
                       duration_text(step->duration_ns).text);
    }
    return sought != NULL;
}

bool step_read_expect(struct step_reader *reader)
{
    return read_expectation(reader, reader->scenario->timeout_ns);
}

bool step_read_wait_serial(struct step_reader *reader)
{
    const struct scenario *scenario = reader->scenario;
    return read_expectation(reader,
                            scenario->has_timeout ? scenario->timeout_ns : WAIT_SERIAL_TIMEOUT_NS);
}
