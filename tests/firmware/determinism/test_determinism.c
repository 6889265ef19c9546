/* Interrupt-heavy firmware and MicroPython do the same in either engine, however they are run. */
#include "test_readings.h"
#include "tests/support/determinism.h"
#include "tests/support/sample.h"

static void check_storm(const struct board *board, const char *image)
{
    assert_firmware_passes(board, image);
    assert_deterministic(&(struct scenario){
        board,
        image,
        .steps = {{.duration_ps = 7 * PS_PER_MS + 1}, {.duration_ps = PS_PER_S}},
        .expected = "calm\n",
        .seed = 5,
        .cuts = SAMPLE_SIZE(150, 30),
    });
}

static void storm_on_the_microbit(void **state)
{
    (void)state;
    check_storm(&board_microbit, FIRMWARE("storm_microbit"));
}

static void storm_on_the_nrf52840(void **state)
{
    (void)state;
    check_storm(&board_nrf52840_dk, FIRMWARE("storm_nrf52840_dk"));
}

static void storm_on_the_stm32f407(void **state)
{
    (void)state;
    check_storm(&board_stm32f4_discovery, FIRMWARE("storm_stm32f4_discovery"));
}

static void storm_on_a_cortex_m3(void **state)
{
    (void)state;
    check_storm(&board_test_cortex_m3, FIRMWARE("storm_test_cortex_m3"));
}

/* Start-up, long integers, the display's timer, sleep, the random generator, a file in flash and
 * a sensor on I2C. */
static void micropython(void **state)
{
    (void)state;
    assert_deterministic(&(struct scenario){
        &board_microbit,
        MICROPYTHON_HEX,
        .steps =
            {
                {.duration_ps = 500 * PS_PER_MS},
                {200 * PS_PER_MS, .input = "n = sum(3 ** i for i in range(50)) % 1000003\r"},
                {200 * PS_PER_MS,
                 .input = "display.show(Image.HEART); sleep(30); running_time()\r"},
                {100 * PS_PER_MS, .input = "import random; random.random()\r", .pace = PACE_LINE},
                {300 * PS_PER_MS, .input = "f = open('n', 'w'); f.write(str(n)); f.close()\r"},
                {200 * PS_PER_MS, .input = "accelerometer.get_values()\r"},
                {200 * PS_PER_MS, .input = "print('read', open('n').read())\r"},
            },
        .expected = "read 859263\r\n>>> ",
        .seed = 7,
    });
}

/* Equal hashes mean something only if unequal machines have unequal ones. */
static void the_hash_follows_every_step(void **state)
{
    (void)state;
    struct harness *h =
        harness_boot(&board_stm32f4_discovery, FIRMWARE("storm_stm32f4_discovery"), ENGINE_DEFAULT);
    harness_run_for(h, 5 * PS_PER_MS);
    uint64_t hash = machine_state_hash(h->m);
    for (int step = 0; step < 100; step++) {
        harness_step(h, 1);
        assert_int_not_equal(machine_state_hash(h->m), hash);
        hash = machine_state_hash(h->m);
    }
    memory_write(&h->m->memories[1], 100 * KIB, "x", 1);
    assert_int_not_equal(machine_state_hash(h->m), hash);
    harness_destroy(h);
}

/* Otherwise every comparison of the engines would compare the interpreter with itself. */
static void the_two_engines_differ_where_there_is_a_jit(void **state)
{
    (void)state;
#ifdef __x86_64__
    const enum engine expected[HARNESS_ENGINE_COUNT] = {ENGINE_JIT, ENGINE_INTERPRETER};
#else
    const enum engine expected[HARNESS_ENGINE_COUNT] = {ENGINE_INTERPRETER, ENGINE_INTERPRETER};
#endif
    for (int i = 0; i < HARNESS_ENGINE_COUNT; i++) {
        struct harness *h = harness_boot(&board_microbit, NULL, harness_engines[i]);
        assert_int_equal(h->m->engine, expected[i]);
        harness_destroy(h);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(storm_on_the_microbit),
        cmocka_unit_test(storm_on_the_nrf52840),
        cmocka_unit_test(storm_on_the_stm32f407),
        cmocka_unit_test(storm_on_a_cortex_m3),
        cmocka_unit_test(micropython),
        cmocka_unit_test(repeated_reads_are_the_models),
        cmocka_unit_test(a_recorder_and_a_watchpoint_see_every_read),
        cmocka_unit_test(reads_do_not_depend_on_slicing),
        cmocka_unit_test(the_hash_follows_every_step),
        cmocka_unit_test(the_two_engines_differ_where_there_is_a_jit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
