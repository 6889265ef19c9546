/* The tests' own tools: running programs, and the firmware runtime as QEMU finds it. */
#include "tests/support/qemu.h"
#include "tests/support/test.h"

#include <signal.h>

static void captures_streams_and_status(void **state)
{
    (void)state;
    struct process_options options = {.input = "in", .environment = ARGUMENTS("WORD=err")};
    struct process_result result =
        process_run(ARGUMENTS("sh", "-c", "cat; echo $WORD >&2; exit 7"), &options);
    assert_int_equal(result.status, 7);
    assert_false(result.timed_out);
    assert_string_equal(buffer_text(&result.out), "in");
    assert_string_equal(buffer_text(&result.err), "err\n");
    process_result_free(&result);
}

static void kills_a_program_that_overruns(void **state)
{
    (void)state;
    struct process_result result =
        process_run(ARGUMENTS("sleep", "1000"), &(struct process_options){.timeout_ms = 20});
    assert_true(result.timed_out);
    assert_int_equal(result.status, 128 + SIGKILL);
    process_result_free(&result);
}

static void awaits_and_ends_a_server(void **state)
{
    (void)state;
    struct process server = process_start(ARGUMENTS("sh", "-c", "echo up; exec sleep 1000"), NULL);
    assert_true(process_await_output(&server, "up"));
    struct process_result result = process_finish(&server, SIGTERM);
    assert_int_equal(result.status, 128 + SIGTERM);
    process_result_free(&result);
}

static void runtime_reports_a_failed_check(void **state)
{
    (void)state;
    static const char *const images[][2] = {
        {"microbit", FIRMWARE("runtime_microbit")},
        {"nrf52840_dk", FIRMWARE("runtime_nrf52840_dk")},
        {"stm32f4_discovery", FIRMWARE("runtime_stm32f4_discovery")},
        {"stm32f4_discovery", FIRMWARE("runtime_newlib")},
        {"stm32f4_discovery", FIRMWARE("runtime_picolibc")},
        {"test_cortex_m3", FIRMWARE("runtime_test_cortex_m3")},
    };
    for (size_t i = 0; i < sizeof images / sizeof images[0]; i++) {
        struct process_result result = qemu_run(qemu_machine(images[i][0]), images[i][1], NULL);
        assert_contains(buffer_text(&result.out),
                        "runtime_firmware.c:29: interrupts + 41 is 42 (0x0000002a), "
                        "not 50 (0x00000032) to 255 (0x000000ff)\n");
        assert_int_equal(result.status, 1);
        process_result_free(&result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(captures_streams_and_status),
        cmocka_unit_test(kills_a_program_that_overruns),
        cmocka_unit_test(awaits_and_ends_a_server),
        cmocka_unit_test(runtime_reports_a_failed_check),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
