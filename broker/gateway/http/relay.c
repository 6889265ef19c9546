#include "broker/gateway/http/relay.h"

#include "broker/gateway/http/body.h"
#include "broker/gateway/http/console_text.h"
#include "broker/gateway/http/response.h"
#include "broker/gateway/http/shelf.h"
#include "proto/wire/errors.h"
#include "proto/wire/fields.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"

#include <stdlib.h>
#include <string.h>

struct relay {
    struct exchange *exchange;
    unsigned verb;
    relay_writer *write;
    bool is_leased; /* its connection is to outlast it */
    struct console_text console;
};

/* ---- Responses */

static void send_event(struct exchange *exchange, const char *name, json_t *data)
{
    exchange_stream_event(exchange, name, data);
    json_decref(data);
}

static void send_console(struct relay *relay, const Mcufarm__V1__ConsoleOutput *output,
                         bool is_last)
{
    char *text = console_text_take(&relay->console, output->data.data, output->data.len,
                                   output->dropped_bytes > 0 || is_last);
    json_t *data = text != NULL ? json_pack("{ss}", "text", text) : NULL;
    if (json_object_update_new(data, wire_json_write(&output->base)) != 0) {
        json_decref(data);
        data = NULL;
    }
    free(text);
    send_event(relay->exchange, "console", data);
}

static void on_event(void *context, const Mcufarm__V1__Event *event)
{
    struct relay *relay = context;
    const ProtobufCFieldDescriptor *kind =
        protobuf_c_message_descriptor_get_field(event->base.descriptor, event->kind_case);
    if (!relay->exchange->wants_stream || kind == NULL) {
        return;
    }
    if (event->kind_case == MCUFARM__V1__EVENT__KIND_CONSOLE) {
        send_console(relay, event->console, false);
    } else {
        send_event(relay->exchange, kind->name,
                   wire_json_write(message_member(&event->base, kind->id)));
    }
}

static void close_lease(void *upstream)
{
    upstream_free(upstream);
}

/* The broker keeps a temporary image while the connection that put it is open. */
static void lease_connection(struct exchange *exchange)
{
    struct server *server = exchange->server;
    upstream_set_gate(exchange->upstream, NULL, NULL);
    if (shelf_put(server->leases, exchange->client->tenant,
                  (long)server->settings->upload_lifetime_ms, exchange->upstream, close_lease)) {
        exchange->upstream = NULL;
    } else {
        response_fail_for_memory(exchange);
    }
}

static void write_json(struct exchange *exchange, const ProtobufCMessage *reply)
{
    json_t *json = wire_json_write(reply);
    if (json == NULL) {
        response_fail_for_memory(exchange);
    } else if (exchange->wants_stream) {
        exchange_stream_event(exchange, "reply", json);
        exchange_stream_end(exchange);
    } else {
        exchange_reply(exchange, HTTP_STATUS_OK, json);
    }
    json_decref(json);
}

static void on_reply(void *context, const Mcufarm__V1__Response *response)
{
    struct relay *relay = context;
    if (relay->console.pending_count > 0) {
        Mcufarm__V1__ConsoleOutput nothing = MCUFARM__V1__CONSOLE_OUTPUT__INIT;
        send_console(relay, &nothing, true);
    }
    if (response->body_case != relay->verb) {
        response_relay_error(relay->exchange, response);
        return;
    }
    if (relay->is_leased) {
        lease_connection(relay->exchange);
    }
    relay->write(relay->exchange, message_member(&response->base, relay->verb));
}

/* ---- Requests */

/* Returns NULL if the message has no such flag. */
static protobuf_c_boolean *find_flag(ProtobufCMessage *message, const char *name)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
    return field != NULL && field->type == PROTOBUF_C_TYPE_BOOL
               ? (protobuf_c_boolean *)((char *)message + field->offset)
               : NULL;
}

static bool has_flag(ProtobufCMessage *message, const char *name)
{
    const protobuf_c_boolean *flag = find_flag(message, name);
    return flag != NULL && *flag;
}

static bool asks_for_results(const Mcufarm__V1__AttemptsRequest *request)
{
    return request->stream[0] != '\0' && strcasecmp(request->stream, "none") != 0;
}

/* Refuses what would be lost without a word. */
static bool suits_http(struct exchange *exchange, unsigned verb, ProtobufCMessage *request)
{
    ProtobufCMessage *creation = request;
    if (verb == MCUFARM__V1__REQUEST__VERB_ATTEMPTS &&
        ((Mcufarm__V1__AttemptsRequest *)request)->reopen != NULL) {
        creation = &((Mcufarm__V1__AttemptsRequest *)request)->reopen->base;
    }
    if (has_flag(creation, "close_with_connection")) {
        exchange_fail(exchange, HTTP_STATUS_BAD_REQUEST, WIRE_ERROR_INVALID_ARGUMENT,
                      "close_with_connection: over HTTP the session would end with this request; "
                      "give it a lifetime_ms instead");
    } else if (verb == MCUFARM__V1__REQUEST__VERB_RUN && !exchange->wants_stream &&
               ((Mcufarm__V1__RunRequest *)request)->waveform != NULL) {
        exchange_fail(exchange, HTTP_STATUS_NOT_ACCEPTABLE, WIRE_ERROR_INVALID_ARGUMENT,
                      "a waveform comes in events; send 'Accept: " MEDIA_EVENTS "'");
    } else if (verb == MCUFARM__V1__REQUEST__VERB_ATTEMPTS && !exchange->wants_stream &&
               asks_for_results((Mcufarm__V1__AttemptsRequest *)request)) {
        exchange_fail(
            exchange, HTTP_STATUS_NOT_ACCEPTABLE, WIRE_ERROR_INVALID_ARGUMENT,
            "the results that `stream` asks for come in events; send 'Accept: " MEDIA_EVENTS "'");
    } else if (protobuf_c_message_get_packed_size(request) > WIRE_FRAME_MAX_BYTES - KIB) {
        exchange_fail(exchange, HTTP_STATUS_PAYLOAD_TOO_LARGE, WIRE_ERROR_LIMIT,
                      "a file may have %d bytes at most", WIRE_IMAGE_MAX_BYTES);
    }
    return !exchange->is_answered;
}

void relay_message(struct exchange *exchange, unsigned verb, ProtobufCMessage *request,
                   relay_writer *write)
{
    static const struct upstream_handlers handlers = {on_event, on_reply};
    exchange->wants_stream = write == NULL && (exchange_accepts(exchange, MEDIA_EVENTS) ||
                                               verb == MCUFARM__V1__REQUEST__VERB_FOLLOW_CONSOLE);
    protobuf_c_boolean *streams_console = find_flag(request, "stream_console");
    if (streams_console != NULL) {
        *streams_console = exchange->wants_stream;
    }
    if (!suits_http(exchange, verb, request)) {
        return;
    }
    Mcufarm__V1__AttemptsRequest quiet;
    if (verb == MCUFARM__V1__REQUEST__VERB_ATTEMPTS && !exchange->wants_stream) {
        /* A result for each attempt would be made only to be dropped here. */
        quiet = *(Mcufarm__V1__AttemptsRequest *)request;
        quiet.stream = "none";
        request = &quiet.base;
    }
    struct relay *relay = malloc(sizeof(*relay));
    if (relay == NULL) {
        response_fail_for_memory(exchange);
        return;
    }
    *relay = (struct relay){
        .exchange = exchange,
        .verb = verb,
        .write = write != NULL ? write : write_json,
        .is_leased = verb == MCUFARM__V1__REQUEST__VERB_PUT_IMAGE && has_flag(request, "temporary"),
    };
    exchange_on_end(exchange, free, relay);
    if (upstream_call_verb(exchange->upstream, verb, request, &handlers, relay) == NULL) {
        response_fail_for_memory(exchange);
    }
    body_release(exchange);
}

void relay_json(struct exchange *exchange, const struct schema_verb *verb)
{
    const char *problem = "a verb's fields go in the body, as JSON, and not in the URL";
    const json_t *json = exchange->head.query[0] == '\0' ? exchange_json(exchange, &problem) : NULL;
    struct wire_json_error error;
    ProtobufCMessage *request = json != NULL ? wire_json_read(verb->request, json, &error) : NULL;
    if (request == NULL) {
        exchange_fail(exchange, HTTP_STATUS_BAD_REQUEST, WIRE_ERROR_INVALID_ARGUMENT, "%s",
                      json != NULL ? error.message : problem);
        return;
    }
    body_release(exchange);
    relay_message(exchange, verb->number, request, NULL);
    wire_free(request);
}
