/* The run loop: skipping loops that change nothing, and saying why a run ended. */
#include "sim/core/bus.h"
#include "sim/cpu/executor.h"
#include "tests/support/harness.h"

static const char *const images[] = {FIRMWARE("run_loops_O0"), FIRMWARE("run_loops_O2")};

static struct harness *start(const char *image, enum engine engine, const char *choice)
{
    struct harness *h = harness_boot(&board_stm32f4_discovery, image, engine);
    harness_send(h, choice);
    return h;
}

/* A run of one instruction is too short to find a loop, so single steps are the reference. */
static void skipping_gives_the_state_of_single_steps(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct harness *stepped = start(images[i], ENGINE_INTERPRETER, "t");
        while (harness_step(stepped, 1)->reason == STOP_STEPPED) {
        }
        assert_exited(stepped, 0);
        for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
            struct harness *whole = start(images[i], harness_engines[e], "t");
            harness_run(whole, NULL);
            assert_same_state(whole, stepped);
            harness_destroy(whole);
        }
        harness_destroy(stepped);
    }
}

static void waiting_costs_a_fraction_of_its_cycles(void **state)
{
    (void)state;
    enum {
        PORTION = 10000
    };
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct harness *h = start(images[i], ENGINE_INTERPRETER, "T");
        uint64_t work = 0;
        harness_begin(h, &(struct run_options){0});
        while (!harness_continue(h, PORTION)) {
            work += PORTION;
        }
        assert_exited(h, 0);
        assert_int_equal(h->m->state->now_ps / PS_PER_MS, 5000);
        assert_true(work < h->m->state->cpu_tick / 5);
        harness_destroy(h);
    }
}

static void check_refreshes(const struct board *board, const char *image, enum engine engine)
{
    enum {
        ROUNDS = 4,
        ROUND_US = 777,
        ROUND_STEPS = 4001,
        PORTION = 10000,
    };
    struct harness *whole = harness_boot(board, image, engine);
    struct harness *sliced = harness_boot(board, image, ENGINE_INTERPRETER);
    for (unsigned round = 0; round < ROUNDS; round++) {
        harness_step(whole, ROUND_STEPS + round);
        for (unsigned i = 0; i < ROUND_STEPS + round; i++) {
            harness_step(sliced, 1);
        }
        assert_same_state(whole, sliced);
        harness_run_for(whole, ROUND_US * PS_PER_US);
        for (unsigned i = 0; i < ROUND_US; i++) {
            harness_run_for(sliced, PS_PER_US);
        }
        assert_same_state(whole, sliced);
    }
    assert_no_errors(whole);

    /* No alarm rings, and yet a portion ends. */
    uint64_t first_tick = whole->m->state->cpu_tick;
    harness_begin(whole, &(struct run_options){0});
    assert_false(harness_continue(whole, PORTION));
    assert_true(whole->m->state->cpu_tick - first_tick > 4 * PORTION);
    harness_destroy(whole);
    harness_destroy(sliced);
}

static void a_wait_that_refreshes_a_watchdog_is_skipped_exactly(void **state)
{
    (void)state;
    for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
        check_refreshes(&board_stm32f4_discovery, FIRMWARE("run_refreshes_stm32"),
                        harness_engines[e]);
        check_refreshes(&board_microbit, FIRMWARE("run_refreshes_nordic"), harness_engines[e]);
    }
}

/* Both engines must give the verdict, and come to it at the same instant. */
static void check_verdict(const char *choice, const struct run_options *options,
                          enum stop_reason reason, const char *message)
{
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct harness *machines[HARNESS_ENGINE_COUNT];
        for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
            machines[e] = start(images[i], harness_engines[e], choice);
            executor_set_hot_threshold(machines[e]->m, 0);
            const struct stop *stop = harness_run(machines[e], options);
            assert_stop(machines[e], reason);
            assert_contains(stop->message, message);
        }
        assert_same_state(machines[0], machines[1]);
        if (options != NULL) {
            assert_int_equal(machines[0]->m->state->now_ps, options->duration_ps);
        }
        harness_destroy(machines[0]);
        harness_destroy(machines[1]);
    }
}

static void tells_the_ways_of_resting_apart(void **state)
{
    (void)state;
    const struct run_options an_hour = {.has_duration = true, .duration_ps = 3600 * PS_PER_S};
    const struct run_options *const limits[] = {NULL, &an_hour};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        check_verdict("e", limits[i], STOP_IDLE, "changes nothing");
        check_verdict("b", limits[i], STOP_IDLE, "polling GPIOA");
        check_verdict("p", limits[i], STOP_STUCK, "polling RCC.CR");
    }
}

static void a_loop_that_counts_is_not_at_rest(void **state)
{
    (void)state;
    const struct run_options options = {.has_duration = true, .duration_ps = 20 * PS_PER_MS};
    check_verdict("c", &options, STOP_TIME_LIMIT, "time ran out");
}

static void a_ticking_timer_does_not_hide_a_fault(void **state)
{
    (void)state;
    const struct run_options options = {.has_duration = true, .duration_ps = 20 * PS_PER_MS};
    check_verdict("f", NULL, STOP_FAULT, "UNDEFINSTR");
    /* In a handler that sleeps; and late in a busy run. */
    check_verdict("w", &options, STOP_FAULT, "UsageFault");
    check_verdict("l", &options, STOP_FAULT, "UNDEFINSTR");
}

static void bytes_in_a_uart_still_leave_after_an_exit(void **state)
{
    (void)state;
    struct harness *h = start(images[1], ENGINE_DEFAULT, "u");
    harness_run(h, NULL);
    assert_exited(h, 0);
    assert_console(h, "bye");

    uint64_t hash = machine_state_hash(h->m);
    harness_run_for(h, PS_PER_S);
    assert_exited(h, 0);
    assert_int_equal(machine_state_hash(h->m), hash);
    harness_destroy(h);
}

static void refuses_a_run_past_the_end_of_time(void **state)
{
    (void)state;
    struct harness *h = start(images[1], ENGINE_DEFAULT, "e");
    harness_run_for(h, TIME_MAX_PS);
    assert_stop(h, STOP_IDLE);

    struct sim_error error;
    const struct run_options more = {.has_duration = true, .duration_ps = 1};
    assert_false(run_begin(h->m, &more, &error));
    assert_contains(error.message, "200 days");
    harness_destroy(h);
}

static void any_empty_loop_is_no_real_handler(void **state)
{
    (void)state;
    check_verdict("1", NULL, STOP_FAULT, "(IRQ 1) was taken");
    check_verdict("2", NULL, STOP_FAULT, "(IRQ 2) was taken");
}

static void an_exit_is_the_same_in_slices(void **state)
{
    (void)state;
    struct harness *whole = start(images[1], ENGINE_DEFAULT, "u");
    struct harness *sliced = start(images[1], ENGINE_DEFAULT, "u");
    harness_run(whole, NULL);
    while (harness_run_for(sliced, 7 * PS_PER_US)->reason == STOP_TIME_LIMIT) {
    }
    assert_exited(sliced, 0);
    assert_same_state(sliced, whole);
    harness_destroy(whole);
    harness_destroy(sliced);
}

static void neither_mov_nor_blx_returns_from_a_handler(void **state)
{
    (void)state;
    check_verdict("3", NULL, STOP_FAULT, "not permitted at 0xfffffff8");
    check_verdict("4", NULL, STOP_FAULT, "not permitted at 0xfffffff8");
}

static void costly_instructions_shorten_a_portion(void **state)
{
    (void)state;
    enum {
        PORTION = 100000
    };
    static const char *const choices[] = {"r", "m"};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        struct harness *h = start(images[1], ENGINE_DEFAULT, choices[i]);
        harness_begin(h, &(struct run_options){0});
        assert_false(harness_continue(h, PORTION));
        assert_in_range(h->m->state->cpu_tick, PORTION / 100, PORTION / 4);
        harness_destroy(h);
    }
}

static void the_time_between_portions_is_the_cpus(void **state)
{
    (void)state;
    const uint64_t cycle_ps = PS_PER_US / 16;
    struct harness *h = start(images[1], ENGINE_DEFAULT, "c");
    harness_begin(h, &(struct run_options){0});
    for (unsigned i = 0; i < 10; i++) {
        assert_false(harness_continue(h, 10000));
        assert_int_equal(h->m->state->now_ps, h->m->state->cpu_tick * cycle_ps);
    }
    harness_destroy(h);
}

static void a_ticking_timer_does_not_hide_a_hang(void **state)
{
    (void)state;
    const struct run_options options = {.has_duration = true, .duration_ps = 23 * PS_PER_MS};
    check_verdict("P", &options, STOP_STUCK, "polling RCC.CR");
    check_verdict("P", NULL, STOP_STUCK, "polling RCC.CR");

    /* Two kinds of timeout, and a final loop. */
    static const char *const hopeful[] = {"O", "C", "E"};
    for (size_t i = 0; i < COUNT_OF(hopeful); i++) {
        check_verdict(hopeful[i], &options, STOP_TIME_LIMIT, "time ran out");
    }
}

static void critical_sections_stay_compiled(void **state)
{
    (void)state;
    struct harness *h = start(images[1], ENGINE_DEFAULT, "k");
    harness_run_for(h, 50 * PS_PER_MS);
    assert_stop(h, STOP_TIME_LIMIT);
    uint64_t interpreted = h->m->state->instructions - executor_compiled_instructions(h->m);
    assert_true(h->m->engine != ENGINE_JIT || interpreted < h->m->state->instructions / 20);
    harness_destroy(h);
}

static void a_sleeping_handler_is_judged_by_its_present_code(void **state)
{
    (void)state;
    struct harness *h = start(images[1], ENGINE_DEFAULT, "2");
    harness_run_for(h, PS_PER_MS / 2);
    assert_stop(h, STOP_FAULT);

    const uint16_t bx_lr = 0x4770;
    struct sim_error error;
    assert_true(bus_debug_write(h->m, h->m->run.stop.address, &bx_lr, sizeof(bx_lr), &error));
    harness_run_for(h, PS_PER_US);
    assert_stop(h, STOP_TIME_LIMIT);
    harness_destroy(h);
}

static void a_reset_of_the_core_alone_is_reported(void **state)
{
    (void)state;
    struct harness *h = start(images[1], ENGINE_DEFAULT, "v");
    harness_run(h, NULL);
    assert_finding(h, FINDING_UNMODELLED, SEVERITY_WARNING, "SCB.AIRCR.VECTRESET");
    harness_destroy(h);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipping_gives_the_state_of_single_steps),
        cmocka_unit_test(waiting_costs_a_fraction_of_its_cycles),
        cmocka_unit_test(a_wait_that_refreshes_a_watchdog_is_skipped_exactly),
        cmocka_unit_test(tells_the_ways_of_resting_apart),
        cmocka_unit_test(a_loop_that_counts_is_not_at_rest),
        cmocka_unit_test(a_ticking_timer_does_not_hide_a_fault),
        cmocka_unit_test(bytes_in_a_uart_still_leave_after_an_exit),
        cmocka_unit_test(refuses_a_run_past_the_end_of_time),
        cmocka_unit_test(any_empty_loop_is_no_real_handler),
        cmocka_unit_test(an_exit_is_the_same_in_slices),
        cmocka_unit_test(neither_mov_nor_blx_returns_from_a_handler),
        cmocka_unit_test(costly_instructions_shorten_a_portion),
        cmocka_unit_test(the_time_between_portions_is_the_cpus),
        cmocka_unit_test(a_ticking_timer_does_not_hide_a_hang),
        cmocka_unit_test(critical_sections_stay_compiled),
        cmocka_unit_test(a_sleeping_handler_is_judged_by_its_present_code),
        cmocka_unit_test(a_reset_of_the_core_alone_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
