/* Workers and templates that crash, hang or talk nonsense cost nothing but their own session. */
#include <signal.h>

#include "tests/system/server/farm.h"
#include "tests/system/server/processes.h"
#include "tests/system/server/stand_in.h"

static void assert_lost(struct farm *farm, const char *session, const char *cause)
{
    assert_refused(farm->peer, "session-lost", cause, "run", "{'session': '%s'}", session);
    json_t *list = ask(farm->peer, "list_sessions", "{}");
    json_t *listed = json_array_get(json_at(list, "sessions"), count_at(list, "sessions") - 1);
    assert_text_at(listed, "id", session);
    assert_true(json_equal(listed, ask(farm->peer, "get_session", "{'session': '%s'}", session)));
    assert_text_at(listed, "state", "lost");
    assert_contains(text_at(listed, "lost_reason"), cause);
    ask(farm->peer, "close_session", "{'session': '%s'}", session);
}

static void each_offence_loses_one_session_and_says_why(void **state)
{
    static const struct {
        enum behaviour behaviour;
        const char *verb;
        const char *cause;
    } offences[] = {
        {CRASH, "run", "crashed (signal"},
        {EXIT, "get_session", "exited with status 7"},
        {FAIL_ASSERTION, "run", "`behaviour != FAIL_ASSERTION` is false in"},
        {SEND_GARBAGE, "run", "not a valid message"},
        {SEND_OVERSIZED, "run", "too large"},
        {SEND_TOO_MANY_PARTS, "run", "too many parts"},
        {SEND_ENDLESS_WAVEFORM, "run", "another waveform"},
        {SEND_WRONG_KIND, "run", "wrong kind of reply"},
        {SEND_NO_STATUS, "get_session", "wrong kind of reply"},
        {SEND_TWO_REPLIES, "get_session", "out of turn"},
        {ANSWER_WRONG_VERB, "read_registers", "another verb"},
        {ASK_FOR_HUGE_SNAPSHOT, "snapshot", "impossible size"},
        {KEEP_SNAPSHOT_MAPPED, "fork", "kept a way to change a snapshot"},
    };
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = true});
    const char *bystander = farm_boot(farm);
    uint64_t long_run = farm_spin(farm->peer, bystander);
    for (size_t i = 0; i < COUNT_OF(offences); i++) {
        const char *session = farm_create(farm, offences[i].behaviour);
        uint64_t first = peer_send(farm->peer, offences[i].verb, "{'session': '%s'}", session);
        uint64_t queued = peer_send(farm->peer, "reset", "{'session': '%s'}", session);
        assert_error(farm->peer, first, "session-lost", offences[i].cause);
        assert_error(farm->peer, queued, "session-lost", offences[i].cause);
        assert_lost(farm, session, offences[i].cause);
    }
    ask(farm->peer, "cancel", "{'session': '%s'}", bystander);
    assert_text_at(peer_reply(farm->peer, long_run), "stop.reason", "cancelled");
    assert_int_equal(count_at(ask(farm->peer, "list_snapshots", "{}"), "snapshots"), 0);
    family_await(farm->broker.pid, 1);
}

static void a_waveform_is_held_to_its_limit(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = true});
    const char *session = farm_create(farm, SEND_ENDLESS_WAVEFORM);
    uint64_t run =
        peer_send(farm->peer, "run", "{'session': '%s', 'waveform': {'max_changes': 3}}", session);
    assert_error(farm->peer, run, "session-lost", "another waveform");
}

static void a_worker_that_speaks_unasked_is_ended(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = true});
    const char *session = farm_create(farm, SPEAK_UNASKED);
    peer_await(farm->peer, peer_send(farm->peer, "get_session", "{'session': '%s'}", session));
    family_await(farm->broker.pid, 0);
    assert_lost(farm, session, "out of turn");
}

static void a_crash_during_creation_leaves_no_session(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = true});
    assert_refused(farm->peer, "session-lost", "could not be made: its worker crashed",
                   "create_session", "{'board': 'microbit', 'images': ['%s'], 'seed': %d}",
                   farm->image, CRASH_IN_CREATE);
    assert_int_equal(count_at(ask(farm->peer, "list_sessions", "{}"), "sessions"), 0);
    farm_boot(farm);
}

static void a_workers_refusal_is_not_passed_on_as_it_is(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = true});
    const char *session = farm_create(farm, REFUSE_ODDLY);
    assert_refused(farm->peer, "internal", "no ? text", "run", "{'session': '%s'}", session);
}

static void a_worker_that_ignores_a_cancel_is_ended(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){.stand_in = true});
    const char *session = farm_create(farm, IGNORE_CANCEL);
    uint64_t run = peer_send(farm->peer, "run", "{'session': '%s'}", session);
    ask(farm->peer, "cancel", "{'session': '%s'}", session);
    assert_error(farm->peer, run, "session-lost", "would not cancel");
}

static void a_worker_that_hangs_is_ended(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){
        .stand_in = true, .arguments = ARGUMENTS("--worker-timeout-ms", "1000")});
    const char *silent = farm_create(farm, HANG);
    const char *halting = farm_create(farm, STOP_IN_MID_FRAME);
    uint64_t first = peer_send(farm->peer, "run", "{'session': '%s'}", silent);
    uint64_t second = peer_send(farm->peer, "snapshot", "{'session': '%s'}", halting);
    assert_error(farm->peer, first, "session-lost", "did not answer within 1000 ms");
    assert_error(farm->peer, second, "session-lost", "did not answer within 1000 ms");
    assert_lost(farm, halting, "did not answer");
    family_await(farm->broker.pid, 0);
}

static void a_worker_that_hangs_keeps_no_core_and_can_be_closed(void **state)
{
    struct farm *farm = *state = farm_start(&(struct farm_options){
        .stand_in = true, .arguments = ARGUMENTS("--cores", "1", "--worker-timeout-ms", "999999")});
    const char *session = farm_create(farm, HANG);
    uint64_t run = peer_send(farm->peer, "run", "{'session': '%s'}", session);
    farm_boot(farm);
    assert_false(peer_has_answer(farm->peer, run));
    ask(farm->peer, "close_session", "{'session': '%s'}", session);
    assert_error(farm->peer, run, "cancelled", "was closed");
    family_await(farm->broker.pid, 1);
}

static void a_real_worker_that_is_killed_is_reported(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_boot(farm);
    const char *snapshot = text_at(ask(farm->peer, "snapshot", "{'session': '%s'}", session), "id");
    uint64_t run = farm_spin(farm->peer, session);
    kill(family_await(farm->broker.pid, 1).workers[0], SIGKILL);
    assert_error(farm->peer, run, "session-lost", "was killed");
    assert_lost(farm, session, "was killed");

    json_t *again = ask(farm->peer, "create_session", "{'snapshot': '%s'}", snapshot);
    assert_prints(farm, text_at(again, "id"), "+p", "1\n");
}

static void a_dead_template_is_replaced_and_its_workers_live_on(void **state)
{
    struct farm *farm = *state;
    const char *elder = farm_boot(farm);
    for (unsigned i = 0; i < 10; i++) {
        pid_t template_pid = family_of(farm->broker.pid).template_pid;
        assert_int_not_equal(template_pid, 0);
        kill(template_pid, SIGKILL);
        farm_boot(farm);
        for (unsigned turns = 0; kill(template_pid, 0) == 0;) {
            keep_waiting(&turns, "the template to be reaped");
        }
    }
    assert_prints(farm, elder, "+p", "1\n");
}

static void a_template_that_hangs_is_replaced(void **state)
{
    struct farm *farm = *state =
        farm_start(&(struct farm_options){.arguments = ARGUMENTS("--worker-timeout-ms", "1000")});
    pid_t template_pid = family_of(farm->broker.pid).template_pid;
    assert_int_not_equal(template_pid, 0);
    kill(template_pid, SIGSTOP);
    farm_boot(farm);
    await_end_of(template_pid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OWN_FARM_TEST(each_offence_loses_one_session_and_says_why),
        OWN_FARM_TEST(a_waveform_is_held_to_its_limit),
        OWN_FARM_TEST(a_worker_that_speaks_unasked_is_ended),
        OWN_FARM_TEST(a_crash_during_creation_leaves_no_session),
        OWN_FARM_TEST(a_workers_refusal_is_not_passed_on_as_it_is),
        OWN_FARM_TEST(a_worker_that_ignores_a_cancel_is_ended),
        OWN_FARM_TEST(a_worker_that_hangs_is_ended),
        OWN_FARM_TEST(a_worker_that_hangs_keeps_no_core_and_can_be_closed),
        FARM_TEST(a_real_worker_that_is_killed_is_reported),
        FARM_TEST(a_dead_template_is_replaced_and_its_workers_live_on),
        OWN_FARM_TEST(a_template_that_hangs_is_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
