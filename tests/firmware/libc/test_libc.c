/* Programs that use newlib or picolibc print what their host build prints, deterministically. */
#include "tests/support/determinism.h"
#include "tests/support/process.h"
#include "tests/support/sample.h"

#include <limits.h>
#include <stdio.h>

static const char *const libraries[] = {"picolibc", "newlib"}; /* in turn, as they are built */
static const char *const levels[] = {"O0", "Os", "O3"};
static const struct {
    const char *name;
    const struct board *board;
} cores[] = {
    {"m0", &board_microbit},
    {"m3", &board_test_cortex_m3},
    {"m4f", &board_stm32f4_discovery},
};

static struct process_result run_on_host(const char *program)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, PROGRAM("tests/firmware/libc/libc_%s"), program);
    struct process_result host = process_run(ARGUMENTS(path), NULL);
    assert_string_equal(buffer_text(&host.err), "");
    assert_int_equal(host.status, 0);
    assert_true(host.out.size > 0);
    return host;
}

static void prints_what_the_host_prints(void **state)
{
    const char *program = *state;
    static unsigned turn;
    static unsigned images;
    turn++;
    struct process_result host = run_on_host(program);
    for (size_t core = 0; core < COUNT_OF(cores); core++) {
        char path[PATH_MAX];
        for (size_t level = 0; level < COUNT_OF(levels); level++) {
            snprintf(path, sizeof path, "%s/libc_%s_%s_%s_%s.elf", PROGRAM("firmware"), program,
                     libraries[images++ % COUNT_OF(libraries)], cores[core].name, levels[level]);
            assert_firmware_prints(cores[core].board, path, buffer_text(&host.out));
        }
        /* The costlier check takes the last level only. Under the sanitizers the programs take the
         * cores in turn too. */
        if ((core + turn) % SAMPLE_SIZE(1, COUNT_OF(cores)) == 0) {
            assert_deterministic(&(struct scenario){cores[core].board, path,
                                                    .steps = {{.duration_ps = 10 * PS_PER_S}},
                                                    .expected = buffer_text(&host.out)});
        }
    }
    process_result_free(&host);
}

#define PROGRAM_TEST(program)                                          \
    {                                                                  \
        program, prints_what_the_host_prints, .initial_state = program \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST("control"),  PROGRAM_TEST("formats"), PROGRAM_TEST("heap"),
        PROGRAM_TEST("integers"), PROGRAM_TEST("reals"),   PROGRAM_TEST("text"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
