/* Semihosting as newlib, newlib-nano and picolibc use it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/determinism.h"

#define BOARD (&board_stm32f4_discovery)

/* The state of each test is the path of its image. */
static struct harness *run_with(void **state, const char *input)
{
    struct harness *h = harness_boot(BOARD, *state, ENGINE_DEFAULT);
    harness_send(h, input);
    harness_run(h, NULL);
    return h;
}

static void console_and_heap_work(void **state)
{
    struct harness *h =
        run_with(state, "echo two words\nterminal\nallocate 40000\nallocate 140000\nexit 0\n");
    assert_exited(h, 0);
    assert_console(h, "out two words\nerr two words\nraw\n1 1\nfits\ndoes not fit\n");
    assert_no_findings(h);
    harness_destroy(h);
}

static void exit_codes_arrive(void **state)
{
    static const struct {
        const char *input;
        int code;
    } cases[] = {{"exit 1\n", 1}, {"exit 300\n", 300}, {"exit -2\n", -2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct harness *h = run_with(state, cases[i].input);
        assert_exited(h, cases[i].code);
        harness_destroy(h);
    }
    struct harness *h = run_with(state, "abort\n");
    assert_stop(h, STOP_EXITED);
    assert_int_not_equal(h->m->run.stop.exit_code, 0);
    harness_destroy(h);
}

static void reading_waits_for_input_while_virtual_time_passes(void **state)
{
    struct harness *h = harness_boot(BOARD, *state, ENGINE_DEFAULT);
    harness_send(h, "ti");
    harness_run_for(h, 3250 * PS_PER_MS);
    assert_stop(h, STOP_IDLE);
    assert_console(h, "");
    harness_send(h, "me\n");
    harness_run(h, NULL);
    assert_stop(h, STOP_IDLE);
    assert_console(h, "3250 ms, 3 s, 3 s\n");
    harness_destroy(h);
}

static void host_files_are_out_of_reach(void **state)
{
    char path[] = TEST_BUILD_DIR "/semihosting-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, "kept", 4), 4);
    close(descriptor);
    char input[sizeof(path) + sizeof("file \nexit 0\n")];
    snprintf(input, sizeof(input), "file %s\nexit 0\n", path);

    struct harness *h = run_with(state, input);
    struct buffer contents = buffer_from_file(path);
    unlink(path);
    assert_string_equal(buffer_text(&contents), "kept");
    assert_exited(h, 0);
    assert_console(h, "refused\nrefused\nrefused\n");
    assert_finding(h, FINDING_UNMODELLED, SEVERITY_WARNING, "SEMIHOSTING.SYS_OPEN");
    assert_finding(h, FINDING_UNMODELLED, SEVERITY_WARNING, "SEMIHOSTING.SYS_REMOVE");
    buffer_free(&contents);
    harness_destroy(h);
}

static void slices_and_snapshots_change_nothing(void **state)
{
    assert_deterministic(&(struct scenario){
        BOARD, *state,
        .steps = {{20 * PS_PER_MS, .input = "echo a\nti"}, {PS_PER_MS, .input = "me\n"}},
        .expected = "20 ms"});
}

static int test_library(const char *name, char *image)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(console_and_heap_work, image),
        cmocka_unit_test_prestate(exit_codes_arrive, image),
        cmocka_unit_test_prestate(reading_waits_for_input_while_virtual_time_passes, image),
        cmocka_unit_test_prestate(host_files_are_out_of_reach, image),
        cmocka_unit_test_prestate(slices_and_snapshots_change_nothing, image),
    };
    return cmocka_run_group_tests_name(name, tests, NULL, NULL);
}

int main(void)
{
    return test_library("newlib", FIRMWARE("semihosting_newlib")) +
           test_library("newlib-nano", FIRMWARE("semihosting_nano")) +
           test_library("picolibc", FIRMWARE("semihosting_picolibc"));
}
