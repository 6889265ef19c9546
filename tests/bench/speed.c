/* How long programs take on the host, on QEMU and on the farm, once start-up is taken off. */
#include "tests/bench/bench.h"

#include "tests/bench/report.h"
#include "tests/bench/workload.h"
#include "tests/support/qemu.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum side {
    HOST,
    QEMU,
    FARM,
    WITH_MPU,
    WITH_LINES,
    WITH_EDGES,
    INTERPRETER,
    SIDE_COUNT,
};

static const char *const places[SIDE_COUNT] = {
    [HOST] = "the host",
    [QEMU] = "QEMU",
    [FARM] = "mcufarm",
    [WITH_MPU] = "mcufarm with the MPU",
    [WITH_LINES] = "mcufarm with line coverage",
    [WITH_EDGES] = "mcufarm with edge coverage",
    [INTERPRETER] = "mcufarm's interpreter",
};

/* The ratios of a row, each the time of one side over that of another. */
enum ratio {
    FARM_OVER_HOST,
    QEMU_OVER_FARM,
    MPU_SHARE,
    LINES_SHARE,
    EDGES_SHARE,
    INTERPRETER_OVER_QEMU,
    RATIO_COUNT,
};

static const struct {
    enum side over;
    enum side under;
    void (*print)(double value);
} ratios[RATIO_COUNT] = {
    [FARM_OVER_HOST] = {FARM, HOST, report_number},
    [QEMU_OVER_FARM] = {QEMU, FARM, report_number},
    [MPU_SHARE] = {FARM, WITH_MPU, report_percent},
    [LINES_SHARE] = {FARM, WITH_LINES, report_percent},
    [EDGES_SHARE] = {FARM, WITH_EDGES, report_percent},
    [INTERPRETER_OVER_QEMU] = {INTERPRETER, QEMU, report_number},
};

enum {
    INTERPRETER_PASSES = 2, /* it takes as long as all the others together */
    TARGET_MEAN = 3,
    TARGET_PERCENT = 70,
    TARGET_INTERPRETER = 5,
};

static const double target_each = 1.5;
/* A time below this, start-up aside, is too near the noise to divide by. */
static const double least_ms = 1.0;

struct program {
    const char *name;
    const struct workload *workload; /* ours; else NULL */
    const char *host_program;        /* or NULL */
    char path[PATH_MAX];
    struct mcufarm_id image;
    struct mcufarm_id mpu_image; /* empty for an ELF without settings */
    struct mcufarm_id trying;    /* a session; empty until the first try */
    double best_ms[SIDE_COUNT];  /* NAN while there is none */
    bool consoles_differ;
};

static uint32_t rounds_of(const struct bench *bench, const struct workload *workload)
{
    return bench->quick ? 1 : workload->rounds;
}

/* A try gives no console, so a workload is told its checksum, and exits with 1 for another. */
static void prepare(const struct bench *bench, struct program *program, const char *path)
{
    snprintf(program->path, sizeof program->path, "%s", path);
    for (int side = 0; side < SIDE_COUNT; side++) {
        program->best_ms[side] = NAN;
    }
    if (!bench_has_settings(path)) {
        program->image = bench_upload(bench, path);
        return;
    }
    struct settings settings = {.use_mpu = true};
    if (program->workload != NULL) {
        settings.count = rounds_of(bench, program->workload);
        settings.checksum = program->workload->run(settings.count);
    }
    program->mpu_image = bench_upload_variant(bench, path, settings);
    settings.use_mpu = false;
    struct variant plain = bench_make_variant(path, settings); /* it stays open for QEMU */
    snprintf(program->path, sizeof program->path, "%s", plain.path);
    program->image = bench_upload(bench, plain.path);
}

static unsigned list_workloads(const struct bench *bench, struct program *programs)
{
    unsigned count = 0;
    for (const struct workload *const *each = workloads; *each != NULL; each++) {
        const struct workload *workload = *each;
        if (bench->only == NULL || strcmp(bench->only, workload->name) == 0) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, FIRMWARE("bench_%s"), workload->name);
            programs[count] = (struct program){workload->name, .workload = workload};
            prepare(bench, &programs[count++], path);
        }
    }
    return count;
}

static unsigned list_given(const struct bench *bench, struct program *programs)
{
    for (unsigned i = 0; i < bench->given_count; i++) {
        const struct given_image *given = &bench->given[i];
        programs[i] = (struct program){basename(given->path), .host_program = given->host_program};
        prepare(bench, &programs[i], given->path);
    }
    return bench->given_count;
}

static struct timed_run run_on_host(const struct bench *bench, const struct program *program)
{
    if (program->host_program != NULL) {
        return bench_run_program(ARGUMENTS(program->host_program));
    }
    struct timed_run run = {.ms = NAN};
    if (program->workload != NULL) {
        double start_ms = bench_now_ms();
        uint32_t checksum = program->workload->run(rounds_of(bench, program->workload));
        run.ms = bench_now_ms() - start_ms;
        char line[sizeof "01234567\n"];
        snprintf(line, sizeof line, "%08" PRIx32 "\n", checksum);
        buffer_append(&run.console, line, strlen(line));
    }
    return run;
}

/* A session's first try runs the firmware several times to learn its habits, and is not timed. */
static struct timed_run run_with_edges(const struct bench *bench, struct program *program)
{
    if (program->trying.text[0] == '\0') {
        program->trying = bench_create(bench, bench->board, &program->image);
        bench_try_on_farm(bench, &program->trying, program->name);
    }
    return bench_try_on_farm(bench, &program->trying, program->name);
}

/* What is left out takes a time of NAN. */
static struct timed_run run_on(const struct bench *bench, struct program *program, enum side side,
                               unsigned pass)
{
    const struct timed_run left_out = {.ms = NAN};
    struct bench interpreting = *bench;
    interpreting.engine = "interpreter";
    switch (side) {
    case HOST:
        return run_on_host(bench, program);
    case QEMU:
        return bench_run_on_qemu(qemu_machine(bench->board), program->path, NULL);
    case WITH_MPU:
        return program->mpu_image.text[0] != '\0'
                   ? bench_run_on_farm(bench, &program->mpu_image, program->name, false)
                   : left_out;
    case WITH_EDGES:
        return run_with_edges(bench, program);
    case INTERPRETER:
        return pass < INTERPRETER_PASSES
                   ? bench_run_on_farm(&interpreting, &program->image, program->name, false)
                   : left_out;
    default:
        return bench_run_on_farm(bench, &program->image, program->name, side == WITH_LINES);
    }
}

static void check(struct program *program, const struct timed_run *runs, enum side side)
{
    const struct timed_run *run = &runs[side];
    const char *console = buffer_text(&run->console);
    if (run->exit_code != 0) {
        bench_fail("%s exited with %d on %s\n%s", program->name, run->exit_code, places[side],
                   console);
    }
    if (side > WITH_MPU && run->instructions != runs[FARM].instructions) {
        bench_fail("%s took %" PRIu64 " instructions on %s, and otherwise %" PRIu64, program->name,
                   run->instructions, places[side], runs[FARM].instructions);
    }
    const char *expected = buffer_text(&runs[program->workload != NULL ? HOST : QEMU].console);
    if (side == HOST || side == WITH_EDGES || strcmp(console, expected) == 0) {
        return;
    }
    if (program->workload != NULL) {
        bench_fail("%s printed\n%son %s, where the host's build gives\n%s", program->name, console,
                   places[side], expected);
    }
    /* Other people's programs often print how long they took. */
    program->consoles_differ = true;
}

static void measure(const struct bench *bench, struct program *program, unsigned pass)
{
    struct timed_run runs[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        runs[side] = run_on(bench, program, side, pass);
        if (!isnan(runs[side].ms)) {
            check(program, runs, side);
        }
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        program->best_ms[side] = fmin(program->best_ms[side], runs[side].ms);
        buffer_free(&runs[side].console);
    }
}

static double net_ms(const struct program *program, const struct program *empty, enum side side)
{
    if (side == HOST && program->host_program == NULL) {
        return program->best_ms[side] >= least_ms ? program->best_ms[side] : NAN;
    }
    double ms = program->best_ms[side] - empty->best_ms[side == WITH_MPU ? FARM : side];
    return ms >= least_ms ? ms : NAN;
}

static double ratio_of(const struct program *program, const struct program *empty, enum ratio ratio)
{
    return net_ms(program, empty, ratios[ratio].over) / net_ms(program, empty, ratios[ratio].under);
}

static void print_row(const struct program *program, const struct program *empty)
{
    report_text("`%s`%s", program->name,
                program->consoles_differ ? " (QEMU's console differs)" : "");
    for (enum side side = HOST; side <= FARM; side++) {
        report_number(net_ms(program, empty, side));
    }
    for (enum ratio ratio = 0; ratio < RATIO_COUNT; ratio++) {
        ratios[ratio].print(ratio_of(program, empty, ratio));
    }
    report_end_row();
}

static double mean_of(const struct program *programs, unsigned count, const struct program *empty,
                      enum ratio ratio)
{
    double logarithms = 0;
    for (unsigned i = 0; i < count; i++) {
        logarithms += log(ratio_of(&programs[i], empty, ratio));
    }
    return exp(logarithms / count);
}

static void print_table(const struct program *programs, unsigned count, const struct program *empty)
{
    report_heading(ARGUMENTS("Workload", "Host ms", "QEMU ms", "Farm ms", "Farm/host", "QEMU/farm",
                             "With MPU", "With lines", "With edges", "Interpreter/QEMU"));
    double slowest = NAN;
    for (unsigned i = 0; i < count; i++) {
        print_row(&programs[i], empty);
        slowest = fmin(slowest, ratio_of(&programs[i], empty, QEMU_OVER_FARM));
    }
    double means[RATIO_COUNT];
    report_text("geometric mean | | |");
    for (enum ratio ratio = 0; ratio < RATIO_COUNT; ratio++) {
        means[ratio] = mean_of(programs, count, empty, ratio);
        ratios[ratio].print(means[ratio]);
    }
    report_end_row();

    bench_note_speed("compute, geometric mean", means[QEMU_OVER_FARM], TARGET_MEAN);
    bench_note_speed("compute, worst workload", slowest, target_each);
    report_at_least("compute with the MPU: % of that speed", means[MPU_SHARE] * 100,
                    TARGET_PERCENT);
    report_at_least("compute with line coverage: % of that speed", means[LINES_SHARE] * 100,
                    TARGET_PERCENT);
    report_at_least("compute with edge coverage: % of that speed", means[EDGES_SHARE] * 100,
                    TARGET_PERCENT);
    report_at_most("compute in the interpreter: times QEMU's time", means[INTERPRETER_OVER_QEMU],
                   TARGET_INTERPRETER);
}

void bench_speed(const struct bench *bench)
{
    static struct program programs[BENCH_MAX_GIVEN];
    unsigned count =
        bench->given_count != 0 ? list_given(bench, programs) : list_workloads(bench, programs);
    struct program empty = {"the empty program", .host_program = "true"};
    prepare(bench, &empty, bench_empty_image(bench));

    /* Whole passes, so that a busy spell on the host does not take all of one program's tries. */
    for (unsigned pass = 0; pass < bench->repeats; pass++) {
        measure(bench, &empty, 0);
        for (unsigned i = 0; i < count; i++) {
            measure(bench, &programs[i], pass);
        }
    }
    bench_close(bench, &empty.trying);
    for (unsigned i = 0; i < count; i++) {
        bench_close(bench, &programs[i].trying);
    }
    print_table(programs, count, &empty);
    if (bench->given_count == 0) {
        printf("\nAll %u checksums are those of the host's build.\n", count);
    }
}
