/* A worker's attempts are what new sessions would do, and its replies are what the broker counts
 * on.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/wire/json.h"
#include "proto/wire/sweeps.h"
#include "tests/unit/batch/peer.h"

enum {
    MAX_REPLIES = 2000,
    MAX_ATTEMPTS = 600,
    TEXT_BYTES = 4096,
    LONG_QUANTUM_US = 60 * 1000 * 1000,
};

#define IMAGE FIRMWARE("batch_commands")

/* What a worker said of one share. */
struct told {
    struct peer peer;
    Mcufarm__Worker__Reply *replies[MAX_REPLIES];
    size_t reply_count;
    uint64_t keys[MAX_ATTEMPTS];
    size_t key_count;
    size_t outcome_count;
    size_t result_count;
    /* These two by the attempt's number. */
    const Mcufarm__Worker__KeyedOutcome *outcomes[MAX_ATTEMPTS];
    const Mcufarm__V1__AttemptResult *results[MAX_ATTEMPTS];
    const char *error;
    uint64_t instructions;
};

/* Returns whether more is to come. */
static bool take_reply(struct told *told, Mcufarm__Worker__Reply *reply)
{
    assert_true(told->reply_count < MAX_REPLIES);
    told->replies[told->reply_count++] = reply;
    if (reply->kind_case == MCUFARM__WORKER__REPLY__KIND_ERROR) {
        told->error = reply->error->message;
        return false;
    }
    const Mcufarm__Worker__BatchProgress *progress = reply->batch;
    for (size_t i = 0; i < progress->n_keys; i++) {
        assert_true(told->key_count < MAX_ATTEMPTS);
        told->keys[told->key_count++] = progress->keys[i];
    }
    for (size_t i = 0; i < progress->n_outcomes; i++) {
        told->outcomes[progress->outcomes[i]->index] = progress->outcomes[i];
    }
    for (size_t i = 0; i < progress->n_results; i++) {
        told->results[progress->results[i]->index] = progress->results[i];
    }
    told->outcome_count += progress->n_outcomes;
    told->result_count += progress->n_results;
    told->instructions += progress->effort->instructions;
    return !progress->finished;
}

/* Gives a new worker the whole request as one share, or else the attempt to reopen. */
static struct told *run_batch(const char *json, uint32_t quantum_us)
{
    struct told *told = calloc(1, sizeof(*told));
    assert_non_null(told);
    told->peer = peer_create(IMAGE, 0);
    Mcufarm__V1__AttemptsRequest *request =
        peer_parse(&mcufarm__v1__attempts_request__descriptor, json);
    struct sweep_plan plan;
    char problem[SWEEPS_PROBLEM_BYTES];
    assert_true(sweeps_plan(request, &plan, problem));

    Mcufarm__V1__AttemptsRequest begin = *request;
    begin.n_attempts = 0;
    Mcufarm__Worker__BatchShare share = MCUFARM__WORKER__BATCH_SHARE__INIT;
    share.first = request->reopen != NULL ? request->reopen->index : 0;
    share.count = request->reopen != NULL ? 1 : plan.total;
    share.attempts = request->attempts;
    share.n_attempts = request->n_attempts;
    Mcufarm__Worker__BatchQuantum quantum = MCUFARM__WORKER__BATCH_QUANTUM__INIT;
    quantum.begin = &begin;
    quantum.share = &share;
    quantum.host_time_us = quantum_us;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_BATCH;
    command.batch = &quantum;
    while (take_reply(told, peer_ask(&told->peer, &command))) {
        quantum.begin = NULL;
        quantum.share = NULL;
    }
    wire_free(request);
    return told;
}

static void forget(struct told *told)
{
    for (size_t i = 0; i < told->reply_count; i++) {
        wire_free(told->replies[i]);
    }
    peer_destroy(&told->peer);
    free(told);
}

static void assert_same_message(const void *message, const void *expected)
{
    assert_int_equal(message != NULL, expected != NULL);
    if (message != NULL && expected != NULL) {
        json_t *trees[] = {wire_json_write(message), wire_json_write(expected)};
        char *texts[] = {json_dumps(trees[0], 0), json_dumps(trees[1], 0)};
        assert_string_equal(texts[0], texts[1]);
        for (size_t i = 0; i < COUNT_OF(trees); i++) {
            free(texts[i]);
            json_decref(trees[i]);
        }
    }
}

static void assert_hash(const char *text, const Mcufarm__Worker__Reply *reply)
{
    char expected[TEXT_BYTES];
    snprintf(expected, sizeof(expected), "%016" PRIx64, reply->status->state_hash);
    assert_string_equal(text, expected);
}

/* The attempt's result, and its outcome if it has one, are those of this run in a new session. */
static void assert_as_session(const struct told *told, size_t index, uint64_t seed, const char *run)
{
    struct peer peer = peer_create(IMAGE, seed);
    struct buffer console = {0};
    Mcufarm__Worker__Reply *reply = peer_run(&peer, run, &console);
    const Mcufarm__Worker__Progress *expected = reply->progress;
    const Mcufarm__V1__AttemptResult *result = told->results[index];
    assert_non_null(result);
    assert_string_equal(result->reason, expected->stop->reason);
    assert_string_equal(result->console, buffer_text(&console));
    assert_int_equal(result->time_ns, reply->status->time_ns);
    assert_int_equal(result->instructions, reply->status->instructions);
    assert_hash(result->state_hash, reply);
    assert_same_message(result->readings, expected->readings);
    assert_int_equal(result->success, told->keys[index] & 1);
    if (told->outcomes[index] != NULL) {
        const Mcufarm__V1__RunResult *outcome = told->outcomes[index]->result;
        assert_same_message(outcome->stop, expected->stop);
        assert_same_message(outcome->readings, expected->readings);
        assert_hash(outcome->state_hash, reply);
        assert_int_equal(outcome->n_findings, expected->n_findings);
        for (size_t i = 0; i < outcome->n_findings; i++) {
            assert_same_message(outcome->findings[i], expected->findings[i]);
        }
    }
    wire_free(reply);
    buffer_free(&console);
    peer_destroy(&peer);
}

#define LINE(text) "'input': {'text': '" text "\\n'}"
#define THEN(text) "'stimuli': [{'delay_ns': 5000000, 'input': {'text': '" text "\\n'}}]"

static void every_way_to_stop_is_as_in_a_session(void **state)
{
    (void)state;
    static const struct {
        const char *run;
        const char *reason;
        bool success;
    } cases[] = {
        {LINE("ab") ", 'until': 'no'", "matched", true},
        {LINE("aa") ", 'until': 'no'", "idle", false},
        {LINE("E0"), "exited", true},
        {LINE("E3"), "exited", false},
        {LINE("F"), "fault", false},
        {LINE("F") ", 'stop_on_fault': true", "fault", false},
        {LINE("G"), "idle", false},
        {LINE("H"), "stuck", false},
        {LINE("P"), "idle", true},
        {LINE("P") ", " THEN("b") ", 'duration_ns': 9000000", "idle", true},
        {LINE("P") ", " THEN("T") ", 'duration_ns': 9000000", "time-limit", true},
        {LINE("T") ", 'duration_ns': 9000000", "time-limit", true},
        {LINE("L") ", 'until_pin': {'name': 'PD12', 'condition': 'high'}", "matched", true},
        {LINE("a") ", 'until_at': 'answer'", "matched", true},
        {LINE("a") ", 'until_value': {'name': 'sum', 'value': '107'}", "matched", true},
        {LINE("a") ", 'breakpoints': [{'place': 'answer'}]", "breakpoint", true},
        {LINE("b") ", 'watchpoints': [{'name': 'sum'}]", "breakpoint", true},
        {LINE("a") ", 'max_instructions': 100", "stepped", true},
        {LINE("a") ", 'baud': 9600", "idle", false},
        {LINE("L") ", 'read_pins': ['PD12'], 'read_variables': ['sum', 'mood', 'line'], "
                   "'read_peripherals': ['GPIOD.ODR'], 'read_stacks': true",
         "idle", true},
        {LINE("a"), "idle", true},
    };
    struct buffer json = {0};
    char text[TEXT_BYTES];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        snprintf(text, sizeof(text), "%s{'run': {%s}}%s", i == 0 ? "{'attempts': [" : ", ",
                 cases[i].run, i + 1 == COUNT_OF(cases) ? "]}" : "");
        buffer_append(&json, text, strlen(text));
    }
    struct told *told = run_batch(buffer_text(&json), LONG_QUANTUM_US);
    assert_int_equal(told->key_count, COUNT_OF(cases));
    uint64_t instructions = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        snprintf(text, sizeof(text), "{%s}", cases[i].run);
        assert_as_session(told, i, 0, text);
        const Mcufarm__V1__AttemptResult *result = told->results[i];
        if (strcmp(result->reason, cases[i].reason) != 0 || result->success != cases[i].success) {
            test_fail("%s ended as %s, with success %d", text, result->reason, result->success);
        }
        instructions += result->instructions;
    }
    assert_int_equal(told->instructions, instructions);
    forget(told);
    buffer_free(&json);
}

static void what_is_looked_up_once_is_read_afresh(void **state)
{
    (void)state;
#define LOOKS                                          \
    "'until_value': {'name': 'sum', 'value': '206'}, " \
    "'read_variables': ['sum', 'mood[1]', 'line']"
    struct told *told = run_batch("{'run': {" LOOKS "}, 'sweeps': [{'inputs': {'texts': "
                                  "['a\\n', 'L\\n', 'bb\\n']}}]}",
                                  LONG_QUANTUM_US);
    assert_as_session(told, 0, 0, "{" LINE("a") ", " LOOKS "}");
    assert_as_session(told, 1, 0, "{" LINE("L") ", " LOOKS "}");
    assert_as_session(told, 2, 0, "{" LINE("bb") ", " LOOKS "}");
    assert_string_equal(told->results[1]->readings->variables[1]->text, "105 'i'");
    forget(told);
}

static void own_runs_add_stimuli_and_replace_the_rest(void **state)
{
    (void)state;
#define SHARED "{'delay_ns': 2000000, 'input': {'text': 'b\\n'}}"
#define OWN "{'delay_ns': 4000000, 'input': {'text': 'cc\\n'}}"
    struct told *told = run_batch(
        "{'run': {" LINE(
            "a") ", 'stimuli': [" SHARED "], 'duration_ns': 8000000, "
                 "'read_variables': ['sum']}, 'attempts': [{}, {'run': {'stimuli': [" OWN "]}}, "
                 "{'run': {" LINE("L") ", 'duration_ns': 0, 'read_variables': ['mood']}}, {}]}",
        LONG_QUANTUM_US);
    assert_as_session(told, 1, 0,
                      "{" LINE("a") ", 'stimuli': [" SHARED ", " OWN "], 'duration_ns': 8000000, "
                                    "'read_variables': ['sum']}");
    assert_as_session(told, 2, 0,
                      "{" LINE("L") ", 'stimuli': [" SHARED "], 'duration_ns': 0, "
                                    "'read_variables': ['mood']}");
    assert_string_equal(told->results[0]->console, "no\nok\n");
    assert_same_message(told->results[3]->readings, told->results[0]->readings);
    assert_int_equal(told->keys[3], told->keys[0]);
    assert_int_equal(told->outcome_count, 3);
    forget(told);
}

static void sweeps_vary_inputs_bytes_times_and_seeds(void **state)
{
    (void)state;
    struct told *told = run_batch(
        "{'run': {" THEN(
            "R") "}, 'attempts': [{'name': 'first'}, {'name': 'second', 'seed': 99}], "
                 "'sweeps': [{'byte': {'offset': 1, 'first': 97}, 'count': 2}, "
                 "{'inputs': {'texts': ['a_\\n', 'b_c\\n']}}, {'seed': {'first': 7}, 'count': 3}, "
                 "{'time': {'step_ns': 350}, 'count': 2}]}",
        LONG_QUANTUM_US);
    assert_int_equal(told->key_count, 48);
    assert_as_session(told, 0, 7, "{" LINE("aa") ", " THEN("R") "}");
    assert_as_session(told, 47, 9,
                      "{" LINE("bbc") ", 'stimuli': [{'delay_ns': 5000350, "
                                      "'input': {'text': 'R\\n'}}]}");
    assert_int_equal(told->outcome_count, 6); /* ok or no, and three numbers */
    assert_string_equal(told->outcomes[14]->attempt,
                        "first; byte 1 is 0x62; input \"a_\\n\"; seed 8; stimulus 0 later by 0 ns");
    forget(told);

    told = run_batch("{'run': {" LINE("R") "}, 'attempts': [{'seed': 5}, {}]}", LONG_QUANTUM_US);
    assert_as_session(told, 0, 5, "{" LINE("R") "}");
    assert_as_session(told, 1, 0, "{" LINE("R") "}");
    assert_string_equal(told->outcomes[0]->attempt, "seed 5");
    forget(told);
}

#define SUMS \
    "'run': {" LINE("a_") ", 'until': 'ok'}, 'sweeps': [{'byte': {'offset': 1, 'first': 32}"

static void only_what_is_asked_for_is_told(void **state)
{
    (void)state;
    struct told *told = run_batch("{" SUMS "}], 'stream': 'failures'}", LONG_QUANTUM_US);
    assert_int_equal(told->key_count, 224);
    assert_int_equal(told->result_count, 112);
    assert_int_equal(told->outcome_count, 2);
    assert_false(told->results[0]->success);
    forget(told);

    told = run_batch("{" SUMS "}], 'stream': 'none', 'stop_at': 'success', 'max_outcomes': 1}",
                     LONG_QUANTUM_US);
    assert_int_equal(told->key_count, 2);
    assert_int_equal(told->result_count, 0);
    assert_string_equal(told->outcomes[1]->result->console, "ok");
    forget(told);

    told = run_batch("{" SUMS "}], 'attempts': [{'run': {'read_variables': ['sum']}}], "
                     "'max_outcomes': 5}",
                     LONG_QUANTUM_US);
    assert_int_equal(told->outcome_count, 5);
    assert_int_equal(told->results[200]->readings->variables[0]->values[0]->integer,
                     'a' + 232 + '\n');
    forget(told);
}

#define CHATTER "'run': {" LINE("C_") "}, 'sweeps': [{'byte': {'offset': 1, 'first': 32}, 'count': "

/* Returns whether more is to come. A quantum of no time completes one attempt at most. */
static bool give_share(struct told *told, uint64_t first, uint64_t count, uint32_t quantum_us)
{
    Mcufarm__Worker__BatchShare share = MCUFARM__WORKER__BATCH_SHARE__INIT;
    share.first = first;
    share.count = count;
    Mcufarm__Worker__BatchQuantum quantum = MCUFARM__WORKER__BATCH_QUANTUM__INIT;
    quantum.share = &share;
    quantum.host_time_us = quantum_us;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_BATCH;
    command.batch = &quantum;
    return take_reply(told, peer_ask(&told->peer, &command));
}

static void a_share_may_shrink_and_the_next_may_be_lower(void **state)
{
    (void)state;
    struct told *told = run_batch("{" SUMS "}], 'stream': 'none'}", LONG_QUANTUM_US);
    assert_int_equal(told->outcome_count, 2);
    assert_true(give_share(told, 100, 50, 0));
    assert_false(give_share(told, 100, 7, LONG_QUANTUM_US));
    assert_int_equal(told->key_count, 224 + 7);
    assert_memory_equal(told->keys + 224, told->keys + 100, 7 * sizeof(told->keys[0]));
    assert_int_equal(told->outcome_count, 2);

    /* Of the two outcomes, attempt 0 was told with one, and attempt 1 with the other. */
    assert_false(give_share(told, 1, 10, LONG_QUANTUM_US));
    assert_int_equal(told->outcome_count, 3);
    forget(told);
}

static void chatter_is_bounded_but_tells_outcomes_apart(void **state)
{
    (void)state;
    struct told *whole = run_batch("{" CHATTER "40}]}", LONG_QUANTUM_US);
    assert_true(whole->reply_count > 1);
    assert_int_equal(whole->outcome_count, 2);
    assert_string_equal(whole->results[0]->console, whole->results[1]->console);
    const Mcufarm__V1__RunResult *result = whole->outcomes[0]->result;
    assert_int_equal(result->console_bytes.len + result->console_dropped_bytes, 1 + 2000 * 50);
    assert_true(result->console_dropped_bytes > 0);

    /* Every quantum is as short as can be, and ends within an attempt. */
    struct told *cut = run_batch("{" CHATTER "3}]}", 0);
    assert_true(cut->reply_count > 6);
    assert_memory_equal(cut->keys, whole->keys, 3 * sizeof(cut->keys[0]));
    assert_same_message(cut->results[2], whole->results[2]);
    forget(cut);
    forget(whole);

    struct told *deaf = run_batch("{" CHATTER "2}], 'ignore_console': true}", LONG_QUANTUM_US);
    assert_int_equal(deaf->outcome_count, 1);
    forget(deaf);
}

static void a_reopened_attempt_goes_on_as_a_session(void **state)
{
    (void)state;
    struct told *all = run_batch("{" SUMS ", 'count': 4}]}", LONG_QUANTUM_US);
    struct told *one = run_batch("{" SUMS "}], 'reopen': {'index': 3}}", LONG_QUANTUM_US);
    assert_same_message(one->results[3], all->results[3]);
    assert_hash(all->results[3]->state_hash, one->replies[one->reply_count - 1]);
    struct buffer console = {0};
    wire_free(peer_run(&one->peer, "{}", &console));
    assert_string_equal(buffer_text(&console), "\n");
    forget(one);

    one = run_batch("{" SUMS "}], 'reopen': {'index': 3, 'at_start': true}}", LONG_QUANTUM_US);
    assert_int_equal(one->key_count, 0);
    Mcufarm__Worker__Reply *reply = peer_run(&one->peer, "{'until': 'ok'}", &console);
    assert_hash(all->results[3]->state_hash, reply);
    wire_free(reply);
    buffer_free(&console);
    forget(one);
    forget(all);
}

static void an_error_names_its_attempt_and_follows_the_earlier_ones(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{'attempts': [{}, {'name': 'typo', 'run': {'until_at': 'answre'}}]}",
         "attempt 1 (typo): "},
        {"{'attempts': [{}, {'run': {'read_pins': ['PZ9']}}]}", "attempt 1: "},
        {"{'attempts': [{}, {'run': {'stimuli': [{}]}}]}", "attempt 1: a stimulus needs"},
        {"{'attempts': [{}, {'run': {'step': {}}}]}", "cannot have `step`"},
        {"{'sweeps': [{'inputs': {'texts': ['ab', 'a']}}, {'byte': {'offset': 1}, 'count': 1}]}",
         "attempt 1 (input \"a\"; byte 1 is 0x00): a sweep varies byte 1"},
        {"{'attempts': [{'run': {" THEN("a") "}}, {}], "
                                             "'sweeps': [{'time': {'step_ns': 1}, 'count': 1}]}",
         "but the run has 0 `stimuli`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct told *told = run_batch(cases[i][0], LONG_QUANTUM_US);
        assert_int_equal(told->key_count, 1);
        assert_non_null(told->error);
        assert_contains(told->error, cases[i][1]);
        forget(told);
    }
}

static void sweeps_that_cannot_be_counted_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{}", "sweeps[0] varies nothing"},
        {"{'seed': {}}", "needs a `count`"},
        {"{'seed': {'first': '18446744073709551615'}, 'count': 2}", "past 64 bits"},
        {"{'time': {}, 'count': 2}", "needs a `step_ns`"},
        {"{'time': {'step_ns': '9223372036854775808'}, 'count': 3}", "past 64 bits"},
        {"{'byte': {'first': 200}, 'count': 57}", "past 255"},
        {"{'inputs': {}}", "either `texts` or `data`"},
        {"{'inputs': {'texts': ['a']}, 'count': 2}", "above the number of its inputs"},
        {"{'byte': {}}, {'byte': {}}", "sweeps[1] varies the same"},
        {"{'seed': {}, 'count': '4503599627370496'}, {'byte': {}}", "fewer steps"},
        {"{}, {}, {}, {}, {}, {}, {}, {}, {}", "the limit is 8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[TEXT_BYTES];
        snprintf(text, sizeof(text), "{'sweeps': [%s]}", cases[i][0]);
        Mcufarm__V1__AttemptsRequest *request =
            peer_parse(&mcufarm__v1__attempts_request__descriptor, text);
        struct sweep_plan plan;
        assert_false(sweeps_plan(request, &plan, text));
        assert_contains(text, cases[i][1]);
        wire_free(request);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_to_stop_is_as_in_a_session),
        cmocka_unit_test(what_is_looked_up_once_is_read_afresh),
        cmocka_unit_test(own_runs_add_stimuli_and_replace_the_rest),
        cmocka_unit_test(sweeps_vary_inputs_bytes_times_and_seeds),
        cmocka_unit_test(only_what_is_asked_for_is_told),
        cmocka_unit_test(a_share_may_shrink_and_the_next_may_be_lower),
        cmocka_unit_test(chatter_is_bounded_but_tells_outcomes_apart),
        cmocka_unit_test(a_reopened_attempt_goes_on_as_a_session),
        cmocka_unit_test(an_error_names_its_attempt_and_follows_the_earlier_ones),
        cmocka_unit_test(sweeps_that_cannot_be_counted_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
