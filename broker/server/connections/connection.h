/* A client's connection: frames in, responses out, and back-pressure on both. */
#pragma once

#include "broker/server/access/access.h"
#include "broker/server/connections/party.h"
#include "broker/server/connections/transport.h"
#include "proto/mcufarm.pb-c.h"
#include "proto/wire/frame.h"

struct broker;
struct call;

/* What a connection may do without a token. */
enum trust {
    TRUST_NOBODY,   /* nothing, whoever its peer is */
    TRUST_USER,     /* what its peer's user may */
    TRUST_OPERATOR, /* everything */
};

struct origin {
    enum trust trust;
    uid_t user; /* for TRUST_USER */
    bool is_tcp;
    bool is_tls;
    char peer[PEER_BYTES];   /* as in struct identity */
    char source[PEER_BYTES]; /* what all of one party's connections have in common */
};

enum connection_phase {
    PHASE_SERVING,
    PHASE_FINISHING, /* nothing more is read; it ends once everything is answered */
    PHASE_DISMISSED, /* the same, but what has not begun or can be cancelled is refused */
    PHASE_LINGERING, /* closing with input unread could cost a TCP client the last responses */
};

struct connection {
    LIST_ENTRY(connection) link;
    struct broker *broker;
    struct origin origin;
    struct transport transport;
    enum connection_phase phase;
    struct failure *farewell; /* why it is dismissed, until that is sent */
    bool broken;
    bool input_ended; /* by the client */
    struct event *readable;
    struct event *writable;
    struct event *wake; /* has the connection looked at, outside the caller's own work */
    struct turn turn;
    short happened; /* the kinds of event since its last turn */
    struct wire_reader reader;
    struct evbuffer *output;

    /* For access/. */
    struct identity identity;
    struct token *token; /* that it has its rights from, or NULL */
    LIST_ENTRY(connection) token_link;
    struct crowd *crowd; /* while it is a stranger */
    TAILQ_ENTRY(connection) crowd_link;
    bool offer_pending; /* a token was sent, and has not been accepted */
    unsigned failed_offers;
    unsigned frames_as_stranger;
    size_t charged_bytes;

    /* By now_steady_ns. The waits are for the client, and are 0 while there is none. */
    uint64_t opened_ns;
    uint64_t input_wait_ns;
    uint64_t output_wait_ns;
    uint64_t probed_ns;
    size_t input_wait_bytes; /* how much of the frame there was when the wait began */

    TAILQ_HEAD(connection_calls, call) calls; /* unanswered, the oldest first */
    unsigned call_count;
    size_t request_bytes;
    size_t call_cost_bytes;  /* what the calls' requests can take in memory */
    size_t frame_cost_bytes; /* the same for the frame that is arriving, once it is admitted */
    struct call *barrier;    /* later requests wait until this one is answered */

    LIST_HEAD(, session) sessions;       /* that close with it */
    LIST_HEAD(, image_hold) image_holds; /* on the temporary images that it has put */
};

/* On success the connection owns `fd`. It may close strangers to make room. */
bool connection_open(struct broker *broker, int fd, const struct origin *origin,
                     struct failure *failure);

/* Tells a client that is not to be served why, and closes its socket. */
void connection_refuse(int fd, const struct failure *failure);

/* These send what can be sent without waiting, and close. */
void connection_drop(struct connection *connection, const struct failure *failure);
void connection_close_all(struct broker *broker);

/* These only take note: the work is done later, from the event loop. */
void connection_send(struct connection *connection, const Mcufarm__V1__Response *response);
void connection_send_error(struct connection *connection, uint64_t id,
                           const struct failure *failure);
void connection_remove_call(struct connection *connection, struct call *call);
void connection_wake(struct connection *connection);
/* No further request is taken. Its runs and waiting calls get `failure`, which is also its last
 * response. */
void connection_dismiss(struct connection *connection, const struct failure *failure);

void connection_add_call(struct connection *connection, struct call *call);

/* Sets what the call holds in memory, which counts among its tenant's buffers. */
void connection_charge_call(struct call *call, size_t cost_bytes);

/* Whether the client is behind with its reading. */
bool connection_is_congested(const struct connection *connection);

/* ---- For the files that make up a connection */

enum intake {
    INTAKE_HUNGRY, /* it needs more bytes */
    INTAKE_HELD,   /* it has no room, or takes no more requests */
    INTAKE_YIELDS, /* it has had its turn */
};

/* requests.c */
enum intake connection_take_requests(struct connection *connection);
void connection_receive(struct connection *connection);

/* responses.c */
void connection_flush(struct connection *connection);
void connection_recharge(struct connection *connection);
