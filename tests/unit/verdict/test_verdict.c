/* What a run says of firmware that waits, however the wait was compiled. */
#include <string.h>

#include "sim/core/bus.h"
#include "sim/core/verdict.h"
#include "tests/support/harness.h"
#include "tests/support/sample.h"

static const char *const images[] = {FIRMWARE("verdict_waits_O0"), FIRMWARE("verdict_waits_Os"),
                                     FIRMWARE("verdict_waits_O3"), FIRMWARE("verdict_waits_m0")};

static const struct run_options for_20_ms = {.has_duration = true, .duration_ps = 20 * PS_PER_MS};

static struct harness *start(const char *image, enum engine engine, const char *choice)
{
    struct harness *h = harness_boot(&board_stm32f4_discovery, image, engine);
    harness_send(h, choice);
    return h;
}

/* Both engines must give the verdict at the same instant, and in the same words, though the
 * second's run is terse. Under the sanitizers the checks take the images in turn. */
static void check(const char *choice, const struct run_options *options, enum stop_reason reason,
                  const char *message)
{
    static size_t turn;
    size_t stride = SAMPLE_SIZE(1, COUNT_OF(images));
    for (size_t i = turn++ % stride; i < COUNT_OF(images); i += stride) {
        struct harness *machines[HARNESS_ENGINE_COUNT];
        for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
            machines[e] = start(images[i], harness_engines[e], choice);
            struct run_options chosen = options != NULL ? *options : (struct run_options){0};
            chosen.terse = e == 1;
            const struct stop *stop = harness_run(machines[e], &chosen);
            verdict_explain(machines[e]->m);
            if (stop->reason != reason || strstr(stop->message, message) == NULL) {
                harness_fail(HERE, machines[e], "%s in %s: expected %s, \"%s\"", choice, images[i],
                             stop_reason_name(reason), message);
            }
        }
        assert_same_state(machines[0], machines[1]);
        assert_string_equal(machines[0]->m->run.stop.message, machines[1]->m->run.stop.message);
        harness_destroy(machines[0]);
        harness_destroy(machines[1]);
    }
}

static void names_the_bit_in_every_shape_of_loop(void **state)
{
    (void)state;
    const char *const cause = "polling RCC.CR.PLLRDY, but PLLON is 0";
    for (const char *shape = "-hbdDcwer"; *shape != '\0'; shape++) {
        const char ticking[] = {'T', 'P', *shape, '\0'};
        check(ticking + 1, NULL, STOP_STUCK, cause);
        check(ticking + 1, &for_20_ms, STOP_STUCK, cause);
        check(ticking, &for_20_ms, STOP_STUCK, cause);
    }
    check("Pf", &for_20_ms, STOP_STUCK, cause);  /* it feeds the watchdog */
    check("TPs", &for_20_ms, STOP_STUCK, cause); /* it waits for ticks between looks */
}

static void names_fields_gates_and_what_is_not_simulated(void **state)
{
    (void)state;
    check("Eg", NULL, STOP_STUCK,
          "polling USART2.SR.TXE, which cannot change: RCC.APB1ENR.USART2EN is 0");
    check("Ef", NULL, STOP_STUCK, "polling RCC.CFGR.SWS, but");
    check("E2", NULL, STOP_STUCK, "polling RCC.CR.HSERDY or PLLRDY, but");
    check("Eu", NULL, STOP_STUCK, "+0x010, which is not simulated");
    check("ES", NULL, STOP_STUCK, "polling SysTick.CVR, but the counter is stopped");
    check("ED", NULL, STOP_STUCK, "polling DWT.CYCCNT, but DEMCR.TRCENA is 0");
}

static void a_wait_with_a_timeout_is_no_hang(void **state)
{
    (void)state;
    const char *const message = "ran out while polling RCC.CR.PLLRDY, but PLLON is 0";
    check("TPt", &for_20_ms, STOP_TIME_LIMIT, message);
    check("TPE", &for_20_ms, STOP_TIME_LIMIT, message);
    check("TPk", &for_20_ms, STOP_TIME_LIMIT, message);
    check("Pn", &for_20_ms, STOP_TIME_LIMIT, message);
    check("Pl", &for_20_ms, STOP_TIME_LIMIT, message);
    check("PL", &for_20_ms, STOP_TIME_LIMIT, message); /* blinking may be all its job */
    check("TPS", &for_20_ms, STOP_TIME_LIMIT, "waiting for ticks");
    check("TPU", &for_20_ms, STOP_TIME_LIMIT, "waiting for ticks");
    /* Unless nothing counts the time. */
    check("Pt", NULL, STOP_STUCK, "polling RCC.CR.PLLRDY");
}

static void what_time_will_bring_is_no_hang(void **state)
{
    (void)state;
    check("TEh", &for_20_ms, STOP_TIME_LIMIT, "while polling RCC.CR.HSERDY");
    check("TEh", NULL, STOP_EXITED, "code 0");
    check("Es", &for_20_ms, STOP_TIME_LIMIT, "CVR");
}

static void a_wait_for_input_is_idle(void **state)
{
    (void)state;
    check("Ec", NULL, STOP_IDLE, "polling GPIOA.IDR");
    check("Ee", NULL, STOP_IDLE, "polling GPIOA.IDR");
    check("Em", NULL, STOP_IDLE, ""); /* it may be compiled without a branch */
    check("Ev", NULL, STOP_IDLE, "the loop also looks at done");
    check("TEe", &for_20_ms, STOP_TIME_LIMIT, "while polling GPIOA.IDR");
}

static void what_input_would_start_is_no_hang(void **state)
{
    (void)state;
    const char *const message = "but HSEON is 0; outside input would make an interrupt handler";
    check("Hr", NULL, STOP_IDLE, message);
    check("Hf", NULL, STOP_IDLE, message);
    check("Hu", NULL, STOP_IDLE, message);
    check("THr", &for_20_ms, STOP_TIME_LIMIT, message);
    check("Hp", NULL, STOP_STUCK, "polling RCC.CR.PLLRDY, but PLLON is 0");
}

static void a_wait_for_a_handler_that_cannot_run_is_a_hang(void **state)
{
    (void)state;
    const char *const disabled =
        "the interrupt of USART2 (IRQ 38) is pending, but it is not enabled in the NVIC";
    check("Vi", NULL, STOP_STUCK, disabled);
    check("Vw", NULL, STOP_STUCK, disabled);
    check("TVi", &for_20_ms, STOP_STUCK, disabled);
    check("TVp", &for_20_ms, STOP_STUCK, "SysTick is pending, but interrupts are disabled");
    check("TVn", &for_20_ms, STOP_STUCK, "SysTick is pending, but this code runs in a handler");
    check("TEp", &for_20_ms, STOP_TIME_LIMIT, "endless loop; SysTick is pending, but interrupts");

    /* No interrupt is held; another could come; a handler is at work. */
    check("V-", NULL, STOP_IDLE, "waiting for done to change; no interrupt is enabled");
    check("Vo", NULL, STOP_IDLE, disabled);
    check("TVa", &for_20_ms, STOP_TIME_LIMIT, "waiting for done");
}

static void a_handler_that_blinks_does_not_hide_a_fault(void **state)
{
    (void)state;
    check("Ex", &for_20_ms, STOP_FAULT, "UNDEFINSTR");
    check("Er", &for_20_ms, STOP_TIME_LIMIT, "ran out");
}

/* The deadline falls on each instruction of the tick's handler in turn. */
static void the_verdict_does_not_depend_on_where_the_run_ends(void **state)
{
    (void)state;
    const uint64_t cycle_ps = PS_PER_US / 16;
    struct harness *sliced = start(images[0], ENGINE_DEFAULT, "TPt");
    struct harness *whole = start(images[0], ENGINE_DEFAULT, "TPt");
    harness_run_for(sliced, PS_PER_MS);
    uint32_t address = sliced->m->run.stop.address;
    for (unsigned i = 0; i < 1000; i++) {
        const struct stop *stop = harness_run_for(sliced, cycle_ps);
        assert_contains(stop->message, "while polling RCC.CR.PLLRDY");
        assert_int_equal(stop->address, address);
    }
    harness_run_for(whole, sliced->m->state->now_ps);
    assert_same_state(sliced, whole);
    harness_destroy(sliced);
    harness_destroy(whole);
}

static void check_nordic(const char *choice, enum stop_reason reason, const char *message)
{
    struct harness *h =
        harness_boot(&board_nrf52840_dk, FIRMWARE("verdict_nordic_waits"), ENGINE_DEFAULT);
    harness_send(h, choice);
    harness_run(h, &for_20_ms);
    assert_stop(h, reason);
    assert_contains(h->m->run.stop.message, message);
    harness_destroy(h);
}

static void a_block_is_named_as_what_it_is_enabled_as(void **state)
{
    (void)state;
    check_nordic("s", STOP_STUCK, "polling SPIM1.EVENTS_END, but");
    check_nordic("t", STOP_STUCK, "polling TWIM1.EVENTS_STOPPED, but");
    check_nordic("u", STOP_STUCK, "polling UART0.EVENTS_TXDRDY, but");
}

static void capturing_a_count_is_polling_it(void **state)
{
    (void)state;
    check_nordic("c", STOP_STUCK, "polling TIMER0.CC[0], but nothing is under way");
    check_nordic("C", STOP_TIME_LIMIT, "while polling TIMER0.CC[0]");
}

static void a_short_run_says_that_the_machine_is_at_rest(void **state)
{
    (void)state;
    static const char *const choices[] = {"Ee", "Ec", "V-", "P-"};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        struct harness *h = start(images[0], ENGINE_DEFAULT, choices[i]);
        enum stop_reason reason = harness_run(h, NULL)->reason;
        assert_int_equal(reason, choices[i][0] == 'P' ? STOP_STUCK : STOP_IDLE);
        harness_run_for(h, 100 * PS_PER_NS);
        assert_stop(h, reason);
        harness_destroy(h);
    }
}

static void input_that_is_never_taken_does_not_put_off_the_end(void **state)
{
    (void)state;
    struct harness *h = start(images[1], ENGINE_DEFAULT, "V-and more");
    harness_give(h, &(struct stimulus){STIMULUS_DRIVE, "PA1", .timed = true, .time_ps = PS_PER_MS});
    assert_int_equal(harness_run(h, NULL)->reason, STOP_IDLE);
    assert_in_range(machine_now(h->m), PS_PER_MS, PS_PER_MS + 20 * PS_PER_US);
    harness_destroy(h);
}

static void a_wait_that_counts_ends_early(void **state)
{
    (void)state;
    struct harness *h = start(images[1], ENGINE_DEFAULT, "Pc");
    harness_run(h, NULL);
    assert_stop(h, STOP_STUCK);
    assert_true(h->m->state->now_ps < 50 * PS_PER_MS);
    harness_destroy(h);
}

static void samples_show_where_the_time_went(void **state)
{
    (void)state;
    struct harness *asleep = start(images[1], ENGINE_DEFAULT, "TPw");
    harness_run(asleep, &for_20_ms);
    assert_in_range(asleep->m->run.profile.asleep, 120, 135);
    assert_in_range(asleep->m->run.profile.count, 0, 3);
    harness_destroy(asleep);

    struct harness *busy[HARNESS_ENGINE_COUNT];
    for (size_t e = 0; e < HARNESS_ENGINE_COUNT; e++) {
        busy[e] = start(images[1], harness_engines[e], "TPn");
        harness_run(busy[e], &for_20_ms);
        assert_in_range(busy[e]->m->run.profile.count, 120, 135);
    }
    assert_memory_equal(&busy[0]->m->run.profile, &busy[1]->m->run.profile, sizeof(struct profile));
    harness_destroy(busy[0]);
    harness_destroy(busy[1]);
}

/* Runs in the smallest portions until a copy is running ahead. */
static struct harness *start_deliberating(const char *choice, const struct run_options *options)
{
    struct harness *h = start(images[1], ENGINE_DEFAULT, choice);
    harness_begin(h, options);
    while (h->m->deliberation == NULL) {
        assert_false(harness_continue(h, 1));
    }
    return h;
}

static void looking_ahead_comes_in_portions_and_changes_nothing(void **state)
{
    (void)state;
    const struct {
        const char *choice;
        const struct run_options *options;
    } waits[] = {{"TP-", &for_20_ms}, {"TPs", &for_20_ms}, {"THr", &for_20_ms}, {"Hp", NULL}};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        struct harness *whole = start(images[1], ENGINE_DEFAULT, waits[i].choice);
        harness_begin(whole, waits[i].options);
        assert_true(harness_continue(whole, NEVER));

        struct harness *h = start_deliberating(waits[i].choice, waits[i].options);
        do {
            assert_int_equal(machine_state_hash(h->m), machine_state_hash(whole->m));
        } while (!harness_continue(h, 1));
        assert_int_equal(h->m->run.stop.reason, whole->m->run.stop.reason);
        assert_string_equal(h->m->run.stop.message, whole->m->run.stop.message);
        harness_destroy(h);
        harness_destroy(whole);
    }
}

static void a_long_look_ahead_takes_many_portions(void **state)
{
    (void)state;
    struct harness *h = start_deliberating("TP-", &for_20_ms);
    unsigned portions = 1;
    while (!harness_continue(h, 100000)) {
        portions++;
    }
    assert_stop(h, STOP_STUCK);
    assert_in_range(portions, 25, 50); /* three million units, and then some for input */
    harness_destroy(h);
}

static void what_a_client_does_meanwhile_comes_after_the_verdict(void **state)
{
    (void)state;
    struct harness *h = start_deliberating("TVi", &for_20_ms);
    const uint8_t yes = 1;
    struct sim_error error;
    assert_true(bus_debug_write(h->m, harness_address_of(h, "done"), &yes, 1, &error));
    while (!harness_continue(h, 1)) {
    }
    assert_stop(h, STOP_STUCK);
    harness_destroy(h);
}

static void a_verdict_can_be_abandoned(void **state)
{
    (void)state;
    struct harness *h = start_deliberating("TP-", &for_20_ms);
    harness_step(h, 1);
    assert_stop(h, STOP_STEPPED);
    harness_destroy(h);
    harness_destroy(start_deliberating("TP-", &for_20_ms));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_the_bit_in_every_shape_of_loop),
        cmocka_unit_test(names_fields_gates_and_what_is_not_simulated),
        cmocka_unit_test(a_wait_with_a_timeout_is_no_hang),
        cmocka_unit_test(what_time_will_bring_is_no_hang),
        cmocka_unit_test(a_wait_for_input_is_idle),
        cmocka_unit_test(what_input_would_start_is_no_hang),
        cmocka_unit_test(a_wait_for_a_handler_that_cannot_run_is_a_hang),
        cmocka_unit_test(a_handler_that_blinks_does_not_hide_a_fault),
        cmocka_unit_test(the_verdict_does_not_depend_on_where_the_run_ends),
        cmocka_unit_test(a_block_is_named_as_what_it_is_enabled_as),
        cmocka_unit_test(capturing_a_count_is_polling_it),
        cmocka_unit_test(a_short_run_says_that_the_machine_is_at_rest),
        cmocka_unit_test(input_that_is_never_taken_does_not_put_off_the_end),
        cmocka_unit_test(a_wait_that_counts_ends_early),
        cmocka_unit_test(samples_show_where_the_time_went),
        cmocka_unit_test(looking_ahead_comes_in_portions_and_changes_nothing),
        cmocka_unit_test(a_long_look_ahead_takes_many_portions),
        cmocka_unit_test(what_a_client_does_meanwhile_comes_after_the_verdict),
        cmocka_unit_test(a_verdict_can_be_abandoned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
