#include "broker/cli/scalars.h"

#include "broker/cli/values.h"

#include <stdlib.h>
#include <string.h>

#define DURATION_MAX_NS (NS_PER_S * 86400 * 100) /* half of a session's virtual time */
#define PART_OPTION "--part "

bool scalars_check_line_ends(struct document *document, const struct node *node)
{
    return !node->keeps_backslashes ||
           (strstr(node->text, "\\r") == NULL && strstr(node->text, "\\n") == NULL) ||
           document_fail(document, node,
                         "\\r and \\n end a line only in double quotes: write \"%.64s\", or there "
                         "\\\\ for a backslash",
                         node->text);
}

bool scalars_read_duration(struct document *document, const struct node *node, const char *what,
                           uint64_t *ns)
{
    int digits = (int)strspn(node->text, "0123456789.");
    const char *unit = node->text + digits + (node->text[digits] == ' ');
    char *text = memory_format("%.*s%s", digits, node->text, unit);
    const char *problem = duration_parse(text, ns);
    free(text);
    if (problem == NULL && *ns > DURATION_MAX_NS) {
        problem = "it is over 100 days";
    }
    return problem == NULL ||
           document_fail(document, node,
                         "%s needs a duration such as 137us, 500ms or 1.5s, not %s: %s", what,
                         node_summarise(node).text, problem);
}

bool scalars_read_flag(struct document *document, const struct node *node, const char *what,
                       bool *flag)
{
    return node_to_flag(node, flag) ||
           document_fail(document, node, "%s should be true or false, not %s", what,
                         node_summarise(node).text);
}

struct cli *scalars_borrow(struct borrowed_parser *parser, struct mcufarm *farm)
{
    static struct option_use no_options;
    parser->cli = (struct cli){.uses = &no_options, .farm = farm, .standard_input_taken = true};
    parser->cli.aside = memory_text_begin(&parser->error);
    return &parser->cli;
}

bool scalars_give_back(struct borrowed_parser *parser, bool ok, struct document *document,
                       const struct node *node)
{
    char *error = memory_text_end(&parser->error);
    if (!ok) {
        bool names_option = strncmp(error, PART_OPTION, strlen(PART_OPTION)) == 0;
        document_fail(document, node, "%s",
                      text_trim(error + (names_option ? strlen(PART_OPTION) : 0)));
    }
    free(error);
    return ok;
}
