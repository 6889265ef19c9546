/* The event queue. */
#include "tests/unit/core/toy_board.h"

static void set(struct machine *m, const char *name, uint64_t time_ps)
{
    alarm_set(machine_find_device(m, name), time_ps);
}

static void alarms_ring_by_time_then_by_device(void **state)
{
    struct machine *m = *state;
    set(m, "PART", 10);
    set(m, "B", 20);
    set(m, "A", 20);
    assert_false(machine_ring_alarms(m, 9));
    assert_int_equal(m->state->now_ps, 0);

    assert_true(machine_ring_alarms(m, 100));
    assert_trace("PART.alarm(10) PART.update");
    assert_int_equal(m->next_alarm_ps, 20);
    assert_true(machine_ring_alarms(m, 20));
    assert_trace("A.alarm(20) A.update B.alarm(20) B.update");
    assert_int_equal(m->state->now_ps, 20);
    assert_false(machine_ring_alarms(m, NEVER));
    assert_int_equal(m->next_alarm_ps, NEVER);
}

static void an_earlier_alarm_asks_for_attention(void **state)
{
    struct machine *m = *state;
    set(m, "A", 50);
    m->attention = false;
    set(m, "B", 60);
    assert_false(m->attention);
    set(m, "B", 40);
    assert_true(m->attention);
    assert_int_equal(m->next_alarm_ps, 40);
}

static void an_alarm_can_be_put_off_or_cancelled(void **state)
{
    struct machine *m = *state;
    set(m, "A", 10);
    set(m, "B", 20);
    set(m, "A", 30);
    set(m, "B", NEVER);
    assert_false(machine_ring_alarms(m, 29));
    assert_int_equal(m->next_alarm_ps, 30);
    run_to(m, 100);
    assert_trace("A.alarm(30) A.update");
}

static void a_time_that_has_passed_means_now(void **state)
{
    struct machine *m = *state;
    m->state->cpu_tick = 8;
    m->executing = true;
    set(m, "A", 1);
    m->executing = false;
    run_to(m, PS_PER_S);
    assert_trace("A.alarm(1000000) A.update");
}

static void an_alarm_that_never_lets_go_does_not_hold_the_caller(void **state)
{
    struct machine *m = *state;
    gadget(m, "A")->repeats = true;
    set(m, "A", 5);
    assert_true(machine_ring_alarms(m, 100));
    assert_int_equal(m->next_alarm_ps, 5);
}

static void a_requested_reset_comes_before_the_next_alarm(void **state)
{
    struct machine *m = *state;
    gadget(m, "A")->resets_chip = true;
    set(m, "A", 5);
    set(m, "B", 5);
    assert_true(machine_ring_alarms(m, 5));
    assert_trace("A.alarm(5) A.update");
    assert_true(m->state->reset_requested);
    assert_int_equal(m->state->reset_cause, RESET_WATCHDOG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(alarms_ring_by_time_then_by_device),
        toy_test(an_earlier_alarm_asks_for_attention),
        toy_test(an_alarm_can_be_put_off_or_cancelled),
        toy_test(a_time_that_has_passed_means_now),
        toy_test(an_alarm_that_never_lets_go_does_not_hold_the_caller),
        toy_test(a_requested_reset_comes_before_the_next_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
