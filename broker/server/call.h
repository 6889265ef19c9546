/* A call is a request from its arrival to its reply. A verb is a descriptor and a function. */
#pragma once

#include "broker/server/access/access.h"
#include "broker/server/connections/party.h"
#include "broker/server/holdings/commit.h"
#include "broker/server/holdings/fetch.h"
#include "proto/mcufarm.pb-c.h"

struct call;
struct connection;
struct crew;
struct job;
struct session;

/* How a verb about a session's machine behaves while that session has a run in progress. It never
 * passes a waiting request of its own connection. */
enum verb_order {
    ORDER_NO_SESSION,      /* it is handled on arrival */
    ORDER_BETWEEN_QUANTA,  /* it is served during any run */
    ORDER_AFTER_OWN_RUN,   /* it waits for its own connection's run, but not for another's */
    ORDER_REFUSED_IN_RUN,  /* it waits for its own connection's run; another's makes it "busy" */
    ORDER_AFTER_EVERY_RUN, /* it waits for any run */
};

/* What such a verb does with the machine. Any but the last wakes a paused session. */
enum verb_use {
    USE_CHANGES,
    USE_READS,
    USE_NO_MACHINE, /* it is handled with the session paused too, and does not keep it from pausing
                     */
};

struct verb {
    Mcufarm__V1__Request__VerbCase number;
    /* Ends, at once or later, in call_reply or one of the ways to fail. Unless the order is
     * ORDER_NO_SESSION, the request has a field `session`, and the call has that session's worker
     * to itself. */
    void (*handle)(struct call *call);
    enum verb_order order;
    enum verb_use use;
    bool (*only_reads)(const Mcufarm__V1__Request *request); /* for an exception to USE_CHANGES */
    enum verb_access access;
    void (*cancel)(struct call *call); /* NULL if it cannot be cancelled */
    /* Answers at once for a session that is lost. If NULL, the call gets "session-lost". */
    void (*handle_lost)(struct call *call, struct session *session);
    bool takes_large_request;
};

/* `failure` is NULL for success. */
typedef void own_call_ended(struct session *session, const struct failure *failure);

struct call {
    LIST_ENTRY(call) broker_link;
    TAILQ_ENTRY(call) connection_link;
    TAILQ_ENTRY(call) queue_link;
    struct connection *connection; /* NULL once the client has gone */
    struct broker *broker;
    struct identity identity; /* the connection's, as the request arrived */
    struct tenant *tenant;    /* the identity's */
    uint64_t started_ns;      /* by now_steady_ns */
    struct session *session;  /* while the call waits for it or uses it */
    bool waiting;             /* for its turn with the session */
    const struct verb *verb;
    Mcufarm__V1__Request *request; /* NULL if the call is the broker's own */
    size_t request_bytes;
    size_t cost_bytes; /* that its connection is charged for it */
    own_call_ended *own_ended;
    struct crew *crew; /* while it has one */

    /* While it waits for the store or its turn, after which it goes on with `next`. */
    struct fetch fetch;
    struct commit *commit;
    struct turn turn;
    void (*next)(struct call *call);

    /* For the verb. `release` is called as the call ends, however it ends. */
    void *state;
    void (*release)(void *state);
    void (*resume)(struct call *call); /* if set, it is called once the client has caught up */
};

/* Takes over the request. */
void call_start(struct connection *connection, Mcufarm__V1__Request *request, size_t size);

/* For a verb about a session that reads nothing from its request. `ended` is called once, perhaps
 * at once. */
void call_start_own(struct session *session, const struct verb *verb, own_call_ended *ended);

/* A token for one session sees no other. */
bool call_may_see_session(const struct call *call, const char *id);
struct session *call_find_session(const struct call *call, const char *id, struct failure *failure);

/* These go on with `next`, perhaps at once, or end the call with the failure. The blobs stay in
 * memory until the call ends. */
void call_fetch(struct call *call, const struct blob_list *blobs, void (*next)(struct call *call));
void call_commit(struct call *call, struct draft *draft, enum durability durability,
                 void (*next)(struct call *call));

/* For work that grows with what the client asked for: on the event loop in its tenant's turn, or
 * off it behind its tenant's other jobs. */
void call_await_turn(struct call *call, void (*next)(struct call *call));
void call_add_job(struct call *call, struct job *job);

/* Returns whether the verb can be cancelled. The call may have ended on return. */
bool call_cancel(struct call *call);

void call_send_event(struct call *call, Mcufarm__V1__Event *event);

/* These end the call. `body` is of the type that Response has for the verb. */
void call_reply(struct call *call, const ProtobufCMessage *body);
void call_reply_done(struct call *call);
void call_fail(struct call *call, const struct failure *failure);
void call_refuse(struct call *call, const char *code, const char *format, ...) PRINTF_LIKE(3);
void call_fail_no_memory(struct call *call);
