/* The messages of the Model Context Protocol, in both of its eras: the modern one (2026-07-28), in
 * which each request says its version, and the one that begins with `initialize`. */
#pragma once

#include "broker/gateway/mcp/tools.h"

/* 15 digits give back what was typed, where all 17 would give 0.10000000000000001. */
#define MCP_JSON_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

enum {
    MCP_ERROR_PARSE = -32700,
    MCP_ERROR_INVALID_REQUEST = -32600,
    MCP_ERROR_NO_METHOD = -32601,
    MCP_ERROR_INVALID_PARAMS = -32602,
    MCP_ERROR_INTERNAL = -32603,
    MCP_ERROR_HEADER_MISMATCH = -32020,
    MCP_ERROR_UNSUPPORTED_VERSION = -32022,
};

/* What the transport knows besides the message. */
struct mcp_envelope {
    enum mcp_transport transport;
    bool has_shaken_hands; /* on stdio; over HTTP that is taken for granted */
    /* HTTP's headers, or NULL. */
    const char *version;
    const char *method;
    const char *name;
};

enum mcp_kind {
    MCP_IGNORED,      /* a response, or a notification that asks for nothing */
    MCP_ANSWERED,     /* see `response` */
    MCP_HANDSHAKE,    /* likewise, and it is `initialize` */
    MCP_CANCELLATION, /* of the request with `id` */
    MCP_TOOL_CALL,
};

/* `response` is new. The other values are the message's own. */
struct mcp_message {
    enum mcp_kind kind;
    json_t *id;
    bool is_modern;
    json_t *response;
    int http_status;
    const struct mcp_tool *tool;
    json_t *arguments;      /* may be NULL */
    json_t *progress_token; /* may be NULL */
};

/* Checks a message, and answers it unless it calls a tool. */
struct mcp_message mcp_rpc_read(const struct mcp_envelope *envelope, const json_t *json);

/* These return new messages. An error's `id` may be NULL. */
json_t *mcp_rpc_error(json_t *id, int code, const char *text);
json_t *mcp_rpc_tool_result(json_t *id, bool is_modern, json_t *structured);
json_t *mcp_rpc_tool_error(json_t *id, bool is_modern, const char *text);
json_t *mcp_rpc_progress(json_t *token, unsigned progress, const char *message);
