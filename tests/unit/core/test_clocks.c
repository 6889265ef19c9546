/* The clock tree, against exact arithmetic. */
#include "tests/unit/core/toy_board.h"

#include "sim/core/clock.h"
#include "tests/support/random.h"

typedef unsigned __int128 uint128;

static void rates_follow_the_tree(void **state)
{
    struct machine *m = *state;
    assert_int_equal(clock_hz(m, CLOCK_A), 1000000);
    clock_set_source(m, CLOCK_PLL, CLOCK_FAST, 336, 16);
    assert_int_equal(clock_hz(m, CLOCK_CORE), 168000000);
    assert_int_equal(clock_hz(m, CLOCK_A), 21000000);
    assert_trace("A.update");
    clock_set_source(m, CLOCK_PLL, CLOCK_FAST, 336, 16);
    assert_trace("");

    clock_set_source(m, CLOCK_PLL, CLOCK_SLOW, 1, 3);
    assert_int_equal(clock_hz(m, CLOCK_PLL), 10923);
    clock_set_enabled(m, CLOCK_SLOW, false);
    assert_trace("A.update A.update B.update");
    assert_int_equal(clock_hz(m, CLOCK_A), 0);
    assert_true(clock_is_enabled(m, CLOCK_A));
    assert_int_equal(clock_time_of(m, CLOCK_A, 1), NEVER);
    assert_int_equal(clock_duration_ps(m, CLOCK_A, 1), NEVER);
    assert_int_equal(clock_ticks(m, NO_CLOCK), 0);
}

static void nothing_drifts_in_a_whole_session(void **state)
{
    struct machine *m = *state;
    clock_set_source(m, CLOCK_PLL, CLOCK_FAST, 21, 1);
    const uint64_t seconds = TIME_MAX_PS / PS_PER_S;
    assert_int_equal(clock_ticks_at(m, CLOCK_CORE, TIME_MAX_PS), 168000000 * seconds);
    assert_int_equal(clock_ticks_at(m, CLOCK_CORE, TIME_MAX_PS - 1), 168000000 * seconds - 1);
    assert_int_equal(clock_time_of(m, CLOCK_SLOW, SLOW_HZ * seconds), TIME_MAX_PS);
    assert_int_equal(clock_time_of(m, CLOCK_SLOW, SLOW_HZ * seconds + 1), NEVER);
    assert_int_equal(clock_time_of(m, CLOCK_SLOW, NEVER - 1), NEVER);
    assert_int_equal(clock_time_of(m, CLOCK_CORE, 1), 5953);
    assert_int_equal(clock_duration_ps(m, CLOCK_CORE, 21), 125000);
    assert_int_equal(clock_duration_ps(m, CLOCK_CORE, 22), 130953);
}

static void a_stopped_clock_keeps_its_fraction(void **state)
{
    struct machine *m = *state;
    run_to(m, 2 * PS_PER_US + 250 * PS_PER_NS);
    clock_set_enabled(m, CLOCK_A, false);
    run_to(m, PS_PER_S);
    assert_int_equal(clock_ticks(m, CLOCK_A), 2);
    clock_set_enabled(m, CLOCK_A, true);
    assert_int_equal(clock_time_of(m, CLOCK_A, 3), PS_PER_S + 750 * PS_PER_NS);
    assert_int_equal(clock_time_of(m, CLOCK_A, 1), PS_PER_S);
}

/* Every divider here divides 5040, so the reference counts exactly, in units of a common part. */
static void counts_are_exact_across_changes_of_rate(void **state)
{
    struct machine *m = *state;
    const uint128 units_per_tick = (uint128)5040 * PS_PER_S;
    struct random r = {test_seed(2)};
    uint128 units = 0;
    for (unsigned round = 0; round < 20000; round++) {
        bool fast = random_below(&r, 2) != 0;
        uint32_t multiplier = (uint32_t)random_below(&r, 50);
        uint32_t divider = 1 + (uint32_t)random_below(&r, 10);
        clock_set_source(m, CLOCK_PLL, fast ? CLOCK_FAST : CLOCK_SLOW, multiplier, divider);
        uint128 units_per_ps = (uint128)(fast ? FAST_HZ : SLOW_HZ) * multiplier * (5040 / divider);

        uint64_t now_ps = m->state->now_ps;
        uint64_t ticks = (uint64_t)(units / units_per_tick);
        assert_int_equal(clock_ticks(m, CLOCK_CORE), ticks);
        uint64_t wait_ps = random_magnitude(&r, PS_PER_S);
        if (multiplier != 0) {
            uint64_t tick = ticks + random_magnitude(&r, 1000);
            uint128 missing = tick * units_per_tick - units;
            uint64_t due_ps = (uint64_t)((missing + units_per_ps - 1) / units_per_ps);
            assert_int_equal(clock_time_of(m, CLOCK_CORE, tick), now_ps + due_ps);
            assert_int_equal(clock_ticks_at(m, CLOCK_CORE, now_ps + due_ps), tick);
            assert_int_equal(clock_ticks_at(m, CLOCK_CORE, now_ps + due_ps - 1), tick - 1);
            wait_ps = round % 2 == 0 ? due_ps : wait_ps;
        }
        units += units_per_ps * wait_ps;
        run_to(m, now_ps + wait_ps);
    }
}

static void any_factors_are_safe(void **state)
{
    struct machine *m = *state;
    const uint32_t factors[] = {0, 1, 3, 65537, 4294967291U, UINT32_MAX};
    struct random r = {test_seed(3)};
    uint64_t ticks = 0;
    for (unsigned round = 0; round < 5000; round++) {
        unsigned clock = CLOCK_PLL + (unsigned)random_below(&r, 3);
        clock_set_source(m, clock, clock == CLOCK_PLL ? CLOCK_FAST : clock - 1,
                         factors[random_below(&r, COUNT_OF(factors))],
                         factors[random_below(&r, COUNT_OF(factors))]);
        assert_int_equal(clock_ticks(m, CLOCK_A), ticks);
        assert_true(clock_hz(m, CLOCK_A) <= CLOCK_MAX_HZ);
        uint64_t next_ps = clock_time_of(m, CLOCK_A, ticks + 1);
        if (next_ps != NEVER) {
            assert_int_equal(clock_ticks_at(m, CLOCK_A, next_ps), ticks + 1);
            assert_int_equal(clock_ticks_at(m, CLOCK_A, next_ps - 1), ticks);
        }
        run_to(m, m->state->now_ps + random_magnitude(&r, TIME_MAX_PS / 5000));
        assert_true(clock_ticks(m, CLOCK_A) >= ticks);
        ticks = clock_ticks(m, CLOCK_A);
    }
    assert_true(ticks > 0);
}

static void a_loop_of_sources_stops_its_clocks(void **state)
{
    struct machine *m = *state;
    clock_set_source(m, CLOCK_PLL, CLOCK_CORE, 2, 1);
    assert_int_equal(clock_hz(m, CLOCK_PLL), 0);
    assert_int_equal(clock_hz(m, CLOCK_A), 0);
    clock_set_source(m, CLOCK_PLL, CLOCK_PLL, 1, 1);
    assert_int_equal(clock_hz(m, CLOCK_CORE), 0);
    clock_set_source(m, CLOCK_PLL, CLOCK_FAST, 2, 1);
    assert_int_equal(clock_hz(m, CLOCK_A), 2000000);
    clock_set_source(m, CLOCK_FAST, NO_CLOCK, 1, 1);
    assert_int_equal(clock_hz(m, CLOCK_FAST), 0);
}

static void an_instruction_sees_one_time_even_if_it_changes_its_clock(void **state)
{
    struct machine *m = *state;
    m->state->cpu_tick = 8;
    assert_int_equal(machine_now(m), 0);
    m->executing = true;
    assert_int_equal(machine_now(m), PS_PER_US);

    m->attention = false;
    clock_set_source(m, CLOCK_PLL, CLOCK_FAST, 1, 8);
    assert_true(m->attention);
    assert_int_equal(machine_now(m), PS_PER_US);
    m->state->cpu_tick = 9;
    assert_int_equal(machine_now(m), 2 * PS_PER_US);

    clock_set_enabled(m, CLOCK_FAST, false);
    assert_int_equal(machine_now(m), 2 * PS_PER_US);
    m->state->now_ps = 3 * PS_PER_US;
    assert_int_equal(machine_now(m), 3 * PS_PER_US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(rates_follow_the_tree),
        toy_test(nothing_drifts_in_a_whole_session),
        toy_test(a_stopped_clock_keeps_its_fraction),
        toy_test(counts_are_exact_across_changes_of_rate),
        toy_test(any_factors_are_safe),
        toy_test(a_loop_of_sources_stops_its_clocks),
        toy_test(an_instruction_sees_one_time_even_if_it_changes_its_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
