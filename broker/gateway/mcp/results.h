/* What steps do to their replies beyond brief.h: a verdict, a summary, or how to get the rest. Each
 * is a step's `finish`. */
#pragma once

#include "broker/gateway/mcp/tools.h"
#include "proto/mcufarm.pb-c.h"

/* The sizes of pages. */
enum {
    MCP_CONSOLE_BYTES = 4096,
    MCP_MEMORY_BYTES = 2048,
    MCP_TRACE_EVENTS = 40,
};

/* run_result.c */
bool mcp_finish_run(const struct mcp_outcome *outcome);
bool mcp_finish_console(const struct mcp_outcome *outcome);
bool mcp_finish_uart(const struct mcp_outcome *outcome);
bool mcp_finish_trace(const struct mcp_outcome *outcome);
/* One of many runs, in a new object of a few lines. Takes NULL too. */
json_t *mcp_summarise_run(const Mcufarm__V1__RunResult *result, bool with_place);

/* results.c */
bool mcp_finish_board(const struct mcp_outcome *outcome);
bool mcp_finish_part_types(const struct mcp_outcome *outcome);
bool mcp_finish_variables(const struct mcp_outcome *outcome);
bool mcp_finish_clocks(const struct mcp_outcome *outcome);
bool mcp_finish_backtrace(const struct mcp_outcome *outcome);
bool mcp_finish_registers(const struct mcp_outcome *outcome);
bool mcp_finish_memory(const struct mcp_outcome *outcome);
bool mcp_finish_fork(const struct mcp_outcome *outcome);
bool mcp_finish_sessions(const struct mcp_outcome *outcome);
