/* Runs, one quantum of host time at a time, and their results. */
#include <string.h>
#include <time.h>

#include "sim/core/console.h"
#include "sim/core/verdict.h"
#include "worker/verbs/verbs.h"

enum {
    US_PER_S = 1000000,
    NS_PER_US = 1000,
};

uint64_t running_host_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * US_PER_S + (uint64_t)now.tv_nsec / NS_PER_US;
}

static bool read_pin_condition(const Mcufarm__V1__PinCondition *message,
                               struct run_options *options, struct sim_error *error)
{
    static const char *const conditions[] = {
        [PIN_CHANGES] = "changes",      [PIN_RISES] = "rises",
        [PIN_FALLS] = "falls",          [PIN_IS_HIGH] = "high",
        [PIN_IS_LOW] = "low",           [PIN_IS_ACTIVE] = "active",
        [PIN_IS_INACTIVE] = "inactive", NULL,
    };
    unsigned condition = PIN_CHANGES;
    if (message->condition[0] != '\0' &&
        !words_find(conditions, "condition on a pin", message->condition, &condition, error)) {
        return false;
    }
    options->until_pin = message->name;
    options->pin_condition = condition;
    return true;
}

bool running_read_options(const Mcufarm__V1__RunRequest *request, struct run_options *options,
                          struct sim_error *error)
{
    *options = (struct run_options){
        .max_instructions = request->max_instructions,
        .until = (const uint8_t *)request->until,
        .until_size = strlen(request->until),
        .stop_on_fault = request->stop_on_fault,
        .stop_on_break = request->stop_on_break,
        .baud = request->baud,
        .coverage = request->gather_coverage,
    };
    if (request->input != NULL && request->input->uart[0] != '\0') {
        options->uart = request->input->uart;
    }
    if (request->has_duration_ns_case == MCUFARM__V1__RUN_REQUEST__HAS_DURATION_NS_DURATION_NS) {
        options->has_duration = true;
        options->duration_ps = words_time_after(0, request->duration_ns);
    }
    return request->until_pin == NULL || read_pin_condition(request->until_pin, options, error);
}

bool running_start(struct session *session, const struct run_options *options)
{
    /* Beginning first left a refused request without effect. But a pin is to be watched from the
     * level that the stimuli gave it. */
    struct sim_error error;
    if (options->until_pin != NULL && !run_begin(session->machine, options, &error)) {
        return reply_invalid(&error);
    }
    stopping_start(session);
    return true;
}

static bool begin(struct session *session, const Mcufarm__V1__RunRequest *request)
{
    struct machine *m = session->machine;
    struct run_options options;
    struct sim_error error;
    pool_release(&session->run_pool);
    if (!running_read_options(request, &options, &error) ||
        (options.coverage && !measures_check_coverage(session, &error)) ||
        !stopping_prepare(session, request, &options, &error) || !run_begin(m, &options, &error) ||
        !lead_in_prepare(session, request, &options, &error)) {
        return reply_invalid(&error);
    }
    struct stimulus_request given = {request->stimuli, request->n_stimuli, .input = request->input,
                                     .has_lead_in = true};
    if (!readings_choose(session, request) || !recording_begin(&session->recording, m, request)) {
        return false;
    }
    bool accepted = stimulus_give(session, &given);
    recording_confirm(&session->recording, accepted);
    if (!accepted || !running_start(session, &options)) {
        return false;
    }
    lead_in_start(session);
    return true;
}

/* Returns whether the run has stopped, with no more of its waveform to send than one piece. */
static bool run_for(struct session *session, uint32_t duration_us)
{
    struct machine *m = session->machine;
    struct recording *recording = &session->recording;
    uint64_t end_us = running_host_time_us() + duration_us;
    while (recording_collect(recording)) {
        if (run_continue(m, RUNNING_PORTION_WORK) && !lead_in_goes_on(session) &&
            !stopping_goes_on(session)) {
            return recording_stop(recording);
        }
        if (console_output_size(m) >= RUN_OUTPUT_BATCH_BYTES || running_host_time_us() >= end_us) {
            return false;
        }
    }
    return false;
}

static void send_progress(struct session *session, Mcufarm__Worker__Progress *progress)
{
    size_t size;
    progress->console.data = (uint8_t *)console_take_output(session->machine, &size);
    progress->console.len = size;
    progress->console_offset = session->console_log.end_offset;
    console_log_add(&session->console_log, progress->console.data, size);
    progress->waveform_piece = recording_take_piece(&session->recording, &session->pool);
    session->in_run = progress->stop == NULL;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_PROGRESS;
    reply.progress = progress;
    reply_send(session, &reply);
}

/* Completes `stop` with where the machine is, and sends it with the findings. */
static void send_result(struct session *session, Mcufarm__V1__Stop stop)
{
    explaining_stop(session, &stop);
    const struct findings *raised = &session->machine->findings;
    Mcufarm__Worker__Progress progress = MCUFARM__WORKER__PROGRESS__INIT;
    progress.stop = &stop;
    progress.findings = explaining_findings(session);
    progress.n_findings = raised->count;
    progress.findings_dropped = raised->dropped;
    progress.readings = readings_take(session);
    progress.waveform = recording_end(&session->recording, &session->pool);
    progress.trace = session->recording.run_is_traced ? tracing_describe(session, 0, 0) : NULL;
    session->want_state_hash = true;
    send_progress(session, &progress);
}

Mcufarm__V1__Stop running_describe_stop(struct session *session)
{
    struct machine *m = session->machine;
    Mcufarm__V1__Stop stop = MCUFARM__V1__STOP__INIT;
    stop.reason = (char *)stop_reason_name(m->run.stop.reason);
    stop.message = m->run.stop.message;
    if (m->run.stop.reason == STOP_EXITED) {
        stop.has_exit_code_case = MCUFARM__V1__STOP__HAS_EXIT_CODE_EXIT_CODE;
        stop.exit_code = m->run.stop.exit_code;
    }
    stopping_describe(session, &stop);
    return stop;
}

void running_quantum(struct session *session, const Mcufarm__Worker__Quantum *quantum)
{
    struct machine *m = session->machine;
    struct sim_error no_lines;
    if (quantum->begin != NULL && quantum->may_lack_lines && quantum->begin->gather_coverage) {
        quantum->begin->gather_coverage = measures_check_coverage(session, &no_lines);
    }
    if (quantum->begin != NULL && !begin(session, quantum->begin)) {
        return;
    }
    if (quantum->cancel) {
        verdict_abandon(m);
        Mcufarm__V1__Stop stop = MCUFARM__V1__STOP__INIT;
        stop.reason = "cancelled";
        stop.message = "the run was cancelled";
        send_result(session, stop);
    } else if (run_for(session, quantum->host_time_us)) {
        send_result(session, running_describe_stop(session));
    } else {
        Mcufarm__Worker__Progress progress = MCUFARM__WORKER__PROGRESS__INIT;
        send_progress(session, &progress);
    }
}
