/* Random traffic on every device of every board neither crashes nor hangs the simulator, and gives
 * the same state in one run as in slices and through snapshots. Nor does random state. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scramble.h"
#include "tests/support/sample.h"
#include "traffic.h"

enum {
    RECORDING_STEPS = 20,
    WORK_PER_STEP = 2500,
    PAUSE_WORK = 20000,
    HANG_CPU_SECONDS = 20,
    MAX_FAILURES = 12,
};

static struct {
    uint64_t rounds;
    uint64_t steps;
    uint64_t seed;
    uint64_t episode; /* NEVER for all */
    const char *board;
    const char *mode;
} settings = {.rounds = 1, .steps = SAMPLE_SIZE(120, 24), .episode = NEVER};

struct mode {
    const char *name;
    void (*play)(const struct episode *e);
};

/* From a picosecond to minutes, but mostly as long as a transfer takes. */
static uint64_t random_pause_ps(struct random *r)
{
    if (one_in(r, 16)) {
        return random_magnitude(r, 1000 * PS_PER_S);
    }
    return random_magnitude(r, 2 * PS_PER_MS / PS_PER_US) * PS_PER_US / 4 +
           random_below(r, PS_PER_US);
}

/* Runs in ever longer slices, and ends the pause early if the machine is busy. Returns the time
 * that has passed, or NEVER if a slice had to be abandoned. */
static uint64_t pause_in_slices(struct rig *rig, struct random *r)
{
    uint64_t pause_ps = random_pause_ps(r);
    uint64_t work_limit = rig->work + PAUSE_WORK;
    uint64_t passed_ps = 0;
    while (passed_ps < pause_ps && rig->work < work_limit) {
        uint64_t slice_ps =
            min_u64(1 + random_below(r, 4 * passed_ps + 10 * PS_PER_US), pause_ps - passed_ps);
        if (!rig_run(rig, slice_ps)) {
            return NEVER;
        }
        passed_ps += slice_ps;
    }
    return passed_ps;
}

static void play_twins(const struct episode *e)
{
    struct random r = {e->seed};
    struct rig unbroken = rig_create(e, ENGINE_DEFAULT);
    struct rig broken = rig_create(e, ENGINE_INTERPRETER);
    traffic_begin(&unbroken, r);
    traffic_begin(&broken, r);
    for (unsigned step = 0; step < settings.steps && broken.work < settings.steps * WORK_PER_STEP;
         step++) {
        struct random choice = {random_u64(&r)};
        if (step % RECORDING_STEPS == 0) {
            rig_record(&broken, true);
        }
        traffic_step(&unbroken, choice);
        traffic_step(&broken, choice);
        if (one_in(&r, 64)) {
            rig_move(&broken, harness_engines[random_below(&r, HARNESS_ENGINE_COUNT)]);
        }
        if (one_in(&r, 3)) {
            traffic_look(&broken, choice);
            uint64_t passed_ps = pause_in_slices(&broken, &r);
            if (passed_ps == NEVER || !rig_run(&unbroken, passed_ps)) {
                break;
            }
            rig_assert_same(&broken, &unbroken);
        }
    }
    rig_destroy(&unbroken);
    rig_destroy(&broken);
}

static void play_scrambled(const struct episode *e)
{
    struct random r = {e->seed};
    struct rig rig = rig_create(e, harness_engines[random_below(&r, HARNESS_ENGINE_COUNT)]);
    traffic_begin(&rig, r);
    for (unsigned step = 0; step < settings.steps && rig.work < settings.steps * WORK_PER_STEP;
         step++) {
        struct random choice = {random_u64(&r)};
        traffic_step(&rig, choice);
        if (one_in(&r, 8)) {
            scramble(&rig, &r);
            rig_record(&rig, step % 2 == 0);
            traffic_look(&rig, choice);
        }
        if (one_in(&r, 3) && pause_in_slices(&rig, &r) == NEVER) {
            break;
        }
    }
    rig_destroy(&rig);
}

static void play(const struct mode *mode, const struct board *board, unsigned number)
{
    struct episode e;
    episode_plan(&e, board, settings.seed, number);
    mode->play(&e);
}

/* In a process of its own, so that whatever goes wrong can be put down to the episode. */
static bool survives(const struct mode *mode, const struct board *board, unsigned number)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        const int caught_by_cmocka[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS};
        for (size_t i = 0; i < COUNT_OF(caught_by_cmocka); i++) {
            signal(caught_by_cmocka[i], SIG_DFL);
        }
        setenv("CMOCKA_TEST_ABORT", "1", true);
        const struct rlimit limit = {HANG_CPU_SECONDS, HANG_CPU_SECONDS + 1};
        assert_int_equal(setrlimit(RLIMIT_CPU, &limit), 0);
        play(mode, board, number);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status != 0) {
        fprintf(stderr,
                "\n%s; repeat it with --mode %s --board %s --seed %" PRIu64 " --steps %" PRIu64
                " --episode %u\n",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Failed", mode->name,
                board->key, settings.seed, settings.steps, number);
    }
    return status == 0;
}

static void every_device_survives(void **state)
{
    const struct mode *mode = *state;
    unsigned played = 0;
    unsigned failures = 0;
    for (const struct board *const *board = boards; *board != NULL; board++) {
        if (settings.board != NULL && strcmp(settings.board, (*board)->key) != 0) {
            continue;
        }
        if (settings.episode != NEVER) {
            play(mode, *board, settings.episode);
            played++;
            continue;
        }
        uint64_t episodes = settings.rounds * episode_round(*board);
        for (unsigned n = 0; n < episodes && failures < MAX_FAILURES; n++) {
            failures += !survives(mode, *board, n);
            played++;
        }
    }
    assert_true(played > 0);
    assert_int_equal(failures, 0);
}

static bool parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"rounds", required_argument, NULL, 0},
        {"steps", required_argument, NULL, 0},
        {"seed", required_argument, NULL, 0},
        {"episode", required_argument, NULL, 0},
        {"board", required_argument, NULL, 'b'},
        {"mode", required_argument, NULL, 'm'},
        {0},
    };
    uint64_t *const numbers[] = {&settings.rounds, &settings.steps, &settings.seed,
                                 &settings.episode};
    int index = 0;
    for (int option = 0; (option = getopt_long(argc, argv, "", options, &index)) != -1;) {
        if (option == 'b') {
            settings.board = optarg;
        } else if (option == 'm') {
            settings.mode = optarg;
        } else if (option != 0 || !test_parse_number(optarg, numbers[index])) {
            return false;
        }
    }
    return optind == argc;
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {{"twins", play_twins}, {"scrambled", play_scrambled}};
    settings.seed = test_seed(1);
    if (!parse_arguments(argc, argv)) {
        fprintf(stderr,
                "usage: %s [--rounds N] [--steps N] [--seed N] [--board KEY] [--mode "
                "twins|scrambled] [--episode N]\n",
                argv[0]);
        return 2;
    }
    cmocka_set_test_filter(settings.mode);
    const struct CMUnitTest tests[] = {
        {modes[0].name, every_device_survives, NULL, NULL, (void *)&modes[0]},
        {modes[1].name, every_device_survives, NULL, NULL, (void *)&modes[1]},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
