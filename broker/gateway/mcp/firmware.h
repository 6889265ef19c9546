/* The arguments that name firmware: `path` and `paths` on stdio only, and `image` and `images`. */
#pragma once

#include "broker/gateway/mcp/tools.h"

/* Adds their schemas: all, or just the usual one. */
void mcp_firmware_describe(json_t *properties, enum mcp_transport transport, bool in_full);

/* Refuses a path where there may be none. */
bool mcp_firmware_check(const json_t *arguments, enum mcp_transport transport,
                        struct mcp_problem *problem);

/* Sets the request's `images`. It reads each file now, and adds a task that stores it and then puts
 * its id in the request; the same goes for a path as a part's `contents_image`. */
bool mcp_firmware_plan(struct mcp_job *job, json_t *request);
