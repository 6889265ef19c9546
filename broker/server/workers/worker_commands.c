/* A command's way to its worker: it waits for its turn, and is sent as the socket takes it. */
#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "broker/server/tenant.h"
#include "broker/server/workers/internal.h"

static const Mcufarm__Worker__Reply__KindCase reply_to[] = {
    [MCUFARM__WORKER__COMMAND__KIND_CREATE] = MCUFARM__WORKER__REPLY__KIND_CREATED,
    [MCUFARM__WORKER__COMMAND__KIND_REPORT] = MCUFARM__WORKER__REPLY__KIND_DONE,
    [MCUFARM__WORKER__COMMAND__KIND_RESET] = MCUFARM__WORKER__REPLY__KIND_DONE,
    [MCUFARM__WORKER__COMMAND__KIND_QUANTUM] = MCUFARM__WORKER__REPLY__KIND_PROGRESS,
    [MCUFARM__WORKER__COMMAND__KIND_FORWARD] = MCUFARM__WORKER__REPLY__KIND_ANSWER,
    [MCUFARM__WORKER__COMMAND__KIND_MEASURE] = MCUFARM__WORKER__REPLY__KIND_SNAPSHOT_BYTES,
    [MCUFARM__WORKER__COMMAND__KIND_SAVE] = MCUFARM__WORKER__REPLY__KIND_DONE,
    [MCUFARM__WORKER__COMMAND__KIND_RESTORE] = MCUFARM__WORKER__REPLY__KIND_DONE,
    [MCUFARM__WORKER__COMMAND__KIND_REFLASH] = MCUFARM__WORKER__REPLY__KIND_CREATED,
    [MCUFARM__WORKER__COMMAND__KIND_BATCH] = MCUFARM__WORKER__REPLY__KIND_BATCH,
    [MCUFARM__WORKER__COMMAND__KIND_SEARCH] = MCUFARM__WORKER__REPLY__KIND_SEARCH,
    [MCUFARM__WORKER__COMMAND__KIND_TRY_INPUT] = MCUFARM__WORKER__REPLY__KIND_TRY_INPUT,
};

void worker_drop_frame(struct worker *worker)
{
    free(worker->frame);
    worker->frame = NULL;
    wire_fds_close(&worker->held_fds);
}

/* Notes the outcome of a send. A worker that has gone is found out by reading. */
static void note_sent(struct worker *worker, ssize_t size)
{
    if (size > 0) {
        worker->frame_sent += (size_t)size;
    }
    if (worker->frame_sent == worker->frame_size) {
        worker_drop_frame(worker);
    } else if (size > 0 || errno == EAGAIN) {
        event_add(worker->writable, NULL);
    }
}

void worker_on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct worker *worker = context;
    size_t left = worker->frame_size - worker->frame_sent;
    note_sent(worker, send(fd, worker->frame + worker->frame_sent, left, MSG_NOSIGNAL));
}

/* Sends the frame. On failure the worker is idle. */
static bool transmit(struct worker *worker, const struct wire_fds *fds, struct failure *failure)
{
    gauge_begin_command(&worker->gauge, fds);
    if (worker->state == WORKER_DYING) {
        return true;
    }
    worker->frame_sent = 0;
    ssize_t sent = wire_send_with_fds(worker->fd, worker->frame, worker->frame_size, fds);
    if (sent < 0 && errno == EAGAIN) {
        worker_condemn(worker, "answered commands without reading them");
        return true;
    }
    if (sent < 0 && errno != EPIPE && errno != ECONNRESET) {
        worker->gauge.busy = false;
        return fail_with_errno(failure, "send a command to the worker");
    }
    note_sent(worker, sent);
    wire_fds_close(&worker->held_fds);
    worker->state = WORKER_BUSY;
    worker_set_deadline(worker);
    return true;
}

static bool hold(struct worker *worker, const struct wire_fds *fds, struct failure *failure)
{
    if (fds->count > 0 && !quota_admits_descriptor(worker->tmpl->tenant, failure)) {
        return false;
    }
    for (unsigned i = 0; i < fds->count; i++) {
        int copy = fcntl(fds->list[i], F_DUPFD_CLOEXEC, 0);
        if (copy < 0) {
            return fail_with_errno(failure, "keep a command until its turn");
        }
        worker->held_fds.list[worker->held_fds.count++] = copy;
    }
    worker->state = WORKER_HELD;
    ticket_request(&worker->ticket, LINE_COMMANDS);
    return true;
}

static void drop_command(struct worker *worker)
{
    worker_drop_frame(worker);
    ticket_withdraw(&worker->ticket);
    worker->state = WORKER_IDLE;
}

/* It is too late for worker_send to fail, so a failure is passed off as the worker's refusal. */
void worker_send_held(struct worker *worker)
{
    struct failure failure;
    if (transmit(worker, &worker->held_fds, &failure)) {
        return;
    }
    drop_command(worker);
    Mcufarm__V1__Error error = MCUFARM__V1__ERROR__INIT;
    error.code = (char *)failure.code;
    error.message = failure.message;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_ERROR;
    reply.error = &error;
    worker->ops->replied(worker->owner, &reply);
}

/* A `save` has the turn of its `measure`. Were it to queue again, each of many sessions that pause
 * together would hold a memfd meanwhile. */
static bool take_turn(struct worker *worker, const Mcufarm__Worker__Command *command)
{
    if (worker_has_core(worker)) {
        return true;
    }
    if (command->kind_case == MCUFARM__WORKER__COMMAND__KIND_SAVE) {
        ticket_take_again(&worker->ticket);
        return true;
    }
    return ticket_take_now(&worker->ticket);
}

bool worker_send(struct worker *worker, const Mcufarm__Worker__Command *command,
                 const struct wire_fds *fds, struct failure *failure)
{
    static const struct wire_fds no_fds = {.count = 0};
    if (worker->state == WORKER_DYING) {
        return true;
    }
    assert(worker->state == WORKER_IDLE);
    if (!quota_admits_command(worker->tmpl->tenant, command, failure)) {
        return false;
    }
    worker->frame = wire_pack(&command->base, &worker->frame_size);
    if (worker->frame == NULL) {
        return fail_with_errno(failure, "send a command to the worker");
    }
    worker->expected = reply_to[command->kind_case];
    fds = fds != NULL ? fds : &no_fds;
    if (take_turn(worker, command) ? transmit(worker, fds, failure) : hold(worker, fds, failure)) {
        return true;
    }
    drop_command(worker);
    return false;
}

void worker_ask_for_core(struct worker *worker, bool first_quantum, void (*granted)(void *run),
                         void *run)
{
    worker->run_granted = granted;
    worker->run = run;
    if (worker->state != WORKER_DYING) {
        ticket_request(&worker->run_ticket, first_quantum ? LINE_NEW_RUNS : LINE_OLD_RUNS);
    }
}

bool worker_has_core(const struct worker *worker)
{
    return ticket_is_granted(&worker->run_ticket);
}

void worker_yield_core(struct worker *worker)
{
    ticket_withdraw(&worker->run_ticket);
}
