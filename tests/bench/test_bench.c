/* The benchmark runs and its results are right, at the smallest scale. No time is looked at. */
#include "tests/bench/workload.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <stdio.h>

#define BENCH(...) ARGUMENTS(PROGRAM("tests/bench/bench"), "--quick", "--repeat=1", __VA_ARGS__)

static void expect(const char *const *arguments, int status, const char *text)
{
    struct process_result result = process_run(arguments, NULL);
    if (result.status != status) {
        test_fail("the status is %d, not %d:\n%s", result.status, status, buffer_text(&result.err));
    }
    assert_contains(buffer_text(status == 0 ? &result.out : &result.err), text);
    process_result_free(&result);
}

static void workloads_give_the_hosts_checksums(void **state)
{
    (void)state;
    unsigned count = 0;
    while (workloads[count] != NULL) {
        count++;
    }
    assert_true(count >= 8);
    char verdict[64];
    snprintf(verdict, sizeof verdict, "All %u checksums are those of the host's build", count);
    expect(BENCH("--only=speed"), 0, verdict);
}

static void checksums_depend_on_the_rounds(void **state)
{
    (void)state;
    for (const struct workload *const *each = workloads; *each != NULL; each++) {
        uint32_t checksum = (*each)->run(2);
        assert_int_not_equal((*each)->run(3), checksum);
        assert_int_equal((*each)->run(2), checksum);
    }
}

static void times_session_operations(void **state)
{
    (void)state;
    expect(BENCH("--only=latency"), 0, "fork MicroPython");
}

static void times_events_and_draws_them(void **state)
{
    (void)state;
    struct process_result result = process_run(BENCH("--only=events", "--chart=/dev/stderr"), NULL);
    assert_int_equal(result.status, 0);
    assert_contains(buffer_text(&result.out), "| SVC and return: times as fast as QEMU |");
    struct process_result check =
        process_run(ARGUMENTS("xmllint", "--noout", "-"),
                    &(struct process_options){.input = buffer_text(&result.err)});
    assert_int_equal(check.status, 0);
    assert_contains(buffer_text(&result.err), ">SVC and return</text>");
    process_result_free(&check);
    process_result_free(&result);
}

static void rewinds_attempts_and_fuzzes(void **state)
{
    (void)state;
    expect(BENCH("--only=rewind"), 0, "| rewind, against loadvm");
    expect(BENCH("--only=attempts"), 0, "| 300 | 1 |");
    expect(BENCH("--only=fuzz"), 0, "| Executions a second |");
}

static void weighs_live_sessions(void **state)
{
    (void)state;
    expect(BENCH("--only=density", FIRMWARE("bench_parse_quick")), 0, "bench_parse_quick.elf");
}

static void keeps_tenants_busy(void **state)
{
    (void)state;
    expect(BENCH("--only=fairness"), 0, "The larger share is");
}

static void cycles_through_sessions(void **state)
{
    (void)state;
    expect(BENCH("--only=churn"), 0, "and +0 descriptors");
}

static void takes_any_elf(void **state)
{
    (void)state;
    expect(BENCH("--only=speed", "--board=microbit", FIRMWARE("libc_heap_newlib_m0_Os"), "--host",
                 PROGRAM("tests/firmware/libc/libc_heap")),
           0, "libc_heap_newlib_m0_Os.elf");
}

static void fails_with_a_failing_elf(void **state)
{
    (void)state;
    expect(BENCH(FIRMWARE("runtime_stm32f4_discovery")), 1, "exited with 1");
}

static void refuses_bad_usage(void **state)
{
    (void)state;
    expect(BENCH("--workload=none"), 2, "there is no workload 'none'");
    expect(BENCH("--only=none"), 2, "there is no table 'none'");
    expect(BENCH("--repeat=0"), 2, "from 1 to 100");
    expect(BENCH("--farm", "--sessions=many"), 2, "--sessions takes a number");
    expect(BENCH("--board=microbit"), 2, "--board goes with an ELF");
    expect(BENCH(FIRMWARE("missing")), 2, "cannot read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workloads_give_the_hosts_checksums),
        cmocka_unit_test(checksums_depend_on_the_rounds),
        cmocka_unit_test(times_session_operations),
        cmocka_unit_test(times_events_and_draws_them),
        cmocka_unit_test(rewinds_attempts_and_fuzzes),
        cmocka_unit_test(weighs_live_sessions),
        cmocka_unit_test(keeps_tenants_busy),
        cmocka_unit_test(cycles_through_sessions),
        cmocka_unit_test(takes_any_elf),
        cmocka_unit_test(fails_with_a_failing_elf),
        cmocka_unit_test(refuses_bad_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
