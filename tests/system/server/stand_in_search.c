/* A worker that only pretends to search, or to try an input. The first of a search's `words`, or a
 * try's `data`, names its trick. */
#include "stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/wire/corpus_file.h"
#include "proto/wire/errors.h"
#include "proto/wire/frame.h"
#include "worker/link.h"

enum {
    TEXT_BYTES = 64,
    FLOOD_FAILURES = 200,
    FLOOD_NOTICES = 40,
};

static char trick[TEXT_BYTES];
static uint8_t zeros[CORPUS_INPUT_MAX_BYTES + 1];

static bool is(const char *name)
{
    return strcmp(trick, name) == 0;
}

static ProtobufCBinaryData bytes_of(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static void send_reply(Mcufarm__Worker__Reply reply)
{
    Mcufarm__Worker__Status status = MCUFARM__WORKER__STATUS__INIT;
    reply.status = &status;
    link_send(&reply);
}

static Mcufarm__V1__FuzzFailure failure_of(const char *input)
{
    static Mcufarm__V1__Stop stop = MCUFARM__V1__STOP__INIT;
    static Mcufarm__V1__RunResult result = MCUFARM__V1__RUN_RESULT__INIT;
    result.stop = &stop;
    Mcufarm__V1__FuzzFailure failure = MCUFARM__V1__FUZZ_FAILURE__INIT;
    failure.id = is("bad id") ? "../one" : "one";
    failure.kind = "fault";
    failure.input =
        is("long failure") ? (ProtobufCBinaryData){sizeof(zeros), zeros} : bytes_of(input);
    failure.result = is("no verdict") ? NULL : &result;
    return failure;
}

static void flood(Mcufarm__Worker__SearchProgress *progress)
{
    static Mcufarm__V1__FuzzFailure failures[FLOOD_FAILURES];
    static Mcufarm__V1__FuzzFailure *list[FLOOD_FAILURES];
    static char ids[FLOOD_FAILURES][TEXT_BYTES];
    static char *notices[FLOOD_NOTICES];
    static ProtobufCBinaryData input;
    for (unsigned i = 0; i < FLOOD_FAILURES; i++) {
        snprintf(ids[i], sizeof(ids[i]), "cause-%u", i);
        failures[i] = failure_of("x");
        failures[i].id = ids[i];
        list[i] = &failures[i];
        notices[i % FLOOD_NOTICES] = ids[i];
    }
    progress->failures = list;
    progress->n_failures = FLOOD_FAILURES;
    progress->notices = notices;
    progress->n_notices = FLOOD_NOTICES;
    memcpy(zeros, &progress->executions, sizeof(progress->executions));
    input = (ProtobufCBinaryData){CORPUS_INPUT_MAX_BYTES, zeros};
    progress->inputs = &input;
    progress->n_inputs = 1;
}

/* Each quantum is one execution. The first finds an input and a failure, which tell the first
 * worker from the second. Given an input by the other, it finds a second failure, with that input.
 */
static void answer_search(const Mcufarm__Worker__SearchQuantum *quantum)
{
    static const char *own = "";
    static uint64_t executions;
    if (quantum->begin != NULL) {
        snprintf(trick, sizeof(trick), "%s", quantum->begin->words[0]);
        own = quantum->begin->search_seed == 0 ? "the first's" : "second's";
    } else if (is("crash") || is("crash with nothing")) {
        __builtin_trap();
    }
    Mcufarm__Worker__SearchProgress progress = MCUFARM__WORKER__SEARCH_PROGRESS__INIT;
    executions += !quantum->finish;
    progress.executions = is("count back") ? 2 - executions : is("leap") ? UINT64_MAX : executions;
    progress.finished = is("quit") || (quantum->finish && !is("never finish"));
    ProtobufCBinaryData input =
        is("long input") ? (ProtobufCBinaryData){sizeof(zeros), zeros} : bytes_of(own);
    Mcufarm__V1__FuzzFailure failures[] = {failure_of(own), failure_of("")};
    Mcufarm__V1__FuzzFailure *list[COUNT_OF(failures)];
    progress.failures = list;
    if (quantum->begin != NULL) {
        progress.inputs = &input;
        progress.n_inputs = 1;
        list[0] = &failures[0];
        progress.n_failures = !is("crash with nothing");
    }
    if (quantum->n_inputs > 0) {
        failures[1].id = own[0] == 't' ? "first-heard" : "second-heard";
        failures[1].input = quantum->inputs[0];
        list[progress.n_failures++] = &failures[1];
    }
    if (is("flood") && !quantum->finish) {
        flood(&progress);
    }
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_SEARCH;
    reply.search = &progress;
    send_reply(reply);
}

static void answer_try(const Mcufarm__Worker__TryQuantum *quantum)
{
    if (quantum->begin != NULL) {
        const ProtobufCBinaryData *data = &quantum->begin->data;
        snprintf(trick, sizeof(trick), "%.*s", (int)data->len, (const char *)data->data);
    }
    Mcufarm__V1__FuzzFailure failure = failure_of("x");
    Mcufarm__V1__Stop stop = MCUFARM__V1__STOP__INIT;
    Mcufarm__V1__TryInputReply outcome = MCUFARM__V1__TRY_INPUT_REPLY__INIT;
    outcome.failure = &failure;
    outcome.stop = &stop;
    outcome.edges = &(uint32_t){is("far edge") ? WIRE_EDGE_MAP_SIZE : 0};
    outcome.n_edges = 1;
    outcome.edge_counts = bytes_of(is("no counts") ? "" : "\1");
    Mcufarm__Worker__TryProgress progress = MCUFARM__WORKER__TRY_PROGRESS__INIT;
    progress.reply = is("never finish") ? NULL : &outcome;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_TRY_INPUT;
    reply.try_input = &progress;
    send_reply(reply);
}

void pretend_to_search(void)
{
    struct wire_reader reader = {.frame_max_bytes = WORKER_FRAME_MAX_BYTES,
                                 .spare_bytes = WORKER_SPARE_BYTES};
    ProtobufCMessage *message;
    while (wire_receive(&reader, WORKER_LINK_FD, &mcufarm__worker__command__descriptor, &message) ==
           WIRE_OK) {
        const Mcufarm__Worker__Command *command = (const Mcufarm__Worker__Command *)message;
        if (command->kind_case == MCUFARM__WORKER__COMMAND__KIND_SEARCH) {
            answer_search(command->search);
        } else if (command->kind_case == MCUFARM__WORKER__COMMAND__KIND_TRY_INPUT) {
            answer_try(command->try_input);
        } else {
            link_refuse(WIRE_ERROR_INVALID_ARGUMENT, "this worker only searches");
        }
        wire_free(message);
    }
    _Exit(EXIT_SUCCESS);
}
