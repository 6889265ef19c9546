/* A tenant's template: the process that forks its workers. One that has died is replaced when the
 * next worker is needed. */
#pragma once

#include "broker/server/base.h"
#include "proto/wire/frame.h"

struct broker;

struct worker_template {
    struct broker *broker;
    unsigned generation;    /* counts the processes started */
    struct failure failure; /* why the last one ended */

    struct child *child; /* NULL while there is no process */
    int fd;
    struct event *readable;
    struct event *writable;
    struct wire_reader reader;
    STAILQ_HEAD(, fork_order) orders; /* not yet sent; the limit on sessions bounds them */
};

void template_init(struct worker_template *tmpl, struct broker *broker);
bool template_is_running(const struct worker_template *tmpl);
bool template_start(struct worker_template *tmpl, struct failure *failure);

/* Does nothing if it is not running. Workers that were still to be forked find their socket
 * closed; those that exist carry on. */
void template_stop(struct worker_template *tmpl, const char *cause);

/* Asks for a worker. Returns the broker's end of its socket, or -1. */
int template_fork(struct worker_template *tmpl, struct failure *failure);
