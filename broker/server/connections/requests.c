/* A connection's input: frames become calls, as far as there is room for them. */
#include <sys/param.h>

#include "broker/server/access/buffers.h"
#include "broker/server/access/tokens.h"
#include "broker/server/call.h"
#include "broker/server/connections/connection.h"
#include "broker/server/limits.h"
#include "broker/server/many/attempts_list.h"
#include "broker/server/tenant.h"

enum {
    REQUESTS_PER_TURN = 16,
    TURN_NS = NS_PER_MS,
    /* Before authenticating. */
    STRANGER_FRAME_MAX_BYTES = 1024,
    STRANGER_SPARE_BYTES = 16 * 1024,
    STRANGER_MAX_FRAMES = 100,
};

void connection_add_call(struct connection *connection, struct call *call)
{
    call->connection = connection;
    TAILQ_INSERT_TAIL(&connection->calls, call, connection_link);
    connection->call_count++;
    connection->request_bytes += call->request_bytes;
    connection_charge_call(
        call, MAX(buffers_cost_of_request(call->request_bytes), connection->reader.message_bytes));
}

void connection_charge_call(struct call *call, size_t cost_bytes)
{
    struct connection *connection = call->connection;
    if (connection != NULL) {
        connection->call_cost_bytes += cost_bytes - call->cost_bytes;
        connection_recharge(connection);
    }
    call->cost_bytes = cost_bytes;
}

void connection_remove_call(struct connection *connection, struct call *call)
{
    call->connection = NULL;
    TAILQ_REMOVE(&connection->calls, call, connection_link);
    connection->call_count--;
    connection->request_bytes -= call->request_bytes;
    connection->call_cost_bytes -= call->cost_bytes;
    if (connection->barrier == call) {
        connection->barrier = NULL;
    }
    connection_recharge(connection);
    connection_wake(connection);
}

static void report_bad_frame(struct connection *connection, enum wire_status status)
{
    struct failure failure;
    if (status == WIRE_TOO_LARGE) {
        fail_as(
            &failure, WIRE_ERROR_BAD_FRAME,
            "a frame of %zu bytes is over the limit of %d, so the connection is closed; a frame "
            "is a 4-byte big-endian length and one mcufarm.v1.Request",
            wire_reader_announced(&connection->reader), WIRE_FRAME_MAX_BYTES);
    } else if (status == WIRE_FAILED) {
        fail_with_errno(&failure, "read a request");
    } else {
        fail_as(&failure, WIRE_ERROR_BAD_FRAME,
                "%s; a frame is a 4-byte big-endian length and one mcufarm.v1.Request",
                wire_status_text(status));
    }
    connection_send_error(connection, 0, &failure);
}

static bool has_room(const struct connection *connection)
{
    return connection->barrier == NULL && connection->call_count < CONNECTION_MAX_CALLS &&
           connection->request_bytes < CONNECTION_MAX_REQUEST_BYTES &&
           !connection_is_congested(connection);
}

/* A frame is charged for as soon as its length is known, and is not read until it can be. */
static bool admit_frame(struct connection *connection, size_t size)
{
    if (size > WIRE_FRAME_MAX_BYTES) {
        return true; /* to be reported */
    }
    struct failure failure;
    if (!access_has_tenant(&connection->identity, &failure)) {
        if (size <= STRANGER_FRAME_MAX_BYTES &&
            connection->frames_as_stranger < STRANGER_MAX_FRAMES) {
            return true;
        }
        connection_dismiss(connection, &failure);
        return false;
    }
    if (connection->frame_cost_bytes == 0 && size > 0) {
        if (!buffers_have_room(connection, buffers_cost_of_request(size))) {
            return false;
        }
        connection->frame_cost_bytes = buffers_cost_of_request(size);
        connection_recharge(connection);
    }
    return true;
}

static void start_request(struct connection *connection, Mcufarm__V1__Request *request, size_t size)
{
    connection->offer_pending = request->verb_case == MCUFARM__V1__REQUEST__VERB_AUTHENTICATE &&
                                request->authenticate->token[0] != '\0';
    call_start(connection, request, size);
    if (connection->offer_pending) {
        access_note_failed_offer(connection);
    }
}

/* Returns false if the frame is not whole yet. */
static bool take_frame(struct connection *connection, size_t size)
{
    struct tenant *tenant = connection->identity.tenant;
    connection->reader.spare_bytes = tenant != NULL ? REQUEST_SPARE_BYTES : STRANGER_SPARE_BYTES;
    connection->reader.unpack = tenant != NULL ? attempts_unpack_request : NULL;
    ProtobufCMessage *request;
    enum wire_status status =
        wire_reader_next(&connection->reader, &mcufarm__v1__request__descriptor, &request);
    if (status == WIRE_AGAIN) {
        return false;
    }
    connection->frame_cost_bytes = 0;
    connection->input_wait_ns = 0;
    if (tenant == NULL) {
        connection->frames_as_stranger++;
    } else if (status != WIRE_TOO_LARGE) {
        tenant->usage.received_bytes += WIRE_HEADER_BYTES + size;
    }
    if (status == WIRE_OK) {
        start_request(connection, (Mcufarm__V1__Request *)request, size);
    } else {
        report_bad_frame(connection, status);
    }
    if (status == WIRE_TOO_LARGE) {
        connection->phase = PHASE_FINISHING;
    }
    return true;
}

enum intake connection_take_requests(struct connection *connection)
{
    const struct tenant *tenant = connection->identity.tenant;
    uint64_t end_ns = now_steady_ns() + TURN_NS;
    for (unsigned taken = 0; taken < REQUESTS_PER_TURN; taken++) {
        if (connection->token != NULL && token_has_expired(connection->token)) {
            token_expire(connection->token);
        }
        size_t size = wire_reader_announced(&connection->reader);
        if (connection->phase != PHASE_SERVING || !has_room(connection) ||
            !admit_frame(connection, size)) {
            return INTAKE_HELD;
        }
        if (!take_frame(connection, size)) {
            return INTAKE_HUNGRY;
        }
        /* What follows `authenticate` belongs in its new tenant's turn. */
        if (connection->identity.tenant != tenant || now_steady_ns() >= end_ns) {
            break;
        }
    }
    return INTAKE_YIELDS;
}

void connection_receive(struct connection *connection)
{
    enum wire_status status = wire_reader_fill(&connection->reader, connection->transport.fd);
    if (status == WIRE_OK || status == WIRE_AGAIN) {
        return;
    }
    if (status == WIRE_TRUNCATED) {
        report_bad_frame(connection, status);
    }
    connection->phase = PHASE_FINISHING;
    connection->input_ended = true;
    connection->broken |=
        status == WIRE_FAILED || transport_peer_state(&connection->transport) == PEER_GONE;
}
