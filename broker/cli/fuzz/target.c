#include "broker/cli/fuzz/target.h"

#include "broker/cli/create.h"
#include "broker/cli/feed.h"
#include "broker/cli/interrupt.h"
#include "broker/cli/parts.h"
#include "broker/cli/report.h"
#include "broker/cli/snapshots.h"
#include "broker/cli/values.h"
#include "broker/cli/verdict.h"
#include "proto/wire/corpus_file.h"
#include "proto/wire/errors.h"

#include <stdlib.h>
#include <string.h>

static bool plan_span(struct cli *cli, enum option option, const char *name, uint64_t *ns)
{
    const char *text = cli_option(cli, option);
    return text == NULL || (duration_read(cli, name, text, ns) &&
                            (*ns > 0 || report_usage(cli, "%s needs a duration above 0", name)));
}

static bool plan_message(struct cli *cli, Mcufarm__V1__FuzzTarget *message)
{
    message->done_at = cli_option(cli, OPTION_DONE_AT);
    message->into = feed_from_options(cli);
    return message->into != NULL &&
           words_of_option(cli, OPTION_FAIL_AT, &message->fail_at, &message->n_fail_at) &&
           words_of_option(cli, OPTION_IGNORE, &message->ignore, &message->n_ignore) &&
           plan_span(cli, OPTION_SETTLE, "--settle", &message->settle_ns) &&
           plan_span(cli, OPTION_HANG_AFTER, "--hang-after", &message->hang_ns);
}

bool target_plan(struct cli *cli, struct target *target)
{
    *target = (struct target){
        .cli = cli,
        .start = MCUFARM__V1__START__INIT,
        .message = MCUFARM__V1__FUZZ_TARGET__INIT,
        .images = {.operands = cli->operands, .count = cli->operand_count},
        .parts.type = &mcufarm__v1__part_spec__descriptor,
    };
    Mcufarm__V1__Start *start = &target->start;
    start->board = cli_option(cli, OPTION_BOARD);
    start->snapshot = cli_option(cli, OPTION_FROM);
    start->engine = cli_option(cli, OPTION_ENGINE);
    start->lenient = cli_has(cli, OPTION_LENIENT);
    start->after = cli_option(cli, OPTION_AFTER);
    start->after_at = cli_option(cli, OPTION_AFTER_AT);
    return create_check(cli) && number_option(cli, OPTION_SEED, 0, UINT64_MAX, &start->seed) &&
           number_option(cli, OPTION_MAX_LENGTH, 1, CORPUS_INPUT_MAX_BYTES,
                         &target->max_input_bytes) &&
           plan_message(cli, &target->message);
}

static bool upload(struct target *target)
{
    struct cli *cli = target->cli;
    Mcufarm__V1__Start *start = &target->start;
    if (start->snapshot != NULL && snapshots_is_file(start->snapshot)) {
        target->imported = snapshots_import(cli, start->snapshot, true);
        if (target->imported == NULL) {
            return false;
        }
        start->snapshot = target->imported->import_snapshot->id;
    }
    if (!parts_parse(cli, &target->parts) || !images_prepare(cli, &target->images)) {
        return false;
    }
    start->parts = target->parts.items;
    start->n_parts = target->parts.count;
    start->images = target->images.names;
    start->n_images = target->images.count;
    return true;
}

bool target_open(struct target *target)
{
    if (!upload(target)) {
        return false;
    }
    const Mcufarm__V1__Start *start = &target->start;
    Mcufarm__V1__CreateSessionRequest request = MCUFARM__V1__CREATE_SESSION_REQUEST__INIT;
    request.board = start->board;
    request.images = start->images;
    request.n_images = start->n_images;
    request.snapshot = start->snapshot;
    request.parts = start->parts;
    request.n_parts = start->n_parts;
    request.engine = start->engine;
    request.lenient = start->lenient;
    request.close_with_connection = true;
    if (start->seed != 0) {
        request.has_seed_case = MCUFARM__V1__CREATE_SESSION_REQUEST__HAS_SEED_SEED;
        request.seed = start->seed;
    }
    target->created = images_load(target->cli, &target->images, &request.base);
    return target->created != NULL;
}

bool target_run_to_start(struct target *target)
{
    Mcufarm__V1__RunRequest request = MCUFARM__V1__RUN_REQUEST__INIT;
    request.session = target->created->create_session->id;
    request.until = target->start.after;
    request.until_at = target->start.after_at;
    if (request.until == NULL && request.until_at == NULL) {
        return true;
    }
    Mcufarm__V1__Response *reply = request_reply(target->cli, &request.base, NULL, NULL);
    if (reply == NULL) {
        return false;
    }
    const Mcufarm__V1__Stop *stop = reply->run->stop;
    bool is_there = stop != NULL && strcmp(stop->reason, "matched") == 0;
    if (!is_there && !interrupt_noted()) {
        verdict_print(reply->run, &request);
        report_error(target->cli, WIRE_ERROR_INVALID_ARGUMENT,
                     "the firmware never got to where its input is to begin; check %s",
                     request.until != NULL ? "--after" : "--after-at");
    }
    mcufarm_message_free(reply);
    return is_there;
}

Mcufarm__V1__Response *target_try(struct target *target, ProtobufCBinaryData input)
{
    Mcufarm__V1__TryInputRequest request = MCUFARM__V1__TRY_INPUT_REQUEST__INIT;
    request.session = target->created->create_session->id;
    request.target = &target->message;
    request.data = input;
    return request_reply(target->cli, &request.base, NULL, NULL);
}

void target_close_session(struct target *target)
{
    if (target->created != NULL) {
        Mcufarm__V1__CloseSessionRequest request = MCUFARM__V1__CLOSE_SESSION_REQUEST__INIT;
        request.session = target->created->create_session->id;
        request_discard(target->cli, &request.base, request.session);
        mcufarm_message_free(target->created);
        target->created = NULL;
    }
}

void target_free(struct target *target)
{
    target_close_session(target);
    if (target->imported != NULL) {
        Mcufarm__V1__DeleteSnapshotRequest request = MCUFARM__V1__DELETE_SNAPSHOT_REQUEST__INIT;
        request.snapshot = target->imported->import_snapshot->id;
        request_discard(target->cli, &request.base, request.snapshot);
        mcufarm_message_free(target->imported);
    }
    images_free(&target->images);
    messages_free(&target->parts);
    feed_free(target->message.into);
    free(target->message.fail_at);
    free(target->message.ignore);
}

void target_print_verdict(FILE *out, const Mcufarm__V1__FuzzFailure *failure)
{
    const Mcufarm__V1__RunResult *result = failure->result;
    for (size_t i = 0; result != NULL && i < result->n_findings; i++) {
        verdict_print_finding(out, result->findings[i]);
    }
    if (result != NULL && result->stop != NULL) {
        verdict_print_stop(out, result, true);
    }
}

bool target_is_hang(const Mcufarm__V1__FuzzFailure *failure)
{
    return strcmp(failure->kind, "hang") == 0;
}
