/* The verbs fuzz and try_input, with real workers and the example shell, for which it is a failure
 * to reach `add`. */
#include "searching.h"
#include "tests/system/server/processes.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define ADD_ONE "'data': 'YWRkIDEK'" /* "add 1\n" */
#define ECHO_HI "'data': 'ZWNobyBoaQo='"

void prepare_for_searches(struct farm *farm)
{
    farm->image = farm_upload(farm, FIRMWARE("examples/stm32f4_discovery"));
    farm->peer->events = json_array();
}

json_t *await_failures(struct peer *peer, uint64_t count)
{
    for (size_t seen = 0;; seen++) {
        while (seen == json_array_size(peer->events)) {
            assert_int_equal(json_array_size(peer->unclaimed), 0);
            assert_true(peer_receive(peer));
        }
        json_t *counts = json_at(json_array_get(peer->events, seen), "fuzz.counts");
        if (number_at(counts, "failures") >= count) {
            return counts;
        }
    }
}

static int setup(void **state)
{
    prepare_for_searches(limited_start_with_cores(state, NO_LIMITS, "2"));
    return 0;
}

/* Returns once it has found the failure. */
static uint64_t begin_endless_search(struct farm *farm, struct peer *peer)
{
    json_array_clear(peer->events);
    uint64_t id =
        peer_send(peer, "fuzz", "{" START ", " TARGET ", " HINT ", " ENDLESS "}", farm->image);
    await_failures(peer, 1);
    return id;
}

static void one_worker_repeats_a_search(void **state)
{
    struct farm *farm = *state;
    json_t *replies[2];
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        replies[i] = ask(farm->peer, "fuzz",
                         "{" START ", " TARGET ", " HINT ", 'max_executions': 600, "
                         "'max_workers': 1, 'search_seed': 7, 'save_corpus': true}",
                         farm->image);
        json_object_del(replies[i], "message");
        json_object_del(json_at(replies[i], "counts"), "elapsed_ms");
    }
    assert_true(json_equal(replies[0], replies[1]));
    assert_text_at(replies[0], "ended_by", "executions");
    assert_text_at(replies[0], "failures.0.kind", "reached");
    assert_int_not_equal(number_at(replies[0], "failures.0.count"), 0);
}

static void the_time_ends_a_search(void **state)
{
    struct farm *farm = *state;
    json_t *reply = ask(farm->peer, "fuzz", "{" START ", 'time_ms': 1}", farm->image);
    assert_text_at(reply, "ended_by", "time");
    assert_contains(text_at(reply, "message"), "found no failure in");
}

static void a_cancelled_search_finishes(void **state)
{
    struct farm *farm = *state;
    uint64_t id = begin_endless_search(farm, farm->peer);
    family_await(farm->broker.pid, 2);
    assert_true(flag_at(ask(farm->peer, "cancel", "{'request': %u}", (unsigned)id), "cancelled"));
    json_t *reply = peer_reply(farm->peer, id);
    assert_text_at(reply, "ended_by", "cancelled");
    assert_int_equal(count_at(reply, "failures"), 1);
    assert_contains(text_at(reply, "coverage.lcov"), "FNDA:1,main");
    family_await(farm->broker.pid, 0);
}

static void a_search_ends_with_its_connection(void **state)
{
    struct farm *farm = *state;
    struct peer *other = peer_connect(farm->socket_path);
    other->events = json_array();
    begin_endless_search(farm, other);
    peer_close(other);
    family_await(farm->broker.pid, 0);
}

static void a_killed_worker_ends_the_search(void **state)
{
    struct farm *farm = *state;
    uint64_t id = begin_endless_search(farm, farm->peer);
    kill(family_await(farm->broker.pid, 2).workers[0], SIGKILL);
    json_t *reply = peer_reply(farm->peer, id);
    assert_text_at(reply, "ended_by", "lost");
    assert_text_at(reply, "failures.0.kind", "reached");
    family_await(farm->broker.pid, 0);
}

static void limits_end_a_search_and_keep_its_finds(void **state)
{
    struct farm *farm = *state;
    uint64_t id = begin_endless_search(farm, farm->peer);
    limited_reload(farm, "defaults: {run_wall_time: 1ms}");
    json_t *reply = peer_reply(farm->peer, id);
    assert_text_at(reply, "ended_by", "quota");
    assert_contains(text_at(reply, "message"), "run_wall_time = 1ms");
    assert_text_at(reply, "failures.0.kind", "reached");

    limited_reload(farm, "defaults: {awake_sessions: 1, images: 1}");
    reply = ask(farm->peer, "fuzz", "{" START ", 'max_executions': 50, 'save_corpus': true}",
                farm->image);
    assert_int_equal(number_at(reply, "counts.workers"), 1);
    assert_null(json_at(reply, "corpus"));
    assert_contains(text_at(reply, "notices.0"), "the corpus was not saved");

    const char *session = farm_create(farm, 0);
    assert_over(farm->peer, "awake_sessions = 1", "fuzz", "{" START "}", farm->image);
    ask(farm->peer, "close_session", ON_SESSION, session);
    limited_reload(farm, NO_LIMITS);
}

static void bad_requests_are_explained(void **state)
{
    struct farm *farm = *state;
    struct peer *peer = farm->peer;
    assert_refused(peer, "invalid-argument", "`start`", "fuzz", "{}");
    assert_refused(peer, "limit", "65536 bytes at most", "fuzz",
                   "{" START ", 'max_input_bytes': 65537}", farm->image);
    assert_refused(peer, "limit", "256 bytes", "fuzz", "{" START ", 'words': ['%257d']}",
                   farm->image, 0);
    assert_refused(peer, "not-found", "sha256:00", "fuzz", "{" START ", 'corpus': 'sha256:00'}",
                   farm->image);
    assert_refused(peer, "invalid-argument", "nowhere", "fuzz",
                   "{" START ", 'target': {'fail_at': ['nowhere']}}", farm->image);
    family_await(farm->broker.pid, 0);
}

static json_t *try_input(struct farm *farm, const char *session, const char *data)
{
    return ask(farm->peer, "try_input", "{'session': '%s', " TARGET ", %s}", session, data);
}

static void a_try_leaves_no_trace(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_create(farm, 0);
    json_t *echoed = try_input(farm, session, ECHO_HI);
    assert_null(json_at(echoed, "failure"));
    assert_int_not_equal(count_at(echoed, "edges"), 0);
    assert_text_at(try_input(farm, session, ADD_ONE), "failure.kind", "reached");
    assert_true(json_equal(try_input(farm, session, ECHO_HI), echoed));

    json_t *result =
        ask(farm->peer, "run", "{'session': '%s', 'input': {'text': 'add 5\\n'}}", session);
    assert_contains(text_at(result, "console"), "total 5");
    assert_null(strstr(text_at(result, "console"), "echo"));

    /* 65538 bytes of base64. */
    assert_refused(farm->peer, "limit", "cut it short", "try_input",
                   "{'session': '%s', 'data': '%087384d'}", session, 0);
    ask(farm->peer, "close_session", ON_SESSION, session);
}

/* After a pause, a new worker looks for the start anew. */
static void only_the_first_try_moves_a_session_on(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_create(farm, 0);
    json_t *places[2];
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        try_input(farm, session, ECHO_HI);
        ask(farm->peer, "pause", ON_SESSION, session);
        places[i] = ask(farm->peer, "run", "{'session': '%s', 'duration_ns': 0}", session);
    }
    assert_int_not_equal(number_at(places[0], "time_ns"), 0);
    assert_int_equal(number_at(places[1], "time_ns"), number_at(places[0], "time_ns"));
    assert_text_at(places[1], "state_hash", text_at(places[0], "state_hash"));
    ask(farm->peer, "close_session", ON_SESSION, session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_hear_of_each_others_finds),
        cmocka_unit_test(a_lying_worker_ends_the_search),
        cmocka_unit_test(a_lost_worker_loses_nothing),
        cmocka_unit_test(what_a_worker_sends_is_bounded),
        cmocka_unit_test(a_second_cancel_does_not_wait),
        cmocka_unit_test(a_lying_try_loses_its_session),
        cmocka_unit_test(a_try_has_its_session_to_itself),
        cmocka_unit_test(a_limit_cuts_a_try_short),
        cmocka_unit_test(a_damaged_corpus_is_refused),
        cmocka_unit_test(the_corpus_of_every_release_opens),
        cmocka_unit_test(one_worker_repeats_a_search),
        cmocka_unit_test(the_time_ends_a_search),
        cmocka_unit_test(a_cancelled_search_finishes),
        cmocka_unit_test(a_search_ends_with_its_connection),
        cmocka_unit_test(a_killed_worker_ends_the_search),
        cmocka_unit_test(limits_end_a_search_and_keep_its_finds),
        cmocka_unit_test(bad_requests_are_explained),
        cmocka_unit_test(a_try_leaves_no_trace),
        cmocka_unit_test(only_the_first_try_moves_a_session_on),
    };
    const struct CMUnitTest with_own_farm[] = {
        OWN_FARM_TEST(a_saved_corpus_resumes_after_a_restart),
    };
    return cmocka_run_group_tests(tests, setup, farm_teardown) +
           cmocka_run_group_tests(with_own_farm, NULL, NULL);
}
