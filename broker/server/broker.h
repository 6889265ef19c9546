/* The broker: one thread and one event loop, which never waits for a client or a worker. */
#pragma once

#include <limits.h>

#include "broker/server/options.h"
#include "broker/server/scheduler.h"
#include "proto/worker.pb-c.h"

enum {
    EXIT_REFUSED = 2,
    EXIT_FARM_FAILED = 3,
};

struct broker {
    const struct options *options;
    struct event_base *events;
    char worker_path[PATH_MAX];
    Mcufarm__Worker__Catalogue *catalogue; /* from the first template */
    struct scheduler scheduler;
    struct tenant *tenant; /* of the user who runs the server; so far the only one */
    void *children;        /* a tsearch tree of processes that are yet to be reaped */
    LIST_HEAD(, listener) listeners;
    LIST_HEAD(, connection) connections;
    unsigned connection_count;
    LIST_HEAD(, call) calls; /* all that are unanswered, even if their client has gone */
    bool stopping;
};

/* Serves until a signal, or the end of the private connection. Returns the exit status. */
int broker_main(const struct options *options);
