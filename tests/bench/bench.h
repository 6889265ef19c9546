/* What the parts of the benchmark share. docs/performance.md describes its method. */
#pragma once

#include "tests/bench/settings.h"
#include "tests/support/process.h"

#include <mcufarm.h>
#include <time.h>

enum {
    BENCH_MAX_GIVEN = 64,
    BENCH_MAX_REPEATS = 100,
};

/* What the built-in firmware is for. */
#define WORKLOAD_BOARD "stm32f4_discovery"

/* An ELF from the command line. */
struct given_image {
    const char *path;
    const char *host_program; /* or NULL */
};

struct bench {
    struct mcufarm *farm;
    const char *board;
    const char *engine; /* "" for the default */
    bool lenient;
    bool quick;
    unsigned repeats;
    const char *only; /* the one workload to run, or NULL */
    struct given_image given[BENCH_MAX_GIVEN];
    unsigned given_count;
    unsigned sessions; /* of the density table */
    unsigned cycles;   /* of the churn table */
};

/* Each measures, and prints its table. */
void bench_speed(const struct bench *bench);
void bench_events(const struct bench *bench);
void bench_latency(const struct bench *bench);
void bench_rewind(const struct bench *bench);
void bench_fuzz(const struct bench *bench);
/* These start servers of their own, and do not use `farm`. */
void bench_attempts(const struct bench *bench);
void bench_density(const struct bench *bench);
void bench_fairness(const struct bench *bench);
void bench_churn(const struct bench *bench);

/* A wrong result or a failed request ends the benchmark with status 1. */
_Noreturn void bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void bench_check(const struct bench *bench, enum mcufarm_status status, const char *action);

/* Notes how many times as fast as QEMU something is, for the targets and the chart. */
void bench_note_speed(const char *name, double times, double target);

double bench_ms_of(struct timespec time);
double bench_now_ms(void);
/* Zeroed. */
void *bench_allocate(size_t count, size_t size);

struct spread {
    double best_ms;
    double median_ms;
    double p99_ms;
    double worst_ms;
};

/* Sorts the times. */
struct spread bench_spread(double *ms, size_t count);

struct mcufarm_id bench_upload(const struct bench *bench, const char *path);
struct mcufarm_id bench_create(const struct bench *bench, const char *board,
                               const struct mcufarm_id *image);
Mcufarm__V1__Response *bench_get(const struct bench *bench, const struct mcufarm_id *session);
void bench_close(const struct bench *bench, const struct mcufarm_id *session);

/* Types a line, if there is one, and runs to the prompt, by when `expected` must have appeared. */
void bench_converse(const struct bench *bench, const struct mcufarm_id *session, const char *line,
                    const char *prompt, const char *expected);

#define SHELL_BOARD "stm32f4_discovery"

/* A session of the example shell, which has booted and answered a command. */
struct mcufarm_id bench_create_shell(const struct bench *bench, const struct mcufarm_id *image);
/* Returns how long the shell took to echo `number`. */
double bench_time_echo(const struct bench *bench, const struct mcufarm_id *session,
                       unsigned number);

/* One run of a program, from nothing to its exit. */
struct timed_run {
    double ms;
    int exit_code;
    uint64_t instructions; /* known to mcufarm alone */
    uint64_t time_ns;      /* likewise */
    struct buffer console;
};

struct timed_run bench_run_on_farm(const struct bench *bench, const struct mcufarm_id *image,
                                   const char *name, bool gather_coverage);
/* As a fuzzer's execution with an empty input, which counts edges and gives no console. */
struct timed_run bench_try_on_farm(const struct bench *bench, const struct mcufarm_id *session,
                                   const char *name);
/* `more` arguments may be NULL. */
struct timed_run bench_run_on_qemu(const char *machine, const char *path, const char *const *more);
struct timed_run bench_run_program(const char *const *arguments);

/* The path of the board's image that exits at once. */
const char *bench_empty_image(const struct bench *bench);

/* From power-on, with one image on WORKLOAD_BOARD. */
Mcufarm__V1__Start bench_start(const struct bench *bench, char **image);
/* Fails unless there are `count` attempts, all of them successes with one outcome. */
Mcufarm__V1__Response *bench_attempt(const struct bench *bench,
                                     Mcufarm__V1__AttemptsRequest *attempts, uint64_t count,
                                     mcufarm_event_handler *on_event, void *context);

/* An ELF with its settings filled in. */
struct variant {
    int descriptor;
    char path[32];
};

bool bench_has_settings(const char *path);
struct variant bench_make_variant(const char *path, struct settings settings);
void bench_free_variant(struct variant *variant);
struct mcufarm_id bench_upload_variant(const struct bench *bench, const char *path,
                                       struct settings settings);
