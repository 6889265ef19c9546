/* Values in a scenario file. In a key, a hyphen and an underscore are the same. A function that
 * returns false has put the mistake in the document's `error`. */
#pragma once

#include "broker/cli/scalars.h"
#include "broker/cli/scenario/scenario.h"

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define MISTAKE(scenario, node, ...) document_fail(&(scenario)->document, node, __VA_ARGS__)

bool reading_is_key(const char *text, const char *key);
bool reading_is_among(const char *text, const char *const *keys);

/* A map's value for the key, or NULL. */
const struct node *reading_find(const struct node *map, const char *key);

/* Fails for `key`, with the nearest of `keys`. `what` names its owner. */
bool reading_refuse_key(struct scenario *scenario, const struct node *key, const char *what,
                        const char *const *keys);

/* As document_check_map. */
bool reading_check_map(struct scenario *scenario, const struct node *map, const char *what,
                       const char *const *keys);

/* Returns the node if it is a list, and else a list of it alone. */
const struct node *reading_list(struct scenario *scenario, const struct node *node);

/* These leave the result alone if `node` is NULL. `what` names it. */
bool reading_text(struct scenario *scenario, const struct node *node, const char *what,
                  const char **text);
bool reading_duration(struct scenario *scenario, const struct node *node, const char *what,
                      uint64_t *ns);
bool reading_flag(struct scenario *scenario, const struct node *node, const char *what, bool *flag);
bool reading_number(struct scenario *scenario, const struct node *node, const char *what,
                    uint64_t max, uint64_t *number);

/* Text for the console, in which a \r or \n that YAML has left as two characters is a mistake. */
bool reading_console_text(struct scenario *scenario, const struct node *node, const char *what,
                          const char **text);

/* As scalars_give_back. */
bool reading_give_back(struct borrowed_parser *parser, bool ok, struct scenario *scenario,
                       const struct node *node);
