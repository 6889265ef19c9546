/* The verbs that start, follow and cancel runs. */
#include "broker/server/connections/connection.h"
#include "broker/server/sessions/following.h"
#include "broker/server/sessions/run.h"
#include "broker/server/sessions/session.h"
#include "broker/server/verbs/verbs.h"

const struct verb verb_run = {
    .number = MCUFARM__V1__REQUEST__VERB_RUN,
    .handle = run_start,
    .order = ORDER_AFTER_EVERY_RUN,
    .access = ACCESS_SESSION,
    .cancel = run_cancel,
};

const struct verb verb_follow_console = {
    .number = MCUFARM__V1__REQUEST__VERB_FOLLOW_CONSOLE,
    .handle = following_start,
    .access = ACCESS_SESSION,
    .cancel = following_cancel,
};

static bool cancel_by_id(struct connection *connection, uint64_t id)
{
    for (struct call *call = TAILQ_FIRST(&connection->calls); call != NULL;
         call = TAILQ_NEXT(call, connection_link)) {
        if (call->request->id == id && call_cancel(call)) {
            return true;
        }
    }
    return false;
}

static void cancel(struct call *call)
{
    const Mcufarm__V1__CancelRequest *request = call->request->cancel;
    Mcufarm__V1__CancelReply reply = MCUFARM__V1__CANCEL_REPLY__INIT;
    if (request->target_case == MCUFARM__V1__CANCEL_REQUEST__TARGET_REQUEST) {
        reply.cancelled = cancel_by_id(call->connection, request->request);
    } else if (request->target_case == MCUFARM__V1__CANCEL_REQUEST__TARGET_SESSION) {
        struct failure failure;
        struct session *session = call_find_session(call, request->session, &failure);
        if (session == NULL) {
            call_fail(call, &failure);
            return;
        }
        reply.cancelled = session->queue.run != NULL && call_cancel(session->queue.run->call);
    } else {
        call_refuse(call, WIRE_ERROR_INVALID_ARGUMENT,
                    "say what to cancel: give `session` or `request`");
        return;
    }
    call_reply(call, &reply.base);
}

const struct verb verb_cancel = {
    .number = MCUFARM__V1__REQUEST__VERB_CANCEL,
    .handle = cancel,
    .access = ACCESS_SESSION,
};
