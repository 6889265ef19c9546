/* SysTick and the cycle counter: timed by firmware, and against a counter that really counts. */
#include "registers.h"
#include "sim/core/bus.h"
#include "sim/core/clock.h"
#include "tests/support/determinism.h"
#include "tests/support/random.h"

#define STM32 (&board_stm32f4_discovery)

static void systick_periods_are_exact(void **state)
{
    (void)state;
    assert_firmware_prints(STM32, FIRMWARE("core_timers_systick"), "done\n");
    assert_deterministic(&(struct scenario){STM32, FIRMWARE("core_timers_systick"),
                                            .steps = {{4 * PS_PER_MS}, {3 * PS_PER_S}},
                                            .expected = "done"});
}

static void the_cycle_counter_follows_the_core_clock(void **state)
{
    (void)state;
    struct harness *h = harness_boot(STM32, FIRMWARE("core_timers_cycle_counter"), ENGINE_DEFAULT);
    harness_run(h, NULL);
    assert_exited(h, 0);
    assert_console(h, "counting after the reset\n");
    assert_no_findings(h);
    assert_true(bus_write(h->m, DWT_COMP0, 4, 1));
    assert_int_equal(h->m->findings.count, 1);
    assert_int_equal(h->m->findings.list[0].kind, FINDING_UNMODELLED);
    harness_destroy(h);
}

static void check_polling(const struct board *board, const char *image, const char *source,
                          uint64_t seconds)
{
    struct harness *h = harness_boot(board, image, ENGINE_DEFAULT);
    harness_begin(h, &(struct run_options){.has_duration = true, .duration_ps = 1000 * PS_PER_S});
    /* The wait is over a billion cycles, so this little work ends it only by skipping. */
    bool stopped = false;
    for (unsigned portion = 0; portion < 1000 && !stopped; portion++) {
        stopped = harness_continue(h, 20000);
    }
    assert_true(stopped);
    assert_exited(h, 0);
    assert_console(h, source);
    assert_int_equal(machine_now(h->m) / PS_PER_MS, seconds * 1000);
    harness_destroy(h);
}

static void polling_countflag_skips_ahead(void **state)
{
    (void)state;
    check_polling(STM32, FIRMWARE("core_timers_polling"), "reference clock\n", 800);
    check_polling(&board_nrf52840_dk, FIRMWARE("core_timers_polling_nrf"), "core clock\n", 25);
}

static uint32_t read_word(struct harness *h, uint32_t address)
{
    uint32_t value = 0;
    assert_true(bus_read(h->m, address, sizeof(value), &value));
    return value;
}

static void write_word(struct harness *h, uint32_t address, uint32_t value)
{
    assert_true(bus_write(h->m, address, sizeof(value), value));
}

static void a_forgotten_systick_keeps_nothing_awake_and_still_counts(void **state)
{
    (void)state;
    struct harness *h = harness_boot(STM32, FIRMWARE("core_timers_at_rest"), ENGINE_DEFAULT);
    harness_run(h, NULL);
    assert_stop(h, STOP_IDLE);
    assert_true(machine_now(h->m) < PS_PER_MS);
    harness_run_for(h, 9 * PS_PER_S);
    assert_stop(h, STOP_IDLE);
    assert_int_equal(read_word(h, SYST_CSR), CSR_ENABLE | CSR_COUNTFLAG);
    assert_int_equal(read_word(h, SYST_CSR), CSR_ENABLE);
    harness_destroy(h);
}

/* SysTick as the architecture describes it, one tick at a time. */
struct model {
    uint32_t control;
    uint32_t reload;
    uint32_t count;
    bool flag;
    bool pending;
};

static void model_tick(struct model *model)
{
    if (model->count == 0) {
        model->count = model->reload;
    } else if (--model->count == 0) {
        model->flag = true;
        model->pending |= (model->control & CSR_TICKINT) != 0;
    }
}

static void let_time_pass(struct harness *h, struct model *model, uint64_t duration_ps)
{
    const struct device_config *config = machine_find_device(h->m, "SysTick")->config;
    unsigned clock = config->clocks[model->control & CSR_CORE_CLOCK ? 0 : 1];
    uint64_t tick = clock_ticks(h->m, clock);
    harness_run_for(h, duration_ps);
    for (; (model->control & CSR_ENABLE) && tick < clock_ticks(h->m, clock); tick++) {
        model_tick(model);
    }
}

static void random_access(struct harness *h, struct model *model, struct random *r)
{
    switch (random_below(r, 6)) {
    case 0:
        model->control = random_below(r, 8) | (random_below(r, 2) ? CSR_ENABLE : 0);
        write_word(h, SYST_CSR, model->control);
        break;
    case 1:
        model->reload = random_magnitude(r, 100) - 1;
        write_word(h, SYST_RVR, model->reload);
        break;
    case 2:
        model->count = 0;
        model->flag = false;
        write_word(h, SYST_CVR, random_u32(r));
        break;
    case 3:
        model->pending = false;
        write_word(h, ICSR, ICSR_PENDSTCLR);
        break;
    default:
        assert_int_equal(read_word(h, SYST_CSR), model->control | model->flag * CSR_COUNTFLAG);
        model->flag = false;
        break;
    }
}

static void systick_agrees_with_a_counter_that_counts(void **state)
{
    (void)state;
    struct random r = {test_seed(1)};
    struct model model = {0};
    struct harness *h = harness_boot(STM32, FIRMWARE("core_timers_at_rest"), ENGINE_DEFAULT);
    harness_run(h, NULL);
    write_word(h, SYST_CSR, 0);
    write_word(h, SYST_RVR, 0);
    write_word(h, SYST_CVR, 0);
    for (unsigned i = 0; i < 20000; i++) {
        random_access(h, &model, &r);
        let_time_pass(h, &model, random_magnitude(&r, 400) * 31 * PS_PER_NS);
        assert_int_equal(read_word(h, SYST_CVR), model.count);
        assert_int_equal((read_word(h, ICSR) & ICSR_PENDSTSET) != 0, model.pending);
    }
    harness_destroy(h);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(systick_periods_are_exact),
        cmocka_unit_test(the_cycle_counter_follows_the_core_clock),
        cmocka_unit_test(polling_countflag_skips_ahead),
        cmocka_unit_test(a_forgotten_systick_keeps_nothing_awake_and_still_counts),
        cmocka_unit_test(systick_agrees_with_a_counter_that_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
