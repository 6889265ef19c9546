/* From the workers' replies to the client's events. What is ahead of its turn waits in a bounded
 * window. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/access/buffers.h"
#include "broker/server/call.h"
#include "broker/server/connections/connection.h"
#include "broker/server/many/attempts_batch.h"
#include "broker/server/operating/metrics.h"
#include "broker/server/sessions/session.h"
#include "broker/server/workers/worker.h"

enum {
    WINDOW_BYTES = 16 * WIRE_MIB,
    /* However little a piece holds, so that the list of portions stays short. */
    PIECE_MIN_BYTES = 8192,
    PIECES_PER_TURN = 4,
};

/* ---- The window */

static void note_waiting(struct batch *batch, size_t waiting_bytes)
{
    struct call *call = batch->call;
    connection_charge_call(call, call->cost_bytes - batch->waiting_bytes + waiting_bytes);
    batch->waiting_bytes = waiting_bytes;
}

bool batch_has_room(const struct batch *batch)
{
    const struct connection *connection = batch->call->connection;
    return batch->waiting_bytes == 0 || (batch->waiting_bytes < WINDOW_BYTES &&
                                         connection != NULL && buffers_have_room(connection, 0));
}

static void drop_piece(struct batch *batch, struct portion *portion)
{
    struct piece *piece = STAILQ_FIRST(&portion->pieces);
    STAILQ_REMOVE_HEAD(&portion->pieces, link);
    note_waiting(batch, batch->waiting_bytes - piece->cost_bytes);
    wire_free(piece->progress);
    free(piece);
}

void portion_free(struct batch *batch, struct portion *portion)
{
    while (!STAILQ_EMPTY(&portion->pieces)) {
        drop_piece(batch, portion);
    }
    TAILQ_REMOVE(&batch->portions, portion, link);
    free(portion);
}

/* ---- Checking. Each of these returns the worker's offence, or NULL. */

static bool ends_with_stop(const struct batch *batch,
                           const Mcufarm__Worker__BatchProgress *progress)
{
    return progress->n_keys > 0 &&
           verdicts_have(batch->stopping, progress->keys[progress->n_keys - 1]);
}

static const char *check_results(const struct batch *batch, uint64_t first,
                                 const Mcufarm__Worker__BatchProgress *progress)
{
    static const char offence[] = "sent other results than it was asked for";
    struct encoded results = results_of(progress);
    uint64_t console_bytes = 0;
    for (size_t i = 0; i < progress->n_keys; i++) {
        uint64_t key = progress->keys[i];
        if (i + 1 < progress->n_keys && verdicts_have(batch->stopping, key)) {
            return "went on past the attempt to stop at";
        }
        struct encoded result;
        if (verdicts_have(batch->streamed, key) &&
            !(encoded_next_item(&results, &result) &&
              result_check(result, first + i, key_is_success(key), &console_bytes))) {
            return offence;
        }
    }
    crew_count_output(batch->crew, console_bytes);
    return results.at == results.end ? NULL : offence;
}

static const char *check_outcomes(const struct batch *batch, uint64_t first,
                                  const Mcufarm__Worker__BatchProgress *progress)
{
    uint64_t next = first;
    uint64_t end = first + progress->n_keys;
    for (size_t i = 0; i < progress->n_outcomes; i++) {
        const Mcufarm__Worker__KeyedOutcome *told = progress->outcomes[i];
        if (told->index < next || told->index >= end || told->result == NULL ||
            told->result->stop == NULL) {
            return "described an outcome of no attempt of its own";
        }
        next = told->index + 1;
    }
    return next < end && ends_with_stop(batch, progress) ? "did not describe the attempt to stop at"
                                                         : NULL;
}

static const char *check(const struct batch *batch, const struct portion *portion,
                         const Mcufarm__Worker__BatchProgress *progress)
{
    uint64_t left = portion->count - portion->received;
    if (progress->n_keys > left) {
        return "ran more attempts than it was given";
    }
    bool is_over = progress->n_keys == left || ends_with_stop(batch, progress);
    if (is_over != (progress->finished != 0)) {
        return "lost count of its attempts";
    }
    uint64_t first = portion->first + portion->received;
    const char *offence = check_results(batch, first, progress);
    return offence != NULL ? offence : check_outcomes(batch, first, progress);
}

/* ---- Delivering */

/* Gives each its outcome's number. Returns their end. */
static uint8_t *put_results(struct batch *batch, const Mcufarm__Worker__BatchProgress *progress,
                            uint8_t *bytes)
{
    struct encoded results = results_of(progress);
    for (size_t i = 0; i < progress->n_keys; i++) {
        struct encoded result;
        if (verdicts_have(batch->streamed, progress->keys[i]) &&
            encoded_next_item(&results, &result)) {
            const Mcufarm__V1__Outcome *outcome =
                tally_outcome_of(&batch->tally, progress->keys[i]);
            bytes = result_put(bytes, result,
                               outcome != NULL ? (int)outcome->number : RESULT_NO_OUTCOME);
        }
    }
    return bytes;
}

/* Returns false without memory. */
static bool send_event(struct batch *batch, const Mcufarm__Worker__BatchProgress *progress,
                       unsigned known_outcomes)
{
    uint8_t *bytes =
        malloc(encoded_size(results_of(progress)) + progress->n_keys * RESULT_MAX_GROWTH_BYTES);
    if (bytes == NULL) {
        return false;
    }
    struct attempts_tally *tally = &batch->tally;
    Mcufarm__V1__AttemptsProgress news = MCUFARM__V1__ATTEMPTS_PROGRESS__INIT;
    news.total = batch->plan.total;
    news.done = tally->done;
    news.failures = tally->failures;
    news.outcomes = tally->outcomes + known_outcomes;
    news.n_outcomes = tally->outcome_count - known_outcomes;
    ProtobufCMessageUnknownField results;
    results_lend(&news, &results, (struct encoded){bytes, put_results(batch, progress, bytes)});
    Mcufarm__V1__Event event = MCUFARM__V1__EVENT__INIT;
    event.kind_case = MCUFARM__V1__EVENT__KIND_ATTEMPTS;
    event.attempts = &news;
    call_send_event(batch->call, &event);
    free(bytes);
    return true;
}

static bool deliver_piece(struct batch *batch, const struct piece *piece, struct failure *failure)
{
    struct attempts_tally *tally = &batch->tally;
    const Mcufarm__Worker__BatchProgress *progress = piece->progress;
    unsigned known_outcomes = tally->outcome_count;
    uint64_t known_failures = tally->failures;
    enum tally_status status = tally_add(tally, piece->first, progress);
    if (status == TALLY_OK && ends_with_stop(batch, progress)) {
        status = tally_stop_at(tally, progress->keys[progress->n_keys - 1],
                               progress->outcomes[progress->n_outcomes - 1]);
    }
    if (status == TALLY_UNTOLD) {
        return fail_as(failure, WIRE_ERROR_SESSION_LOST,
                       "the request could not go on: a worker did not describe a new outcome");
    }
    if (status == TALLY_NO_MEMORY || !send_event(batch, progress, known_outcomes)) {
        errno = ENOMEM;
        return fail_with_errno(failure, "pass on the results");
    }
    metrics_count_attempts(batch->call->broker, progress->n_keys, tally->failures - known_failures);
    return true;
}

/* For the first portion, or NULL: whether it has a piece, or is used up. */
static bool is_due(const struct batch *batch, const struct portion *portion)
{
    return portion != NULL && portion->first < batch->end &&
           (!STAILQ_EMPTY(&portion->pieces) || portion->received == portion->count);
}

static bool deliver(struct batch *batch, size_t max_pieces, struct failure *failure)
{
    struct portion *portion = TAILQ_FIRST(&batch->portions);
    while (max_pieces > 0 && is_due(batch, portion)) {
        if (STAILQ_EMPTY(&portion->pieces)) {
            struct portion *next = TAILQ_NEXT(portion, link);
            portion_free(batch, portion);
            portion = next;
            continue;
        }
        if (!deliver_piece(batch, STAILQ_FIRST(&portion->pieces), failure)) {
            return false;
        }
        drop_piece(batch, portion);
        max_pieces--;
    }
    return true;
}

bool batch_deliver_all(struct batch *batch, struct failure *failure)
{
    return deliver(batch, SIZE_MAX, failure);
}

static void on_turn(struct call *call);

void batch_go_on(struct batch *batch)
{
    struct failure failure;
    if (!deliver(batch, PIECES_PER_TURN, &failure)) {
        batch_fail(batch, &failure);
        return;
    }
    if (batch->begin.reopen != NULL && batch->tally.done > 0) {
        batch_reopen(batch, LIST_FIRST(&batch->hands));
        return;
    }
    batch_deal(batch);
    if (batch_is_complete(batch)) {
        batch_finish(batch);
    } else if (is_due(batch, TAILQ_FIRST(&batch->portions)) && !batch->awaits_turn) {
        batch->awaits_turn = true;
        call_await_turn(batch->call, on_turn);
    }
}

static void on_turn(struct call *call)
{
    struct batch *batch = call->state;
    batch->awaits_turn = false;
    batch_go_on(batch);
}

/* ---- Taking */

static bool keep(struct batch *batch, struct hand *hand, Mcufarm__Worker__Reply *reply,
                 struct failure *failure)
{
    struct portion *portion = hand->portion;
    struct piece *piece = malloc(sizeof(*piece));
    if (piece == NULL) {
        return fail_with_errno(failure, "keep the results");
    }
    *piece = (struct piece){
        .first = portion->first + portion->received,
        .cost_bytes = PIECE_MIN_BYTES + worker_reply_bytes(hand->member->session->worker),
        .progress = reply->batch,
    };
    reply->batch = NULL;
    STAILQ_INSERT_TAIL(&portion->pieces, piece, link);
    note_waiting(batch, batch->waiting_bytes + piece->cost_bytes);
    portion->received += piece->progress->n_keys;
    if (ends_with_stop(batch, piece->progress)) {
        portion->count = portion->received;
        batch->end = portion->first + portion->count;
    }
    return true;
}

void batch_take(struct batch *batch, struct hand *hand, Mcufarm__Worker__Reply *reply)
{
    const Mcufarm__V1__Reopen *reopen = batch->begin.reopen;
    if (reopen != NULL && reopen->at_start) {
        batch_reopen(batch, hand);
        return;
    }
    const char *offence = check(batch, hand->portion, reply->batch);
    if (offence != NULL) {
        crew_condemn(hand->member, offence);
        return;
    }
    struct failure failure;
    size_t completed = reply->batch->n_keys;
    if ((completed > 0 && !keep(batch, hand, reply, &failure)) ||
        !batch_adapt(batch, hand, completed, &failure)) {
        batch_fail(batch, &failure);
        return;
    }
    batch_go_on(batch);
}
