/* A run in progress: its quanta, its console and its result. */
#pragma once

#include "broker/server/base.h"

struct call;
struct run;

/* What differs between the verbs that take a session's worker for quanta. */
struct run_kind {
    void (*send_quantum)(struct run *run);
    bool streams;      /* events, so it waits for a slow reader */
    bool is_exclusive; /* no other request is served between its quanta */
};

struct run {
    struct run_kind kind;
    struct call *call;
    struct session *session;
    uint64_t began_ns; /* by now_steady_ns */
    bool begun;        /* the worker has been sent the request */
    bool cancelled;
    bool cancel_sent;
    char *quota_message;       /* if it was cancelled by a limit */
    const char *quota_limit;   /* that one's key */
    struct event *stall_timer; /* checks the limits while it waits for a slow reader */
    uint64_t output_bytes;     /* of console and waveform, including what was cut off */
    struct evbuffer *console;  /* the end of the output, for the result */
    uint64_t console_dropped_bytes;
    uint64_t console_offset;   /* of its first byte, in the session's log */
    uint64_t waveform_changes; /* passed on so far */
};

/* The functions of the verb. */
void run_start(struct call *call);
void run_cancel(struct call *call);

/* For another verb: its start, and what follows a quantum that did not end it. The run may have
 * ended by the time that they return. */
void run_start_as(struct call *call, const struct run_kind *kind);
void run_carry_on(struct run *run);

/* For the session's queue. */
bool run_wants_worker(const struct run *run);
void run_send_quantum(struct run *run);
