/* A rewind inside a worker, against QEMU's loadvm. A client cannot time a rewind alone, so this
 * times whole attempts that change RAM and a peripheral and then exit. */
#include "tests/bench/bench.h"

#include "tests/bench/report.h"
#include "tests/firmware/stm32/registers.h"
#include "tests/support/qemu.h"
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    ATTEMPTS = 200000,
    QUICK_ATTEMPTS = 50,
    LOADS_A_REPEAT = 20,
    TARGET = 100,
    LINE_BYTES = 2048,
    PATIENCE_S = 120,
};

/* The firmware's variables are at the start of RAM. */
#define SHOW_VARIABLES "xp /64wx 0x20000000"

/* QEMU's monitor, which speaks QMP on a socket pair. */
struct monitor {
    struct process qemu;
    FILE *replies;
    char reply[LINE_BYTES];
};

#define IMAGE FIRMWARE("bench_events_stm32f4_discovery")

static struct settings settings_for(uint32_t turns)
{
    return (struct settings){
        .kind = EVENT_DIRTY,
        .count = turns,
        .address = TIM2 + TIM_CCR1,
        .setup = {{RCC_APB1ENR, TIM2EN}},
    };
}

/* Returns how long the reply took. The greeting and events are passed over. */
static double ask(struct monitor *monitor, const char *request)
{
    double start_ms = bench_now_ms();
    bool open = send(fileno(monitor->replies), request, strlen(request), MSG_NOSIGNAL) > 0;
    while (open && fgets(monitor->reply, sizeof monitor->reply, monitor->replies) != NULL &&
           strstr(monitor->reply, "{\"error\"") == NULL) {
        if (strstr(monitor->reply, "{\"return\"") != NULL) {
            return bench_now_ms() - start_ms;
        }
    }
    struct process_result result = process_finish(&monitor->qemu, SIGKILL);
    bench_fail("QEMU did not do %s: %s%s", request, monitor->reply, buffer_text(&result.err));
}

static double command(struct monitor *monitor, const char *line)
{
    char request[LINE_BYTES];
    snprintf(request, sizeof request,
             "{\"execute\": \"human-monitor-command\", \"arguments\": {\"command-line\": \"%s\"}}",
             line);
    return ask(monitor, request);
}

/* For a command that prints only what goes wrong. */
static double silent_command(struct monitor *monitor, const char *line)
{
    double ms = command(monitor, line);
    if (strstr(monitor->reply, "\"return\": \"\"") == NULL) {
        bench_fail("QEMU's answer to %s is %s", line, monitor->reply);
    }
    return ms;
}

/* The drive is there to hold the snapshot, in a temporary file that is never synced. */
static void start_qemu(struct monitor *monitor, const char *image_path)
{
    int ends[2];
    struct timeval patience = {.tv_sec = PATIENCE_S};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        fcntl(ends[1], F_SETFD, 0) != 0 ||
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        (monitor->replies = fdopen(ends[0], "r")) == NULL) {
        bench_fail("cannot make a socket for QEMU's monitor: %s", strerror(errno));
    }
    char socket[64];
    snprintf(socket, sizeof socket, "socket,id=monitor,fd=%d", ends[1]);
    monitor->qemu = qemu_start(qemu_machine(WORKLOAD_BOARD), image_path,
                               ARGUMENTS("-S", "-chardev", socket, "-mon", "monitor,mode=control",
                                         "-drive", "if=none,driver=null-co,snapshot=on"),
                               NULL);
    close(ends[1]);
    ask(monitor, "{\"execute\": \"qmp_capabilities\"}");
}

static void stop_qemu(struct monitor *monitor)
{
    struct process_result result = process_finish(&monitor->qemu, SIGKILL);
    process_result_free(&result);
    fclose(monitor->replies);
}

static bool variables_are(struct monitor *monitor, const char *shown)
{
    command(monitor, SHOW_VARIABLES);
    return strcmp(monitor->reply, shown) == 0;
}

static void run_until_changed(struct monitor *monitor, const char *shown)
{
    double start_ms = bench_now_ms();
    silent_command(monitor, "cont");
    while (variables_are(monitor, shown)) {
        if (bench_now_ms() - start_ms > PATIENCE_S * 1e3) {
            bench_fail("the firmware changes no variable on QEMU");
        }
    }
    silent_command(monitor, "stop");
}

static void change_and_note(struct monitor *monitor, char shown[LINE_BYTES])
{
    command(monitor, SHOW_VARIABLES);
    memcpy(shown, monitor->reply, LINE_BYTES);
    run_until_changed(monitor, shown);
    command(monitor, SHOW_VARIABLES);
    memcpy(shown, monitor->reply, LINE_BYTES);
}

/* The best loadvm, less the best command that does nothing. */
static double time_loadvm(unsigned count)
{
    struct variant image = bench_make_variant(IMAGE, settings_for(UINT32_MAX));
    struct monitor monitor = {.replies = NULL};
    start_qemu(&monitor, image.path);
    char saved[LINE_BYTES];
    change_and_note(&monitor, saved);
    silent_command(&monitor, "savevm start");
    double load_ms = NAN;
    double idle_ms = NAN;
    for (unsigned i = 0; i < count; i++) {
        run_until_changed(&monitor, saved);
        idle_ms = fmin(idle_ms, silent_command(&monitor, "stop"));
        load_ms = fmin(load_ms, silent_command(&monitor, "loadvm start"));
        if (!variables_are(&monitor, saved)) {
            bench_fail("after loadvm QEMU has %s, and not %s", monitor.reply, saved);
        }
    }
    stop_qemu(&monitor);
    bench_free_variant(&image);
    return load_ms - idle_ms;
}

static double time_attempt(const struct bench *bench, struct mcufarm_id *image, uint64_t count)
{
    char *images[] = {image->text};
    Mcufarm__V1__Start start = bench_start(bench, images);
    start.after_at = "dirty_state";
    Mcufarm__V1__SeedSweep seeds = MCUFARM__V1__SEED_SWEEP__INIT;
    Mcufarm__V1__Sweep sweep = MCUFARM__V1__SWEEP__INIT;
    sweep.count = count;
    sweep.varies_case = MCUFARM__V1__SWEEP__VARIES_SEED;
    sweep.seed = &seeds;
    Mcufarm__V1__AttemptsRequest attempts = MCUFARM__V1__ATTEMPTS_REQUEST__INIT;
    attempts.start = &start;
    attempts.n_sweeps = 1;
    attempts.sweeps = (Mcufarm__V1__Sweep *[]){&sweep};
    attempts.stream = "none";
    attempts.max_workers = 1;

    double start_ms = bench_now_ms();
    Mcufarm__V1__Response *reply = bench_attempt(bench, &attempts, count, NULL, NULL);
    double ms = bench_now_ms() - start_ms;
    if (strcmp(reply->attempts->outcomes[0]->result->stop->reason, "exited") != 0) {
        bench_fail("the attempts did not exit: %s", reply->attempts->message);
    }
    mcufarm_message_free(reply);
    return ms / (double)count;
}

void bench_rewind(const struct bench *bench)
{
    struct mcufarm_id image = bench_upload_variant(bench, IMAGE, settings_for(1));
    double qemu_ms = NAN;
    double farm_ms = NAN;
    for (unsigned repeat = 0; repeat < bench->repeats; repeat++) {
        qemu_ms = fmin(qemu_ms, time_loadvm(bench->quick ? 1 : LOADS_A_REPEAT));
        farm_ms =
            fmin(farm_ms, time_attempt(bench, &image, bench->quick ? QUICK_ATTEMPTS : ATTEMPTS));
    }
    report_heading(
        ARGUMENTS("QEMU's `loadvm`, in µs", "A whole attempt with its rewind", "QEMU/farm"));
    report_number(qemu_ms * 1e3);
    report_number(farm_ms * 1e3);
    report_number(qemu_ms / farm_ms);
    report_end_row();
    bench_note_speed("rewind, against loadvm", qemu_ms / farm_ms, TARGET);
}
