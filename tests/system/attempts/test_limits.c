/* Attempts under a tenant's limits, beside other tenants, and when a worker, the client or the
 * server goes wrong. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "../limits/limited.h"
#include "batches.h"
#include "tests/system/server/processes.h"
#include "tests/system/server/stand_in.h"

#define QUIET "'stream': 'none', "

enum {
    CORES = 3,
    SOME_WORK_NS = 50000000,
};

static int start_farm(void **state)
{
    limited_start_with_cores(state, "{}", "3");
    return 0;
}

static int lift_limits(void **state)
{
    struct farm *farm = *state;
    family_await(farm->broker.pid, 0);
    limited_reload(farm, "{}");
    return 0;
}

static json_t *cancel(struct peer *peer, uint64_t id)
{
    assert_true(flag_at(ask(peer, "cancel", "{'request': %u}", (unsigned)id), "cancelled"));
    json_t *reply = batch_reply(peer, id);
    assert_text_at(reply, "ended_by", "cancelled");
    return reply;
}

static uint64_t usage_at(struct peer *peer, const char *path)
{
    return number_at(item_at(ask(peer, "usage", "{}"), "tenants", 0), path);
}

static void slow_attempts_spread_over_the_cores_and_can_be_cancelled(void **state)
{
    struct farm *farm = *state;
    uint64_t id = batch_send(farm->peer, "{" READY ", " ENDLESS "}", farm->image);
    family_await(farm->broker.pid, CORES);
    assert_int_equal(usage_at(farm->peer, "now.running_sessions"), CORES);
    assert_int_equal(count_at(ask(farm->peer, "list_sessions", "{}"), "sessions"), 0);
    assert_text_at(cancel(farm->peer, id), "message",
                   "0 of 64 attempts ran; then the request was cancelled");
}

static void quick_attempts_spread_too_and_a_cancel_keeps_their_results(void **state)
{
    struct farm *farm = *state;
    uint64_t id = batch_send(farm->peer, "{" READY ", " QUIET COUNTLESS "}", farm->image);
    batch_await_progress(farm->peer);
    family_await(farm->broker.pid, CORES);
    json_t *reply = cancel(farm->peer, id);
    assert_int_equal(number_at(reply, "outcomes.0.ranges.0.last") + 1, number_at(reply, "done"));
}

static void usage_and_metrics_count_what_was_simulated(void **state)
{
    struct farm *farm = *state;
    uint64_t instructions = usage_at(farm->peer, "totals.instructions");
    uint64_t virtual_ns = usage_at(farm->peer, "totals.virtual_ns");
    uint64_t runs = usage_at(farm->peer, "totals.runs");
    json_t *reply =
        batch_ask(farm->peer, "{" POWER_ON ", 'run': {'input': {'text': '+p3'}}, " SEEDS(50) "}",
                  farm->image);
    assert_int_equal(usage_at(farm->peer, "totals.instructions") - instructions,
                     50 * number_at(reply, "results.0.instructions"));
    assert_int_equal(usage_at(farm->peer, "totals.virtual_ns") - virtual_ns,
                     50 * number_at(reply, "results.0.time_ns"));
    assert_int_equal(usage_at(farm->peer, "totals.runs") - runs, 1);
    assert_contains(text_at(ask(farm->peer, "metrics", "{}"), "text"),
                    "mcufarm_attempts_total{outcome=\"failure\"} 50\n");
}

static void there_are_as_many_workers_as_there_is_room_for(void **state)
{
    struct farm *farm = *state;
    static const char *const keys[] = {"sessions", "awake_sessions", "running_sessions"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char text[64];
        snprintf(text, sizeof(text), "defaults: {%s: 2}", keys[i]);
        limited_reload(farm, text);
        uint64_t id = batch_send(farm->peer, "{" READY ", " ENDLESS "}", farm->image);
        family_await(farm->broker.pid, 2);
        snprintf(text, sizeof(text), "%s = 2", keys[i]);
        assert_over(farm->peer, text, "attempts", "{" READY "}", farm->image);
        assert_int_equal(usage_at(farm->peer, "now.awake_sessions"), 2);
        cancel(farm->peer, id);
        family_await(farm->broker.pid, 0);
    }
}

/* Enough for workers' memory to be measured, and for several chances to hire. */
static void await_some_work(struct farm *farm)
{
    uint64_t goal = usage_at(farm->peer, "totals.cpu_ns") + SOME_WORK_NS;
    for (unsigned turns = 0; usage_at(farm->peer, "totals.cpu_ns") < goal;) {
        keep_waiting(&turns, "the attempts to run");
    }
}

static void with_memory_for_two_workers_one_does_the_work(void **state)
{
    struct farm *farm = *state;
    uint64_t idle_bytes = usage_at(farm->peer, "now.memory_bytes");
    limited_reload(farm, "defaults: {running_sessions: 1}");
    uint64_t id = batch_send(farm->peer, "{" READY ", " ENDLESS "}", farm->image);
    await_some_work(farm);
    uint64_t worker_bytes = usage_at(farm->peer, "now.memory_bytes") - idle_bytes;

    char text[64];
    snprintf(text, sizeof(text), "defaults: {memory: %" PRIu64 "B}", idle_bytes + 2 * worker_bytes);
    limited_reload(farm, text);
    await_some_work(farm);
    assert_int_equal(usage_at(farm->peer, "now.awake_sessions"), 1);
    limited_reload(farm, "{}");
    family_await(farm->broker.pid, CORES);
    cancel(farm->peer, id);
}

static void a_limit_ends_them_with_their_results_so_far(void **state)
{
    struct farm *farm = *state;
    static const char *const settings[][2] = {
        {"defaults: {run_wall_time: 1ms}", "run_wall_time = 1ms"},
        {"defaults: {cpu_seconds: 0.001}", "cpu_seconds = 0.001"},
        {"defaults: {memory: 1KiB}", "memory = 1KiB"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        uint64_t id = batch_send(farm->peer, "{" READY ", " QUIET COUNTLESS "}", farm->image);
        batch_await_progress(farm->peer);
        limited_reload(farm, settings[i][0]);
        json_t *reply = batch_reply(farm->peer, id);
        assert_text_at(reply, "ended_by", "quota");
        assert_contains(text_at(reply, "message"), settings[i][1]);
        assert_true(number_at(reply, "successes") > 0);
        lift_limits(state);
    }
    limited_reload(farm, "defaults: {run_output: 100B}");
    json_t *reply = batch_ask(farm->peer, "{" READY ", " COUNTLESS "}", farm->image);
    assert_contains(text_at(reply, "message"), "run_output = 100B");
}

static struct peer *connect_as(struct farm *farm, const char *tenant, const char **token)
{
    *token = text_at(ask(farm->peer, "create_token", "{'tenant': '%s'}", tenant), "token");
    struct peer *peer = peer_connect(farm->socket_path);
    ask(peer, "authenticate", "{'token': '%s'}", *token);
    return peer;
}

static const char *upload_as(struct peer *peer)
{
    return farm_upload(&(struct farm){.peer = peer}, FIRMWARE("obedient"));
}

/* The other has work for twice the cores, for ever. */
static void another_tenant_gets_its_share_and_a_revoked_token_ends_them(void **state)
{
    struct farm *farm = *state;
    const char *token;
    struct peer *other = connect_as(farm, "other", &token);
    const char *image = upload_as(other);
    uint64_t greedy = batch_send(other, "{" READY ", " ENDLESS "}", image);
    peer_send(other, "attempts", "{" READY ", " ENDLESS "}", image);
    family_await(farm->broker.pid, 2 * CORES);
    json_t *reply = batch_ask(farm->peer, "{" READY ", " QUIET SEEDS(2000) "}", farm->image);
    assert_int_equal(number_at(reply, "successes"), 2000);
    ask(farm->peer, "revoke_token", "{'token': '%s'}", token);
    assert_error(other, greedy, "unauthenticated", "revoked");
    peer_close(other);
}

static void they_end_with_their_connection(void **state)
{
    struct farm *farm = *state;
    struct peer *peer = peer_connect(farm->socket_path);
    peer_send(peer, "attempts", "{" READY ", " ENDLESS "}", farm->image);
    family_await(farm->broker.pid, CORES);
    peer_close(peer);
}

/* Until a whole request of another connection has added nothing but its own instructions. */
static void await_standstill(struct farm *farm)
{
    for (unsigned turns = 0, calm = 0; calm < 3; keep_waiting(&turns, "the workers to wait")) {
        uint64_t before = usage_at(farm->peer, "totals.instructions");
        json_t *reply = batch_ask(farm->peer, "{" POWER_ON "}", farm->image);
        uint64_t gain = usage_at(farm->peer, "totals.instructions") - before;
        calm = gain == number_at(reply, "results.0.instructions") ? calm + 1 : 0;
    }
}

static void workers_wait_for_a_slow_reader_who_loses_nothing(void **state)
{
    struct farm *farm = *state;
    struct peer *slow = peer_connect(farm->socket_path);
    /* Each prints 4 KiB, so a few hundred fill the buffers. */
    uint64_t id = batch_send(slow,
                             "{" READY ", 'run': {'input': {'text': 'n'}, 'until': '00000004'}, "
                             "'max_workers': 2, " SEEDS(1500) "}",
                             farm->image);
    batch_await_progress(slow);
    await_standstill(farm);
    assert_true(usage_at(farm->peer, "now.running_sessions") > 0);
    assert_int_equal(count_at(batch_reply(slow, id), "results"), 1500);
    peer_close(slow);
}

static void what_is_ahead_of_an_endless_attempt_fills_a_bounded_window(void **state)
{
    struct farm *farm = *state;
    uint64_t id =
        batch_send(farm->peer,
                   "{'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'seed': %u}, "
                   "'run': {'until': 'first hangs'}, " SEEDS(1000000000000) "}",
                   farm->image, PRETEND_TO_ATTEMPT);
    family_await(farm->broker.pid, CORES);
    /* The first counts virtual time, and the others instructions. */
    for (unsigned turns = 0, calm = 0; calm < 20; keep_waiting(&turns, "the window to be full")) {
        json_t *before = item_at(ask(farm->peer, "usage", "{}"), "tenants", 0);
        while (usage_at(farm->peer, "totals.virtual_ns") <
               number_at(before, "totals.virtual_ns") + 20) {
        }
        bool stands =
            usage_at(farm->peer, "totals.instructions") == number_at(before, "totals.instructions");
        calm = stands ? calm + 1 : 0;
    }
    assert_int_equal(number_at(cancel(farm->peer, id), "done"), 0);
}

static void a_lost_worker_ends_the_request_after_its_results(void **state)
{
    struct farm *farm = *state;
    uint64_t id =
        batch_send(farm->peer, "{" READY ", " QUIET COUNTLESS ", 'max_workers': 1}", farm->image);
    batch_await_progress(farm->peer);
    kill(family_await(farm->broker.pid, 1).workers[0], SIGKILL);
    assert_error(farm->peer, id, "session-lost", "the request could not go on: its worker");
    assert_text_at(json_array_get(farm->peer->events, 0), "attempts.outcomes.0.result.console",
                   "1\n");
}

static void a_lying_worker_is_found_out(void **state)
{
    struct farm *farm = *state;
    static const char *const lies[][2] = {
        {"too many", "ran more attempts than it was given"},
        {"too few", "lost count of its attempts"},
        {"no result", "sent other results"},
        {"wrong index", "sent other results"},
        {"wrong verdict", "sent other results"},
        {"own outcome", "sent other results"},
        {"second index", "sent other results"},
        {"padded number", "sent other results"},
        {"short text", "sent other results"},
        {"bad readings", "sent other results"},
        {"stray outcome", "described an outcome of no attempt"},
        {"no stop", "described an outcome of no attempt"},
        {"untold", "did not describe a new outcome"},
        {"past the stop", "went on past the attempt to stop at"},
        {"untold stop", "did not describe the attempt to stop at"},
    };
    for (size_t i = 0; i < COUNT_OF(lies); i++) {
        assert_refused(farm->peer, "session-lost", lies[i][1], "attempts",
                       "{'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'seed': %u}, "
                       "'run': {'until': '%s'}, 'stop_at': 'failure', " SEEDS(2) "}",
                       farm->image, PRETEND_TO_ATTEMPT, lies[i][0]);
    }
    json_t *reply = batch_ask(farm->peer,
                              "{'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'seed': "
                              "%u}, 'run': {'until': 'bad text'}}",
                              farm->image, PRETEND_TO_ATTEMPT);
    assert_text_at(reply, "results.0.reason", "?\xc3\xa9");
    assert_text_at(reply, "results.0.readings.variables.0.name", "?");
}

static void a_server_that_stops_gives_the_summary_so_far_and_has_logged_it(void **state)
{
    struct farm *farm = *state;
    uint64_t id = batch_send(farm->peer, "{" READY ", " QUIET COUNTLESS "}", farm->image);
    batch_await_progress(farm->peer);
    assert_int_equal(farm_signal(farm, SIGTERM), 0);
    json_t *reply = batch_reply(farm->peer, id);
    assert_text_at(reply, "ended_by", "cancelled");
    assert_contains(text_at(reply, "message"), "then the server is stopping");

    char text[256];
    snprintf(text, sizeof(text), "%s/audit.log", farm->data_path);
    struct buffer log = buffer_from_file(text);
    snprintf(
        text, sizeof(text),
        "\"verb\":\"attempts\",\"outcome\":\"ok\",\"request\":{\"board\":\"stm32f4_discovery\","
        "\"images\":[\"%s\"]},\"reply\":{\"done\":%s}",
        farm->image, text_at(reply, "done"));
    assert_contains(buffer_text(&log), text);
    buffer_free(&log);
}

int main(void)
{
#define TEST(test) cmocka_unit_test_teardown(test, lift_limits)
    const struct CMUnitTest tests[] = {
        TEST(usage_and_metrics_count_what_was_simulated),
        TEST(slow_attempts_spread_over_the_cores_and_can_be_cancelled),
        TEST(quick_attempts_spread_too_and_a_cancel_keeps_their_results),
        TEST(there_are_as_many_workers_as_there_is_room_for),
        TEST(with_memory_for_two_workers_one_does_the_work),
        TEST(a_limit_ends_them_with_their_results_so_far),
        TEST(another_tenant_gets_its_share_and_a_revoked_token_ends_them),
        TEST(they_end_with_their_connection),
        TEST(workers_wait_for_a_slow_reader_who_loses_nothing),
        TEST(what_is_ahead_of_an_endless_attempt_fills_a_bounded_window),
        TEST(a_lost_worker_ends_the_request_after_its_results),
        TEST(a_lying_worker_is_found_out),
        cmocka_unit_test(a_server_that_stops_gives_the_summary_so_far_and_has_logged_it),
    };
    return cmocka_run_group_tests(tests, start_farm, farm_teardown);
}
