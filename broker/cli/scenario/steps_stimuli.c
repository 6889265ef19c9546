/* Reading the steps that set pins, buttons and parts. Each becomes what `run --set` takes. */
#include "broker/cli/scenario/step_reader.h"
#include "broker/cli/stimuli.h"
#include "broker/cli/values.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_PRESS_NS (100 * NS_PER_MS)
#define PIN_KEYS "pin", "name", "value", "level", "voltage"
#define PART_EXAMPLE "{part: tmp102, temperature: 30}"

/* Takes over `word`. */
static bool add_stimulus(struct step_reader *reader, const struct node *place, char *word)
{
    const char *so_far = reader->step->summary;
    step_summarise(reader, "%s %s", so_far != NULL ? so_far : reader->verb, word);
    struct borrowed_parser parser;
    bool ok = stimuli_parse(scalars_borrow(&parser, NULL), &word, 1, &reader->step->stimuli);
    free(word);
    return reading_give_back(&parser, ok, reader->scenario, place);
}

/* {kind: nack-address, count: 2} */
static bool add_fault(struct step_reader *reader, const char *target, const struct node *map)
{
    struct scenario *scenario = reader->scenario;
    const char *text = NULL;
    if (!reading_check_map(scenario, map, "a fault", KEYS("kind", "skip", "count", "stall")) ||
        !reading_text(scenario, reading_find(map, "kind"), "kind", &text)) {
        return false;
    }
    if (text == NULL) {
        return MISTAKE(scenario, map, "a fault needs a 'kind'");
    }
    for (size_t i = 0; i < map->count; i++) {
        struct node_item item = map->items[i];
        if (strcmp(item.key->text, "kind") != 0) {
            text = scenario_keep(scenario,
                                 memory_format("%s,%s=%s", text, item.key->text, item.value->text));
        }
    }
    return add_stimulus(reader, map, memory_format("%s=%s", target, text));
}

static bool is_fault(const char *target)
{
    const char *dot = strrchr(target, '.');
    return dot != NULL && strcmp(dot, ".fault") == 0;
}

static bool add_assignment(struct step_reader *reader, const char *target, const struct node *value)
{
    if (value->kind == NODE_MAP && is_fault(target)) {
        return add_fault(reader, target, value);
    }
    const char *text = "";
    return reading_text(reader->scenario, value, target, &text) &&
           add_stimulus(reader, value, memory_format("%s=%s", target, text));
}

/* Every item of the map but `part` is a value of the part, or its fault. */
static bool add_part_settings(struct step_reader *reader, const char *part, const struct node *map)
{
    for (size_t i = 0; i < map->count; i++) {
        struct node_item item = map->items[i];
        char *target =
            scenario_keep(reader->scenario, memory_format("%s.%s", part, item.key->text));
        if (strcmp(item.key->text, "part") != 0 && !add_assignment(reader, target, item.value)) {
            return false;
        }
    }
    return true;
}

static bool has_pin_keys(const struct node *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        if (reading_is_among(settings->items[i].key->text, KEYS(PIN_KEYS))) {
            return true;
        }
    }
    return false;
}

/* {pin: PA0, value: high} */
static bool read_named_pin(struct step_reader *reader)
{
    struct node_item name;
    struct node_item value;
    const char *pin = NULL;
    if (!step_check_settings(reader, KEYS(PIN_KEYS)) ||
        !step_find_one(reader, KEYS("pin", "name"), &name) ||
        !step_find_one(reader, KEYS("value", "level", "voltage"), &value) ||
        !reading_text(reader->scenario, name.value, "pin", &pin)) {
        return false;
    }
    return pin == NULL || value.key == NULL || add_assignment(reader, pin, value.value);
}

/* PA0: high, tmp102.temperature: 30 or tmp102: {temperature: 30} */
static bool add_item(struct step_reader *reader, struct node_item item)
{
    const char *target = item.key->text;
    if (item.value->kind == NODE_MAP && !is_fault(target)) {
        return add_part_settings(reader, target, item.value);
    }
    if (strcmp(reader->verb, "set-part") == 0 && strpbrk(target, ".:") == NULL) {
        return MISTAKE(reader->scenario, item.key,
                       "set-part needs the key 'part' to know whose %s this is: " PART_EXAMPLE,
                       node_summarise(item.key).text);
    }
    return add_assignment(reader, target, item.value);
}

static bool read_settings(struct step_reader *reader)
{
    const struct node *settings = &reader->settings;
    const struct node *part = reading_find(settings, "part");
    const char *name = "";
    if (part != NULL) {
        return reading_text(reader->scenario, part, "part", &name) &&
               add_part_settings(reader, name, settings);
    }
    if (strcmp(reader->verb, "set-part") != 0 && has_pin_keys(settings)) {
        return read_named_pin(reader);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < settings->count; i++) {
        ok = add_item(reader, settings->items[i]);
    }
    return ok;
}

bool step_read_set(struct step_reader *reader)
{
    const struct node *body = reader->body;
    if (body->kind == NODE_TEXT) {
        return step_check_settings(reader, KEYS("name")) &&
               add_stimulus(reader, body, memory_format("%s", body->text));
    }
    return read_settings(reader) &&
           ((reader->step->stimuli.count > 0 && body->kind != NODE_LIST) ||
            MISTAKE(reader->scenario, reader->key, "%s needs a name and a value, such as %s",
                    reader->verb,
                    strcmp(reader->verb, "set-part") == 0 ? PART_EXAMPLE : "{PA0: high}"));
}

/* After a press the button rests as long, so that firmware can tell two presses apart. */
static bool add_press(struct step_reader *reader, const char *button)
{
    struct step *step = reader->step;
    step->duration_ns = DEFAULT_PRESS_NS;
    if (!step_read_time(reader)) {
        return false;
    }
    struct short_text held = duration_text(step->duration_ns);
    step->duration_ns *= 2;
    bool ok = add_stimulus(reader, reader->key, memory_format("%s=press:%s", button, held.text));
    step_summarise(reader, "press %s for %s", button, held.text);
    return ok;
}

bool step_read_button(struct step_reader *reader)
{
    bool is_press = strcmp(reader->verb, "press") == 0;
    struct node_item named;
    const char *button = "";
    if (!step_check_settings(reader, KEYS("button", "name", is_press ? "for" : NULL)) ||
        !step_find_one(reader, KEYS("button", "name"), &named) ||
        !reading_text(reader->scenario, named.key != NULL ? named.value : reader->body,
                      "the button", &button)) {
        return false;
    }
    if (is_press) {
        return add_press(reader, button);
    }
    const char *action = strcmp(reader->verb, "hold") == 0 ? "press" : "release";
    return add_stimulus(reader, reader->key, memory_format("%s=%s", button, action));
}

/* Wokwi's step, whose `part-id` is taken for a button's label or a part's name. */
bool step_read_set_control(struct step_reader *reader)
{
    struct scenario *scenario = reader->scenario;
    if (!step_check_settings(reader, KEYS("part-id", "control", "value"))) {
        return false;
    }
    const struct node *part = reading_find(&reader->settings, "part-id");
    const struct node *control = reading_find(&reader->settings, "control");
    const struct node *value = reading_find(&reader->settings, "value");
    if (part == NULL || control == NULL || value == NULL) {
        return MISTAKE(scenario, reader->key, "set-control needs 'part-id', 'control' and 'value'");
    }
    if (strcmp(control->text, "pressed") != 0) {
        return add_stimulus(reader, value,
                            memory_format("%s.%s=%s", part->text, control->text, value->text));
    }
    bool pressed = strcmp(value->text, "1") == 0;
    return (pressed || strcmp(value->text, "0") == 0 ||
            reading_flag(scenario, value, "value", &pressed)) &&
           add_stimulus(reader, part,
                        memory_format("%s=%s", part->text, pressed ? "press" : "release"));
}
