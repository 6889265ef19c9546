/* A worker's life: its start, its replies and its end. worker_commands.c has what it is sent. */
#include "broker/server/workers/worker.h"

#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "broker/server/broker.h"
#include "broker/server/many/attempts_list.h"
#include "broker/server/tenant.h"
#include "broker/server/workers/child.h"
#include "broker/server/workers/internal.h"
#include "proto/wire/utf8.h"
#include "proto/wire/worker_link.h"

enum {
    /* A template may die with the order in its hands, and its successor gets another. */
    START_ATTEMPTS = 3,
    /* If it is the broker that was held up (by Ctrl-Z, say), the reply is there to be read. */
    GRACE_MS = 20,
    CAUSE_BYTES = 400,
};

static void on_readable(evutil_socket_t fd, short what, void *context);

static unsigned timeout_ms(const struct worker *worker)
{
    return worker->tmpl->broker->options->worker_timeout_ms;
}

void worker_set_deadline(struct worker *worker)
{
    struct timeval timeout = duration_of_ms(timeout_ms(worker));
    event_add(worker->timer, &timeout);
    worker->in_grace = false;
}

static void disconnect(struct worker *worker)
{
    release_event(&worker->readable);
    release_event(&worker->writable);
    event_del(worker->timer);
    wire_reader_release(&worker->reader);
    worker_drop_frame(worker);
    if (worker->fd >= 0) {
        close(worker->fd);
        worker->fd = -1;
    }
}

static void release_resources(struct worker *worker)
{
    disconnect(worker);
    ticket_withdraw(&worker->ticket);
    ticket_withdraw(&worker->run_ticket);
    gauge_close(&worker->gauge);
}

static bool order_process(struct worker *worker, struct failure *failure)
{
    struct event_base *events = worker->tmpl->broker->events;
    worker->attempts++;
    if (!quota_admits_descriptor(worker->tmpl->tenant, failure)) {
        return false;
    }
    worker->fd = template_fork(worker->tmpl, failure);
    if (worker->fd < 0) {
        return false;
    }
    worker->template_generation = worker->tmpl->generation;
    worker->readable = event_new(events, worker->fd, EV_READ | EV_PERSIST, on_readable, worker);
    worker->writable = event_new(events, worker->fd, EV_WRITE, worker_on_writable, worker);
    if (worker->readable == NULL || worker->writable == NULL ||
        event_add(worker->readable, NULL) != 0) {
        return fail_with_errno(failure, "watch a worker");
    }
    worker_set_deadline(worker);
    return true;
}

/* A worker's word for it changes nothing but the code of an error. */
static bool is_lack_of_memory(const char *cause)
{
    return strstr(cause, "out of memory") != NULL || strstr(cause, strerror(ENOMEM)) != NULL;
}

static void fail_start(struct worker *worker, const struct failure *failure)
{
    release_resources(worker);
    worker->ops->lost(worker->owner, failure);
}

static void try_start(struct worker *worker)
{
    struct failure failure;
    if (!order_process(worker, &failure)) {
        fail_start(worker, &failure);
    }
}

static void retry_start(struct worker *worker, const char *cause)
{
    disconnect(worker);
    if (worker->attempts < START_ATTEMPTS) {
        try_start(worker);
        return;
    }
    const struct worker_template *tmpl = worker->tmpl;
    bool running = template_is_running(tmpl);
    struct failure failure;
    const char *code = running ? WIRE_ERROR_INTERNAL : tmpl->failure.code;
    cause = running ? cause : tmpl->failure.message;
    fail_as(&failure, is_lack_of_memory(cause) ? WIRE_ERROR_LIMIT : code,
            "no worker could be started: %s", cause);
    fail_start(worker, &failure);
}

/* The loss is reported once the process has been reaped, and so has an exit status. */
static void start_dying(struct worker *worker)
{
    worker->state = WORKER_DYING;
    if (worker->child != NULL) {
        child_kill(worker->child);
    }
    release_resources(worker);
    if (worker->child == NULL) {
        event_active(worker->timer, EV_TIMEOUT, 0);
    }
}

static void end_with_cause(struct worker *worker, const char *what, const char *detail)
{
    if (worker->state == WORKER_DYING) {
        return;
    }
    if (asprintf(&worker->cause, "%s%.*s", what, CAUSE_BYTES, detail) < 0) {
        worker->cause = NULL;
    }
    start_dying(worker);
}

void worker_condemn(struct worker *worker, const char *offence)
{
    end_with_cause(worker, "was ended because it ", offence);
}

uint64_t worker_memory_bytes(const struct worker *worker)
{
    return worker->gauge.memory_bytes;
}

size_t worker_reply_bytes(const struct worker *worker)
{
    return worker->reader.message_bytes;
}

static void report_loss(struct worker *worker)
{
    char ending[CAUSE_BYTES];
    child_describe_end(worker->exit_status, ending, sizeof(ending));
    struct failure failure;
    const char *cause = worker->cause != NULL ? worker->cause : ending;
    fail_as(&failure, is_lack_of_memory(cause) ? WIRE_ERROR_LIMIT : WIRE_ERROR_SESSION_LOST,
            "its worker %s", cause);
    worker->ops->lost(worker->owner, &failure);
}

static void on_ended(void *owner, int status)
{
    struct worker *worker = owner;
    worker->child = NULL;
    worker->gauge.child = NULL;
    worker->exit_status = status;
    /* Otherwise its last words, or the end of its socket, are still to be read. */
    if (worker->state == WORKER_DYING) {
        report_loss(worker);
    }
}

/* The worker has seen no firmware yet, so this message is believed. */
static void take_greeting(struct worker *worker, const Mcufarm__Worker__Reply *reply)
{
    struct failure failure;
    if (reply != NULL && reply->kind_case == MCUFARM__WORKER__REPLY__KIND_ERROR) {
        fail_as(&failure, WIRE_ERROR_LIMIT, "%s", reply->error->message);
        fail_start(worker, &failure);
        return;
    }
    if (reply != NULL && reply->kind_case == MCUFARM__WORKER__REPLY__KIND_READY) {
        worker->child = child_adopt(worker->tmpl->tenant, (pid_t)reply->ready, on_ended, worker);
    }
    if (worker->child == NULL) {
        bool fatal = reply != NULL && reply->kind_case == MCUFARM__WORKER__REPLY__KIND_FATAL;
        retry_start(worker, fatal ? reply->fatal : "it ended before it was ready");
        return;
    }
    worker->state = WORKER_IDLE;
    event_del(worker->timer);
    gauge_attach(&worker->gauge, worker->child);
    ticket_withdraw(&worker->ticket);
    worker->ops->ready(worker->owner);
}

static void bill(const struct worker *worker, const Mcufarm__Worker__Reply *reply)
{
    struct tenant *tenant = worker->tmpl->tenant;
    switch (reply->kind_case) {
    case MCUFARM__WORKER__REPLY__KIND_PROGRESS:
        quota_charge_progress(tenant, &worker->status, reply->status);
        break;
    case MCUFARM__WORKER__REPLY__KIND_BATCH:
        quota_charge_effort(tenant, reply->batch->effort);
        break;
    case MCUFARM__WORKER__REPLY__KIND_SEARCH:
        quota_charge_effort(tenant, reply->search->effort);
        break;
    case MCUFARM__WORKER__REPLY__KIND_TRY_INPUT:
        quota_charge_effort(tenant, reply->try_input->effort);
        break;
    default:
        break;
    }
}

static void finish_command(struct worker *worker, Mcufarm__Worker__Reply *reply)
{
    worker->state = WORKER_IDLE;
    event_del(worker->timer);
    ticket_withdraw(&worker->ticket);
    bill(worker, reply);
    if (reply->kind_case != MCUFARM__WORKER__REPLY__KIND_ERROR) {
        worker->status.time_ns = reply->status->time_ns;
        worker->status.instructions = reply->status->instructions;
    }
    gauge_end_command(&worker->gauge);
    if (worker->state != WORKER_DYING) {
        utf8_mend_message(&reply->base);
        worker->ops->replied(worker->owner, reply);
    }
}

static void take_reply(struct worker *worker, Mcufarm__Worker__Reply *reply)
{
    bool refusal = reply->kind_case == MCUFARM__WORKER__REPLY__KIND_ERROR;
    bool has_more = worker->reader.end > worker->reader.start;
    if (reply->kind_case == MCUFARM__WORKER__REPLY__KIND_FATAL) {
        end_with_cause(worker, "gave up: ", reply->fatal);
    } else if (worker->frame != NULL || has_more) {
        worker_condemn(worker, "spoke out of turn");
    } else if (!refusal && (reply->kind_case != worker->expected || reply->status == NULL)) {
        worker_condemn(worker, "sent the wrong kind of reply");
    } else {
        finish_command(worker, reply);
    }
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct worker *worker = context;
    ProtobufCMessage *message = NULL;
    enum wire_status status = wire_reader_fill(&worker->reader, fd);
    bool spoke = status == WIRE_OK;
    if (spoke) {
        status = wire_reader_next(&worker->reader, &mcufarm__worker__reply__descriptor, &message);
    }
    if (spoke && (worker->state == WORKER_IDLE || worker->state == WORKER_HELD)) {
        worker_condemn(worker, "spoke out of turn");
    } else if (status == WIRE_AGAIN) {
        return;
    } else if (worker->state == WORKER_STARTING) {
        take_greeting(worker, (Mcufarm__Worker__Reply *)message);
    } else if (status == WIRE_OK) {
        take_reply(worker, (Mcufarm__Worker__Reply *)message);
    } else if (status == WIRE_FAILED && errno == ENOMEM) {
        end_with_cause(worker, "was ended because the server ", "ran out of memory");
    } else if (spoke) {
        end_with_cause(worker, "was ended for a bad reply: ", wire_status_text(status));
    } else {
        start_dying(worker);
    }
    wire_free(message);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct worker *worker = context;
    if (worker->state == WORKER_DYING) {
        report_loss(worker);
    } else if (!worker->in_grace) {
        struct timeval grace = duration_of_ms(GRACE_MS);
        event_add(worker->timer, &grace);
        worker->in_grace = true;
    } else if (worker->state == WORKER_STARTING) {
        if (worker->template_generation == worker->tmpl->generation) {
            template_stop(worker->tmpl, "it forked no worker in time");
        }
        retry_start(worker, "it did not start in time");
    } else {
        char offence[64];
        snprintf(offence, sizeof(offence), "did not answer within %u ms", timeout_ms(worker));
        worker_condemn(worker, offence);
    }
}

static void on_granted(void *owner)
{
    struct worker *worker = owner;
    if (worker->state == WORKER_STARTING) {
        try_start(worker);
    } else {
        worker_send_held(worker);
    }
}

/* One process needs only one core. The run goes on when a command under way is answered. */
static void on_run_granted(void *owner)
{
    struct worker *worker = owner;
    ticket_withdraw(&worker->ticket);
    if (worker->state == WORKER_HELD) {
        worker_send_held(worker);
    } else {
        worker->run_granted(worker->run);
    }
}

static bool measure(void *owner)
{
    struct worker *worker = owner;
    if (worker->state == WORKER_STARTING) {
        return worker->tmpl->child != NULL && child_charge(worker->tmpl->child) > 0;
    }
    return gauge_read_cpu(&worker->gauge);
}

static void on_offence(void *owner, const char *offence)
{
    worker_condemn(owner, offence);
}

struct worker *worker_start(struct worker_template *tmpl, const struct worker_ops *ops, void *owner,
                            struct failure *failure)
{
    static const struct ticket_ops ticket_ops = {on_granted, measure};
    static const struct ticket_ops run_ticket_ops = {on_run_granted, measure};
    struct tenant *tenant = tmpl->tenant;
    if (!quota_admits_worker(tenant, failure)) {
        return NULL;
    }
    struct worker *worker = malloc(sizeof(*worker));
    struct event *timer = worker ? evtimer_new(tmpl->broker->events, on_timer, worker) : NULL;
    if (timer == NULL) {
        fail_with_errno(failure, "start a worker");
        free(worker);
        return NULL;
    }
    *worker = (struct worker){
        .tmpl = tmpl,
        .ops = ops,
        .owner = owner,
        .fd = -1,
        .timer = timer,
        .reader = {.frame_max_bytes = WORKER_FRAME_MAX_BYTES,
                   .spare_bytes = WORKER_SPARE_BYTES,
                   .unpack = attempts_unpack_reply},
    };
    usage_accrue(tenant);
    tenant->worker_count++;
    gauge_open(&worker->gauge, tenant, on_offence, worker);
    ticket_init(&worker->ticket, &tenant->share, &ticket_ops, worker);
    ticket_init(&worker->run_ticket, &tenant->share, &run_ticket_ops, worker);
    if (!ticket_take_now(&worker->ticket)) {
        ticket_request(&worker->ticket, LINE_COMMANDS);
    } else if (!order_process(worker, failure)) {
        worker_end(worker);
        return NULL;
    }
    return worker;
}

/* One that is still starting has seen no firmware, and ends when it finds its socket closed. */
void worker_end(struct worker *worker)
{
    if (worker->child != NULL) {
        child_abandon(worker->child);
    }
    release_resources(worker);
    usage_accrue(worker->tmpl->tenant);
    if (--worker->tmpl->tenant->worker_count == 0) {
        template_retire_later(worker->tmpl);
    }
    event_free(worker->timer);
    free(worker->cause);
    free(worker);
}
