/* Drivers with one mistake each, through the command. A comment of the form "<- NAME" in a driver
 * marks the line that mcufarm must name when the macro NAME is defined. On a function's
 * opening brace it marks the whole function. */
#include "tests/support/buffer.h"
#include "tests/support/sample.h"
#include "tests/system/cli/support.h"
#include "tests/system/mistakes/expected.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PATH_BYTES = 512,
    NAME_BYTES = 64,
    MAX_ARGUMENTS = MAX_OPTIONS + 8,
};

static const char *const levels[] = {"O0", "O2"};
static const char mark[] = "/* <- ";

static const char *board_of(const struct driver *driver)
{
    if (strncmp(driver->name, "stm32", strlen("stm32")) == 0) {
        return "stm32f4_discovery";
    }
    return strncmp(driver->name, "nrf52", strlen("nrf52")) == 0 ? "nrf52840_dk" : "microbit";
}

/* The caller frees the result. `status` is the command's. */
static json_t *run(const struct driver *driver, const char *mistake, const char *level,
                   const char *extra_option, int *status)
{
    char image[PATH_BYTES];
    snprintf(image, sizeof(image), FIRMWARE("mistakes_%s_%s_%s"), driver->name, mistake, level);
    const char *arguments[MAX_ARGUMENTS] = {mcufarm_path,     "run",   image, "--board",
                                            board_of(driver), "--json"};
    size_t count = 0;
    while (arguments[count] != NULL) {
        count++;
    }
    if (extra_option != NULL) {
        arguments[count++] = extra_option;
    }
    memcpy(&arguments[count], driver->options, sizeof(driver->options));
    struct process_result result = process_run(arguments, NULL);
    json_t *json = json_loads(buffer_text(&result.out), JSON_ALLOW_NUL, NULL);
    if (json == NULL || result.status > 1) {
        test_fail("%s: %s%s", image, buffer_text(&result.out), buffer_text(&result.err));
    }
    *status = result.status;
    process_result_free(&result);
    return json;
}

static struct buffer source_of(const struct driver *driver)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof(path), SOURCE_FILE("tests/system/mistakes/drivers/%s.c"), driver->name);
    return buffer_from_file(path);
}

struct marked {
    unsigned first_line;
    unsigned last_line;
    unsigned count; /* of all the driver's marks */
};

static struct marked find_mark(const struct driver *driver, const char *name)
{
    struct buffer source = source_of(driver);
    struct marked marked = {0};
    char *rest = (char *)source.bytes;
    for (unsigned number = 1; rest != NULL; number++) {
        char *line = strsep(&rest, "\n");
        if (line[0] == '}' && marked.last_line == UINT_MAX) {
            marked.last_line = number;
        }
        char *words = strstr(line, mark);
        for (words = words ? words + strlen(mark) : NULL; words && words[0] != '*';
             marked.count++) {
            if (strcmp(strsep(&words, " "), name) == 0) {
                marked.first_line = number;
                marked.last_line = line[0] == '{' ? UINT_MAX : number;
            }
        }
    }
    buffer_free(&source);
    return marked;
}

static bool has_text(json_t *json, const char *path, const char *text)
{
    const char *actual = json_string_value(json_at(json, path));
    return actual != NULL && strcmp(actual, text) == 0;
}

static json_t *find_outcome(json_t *result, const struct mistake *mistake)
{
    if (mistake->subject == NULL) {
        return has_text(result, "stop.reason", mistake->outcome) ? json_at(result, "stop") : NULL;
    }
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach(json_at(result, "findings"), index, finding)
    {
        char outcome[NAME_BYTES];
        snprintf(outcome, sizeof(outcome), "%s %s", text_at(finding, "severity"),
                 text_at(finding, "kind"));
        if (strcmp(outcome, mistake->outcome) == 0 &&
            has_text(finding, "subject", mistake->subject)) {
            return finding;
        }
    }
    return NULL;
}

/* An interrupt without a handler has no line of its own, so the one that it interrupted stands in.
 */
static json_t *place_of(json_t *result, json_t *outcome, const struct mistake *mistake)
{
    if (strstr(mistake->outcome, "unhandled-interrupt") != NULL) {
        return json_at(result, "stop.backtrace.1");
    }
    return mistake->subject != NULL ? outcome : json_at(outcome, "backtrace.0");
}

static bool is_marked(json_t *place, const struct driver *driver, const char *name)
{
    struct marked marked = find_mark(driver, name);
    const char *file = json_string_value(json_object_get(place, "file"));
    json_int_t line = json_integer_value(json_object_get(place, "line"));
    return file != NULL && strstr(file, driver->name) != NULL && line >= marked.first_line &&
           line <= marked.last_line;
}

/* What is wrong with the result, or NULL. */
static const char *judge(json_t *result, int status, const struct driver *driver,
                         const struct mistake *mistake)
{
    json_t *outcome = find_outcome(result, mistake);
    if (outcome == NULL) {
        return "it was missed";
    }
    if (strstr(text_at(outcome, "message"), mistake->advice) == NULL) {
        return "the message lacks the advice";
    }
    if (!is_marked(place_of(result, outcome, mistake), driver, mistake->name)) {
        return "it is not placed at the marked line";
    }
    bool fails = strncmp(mistake->outcome, "error", strlen("error")) == 0 ||
                 strcmp(mistake->outcome, "stuck") == 0;
    return fails && status == 0 ? "the exit status is 0" : NULL;
}

static bool does_its_job(json_t *result, int status, const struct driver *driver)
{
    return status == 0 && has_text(result, "stop.reason", "exited") &&
           has_text(result, "console", driver->console);
}

static const char *judge_twin(json_t *result, int status, const struct driver *driver)
{
    if (json_array_size(json_at(result, "findings")) != 0) {
        return "it has a finding";
    }
    return does_its_job(result, status, driver) ? NULL : "it does not do its job";
}

/* Takes the result over. Returns 1 if there is a complaint about it, and else 0. */
static unsigned complain(const char *complaint, json_t *result, const char *name, const char *how)
{
    if (complaint != NULL) {
        fprintf(stderr, "%s at -%s: %s: ", name, how, complaint);
        json_dumpf(result, stderr, 0);
        fputc('\n', stderr);
    }
    json_decref(result);
    return complaint != NULL;
}

/* A lenient session forgives these. A timer's output has no one pin to fall back on. */
static bool is_forgiven(const struct mistake *mistake)
{
    return strstr(mistake->outcome, "clock-gated") != NULL ||
           (strstr(mistake->outcome, "pin-not-routed") != NULL &&
            strncmp(mistake->subject, "TIM", strlen("TIM")) != 0);
}

static const char *judge_lenient(json_t *result, int status, const struct driver *driver,
                                 struct mistake mistake)
{
    char warning[NAME_BYTES];
    snprintf(warning, sizeof(warning), "warning%s", strchr(mistake.outcome, ' '));
    mistake.outcome = warning;
    if (find_outcome(result, &mistake) == NULL) {
        return "the warning is missing";
    }
    return does_its_job(result, status, driver) ? NULL : "it does not do its job";
}

static unsigned try_mistake(const struct driver *driver, const struct mistake *mistake)
{
    unsigned failures = 0;
    int status = 0;
    /* Under the sanitizers the mistakes take the levels in turn. */
    size_t stride = SAMPLE_SIZE(1, COUNT_OF(levels));
    for (size_t i = (size_t)(mistake - driver->mistakes) % stride; i < COUNT_OF(levels);
         i += stride) {
        json_t *result = run(driver, mistake->name, levels[i], NULL, &status);
        failures +=
            complain(judge(result, status, driver, mistake), result, mistake->name, levels[i]);
    }
    if (strcmp(mistake->outcome, "error fault") == 0) {
        json_t *result = run(driver, mistake->name, "O2", "--stop-on-fault", &status);
        bool is_stopped = is_marked(json_at(result, "stop.backtrace.0"), driver, mistake->name);
        failures +=
            complain(is_stopped ? judge(result, status, driver, mistake) : "it stops elsewhere",
                     result, mistake->name, "O2 with --stop-on-fault");
    }
    if (is_forgiven(mistake)) {
        json_t *result = run(driver, mistake->name, "O2", "--lenient", &status);
        failures += complain(judge_lenient(result, status, driver, *mistake), result, mistake->name,
                             "O2 with --lenient");
    }
    return failures;
}

static void test_driver(void **state)
{
    const struct driver *driver = *state;
    unsigned failures = 0;
    unsigned count = 0;
    for (; driver->mistakes[count].name != NULL; count++) {
        failures += try_mistake(driver, &driver->mistakes[count]);
    }
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        int status = 0;
        json_t *result = run(driver, "CORRECT", levels[i], NULL, &status);
        failures += complain(judge_twin(result, status, driver), result, "CORRECT", levels[i]);
    }
    assert_int_equal(find_mark(driver, "").count, count);
    assert_int_equal(failures, 0);
}

int main(void)
{
    struct CMUnitTest *tests = calloc(driver_count, sizeof(*tests));
    assert_non_null(tests);
    for (size_t i = 0; i < driver_count; i++) {
        tests[i] =
            (struct CMUnitTest){drivers[i].name, test_driver, .initial_state = (void *)&drivers[i]};
    }
    int failed =
        _cmocka_run_group_tests("mistakes", tests, driver_count, setup_with_server, teardown);
    free(tests);
    return failed;
}
