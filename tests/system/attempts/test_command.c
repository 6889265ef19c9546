/* mcufarm attempts: its file, its output and its exit status. */
#include "tests/system/cli/support.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#define START "start: {board: stm32f4_discovery, images: [obedient.elf], after: \"ready\\n\"}\n"
#define COUNTLESS START "run: {input: +p}\nsweeps: [{seed: {}, count: 1000000000000}]\n"
#define PRIVATELY "MCUFARM_URL= \"$0\" attempts \"$@\""

static const char race[] = "start: {board: stm32f4_discovery, images: [racer.elf], after: ready}\n"
                           "run: {stimuli: [B1=press@+10us]}\n"
                           "sweeps: [{time: {step: 5ns}, count: 100}]\n";

static void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static int setup(void **state)
{
    setup_with_server(state);
    SHELL(0, "mkdir in && cp \"$@\" in && cp \"$1\" .", FIRMWARE("obedient"), FIRMWARE("racer"),
          FIRMWARE("racer_fixed"), SOURCE_FILE("tests/fixtures/attempts/version-1.yaml"));
    write_text("in/byte.bin", "x");
    write_text("in/race.yaml", race);
    return 0;
}

static void version_1_of_the_file_is_read(void **state)
{
    (void)state;
    json_t *reply = json_of(MCUFARM(0, "attempts", "in/version-1.yaml", "--json"));
    assert_int_equal(number_at(reply, "successes"), 10);
    assert_int_equal(number_at(reply, "outcomes.0.count"), 8);
    assert_text_at(reply, "outcomes.0.result.readings.variables.0.text", "1");
    assert_int_equal(number_at(reply, "outcomes.0.result.pending_stimuli"), 2);
    assert_text_at(reply, "outcomes.1.attempt", "none; stimulus 0 later by 0 ns");
}

static void a_race_is_shown_with_its_ranges_and_its_line(void **state)
{
    (void)state;
    const char *out = SHELL(1, PRIVATELY, "in/race.yaml").out;
    assert_contains(out, "\nFAIL  ");
    assert_contains(out, ": stimulus 0 later by ");
    assert_contains(out, "\n    | lost one\n");
    assert_contains(out, "\n    fault at ");
    assert_contains(out, "racer.c:");
    assert_contains(out, "\n100 attempts ran: ");

    json_t *reply = json_of(MCUFARM(1, "attempts", "in/race.yaml", "--stop-at=failure", "--json"));
    const char *index = text_at(reply, "stopped_at.ranges.0.first");
    assert_contains(SHELL(1, PRIVATELY, "in/race.yaml", "--reopen", index).out, "| lost one\n");
    const char *id = line_of(MCUFARM(0, "attempts", "in/race.yaml", "--reopen", index, "--at-start",
                                     "--label", "why=race"));
    assert_string_equal(session_shown(id, "labels.why"), "race");
    assert_string_equal(MCUFARM(1, "session", "run", id).out, "lost one\n");
}

/* The lines are written by hand, and must be what the protocol's JSON mapping gives. */
static void results_are_lines_of_json(void **state)
{
    (void)state;
    const char *image = line_of(MCUFARM(0, "image", "put", "obedient.elf"));
    char request[512];
    snprintf(request, sizeof(request),
             "{\"start\": {\"board\": \"stm32f4_discovery\", \"images\": [\"%s\"]}, "
             "\"max_outcomes\": 2, \"attempts\": [{\"run\": {\"read_variables\": [\"boots\"]}}, "
             "{\"run\": {\"input\": {\"text\": \"be\\\"e\\\\e\\te\\u0001e\\re\\u007f\"}}}, "
             "{\"run\": {\"input\": {\"text\": \"3\"}}}]}",
             image);
    json_t *expected = json_array();
    const char *events = MCUFARM(0, "call", "attempts", request).out;
    for (const char *end; (end = strchr(events, '\n'))[1] != '\0'; events = end + 1) {
        json_t *event = json_loadb(events, (size_t)(end - events), 0, NULL);
        json_array_extend(expected, json_at(event, "attempts.results"));
        json_decref(event);
    }
    assert_int_equal(json_array_size(expected), 3);
    struct output output = MCUFARM_FED(request, 1, "attempts", "-", "--results", "-");
    const char *line = output.out;
    for (size_t i = 0; i < json_array_size(expected); i++, line = strchr(line, '\n') + 1) {
        json_t *result = json_loadb(line, strcspn(line, "\n"), 0, NULL);
        assert_true(json_equal(result, json_array_get(expected, i)));
        json_decref(result);
    }
    assert_string_equal(line, "");
    json_decref(expected);
    assert_contains(output.err, "1 more had other outcomes");

    MCUFARM_FED(request, 1, "attempts", "-", "--results", "results.jsonl", "--workers", "1");
    assert_string_equal(SHELL(0, "cat \"$1\"", "results.jsonl").out, output.out);
}

static void json_may_escape_any_character(void **state)
{
    (void)state;
    static const char request[] =
        "{\"start\":{\"board\":\"stm32f4_discovery\",\"images\":[\"obedient.elf\"]},\n\t"
        "\"attempts\":[{\"name\":\"\\u00e9\\ud83d\\uDE00\\/\\\\ud83d\"}]}";
    assert_text_at(json_of(MCUFARM_FED(request, 0, "attempts", "-", "--json")),
                   "outcomes.0.attempt", "\xc3\xa9\xf0\x9f\x98\x80/\\ud83d");
}

static void a_success_that_was_asked_for_is_status_0(void **state)
{
    (void)state;
    const char *session =
        line_of(MCUFARM(0, "session", "create", "obedient.elf", "--board", "stm32f4_discovery"));
    MCUFARM(0, "snapshot", "export", line_of(MCUFARM(0, "session", "snapshot", session)),
            "in/boot.snap");
    write_text("in/find.yaml", "start: {snapshot: boot.snap}\nstop_at: success\n"
                               "run: {input: xp, until: '1'}\nsweeps: [{byte: {offset: 0}}]\n");
    struct output output = MCUFARM(0, "attempts", "in/find.yaml");
    assert_contains(output.out, "FAIL  43 attempts: 0-42\n");
    assert_contains(output.out, "error: what the run waits for never came\n");
    assert_contains(output.out, "ok    attempt 43: byte 0 is 0x2b\n");
    assert_null(strchr(line_of(MCUFARM(0, "snapshot", "list")), '\n'));
}

static void an_interrupt_gives_the_summary_so_far(void **state)
{
    (void)state;
    write_text("countless.yaml", COUNTLESS);
    struct process process = process_start(
        ARGUMENTS(mcufarm_path, "attempts", "countless.yaml", "--results", "-"), NULL);
    assert_true(process_await_output(&process, "\"index\": \"0\""));
    assert_contains(expect_end(HERE, &process, SIGINT, 128 + SIGINT).err,
                    " of 1000000000000 attempts succeeded, with 1 outcome; then the request was "
                    "cancelled");
}

static void a_terminal_gets_a_line_of_progress(void **state)
{
    (void)state;
    const char *screen = SHELL(1, "script -qec \"'$0' attempts $1\" /dev/null", "in/race.yaml").out;
    assert_contains(screen, " of 100 attempts (");
    assert_string_equal(MCUFARM(1, "attempts", "in/race.yaml").err, "");
}

static void errors_name_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "bad.yaml:1: the file is empty"},
        {"version: 2\n", "bad.yaml:1: this release reads version 1"},
        {START "run:\n\tuntil: x\n", "bad.yaml:3: this is not YAML"},
        {START "run:\n  untl: x\n", "bad.yaml:3: run.untl: unknown field; did you mean \"until\"?"},
        {START "run:\n  duration: 5\n", "bad.yaml:3: duration needs a duration such as"},
        {START "run:\n  input: add\\r\n",
         "bad.yaml:3: \\r and \\n end a line only in double quotes"},
        {START "run:\n  stimuli:\n    - PA0=high\n    - PA0\n", "bad.yaml:5: "},
        {START "run:\n  stimuli:\n    - PA0=high\n    - PZ9=low\n", "bad.yaml:5: attempt 0: "},
        {START "attempts:\n  - {}\n  - images: [none.elf]\n", "bad.yaml:4: none.elf: cannot read"},
        {START "attempts:\n  - {}\n  - images: [bad.yaml@0x70000000]\n", "bad.yaml:4: "},
        {START "attempts:\n  - {}\n  - {sead: 1}\n", "bad.yaml:4: attempts[1].sead: unknown field"},
        {START "attempts:\n  - {}\n  - seven\n", "bad.yaml:4: attempts[1]: expected"},
        {START "sweeps:\n  - {byte: {}}\n  - {count: many}\n",
         "bad.yaml:4: sweeps[1].count: expected"},
        {START "sweeps:\n  - {byte: {}}\n  - {seed: {}}\n",
         "bad.yaml:4: sweeps[1] needs a `count`"},
        {START "stop-at: crash\n", "bad.yaml:2: `stop_at` cannot be 'crash'"},
        {"start:\n  images: [obedient.elf]\n  board: f4\n", "bad.yaml:3: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("bad.yaml", cases[i][0]);
        assert_contains(MCUFARM(2, "attempts", "bad.yaml").err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_of_the_file_is_read),
        cmocka_unit_test(a_race_is_shown_with_its_ranges_and_its_line),
        cmocka_unit_test(results_are_lines_of_json),
        cmocka_unit_test(json_may_escape_any_character),
        cmocka_unit_test(a_success_that_was_asked_for_is_status_0),
        cmocka_unit_test(an_interrupt_gives_the_summary_so_far),
        cmocka_unit_test(a_terminal_gets_a_line_of_progress),
        cmocka_unit_test(errors_name_their_line),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
