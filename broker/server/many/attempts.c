/* The verb `attempts`: its checks, its reply, and `reopen`. attempts_batch.h has the plan. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/many/attempts_batch.h"
#include "broker/server/plural.h"
#include "broker/server/sessions/labels.h"
#include "broker/server/sessions/lifetime.h"
#include "broker/server/sessions/session.h"
#include "broker/server/tenant.h"
#include "broker/server/verbs/verbs.h"
#include "proto/wire/utf8.h"

enum {
    MESSAGE_BYTES = 1536
};

static void release_batch(void *state)
{
    struct batch *batch = state;
    crew_close(batch->crew);
    while (!LIST_EMPTY(&batch->hands)) {
        hand_free(batch, LIST_FIRST(&batch->hands));
    }
    while (!TAILQ_EMPTY(&batch->portions)) {
        portion_free(batch, TAILQ_FIRST(&batch->portions));
    }
    if (batch->session != NULL) {
        session_close(batch->session, NULL);
    }
    tally_release(&batch->tally);
    free(batch);
}

static const Mcufarm__V1__Reopen *reopening(const struct batch *batch)
{
    return batch->call->request->attempts->reopen;
}

/* ---- The reply */

static void write_counts(FILE *out, const struct batch *batch)
{
    const struct attempts_tally *tally = &batch->tally;
    fprintf(out, "%" PRIu64, tally->done);
    if (tally->done < batch->plan.total) {
        fprintf(out, " of %" PRIu64, batch->plan.total);
    }
    fprintf(out, " attempt%s", plural(batch->plan.total));
    if (tally->done == 0) {
        fputs(" ran", out);
        return;
    }
    if (tally->failures == 0 || tally->failures == tally->done) {
        fputs(tally->failures == 0 ? " succeeded" : " failed", out);
    } else {
        fprintf(out, " ran: %" PRIu64 " succeeded and %" PRIu64 " failed",
                tally->done - tally->failures, tally->failures);
    }
    fprintf(out, ", with %s%u outcome%s", tally->ungrouped > 0 ? "more than " : "",
            tally->outcome_count, plural(tally->outcome_count));
}

/* `cause` is why it was cut short, or NULL. */
static void write_summary(FILE *out, const struct batch *batch, const char *cause)
{
    const struct attempts_tally *tally = &batch->tally;
    write_counts(out, batch);
    if (cause != NULL) {
        fprintf(out, "; then %s", cause);
    } else if (tally->stopped_at != NULL) {
        fprintf(out, "; the first %s: %s", batch->begin.stop_at, tally->stop);
    } else if (tally->first_failure[0] != '\0') {
        fprintf(out, "; the first failure: %s", tally->first_failure);
    }
}

static void reply_as(struct batch *batch, const char *ended_by, char *message,
                     Mcufarm__V1__Session *session)
{
    Mcufarm__V1__AttemptsReply reply = MCUFARM__V1__ATTEMPTS_REPLY__INIT;
    tally_describe(&batch->tally, &reply);
    utf8_mend(message);
    reply.ended_by = (char *)ended_by;
    reply.message = message;
    reply.total = batch->plan.total;
    reply.workers = batch->most_hands;
    reply.elapsed_ms = (now_steady_ns() - batch->call->started_ns) / NS_PER_MS;
    reply.session = session;
    call_reply(batch->call, &reply.base);
}

static void reply_with_summary(struct batch *batch, const char *ended_by, const char *cause)
{
    char message[MESSAGE_BYTES] = "";
    FILE *out = fmemopen(message, sizeof(message) - 1, "w");
    if (out == NULL) {
        call_fail_no_memory(batch->call);
        return;
    }
    write_summary(out, batch, cause);
    fclose(out);
    reply_as(batch, ended_by, message, NULL);
}

void batch_fail(struct batch *batch, const struct failure *cause)
{
    struct failure failure = *cause;
    if (batch->tally.done > 0) {
        size_t used = strlen(failure.message);
        snprintf(failure.message + used, sizeof(failure.message) - used,
                 " (after %" PRIu64 " of %" PRIu64 " attempts)", batch->tally.done,
                 batch->plan.total);
    }
    call_fail(batch->call, &failure);
}

void batch_finish(struct batch *batch)
{
    if (batch->tally.stopped_at != NULL) {
        reply_with_summary(batch, batch->begin.stop_at, NULL);
    } else if (batch->has_error) {
        batch_fail(batch, &batch->error);
    } else {
        reply_with_summary(batch, "done", NULL);
    }
}

/* ---- Reopening */

static void reply_reopened(struct call *call)
{
    struct batch *batch = call->state;
    struct failure failure;
    if (!session_publish_for(call, &batch->session, 1, &failure)) {
        call_fail(call, &failure);
        return;
    }
    struct session_view view;
    session_describe(batch->session, &view);
    batch->session = NULL;
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof(message), "attempt %" PRIu64 " is session %s, at its %s",
             reopening(batch)->index, view.message.id,
             reopening(batch)->at_start ? "start" : "end");
    reply_as(batch, "done", message, &view.message);
}

void batch_reopen(struct batch *batch, struct hand *hand)
{
    struct call *call = batch->call;
    const Mcufarm__V1__Reopen *reopen = reopening(batch);
    struct session *session = batch->session = crew_hand_over(hand->member);
    hand_free(batch, hand);
    crew_close(batch->crew);
    batch->crew = NULL;
    struct failure failure;
    if (!lifetime_plan(call->tenant, reopen->lifetime_ms, &session->expires_unix_ms, &failure) ||
        !labels_copy(&reopen->base, &session->labels, &failure)) {
        call_fail(call, &failure);
        return;
    }
    struct draft draft = {.tenant = call->tenant};
    session_enrol(session, reopen->close_with_connection ? call->connection : NULL, &draft);
    call_commit(call, &draft, SURVIVES_KILL, reply_reopened);
}

static bool check_reopen(const struct batch *batch, struct failure *failure)
{
    const Mcufarm__V1__Reopen *reopen = reopening(batch);
    uint64_t expires_unix_ms;
    if (reopen->index >= batch->plan.total) {
        return fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                       "there is no attempt %" PRIu64 " to reopen: they are numbered from 0 to "
                       "%" PRIu64,
                       reopen->index, batch->plan.total - 1);
    }
    return labels_check(&reopen->base, failure) &&
           lifetime_plan(batch->call->tenant, reopen->lifetime_ms, &expires_unix_ms, failure);
}

/* ---- The crew's calls */

static void on_joined(void *owner, struct crew_member *member)
{
    struct failure failure;
    if (batch_enlist(owner, member, &failure)) {
        batch_go_on(owner);
    } else {
        batch_fail(owner, &failure);
    }
}

static void on_failed(void *owner, struct crew_member *member, const struct failure *failure)
{
    batch_drop_failed(owner, member, failure);
    batch_go_on(owner);
}

static void on_turn(void *owner, struct crew_member *member)
{
    batch_send_quantum(owner, member->state);
}

static void on_replied(void *owner, struct crew_member *member, Mcufarm__Worker__Reply *reply)
{
    batch_take(owner, member->state, reply);
}

static void on_halted(void *owner, enum crew_halt halt, const struct failure *cause)
{
    struct batch *batch = owner;
    struct failure failure;
    if (!batch_deliver_all(batch, &failure)) {
        batch_fail(batch, &failure);
    } else if (batch_is_complete(batch) && reopening(batch) == NULL) {
        batch_finish(batch);
    } else if (halt == CREW_FAILED || reopening(batch) != NULL) {
        batch_fail(batch, cause);
    } else {
        reply_with_summary(batch, halt == CREW_QUOTA ? "quota" : "cancelled", cause->message);
    }
}

/* ---- Beginning */

struct word {
    const char *text;
    enum verdicts verdicts;
};

/* The first of the words is the default, and NULL ends them. */
static bool read_word(const char *text, const struct word *words, enum verdicts *verdicts)
{
    while (text[0] != '\0' && words->text != NULL && strcmp(text, words->text) != 0) {
        words++;
    }
    *verdicts = words->verdicts;
    return words->text != NULL;
}

static bool read_choices(struct batch *batch, struct failure *failure)
{
    static const struct word streams[] = {{"all", VERDICTS_ALL},
                                          {"failures", VERDICTS_FAILURES},
                                          {"successes", VERDICTS_SUCCESSES},
                                          {"none", VERDICTS_NONE},
                                          {NULL, VERDICTS_NONE}};
    static const struct word stops[] = {{"", VERDICTS_NONE},
                                        {"failure", VERDICTS_FAILURES},
                                        {"success", VERDICTS_SUCCESSES},
                                        {NULL, VERDICTS_NONE}};
    const Mcufarm__V1__AttemptsRequest *request = &batch->begin;
    if (!read_word(request->stream, streams, &batch->streamed)) {
        return fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                       "`stream` cannot be '%.40s': use 'all', 'failures', 'successes' or 'none'",
                       request->stream);
    }
    if (!read_word(request->stop_at, stops, &batch->stopping)) {
        return fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                       "`stop_at` cannot be '%.40s': use 'success' or 'failure', or leave it out",
                       request->stop_at);
    }
    if (request->max_outcomes > ATTEMPTS_MAX_OUTCOMES) {
        return fail_as(failure, WIRE_ERROR_LIMIT, "`max_outcomes` may be %d at most",
                       ATTEMPTS_MAX_OUTCOMES);
    }
    tally_init(&batch->tally,
               request->max_outcomes != 0 ? request->max_outcomes : ATTEMPTS_DEFAULT_OUTCOMES);
    return true;
}

static bool count_attempts(struct batch *batch, struct encoded *list, struct failure *failure)
{
    Mcufarm__V1__AttemptsRequest counted = *batch->call->request->attempts;
    if (counted.n_attempts > 0) {
        return fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                       "the request repeats its fields; encode each of them once");
    }
    counted.n_attempts = attempts_list_open(&counted, list);
    if (counted.n_attempts > ATTEMPTS_MAX_LISTED) {
        return fail_as(failure, WIRE_ERROR_LIMIT,
                       "a request may list %d attempts; use sweeps, or several requests",
                       ATTEMPTS_MAX_LISTED);
    }
    char problem[SWEEPS_PROBLEM_BYTES];
    return sweeps_plan(&counted, &batch->plan, problem) ||
           fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT, "%s", problem);
}

static bool plan_portions(struct batch *batch, struct encoded list, struct failure *failure)
{
    batch->end = batch->plan.total;
    if (reopening(batch) != NULL) {
        if (!check_reopen(batch, failure)) {
            return false;
        }
        batch->first = reopening(batch)->index;
        batch->end = batch->first + 1;
        batch->begin.stop_at = "";
        batch->stopping = VERDICTS_NONE;
        attempts_list_skip(&list, sweeps_attempt_of(&batch->plan, batch->first));
    }
    return portion_insert(batch, NULL, batch->first, batch->end - batch->first, list) != NULL ||
           fail_with_errno(failure, "serve the request");
}

static bool open_crew(struct batch *batch, bool has_list, struct failure *failure)
{
    static const struct crew_ops ops = {
        .joined = on_joined,
        .turn = on_turn,
        .replied = on_replied,
        .failed = on_failed,
        .halted = on_halted,
    };
    const Mcufarm__V1__AttemptsRequest *request = batch->call->request->attempts;
    const Mcufarm__V1__Start *start = request->start;
    uint64_t count = TAILQ_FIRST(&batch->portions)->count;
    struct crew_plan plan = {
        .start = start,
        .max_workers = request->max_workers != 0 && request->max_workers < count
                           ? request->max_workers
                           : count,
        .images_come_later = has_list,
        .ops = &ops,
        .owner = batch,
    };
    batch->start_has_firmware =
        start != NULL && (start->n_images > 0 || start->snapshot[0] != '\0');
    batch->crew = crew_open(batch->call, &plan, failure);
    return batch->crew != NULL;
}

static void start_attempts(struct call *call)
{
    struct batch *batch = calloc(1, sizeof(*batch));
    if (batch == NULL) {
        call_fail_no_memory(call);
        return;
    }
    batch->call = call;
    TAILQ_INIT(&batch->portions);
    batch->begin = *call->request->attempts;
    batch->begin.start = NULL;
    batch->begin.base.n_unknown_fields = 0; /* the list is among them */
    call->state = batch;
    call->release = release_batch;
    struct failure failure;
    struct encoded list = {.at = NULL};
    if (!count_attempts(batch, &list, &failure) || !read_choices(batch, &failure) ||
        !plan_portions(batch, list, &failure) || !open_crew(batch, list.at != NULL, &failure)) {
        call_fail(call, &failure);
        return;
    }
    batch_go_on(batch);
}

const struct verb verb_attempts = {
    .number = MCUFARM__V1__REQUEST__VERB_ATTEMPTS,
    .handle = start_attempts,
    .cancel = crew_cancel,
    .takes_large_request = true,
};
