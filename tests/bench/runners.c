/* Timed runs on the farm, on QEMU and on the host. */
#include "tests/bench/bench.h"

#include "tests/bench/report.h"
#include "tests/support/qemu.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* These limits are there only to end a program that never exits. */
#define VIRTUAL_LIMIT_NS (UINT64_C(10) * 3600 * 1000000000)
#define TRY_LIMIT_NS (UINT64_C(3600) * 1000000000)
static const struct process_options patient = {.timeout_ms = 600000};

void bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("tests/bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void bench_check(const struct bench *bench, enum mcufarm_status status, const char *action)
{
    if (status != MCUFARM_OK) {
        bench_fail("cannot %s: %s", action, mcufarm_error_message(bench->farm));
    }
}

void bench_note_speed(const char *name, double times, double target)
{
    char figure[96];
    snprintf(figure, sizeof figure, "%s: times as fast as QEMU", name);
    report_at_least(figure, times, target);
    chart_add(name, times, target);
}

double bench_ms_of(struct timespec time)
{
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

double bench_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return bench_ms_of(now);
}

void *bench_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (memory == NULL) {
        bench_fail("out of memory");
    }
    return memory;
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

struct spread bench_spread(double *ms, size_t count)
{
    qsort(ms, count, sizeof *ms, compare_times);
    return (struct spread){ms[0], ms[count / 2], ms[count * 99 / 100], ms[count - 1]};
}

const char *bench_empty_image(const struct bench *bench)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, FIRMWARE("bench_empty_%s"), bench->board);
    return path;
}

struct mcufarm_id bench_upload(const struct bench *bench, const char *path)
{
    struct buffer file = buffer_from_file(path);
    struct mcufarm_id image;
    bench_check(bench,
                mcufarm_put_image(bench->farm, file.bytes, file.size, basename(path), &image),
                "upload an image");
    buffer_free(&file);
    return image;
}

struct mcufarm_id bench_create(const struct bench *bench, const char *board,
                               const struct mcufarm_id *image)
{
    char *images[] = {(char *)image->text};
    Mcufarm__V1__CreateSessionRequest create = MCUFARM__V1__CREATE_SESSION_REQUEST__INIT;
    create.board = (char *)board;
    create.n_images = 1;
    create.images = images;
    create.engine = (char *)bench->engine;
    create.lenient = bench->lenient;
    Mcufarm__V1__Request request = MCUFARM__V1__REQUEST__INIT;
    request.verb_case = MCUFARM__V1__REQUEST__VERB_CREATE_SESSION;
    request.create_session = &create;

    Mcufarm__V1__Response *reply = NULL;
    bench_check(bench, mcufarm_call(bench->farm, &request, NULL, NULL, &reply), "create a session");
    struct mcufarm_id session;
    snprintf(session.text, sizeof session.text, "%s", reply->create_session->id);
    mcufarm_message_free(reply);
    return session;
}

Mcufarm__V1__Response *bench_get(const struct bench *bench, const struct mcufarm_id *session)
{
    Mcufarm__V1__GetSessionRequest get = MCUFARM__V1__GET_SESSION_REQUEST__INIT;
    get.session = (char *)session->text;
    Mcufarm__V1__Request request = MCUFARM__V1__REQUEST__INIT;
    request.verb_case = MCUFARM__V1__REQUEST__VERB_GET_SESSION;
    request.get_session = &get;
    Mcufarm__V1__Response *reply = NULL;
    bench_check(bench, mcufarm_call(bench->farm, &request, NULL, NULL, &reply), "get a session");
    return reply;
}

void bench_close(const struct bench *bench, const struct mcufarm_id *session)
{
    bench_check(bench, mcufarm_close_session(bench->farm, session->text), "close a session");
}

void bench_converse(const struct bench *bench, const struct mcufarm_id *session, const char *line,
                    const char *prompt, const char *expected)
{
    Mcufarm__V1__Input input = MCUFARM__V1__INPUT__INIT;
    input.content_case = MCUFARM__V1__INPUT__CONTENT_TEXT;
    input.text = (char *)line;
    Mcufarm__V1__RunRequest request = MCUFARM__V1__RUN_REQUEST__INIT;
    request.session = (char *)session->text;
    request.until = (char *)prompt;
    request.input = line != NULL ? &input : NULL;
    Mcufarm__V1__RunResult *result = NULL;
    bench_check(bench, mcufarm_run(bench->farm, &request, NULL, NULL, &result), "run a session");
    if (strstr(result->console, expected) == NULL) {
        bench_fail("the firmware should have printed \"%s\", but printed \"%s\"", expected,
                   result->console);
    }
    mcufarm_message_free(result);
}

struct mcufarm_id bench_create_shell(const struct bench *bench, const struct mcufarm_id *image)
{
    struct mcufarm_id session = bench_create(bench, SHELL_BOARD, image);
    bench_converse(bench, &session, NULL, "> ", "Hello");
    bench_converse(bench, &session, "add 42\r", "> ", "total 42");
    return session;
}

double bench_time_echo(const struct bench *bench, const struct mcufarm_id *session, unsigned number)
{
    char line[32];
    char answer[32];
    snprintf(line, sizeof line, "echo %05u\r", number);
    snprintf(answer, sizeof answer, "\n%05u\r\n", number);
    double start_ms = bench_now_ms();
    bench_converse(bench, session, line, "> ", answer);
    return bench_now_ms() - start_ms;
}

static void check_exited(const Mcufarm__V1__Stop *stop, const char *name)
{
    if (strcmp(stop->reason, "exited") != 0) {
        bench_fail("%s did not exit on mcufarm: %s: %s", name, stop->reason, stop->message);
    }
}

struct timed_run bench_run_on_farm(const struct bench *bench, const struct mcufarm_id *image,
                                   const char *name, bool gather_coverage)
{
    double start_ms = bench_now_ms();
    struct mcufarm_id session = bench_create(bench, bench->board, image);
    Mcufarm__V1__RunRequest request = MCUFARM__V1__RUN_REQUEST__INIT;
    request.session = session.text;
    request.has_duration_ns_case = MCUFARM__V1__RUN_REQUEST__HAS_DURATION_NS_DURATION_NS;
    request.duration_ns = VIRTUAL_LIMIT_NS;
    request.gather_coverage = gather_coverage;
    Mcufarm__V1__RunResult *result = NULL;
    bench_check(bench, mcufarm_run(bench->farm, &request, NULL, NULL, &result), "run a session");
    struct timed_run run = {
        .ms = bench_now_ms() - start_ms,
        .exit_code = result->stop->exit_code,
        .instructions = result->instructions,
        .time_ns = result->time_ns,
    };
    check_exited(result->stop, name);
    buffer_append(&run.console, result->console, strlen(result->console));
    mcufarm_message_free(result);
    bench_close(bench, &session);
    return run;
}

struct timed_run bench_try_on_farm(const struct bench *bench, const struct mcufarm_id *session,
                                   const char *name)
{
    double start_ms = bench_now_ms();
    Mcufarm__V1__BufferFeed buffer = MCUFARM__V1__BUFFER_FEED__INIT;
    buffer.name = "0x20000000:1"; /* every board has RAM there */
    Mcufarm__V1__Feed feed = MCUFARM__V1__FEED__INIT;
    feed.way_case = MCUFARM__V1__FEED__WAY_BUFFER;
    feed.buffer = &buffer;
    Mcufarm__V1__FuzzTarget target = MCUFARM__V1__FUZZ_TARGET__INIT;
    target.into = &feed;
    target.hang_ns = TRY_LIMIT_NS;
    target.settle_ns = TRY_LIMIT_NS;
    Mcufarm__V1__TryInputRequest try = MCUFARM__V1__TRY_INPUT_REQUEST__INIT;
    try.session = (char *)session->text;
    try.target = &target;
    Mcufarm__V1__Request request = MCUFARM__V1__REQUEST__INIT;
    request.verb_case = MCUFARM__V1__REQUEST__VERB_TRY_INPUT;
    request.try_input = &try;

    Mcufarm__V1__Response *reply = NULL;
    bench_check(bench, mcufarm_call(bench->farm, &request, NULL, NULL, &reply), "try an input");
    const Mcufarm__V1__TryInputReply *tried = reply->try_input;
    struct timed_run run = {
        .ms = bench_now_ms() - start_ms,
        .exit_code = tried->stop->exit_code,
        .instructions = tried->instructions,
        .time_ns = tried->time_ns,
    };
    check_exited(tried->stop, name);
    if (tried->n_edges == 0) {
        bench_fail("%s took no edge", name);
    }
    mcufarm_message_free(reply);
    return run;
}

static struct timed_run finish_run(double start_ms, struct process *process, const char *name)
{
    struct process_result result = process_finish(process, 0);
    struct timed_run run = {bench_now_ms() - start_ms, result.status, .console = result.out};
    if (result.timed_out) {
        bench_fail("%s did not exit", name);
    }
    if (result.status != 0) {
        fputs(buffer_text(&result.err), stderr);
    }
    buffer_free(&result.err);
    return run;
}

struct timed_run bench_run_on_qemu(const char *machine, const char *path, const char *const *more)
{
    double start_ms = bench_now_ms();
    struct process qemu = qemu_start(machine, path, more, &patient);
    return finish_run(start_ms, &qemu, "QEMU");
}

struct timed_run bench_run_program(const char *const *arguments)
{
    double start_ms = bench_now_ms();
    struct process program = process_start(arguments, &patient);
    return finish_run(start_ms, &program, arguments[0]);
}

Mcufarm__V1__Start bench_start(const struct bench *bench, char **image)
{
    Mcufarm__V1__Start start = MCUFARM__V1__START__INIT;
    start.board = WORKLOAD_BOARD;
    start.n_images = 1;
    start.images = image;
    start.engine = (char *)bench->engine;
    return start;
}

Mcufarm__V1__Response *bench_attempt(const struct bench *bench,
                                     Mcufarm__V1__AttemptsRequest *attempts, uint64_t count,
                                     mcufarm_event_handler *on_event, void *context)
{
    Mcufarm__V1__Request request = MCUFARM__V1__REQUEST__INIT;
    request.verb_case = MCUFARM__V1__REQUEST__VERB_ATTEMPTS;
    request.attempts = attempts;
    Mcufarm__V1__Response *reply = NULL;
    bench_check(bench, mcufarm_call(bench->farm, &request, on_event, context, &reply),
                "run attempts");
    if (reply->attempts->successes != count || reply->attempts->n_outcomes != 1) {
        bench_fail("%" PRIu64 " attempts should have succeeded alike: %s", count,
                   reply->attempts->message);
    }
    return reply;
}
