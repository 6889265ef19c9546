/* Reading a tool's arguments as the model meant them, and checking that they belong together. */
#pragma once

#include "broker/gateway/mcp/tools.h"

/* Returns a new object, or NULL if an argument is unknown or does not go with the others. It lacks
 * the blank ones, which models write for what they do not mean. Where a value of the wrong type can
 * mean only one thing, it has that. */
json_t *mcp_arguments_read(const struct mcp_tool *tool, enum mcp_transport transport, json_t *given,
                           struct mcp_problem *problem);

bool mcp_step_is_taken(const struct mcp_step *step, const json_t *arguments);

/* Whether one of a list of names, with spaces, is among the arguments. */
bool mcp_any_is_given(const json_t *arguments, const char *names);
