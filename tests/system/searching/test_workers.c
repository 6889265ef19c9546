/* The broker's part of a search, with workers that pretend (stand_in_search.c). */
#include "searching.h"
#include "tests/system/server/processes.h"
#include "tests/system/server/stand_in.h"

#include <stdlib.h>
#include <string.h>

#include "proto/wire/base64.h"

static uint64_t send_pretence(struct farm *farm, const char *trick, const char *members)
{
    json_array_clear(farm->peer->events);
    return peer_send(farm->peer, "fuzz",
                     "{'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'seed': %d}, "
                     "'words': ['%s'], %s}",
                     farm->image, PRETEND_TO_SEARCH, trick, members);
}

static void assert_input(json_t *reply, const char *id, const char *input)
{
    size_t index = 0;
    json_t *failures = json_at(reply, "failures");
    while (strcmp(text_at(json_array_get(failures, index), "id"), id) != 0) {
        assert_true(++index < json_array_size(failures));
    }
    char *encoded = base64_encode((const uint8_t *)input, strlen(input));
    assert_text_at(json_array_get(failures, index), "input", encoded);
    free(encoded);
}

static size_t count_streamed_inputs(const struct peer *peer)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(peer->events); i++) {
        count += count_at(json_array_get(peer->events, i), "fuzz.inputs");
    }
    return count;
}

void workers_hear_of_each_others_finds(void **state)
{
    struct farm *farm = *state;
    uint64_t id = send_pretence(farm, "none", ENDLESS);
    assert_int_equal(number_at(await_failures(farm->peer, 3), "workers"), 2);
    ask(farm->peer, "cancel", "{'request': %u}", (unsigned)id);
    json_t *reply = peer_reply(farm->peer, id);
    assert_int_equal(count_at(reply, "failures"), 3);
    assert_input(reply, "one", "second's"); /* the shorter of the two */
    assert_input(reply, "first-heard", "second's");
    assert_input(reply, "second-heard", "the first's");
    assert_int_equal(count_streamed_inputs(farm->peer), 2);

    reply = peer_reply(farm->peer, send_pretence(farm, "none", "'max_executions': 301"));
    assert_text_at(reply, "ended_by", "executions");
    assert_int_equal(number_at(reply, "counts.executions"), 301);
    family_await(farm->broker.pid, 0);
}

void a_lying_worker_ends_the_search(void **state)
{
    struct farm *farm = *state;
    static const char *const lies[][2] = {
        {"bad id", "impossible id"},   {"no verdict", "without a verdict"},
        {"long failure", "too large"}, {"long input", "too long"},
        {"leap", "impossible counts"}, {"quit", "unasked"},
    };
    for (size_t i = 0; i < COUNT_OF(lies); i++) {
        uint64_t id = send_pretence(farm, lies[i][0], ENDLESS ", 'max_workers': 1");
        assert_error(farm->peer, id, "session-lost", lies[i][1]);
        assert_int_equal(json_array_size(farm->peer->events), 0);
    }
    json_t *reply = peer_reply(farm->peer, send_pretence(farm, "count back", ENDLESS));
    assert_text_at(reply, "ended_by", "lost");
    assert_contains(text_at(reply, "message"), "impossible counts");
    family_await(farm->broker.pid, 0);
}

void a_lost_worker_loses_nothing(void **state)
{
    struct farm *farm = *state;
    static const char members[] = ENDLESS ", 'max_workers': 1, 'save_corpus': true";
    json_t *reply = peer_reply(farm->peer, send_pretence(farm, "crash", members));
    assert_text_at(reply, "ended_by", "lost");
    assert_input(reply, "one", "the first's");

    uint64_t id = send_pretence(farm, "crash with nothing", members);
    assert_error(farm->peer, id, "session-lost", text_at(reply, "corpus"));
    assert_int_equal(count_streamed_inputs(farm->peer), 1);
    ask(farm->peer, "delete_image", "{'image': '%s'}", text_at(reply, "corpus"));
}

void what_a_worker_sends_is_bounded(void **state)
{
    struct farm *farm = *state;
    json_t *events = farm->peer->events;
    uint64_t id = send_pretence(farm, "flood", "'max_executions': 140, 'max_workers': 1");
    farm->peer->events = NULL; /* 8 MiB of them */
    json_t *reply = peer_reply(farm->peer, id);
    farm->peer->events = events;
    assert_int_equal(count_at(reply, "failures"), 128);
    assert_int_equal(count_at(reply, "notices"), 14);
    assert_contains(text_at(reply, "notices.12"), "the corpus is full");
    assert_contains(text_at(reply, "notices.13"), "more causes of failure");
}

void a_second_cancel_does_not_wait(void **state)
{
    struct farm *farm = *state;
    uint64_t id = send_pretence(farm, "never finish", "'max_executions': 1");
    await_failures(farm->peer, 1);
    ask(farm->peer, "cancel", "{'request': %u}", (unsigned)id);
    ask(farm->peer, "cancel", "{'request': %u}", (unsigned)id);
    json_t *reply = peer_reply(farm->peer, id);
    assert_int_not_equal(count_at(reply, "failures"), 0);
    assert_contains(text_at(reply, "notices.0"), "did not finish");
}

static uint64_t send_try(struct farm *farm, const char *session, const char *trick)
{
    char *encoded = base64_encode((const uint8_t *)trick, strlen(trick));
    uint64_t id =
        peer_send(farm->peer, "try_input", "{'session': '%s', 'data': '%s'}", session, encoded);
    free(encoded);
    return id;
}

void a_lying_try_loses_its_session(void **state)
{
    struct farm *farm = *state;
    static const char *const lies[][2] = {
        {"far edge", "beyond the map"}, {"no counts", "do not match"}, {"bad id", "impossible id"}};
    for (size_t i = 0; i < COUNT_OF(lies); i++) {
        const char *session = farm_create(farm, PRETEND_TO_SEARCH);
        peer_reply(farm->peer, send_try(farm, session, "none"));
        assert_error(farm->peer, send_try(farm, session, lies[i][0]), "session-lost", lies[i][1]);
        ask(farm->peer, "close_session", ON_SESSION, session);
    }
}

void a_try_has_its_session_to_itself(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_create(farm, PRETEND_TO_SEARCH);
    uint64_t id = send_try(farm, session, "never finish");
    assert_text_at(ask(farm->peer, "list_sessions", "{}"), "sessions.0.state", "running");

    struct peer *other = peer_connect(farm->socket_path);
    uint64_t reading = peer_send(other, "read_registers", ON_SESSION, session);
    /* Many quanta pass meanwhile, between any of which a run would have let it in. */
    const uint64_t enough_cpu_ns = 5000000;
    uint64_t before_ns = number_at(ask(other, "usage", "{}"), "tenants.0.totals.cpu_ns");
    for (unsigned turns = 0; number_at(ask(other, "usage", "{}"), "tenants.0.totals.cpu_ns") <
                             before_ns + enough_cpu_ns;) {
        keep_waiting(&turns, "the try to use CPU time");
    }
    assert_false(peer_has_answer(other, reading));
    assert_true(flag_at(ask(other, "cancel", ON_SESSION, session), "cancelled"));
    assert_error(farm->peer, id, "cancelled", "rewound");
    assert_error(other, reading, "invalid-argument", "only searches");
    peer_close(other);
    ask(farm->peer, "close_session", ON_SESSION, session);
}

void a_limit_cuts_a_try_short(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_create(farm, PRETEND_TO_SEARCH);
    uint64_t id = send_try(farm, session, "never finish");
    limited_reload(farm, "defaults: {run_wall_time: 1ms}");
    assert_limited(farm->peer, id, "run_wall_time = 1ms");
    limited_reload(farm, NO_LIMITS);
    peer_reply(farm->peer, send_try(farm, session, "none"));
    ask(farm->peer, "close_session", ON_SESSION, session);
}
