/* Single values in the YAML files that commands read. A function that returns false has put the
 * mistake in the document's `error`. `what` names the value. */
#pragma once

#include "broker/cli/scenario/memory.h"
#include "proto/yaml/document.h"

/* In text for the console, a \r or \n that YAML has left as two characters is a mistake. */
bool scalars_check_line_ends(struct document *document, const struct node *node);

bool scalars_read_duration(struct document *document, const struct node *node, const char *what,
                           uint64_t *ns);
bool scalars_read_flag(struct document *document, const struct node *node, const char *what,
                       bool *flag);

/* Lends the command line's parsers to a file: `cli` has no options, and keeps their error. */
struct borrowed_parser {
    struct cli cli;
    struct memory_text error;
};

/* `farm` may be NULL for parsers that ask it nothing. */
struct cli *scalars_borrow(struct borrowed_parser *parser, struct mcufarm *farm);

/* Returns `ok`. If that is false, the parser's error is the mistake of `node`. */
bool scalars_give_back(struct borrowed_parser *parser, bool ok, struct document *document,
                       const struct node *node);
