/* Values in a scenario file. Every scalar is text until its key says what it means, so that `no`,
 * `010` and `1e3` are never taken for something else. */
#include "broker/cli/scenario/reading.h"

#include "proto/wire/digits.h"
#include "proto/wire/nearest.h"

#include <inttypes.h>

bool reading_is_key(const char *text, const char *key)
{
    for (; *key != '\0'; text++, key++) {
        if ((*text == '_' ? '-' : *text) != (*key == '_' ? '-' : *key)) {
            return false;
        }
    }
    return *text == '\0';
}

bool reading_is_among(const char *text, const char *const *keys)
{
    while (*keys != NULL && !reading_is_key(text, *keys)) {
        keys++;
    }
    return *keys != NULL;
}

const struct node *reading_find(const struct node *map, const char *key)
{
    for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i++) {
        if (reading_is_key(map->items[i].key->text, key)) {
            return map->items[i].value;
        }
    }
    return NULL;
}

bool reading_refuse_key(struct scenario *scenario, const struct node *key, const char *what,
                        const char *const *keys)
{
    struct choices choices = {.nearest.word = key->text};
    for (; *keys != NULL; keys++) {
        choices_add(&choices, *keys);
    }
    return MISTAKE(scenario, key, "%s has no key %s; %s", what, node_summarise(key).text,
                   choices_advice(&choices, "the keys"));
}

bool reading_check_map(struct scenario *scenario, const struct node *map, const char *what,
                       const char *const *keys)
{
    if (!document_check_map(&scenario->document, map, what, NULL)) {
        return false;
    }
    for (size_t i = 0; i < map->count; i++) {
        const struct node *key = map->items[i].key;
        if (!reading_is_among(key->text, keys)) {
            return reading_refuse_key(scenario, key, what, keys);
        }
        if (reading_find(map, key->text) != map->items[i].value) {
            return MISTAKE(scenario, key, "%s is given twice; keep only one", key->text);
        }
    }
    return true;
}

const struct node *reading_list(struct scenario *scenario, const struct node *node)
{
    if (node == NULL || node->kind == NODE_LIST) {
        return node;
    }
    struct node *list = scenario_keep(scenario, memory_take(1, sizeof(*list)));
    *list = (struct node){.kind = NODE_LIST, .line = node->line, .text = ""};
    list->items = scenario_keep(scenario, memory_take(1, sizeof(*list->items)));
    list->items[0].value = node;
    list->count = node->kind != NODE_EMPTY;
    return list;
}

bool reading_text(struct scenario *scenario, const struct node *node, const char *what,
                  const char **text)
{
    if (node == NULL) {
        return true;
    }
    if (node->kind != NODE_TEXT || node->text[0] == '\0') {
        return MISTAKE(scenario, node,
                       "%s needs a value, not %s; put NULL, and text that starts with punctuation, "
                       "in double quotes",
                       what, node->kind == NODE_TEXT ? "empty text" : node_summarise(node).text);
    }
    *text = node->text;
    return true;
}

bool reading_console_text(struct scenario *scenario, const struct node *node, const char *what,
                          const char **text)
{
    return (node == NULL || scalars_check_line_ends(&scenario->document, node)) &&
           reading_text(scenario, node, what, text);
}

bool reading_duration(struct scenario *scenario, const struct node *node, const char *what,
                      uint64_t *ns)
{
    return node == NULL || scalars_read_duration(&scenario->document, node, what, ns);
}

bool reading_flag(struct scenario *scenario, const struct node *node, const char *what, bool *flag)
{
    return node == NULL || scalars_read_flag(&scenario->document, node, what, flag);
}

bool reading_number(struct scenario *scenario, const struct node *node, const char *what,
                    uint64_t max, uint64_t *number)
{
    return node == NULL || (digits_to_number(node->text, number) && *number <= max) ||
           MISTAKE(scenario, node, "%s should be a whole number from 0 to %" PRIu64 ", not %s",
                   what, max, node_summarise(node).text);
}

bool reading_give_back(struct borrowed_parser *parser, bool ok, struct scenario *scenario,
                       const struct node *node)
{
    return scalars_give_back(parser, ok, &scenario->document, node);
}
