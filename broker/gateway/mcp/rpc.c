/* Reading and answering the protocol's messages. */
#include "broker/gateway/mcp/rpc.h"

#include "broker/gateway/mcp/listing.h"
#include "proto/wire/base64.h"
#include "proto/wire/nearest.h"

#include <stdlib.h>
#include <string.h>

#define MODERN_VERSION "2026-07-28"
#define LATEST_HANDSHAKE "2025-11-25"
#define FIRST_HANDSHAKE "2025-06-18"
#define VERSION_KEY "io.modelcontextprotocol/protocolVersion"
#define CAPABILITIES_KEY "io.modelcontextprotocol/clientCapabilities"
#define SERVER_INFO_KEY "io.modelcontextprotocol/serverInfo"
#define ENCODED_START "=?base64?"
#define ENCODED_END "?="

enum {
    HTTP_OK = 200,
    HTTP_ACCEPTED = 202,
    HTTP_BAD_REQUEST = 400,
    HTTP_NOT_FOUND = 404,
    CACHE_MS = 3600 * 1000,
};

/* A message while it is read. */
struct reading {
    const struct mcp_envelope *envelope;
    const char *method;
    const json_t *params;
    const json_t *meta;
    struct mcp_message message;
};

static json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", "mcufarm", "version", MCUFARM_VERSION);
}

static json_t *supported_versions(void)
{
    return json_pack("[sss]", MODERN_VERSION, LATEST_HANDSHAKE, FIRST_HANDSHAKE);
}

static bool has_handshake(const char *version)
{
    return mcp_words_have(LATEST_HANDSHAKE " " FIRST_HANDSHAKE, version);
}

static bool is_supported(const char *version)
{
    return strcmp(version, MODERN_VERSION) == 0 || has_handshake(version);
}

/* NULL for another type, and for text that a NUL would cut short. */
static const char *text_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);
    return text != NULL && strlen(text) == json_string_length(value) ? text : NULL;
}

static bool is_id(const json_t *value)
{
    return json_is_string(value) || json_is_integer(value);
}

static bool is_object_or_nothing(const json_t *value)
{
    return value == NULL || json_is_null(value) || json_is_object(value);
}

json_t *mcp_rpc_error(json_t *id, int code, const char *text)
{
    struct mcp_problem mended;
    mcp_problem(&mended, "%s", text);
    return json_pack("{ss sO* s{si ss}}", "jsonrpc", "2.0", "id", id, "error", "code", code,
                     "message", mended.text);
}

/* Takes over `result`. */
static json_t *response_of(json_t *id, bool is_modern, json_t *result)
{
    if (is_modern) {
        json_object_set_new(result, "resultType", json_string("complete"));
        json_object_set_new(result, "_meta", json_pack("{so}", SERVER_INFO_KEY, server_info()));
    }
    json_t *response = json_pack("{ss sO so}", "jsonrpc", "2.0", "id", id, "result", result);
    return response != NULL ? response : mcp_rpc_error(id, MCP_ERROR_INTERNAL, "out of memory");
}

json_t *mcp_rpc_tool_result(json_t *id, bool is_modern, json_t *structured)
{
    char *text = json_dumps(structured, MCP_JSON_FLAGS);
    json_t *result = json_pack("{s[{ss ss}] sO sb}", "content", "type", "text", "text", text,
                               "structuredContent", structured, "isError", false);
    free(text);
    return response_of(id, is_modern, result);
}

json_t *mcp_rpc_tool_error(json_t *id, bool is_modern, const char *text)
{
    return response_of(
        id, is_modern,
        json_pack("{s[{ss ss}] sb}", "content", "type", "text", "text", text, "isError", true));
}

json_t *mcp_rpc_progress(json_t *token, unsigned progress, const char *message)
{
    return json_pack("{ss ss s{sO sI ss}}", "jsonrpc", "2.0", "method", "notifications/progress",
                     "params", "progressToken", token, "progress", (json_int_t)progress, "message",
                     message);
}

/* Returns false. */
static bool refuse(struct reading *reading, int http_status, int code, const char *text)
{
    reading->message.kind = MCP_ANSWERED;
    reading->message.http_status = http_status;
    reading->message.response = mcp_rpc_error(reading->message.id, code, text);
    return false;
}

static void answer(struct reading *reading, json_t *result)
{
    struct mcp_message *message = &reading->message;
    message->kind = MCP_ANSWERED;
    message->response = response_of(message->id, message->is_modern, result);
}

static bool refuse_version(struct reading *reading, const char *version)
{
    struct mcp_problem requested;
    mcp_problem(&requested, "%s", version);
    refuse(reading, HTTP_BAD_REQUEST, MCP_ERROR_UNSUPPORTED_VERSION,
           "Unsupported protocol version");
    json_object_set_new(
        json_object_get(reading->message.response, "error"), "data",
        json_pack("{so ss}", "supported", supported_versions(), "requested", requested.text));
    return false;
}

/* A name may be in base64, between two marks. */
static bool is_encoding_of(const char *header, const char *text)
{
    size_t marks = strlen(ENCODED_START ENCODED_END);
    size_t length = strlen(header);
    if (length < marks || strncmp(header, ENCODED_START, strlen(ENCODED_START)) != 0 ||
        strcmp(header + length - strlen(ENCODED_END), ENCODED_END) != 0) {
        return strcmp(header, text) == 0;
    }
    uint8_t *bytes = malloc(length);
    size_t size = 0;
    bool is_same = bytes != NULL &&
                   base64_decode(header + strlen(ENCODED_START), length - marks, bytes, &size) &&
                   size == strlen(text) && memcmp(bytes, text, size) == 0;
    free(bytes);
    return is_same;
}

static bool check_header(struct reading *reading, const char *name, const char *header,
                         const char *body)
{
    bool may_be_encoded = strcmp(name, "Mcp-Name") == 0;
    if (reading->envelope->transport != MCP_HTTP ||
        (header != NULL &&
         (may_be_encoded ? is_encoding_of(header, body) : strcmp(header, body) == 0))) {
        return true;
    }
    struct mcp_problem problem;
    mcp_problem(&problem, "Header mismatch: %s is %s, and must be '%.64s' as in the body", name,
                header == NULL ? "missing" : "different", body);
    return refuse(reading, HTTP_BAD_REQUEST, MCP_ERROR_HEADER_MISMATCH, problem.text);
}

static bool check_modern(struct reading *reading, const char *version)
{
    const struct mcp_envelope *envelope = reading->envelope;
    if (version == NULL) {
        return refuse(reading, HTTP_BAD_REQUEST, MCP_ERROR_INVALID_PARAMS,
                      "params._meta needs " VERSION_KEY " (" MODERN_VERSION
                      "); in " LATEST_HANDSHAKE " and " FIRST_HANDSHAKE ", begin with initialize");
    }
    if (!check_header(reading, "MCP-Protocol-Version", envelope->version, version)) {
        return false;
    }
    if (!is_supported(version)) {
        return refuse_version(reading, version);
    }
    if (!json_is_object(json_object_get(reading->meta, CAPABILITIES_KEY))) {
        return refuse(reading, HTTP_BAD_REQUEST, MCP_ERROR_INVALID_PARAMS,
                      "params._meta needs " CAPABILITIES_KEY ", which may be {}");
    }
    const char *name = text_in(reading->params, "name");
    reading->message.is_modern = true;
    return check_header(reading, "Mcp-Method", envelope->method, reading->method) &&
           (strcmp(reading->method, "tools/call") != 0 || name == NULL ||
            check_header(reading, "Mcp-Name", envelope->name, name));
}

/* Finds out which era the request is of, and whether it keeps that one's rules. */
static bool check_era(struct reading *reading)
{
    const struct mcp_envelope *envelope = reading->envelope;
    const char *version = text_in(reading->meta, VERSION_KEY);
    bool says_version = json_object_get(reading->meta, VERSION_KEY) != NULL;
    bool is_discovery = strcmp(reading->method, "server/discover") == 0;
    if (strcmp(reading->method, "initialize") == 0 && !says_version) {
        return true;
    }
    /* The earlier revisions ask for nothing in _meta, but do not forbid it. */
    if (version != NULL && has_handshake(version) && !is_discovery) {
        return envelope->version == NULL ||
               check_header(reading, "MCP-Protocol-Version", envelope->version, version);
    }
    if (says_version || is_discovery ||
        (envelope->version != NULL && strcmp(envelope->version, MODERN_VERSION) == 0)) {
        return check_modern(reading, version);
    }
    if (envelope->version != NULL && !has_handshake(envelope->version)) {
        return refuse_version(reading, envelope->version);
    }
    return envelope->has_shaken_hands || strcmp(reading->method, "ping") == 0 ||
           check_modern(reading, NULL);
}

static json_t *cacheable(const struct reading *reading, json_t *result)
{
    if (reading->message.is_modern) {
        json_object_set_new(result, "ttlMs", json_integer(CACHE_MS));
        json_object_set_new(result, "cacheScope", json_string("public"));
    }
    return result;
}

static void initialize(struct reading *reading)
{
    const char *version = text_in(reading->params, "protocolVersion");
    if (version == NULL) {
        refuse(reading, HTTP_OK, MCP_ERROR_INVALID_PARAMS, "initialize needs a protocolVersion");
        return;
    }
    answer(reading, json_pack("{ss s{s{}} so ss}", "protocolVersion",
                              has_handshake(version) ? version : LATEST_HANDSHAKE, "capabilities",
                              "tools", "serverInfo", server_info(), "instructions",
                              mcp_instructions(reading->envelope->transport)));
    reading->message.kind = MCP_HANDSHAKE;
}

static void discover(struct reading *reading)
{
    answer(reading,
           cacheable(reading, json_pack("{so s{s{}} ss}", "supportedVersions", supported_versions(),
                                        "capabilities", "tools", "instructions",
                                        mcp_instructions(reading->envelope->transport))));
}

static void list_tools(struct reading *reading)
{
    if (json_string_length(json_object_get(reading->params, "cursor")) > 0) {
        refuse(reading, HTTP_OK, MCP_ERROR_INVALID_PARAMS, "Invalid cursor: there is one page");
        return;
    }
    json_t *tools = mcp_list_tools(reading->envelope->transport);
    answer(reading, cacheable(reading, json_pack("{so}", "tools", tools)));
}

static void call_tool(struct reading *reading)
{
    const char *name = text_in(reading->params, "name");
    json_t *arguments = json_object_get(reading->params, "arguments");
    if (name == NULL || !is_object_or_nothing(arguments)) {
        refuse(reading, HTTP_OK, MCP_ERROR_INVALID_PARAMS,
               "tools/call needs a name, and its arguments as an object");
        return;
    }
    struct choices choices = {.nearest.word = name};
    for (const struct mcp_tool *tool = mcp_tools; tool->name != NULL; tool++) {
        if (!mcp_tool_is_offered(tool, reading->envelope->transport)) {
            continue;
        }
        if (strcmp(tool->name, name) == 0) {
            json_t *token = json_object_get(reading->meta, "progressToken");
            reading->message.kind = MCP_TOOL_CALL;
            reading->message.tool = tool;
            reading->message.arguments = json_is_object(arguments) ? arguments : NULL;
            reading->message.progress_token = is_id(token) ? token : NULL;
            return;
        }
        choices_add(&choices, tool->name);
    }
    struct mcp_problem problem;
    mcp_problem(&problem, "Unknown tool '%.64s'; %s", name, choices_advice(&choices, "the tools"));
    refuse(reading, HTTP_OK, MCP_ERROR_INVALID_PARAMS, problem.text);
}

static void dispatch(struct reading *reading)
{
    const char *method = reading->method;
    bool is_modern = reading->message.is_modern;
    if (strcmp(method, "tools/call") == 0) {
        call_tool(reading);
    } else if (strcmp(method, "tools/list") == 0) {
        list_tools(reading);
    } else if (strcmp(method, "server/discover") == 0) {
        discover(reading);
    } else if (!is_modern && strcmp(method, "initialize") == 0) {
        initialize(reading);
    } else if (!is_modern && strcmp(method, "ping") == 0) {
        answer(reading, json_object());
    } else {
        struct mcp_problem problem;
        mcp_problem(&problem, "Method not found: %.64s", method);
        /* To a client of the earlier era, 404 would say that its session has ended. */
        refuse(reading, is_modern ? HTTP_NOT_FOUND : HTTP_OK, MCP_ERROR_NO_METHOD, problem.text);
    }
}

static void read_notification(struct reading *reading)
{
    const char *version = reading->envelope->version;
    if (version != NULL && !is_supported(version)) {
        refuse_version(reading, version);
        return;
    }
    json_t *cancelled = json_object_get(reading->params, "requestId");
    reading->message.http_status = HTTP_ACCEPTED;
    if (strcmp(reading->method, "notifications/cancelled") == 0 && is_id(cancelled)) {
        reading->message.kind = MCP_CANCELLATION;
        reading->message.id = cancelled;
    }
}

/* What keeps the value from being a request or a notification, or NULL. */
static const char *mistake_in(const json_t *json)
{
    const char *jsonrpc = text_in(json, "jsonrpc");
    const json_t *id = json_object_get(json, "id");
    if (!json_is_object(json)) {
        return "Invalid request: a message is one object; there are no batches";
    }
    if (jsonrpc == NULL || strcmp(jsonrpc, "2.0") != 0) {
        return "Invalid request: jsonrpc must be \"2.0\"";
    }
    if (text_in(json, "method") == NULL) {
        return "Invalid request: method must be a string";
    }
    return id == NULL || is_id(id) ? NULL : "Invalid request: id must be a string or an integer";
}

struct mcp_message mcp_rpc_read(const struct mcp_envelope *envelope, const json_t *json)
{
    json_t *id = json_object_get(json, "id");
    struct reading reading = {
        .envelope = envelope,
        .method = text_in(json, "method"),
        .params = json_object_get(json, "params"),
        .meta = json_object_get(json_object_get(json, "params"), "_meta"),
        .message = {.kind = MCP_IGNORED, .id = is_id(id) ? id : NULL, .http_status = HTTP_OK},
    };
    bool is_response = json_object_get(json, "method") == NULL &&
                       (json_object_get(json, "result") || json_object_get(json, "error"));
    const char *mistake = mistake_in(json);
    if (is_response) {
        reading.message.http_status = HTTP_ACCEPTED;
    } else if (mistake != NULL || reading.method == NULL) {
        refuse(&reading, HTTP_BAD_REQUEST, MCP_ERROR_INVALID_REQUEST, mistake);
    } else if (id == NULL) {
        read_notification(&reading);
    } else if (!is_object_or_nothing(reading.params)) {
        refuse(&reading, HTTP_BAD_REQUEST, MCP_ERROR_INVALID_PARAMS, "params must be an object");
    } else if (check_era(&reading)) {
        dispatch(&reading);
    }
    return reading.message;
}
