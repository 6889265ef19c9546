/* The verb try_input. To its session it is a run, during which nobody else is served: whatever they
 * saw or did would be rewound. */
#include "broker/server/broker.h"
#include "broker/server/many/fuzz_failures.h"
#include "broker/server/sessions/run.h"
#include "broker/server/sessions/session.h"
#include "broker/server/tenant.h"
#include "broker/server/verbs/verbs.h"
#include "proto/wire/corpus_file.h"

static const char *offence_of(const Mcufarm__V1__TryInputReply *reply)
{
    if (reply->n_edges != reply->edge_counts.len || reply->n_edges > WIRE_EDGE_MAP_SIZE) {
        return "sent edges and counts that do not match";
    }
    for (size_t i = 0; i < reply->n_edges; i++) {
        if (reply->edges[i] >= WIRE_EDGE_MAP_SIZE) {
            return "sent an edge that is beyond the map";
        }
    }
    if (reply->stop == NULL) {
        return "ended a try without a verdict";
    }
    return reply->failure != NULL ? fuzz_failure_offence(reply->failure) : NULL;
}

/* Half a try is an error, as a reply without a failure says that the input went well. */
static void refuse_as_cut_short(struct run *run)
{
    struct call *call = run->call;
    struct failure failure;
    if (run->quota_message != NULL) {
        fail_as(&failure, WIRE_ERROR_LIMIT, "%s", run->quota_message);
        failure.limit = run->quota_limit;
    } else if (call->broker->stopping) {
        broker_refuse_as_stopping(&failure);
    } else {
        fail_as(&failure, WIRE_ERROR_CANCELLED, "the try was cancelled, and the session rewound");
    }
    call_fail(call, &failure);
}

static void on_progress(struct call *call, Mcufarm__Worker__Reply *reply)
{
    struct run *run = call->state;
    const Mcufarm__V1__TryInputReply *outcome = reply->try_input->reply;
    if (run->cancel_sent) {
        refuse_as_cut_short(run);
    } else if (outcome == NULL) {
        run_carry_on(run);
    } else if (offence_of(outcome) != NULL) {
        session_condemn(run->session, offence_of(outcome));
    } else {
        call_reply(call, &outcome->base);
    }
}

static void send_quantum(struct run *run)
{
    if (run->cancelled && !run->begun) {
        refuse_as_cut_short(run);
        return;
    }
    Mcufarm__Worker__TryQuantum quantum = MCUFARM__WORKER__TRY_QUANTUM__INIT;
    quantum.begin = run->begun ? NULL : run->call->request->try_input;
    quantum.host_time_us = QUANTUM_US;
    quantum.cancel = run->cancelled;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_TRY_INPUT;
    command.try_input = &quantum;
    run->begun = true;
    run->cancel_sent = run->cancelled;
    session_command(run->call, &command, NULL, on_progress);
}

static void try_input(struct call *call)
{
    size_t size = call->request->try_input->data.len;
    if (size > CORPUS_INPUT_MAX_BYTES) {
        call_refuse(call, WIRE_ERROR_LIMIT,
                    "an input of %zu bytes is over the limit of %d; cut it short", size,
                    CORPUS_INPUT_MAX_BYTES);
        return;
    }
    run_start_as(call, &(struct run_kind){.send_quantum = send_quantum, .is_exclusive = true});
}

const struct verb verb_try_input = {
    .number = MCUFARM__V1__REQUEST__VERB_TRY_INPUT,
    .handle = try_input,
    .order = ORDER_AFTER_EVERY_RUN,
    .access = ACCESS_SESSION,
    .cancel = run_cancel,
};
