/* Through the command, the broker and real workers: the state does not depend on the engine, on how
 * a run is sliced, or on its being moved from worker to worker. */
#include "tests/support/random.h"
#include "tests/system/cli/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CUTS = 8
};

struct job {
    const char *board;
    const char *image;
    const char *input;
    const char *prompt;
    uint64_t duration_ns;
    const char *expected; /* on the console, to prove that the work was done */
};

static const struct job jobs[] = {
    {"microbit", MICROPYTHON_HEX, "sum(n * n / 4 for n in range(200))\r", ">>> ", 400000000,
     "661675.0"},
    {"nrf52840_dk", FIRMWARE("examples/nrf52840_dk"), "add 40\nadd 2\n", "> ", 8000000, "total 42"},
    {"stm32f4_discovery", FIRMWARE("examples/stm32f4_discovery"), "add 40\nadd 2\n", "> ", 8000000,
     "total 42"},
};

/* A session on its way through a job. */
struct play {
    const char *session;
    uint64_t time_ns;
    uint64_t instructions;
    const char *state_hash;
    struct buffer console;
};

#ifdef __x86_64__
static const char *const engine_options[] = {"--engine=jit", "--engine=interpreter"};
#else
/* Other hosts have no JIT, and can only show that two workers agree. */
static const char *const engine_options[] = {"--engine=interpreter", "--engine=interpreter"};
#endif

static struct play begin(const struct job *job, const char *engine_option)
{
    struct play play = {.session = line_of(MCUFARM(0, "session", "create", job->image, "--board",
                                                   job->board, engine_option))};
    MCUFARM_FED(job->input, 0, "session", "input", play.session, "-", "--after", job->prompt);
    return play;
}

static void advance(struct play *play, uint64_t duration_ns, uint64_t steps)
{
    char time_option[64];
    char steps_option[64];
    snprintf(time_option, sizeof(time_option), "--for=%" PRIu64 "ns", duration_ns);
    snprintf(steps_option, sizeof(steps_option), "--steps=%" PRIu64, steps);
    json_t *result = json_of(MCUFARM(0, "session", "run", play->session, "--json", time_option,
                                     steps > 0 ? steps_option : NULL));
    play->time_ns = strtoull(text_at(result, "time_ns"), NULL, 10);
    play->instructions = strtoull(text_at(result, "instructions"), NULL, 10);
    play->state_hash = text_at(result, "state_hash");
    const char *console = text_at(result, "console");
    buffer_append(&play->console, console, strlen(console));
}

static void end(struct play *play)
{
    MCUFARM(0, "session", "close", play->session);
    buffer_free(&play->console);
}

static void assert_same_and_end(struct play *play, const struct play *reference)
{
    assert_string_equal(buffer_text(&play->console), buffer_text(&reference->console));
    assert_int_equal(play->time_ns, reference->time_ns);
    assert_int_equal(play->instructions, reference->instructions);
    assert_string_equal(play->state_hash, reference->state_hash);
    end(play);
}

static struct play play_whole(const struct job *job, const char *engine_option)
{
    struct play play = begin(job, engine_option);
    advance(&play, job->duration_ns, 0);
    assert_contains(buffer_text(&play.console), job->expected);
    assert_int_equal(play.time_ns, job->duration_ns);
    return play;
}

static void test_the_engines_agree(void **state)
{
    (void)state;
    for (const struct job *job = jobs; job < jobs + COUNT_OF(jobs); job++) {
        struct play reference = play_whole(job, engine_options[0]);
        struct play other = play_whole(job, engine_options[1]);
        assert_same_and_end(&other, &reference);
        end(&reference);
    }
}

static void test_slices_add_up(void **state)
{
    (void)state;
    struct random random = {test_seed(1)};
    for (const struct job *job = jobs; job < jobs + COUNT_OF(jobs); job++) {
        struct play reference = play_whole(job, engine_options[0]);
        struct play sliced = begin(job, engine_options[0]);
        for (unsigned i = 0; i < CUTS; i++) {
            advance(&sliced, random_below(&random, job->duration_ns / CUTS), 0);
        }
        advance(&sliced, job->duration_ns - sliced.time_ns, 0);
        assert_same_and_end(&sliced, &reference);
        end(&reference);
    }
}

/* Goes on in a new worker, by each of the ways there are in turn. */
static void move(struct play *play, const struct job *job, unsigned turn)
{
    const char *engine_option = engine_options[turn % COUNT_OF(engine_options)];
    const char *old = play->session;
    const char *snapshot = line_of(MCUFARM(0, "session", "snapshot", old));
    if (turn % 3 == 0) {
        play->session = line_of(MCUFARM(0, "session", "create", "--from", snapshot, engine_option));
    } else if (turn % 3 == 1) {
        play->session = begin(job, engine_option).session;
        MCUFARM(0, "session", "restore", play->session, snapshot);
    } else {
        play->session = line_of(MCUFARM(0, "session", "fork", old));
    }
    MCUFARM(0, "session", "close", old);
}

/* An instruction need not end on a nanosecond, so time cannot lead both plays to one place again;
 * a count of instructions can. */
static void test_snapshots_at_random_instructions(void **state)
{
    (void)state;
    struct random random = {test_seed(2)};
    for (const struct job *job = jobs; job < jobs + COUNT_OF(jobs); job++) {
        struct play whole = play_whole(job, engine_options[0]);
        uint64_t total = whole.instructions - 1;
        end(&whole);
        struct play reference = begin(job, engine_options[0]);
        advance(&reference, job->duration_ns, total);
        assert_int_equal(reference.instructions, total);

        struct play moved = begin(job, engine_options[0]);
        for (unsigned turn = 0; turn < CUTS; turn++) {
            advance(&moved, job->duration_ns, 1 + random_below(&random, total / CUTS - 1));
            move(&moved, job, turn);
        }
        advance(&moved, job->duration_ns, total - moved.instructions);
        assert_same_and_end(&moved, &reference);
        end(&reference);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_engines_agree),
        cmocka_unit_test(test_slices_add_up),
        cmocka_unit_test(test_snapshots_at_random_instructions),
    };
    return cmocka_run_group_tests(tests, setup_with_server, teardown);
}
