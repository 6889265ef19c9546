/* A worker that only pretends to run attempts. Their run's `until` names its trick. */
#include "stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/wire/frame.h"
#include "worker/link.h"

enum {
    MAX_KEYS = 64,
    SUCCESS_KEY = 3,
    FAILURE_KEY = 2,
    CONSOLE_BYTES = 4096,
};

static char trick[64];

#define EXTRA(number, type, literal)                                                   \
    {                                                                                  \
        number, PROTOBUF_C_WIRE_TYPE_##type, sizeof(literal) - 1, (uint8_t *)(literal) \
    }

/* Fields to put at the end of each result. */
static struct {
    const char *trick;
    ProtobufCMessageUnknownField field;
} extras[] = {
    {"own outcome", EXTRA(8, VARINT, "\x01")},
    {"second index", EXTRA(1, VARINT, "\x07")},
    {"padded number", EXTRA(5, VARINT, "\x81\x00")},
    {"short text", EXTRA(7, LENGTH_PREFIXED, "\x05x")},
    {"bad readings", EXTRA(9, LENGTH_PREFIXED, "\x01\xff")},
    {"bad text", EXTRA(9, LENGTH_PREFIXED, "\x05\x1a\x03\x0a\x01\xff")},
};

static bool is(const char *name)
{
    return strcmp(trick, name) == 0;
}

static void send_progress(Mcufarm__Worker__BatchProgress *progress)
{
    Mcufarm__Worker__Effort effort = MCUFARM__WORKER__EFFORT__INIT;
    effort.virtual_ns = progress->n_keys == 0;
    effort.instructions = progress->n_keys;
    progress->effort = &effort;
    Mcufarm__Worker__Status status = MCUFARM__WORKER__STATUS__INIT;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.status = &status;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_BATCH;
    reply.batch = progress;
    link_send(&reply);
}

/* Returns how many of those from `first` to `end` it has told of. */
static size_t tell_of(uint64_t first, uint64_t end)
{
    static char console[CONSOLE_BYTES];
    static uint64_t keys[MAX_KEYS + 1];
    static Mcufarm__V1__AttemptResult results[MAX_KEYS + 1];
    static Mcufarm__V1__AttemptResult *list[MAX_KEYS + 1];
    memset(console, '.', sizeof(console) - 1);
    size_t count = is("first hangs") && first == 0 ? 0 : min_u64(end - first, MAX_KEYS);
    Mcufarm__Worker__BatchProgress progress = MCUFARM__WORKER__BATCH_PROGRESS__INIT;
    progress.finished = first + count == end;
    progress.n_keys = count + is("too many") - is("too few");
    for (size_t i = 0; i < progress.n_keys; i++) {
        bool fails = is("past the stop") || (is("untold stop") && i + 1 == count);
        keys[i] = fails ? FAILURE_KEY : SUCCESS_KEY;
        mcufarm__v1__attempt_result__init(&results[i]);
        results[i].index = first + i + is("wrong index");
        results[i].success = !fails && !is("wrong verdict");
        results[i].console = console;
        results[i].reason = is("bad text") ? "\xff\xc3\xa9" : "idle";
        for (size_t j = 0; j < COUNT_OF(extras); j++) {
            if (is(extras[j].trick)) {
                results[i].base.unknown_fields = &extras[j].field;
                results[i].base.n_unknown_fields = 1;
            }
        }
        list[i] = &results[i];
    }
    progress.keys = keys;
    progress.results = list;
    progress.n_results = progress.n_keys - is("no result");

    Mcufarm__V1__Stop stop = MCUFARM__V1__STOP__INIT;
    Mcufarm__V1__RunResult result = MCUFARM__V1__RUN_RESULT__INIT;
    stop.reason = is("bad text") ? "?\xc3\xa9" : "idle";
    result.stop = is("no stop") ? NULL : &stop;
    Mcufarm__Worker__KeyedOutcome outcome = MCUFARM__WORKER__KEYED_OUTCOME__INIT;
    outcome.index = is("stray outcome") ? end : first;
    outcome.result = &result;
    progress.outcomes = &(Mcufarm__Worker__KeyedOutcome *){&outcome};
    progress.n_outcomes = count > 0 && !is("untold");
    send_progress(&progress);
    return count;
}

void pretend_to_attempt(void)
{
    struct wire_reader reader = {.frame_max_bytes = WORKER_FRAME_MAX_BYTES,
                                 .spare_bytes = WORKER_SPARE_BYTES};
    uint64_t next = 0;
    uint64_t end = 0;
    ProtobufCMessage *command;
    while (wire_receive(&reader, WORKER_LINK_FD, &mcufarm__worker__command__descriptor, &command) ==
           WIRE_OK) {
        const Mcufarm__Worker__BatchQuantum *quantum = ((Mcufarm__Worker__Command *)command)->batch;
        if (quantum->begin != NULL) {
            snprintf(trick, sizeof(trick), "%s", quantum->begin->run->until);
        }
        if (quantum->share != NULL) {
            next = next == end ? quantum->share->first : next;
            end = quantum->share->first + quantum->share->count;
        }
        wire_free(command);
        next += tell_of(next, end);
    }
    _exit(EXIT_SUCCESS);
}
