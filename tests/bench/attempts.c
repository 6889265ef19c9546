/* Attempts and the fuzzer's executions a second, on the UART parser of firmware_parser.c. */
#include "tests/bench/bench.h"

#include "tests/bench/frame.h"
#include "tests/bench/report.h"
#include "tests/bench/server.h"
#include "tests/bench/workload.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MESSAGE_BYTES = 32,
    CRC_AT = MESSAGE_BYTES - FRAME_CRC_BYTES,
    FRAMES = 250,
    QUICK_FRAMES = 10,
    DAMAGED_EVERY = 10, /* of the frames */
    SEQUENCES = 200,
    QUICK_SEQUENCES = 3,
    MANY = 10, /* addresses, in the large request */
    WEIGHINGS = 4,
    FUZZ_MS = 2000,
    QUICK_EXECUTIONS = 100,
    TARGET_RATE = 50000,
};

static const double target_of_two = 1.8;
/* "Ten times the time, and no more memory", with a tenth for noise. */
static const double tolerance = 1.1;

/* Each attempt has one of the frames, with an address and a sequence number of its own. */
struct batch {
    unsigned workers;
    unsigned addresses;
    unsigned frame_count;
    unsigned sequences;
    uint64_t total;

    pid_t broker;
    uint64_t checked;
    unsigned weighings;
    double broker_kib; /* the peaks of any try */
    double workers_kib;
    double best_ms;
};

static uint8_t frames[FRAMES][MESSAGE_BYTES];

static bool is_damaged(uint64_t frame)
{
    return frame % DAMAGED_EVERY == DAMAGED_EVERY - 1;
}

static void make_frames(void)
{
    uint32_t random = 1;
    for (unsigned i = 0; i < FRAMES; i++) {
        uint8_t *frame = frames[i];
        frame[0] = FRAME_START;
        frame[FRAME_LENGTH_AT] = CRC_AT - FRAME_PAYLOAD_AT;
        uint16_t crc = frame_crc_add(FRAME_CRC_INITIAL, frame[FRAME_LENGTH_AT]);
        for (unsigned at = FRAME_PAYLOAD_AT; at < CRC_AT; at++) {
            frame[at] = (uint8_t)next_random(&random);
            crc = frame_crc_add(crc, frame[at]);
        }
        frame[CRC_AT] = (uint8_t)(crc >> 8);
        frame[CRC_AT + 1] = (uint8_t)(crc + is_damaged(i));
    }
}

static bool answer_is_right(const struct batch *batch, uint64_t index, const char *answer)
{
    uint64_t number = index % batch->frame_count;
    if (is_damaged(number)) {
        return strcmp(answer, PARSER_REFUSAL) == 0;
    }
    uint64_t header = index / batch->frame_count;
    const uint8_t *crc = &frames[number][CRC_AT];
    uint16_t receipt =
        frame_receipt((uint8_t)(header / batch->sequences), (uint8_t)(header % batch->sequences),
                      (uint16_t)(crc[0] << 8 | crc[1]));
    char *end = NULL;
    return strtoul(answer, &end, 16) == receipt && end == answer + 4 && strcmp(end, "\n") == 0;
}

/* The kernel's own record of the most that the process has had resident; 0 if it has gone. */
static double peak_kib(pid_t pid)
{
    static const char label[] = "VmHWM:";
    struct buffer status = proc_file(pid, "status");
    const char *line = strstr(buffer_text(&status), label);
    double kib = line != NULL ? strtod(line + strlen(label), NULL) : 0;
    buffer_free(&status);
    return kib;
}

static void weigh(struct batch *batch)
{
    struct children children = children_of(batch->broker);
    double kib = 0;
    for (size_t i = 0; i < children.count; i++) {
        if (children.list[i].pid != children.list[i].template_pid) {
            kib += peak_kib(children.list[i].pid);
        }
    }
    free(children.list);
    batch->workers_kib = fmax(batch->workers_kib, kib > 0 ? kib : NAN);
}

/* The workers end with the request, so they are weighed on the way, ever nearer to its end. */
static bool check_results(const Mcufarm__V1__Event *event, void *context)
{
    static const double moments[WEIGHINGS] = {0.1, 0.5, 0.8, 0.95};
    struct batch *batch = context;
    for (size_t i = 0; i < event->attempts->n_results; i++, batch->checked++) {
        const Mcufarm__V1__AttemptResult *result = event->attempts->results[i];
        if (result->index != batch->checked || !result->success ||
            !answer_is_right(batch, result->index, result->console)) {
            bench_fail("result %" PRIu64 " is of attempt %" PRIu64 ", which stopped as %s with "
                       "\"%s\"",
                       batch->checked, result->index, result->reason, result->console);
        }
    }
    if (batch->weighings < WEIGHINGS &&
        (double)batch->checked >= moments[batch->weighings] * (double)batch->total) {
        batch->weighings++;
        weigh(batch);
    }
    return true;
}

static Mcufarm__V1__Sweep sweep_of_byte(Mcufarm__V1__ByteSweep *byte, uint32_t at, unsigned count)
{
    mcufarm__v1__byte_sweep__init(byte);
    byte->offset = at;
    Mcufarm__V1__Sweep sweep = MCUFARM__V1__SWEEP__INIT;
    sweep.count = count;
    sweep.varies_case = MCUFARM__V1__SWEEP__VARIES_BYTE;
    sweep.byte = byte;
    return sweep;
}

static double time_batch(const struct bench *client, struct batch *batch)
{
    struct mcufarm_id image = bench_upload(client, FIRMWARE("bench_parser"));
    char *images[] = {image.text};
    Mcufarm__V1__Start start = bench_start(client, images);
    start.after = PARSER_GREETING;

    ProtobufCBinaryData messages[FRAMES];
    for (unsigned i = 0; i < FRAMES; i++) {
        messages[i] = (ProtobufCBinaryData){MESSAGE_BYTES, frames[i]};
    }
    Mcufarm__V1__InputSweep inputs = MCUFARM__V1__INPUT_SWEEP__INIT;
    inputs.n_data = batch->frame_count;
    inputs.data = messages;
    Mcufarm__V1__ByteSweep bytes[2];
    Mcufarm__V1__Sweep sweeps[] = {
        sweep_of_byte(&bytes[0], FRAME_ADDRESS_AT, batch->addresses),
        sweep_of_byte(&bytes[1], FRAME_SEQUENCE_AT, batch->sequences),
        MCUFARM__V1__SWEEP__INIT,
    };
    sweeps[2].varies_case = MCUFARM__V1__SWEEP__VARIES_INPUTS;
    sweeps[2].inputs = &inputs;

    Mcufarm__V1__RunRequest run = MCUFARM__V1__RUN_REQUEST__INIT;
    run.until = "\n";
    Mcufarm__V1__AttemptsRequest attempts = MCUFARM__V1__ATTEMPTS_REQUEST__INIT;
    attempts.start = &start;
    attempts.run = &run;
    attempts.n_sweeps = sizeof sweeps / sizeof sweeps[0];
    attempts.sweeps = (Mcufarm__V1__Sweep *[]){&sweeps[0], &sweeps[1], &sweeps[2]};
    attempts.ignore_console = true;
    attempts.max_workers = batch->workers;

    double start_ms = bench_now_ms();
    mcufarm_message_free(bench_attempt(client, &attempts, batch->total, check_results, batch));
    return bench_now_ms() - start_ms;
}

/* Each has a new server, so that the broker's peak is that of this request. */
static void measure(const struct bench *bench, struct batch *batch)
{
    batch->broker = server_start();
    batch->checked = 0;
    batch->weighings = 0;
    struct bench client = server_connect(bench);
    batch->best_ms = fmin(batch->best_ms, time_batch(&client, batch));
    if (batch->checked != batch->total) {
        bench_fail("%" PRIu64 " of %" PRIu64 " results came", batch->checked, batch->total);
    }
    batch->broker_kib = fmax(batch->broker_kib, peak_kib(batch->broker));
    mcufarm_free(client.farm);
    server_stop();
}

static struct batch plan_batch(const struct bench *bench, unsigned workers, unsigned addresses)
{
    struct batch batch = {
        .workers = workers,
        .addresses = addresses,
        .frame_count = bench->quick ? QUICK_FRAMES : FRAMES,
        .sequences = bench->quick ? QUICK_SEQUENCES : SEQUENCES,
        .workers_kib = NAN, /* until some are found */
        .best_ms = NAN,
    };
    batch.total = (uint64_t)addresses * batch.sequences * batch.frame_count;
    return batch;
}

static double rate_of(const struct batch *batch)
{
    return (double)batch->total / batch->best_ms * 1e3;
}

static void print_batch(const struct batch *batch)
{
    report_count((double)batch->total);
    report_text("%u", batch->workers);
    report_number(batch->best_ms);
    report_number(rate_of(batch));
    report_count(batch->broker_kib);
    report_count(batch->workers_kib);
    report_end_row();
}

void bench_attempts(const struct bench *bench)
{
    make_frames();
    struct batch one = plan_batch(bench, 1, 1);
    struct batch two = plan_batch(bench, 2, 1);
    struct batch many = plan_batch(bench, 1, MANY);
    for (unsigned repeat = 0; repeat < bench->repeats; repeat++) {
        measure(bench, &one);
        measure(bench, &two);
        if (repeat == bench->repeats / 2) {
            measure(bench, &many);
        }
    }
    report_heading(ARGUMENTS("Attempts", "Workers", "ms", "Attempts a second", "Broker's peak KiB",
                             "Workers' peak KiB"));
    print_batch(&one);
    print_batch(&two);
    print_batch(&many);
    report_at_least("attempts a second on one worker", rate_of(&one), TARGET_RATE);
    report_at_least("two workers over one", rate_of(&two) / rate_of(&one), target_of_two);
    report_at_most("ten times the attempts: times the time", many.best_ms / one.best_ms,
                   MANY * tolerance);
    report_at_most("ten times the attempts: times the memory",
                   (many.broker_kib + many.workers_kib) / (one.broker_kib + one.workers_kib),
                   tolerance);
}

static void fuzz_parser(const struct bench *bench, struct mcufarm_id *image, unsigned workers)
{
    char *images[] = {image->text};
    Mcufarm__V1__Start start = bench_start(bench, images);
    start.after = PARSER_GREETING;
    Mcufarm__V1__FuzzRequest fuzz = MCUFARM__V1__FUZZ_REQUEST__INIT;
    fuzz.start = &start;
    fuzz.time_ms = bench->quick ? 0 : FUZZ_MS;
    fuzz.max_executions = bench->quick ? QUICK_EXECUTIONS : 0;
    fuzz.n_inputs = 1;
    fuzz.inputs = &(ProtobufCBinaryData){MESSAGE_BYTES, frames[0]};
    fuzz.max_input_bytes = MESSAGE_BYTES;
    fuzz.max_workers = workers;
    Mcufarm__V1__Request request = MCUFARM__V1__REQUEST__INIT;
    request.verb_case = MCUFARM__V1__REQUEST__VERB_FUZZ;
    request.fuzz = &fuzz;

    Mcufarm__V1__Response *reply = NULL;
    double start_ms = bench_now_ms();
    bench_check(bench, mcufarm_call(bench->farm, &request, NULL, NULL, &reply), "fuzz");
    double ms = bench_now_ms() - start_ms;
    const Mcufarm__V1__FuzzCounts *counts = reply->fuzz->counts;
    if (reply->fuzz->n_failures > 0) {
        bench_fail("the parser has no bug, but fuzzing says: %s",
                   reply->fuzz->failures[0]->message);
    }
    if (counts->executions == 0 || counts->edges == 0) {
        bench_fail("fuzzing did not reach the parser: %s", reply->fuzz->message);
    }
    report_text("%" PRIu32, counts->workers);
    report_count((double)counts->executions);
    report_number((double)counts->executions / ms * 1e3);
    report_text("%" PRIu32, counts->edges);
    report_end_row();
    mcufarm_message_free(reply);
}

void bench_fuzz(const struct bench *bench)
{
    make_frames();
    struct mcufarm_id image = bench_upload(bench, FIRMWARE("bench_parser"));
    report_heading(ARGUMENTS("Fuzzing workers", "Executions", "Executions a second", "Edges"));
    fuzz_parser(bench, &image, 1);
    fuzz_parser(bench, &image, 2);
}
