/* Runs the self-checking firmware of tests/firmware/cpu in each engine, and compares its log with
 * QEMU's wherever QEMU follows the manuals. */
#include "engines.h"
#include "tests/support/qemu.h"

#include <stdio.h>
#include <string.h>

struct trial {
    const struct board *board;
    const char *image;
    const char *qemu_machine; /* or NULL */
};

/* Shows the failed expectations, each under its test's name and the value that was found. */
static void print_failures(const char *log)
{
    const char *test = "";
    const char *previous = "";
    for (const char *line = log; *line != '\0'; line += strcspn(line, "\n") + 1) {
        if (line[0] == '#') {
            test = line;
        } else if (strncmp(line, "FAILED", strlen("FAILED")) == 0) {
            print_error("%.*s: %.*s; %.*s\n", (int)strcspn(test, "\n"), test,
                        (int)strcspn(previous, "\n"), previous, (int)strcspn(line, "\n"), line);
        }
        previous = line;
        if (strchr(line, '\n') == NULL) {
            return;
        }
    }
}

static void compare_with_qemu(const struct trial *trial, const char *log)
{
    struct process_result result = qemu_run(trial->qemu_machine, trial->image, NULL);
    print_failures(buffer_text(&result.out));
    assert_int_equal(result.status, 0);
    assert_string_equal(buffer_text(&result.out), log);
    process_result_free(&result);
}

static void passes(void **state)
{
    const struct trial *trial = *state;
    struct harness *runs[WAY_COUNT];
    for (enum way way = 0; way < WAY_COUNT; way++) {
        runs[way] = boot_in_way(trial->board, trial->image, way);
        harness_run(runs[way], NULL);
        print_failures(harness_console(runs[way]));
        assert_exited(runs[way], 0);
        assert_no_errors(runs[way]);
        assert_same_state(runs[way], runs[0]);
    }
    assert_compiled_code_ran(runs[COMPILED_AT_ONCE]);
    if (trial->qemu_machine != NULL) {
        compare_with_qemu(trial, harness_console(runs[0]));
    }
    for (enum way way = 0; way < WAY_COUNT; way++) {
        harness_destroy(runs[way]);
    }
}

#define TRIAL(name, key, machine)                                  \
    {                                                              \
        name " on " #key, passes, .initial_state = &(struct trial) \
        {                                                          \
            &board_##key, FIRMWARE("cpu_" name "_" #key), machine  \
        }                                                          \
    }
#define ALONE(name, key) TRIAL(name, key, NULL)
/* QEMU's Cortex-M3 board with this memory map ignores bus errors, so its M4 stands in. */
#define ON_M4F(name) TRIAL(name, stm32f4_discovery, "netduinoplus2")
#define ON_ARMV7M(name) TRIAL(name, test_cortex_m3, "netduinoplus2"), ON_M4F(name)
#define ON_EACH_CORE(name) TRIAL(name, microbit, "microbit"), ON_ARMV7M(name)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_CORE("frames"),
        ON_EACH_CORE("priorities"),
        ON_EACH_CORE("faults"),
        ON_EACH_CORE("code"),
        ON_EACH_CORE("reset"),
        ON_ARMV7M("mpu"),
        ON_M4F("fp_context"),
        ALONE("beyond_qemu", microbit),
        ALONE("beyond_qemu", stm32f4_discovery),
        ALONE("sleep", microbit),
        ALONE("sleep", nrf52840_dk),
        ALONE("cycles", microbit),
        ALONE("cycles", test_cortex_m3),
        ALONE("cycles", stm32f4_discovery),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
