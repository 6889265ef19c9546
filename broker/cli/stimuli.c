/* Stimuli as people type them. Each form is read into the JSON of a Stimulus; the readers return
 * NULL once they have reported an error. */
#include "broker/cli/stimuli.h"

#include "broker/cli/report.h"
#include "broker/cli/values.h"
#include "proto/wire/base64.h"
#include "proto/wire/digits.h"
#include "proto/wire/utf8.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MV_PER_V = 1000
};

/* As a string, since JSON's integers stop short of 64 bits. */
static json_t *read_duration(struct cli *cli, const char *what, const char *text)
{
    uint64_t ns;
    return duration_read(cli, what, text, &ns) ? messages_made(cli, json_sprintf("%" PRIu64, ns))
                                               : NULL;
}

static json_t *bytes_as_json(struct cli *cli, const uint8_t *bytes, size_t size)
{
    char *text = base64_encode(bytes, size);
    json_t *json = json_string(text);
    free(text);
    return messages_made(cli, json);
}

static json_t *read_hex(struct cli *cli, const char *what, const char *text)
{
    ProtobufCBinaryData bytes;
    json_t *json =
        hex_parse(cli, what, text, &bytes) ? bytes_as_json(cli, bytes.data, bytes.len) : NULL;
    free(bytes.data);
    return json;
}

/* Reads what follows a backslash, and returns its length, or 0 if it is no escape. */
static size_t read_escape(const char *text, uint8_t *byte)
{
    static const char letters[] = "rnte\\@";
    static const char meanings[] = "\r\n\t\033\\@";
    const char *letter = text[0] != '\0' ? strchr(letters, text[0]) : NULL;
    if (letter != NULL) {
        *byte = (uint8_t)meanings[letter - letters];
        return 1;
    }
    if (text[0] != 'x' || !isxdigit((unsigned char)text[1])) {
        return 0;
    }
    size_t size;
    return digits_to_bytes((const char[]){text[1], text[2], '\0'}, byte, &size) ? strlen("x00") : 0;
}

/* Overwrites `text` with its bytes. */
static json_t *read_text(struct cli *cli, char *text)
{
    uint8_t *bytes = (uint8_t *)text;
    size_t size = 0;
    while (*text != '\0') {
        uint8_t byte = (uint8_t)*text++;
        if (byte == '\\') {
            size_t length = read_escape(text, &byte);
            if (length == 0) {
                report_usage(cli,
                             "'\\%.3s' starts with none of \\r, \\n, \\t, \\e, \\xNN, \\\\ "
                             "and \\@",
                             text);
                return NULL;
            }
            text += length;
        }
        bytes[size++] = byte;
    }
    return bytes_as_json(cli, bytes, size);
}

/* Takes over `data`. */
static json_t *make_input(struct cli *cli, const char *uart, json_t *data)
{
    if (data == NULL) {
        return NULL;
    }
    const char *name = strcasecmp(uart, "console") == 0 ? cli_option(cli, OPTION_UART) : uart;
    return messages_made(cli, json_pack("{s{ss?ss?so}}", "input", "uart", name, "pace",
                                        cli_option(cli, OPTION_INPUT_PACE), "data", data));
}

static bool read_fault_setting(struct cli *cli, json_t *fault, char *setting)
{
    const char *key = text_next(&setting, "=");
    const char *text = setting != NULL ? text_next(&setting, "") : "";
    if (strcmp(key, "stall") == 0) {
        return json_object_set_new(fault, "stall_ns", read_duration(cli, key, text)) == 0;
    }
    if (strcmp(key, "skip") != 0 && strcmp(key, "count") != 0) {
        return report_usage(cli, "a fault takes no key '%s'; its keys are skip, count and stall",
                            key);
    }
    uint64_t number;
    return number_parse(cli, key, text, 0, UINT32_MAX, &number) &&
           json_object_set_new(fault, key, messages_made(cli, json_integer((json_int_t)number))) ==
               0;
}

static json_t *read_fault(struct cli *cli, const char *part, char *text)
{
    json_t *fault = messages_made(cli, json_pack("{ss}", "kind", text_next(&text, ",")));
    while (fault != NULL && text != NULL) {
        if (!read_fault_setting(cli, fault, text_next(&text, ","))) {
            json_decref(fault);
            return NULL;
        }
    }
    return messages_made(cli, json_pack("{s{ssso}}", "part_fault", "part", part, "fault", fault));
}

/* "OWNER.PROPERTY=TEXT" */
static json_t *read_property(struct cli *cli, const char *owner, const char *property, char *text)
{
    if (strcasecmp(property, "text") == 0) {
        return make_input(cli, owner, read_text(cli, text));
    }
    if (strcasecmp(property, "hex") == 0) {
        return make_input(cli, owner, read_hex(cli, "hex", text));
    }
    if (strcasecmp(property, "fault") == 0) {
        return read_fault(cli, owner, text);
    }
    double value;
    if (!real_parse(cli, property, text_next(&text, ""), &value)) {
        return NULL;
    }
    return messages_made(
        cli, json_pack("{s{sss{sf}}}", "part_values", "part", owner, "values", property, value));
}

static json_t *read_memory(struct cli *cli, const char *part, const char *offset_text,
                           const char *text)
{
    uint64_t offset;
    json_t *data = number_parse(cli, "an offset", offset_text, 0, UINT32_MAX, &offset)
                       ? read_hex(cli, "a part's memory", text)
                       : NULL;
    if (data == NULL) {
        return NULL;
    }
    return messages_made(cli, json_pack("{s{sssIso}}", "part_memory", "part", part, "offset",
                                        (json_int_t)offset, "data", data));
}

static json_t *read_held_press(struct cli *cli, const char *name, const char *duration)
{
    json_t *hold = read_duration(cli, "a press", duration);
    if (hold == NULL) {
        return NULL;
    }
    if (strcmp(json_string_value(hold), "0") == 0) {
        json_decref(hold);
        report_usage(cli, "a press needs a duration above 0; without one the button stays pressed");
        return NULL;
    }
    return messages_made(cli, json_pack("{s{ssso}}", "button", "name", name, "hold_ns", hold));
}

static bool read_volts(const char *text, double *volts)
{
    const char *unit = real_prefix(text, volts);
    if (unit == NULL) {
        return false;
    }
    unit += strspn(unit, " ");
    if (strcasecmp(unit, "mV") == 0) {
        *volts /= MV_PER_V;
        return true;
    }
    return strcasecmp(unit, "V") == 0;
}

static json_t *read_pin(struct cli *cli, const char *name, const char *text)
{
    static const struct {
        const char *word;
        const char *action;
        const char *field;
        const char *value;
    } words[] = {
        {"high", "pin", "drive", "high"},
        {"1", "pin", "drive", "high"},
        {"low", "pin", "drive", "low"},
        {"0", "pin", "drive", "low"},
        {"float", "pin", "drive", "float"},
        {"press", "button", "action", "press"},
        {"release", "button", "action", "release"},
    };
    for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++) {
        if (strcasecmp(text, words[i].word) == 0) {
            return messages_made(cli, json_pack("{s{ssss}}", words[i].action, "name", name,
                                                words[i].field, words[i].value));
        }
    }
    if (strncasecmp(text, "press:", strlen("press:")) == 0) {
        return read_held_press(cli, name, text + strlen("press:"));
    }
    double volts;
    if (read_volts(text, &volts)) {
        return messages_made(cli, json_pack("{s{sssf}}", "pin", "name", name, "volts", volts));
    }
    report_usage(cli,
                 "%s cannot be set to '%s': a pin takes high, low, float or a voltage (1.65V), and "
                 "a button press, press:DURATION or release; for the rest write PART.VALUE=NUMBER, "
                 "PART.fault=KIND or UART.text=TEXT",
                 name, text);
    return NULL;
}

static json_t *read_action(struct cli *cli, char *target, char *text)
{
    if (strchr(target, ':') != NULL) {
        const char *part = text_next(&target, ":");
        return read_memory(cli, part, target, text);
    }
    /* A digit after the dot makes a pin: "P0.6". */
    const char *dot = strchr(target, '.');
    if (dot != NULL && !isdigit((unsigned char)dot[1])) {
        const char *owner = text_next(&target, ".");
        return read_property(cli, owner, target, text);
    }
    return read_pin(cli, target, text_next(&text, ""));
}

/* Cuts `text` short at its first '@' that has no backslash, and returns the rest, or NULL. */
static char *cut_time(char *text)
{
    for (; *text != '\0'; text++) {
        if (text[0] == '\\' && text[1] != '\0') {
            text++;
        } else if (text[0] == '@') {
            *text++ = '\0';
            return text_next(&text, "");
        }
    }
    return NULL;
}

/* Changes `text`, which is a copy of `origin`. */
static json_t *read_stimulus(struct cli *cli, char *text, const char *origin)
{
    char *target = text_next(&text, "=");
    if (text == NULL || target[0] == '\0' || strchr(target, '@') != NULL) {
        report_usage(cli,
                     "a stimulus is TARGET=VALUE or TARGET=VALUE@TIME, such as B1=press@100ms, "
                     "not '%s'",
                     origin);
        return NULL;
    }
    const char *time = cut_time(text);
    json_t *stimulus = read_action(cli, target, text);
    if (stimulus == NULL || time == NULL) {
        return stimulus;
    }
    bool relative = time[0] == '+';
    json_t *ns = read_duration(cli, "an @ (in text, write \\@)", time + relative);
    if (json_object_set_new(stimulus, relative ? "delay_ns" : "at_ns", ns) != 0) {
        json_decref(stimulus);
        return NULL;
    }
    return stimulus;
}

static bool add_word(struct cli *cli, const char *word, struct messages *stimuli)
{
    if (!utf8_is_valid(word)) {
        return report_usage(cli, "a stimulus is not UTF-8 text; write other bytes as \\xNN");
    }
    char *text = strdup(word);
    if (text == NULL) {
        return report_no_memory(cli);
    }
    json_t *stimulus = read_stimulus(cli, text, word);
    free(text);
    return stimulus != NULL && messages_add(cli, stimuli, json_pack("[o]", stimulus), word);
}

static bool add_file(struct cli *cli, const char *path, struct messages *stimuli)
{
    json_t *list = messages_load(cli, "stimuli", path);
    return list != NULL && messages_add(cli, stimuli, list, path);
}

bool stimuli_parse(struct cli *cli, char *const *words, size_t count, struct messages *stimuli)
{
    bool ok = true;
    for (const struct option_use *use = cli->uses; ok && use->value != NULL; use++) {
        if (use->option == OPTION_SET) {
            ok = add_word(cli, use->value, stimuli);
        } else if (use->option == OPTION_STIMULI) {
            ok = add_file(cli, use->value, stimuli);
        }
    }
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_word(cli, words[i], stimuli);
    }
    return ok;
}
