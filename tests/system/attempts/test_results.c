/* What attempts yield: the same as ordinary sessions, however many workers share them. */
#include <stdio.h>
#include <string.h>

#include "batches.h"
#include "proto/mcufarm.pb-c.h"
#include "tests/support/sample.h"

#define DELAYED "'stimuli': [{%s, 'delay_ns': %u}]"
#define RACE "{" READY ", 'run': {" DELAYED "}, 'sweeps': [{'time': {'step_ns': 5}, 'count': 100}]}"
#define TEXTS(list) "'sweeps': [{'inputs': {'texts': [" list "]}}]"

enum {
    FIRST_DELAY_NS = 10000,
    STEP_NS = 5,
};

static const char *racer;
static const char *racer_fixed;

static int start_farm(void **state)
{
    *state = farm_start(&(struct farm_options){.arguments = ARGUMENTS("--cores", "4")});
    racer = farm_upload(*state, FIRMWARE("racer"));
    racer_fixed = farm_upload(*state, FIRMWARE("racer_fixed"));
    return 0;
}

static const char *create(struct peer *peer, const char *image, unsigned seed)
{
    return text_at(ask(peer, "create_session",
                       "{'board': 'stm32f4_discovery', 'images': ['%s'], 'seed': %u}", image, seed),
                   "id");
}

static const char *make_ready(struct peer *peer, const char *session)
{
    ask(peer, "run", "{'session': '%s', 'until': 'ready\\n'}", session);
    return session;
}

static json_t *run_and_close(struct peer *peer, const char *session, const char *more)
{
    json_t *result = ask(peer, "run", "{'session': '%s', %s}", session, more);
    ask(peer, "close_session", "{'session': '%s'}", session);
    return result;
}

static void assert_is_result_of(json_t *streamed, json_t *run)
{
    static const char *const fields[] = {"console", "time_ns", "instructions", "state_hash"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        assert_same_at(streamed, fields[i], run, fields[i]);
    }
    assert_same_at(streamed, "reason", run, "stop.reason");
}

static void assert_ranges(json_t *outcome, const char *expected)
{
    char text[256] = "";
    for (size_t i = 0; i < count_at(outcome, "ranges"); i++) {
        json_t *range = item_at(outcome, "ranges", i);
        snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s-%s ",
                 text_at(range, "first"), text_at(range, "last"));
    }
    assert_string_equal(text, expected);
}

static void each_attempt_is_as_in_a_session_of_its_own(void **state)
{
    struct farm *farm = *state;
    static const char *const texts[] = {"++p", "f", "g", "3", "b0"};
    static const bool succeeds[] = {true, false, false, false, true};
    json_t *reply =
        batch_ask(farm->peer, "{" READY ", " TEXTS("'++p', 'f', 'g', '3', 'b0', '++p', '++p'") "}",
                  farm->image);
    assert_int_equal(count_at(reply, "outcomes"), COUNT_OF(texts));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char input[64];
        snprintf(input, sizeof(input), "'input': {'text': '%s'}", texts[i]);
        json_t *own = json_pack(
            "{sO}", "result",
            run_and_close(farm->peer, make_ready(farm->peer, farm_create(farm, 0)), input));
        assert_same_at(item_at(reply, "outcomes", i), "result", own, "result");
        assert_is_result_of(item_at(reply, "results", i), json_at(own, "result"));
        assert_int_equal(flag_at(item_at(reply, "results", i), "success"), succeeds[i]);
        json_decref(own);
    }
    assert_ranges(item_at(reply, "outcomes", 0), "0-0 5-6 ");
    assert_text_at(reply, "ended_by", "done");
    assert_contains(text_at(reply, "message"),
                    "7 attempts ran: 4 succeeded and 3 failed, with 5 outcomes; the first failure: "
                    "attempt 1 (input \"f\") ended as \"fault\": ");
    assert_int_equal(count_at(ask(farm->peer, "list_sessions", "{}"), "sessions"), 0);
}

/* Slow attempts among quick ones make workers hand their shares back, and take lower numbers. */
static void the_number_of_workers_changes_nothing(void **state)
{
    struct farm *farm = *state;
    json_t *replies[2];
    for (unsigned i = 0; i < COUNT_OF(replies); i++) {
        replies[i] = batch_ask(
            farm->peer,
            "{'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'engine': 'interpreter'}, "
            "'run': {'input': {'text': '+?p'}, 'duration_ns': %u}, 'max_workers': %u, "
            "'max_outcomes': 5, 'sweeps': [{'seed': {}, 'count': 5}, "
            "{'byte': {'offset': 0, 'first': 40}, 'count': 4}, "
            "{'byte': {'offset': 1, 'first': 97}, 'count': 7}], "
            "'attempts': [{}, {'run': {'input': {'text': '??p'}}}, "
            "{'run': {'input': {'text': '???s'}, 'duration_ns': %u}}, {}]}",
            farm->image, 1000000, 1 + 3 * i, SAMPLE_SIZE(5000000, 1000000));
    }
    assert_int_equal(number_at(replies[0], "workers"), 1);
    assert_int_equal(count_at(replies[0], "results"), 4 * 5 * 4 * 7);
    assert_true(number_at(replies[0], "ungrouped") > 0);
    assert_same_at(replies[0], "results", replies[1], "results");
    assert_same_at(replies[0], "outcomes", replies[1], "outcomes");
    assert_same_at(replies[0], "message", replies[1], "message");
}

/* It takes many quanta, so that the later workers start from a snapshot of the first. */
static void a_long_start_is_the_same_for_every_worker(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_boot(farm);
    ask(farm->peer, "send_input", "{'session': '%s', 'input': {'text': 's'}}", session);
    const char *snapshot = text_at(ask(farm->peer, "snapshot", "{'session': '%s'}", session), "id");
    const unsigned span_ns = SAMPLE_SIZE(100000000, 10000000);
    json_t *reply =
        batch_ask(farm->peer,
                  "{'start': {'snapshot': '%s', 'after_ns': %u, 'engine': 'interpreter'}, 'run': "
                  "{'duration_ns': %u}, 'attempts': [{}, {}, {}, {}, {}, {}, {}, {}]}",
                  snapshot, 2 * span_ns, span_ns);
    char span[64];
    snprintf(span, sizeof(span), "'duration_ns': %u", span_ns);
    ask(farm->peer, "run", "{'session': '%s', 'duration_ns': %u}", session, 2 * span_ns);
    json_t *own = run_and_close(farm->peer, session, span);
    for (size_t i = 0; i < 8; i++) {
        assert_is_result_of(item_at(reply, "results", i), own);
    }
}

static void check_race(struct peer *peer, const char *action)
{
    json_t *reply = batch_ask(peer, RACE, racer, action, FIRST_DELAY_NS);
    assert_int_equal(count_at(reply, "outcomes"), 2);
    assert_true(number_at(reply, "failures") < number_at(reply, "successes"));
    json_t *lost = item_at(reply, "outcomes", flag_at(reply, "outcomes.0.success"));
    assert_text_at(lost, "result.console", "lost one\n");
    assert_text_at(lost, "result.stop.backtrace.0.function", "main");
    assert_contains(text_at(lost, "attempt"), "stimulus 0 later by ");

    unsigned index = (unsigned)number_at(lost, "ranges.0.first");
    char text[128];
    snprintf(text, sizeof(text), DELAYED, action, FIRST_DELAY_NS + index * STEP_NS);
    assert_is_result_of(item_at(reply, "results", index),
                        run_and_close(peer, make_ready(peer, create(peer, racer, 0)), text));

    assert_text_at(batch_ask(peer, RACE, racer_fixed, action, FIRST_DELAY_NS), "message",
                   "100 attempts succeeded, with 1 outcome");
}

static void sweeping_a_byte_or_an_edge_finds_a_race(void **state)
{
    struct farm *farm = *state;
    check_race(farm->peer, "'input': {'text': 'x'}");
    check_race(farm->peer, "'button': {'name': 'B1', 'action': 'press'}");
}

static void seeds_are_those_of_sessions(void **state)
{
    struct farm *farm = *state;
    json_t *reply = batch_ask(farm->peer,
                              "{" POWER_ON ", 'run': {'read_variables': ['luck']}, "
                              "'sweeps': [{'seed': {'first': 7}, 'count': 3}]}",
                              racer);
    assert_int_equal(count_at(reply, "outcomes"), 3);
    json_t *own =
        run_and_close(farm->peer, create(farm->peer, racer, 9), "'read_variables': ['luck']");
    assert_is_result_of(item_at(reply, "results", 2), own);
    assert_same_at(reply, "results.2.readings", own, "readings");
}

static void attempts_may_have_firmware_of_their_own(void **state)
{
    struct farm *farm = *state;
    const char *images[] = {racer, farm->image, farm->image, racer_fixed, racer};
    json_t *reply = batch_ask(
        farm->peer,
        "{'start': {'board': 'stm32f4_discovery', 'after': 'ready\\n'}, " SEEDS(
            2) ", 'attempts': "
               "[{'images': ['%s']}, {'images': ['%s']}, {'images': ['%s']}, {'images': ['%s']}, "
               "{'images': ['%s']}]}",
        images[0], images[1], images[2], images[3], images[4]);
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        const char *session = make_ready(farm->peer, create(farm->peer, images[i], 1));
        assert_is_result_of(item_at(reply, "results", 2 * i + 1),
                            run_and_close(farm->peer, session, "'until': ''"));
    }
}

static void on_a_snapshot_other_firmware_is_programmed_as_by_reflash(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_boot(farm);
    const char *snapshot = text_at(ask(farm->peer, "snapshot", "{'session': '%s'}", session), "id");
    json_t *reply =
        batch_ask(farm->peer,
                  "{'start': {'snapshot': '%s'}, 'max_workers': 1, 'attempts': [{'run': "
                  "{'input': {'text': 'B'}}}, {'images': ['%s']}, {'run': {'input': "
                  "{'text': 'B'}}}]}",
                  snapshot, racer);
    ask(farm->peer, "reflash", "{'session': '%s', 'images': ['%s']}", session, racer);
    assert_is_result_of(item_at(reply, "results", 1),
                        run_and_close(farm->peer, session, "'until': ''"));
    assert_ranges(item_at(reply, "outcomes", 0), "0-0 2-2 ");
    assert_text_at(reply, "results.2.console", "1\n");
}

/* The failures after the slow attempts are found first, by other workers. */
static void stop_at_gives_the_lowest_number(void **state)
{
    struct farm *farm = *state;
    json_t *reply = batch_ask(
        farm->peer,
        "{'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'engine': 'interpreter'}, "
        "'stop_at': 'failure', 'run': {'duration_ns': %u}, 'attempts': [{'run': {'input': {'text': "
        "'s'}}}, {'run': {'input': {'text': 's'}, 'until': 'never'}}, {'run': {'input': {'text': "
        "'3'}}}, {'run': {'input': {'text': 'f'}}}, {'run': {'input': {'text': 's'}, " FOR_EVER
        "}}]}",
        farm->image, SAMPLE_SIZE(300000000, 30000000));
    assert_text_at(reply, "ended_by", "failure");
    assert_int_equal(number_at(reply, "done"), 2);
    assert_ranges(json_at(reply, "stopped_at"), "1-1 ");
    assert_contains(text_at(reply, "message"), "2 of 5 attempts ran");

    reply = batch_ask(farm->peer,
                      "{" READY ", 'stop_at': 'success', 'stream': 'successes', 'max_outcomes': 1, "
                      "'run': {'input': {'text': '??p'}, 'until': '2'}, 'sweeps': [{'byte': {}}, "
                      "{'byte': {'offset': 1, 'first': 40}, 'count': 8}]}",
                      farm->image);
    assert_text_at(reply, "ended_by", "success");
    assert_int_equal(count_at(reply, "results"), 1);
    assert_int_equal(number_at(reply, "results.0.index"), '+' * 8 + '+' - 40);
    assert_text_at(reply, "stopped_at.attempt", "byte 0 is 0x2b; byte 1 is 0x2b");
}

/* Other workers meet the error long before the slow attempts end. */
static void an_error_waits_for_the_attempts_before_it(void **state)
{
    struct farm *farm = *state;
    static const char request[] =
        "{'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'engine': 'interpreter', "
        "'after': 'ready'}, 'stop_at': '%s', 'run': {'duration_ns': %u, 'input': {'text': 's'}}, "
        "'attempts': [{}, {'run': {'until': 'never'}}, %s, {'run': {'read_pins': ['PZ8']}}]}";
    const unsigned slow_ns = SAMPLE_SIZE(100000000, 10000000);
    static const char *const errors[][3] = {
        {"{'run': {'read_pins': ['PZ9']}}", "invalid-argument", "attempt 2"},
        {"{'images': ['nothing']}", "not-found", "attempts[2]"},
    };
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        json_t *reply =
            batch_ask(farm->peer, request, farm->image, "failure", slow_ns, errors[i][0]);
        assert_ranges(json_at(reply, "stopped_at"), "1-1 ");
        uint64_t id = batch_send(farm->peer, request, farm->image, "", slow_ns, errors[i][0]);
        assert_error(farm->peer, id, errors[i][1], errors[i][2]);
        json_t *events = farm->peer->events;
        assert_int_equal(
            number_at(json_array_get(events, json_array_size(events) - 1), "attempts.done"), 2);
    }
}

/* A worker for the start's own firmware is hired while the first attempt runs. */
static void a_start_that_fails_is_the_error_of_the_first_attempt_that_needs_it(void **state)
{
    struct farm *farm = *state;
    /* A vector table and `b .`, which prints nothing. */
    const char *mute = text_at(ask(farm->peer, "put_image", "{'data': 'AEAAIAkAAAj+5wAA'}"), "id");
    assert_refused(farm->peer, "invalid-argument", "(after 1 of 2 attempts)", "attempts",
                   "{'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'engine': "
                   "'interpreter', 'after': 'ready'}, 'attempts': [{'images': ['%s'], "
                   "'run': {'duration_ns': %u, 'input': {'text': 's'}}}, {}]}",
                   mute, farm->image, SAMPLE_SIZE(1000000000, 100000000));
}

static void an_attempt_is_reopened_at_its_end_or_its_start(void **state)
{
    struct farm *farm = *state;
    static const char request[] =
        "{" READY
        ", 'attempts': [{}, {'images': ['%s']}, {'seed': 5}], " TEXTS("'p', '+++p'") "%s}";
    json_t *all = batch_ask(farm->peer, request, farm->image, racer, "");
    json_t *reply =
        batch_ask(farm->peer, request, farm->image, racer,
                  ", 'reopen': {'index': 5, 'labels': {'a': 'b'}, 'lifetime_ms': 900000}");
    const char *session = text_at(reply, "session.id");
    json_t *shown = ask(farm->peer, "get_session", "{'session': '%s'}", session);
    assert_same_at(shown, "state_hash", all, "results.5.state_hash");
    assert_same_at(reply, "outcomes.0.result.state_hash", all, "results.5.state_hash");
    assert_text_at(shown, "labels.a", "b");
    assert_int_equal(number_at(shown, "seed"), 5);
    assert_non_null(json_at(shown, "expires_unix_ms"));
    ask(farm->peer, "pause", "{'session': '%s'}", session);
    assert_text_at(run_and_close(farm->peer, session, "'input': {'text': '+p'}"), "console", "4\n");

    reply = batch_ask(farm->peer, request, farm->image, racer,
                      ", 'reopen': {'index': 3, 'at_start': true}");
    assert_text_at(reply, "session.images.0", racer);
    assert_is_result_of(item_at(all, "results", 3),
                        run_and_close(farm->peer, text_at(reply, "session.id"), "'until': ''"));
    assert_refused(farm->peer, "invalid-argument", "numbered from 0 to 5", "attempts", request,
                   farm->image, racer, ", 'reopen': {'index': 6}");
}

static void send_long_list(struct farm *farm, size_t count, bool as_inputs)
{
    static char *texts[] = {"+p and some more to pass 2 MiB", "++p and some more to pass 2 MiB"};
    Mcufarm__V1__Input inputs[2];
    Mcufarm__V1__RunRequest runs[2];
    Mcufarm__V1__Attempt attempts[2];
    void **list = test_calloc(count, sizeof(*list));
    for (size_t i = 0; i < count; i++) {
        size_t kind = i % 1000 == 999;
        mcufarm__v1__input__init(&inputs[kind]);
        mcufarm__v1__run_request__init(&runs[kind]);
        mcufarm__v1__attempt__init(&attempts[kind]);
        inputs[kind].content_case = MCUFARM__V1__INPUT__CONTENT_TEXT;
        inputs[kind].text = texts[kind];
        runs[kind].input = &inputs[kind];
        attempts[kind].run = &runs[kind];
        list[i] = as_inputs ? (void *)texts[kind] : &attempts[kind];
    }
    Mcufarm__V1__InputSweep listed = MCUFARM__V1__INPUT_SWEEP__INIT;
    listed.texts = (char **)list;
    listed.n_texts = count;
    Mcufarm__V1__Sweep sweep = MCUFARM__V1__SWEEP__INIT;
    sweep.varies_case = MCUFARM__V1__SWEEP__VARIES_INPUTS;
    sweep.inputs = &listed;
    Mcufarm__V1__Start start = MCUFARM__V1__START__INIT;
    start.board = "stm32f4_discovery";
    start.images = (char **)&farm->image;
    start.n_images = 1;
    start.after = "ready\n";
    Mcufarm__V1__RunRequest run = MCUFARM__V1__RUN_REQUEST__INIT;
    run.until = "\n";
    Mcufarm__V1__AttemptsRequest verb = MCUFARM__V1__ATTEMPTS_REQUEST__INIT;
    verb.start = &start;
    verb.run = &run;
    verb.stream = "none";
    verb.sweeps = &(Mcufarm__V1__Sweep *){&sweep};
    verb.n_sweeps = as_inputs;
    verb.attempts = (Mcufarm__V1__Attempt **)list;
    verb.n_attempts = as_inputs ? 0 : count;
    Mcufarm__V1__Request request = MCUFARM__V1__REQUEST__INIT;
    request.id = ++farm->peer->last_id;
    request.verb_case = MCUFARM__V1__REQUEST__VERB_ATTEMPTS;
    request.attempts = &verb;
    batch_listen(farm->peer);
    assert_true(wire_send(farm->peer->fd, &request.base));
    test_free(list);
}

static void long_lists_of_attempts_and_of_inputs_are_taken(void **state)
{
    struct farm *farm = *state;
    const size_t count = SAMPLE_SIZE(100000, 5000);
    for (int as_inputs = 0; as_inputs < 2; as_inputs++) {
        send_long_list(farm, count, as_inputs);
        json_t *reply = batch_reply(farm->peer, farm->peer->last_id);
        assert_int_equal(number_at(reply, "successes"), count);
        assert_int_equal(number_at(reply, "outcomes.1.count"), count / 1000);
        assert_text_at(reply, "outcomes.1.result.console", "2\n");
        assert_int_equal(number_at(reply, "outcomes.1.ranges.4.first"), 4999);
    }
}

/* Frames that no encoder makes: a list that is cut short, and an attempt that is not one. */
static void a_damaged_list_is_refused(void **state)
{
    struct farm *farm = *state;
#define SEND_FRAME(literal) peer_send_bytes(farm->peer, literal, sizeof(literal) - 1)
    SEND_FRAME("\0\0\0\x08\x08\x7f\xe2\x0d\x03\x1a\x05\x0a");
    assert_error(farm->peer, 0, "bad-frame", "not a valid message");
    SEND_FRAME("\0\0\0\x14\x08\x7f\xe2\x0d\x0f\x1a\x01\x0a\x0a\x0a\x0a\x08microbit");
    assert_error(farm->peer, 0x7f, "invalid-argument", "attempts[0] is not a valid Attempt");
}

static void mistakes_are_named(void **state)
{
    struct farm *farm = *state;
    static const struct {
        const char *start;
        const char *rest;
        const char *code;
        const char *words;
    } cases[] = {
        {"", "'stream': 'some'", "invalid-argument", "`stream` cannot be 'some'"},
        {"", "'stop_at': 'fault'", "invalid-argument", "use 'success' or 'failure'"},
        {"", "'max_outcomes': 1025", "limit", "1024 at most"},
        {"", "'sweeps': [{'seed': {}}]", "invalid-argument", "sweeps[0] needs a `count`"},
        {", 'after': 'never'", "'run': {}", "invalid-argument",
         "never showed 'never' (`after`), as the run ended as \"idle\": "},
        {", 'after_at': 'print_lines'", "'run': {}", "invalid-argument",
         "never reached 'print_lines'"},
        {", 'after_at': 'nowhere'", "'run': {}", "invalid-argument", "nowhere"},
        {", 'snapshot': 'x'", "'run': {}", "invalid-argument",
         "`start`: a snapshot brings its own"},
        {"", "'attempts': [{}, {'name': 'odd', 'images': ['nothing']}]", "not-found",
         "attempts[1] (odd): there is no image"},
        {"", "'attempts': [{}, {'run': {'read_pins': ['PZ9']}}]", "invalid-argument",
         "(after 1 of 2 attempts)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(farm->peer, cases[i].code, cases[i].words, "attempts",
                       "{'start': {'board': 'stm32f4_discovery', 'images': ['%s']%s}, %s}",
                       farm->image, cases[i].start, cases[i].rest);
    }
    assert_refused(farm->peer, "invalid-argument", "`start`: give a board", "attempts", "{}");
    assert_refused(farm->peer, "invalid-argument", "attempts[0] has no firmware", "attempts",
                   "{'start': {'board': 'microbit'}, 'attempts': [{}]}");
    assert_int_equal(number_at(ask(farm->peer, "usage", "{}"), "tenants.0.now.awake_sessions"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_attempt_is_as_in_a_session_of_its_own),
        cmocka_unit_test(the_number_of_workers_changes_nothing),
        cmocka_unit_test(a_long_start_is_the_same_for_every_worker),
        cmocka_unit_test(sweeping_a_byte_or_an_edge_finds_a_race),
        cmocka_unit_test(seeds_are_those_of_sessions),
        cmocka_unit_test(attempts_may_have_firmware_of_their_own),
        cmocka_unit_test(on_a_snapshot_other_firmware_is_programmed_as_by_reflash),
        cmocka_unit_test(stop_at_gives_the_lowest_number),
        cmocka_unit_test(an_error_waits_for_the_attempts_before_it),
        cmocka_unit_test(a_start_that_fails_is_the_error_of_the_first_attempt_that_needs_it),
        cmocka_unit_test(an_attempt_is_reopened_at_its_end_or_its_start),
        cmocka_unit_test(long_lists_of_attempts_and_of_inputs_are_taken),
        cmocka_unit_test(a_damaged_list_is_refused),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, start_farm, farm_teardown);
}
