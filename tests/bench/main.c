/* The benchmark's command line. */
#include "tests/bench/bench.h"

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
    OPERAND = 1, /* what getopt gives for an argument that is no option */
};

static const char workload_board[] = "stm32f4_discovery";

static const char help[] =
    "Usage: tests/bench/run [OPTION...] [ELF [--host PROGRAM]]...\n"
    "\n"
    "Times the built-in workloads, or the given ELFs, through a broker and its workers, on\n"
    "qemu-system-arm without icount, and as built for the host. Then times creating, "
    "snapshotting,\n"
    "restoring and forking a session. An ELF must exit with 0 through semihosting.\n"
    "\n"
    "  --host PROGRAM     the host's own build of the ELF before it\n"
    "  --board BOARD      that the ELFs are for: stm32f4_discovery (the default), nrf52840_dk or\n"
    "                     microbit\n"
    "  --lenient          for ELFs that use peripherals without clocking them, as QEMU allows\n"
    "  --engine ENGINE    jit (the default, where there is one) or interpreter\n"
    "  --workload NAME    only this one of the built-in workloads\n"
    "  --only TABLE       only speed, or only latency\n"
    "  --repeat N         how often to try everything: 1 to 100, by default 5\n"
    "  --quick            a single round of each workload: checks the results, and times little\n"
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

static unsigned repeat_count(const char *text)
{
    char *end = NULL;
    unsigned long count = strtoul(text, &end, 10);
    if (*end != '\0' || count < 1 || count > BENCH_MAX_REPEATS) {
        refuse("--repeat takes a number from 1 to %d, not '%s'", BENCH_MAX_REPEATS, text);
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

/* Returns the one table that is wanted, or "". */
static const char *parse_arguments(struct bench *bench, int count, char **arguments)
{
    static const struct option options[] = {
        {"board", required_argument, NULL, 'b'},    {"engine", required_argument, NULL, 'e'},
        {"help", no_argument, NULL, 'h'},           {"host", required_argument, NULL, 'H'},
        {"lenient", no_argument, NULL, 'l'},        {"only", required_argument, NULL, 'o'},
        {"quick", no_argument, NULL, 'q'},          {"repeat", required_argument, NULL, 'r'},
        {"workload", required_argument, NULL, 'w'}, {NULL, 0, NULL, 0},
    };
    const char *table = "";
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
                one_of("--board", optarg, ARGUMENTS(workload_board, "nrf52840_dk", "microbit"));
            break;
        case 'e':
            bench->engine = one_of("--engine", optarg, ARGUMENTS("jit", "interpreter"));
            break;
        case 'l':
            bench->lenient = true;
            break;
        case 'o':
            table = one_of("--only", optarg, ARGUMENTS("speed", "latency"));
            break;
        case 'q':
            bench->quick = true;
            break;
        case 'r':
            bench->repeats = repeat_count(optarg);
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
    if (bench->given_count == 0 && strcmp(bench->board, workload_board) != 0) {
        refuse("the built-in workloads are for %s; --board goes with an ELF", workload_board);
    }
    if (bench->given_count != 0 && bench->only != NULL) {
        refuse("give either --workload or ELFs");
    }
    return table;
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
    fflush(stdout);
    process_result_free(&qemu);
}

int main(int count, char **arguments)
{
    static struct bench bench = {.board = workload_board, .engine = "", .repeats = DEFAULT_REPEATS};
    const char *table = parse_arguments(&bench, count, arguments);
    bench.farm = mcufarm_new();
    if (bench.farm == NULL) {
        bench_fail("out of memory");
    }
    bench_check(&bench, mcufarm_start_private(bench.farm, PROGRAM("mcufarm-broker")),
                "start a broker");
    print_heading(&bench);
    if (strcmp(table, "latency") != 0) {
        putchar('\n');
        bench_speed(&bench);
    }
    if (strcmp(table, "speed") != 0) {
        putchar('\n');
        bench_latency(&bench);
    }
    mcufarm_free(bench.farm);
    return 0;
}
