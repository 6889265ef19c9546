/* Edge counts and the comparison log. test_cpu_random compares the counts of random code. */
#include <string.h>

#include "sim/cpu/executor.h"
#include "tests/support/harness.h"

enum {
    TURNS = 600, /* of the loop in decisions.S */
    LOG_CAPACITY = 4096,
};

static struct comparison entries[LOG_CAPACITY];

static uint32_t place(struct harness *h, const char *name)
{
    return harness_address_of(h, name) & ~1U;
}

static void run_to(struct harness *h, const char *name)
{
    while (h->m->chip->cpu->pc(h->m) != place(h, name)) {
        harness_step(h, 1);
    }
}

static struct harness *boot_decisions(enum engine engine)
{
    struct harness *h =
        harness_boot(&board_stm32f4_discovery, FIRMWARE("feedback_decisions"), engine);
    run_to(h, "main");
    return h;
}

static unsigned count_of(struct harness *h, const char *from, uint32_t to)
{
    return feedback_edge_counts(h->m)[feedback_edge_place(place(h, from), to)];
}

static unsigned edges_taken(struct harness *h)
{
    unsigned taken = 0;
    for (size_t i = 0; i < FEEDBACK_EDGES; i++) {
        taken += feedback_edge_counts(h->m)[i] != 0;
    }
    return taken;
}

static void each_way_and_target_is_counted(void **state)
{
    (void)state;
    for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
        struct harness *h = boot_decisions(harness_engines[e]);
        assert_true(feedback_count_edges(h->m, true));
        harness_step(h, 6 * TURNS);
        run_to(h, "waiting");
        assert_int_equal(count_of(h, "call", place(h, "leaf") | 1), TURNS % UINT8_MAX);
        assert_int_equal(count_of(h, "loop", IR_WAY_TAKEN), (TURNS - 1) % UINT8_MAX);
        assert_int_equal(count_of(h, "loop", IR_WAY_PASSED), 1);
        assert_int_equal(count_of(h, "zero", IR_WAY_PASSED), 1);
        assert_int_equal(edges_taken(h), 5); /* with the BEQ, and without the return */
        harness_destroy(h);
    }
}

static void a_trial_reports_nothing(void **state)
{
    (void)state;
    struct harness *h = boot_decisions(ENGINE_DEFAULT);
    run_to(h, "waiting");
    struct comparison_log log = {entries, LOG_CAPACITY, 0};
    assert_true(feedback_count_edges(h->m, true));
    feedback_log_comparisons(h->m, &log);
    struct loop_report report = {0};
    assert_true(executor_examine_loop(h->m, (struct loop_query){.budget = 1000}, &report));
    assert_int_equal(edges_taken(h), 0);
    assert_int_equal(log.count, 0);
    harness_step(h, 3);
    assert_int_equal(edges_taken(h), 1);
    assert_int_equal(log.count, 1);
    harness_destroy(h);
}

static unsigned entries_at(const struct comparison_log *log, uint32_t address)
{
    unsigned count = 0;
    for (size_t i = 0; i < log->count; i++) {
        count += log->entries[i].address == address;
    }
    return count;
}

static void comparisons_are_logged(void **state)
{
    (void)state;
    for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
        struct harness *h = boot_decisions(harness_engines[e]);
        struct comparison_log log = {entries, LOG_CAPACITY, 0};
        feedback_log_comparisons(h->m, &log);
        harness_step(h, 1 + 6 * TURNS);
        assert_int_equal(entries_at(&log, place(h, "repeated")), 1);
        assert_in_range(entries_at(&log, place(h, "counting_down")), 8, TURNS / 8);

        log.count = 0;
        run_to(h, "waiting");
        const struct comparison expected[] = {
            {place(h, "shifted"), 0x12345678, 0xabcdef00},
            {place(h, "negative"), 0x12345678, (uint32_t)-5},
            {place(h, "exclusive_or"), 0x12345678, 0x00abcdef},
            {place(h, "difference"), 0x12345678, 0x4100},
            {place(h, "zero"), 0x12345678, 0},
            {place(h, "waiting") - 2, 0, 0},
        };
        assert_int_equal(log.count, COUNT_OF(expected));
        assert_memory_equal(entries, expected, sizeof(expected));
        harness_destroy(h);
    }
}

static void engines_agree_and_the_state_is_unchanged(void **state)
{
    (void)state;
    const char *images[] = {FIRMWARE("bench_bytecode_quick"), FIRMWARE("bench_parse_quick")};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct harness *plain = harness_boot(&board_stm32f4_discovery, images[i], ENGINE_DEFAULT);
        struct harness *h[HARNESS_ENGINE_COUNT];
        struct comparison_log log = {entries, 20, 0};
        harness_run(plain, NULL);
        for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
            h[e] = harness_boot(&board_stm32f4_discovery, images[i], harness_engines[e]);
            assert_true(feedback_count_edges(h[e]->m, true));
            feedback_log_comparisons(h[e]->m, e > 0 ? &log : NULL);
            harness_run(h[e], NULL);
            assert_same_state(h[e], plain);
        }
        assert_int_equal(log.count, log.capacity);
        assert_true(edges_taken(h[0]) > 20);
        assert_true(h[0]->m->engine != ENGINE_JIT || executor_compiled_instructions(h[0]->m) > 0);
        assert_memory_equal(feedback_edge_counts(h[0]->m), feedback_edge_counts(h[1]->m),
                            FEEDBACK_EDGES);
        harness_destroy(h[0]);
        harness_destroy(h[1]);
        harness_destroy(plain);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_and_target_is_counted),
        cmocka_unit_test(a_trial_reports_nothing),
        cmocka_unit_test(comparisons_are_logged),
        cmocka_unit_test(engines_agree_and_the_state_is_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
