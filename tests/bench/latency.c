/* How long a client waits to run, create, snapshot, restore and fork, beside QEMU's start-up. */
#include "tests/bench/bench.h"

#include "tests/bench/report.h"
#include "tests/support/qemu.h"
#include "tests/support/test.h"
#include "tests/system/server/processes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SAMPLES_A_REPEAT = 3,
    STANDING_SESSIONS = 2, /* MicroPython and the shell */
    CHILDREN = 100,
    QUICK_CHILDREN = 3,
    TARGET_RUN = 3,
    TARGET_FORK = 50,
};

enum operation {
    QEMU_START,
    WHOLE_RUN,
    FARM_START,
    CREATE_ELF,
    CREATE_HEX,
    SNAPSHOT,
    RESTORE,
    FORK,
    FORK_MANY,
    FORK_MANY_SHELLS,
    OPERATION_COUNT,
};

static const char *const operation_names[OPERATION_COUNT] = {
    [QEMU_START] = "QEMU: a hello program, from start to exit",
    [WHOLE_RUN] = "`mcufarm run` of the same",
    [FARM_START] = "create and run the same, to its exit",
    [CREATE_ELF] = "create from an ELF",
    [CREATE_HEX] = "create from the MicroPython HEX",
    [SNAPSHOT] = "snapshot MicroPython",
    [RESTORE] = "restore MicroPython",
    [FORK] = "fork MicroPython",
    [FORK_MANY] = "fork MicroPython 100 times at once, per child",
    [FORK_MANY_SHELLS] = "fork the shell 100 times at once, per child",
};

struct subjects {
    struct mcufarm_id hello_image;
    struct mcufarm_id elf_image;
    struct mcufarm_id hex_image;
    struct mcufarm_id python; /* a session at its prompt */
    struct mcufarm_id shell;  /* likewise */
};

static void converse(const struct bench *bench, const struct mcufarm_id *session, const char *line,
                     const char *expected)
{
    bench_converse(bench, session, line, ">>> ", expected);
}

static double time_create(const struct bench *bench, const char *board,
                          const struct mcufarm_id *image)
{
    double start_ms = bench_now_ms();
    struct mcufarm_id session = bench_create(bench, board, image);
    double ms = bench_now_ms() - start_ms;
    bench_close(bench, &session);
    return ms;
}

static double time_of(struct timed_run run)
{
    if (run.exit_code != 0 || strcmp(buffer_text(&run.console), "Hello\n") != 0) {
        bench_fail("the hello program printed \"%s\", and exited with %d",
                   buffer_text(&run.console), run.exit_code);
    }
    buffer_free(&run.console);
    return run.ms;
}

static void delete_snapshot(const struct bench *bench, struct mcufarm_id *snapshot)
{
    Mcufarm__V1__DeleteSnapshotRequest deletion = MCUFARM__V1__DELETE_SNAPSHOT_REQUEST__INIT;
    deletion.snapshot = snapshot->text;
    Mcufarm__V1__Request request = MCUFARM__V1__REQUEST__INIT;
    request.verb_case = MCUFARM__V1__REQUEST__VERB_DELETE_SNAPSHOT;
    request.delete_snapshot = &deletion;
    bench_check(bench, mcufarm_call(bench->farm, &request, NULL, NULL, NULL), "delete a snapshot");
}

/* The session runs before each operation, so that each has changed state to deal with. */
static void time_state_operations(const struct bench *bench, const struct mcufarm_id *python,
                                  double *ms)
{
    converse(bench, python, "x = 6\r", ">>> ");
    struct mcufarm_id snapshot;
    double start_ms = bench_now_ms();
    bench_check(bench, mcufarm_snapshot(bench->farm, python->text, &snapshot), "take a snapshot");
    ms[SNAPSHOT] = bench_now_ms() - start_ms;

    converse(bench, python, "x = 0\r", ">>> ");
    start_ms = bench_now_ms();
    bench_check(bench, mcufarm_restore(bench->farm, python->text, snapshot.text), "restore");
    ms[RESTORE] = bench_now_ms() - start_ms;

    converse(bench, python, "x += 1\r", ">>> ");
    struct mcufarm_id fork;
    start_ms = bench_now_ms();
    bench_check(bench, mcufarm_fork(bench->farm, python->text, 1, &fork), "fork");
    ms[FORK] = bench_now_ms() - start_ms;

    converse(bench, &fork, "x * x\r", "49");
    bench_close(bench, &fork);
    delete_snapshot(bench, &snapshot);
}

/* Workers that are still ending would slow whatever is timed next. */
static void await_workers(unsigned count)
{
    struct children own = children_of(getpid());
    if (own.count != 1) {
        bench_fail("the benchmark has %zu children, and should have only its broker", own.count);
    }
    family_await(own.list[0].pid, count);
    free(own.list);
}

/* Every child is given the line, and must give the answer. */
static double time_many_forks(const struct bench *bench, const struct mcufarm_id *parent,
                              const char *line, const char *prompt, const char *answer)
{
    struct mcufarm_id children[CHILDREN];
    unsigned count = bench->quick ? QUICK_CHILDREN : CHILDREN;
    double start_ms = bench_now_ms();
    bench_check(bench, mcufarm_fork(bench->farm, parent->text, count, children), "fork");
    double ms = bench_now_ms() - start_ms;
    for (unsigned i = 0; i < count; i++) {
        bench_converse(bench, &children[i], line, prompt, answer);
        bench_close(bench, &children[i]);
    }
    await_workers(STANDING_SESSIONS);
    return ms / count;
}

static void time_operations(const struct bench *bench, const struct subjects *subjects, double *ms)
{
    const char *hello = FIRMWARE("bench_hello");
    const char *mcufarm = PROGRAM("mcufarm");
    struct bench on_chip = *bench;
    on_chip.board = WORKLOAD_BOARD;
    ms[QEMU_START] = time_of(bench_run_on_qemu(qemu_machine(WORKLOAD_BOARD), hello, NULL));
    ms[WHOLE_RUN] =
        time_of(bench_run_program(ARGUMENTS(mcufarm, "run", hello, "--board", WORKLOAD_BOARD)));
    ms[FARM_START] = time_of(bench_run_on_farm(&on_chip, &subjects->hello_image, hello, false));
    ms[CREATE_ELF] = time_create(bench, bench->board, &subjects->elf_image);
    ms[CREATE_HEX] = time_create(bench, "microbit", &subjects->hex_image);
    time_state_operations(bench, &subjects->python, ms);
    ms[FORK_MANY] = time_many_forks(bench, &subjects->python, "x * x\r", ">>> ", "49");
    ms[FORK_MANY_SHELLS] = time_many_forks(bench, &subjects->shell, "add 1\r", "> ", "total 43");
}

static void print_table(const struct spread *spreads)
{
    double qemu_ms = spreads[QEMU_START].median_ms;
    report_heading(ARGUMENTS("Operation", "Best ms", "Median ms", "QEMU/this"));
    for (int operation = 0; operation < OPERATION_COUNT; operation++) {
        report_text("%s", operation_names[operation]);
        report_number(spreads[operation].best_ms);
        report_number(spreads[operation].median_ms);
        report_number(qemu_ms / spreads[operation].median_ms);
        report_end_row();
    }
    double fork_ms = fmax(spreads[FORK_MANY].median_ms, spreads[FORK_MANY_SHELLS].median_ms);
    bench_note_speed("whole run of a hello program", qemu_ms / spreads[WHOLE_RUN].median_ms,
                     TARGET_RUN);
    bench_note_speed("fork per child, against start-up", qemu_ms / fork_ms, TARGET_FORK);
}

void bench_latency(const struct bench *bench)
{
    const char *elf = bench->given_count != 0 ? bench->given[0].path : FIRMWARE("bench_memory");
    struct mcufarm_id shell_image = bench_upload(bench, FIRMWARE("bench_shell"));
    struct subjects subjects = {
        .hello_image = bench_upload(bench, FIRMWARE("bench_hello")),
        .elf_image = bench_upload(bench, elf),
        .hex_image = bench_upload(bench, MICROPYTHON_HEX),
        .shell = bench_create_shell(bench, &shell_image),
    };
    subjects.python = bench_create(bench, "microbit", &subjects.hex_image);
    converse(bench, &subjects.python, NULL, ">>> ");

    static double samples[OPERATION_COUNT][BENCH_MAX_REPEATS * SAMPLES_A_REPEAT];
    unsigned count = bench->repeats * (bench->quick ? 1 : SAMPLES_A_REPEAT);
    for (unsigned sample = 0; sample < count; sample++) {
        double ms[OPERATION_COUNT];
        time_operations(bench, &subjects, ms);
        for (int operation = 0; operation < OPERATION_COUNT; operation++) {
            samples[operation][sample] = ms[operation];
        }
    }
    bench_close(bench, &subjects.python);
    bench_close(bench, &subjects.shell);

    struct spread spreads[OPERATION_COUNT];
    for (int operation = 0; operation < OPERATION_COUNT; operation++) {
        spreads[operation] = bench_spread(samples[operation], count);
    }
    print_table(spreads);
}
