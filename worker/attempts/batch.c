/* The course of a batch: shares, attempts, and the quanta that may end in the middle of either. */
#include "worker/attempts/batch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "sim/core/console.h"
#include "sim/core/rewind.h"
#include "worker/attempts/report.h"

enum {
    /* Starting a run with watchpoints adds to the pool that holds what was looked up. */
    MAX_USES_OF_NAMES = 4096
};

struct batch {
    Mcufarm__V1__AttemptsRequest *request;
    struct sweep_plan plan;
    struct rewind_mark *mark; /* NULL with `reopen` */
    struct report *report;

    Mcufarm__Worker__BatchShare *share;
    uint64_t index; /* of the present or next attempt */
    uint64_t end;

    /* The places and names that the session has looked up serve many attempts. */
    unsigned name_uses_left;
    const Mcufarm__V1__Attempt *names_owner; /* NULL if they are the shared ones */
    struct stop_point_lists points;

    bool in_attempt;
    struct variant variant;
    struct transcript console;
    Mcufarm__Worker__Effort effort; /* of this quantum */
};

/* Refuses the command if it returns NULL. */
static struct batch *begin_batch(struct session *session, Mcufarm__V1__AttemptsRequest *request)
{
    struct sweep_plan plan;
    char problem[SWEEPS_PROBLEM_BYTES];
    if (!sweeps_plan(request, &plan, problem)) {
        link_refuse(WIRE_ERROR_INVALID_ARGUMENT, "%s", problem);
        return NULL;
    }
    struct sim_error error;
    struct report *report = report_create(request, &error);
    if (report == NULL) {
        reply_invalid(&error);
        return NULL;
    }
    struct batch *batch = link_calloc(1, sizeof(*batch));
    batch->request = request;
    batch->plan = plan;
    batch->report = report;
    batch->variant.request = request;
    session->machine->findings.count = 0; /* those of the start's run are no attempt's */
    if (request->reopen == NULL && (batch->mark = rewind_mark(session->machine, &error)) == NULL) {
        link_fatal("%s", error.message);
    }
    return batch;
}

static void end_batch(struct session *session)
{
    struct batch *batch = session->batch;
    rewind_drop(session->machine, batch->mark);
    wire_free(batch->request);
    wire_free(batch->share);
    free(batch->report);
    free(batch);
    session->batch = NULL;
}

static void shorten_share(struct batch *batch, Mcufarm__Worker__BatchShare *shorter)
{
    if (shorter->first != batch->share->first || shorter->count > batch->share->count ||
        shorter->first + shorter->count <= batch->index) {
        link_fatal("it was given a share before it had finished the last");
    }
    batch->end = shorter->first + shorter->count;
    wire_free(shorter);
}

static void take_share(struct batch *batch, Mcufarm__Worker__BatchShare *share)
{
    if (batch->index != batch->end) {
        shorten_share(batch, share);
        return;
    }
    if (share->count == 0 || share->first > ATTEMPTS_MAX || share->count > ATTEMPTS_MAX) {
        link_fatal("it was given an impossible share of attempts");
    }
    uint64_t first_attempt = sweeps_attempt_of(&batch->plan, share->first);
    uint64_t last_attempt = sweeps_attempt_of(&batch->plan, share->first + share->count - 1);
    if (share->n_attempts != 0 && last_attempt - first_attempt >= share->n_attempts) {
        link_fatal("it was given a share that lacks some of its attempts");
    }
    if (batch->names_owner != NULL) {
        batch->name_uses_left = 0;
    }
    if (share->first < batch->end) {
        report_forget_outcomes(batch->report,
                               share->first); /* these may be the first to have them */
    }
    wire_free(batch->share);
    batch->share = share;
    batch->index = share->first;
    batch->end = share->first + share->count;
}

/* ---- An attempt. What returns false has refused the command. */

static void choose_variant(struct batch *batch)
{
    const Mcufarm__Worker__BatchShare *share = batch->share;
    uint64_t place = sweeps_attempt_of(&batch->plan, batch->index) -
                     sweeps_attempt_of(&batch->plan, share->first);
    batch->variant.attempt = share->n_attempts != 0 ? share->attempts[place] : NULL;
    sweeps_steps_of(&batch->plan, batch->index, batch->variant.steps);
}

/* Names are looked up at the start, where they mean the same for every attempt. */
static bool look_up_names(struct session *session, struct batch *batch)
{
    const struct variant *variant = &batch->variant;
    const Mcufarm__V1__Attempt *owner =
        variant_has_own_names(variant->attempt) ? variant->attempt : NULL;
    if (batch->name_uses_left > 0 && owner == batch->names_owner) {
        batch->name_uses_left--;
        return true;
    }
    batch->name_uses_left = 0;
    pool_release(&session->run_pool);
    struct run_options options = {0};
    struct sim_error error;
    if (!stopping_prepare(session, &variant->run, &options, &error)) {
        return reply_invalid(&error);
    }
    if (!readings_choose(session, &variant->run)) {
        return false;
    }
    batch->points = options.points;
    batch->names_owner = owner;
    batch->name_uses_left = MAX_USES_OF_NAMES;
    return true;
}

static bool start_attempt(struct session *session, struct batch *batch)
{
    struct variant *variant = &batch->variant;
    struct run_options options;
    struct sim_error error;
    if (!variant_compose(variant, &session->pool, &error) ||
        !running_read_options(&variant->run, &options, &error)) {
        return reply_invalid(&error);
    }
    if (!look_up_names(session, batch)) {
        return false;
    }
    options.points = batch->points;
    options.terse = true;
    if (variant->has_seed) {
        session->machine->state->seed = variant->seed;
    }
    if (!run_begin(session->machine, &options, &error)) {
        return reply_invalid(&error);
    }
    const Mcufarm__V1__RunRequest *run = &variant->run;
    struct stimulus_request given = {run->stimuli, run->n_stimuli, .input = run->input};
    return stimulus_give(session, &given) && running_start(session, &options);
}

/* Returns false, with nothing sent, if the attempt cannot be made. */
static bool begin_attempt(struct session *session, struct batch *batch, struct refusal *refusal)
{
    if (batch->mark != NULL) {
        rewind_to_mark(session->machine, batch->mark);
    }
    choose_variant(batch);
    transcript_clear(&batch->console);
    link_hold_refusal(refusal);
    batch->in_attempt = start_attempt(session, batch);
    link_hold_refusal(NULL);
    return batch->in_attempt;
}

static void refuse_attempt(struct session *session, const struct batch *batch,
                           const struct refusal *refusal)
{
    const char *words = variant_describe(&batch->variant, &session->pool);
    link_refuse(refusal->code, "attempt %" PRIu64 "%s%s%s: %s", batch->index,
                words[0] != '\0' ? " (" : "", words, words[0] != '\0' ? ")" : "", refusal->message);
}

/* Returns whether the run has stopped. */
static bool run_portion(struct session *session, struct batch *batch)
{
    struct machine *m = session->machine;
    uint64_t start_ns = m->state->now_ps / PS_PER_NS;
    uint64_t first_instruction = m->state->instructions;
    bool stopped = run_continue(m, RUNNING_PORTION_WORK);
    batch->effort.virtual_ns += m->state->now_ps / PS_PER_NS - start_ns;
    batch->effort.instructions += m->state->instructions - first_instruction;

    size_t size = 0;
    const uint8_t *output = console_take_output(m, &size);
    transcript_add(&batch->console, output, size);
    if (batch->request->reopen != NULL) {
        console_log_add(&session->console_log, output, size);
    }
    return stopped;
}

static void end_attempt(struct session *session, struct batch *batch)
{
    bool stops = report_add(batch->report, session, batch->index, &batch->variant, &batch->console);
    batch->index = stops ? batch->end : batch->index + 1;
    batch->in_attempt = false;
    pool_release(&session->pool);
}

/* ---- A quantum */

static bool run_attempts(struct session *session, struct batch *batch, uint32_t host_time_us)
{
    const Mcufarm__V1__Reopen *reopen = batch->request->reopen;
    uint64_t end_us = running_host_time_us() + host_time_us;
    while (batch->index < batch->end && !report_is_full(batch->report)) {
        struct refusal refusal;
        if (!batch->in_attempt && !begin_attempt(session, batch, &refusal)) {
            /* The attempts before it are told first, and it fails again in the next quantum. */
            bool has_news = !report_is_empty(batch->report);
            if (!has_news) {
                refuse_attempt(session, batch, &refusal);
            }
            return has_news;
        }
        if (reopen != NULL && reopen->at_start) {
            batch->index = batch->end;
        } else if (run_portion(session, batch)) {
            end_attempt(session, batch);
        }
        if (running_host_time_us() >= end_us) {
            break;
        }
    }
    return true;
}

void batch_quantum(struct session *session, Mcufarm__Worker__BatchQuantum *quantum)
{
    if ((quantum->begin != NULL) != (session->batch == NULL)) {
        link_fatal("a batch's quantum came out of order");
    }
    if (session->batch == NULL) {
        session->batch = begin_batch(session, quantum->begin);
    }
    struct batch *batch = session->batch;
    if (batch == NULL) {
        return;
    }
    quantum->begin = NULL;
    if (quantum->share != NULL) {
        take_share(batch, quantum->share);
        quantum->share = NULL;
    }
    batch->effort = (Mcufarm__Worker__Effort)MCUFARM__WORKER__EFFORT__INIT;
    if (!run_attempts(session, batch, quantum->host_time_us)) {
        return;
    }
    bool finished = batch->index == batch->end;
    bool is_reopened = finished && batch->request->reopen != NULL;
    session->in_run = !is_reopened;
    session->want_state_hash |= is_reopened;
    report_send(batch->report, session, finished, &batch->effort);
    if (is_reopened) {
        end_batch(session);
    }
}
