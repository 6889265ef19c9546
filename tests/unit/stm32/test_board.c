/* The Discovery as a whole: its memories, power modes, waits, and hostile register traffic. */
#include <string.h>

#include "sim/core/bus.h"
#include "tests/support/determinism.h"
#include "tests/support/random.h"
#include "tests/unit/stm32/bench.h"

static const struct board *const board = &board_stm32f4_discovery;

static void the_memory_map_is_exact(void **state)
{
    (void)state;
    assert_firmware_passes(board, FIRMWARE("stm32_memory_map"));
}

static void stop_standby_and_resets_keep_what_they_should(void **state)
{
    (void)state;
    struct harness *h = harness_boot(board, FIRMWARE("stm32_power"), ENGINE_DEFAULT);
    harness_run(h, NULL);
    assert_exited(h, 0);
    assert_console(h, "0123");
    assert_int_equal(h->findings.count, 1);
    assert_finding(h, FINDING_WATCHDOG_RESET, SEVERITY_ERROR, "IWDG");
    assert_in_range(h->m->state->now_ps, 399 * PS_PER_MS, 403 * PS_PER_MS);
    harness_destroy(h);

    assert_deterministic(&(struct scenario){board, FIRMWARE("stm32_power"),
                                            .steps = {{250 * PS_PER_MS}, {PS_PER_S}},
                                            .expected = "0123"});
}

static void waits_are_skipped_and_counters_let_the_machine_rest(void **state)
{
    (void)state;
    struct harness *h = harness_boot(board, FIRMWARE("stm32_waits"), ENGINE_DEFAULT);
    harness_begin(h, &(struct run_options){.has_duration = true, .duration_ps = 49 * PS_PER_S});
    /* Executing it all would be over eight thousand million cycles of work. */
    assert_true(harness_continue(h, 50000000));
    assert_console(h, "flag pulse interrupt calendar ");
    harness_run(h, NULL);
    assert_stop(h, STOP_IDLE);
    assert_console(h, "flag pulse interrupt calendar wake-up");
    assert_in_range(h->m->state->now_ps, 50240 * PS_PER_MS, 50260 * PS_PER_MS);
    assert_no_findings(h);
    harness_destroy(h);

    assert_deterministic(&(struct scenario){board, FIRMWARE("stm32_waits"),
                                            .steps = {{51 * PS_PER_S}}, .expected = "wake-up",
                                            .cuts = 8});
}

static void a_block_that_is_not_modelled_says_so(void **state)
{
    struct harness *h = *state;
    bench_read(h, 0x1fff0000);
    assert_finding(h, FINDING_UNMODELLED, SEVERITY_WARNING, "BOOTLOADER");
    assert_no_errors(h);
}

/* One access to an STM32 block, or a little time. Values lean towards those that open things. */
static void disturb(struct machine *m, struct random *r)
{
    static const uint32_t keys[][3] = {
        {RTC_WPR, 0xca, 0x53},
        {FLASH_KEYR, FLASH_KEY1, FLASH_KEY2},
        {FLASH_OPTKEYR, FLASH_OPTKEY1, FLASH_OPTKEY2},
        {IWDG_KR, IWDG_START, IWDG_UNLOCK},
        {PWR_CR, DBP, DBP},
        {RCC_CSR, LSION, LSION},
        {RCC_BDCR, 0, RTCSEL_LSI | RTCEN},
        {RCC_AHB1ENR, 0, UINT32_MAX},
        {RCC_APB1ENR, 0, UINT32_MAX},
        {RCC_APB2ENR, 0, UINT32_MAX},
    };
    const struct device *dev = &m->devices[random_below(r, m->device_count)];
    if (strncmp(dev->model->name, "stm32_", strlen("stm32_")) != 0) {
        const uint32_t *key = keys[random_below(r, COUNT_OF(keys))];
        assert_true(bus_write(m, key[0], 4, key[1]) && bus_write(m, key[0], 4, key[2]));
        return;
    }
    unsigned size = 1U << min_u64(random_below(r, 8), 2);
    uint32_t address = dev->config->base + random_below(r, 1 + random_below(r, 0x88 / size)) * size;
    uint32_t value = random_u32(r) >> (random_below(r, 2) * random_below(r, 32));
    assert_true(random_below(r, 4) ? bus_write(m, address, size, value)
                                   : bus_read(m, address, size, &value));
}

static void random_traffic_is_survived_and_snapshots_follow_it(void **state)
{
    struct harness *h = *state;
    struct random r = {test_seed(4)};
    for (unsigned round = 0; round < 40; round++) {
        struct harness *fork = harness_fork(h, ENGINE_INTERPRETER);
        for (unsigned burst = 0; burst < 50; burst++) {
            struct random fork_r = r;
            for (unsigned i = 0; i < 40; i++) {
                disturb(h->m, &r);
                disturb(fork->m, &fork_r);
            }
            uint64_t duration_ps = UINT64_C(1) << (20 + random_below(&r, 16));
            harness_run_for(h, duration_ps);
            harness_run_for(fork, duration_ps / 3);
            harness_forget(fork);
            harness_run_for(fork, duration_ps - duration_ps / 3);
            harness_forget(fork);
            harness_forget(h);
        }
        assert_same_state(fork, h);
        harness_destroy(fork);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_memory_map_is_exact),
        cmocka_unit_test(stop_standby_and_resets_keep_what_they_should),
        cmocka_unit_test(waits_are_skipped_and_counters_let_the_machine_rest),
        BENCH_TEST(a_block_that_is_not_modelled_says_so),
        BENCH_TEST(random_traffic_is_survived_and_snapshots_follow_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
