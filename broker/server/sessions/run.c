#include "broker/server/sessions/run.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "broker/server/broker.h"
#include "broker/server/call.h"
#include "broker/server/connections/connection.h"
#include "broker/server/sessions/following.h"
#include "broker/server/sessions/session.h"
#include "broker/server/tenant.h"
#include "broker/server/workers/worker.h"
#include "proto/wire/results.h"

enum {
    STALL_CHECK_MS = 100
};

static void release_run(void *state)
{
    struct run *run = state;
    run->session->queue.run = NULL;
    run->call->tenant->run_count--;
    if (run->session->worker != NULL) {
        worker_yield_core(run->session->worker);
    }
    release_event(&run->stall_timer);
    free(run->quota_message);
    if (run->console != NULL) {
        evbuffer_free(run->console);
    }
    free(run);
}

static void on_granted(void *owner)
{
    struct run *run = owner;
    queue_advance(run->session);
}

static void ask_for_quantum(struct call *call)
{
    struct run *run = call->state;
    event_del(run->stall_timer);
    worker_ask_for_core(run->session->worker, !run->begun, on_granted, run);
}

/* Cancels the run if it has reached a limit, and returns whether it has. */
static bool check_limits(struct run *run)
{
    struct failure failure;
    if (run->cancelled ||
        quota_admits_quantum(run->call->tenant, run->began_ns, run->output_bytes, &failure)) {
        return run->quota_message != NULL;
    }
    run->quota_message = strdup(failure.message);
    run->quota_limit = failure.limit;
    run->cancelled = true;
    run->call->resume = NULL;
    return true;
}

static void check_limits_later(struct run *run)
{
    struct timeval delay = duration_of_ms(STALL_CHECK_MS);
    event_add(run->stall_timer, &delay);
}

static void on_stall_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct run *run = context;
    if (check_limits(run)) {
        queue_advance(run->session);
    } else {
        check_limits_later(run);
    }
}

void run_start_as(struct call *call, const struct run_kind *kind)
{
    struct tenant *tenant = call->tenant;
    struct failure failure;
    if (call->broker->stopping ? !broker_refuse_as_stopping(&failure)
                               : !quota_admits_run(tenant, &failure)) {
        call_fail(call, &failure);
        return;
    }
    struct run *run = calloc(1, sizeof(*run));
    if (run == NULL) {
        call_fail_no_memory(call);
        return;
    }
    run->call = call;
    run->kind = *kind;
    run->console_offset = UINT64_MAX;
    run->session = call->session;
    run->began_ns = now_steady_ns();
    run->console = evbuffer_new();
    run->stall_timer = evtimer_new(call->broker->events, on_stall_timer, run);
    call->state = run;
    call->release = release_run;
    tenant->run_count++;
    if (run->console == NULL || run->stall_timer == NULL) {
        call_fail_no_memory(call);
        return;
    }
    tenant->usage.runs++;
    run->session->queue.run = run;
    queue_yield(run->session);
    ask_for_quantum(call);
}

void run_cancel(struct call *call)
{
    if (call->waiting) {
        call_refuse(call, WIRE_ERROR_CANCELLED, "the run was cancelled before it began");
        return;
    }
    struct run *run = call->state;
    run->cancelled = true;
    call->resume = NULL;
    queue_advance(run->session);
}

/* Ending a run is a command like any other, and does not wait among the quanta. */
bool run_wants_worker(const struct run *run)
{
    return run->cancelled || worker_has_core(run->session->worker);
}

/* Clients keep a waveform whole, and so rely on its limit. */
static bool is_waveform_due(const struct run *run, const Mcufarm__V1__WaveformPiece *piece)
{
    const Mcufarm__V1__WaveformOptions *options = run->call->request->run->waveform;
    if (options == NULL || piece->n_signals != piece->n_times_ps ||
        strlen(piece->levels) != piece->n_times_ps) {
        return false;
    }
    uint64_t limit =
        options->max_changes != 0 ? options->max_changes : WIRE_WAVEFORM_DEFAULT_CHANGES;
    uint64_t changes = run->waveform_changes + piece->n_times_ps;
    return changes <= limit && changes <= WIRE_WAVEFORM_MAX_CHANGES;
}

static bool pass_waveform_on(struct run *run, Mcufarm__V1__WaveformPiece *piece)
{
    if (!is_waveform_due(run, piece)) {
        return false;
    }
    run->waveform_changes += piece->n_times_ps;
    run->output_bytes += protobuf_c_message_get_packed_size(&piece->base);
    Mcufarm__V1__Event event = MCUFARM__V1__EVENT__INIT;
    event.kind_case = MCUFARM__V1__EVENT__KIND_WAVEFORM;
    event.waveform = piece;
    call_send_event(run->call, &event);
    return true;
}

static bool take_console(struct run *run, ProtobufCBinaryData output)
{
    uint64_t limit_bytes = run->call->tenant->limits.run_output_bytes;
    uint64_t room_bytes = limit_bytes - MIN(limit_bytes, run->output_bytes);
    run->output_bytes += output.len;
    output.len = MIN(output.len, room_bytes);
    if (output.len == 0) {
        return true;
    }
    following_show(run->session, output);
    if (run->call->request->run->stream_console) {
        Mcufarm__V1__ConsoleOutput console = MCUFARM__V1__CONSOLE_OUTPUT__INIT;
        console.data = output;
        Mcufarm__V1__Event event = MCUFARM__V1__EVENT__INIT;
        event.kind_case = MCUFARM__V1__EVENT__KIND_CONSOLE;
        event.console = &console;
        call_send_event(run->call, &event);
    }
    if (evbuffer_add(run->console, output.data, output.len) != 0) {
        return false;
    }
    size_t size = evbuffer_get_length(run->console);
    if (size > WIRE_CONSOLE_MAX_BYTES) {
        evbuffer_drain(run->console, size - WIRE_CONSOLE_MAX_BYTES);
        run->console_dropped_bytes += size - WIRE_CONSOLE_MAX_BYTES;
    }
    return true;
}

/* Returns false if there is no memory. Otherwise `result->console` is the caller's to free. */
static bool describe_console(struct run *run, Mcufarm__V1__RunResult *result)
{
    size_t size = evbuffer_get_length(run->console);
    uint8_t *bytes = evbuffer_pullup(run->console, -1);
    if (bytes == NULL && size > 0) {
        return false;
    }
    if (run->call->request->run->tell_console_offset) {
        result->has_console_offset_case =
            MCUFARM__V1__RUN_RESULT__HAS_CONSOLE_OFFSET_CONSOLE_OFFSET;
        result->console_offset = run->console_offset;
    }
    return results_set_console(result, bytes, size, run->console_dropped_bytes);
}

/* A run that ended by itself keeps its reason, unless some of its output has been cut off. */
static bool is_stopped_by_quota(struct run *run, struct failure *failure)
{
    struct tenant *tenant = run->call->tenant;
    if (run->output_bytes > tenant->limits.run_output_bytes) {
        return !quota_admits_quantum(tenant, run->began_ns, run->output_bytes, failure);
    }
    if (run->quota_message == NULL || !run->cancel_sent) {
        return false;
    }
    quota_refuse(failure, NULL, "%s", run->quota_message);
    return true;
}

static void reply_with_result(struct run *run, const Mcufarm__Worker__Progress *progress)
{
    Mcufarm__V1__RunResult result = MCUFARM__V1__RUN_RESULT__INIT;
    if (!describe_console(run, &result)) {
        call_fail_no_memory(run->call);
        return;
    }
    Mcufarm__V1__Stop stop = *progress->stop;
    struct failure failure;
    if (is_stopped_by_quota(run, &failure)) {
        stop.reason = "quota";
        stop.message = failure.message;
    } else if (run->cancel_sent && run->call->broker->stopping) {
        stop.message = "the server is stopping; the session can go on once it is back";
    }
    result.stop = &stop;
    result.findings = progress->findings;
    result.n_findings = progress->n_findings;
    struct status *status = &run->session->status;
    result.time_ns = status->time_ns;
    result.instructions = status->instructions;
    result.state_hash = status->state_hash;
    results_set_counts(&result, progress->findings_dropped, status->queued_input_bytes,
                       status->pending_stimuli);
    result.readings = progress->readings;
    result.trace = progress->trace;
    result.waveform = progress->waveform;
    call_reply(run->call, &result.base);
    free(result.console);
}

void run_carry_on(struct run *run)
{
    struct call *call = run->call;
    struct session *session = run->session;
    bool reader_behind =
        run->kind.streams && call->connection != NULL && connection_is_congested(call->connection);
    if (check_limits(run) || run->cancelled) {
        worker_yield_core(session->worker);
    } else if (reader_behind) {
        call->resume = ask_for_quantum;
        worker_yield_core(session->worker);
        check_limits_later(run);
    } else {
        ask_for_quantum(call);
    }
    queue_yield(session);
    queue_advance(session);
}

static void on_progress(struct call *call, Mcufarm__Worker__Reply *reply)
{
    struct run *run = call->state;
    const Mcufarm__Worker__Progress *progress = reply->progress;
    run->console_offset = MIN(run->console_offset, progress->console_offset);
    if (progress->waveform_piece != NULL && !pass_waveform_on(run, progress->waveform_piece)) {
        session_condemn(run->session, "sent another waveform than it was asked for");
    } else if (!take_console(run, progress->console)) {
        call_fail_no_memory(call);
    } else if (progress->stop != NULL) {
        reply_with_result(run, progress);
    } else if (run->cancel_sent) {
        session_condemn(run->session, "would not cancel its run");
    } else {
        run_carry_on(run);
    }
}

static void send_quantum(struct run *run)
{
    Mcufarm__Worker__Quantum quantum = MCUFARM__WORKER__QUANTUM__INIT;
    quantum.begin = run->begun ? NULL : run->call->request->run;
    quantum.host_time_us = QUANTUM_US;
    quantum.cancel = run->cancelled;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_QUANTUM;
    command.quantum = &quantum;
    run->begun = true;
    run->cancel_sent = run->cancelled;
    session_command(run->call, &command, NULL, on_progress);
}

void run_start(struct call *call)
{
    const Mcufarm__V1__RunRequest *request = call->request->run;
    bool streams = request->stream_console || request->waveform != NULL;
    run_start_as(call, &(struct run_kind){.send_quantum = send_quantum, .streams = streams});
}

void run_send_quantum(struct run *run)
{
    check_limits(run);
    run->kind.send_quantum(run);
}
