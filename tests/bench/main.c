/* The benchmark's command line. */
#include "tests/bench/bench.h"

#include "tests/bench/report.h"
#include "tests/bench/workload.h"
#include "tests/support/test.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STATUS_USAGE = 2,
    DEFAULT_REPEATS = 5,
    DEFAULT_SESSIONS = 10000,
    DEFAULT_CYCLES = 100000,
    QUICK_SESSIONS = 6,
    QUICK_CYCLES = 20,
    MIN_COUNT = 10, /* of sessions or cycles */
    MAX_COUNT = 10000000,
    OPERAND = 1, /* what getopt gives for an argument that is no option */
};

/* What is measured when no table is named. */
enum group {
    BY_DEFAULT,
    WITH_FARM,
};

static const struct table {
    const char *name;
    void (*measure)(const struct bench *bench);
    enum group group;
    bool takes_elfs;
} tables[] = {
    {"speed", bench_speed, BY_DEFAULT, true},        {"events", bench_events, BY_DEFAULT, false},
    {"latency", bench_latency, BY_DEFAULT, true},    {"rewind", bench_rewind, BY_DEFAULT, false},
    {"attempts", bench_attempts, BY_DEFAULT, false}, {"fuzz", bench_fuzz, BY_DEFAULT, false},
    {"density", bench_density, WITH_FARM, true},     {"fairness", bench_fairness, WITH_FARM, true},
    {"churn", bench_churn, WITH_FARM, true},         {.name = NULL},
};

struct plan {
    enum group group;
    const struct table *only; /* or NULL */
    const char *chart_path;   /* or NULL */
};

static const char help[] =
    "Usage: tests/bench/run [OPTION...] [ELF [--host PROGRAM]]...\n"
    "\n"
    "Measures mcufarm, through a broker and its workers, beside qemu-system-arm and the host.\n"
    "It prints tables in Markdown, and then says which targets are met. Given ELFs take the place\n"
    "of the built-in workloads, and must exit with 0 through semihosting.\n"
    "\n"
    "  --host PROGRAM     the host's own build of the ELF before it\n"
    "  --board BOARD      that the ELFs are for: stm32f4_discovery (the default), nrf52840_dk or\n"
    "                     microbit\n"
    "  --lenient          for ELFs that use peripherals without clocking them, as QEMU allows\n"
    "  --engine ENGINE    jit (the default, where there is one) or interpreter\n"
    "  --workload NAME    only this one of the built-in workloads\n"
    "  --farm             instead, the tables of a shared server: density, fairness and churn\n"
    "  --only TABLE       only one: speed, events, latency, rewind, attempts or fuzz, or one of\n"
    "                     those of --farm\n"
    "  --chart FILE       also draw the speeds beside QEMU's, as SVG\n"
    "  --sessions N       that density keeps alive at once, by default 10000; given ELFs are\n"
    "                     weighed too, and need not exit\n"
    "  --cycles N         of churn, by default 100000\n"
    "  --repeat N         how often to try everything: 1 to 100, by default 5\n"
    "  --quick            everything at its smallest: checks the results, and times little\n"
    "\n"
    "Exits with 1 for a wrong result or a failed run, and with 2 for bad usage.\n";

static __attribute__((format(printf, 1, 2))) _Noreturn void refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("tests/bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("; see --help\n", stderr);
    va_end(arguments);
    exit(STATUS_USAGE);
}

static void print_help(void)
{
    printf("%s\nWorkloads:", help);
    for (const struct workload *const *each = workloads; *each != NULL; each++) {
        printf(" %s", (*each)->name);
    }
    putchar('\n');
}

static const char *one_of(const char *option, const char *value, const char *const *choices)
{
    for (; *choices != NULL; choices++) {
        if (strcmp(*choices, value) == 0) {
            return value;
        }
    }
    refuse("%s cannot be '%s'", option, value);
}

static const char *workload_name(const char *name)
{
    for (const struct workload *const *each = workloads; *each != NULL; each++) {
        if (strcmp((*each)->name, name) == 0) {
            return name;
        }
    }
    refuse("there is no workload '%s'", name);
}

static const struct table *table_named(const char *name)
{
    for (const struct table *table = tables; table->name != NULL; table++) {
        if (strcmp(table->name, name) == 0) {
            return table;
        }
    }
    refuse("there is no table '%s'", name);
}

static unsigned count_of(const char *option, const char *text, unsigned least, unsigned most)
{
    uint64_t count = 0;
    if (!test_parse_number(text, &count) || count < least || count > most) {
        refuse("%s takes a number from %u to %u, not '%s'", option, least, most, text);
    }
    return (unsigned)count;
}

static void add_image(struct bench *bench, const char *path)
{
    if (bench->given_count == BENCH_MAX_GIVEN) {
        refuse("at most %d ELFs can be given", BENCH_MAX_GIVEN);
    }
    if (access(path, R_OK) != 0) {
        refuse("cannot read %s: %s", path, strerror(errno));
    }
    bench->given[bench->given_count++].path = path;
}

static void add_host_program(struct bench *bench, const char *path)
{
    if (bench->given_count == 0) {
        refuse("--host must follow an ELF");
    }
    char *absolute = realpath(path, NULL);
    if (absolute == NULL || access(absolute, X_OK) != 0) {
        refuse("cannot execute %s: %s", path, strerror(errno));
    }
    bench->given[bench->given_count - 1].host_program = absolute;
}

static struct plan parse_arguments(struct bench *bench, int count, char **arguments)
{
    static const struct option options[] = {
        {"board", required_argument, NULL, 'b'},  {"chart", required_argument, NULL, 'C'},
        {"engine", required_argument, NULL, 'e'}, {"help", no_argument, NULL, 'h'},
        {"host", required_argument, NULL, 'H'},   {"lenient", no_argument, NULL, 'l'},
        {"only", required_argument, NULL, 'o'},   {"quick", no_argument, NULL, 'q'},
        {"repeat", required_argument, NULL, 'r'}, {"workload", required_argument, NULL, 'w'},
        {"farm", no_argument, NULL, 'f'},         {"sessions", required_argument, NULL, 's'},
        {"cycles", required_argument, NULL, 'c'}, {NULL, 0, NULL, 0},
    };
    struct plan plan = {.group = BY_DEFAULT};
    int option = 0;
    while ((option = getopt_long(count, arguments, "-h", options, NULL)) != -1) {
        switch (option) {
        case OPERAND:
            add_image(bench, optarg);
            break;
        case 'H':
            add_host_program(bench, optarg);
            break;
        case 'b':
            bench->board =
                one_of("--board", optarg, ARGUMENTS(WORKLOAD_BOARD, "nrf52840_dk", "microbit"));
            break;
        case 'e':
            bench->engine = one_of("--engine", optarg, ARGUMENTS("jit", "interpreter"));
            break;
        case 'l':
            bench->lenient = true;
            break;
        case 'o':
            plan.only = table_named(optarg);
            break;
        case 'C':
            plan.chart_path = optarg;
            break;
        case 'f':
            plan.group = WITH_FARM;
            break;
        case 's':
            bench->sessions = count_of("--sessions", optarg, MIN_COUNT, MAX_COUNT);
            break;
        case 'c':
            bench->cycles = count_of("--cycles", optarg, MIN_COUNT, MAX_COUNT);
            break;
        case 'q':
            bench->quick = true;
            break;
        case 'r':
            bench->repeats = count_of("--repeat", optarg, 1, BENCH_MAX_REPEATS);
            break;
        case 'w':
            bench->only = workload_name(optarg);
            break;
        case 'h':
            print_help();
            exit(0);
        default:
            refuse("bad usage");
        }
    }
    for (; optind < count; optind++) {
        add_image(bench, arguments[optind]);
    }
    if (bench->given_count == 0 && strcmp(bench->board, WORKLOAD_BOARD) != 0) {
        refuse("the built-in workloads are for %s; --board goes with an ELF", WORKLOAD_BOARD);
    }
    if (bench->given_count != 0 && bench->only != NULL) {
        refuse("give either --workload or ELFs");
    }
    if (bench->sessions == 0) {
        bench->sessions = bench->quick ? QUICK_SESSIONS : DEFAULT_SESSIONS;
    }
    if (bench->cycles == 0) {
        bench->cycles = bench->quick ? QUICK_CYCLES : DEFAULT_CYCLES;
    }
    if (plan.only != NULL) {
        plan.group = plan.only->group;
    }
    return plan;
}

static void print_heading(const struct bench *bench)
{
    struct process_result qemu = process_run(ARGUMENTS("qemu-system-arm", "--version"), NULL);
    if (qemu.status != 0) {
        bench_fail("%s", buffer_text(&qemu.err));
    }
    const char *version = buffer_text(&qemu.out);
    printf("mcufarm %s, %s engine, %s; %.*s\n", mcufarm_version(),
           *bench->engine != '\0' ? bench->engine : "default", bench->board,
           (int)strcspn(version, "\n"), version);
    process_result_free(&qemu);
}

static bool is_wanted(const struct bench *bench, const struct plan *plan, const struct table *table)
{
    if (plan->only != NULL) {
        return table == plan->only;
    }
    return table->group == plan->group && (table->takes_elfs || bench->given_count == 0);
}

static void start_broker(struct bench *bench)
{
    bench->farm = mcufarm_new();
    if (bench->farm == NULL) {
        bench_fail("out of memory");
    }
    bench_check(bench, mcufarm_start_private(bench->farm, PROGRAM("mcufarm-broker")),
                "start a broker");
}

int main(int count, char **arguments)
{
    static struct bench bench = {.board = WORKLOAD_BOARD, .engine = "", .repeats = DEFAULT_REPEATS};
    struct plan plan = parse_arguments(&bench, count, arguments);
    setvbuf(stdout, NULL, _IOLBF, 0);
    unsetenv("MCUFARM_URL"); /* `mcufarm run` is to start its own broker */
    if (plan.group == WITH_FARM) {
        printf("mcufarm %s on %ld cores\n", mcufarm_version(), sysconf(_SC_NPROCESSORS_ONLN));
    } else {
        start_broker(&bench);
        print_heading(&bench);
    }
    for (const struct table *table = tables; table->name != NULL; table++) {
        if (is_wanted(&bench, &plan, table)) {
            putchar('\n');
            table->measure(&bench);
        }
    }
    mcufarm_free(bench.farm);
    report_print_targets();
    if (plan.chart_path != NULL) {
        chart_write(plan.chart_path);
    }
    return 0;
}
