/* The fuzzer in a real worker: what it finds within fixed numbers of executions, and what not. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "styles.h"
#include "tests/support/sample.h"
#include "tests/system/server/farm.h"

enum {
    /* docs/fuzzing-engine.md has what other seeds need. */
    PLANTED_EXECUTIONS = 11000,
    DIALOGUE_EXECUTIONS = 8000,
    FEED_EXECUTIONS = 2000,
    /* Enough for the words in flash. */
    STYLE_EXECUTIONS = 300,
    TEXT_BYTES = 512,
};

#define BOARD "'board': 'stm32f4_discovery'"
/* Hangs that keep the core busy cost what they last. */
#define SHORT_HANG "'hang_ns': 20000000"

/* A request's fields, as JSON without the braces. */
struct job {
    char start[TEXT_BYTES];
    const char *source;
    const char *into;
    const char *target;
    const char *more;
};

static struct job job_of(struct farm *farm, const char *firmware, const char *source,
                         uint8_t setting)
{
    struct job job = {.source = source, .into = "", .target = SHORT_HANG, .more = "'words': []"};
    uint64_t upload = peer_send_image(farm->peer, &setting, 1, "setting.bin");
    snprintf(job.start, sizeof(job.start), BOARD ", 'images': ['%s', '%s@%#x']",
             farm_upload(farm, firmware), text_at(peer_reply(farm->peer, upload), "id"),
             SETTING_ADDRESS);
    return job;
}

#define JOB(farm, name, setting)                                                              \
    job_of(farm, FIRMWARE("fuzzing_" name), SOURCE_FILE("tests/firmware/fuzzing/" name ".c"), \
           setting)

static json_t *fuzz(struct farm *farm, const struct job *job, unsigned executions)
{
    json_t *reply = ask(farm->peer, "fuzz",
                        "{'start': {%s}, 'target': {'into': {%s}, %s}, 'max_executions': %u, "
                        "'max_workers': 1, 'search_seed': '%" PRIu64 "', %s}",
                        job->start, job->into, job->target, executions, test_seed(1), job->more);
    assert_text_at(reply, "ended_by", "executions");
    assert_int_equal(number_at(reply, "counts.executions"), executions);
    return reply;
}

static const char *create_session(struct farm *farm, const struct job *job)
{
    return text_at(ask(farm->peer, "create_session", "{%s}", job->start), "id");
}

static unsigned marked_line(const struct job *job, const char *mark)
{
    char comment[TEXT_BYTES];
    snprintf(comment, sizeof(comment), "/* <- %s */", mark);
    struct buffer source = buffer_from_file(job->source);
    const char *rest = strstr(buffer_text(&source), comment);
    assert_non_null(rest);
    unsigned line = 1;
    while (rest-- > buffer_text(&source)) {
        line += *rest == '\n';
    }
    buffer_free(&source);
    return line;
}

/* The one failure whose message names the marked line. */
static json_t *failure_at(json_t *reply, const struct job *job, const char *mark, const char *kind)
{
    char place[TEXT_BYTES];
    snprintf(place, sizeof(place), "%s:%u)", strrchr(job->source, '/') + 1, marked_line(job, mark));
    json_t *found = NULL;
    for (size_t i = 0; i < count_at(reply, "failures"); i++) {
        json_t *failure = json_array_get(json_at(reply, "failures"), i);
        if (strstr(text_at(failure, "message"), place) != NULL) {
            assert_null(found);
            found = failure;
        }
    }
    if (found == NULL) {
        fail_msg("no failure at %s: %s", place, json_dumps(json_at(reply, "failures"), 0));
    }
    assert_text_at(found, "kind", kind);
    assert_true(number_at(found, "count") > 0);
    return found;
}

/* A run from power-on, as long as the failure's, ends in the very same state. */
static void assert_replays(struct farm *farm, const struct job *job, json_t *failure)
{
    json_t *told = json_at(failure, "result");
    const char *reason = text_at(told, "stop.reason");
    bool is_timed = strcmp(reason, "time-limit") == 0;
    json_t *result = ask(farm->peer, "run",
                         "{'session': '%s', 'stimuli': [{'feed': {'into': {%s}, 'data': '%s'}}], "
                         "'stop_on_fault': true, 'duration_ns': '%" PRIu64 "'}",
                         create_session(farm, job), job->into, text_at(failure, "input"),
                         number_at(told, "time_ns") + (is_timed ? 0 : 1000));
    assert_text_at(result, "stop.reason", reason);
    assert_text_at(result, "console", text_at(told, "console"));
    assert_true(json_equal(json_at(result, "findings"), json_at(told, "findings")));
    if (strcmp(reason, "fault") == 0 || strcmp(reason, "exited") == 0) {
        assert_text_at(result, "state_hash", text_at(told, "state_hash"));
    }
}

/* Either line end will do. */
static void assert_input_is_line(json_t *failure, const char *line)
{
    const char *text = text_at(failure, "input_text");
    assert_int_equal(strlen(text), strlen(line) + strlen("\\n"));
    assert_memory_equal(text, line, strlen(line));
}

static size_t input_size(json_t *failure)
{
    return strcspn(text_at(failure, "input"), "=") * 3 / 4;
}

static void finds_five_planted_bugs(void **state)
{
    struct farm *farm = *state;
    struct job job = JOB(farm, "planted", 0);
    json_t *reply = fuzz(farm, &job, PLANTED_EXECUTIONS);

    json_t *smashed = failure_at(reply, &job, "smashed", "fault");
    assert_contains(text_at(smashed, "input_text"), "name aaaaaaaaaaaa");
    assert_in_range(input_size(smashed), 18, 26);
    assert_input_is_line(failure_at(reply, &job, "exit", "exit"), "channel 31337");
    json_t *watchdog = failure_at(reply, &job, "watchdog", "watchdog-reset");
    assert_input_is_line(watchdog, "standby");
    assert_text_at(watchdog, "result.findings.0.kind", "watchdog-reset");
    json_t *magic = failure_at(reply, &job, "finding", "finding");
    assert_contains(text_at(magic, "input_text"), "~,\\x05\\xce\\xfa\\xde\\xc0");
    assert_int_equal(input_size(magic), 9);
    assert_text_at(magic, "result.findings.0.kind", "flash-write");
    assert_contains(text_at(failure_at(reply, &job, "hang", "hang"), "input_text"),
                    "~\\x11\\x02\\x00");

    assert_int_equal(count_at(reply, "failures"), 5);
    assert_int_equal(count_at(reply, "notices"), 0);
    for (size_t i = 0; i < count_at(reply, "failures"); i++) {
        assert_replays(farm, &job, json_array_get(json_at(reply, "failures"), i));
    }
}

static void finds_none_in_the_fixed_twin(void **state)
{
    struct farm *farm = *state;
    struct job job =
        job_of(farm, FIRMWARE("fuzzing_fixed"), SOURCE_FILE("tests/firmware/fuzzing/planted.c"), 0);
    json_t *reply = fuzz(farm, &job, SAMPLE_SIZE(PLANTED_EXECUTIONS, PLANTED_EXECUTIONS / 10));
    assert_int_equal(count_at(reply, "failures"), 0);
    assert_int_equal(count_at(reply, "notices"), 0);

    /* Not for want of looking. */
    char record[TEXT_BYTES];
    snprintf(record, sizeof(record), "DA:%u,1\n", marked_line(&job, "watchdog"));
    assert_contains(strstr(text_at(reply, "coverage.lcov"), "planted.c"), record);
}

static void follows_every_style_of_main_loop(void **state)
{
    struct farm *farm = *state;
    for (unsigned style = 0; style < STYLES; style += SAMPLE_SIZE(1, 3)) {
        print_message("style %u\n", style);
        struct job job = JOB(farm, "styles", style);
        json_t *reply = fuzz(farm, &job, STYLE_EXECUTIONS);
        json_t *peek = failure_at(reply, &job, "peek", "fault");
        assert_input_is_line(peek, "peek");
        assert_replays(farm, &job, peek);
        assert_input_is_line(failure_at(reply, &job, "poke", "fault"), "poke");
        assert_input_is_line(failure_at(reply, &job, "await", "hang"), "await");
        assert_input_is_line(failure_at(reply, &job, "count", "hang"), "count");
        assert_int_equal(count_at(reply, "failures"), 4);
        assert_int_equal(count_at(reply, "notices"), 0);
    }
}

static json_t *try_input(struct farm *farm, const char *session, const char *target,
                         const char *base64)
{
    return ask(farm->peer, "try_input", "{'session': '%s', 'target': {%s}, 'data': '%s'}", session,
               target, base64);
}

static void finds_a_bug_that_takes_three_messages(void **state)
{
    struct farm *farm = *state;
    const struct job job = JOB(farm, "dialogue", 0);
    json_t *reply = ask(farm->peer, "fuzz",
                        "{'start': {%s}, 'target': {%s}, 'max_executions': %u, 'max_workers': 1, "
                        "'search_seed': '%" PRIu64 "', 'stop_on_failure': true}",
                        job.start, job.target, DIALOGUE_EXECUTIONS, test_seed(1));
    assert_int_equal(count_at(reply, "failures"), 1);
    assert_contains(text_at(reply, "failures.0.message"), "set_label");
}

static void an_overflow_is_one_failure_however_long(void **state)
{
    struct farm *farm = *state;
    const struct job job = JOB(farm, "dialogue", 0);
    const char *session = create_session(farm, &job);
    /* A greeting and the PIN; then labels of 18 and of 90 zeros. */
#define UNLOCK "AKVHAEelUAMAnQDt"
#define ZEROS_18 "AAAAAAAAAAAAAAAAAAAAAAAA"
    json_t *brief = try_input(farm, session, SHORT_HANG, UNLOCK "pUwS" ZEROS_18 "TA==");
    json_t *lengthy = try_input(farm, session, SHORT_HANG,
                                UNLOCK "pUxa" ZEROS_18 ZEROS_18 ZEROS_18 ZEROS_18 ZEROS_18 "TA==");
    assert_contains(text_at(brief, "failure.message"), "returns with its return address");
    assert_contains(text_at(lengthy, "failure.message"), "faults with its return address");
    assert_text_at(lengthy, "failure.id", text_at(brief, "failure.id"));
}

/* Each of the commands takes a third of the time that a hang does, or less. */
static void slow_commands_in_a_row_are_no_hang(void **state)
{
    struct farm *farm = *state;
    const struct job job = JOB(farm, "styles", STYLE_SLEEPS);
    const char *session = create_session(farm, &job);
    /* "slow\rhelp\r", 9 times over. */
#define THRICE "c2xvdw1oZWxwDXNsb3cNaGVscA1zbG93DWhlbHAN"
    json_t *outcome = try_input(farm, session, SHORT_HANG, THRICE THRICE THRICE);
    assert_null(json_at(outcome, "failure"));
    assert_true(number_at(outcome, "time_ns") > 4 * 20000000ULL);

    const char *slow = "c2xvdw0=";
    assert_null(json_at(try_input(farm, session, SHORT_HANG, slow), "failure"));
    assert_text_at(try_input(farm, session, "'hang_ns': 1000000", slow), "failure.kind", "hang");
}

static void a_try_skips_the_boot_and_leaves_no_trace(void **state)
{
    struct farm *farm = *state;
    const struct job job = JOB(farm, "styles", STYLE_LATER_TICK);
    const char *session = create_session(farm, &job);
    const char *peek = "cGVlaw0=";
    json_t *first = try_input(farm, session, SHORT_HANG, peek);
    json_t *harmless = try_input(farm, session, SHORT_HANG, "cGVlDQ==");
    json_t *again = try_input(farm, session, SHORT_HANG, peek);
    assert_text_at(first, "failure.kind", "fault");
    assert_true(json_equal(json_at(first, "failure"), json_at(again, "failure")));
    assert_null(json_at(harmless, "failure"));
    assert_true(count_at(harmless, "edges") > 0);
    assert_true(number_at(first, "instructions") + 50000 <
                number_at(first, "failure.result.instructions"));
    assert_null(json_at(try_input(farm, session, "'ignore': ['fault']", peek), "failure"));

    json_t *result =
        ask(farm->peer, "run",
            "{'session': '%s', 'input': {'text': 'peek\\r'}, 'stop_on_fault': true}", session);
    assert_text_at(result, "state_hash", text_at(first, "failure.result.state_hash"));
    assert_text_at(result, "console", "booted\n");
}

static void tells_what_no_input_is_to_blame_for(void **state)
{
    struct farm *farm = *state;
    struct job job = JOB(farm, "styles", STYLE_DEAF);
    json_t *reply = fuzz(farm, &job, 20);
    assert_contains(text_at(reply, "notices.0"), "never reads the input");
    assert_int_equal(count_at(reply, "failures"), 0);

    job = JOB(farm, "styles", STYLE_ONE_SHOT);
    reply = fuzz(farm, &job, 100);
    assert_contains(text_at(reply, "notices.0"), "whatever it is given");
    assert_int_equal(count_at(reply, "failures"), 0);

    job = JOB(farm, "styles", STYLE_CARELESS);
    reply = fuzz(farm, &job, STYLE_EXECUTIONS);
    assert_contains(text_at(reply, "notices.0"), "before any input is read");
    assert_contains(text_at(reply, "notices.0"), "clock-gated");
    assert_contains(text_at(reply, "notices.1"), "with no input too");
    assert_contains(text_at(reply, "notices.1"), "tx-overwrite");
    assert_int_equal(count_at(reply, "failures"), 4);
}

static void finds_a_bug_through_each_feed(void **state)
{
    static const struct {
        const char *mark;
        const char *into;
        size_t most_bytes;
    } ways[] = {
        [WAY_IN_BUFFER] = {"buffer", "'buffer': {'name': 'packet', 'length': 'r1'}", 6},
        [WAY_IN_PART] = {"part", "'part': 'accelerometer'", 3},
        [WAY_IN_PINS] = {"pins", "'pins': {'names': ['PB0', 'PB1', 'PB2', 'PB3']}", 3},
        [WAY_IN_ANALOG] = {"analog", "'analog': {'names': ['PA1']}", 6},
    };
    struct farm *farm = *state;
    for (unsigned way = 0; way < COUNT_OF(ways); way++) {
        struct job job = JOB(farm, "feeds", way);
        job.into = ways[way].into;
        job.target = SHORT_HANG ", 'fail_at': ['raise_alarm']";
        if (way == WAY_IN_BUFFER) {
            size_t size = strlen(job.start);
            snprintf(job.start + size, sizeof(job.start) - size, ", 'after_at': 'parse'");
        }
        json_t *reply = fuzz(farm, &job, FEED_EXECUTIONS);
        json_t *failure =
            failure_at(reply, &job, ways[way].mark, way == WAY_IN_PART ? "reached" : "fault");
        assert_int_equal(count_at(reply, "failures"), 1);
        assert_in_range(input_size(failure), 1, ways[way].most_bytes);
        if (way >= WAY_IN_PINS) {
            assert_replays(farm, &job, failure);
        }
    }
}

/* The quanta end wherever the host's clock has them end. */
static void a_seed_repeats_a_search(void **state)
{
    struct farm *farm = *state;
    struct job job = JOB(farm, "styles", STYLE_IDLE_LINE);
    job.more = "'save_corpus': true";
    json_t *first = fuzz(farm, &job, 2 * STYLE_EXECUTIONS);
    json_t *second = fuzz(farm, &job, 2 * STYLE_EXECUTIONS);
    assert_text_at(second, "corpus", text_at(first, "corpus"));
    assert_true(json_equal(json_at(first, "failures"), json_at(second, "failures")));
}

static void refuses_a_wrong_target(void **state)
{
    static const char *const cases[][2] = {
        {"'ignore': ['crashes']", "\"crashes\" cannot be ignored"},
        {"'fail_at': ['nowhere']", "nowhere"},
        {"'done_at': '0x30000000'", "0x30000000"},
        {"'hang_ns': '9000000000000'", "3600 s at most"},
    };
    struct farm *farm = *state;
    const struct job job = JOB(farm, "styles", STYLE_SLEEPS);
    const char *session = create_session(farm, &job);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(farm->peer, "invalid-argument", cases[i][1], "try_input",
                       "{'session': '%s', 'target': {%s}}", session, cases[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_five_planted_bugs),
        cmocka_unit_test(finds_none_in_the_fixed_twin),
        cmocka_unit_test(follows_every_style_of_main_loop),
        cmocka_unit_test(finds_a_bug_that_takes_three_messages),
        cmocka_unit_test(an_overflow_is_one_failure_however_long),
        cmocka_unit_test(slow_commands_in_a_row_are_no_hang),
        cmocka_unit_test(a_try_skips_the_boot_and_leaves_no_trace),
        cmocka_unit_test(tells_what_no_input_is_to_blame_for),
        cmocka_unit_test(finds_a_bug_through_each_feed),
        cmocka_unit_test(a_seed_repeats_a_search),
        cmocka_unit_test(refuses_a_wrong_target),
    };
    return cmocka_run_group_tests(tests, farm_setup, farm_teardown);
}
