/* The examples of the manual, run as its pages have them. */
#include "tests/system/cli/support.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* What the page's blocks hold. */
struct examples {
    struct buffer script;
    struct buffer output; /* lines that the script is to print, among others, in this order */
    struct buffer json;
};

static void add_line(struct buffer *buffer, const char *line)
{
    buffer_append(buffer, line, strlen(line));
    buffer_append(buffer, "\n", 1);
}

static struct examples read_examples(char *page, const char *preamble)
{
    struct examples examples = {.script.size = 0};
    add_line(&examples.script, "set -e; PATH=$(dirname \"$0\"):$PATH");
    add_line(&examples.script, preamble);
    const char *block = "";
    bool continued = false;
    while (page != NULL) {
        const char *line = strsep(&page, "\n");
        bool is_command = strncmp(line, "$ ", 2) == 0;
        if (strncmp(line, "```", 3) == 0) {
            block = line + 3;
        } else if (strcmp(block, "json") == 0) {
            add_line(&examples.json, line);
        } else if (strcmp(block, "console") == 0 && (is_command || continued)) {
            add_line(&examples.script, is_command ? line + 2 : line);
            continued = line[strlen(line) - 1] == '\\';
        } else if (strcmp(block, "console") == 0) {
            add_line(&examples.output, line);
        }
    }
    return examples;
}

/* Returns what follows it. In the line, "..." stands for any text. */
static const char *find_line(const char *printed, char *line)
{
    while (line != NULL) {
        char *gap = strstr(line, "...");
        if (gap != NULL) {
            *gap = '\0';
        }
        assert_contains(printed, line);
        printed = strstr(printed, line) + strlen(line);
        line = gap != NULL ? gap + strlen("...") : NULL;
    }
    return printed;
}

static void check_examples_after(const char *path, const char *preamble)
{
    struct buffer page = buffer_from_file(path);
    struct examples examples = read_examples((char *)page.bytes, preamble);
    assert_true(examples.output.size > 0);
    write_file("gauge.json", buffer_text(&examples.json), examples.json.size);
    assert_true(symlink(FIRMWARE_FILE(""), "build") == 0 || errno == EEXIST);

    /* MicroPython starts with a NUL, which would end the text. */
    const char *printed = SHELL(0, "set -o pipefail; bash -c \"$1\" \"$0\" | tr -d '\\0'",
                                buffer_text(&examples.script))
                              .out;
    for (char *rest = (char *)examples.output.bytes; rest != NULL;) {
        printed = find_line(printed, strsep(&rest, "\n"));
    }
    buffer_free(&examples.script);
    buffer_free(&examples.output);
    buffer_free(&examples.json);
    buffer_free(&page);
}

static void check_examples(const char *path)
{
    check_examples_after(path, "");
}

static void test_the_examples_of_wiring_print_what_the_page_says(void **state)
{
    (void)state;
    check_examples(SOURCE_FILE("docs/wiring.md"));
}

static void test_the_examples_of_tracing_print_what_the_page_says(void **state)
{
    (void)state;
    check_examples(SOURCE_FILE("docs/tracing.md"));
}

static void test_the_examples_of_debugging_print_what_the_page_says(void **state)
{
    (void)state;
    check_examples(SOURCE_FILE("docs/debugging.md"));
}

/* The host's settings are left as they are, and so AFL++ is not to check them. */
static void test_the_examples_of_fuzzing_print_what_the_page_says(void **state)
{
    (void)state;
    check_examples_after(
        SOURCE_FILE("docs/fuzzing.md"),
        "afl-fuzz() { env -u ASAN_OPTIONS -u LSAN_OPTIONS AFL_SKIP_CPUFREQ=1 AFL_NO_AFFINITY=1 "
        "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 afl-fuzz -t 60000 \"$@\"; }");
}

/* Each block of YAML follows the words "As `FILE`". */
static void write_scenarios(const char *path)
{
    static const char marker[] = "As `";
    static const char opening[] = "```yaml\n";
    struct buffer page = buffer_from_file(path);
    for (char *rest = (char *)page.bytes; (rest = strstr(rest, marker)) != NULL;) {
        rest += strlen(marker);
        const char *name = strsep(&rest, "`");
        assert_contains(rest, opening);
        const char *text = strstr(rest, opening) + strlen(opening);
        write_file(name, text, (size_t)(strstr(text, "```") - text));
    }
    buffer_free(&page);
}

static void test_the_examples_of_scenarios_print_what_the_page_says(void **state)
{
    (void)state;
    write_scenarios(SOURCE_FILE("docs/scenarios.md"));
    check_examples(SOURCE_FILE("docs/scenarios.md"));
}

static void test_the_examples_of_attempts_print_what_the_page_says(void **state)
{
    (void)state;
    write_scenarios(SOURCE_FILE("docs/attempts.md"));
    check_examples(SOURCE_FILE("docs/attempts.md"));
}

static void test_the_parts_of_its_table_can_be_attached(void **state)
{
    (void)state;
    write_file("files.bin", "a", 1);
    struct buffer page = buffer_from_file(SOURCE_FILE("docs/wiring.md"));
    static const char marker[] = "| `--part ";
    char *rest = strstr((char *)page.bytes, marker);
    assert_non_null(rest);
    for (; rest != NULL; rest = strstr(rest, marker)) {
        rest += strlen(marker);
        const char *part = strsep(&rest, "`");
        MCUFARM(0, "run", MOODS, "--part", part);
    }
    buffer_free(&page);
}

static void test_every_other_shell_example_runs_or_has_a_reason(void **state)
{
    (void)state;
#ifdef MCUFARM_SANITIZE
    const char *compiler_flag = "-fsanitize=address,undefined";
#else
    const char *compiler_flag = NULL;
#endif
    SHELL(0, "bash \"$1/tests/system/cli/examples.sh\" \"$@\"", TEST_SOURCE_DIR, TEST_BUILD_DIR,
          compiler_flag);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_examples_of_wiring_print_what_the_page_says),
        cmocka_unit_test(test_the_examples_of_tracing_print_what_the_page_says),
        cmocka_unit_test(test_the_examples_of_debugging_print_what_the_page_says),
        cmocka_unit_test(test_the_examples_of_scenarios_print_what_the_page_says),
        cmocka_unit_test(test_the_examples_of_attempts_print_what_the_page_says),
        cmocka_unit_test(test_the_examples_of_fuzzing_print_what_the_page_says),
        cmocka_unit_test(test_the_parts_of_its_table_can_be_attached),
        cmocka_unit_test(test_every_other_shell_example_runs_or_has_a_reason),
    };
    return cmocka_run_group_tests(tests, setup_with_server, teardown);
}
