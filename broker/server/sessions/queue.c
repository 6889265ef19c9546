#include "broker/server/sessions/queue.h"

#include "broker/server/call.h"
#include "broker/server/sessions/lifetime.h"
#include "broker/server/sessions/pausing.h"
#include "broker/server/sessions/run.h"
#include "broker/server/sessions/session.h"

void queue_init(struct queue *queue)
{
    *queue = (struct queue){.current = NULL};
    TAILQ_INIT(&queue->waiting);
}

void queue_add(struct session *session, struct call *call)
{
    struct queue *queue = &session->queue;
    if (session->state == SESSION_LOST && call->verb->handle_lost != NULL) {
        call->verb->handle_lost(call, session);
        return;
    }
    if (session->state == SESSION_LOST) {
        struct failure failure;
        session_explain_loss(session, &failure);
        call_fail(call, &failure);
        return;
    }
    if (queue->waiting_count == SESSION_MAX_WAITING_CALLS) {
        call_refuse(call, WIRE_ERROR_BUSY,
                    "session %s has %d requests waiting; try again when some are answered",
                    session->record.id, SESSION_MAX_WAITING_CALLS);
        return;
    }
    queue_enter(session, call);
}

void queue_enter(struct session *session, struct call *call)
{
    struct queue *queue = &session->queue;
    call->session = session;
    TAILQ_INSERT_TAIL(&queue->waiting, call, queue_link);
    queue->waiting_count++;
    call->waiting = true;
    queue_advance(session);
}

static void stop_waiting(struct queue *queue, struct call *call)
{
    TAILQ_REMOVE(&queue->waiting, call, queue_link);
    queue->waiting_count--;
    call->waiting = false;
}

static bool must_wait_for(const struct call *call, const struct run *run)
{
    if (run->kind.is_exclusive) {
        return true;
    }
    bool own = call->connection == run->call->connection;
    switch (call->verb->order) {
    case ORDER_BETWEEN_QUANTA:
        return own && !run->begun; /* or its input would get ahead of the run's */
    case ORDER_AFTER_OWN_RUN:
        return own;
    case ORDER_REFUSED_IN_RUN:
        return own || run->cancelled;
    default:
        return true;
    }
}

static bool is_first_of_its_connection(const struct queue *queue, const struct call *call)
{
    const struct call *first = TAILQ_FIRST(&queue->waiting);
    while (first->connection != call->connection) {
        first = TAILQ_NEXT(first, queue_link);
    }
    return first == call;
}

static struct call *next_call(const struct queue *queue)
{
    struct call *call = TAILQ_FIRST(&queue->waiting);
    while (call != NULL && queue->run != NULL &&
           (must_wait_for(call, queue->run) || !is_first_of_its_connection(queue, call))) {
        call = TAILQ_NEXT(call, queue_link);
    }
    return call;
}

static void serve(struct session *session, struct call *call)
{
    struct queue *queue = &session->queue;
    stop_waiting(queue, call);
    queue->current = call;
    if (queue->turns_owed > 0) {
        queue->turns_owed--;
    }
    if (queue->run != NULL && call->verb->order == ORDER_REFUSED_IN_RUN) {
        call_refuse(call, WIRE_ERROR_BUSY,
                    "session %s is running; cancel the run, or wait until it has ended",
                    session->record.id);
    } else {
        call->verb->handle(call);
    }
}

void queue_advance(struct session *session)
{
    struct queue *queue = &session->queue;
    if (queue->advancing) {
        return;
    }
    queue->advancing = true; /* a call that ends at once comes back here */
    while (queue->current == NULL && !queue->held) {
        bool quantum_due = queue->run != NULL && run_wants_worker(queue->run);
        struct call *call = quantum_due && queue->turns_owed == 0 ? NULL : next_call(queue);
        if (call != NULL && !pausing_is_ready_for(session, call)) {
            queue->held = true;
            pausing_prepare(session);
        } else if (call != NULL) {
            serve(session, call);
        } else if (quantum_due) {
            queue->current = queue->run->call;
            run_send_quantum(queue->run);
        } else {
            break;
        }
    }
    queue->advancing = false;
}

void queue_release(struct session *session, const struct failure *failure)
{
    struct call *call = next_call(&session->queue);
    if (failure != NULL && call != NULL && !pausing_is_ready_for(session, call)) {
        call_fail(call, failure);
    }
    session->queue.held = false;
    queue_advance(session);
}

bool queue_is_in_use(const struct queue *queue)
{
    return queue->current != NULL || queue->run != NULL || queue->waiting_count > 0 || queue->held;
}

void queue_yield(struct session *session)
{
    session->queue.current = NULL;
    session->queue.turns_owed = session->queue.waiting_count;
}

void queue_leave(struct call *call)
{
    struct session *session = call->session;
    if (session == NULL) {
        return;
    }
    struct queue *queue = &session->queue;
    call->session = NULL;
    if (call->verb->use != USE_NO_MACHINE) {
        lifetime_note_use(session);
    }
    if (queue->current == call) {
        queue->current = NULL;
    } else if (call->waiting) {
        stop_waiting(queue, call);
    }
    queue_advance(session);
}

void queue_fail_all(struct session *session, const struct failure *failure)
{
    struct queue *queue = &session->queue;
    bool was_held = queue->held;
    queue->held = true; /* so that the end of one call does not start the next */
    if (queue->run != NULL) {
        call_fail(queue->run->call, failure);
    }
    if (queue->current != NULL) {
        call_fail(queue->current, failure);
    }
    while (!TAILQ_EMPTY(&queue->waiting)) {
        call_fail(TAILQ_FIRST(&queue->waiting), failure);
    }
    queue->held = was_held;
}
