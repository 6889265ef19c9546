/* The commands fuzz and afl, the second under the tools of AFL++. */
#include "tests/system/cli/support.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define GULLIBLE FIRMWARE("searching_gullible"), "--board", "stm32f4_discovery"
#define FAULTY_LINE "gullible.c:42"
#define BRIEFLY "--executions=3000", "--search-seed=1", "--workers=1"
#define AFL_TARGET "--", mcufarm_path, "afl", GULLIBLE

static size_t count_files(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static const char *text_of_files(const char *pattern)
{
    return SHELL(0, "cat $1", pattern).out;
}

/* Runs the last line of a failure's text, and returns its verdict. */
static const char *replay(int status, const char *pattern)
{
    return SHELL(status, "PATH=$(dirname \"$0\"):$PATH; eval \"$(tail -n 1 $1)\"", pattern).err;
}

static void a_search_files_failures_that_replay(void **state)
{
    (void)state;
    struct output output = MCUFARM(1, "fuzz", GULLIBLE, BRIEFLY, "--out", "new/plain/");
    assert_contains(output.out, "found 2 distinct failures in 3000 executions");
    assert_contains(output.out, "functions, in new/plain/coverage.info");
    assert_contains(output.err, "found after");
    assert_string_equal(text_of_files("new/plain/hangs/*.bin"), "!#");
    assert_int_equal(strlen(text_of_files("new/plain/crashes/*.bin")), 2);
    assert_contains(text_of_files("new/plain/crashes/*.txt"), FAULTY_LINE);
    assert_contains(text_of_files("new/plain/coverage.info"), "FNDA:1,obey");
    assert_contains(replay(1, "new/plain/crashes/*.txt"), FAULTY_LINE);
    assert_contains(text_of_files("new/plain/hangs/*.txt"), "await_reply");
    assert_contains(replay(0, "new/plain/hangs/*.txt"), "in a loop that changes nothing");
    SHELL(1, "\"$0\" run \"$@\" --input new/plain/crashes/*.bin", GULLIBLE);
}

static void the_replay_quotes_what_a_shell_would_change(void **state)
{
    (void)state;
    json_t *reply = json_of(MCUFARM(1, "fuzz", GULLIBLE, "--after", "it's on\n", "--ignore=hang",
                                    "--stop-on-failure", "--json", "--out", "a $folder"));
    assert_text_at(reply, "ended_by", "failure");
    const char *verdict = replay(1, "a*folder/crashes/*.txt");
    assert_contains(verdict, FAULTY_LINE);
    assert_contains(verdict, text_at(reply, "failures.0.result.instructions"));
}

static void the_replay_stops_only_after_the_start(void **state)
{
    (void)state;
    json_t *reply = json_of(MCUFARM(1, "fuzz", GULLIBLE, "--after=on", "--fail-at=obey",
                                    "--stop-on-failure", "--json", "--out=reached"));
    assert_text_at(reply, "failures.0.kind", "reached");
    assert_contains(replay(0, "reached/crashes/*.txt"),
                    text_at(reply, "failures.0.result.instructions"));
}

static void a_search_resumes_and_keeps_what_is_not_its_own(void **state)
{
    (void)state;
    SHELL(0,
          "mkdir -p $1/crashes && cd $1 && printf '..!\\377' >crashes/mine.bin && "
          "printf 'fixed' >crashes/old.bin && echo mine >coverage.info",
          "again");
    struct output first = MCUFARM(1, "fuzz", GULLIBLE, BRIEFLY, "--out=again");
    assert_contains(first.err, "again/crashes/old.bin no longer fails");
    assert_contains(first.err, "again/coverage.info is left as it is");
    assert_contains(first.out, "again/crashes/mine.bin (known)");
    assert_string_equal(text_of_files("again/crashes/* again/coverage.info"), "..!\377fixedmine\n");
    assert_int_not_equal(count_files("again/corpus/*.bin"), 0);

    /* As a search that was killed before it minimised would have left it. */
    SHELL(0, "printf 'ab!#' | tee $1", "again/hangs/*.bin");
    struct output second = MCUFARM(1, "fuzz", GULLIBLE, "--executions=1", "--out=again");
    assert_contains(second.out, "found 2 distinct failures");
    assert_null(strstr(second.err, "found after"));
    assert_string_equal(text_of_files("again/hangs/*.bin"), "!#");
}

static void examples_and_words_are_used(void **state)
{
    (void)state;
    write_file("example", "!#", 2);
    MCUFARM(0, "fuzz", GULLIBLE, "--executions=1", "--out=without");
    MCUFARM(1, "fuzz", GULLIBLE, "--executions=1", "--inputs=example", "--out=with");
    write_file("words", "\xff", 1);
    assert_contains(MCUFARM(2, "fuzz", GULLIBLE, "--words=words", "--out=with").err, "not UTF-8");
    SHELL(0, "{ echo short; printf '%300s' long; } >$1", "words");
    assert_contains(MCUFARM(2, "fuzz", GULLIBLE, "--words=words", "--out=with").err, "256 bytes");
}

static void firmware_without_lines_is_searched_too(void **state)
{
    (void)state;
    struct output output =
        MCUFARM(1, "fuzz", FIRMWARE_FILE("searching_gullible.hex"), "--board=stm32f4_discovery",
                "--after=on", "--stop-on-failure", "--workers=1", "--out=hex");
    assert_contains(output.out, "found 1 failure");
    assert_int_equal(count_files("hex/coverage.info"), 0);
}

static void ctrl_c_is_the_ordinary_end(void **state)
{
    (void)state;
    struct process search =
        process_start(ARGUMENTS(mcufarm_path, "fuzz", GULLIBLE, "--out=endless"), NULL);
    assert_true(process_await_output(&search, "found after"));
    assert_contains(MCUFARM(2, "fuzz", GULLIBLE, "--out=endless").err, "another search is using");
    struct output output = expect_end(HERE, &search, SIGINT, 1);
    assert_contains(output.out, "it was cancelled");
    assert_contains(output.out, "coverage: ");
}

static void a_killed_search_has_filed_its_finds(void **state)
{
    (void)state;
    struct process search = process_start(
        ARGUMENTS(mcufarm_path, "fuzz", GULLIBLE, "--workers=1", "--out=killed"), NULL);
    SHELL(0, "until compgen -G $1/corpus/'*' && compgen -G $1/hangs/'*.bin'; do sleep 0.02; done",
          "killed");
    expect_end(HERE, &search, SIGKILL, 128 + SIGKILL);
    struct output resumed = MCUFARM(1, "fuzz", GULLIBLE, "--executions=1", "--out=killed");
    assert_contains(resumed.out, ".bin (known)");
    assert_int_equal(count_files("killed/hangs/*.bin"), 1);
}

static void mistakes_are_explained_and_leave_nothing(void **state)
{
    (void)state;
    assert_contains(MCUFARM(2, "fuzz", GULLIBLE).err, "--out is missing");
    assert_contains(MCUFARM(2, "fuzz", GULLIBLE, "--inputs=nowhere", "--out=none").err, "nowhere");
    assert_contains(MCUFARM(2, "fuzz", "/dev/null", "--board=microbit", "--out=none").err, "empty");
    assert_int_equal(count_files("none"), 0);
    write_file("plain-file", "", 0);
    assert_contains(MCUFARM(2, "fuzz", GULLIBLE, "--out=plain-file").err, "Not a directory");
    assert_contains(MCUFARM(2, "afl", GULLIBLE, "--after=never").err, "check --after");
}

/* ---- AFL++ */

/* The host's settings are left as they are, and so are not checked. AFL++ has its own idea of what
 * the sanitizers' options must be. */
static struct output run_afl(int status, const char *const *arguments)
{
    const struct process_options options = {
        .environment =
            ARGUMENTS("AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1",
                      "AFL_NO_AFFINITY=1", "AFL_NO_UI=1", "ASAN_OPTIONS", "LSAN_OPTIONS"),
    };
    struct process process = process_start(arguments, &options);
    return expect_end(HERE, &process, 0, status);
}

static void on_its_own_afl_tries_one_input(void **state)
{
    (void)state;
    assert_contains(MCUFARM_FED("!a", 0, "afl", GULLIBLE).out, "no failure");
    write_file("faulty", "!\x80", 2);
    assert_contains(MCUFARM(1, "afl", GULLIBLE, "faulty").err, FAULTY_LINE);
}

static void afl_fuzz_finds_the_fault(void **state)
{
    (void)state;
    mkdir("seeds", ACCESSPERMS);
    write_file("seeds/one", "!a", 2);
    /* No input can hang, so none need be given a time that a busy host would exceed. */
    run_afl(0, ARGUMENTS("afl-fuzz", "-i", "seeds", "-o", "by-afl", "-s", "1", "-E", "300", "-t",
                         "60000", "-D", AFL_TARGET, "--ignore=hang", "@@"));
    assert_int_not_equal(count_files("by-afl/default/crashes/id*sig:11*"), 0);
    assert_contains(text_of_files("by-afl/default/fuzzer_stats"), "stability         : 100.00%");
}

static void afl_tmin_shrinks_through_standard_input(void **state)
{
    (void)state;
    write_file("long", "abc!\x80xyz", 8);
    run_afl(0, ARGUMENTS("afl-tmin", "-i", "long", "-o", "short", "-t", "60000", AFL_TARGET));
    assert_string_equal(text_of_files("short"), "!\x80");
}

/* The time-out may strike other inputs too, which changes nothing: their maps are whole. */
static void afl_showmap_maps_inputs_around_a_time_out(void **state)
{
    (void)state;
    SHELL(0, "mkdir $1 && cd $1 && printf '!a' | tee 1 3 && printf '!#' | tee 2 2b && printf a >4",
          "several");
    setenv("AFL_FORKSRV_INIT_TMOUT", "60000", true);
    run_afl(0,
            ARGUMENTS("afl-showmap", "-i", "several", "-o", "maps", "-t", "20", AFL_TARGET, "@@"));
    assert_string_equal(text_of_files("maps/1"), text_of_files("maps/3"));
    assert_string_not_equal(text_of_files("maps/1"), text_of_files("maps/4"));

    write_file("faulty", "!\x80", 2);
    struct output single = run_afl(2, ARGUMENTS("afl-showmap", "-o", "map", AFL_TARGET, "faulty"));
    assert_contains(single.out, "killed by signal 11");
    assert_contains(text_of_files("map"), ":1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_files_failures_that_replay),
        cmocka_unit_test(the_replay_quotes_what_a_shell_would_change),
        cmocka_unit_test(the_replay_stops_only_after_the_start),
        cmocka_unit_test(a_search_resumes_and_keeps_what_is_not_its_own),
        cmocka_unit_test(examples_and_words_are_used),
        cmocka_unit_test(firmware_without_lines_is_searched_too),
        cmocka_unit_test(ctrl_c_is_the_ordinary_end),
        cmocka_unit_test(a_killed_search_has_filed_its_finds),
        cmocka_unit_test(mistakes_are_explained_and_leave_nothing),
        cmocka_unit_test(on_its_own_afl_tries_one_input),
        cmocka_unit_test(afl_fuzz_finds_the_fault),
        cmocka_unit_test(afl_tmin_shrinks_through_standard_input),
        cmocka_unit_test(afl_showmap_maps_inputs_around_a_time_out),
    };
    return cmocka_run_group_tests(tests, setup_without_server, teardown);
}
