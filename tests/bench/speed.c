/* How long programs take on the host, on QEMU and on the farm, once start-up is taken off. */
#include "tests/bench/bench.h"

#include "tests/bench/workload.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum side {
    HOST,
    QEMU,
    FARM,
    SIDE_COUNT,
};

/* A time below this, start-up aside, is too near the noise to divide by. */
static const double least_ms = 1.0;

struct program {
    const char *name;
    const char *kind;
    const struct workload *workload; /* ours; else NULL */
    const char *host_program;        /* or NULL */
    char path[PATH_MAX];
    struct mcufarm_id image;
    double best_ms[SIDE_COUNT]; /* NAN while there is none */
    uint64_t instructions;
    bool consoles_differ;
};

/* The ratios of a row. */
enum ratio {
    QEMU_OVER_HOST,
    FARM_OVER_HOST,
    QEMU_OVER_FARM,
    RATIO_COUNT,
};

static void prepare(const struct bench *bench, struct program *program, const char *path)
{
    snprintf(program->path, sizeof program->path, "%s", path);
    program->image = bench_upload(bench, path);
    for (int side = 0; side < SIDE_COUNT; side++) {
        program->best_ms[side] = NAN;
    }
}

static unsigned list_workloads(const struct bench *bench, struct program *programs)
{
    unsigned count = 0;
    for (const struct workload *const *each = workloads; *each != NULL; each++) {
        const struct workload *workload = *each;
        if (bench->only == NULL || strcmp(bench->only, workload->name) == 0) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, FIRMWARE("bench_%s%s"), workload->name,
                     bench->quick ? "_quick" : "");
            programs[count] =
                (struct program){workload->name, workload->kind, .workload = workload};
            prepare(bench, &programs[count++], path);
        }
    }
    return count;
}

static unsigned list_given(const struct bench *bench, struct program *programs)
{
    for (unsigned i = 0; i < bench->given_count; i++) {
        const struct given_image *given = &bench->given[i];
        programs[i] =
            (struct program){basename(given->path), "given", .host_program = given->host_program};
        prepare(bench, &programs[i], given->path);
    }
    return bench->given_count;
}

static struct timed_run run_on_host(const struct bench *bench, const struct program *program)
{
    if (program->host_program != NULL) {
        return bench_run_on_host(program->host_program);
    }
    struct timed_run run = {.ms = NAN};
    if (program->workload != NULL) {
        double start_ms = bench_now_ms();
        uint32_t checksum = program->workload->run(bench->quick ? 1 : program->workload->rounds);
        run.ms = bench_now_ms() - start_ms;
        char line[sizeof "01234567\n"];
        snprintf(line, sizeof line, "%08" PRIx32 "\n", checksum);
        buffer_append(&run.console, line, strlen(line));
    }
    return run;
}

static void check(struct program *program, const struct timed_run *runs)
{
    static const char *const places[SIDE_COUNT] = {"the host", "QEMU", "mcufarm"};
    const char *expected = buffer_text(&runs[program->workload != NULL ? HOST : QEMU].console);
    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *console = buffer_text(&runs[side].console);
        if (runs[side].exit_code != 0) {
            bench_fail("%s exited with %d on %s\n%s", program->name, runs[side].exit_code,
                       places[side], console);
        }
        if (side == HOST || strcmp(console, expected) == 0) {
            continue;
        }
        if (program->workload != NULL) {
            bench_fail("%s printed\n%son %s, where the host's build gives\n%s", program->name,
                       console, places[side], expected);
        }
        /* Other people's programs often print how long they took. */
        program->consoles_differ = true;
    }
}

static void measure(const struct bench *bench, struct program *program)
{
    struct timed_run runs[SIDE_COUNT];
    runs[HOST] = run_on_host(bench, program);
    runs[QEMU] = bench_run_on_qemu(bench, program->path);
    runs[FARM] = bench_run_on_farm(bench, &program->image, program->name);
    check(program, runs);
    program->instructions = runs[FARM].instructions;
    for (int side = 0; side < SIDE_COUNT; side++) {
        program->best_ms[side] = fmin(program->best_ms[side], runs[side].ms);
        buffer_free(&runs[side].console);
    }
}

static void print_cell(double value, int decimals)
{
    if (isnan(value)) {
        printf(" %10s", "-");
    } else {
        printf(" %10.*f", decimals, value);
    }
}

static void print_row(const struct program *program, const struct program *empty, double *ratios)
{
    double ms[SIDE_COUNT];
    printf(" %-10s", program->kind);
    for (int side = 0; side < SIDE_COUNT; side++) {
        bool started = side != HOST || program->host_program != NULL;
        ms[side] = program->best_ms[side] - (started ? empty->best_ms[side] : 0);
        if (ms[side] < least_ms) {
            ms[side] = NAN;
        }
        print_cell(ms[side], 1);
    }
    print_cell((double)program->instructions / ms[FARM] / 1e3, 0);
    ratios[QEMU_OVER_HOST] = ms[QEMU] / ms[HOST];
    ratios[FARM_OVER_HOST] = ms[FARM] / ms[HOST];
    ratios[QEMU_OVER_FARM] = ms[QEMU] / ms[FARM];
    for (int ratio = 0; ratio < RATIO_COUNT; ratio++) {
        print_cell(ratios[ratio], 2);
    }
    puts(program->consoles_differ ? "  (QEMU's console differs)" : "");
}

static void print_table(const struct program *programs, unsigned count, const struct program *empty)
{
    static const char mean_label[] = "geometric mean";
    size_t width = strlen(mean_label);
    for (unsigned i = 0; i < count; i++) {
        width = MAX(width, strlen(programs[i].name));
    }
    printf("%-*s %-10s %10s %10s %10s %10s %10s %10s %10s\n", (int)width, "program", "kind",
           "host ms", "QEMU ms", "farm ms", "farm MIPS", "QEMU/host", "farm/host", "QEMU/farm");
    double logarithms[RATIO_COUNT] = {0};
    for (unsigned i = 0; i < count; i++) {
        double ratios[RATIO_COUNT];
        printf("%-*s", (int)width, programs[i].name);
        print_row(&programs[i], empty, ratios);
        for (int ratio = 0; ratio < RATIO_COUNT; ratio++) {
            logarithms[ratio] += log(ratios[ratio]);
        }
    }
    printf("%-*s %10s %10s %10s %10s %10s", (int)width, mean_label, "", "", "", "", "");
    for (int ratio = 0; ratio < RATIO_COUNT; ratio++) {
        print_cell(exp(logarithms[ratio] / count), 2);
    }
    printf("\nStart-up, taken off above: QEMU %.2f ms, farm %.2f ms.\n", empty->best_ms[QEMU],
           empty->best_ms[FARM]);
}

void bench_speed(const struct bench *bench)
{
    static struct program programs[BENCH_MAX_GIVEN];
    unsigned count =
        bench->given_count != 0 ? list_given(bench, programs) : list_workloads(bench, programs);
    struct program empty = {"the empty program", .host_program = "true"};
    prepare(bench, &empty, bench_empty_image(bench));

    /* Whole passes, so that a busy spell on the host does not take all of one program's tries. */
    for (unsigned repeat = 0; repeat < bench->repeats; repeat++) {
        measure(bench, &empty);
        for (unsigned i = 0; i < count; i++) {
            measure(bench, &programs[i]);
        }
    }
    printf("Speed, best of %u:\n", bench->repeats);
    print_table(programs, count, &empty);
    if (bench->given_count == 0) {
        printf("All %u checksums are those of the host's build.\n", count);
    }
}
