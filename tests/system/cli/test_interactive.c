/* The interactive console, on a pseudo-terminal. */
#include "tests/system/cli/support.h"

#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <utmp.h>

#define CTRL_C "\x03"
#define LEAVE "\x1d"
#define BANNER "Ctrl-] leaves"

struct terminal {
    int master;
    int slave; /* kept open, to see what mode it is left in */
    struct termios original;
    pid_t pid;
    struct buffer screen;
    size_t awaited; /* how much of the screen has been looked through */
};

#define START(...) start(ARGUMENTS(mcufarm_path, "run", "--input", "-", __VA_ARGS__))
static struct terminal start(const char *const *arguments)
{
    struct terminal t = {.awaited = 0};
    assert_int_equal(openpty(&t.master, &t.slave, NULL, NULL, NULL), 0);
    assert_int_equal(tcgetattr(t.slave, &t.original), 0);
    t.pid = fork();
    assert_true(t.pid >= 0);
    if (t.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int number = 1; number < NSIG; number++) {
            signal(number, SIG_DFL);
        }
        close(t.master);
        if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 && login_tty(t.slave) == 0) {
            execv(arguments[0], (char *const *)arguments);
        }
        _exit(127);
    }
    return t;
}

static void await(struct terminal *t, const char *text)
{
    for (;;) {
        const char *screen = buffer_text(&t->screen);
        const char *found =
            memmem(screen + t->awaited, t->screen.size - t->awaited, text, strlen(text));
        if (found != NULL) {
            t->awaited = (size_t)(found - screen) + strlen(text);
            return;
        }
        char bytes[1024];
        struct pollfd master = {.fd = t->master, .events = POLLIN};
        if (poll(&master, 1, PROCESS_DEFAULT_TIMEOUT_MS) != 1) {
            test_fail("never showed '%s' after: %s", text, screen + t->awaited);
        }
        ssize_t size = read(t->master, bytes, sizeof(bytes));
        assert_true(size > 0);
        buffer_append(&t->screen, bytes, (size_t)size);
    }
}

static void type(const struct terminal *t, const char *keys)
{
    assert_int_equal(write(t->master, keys, strlen(keys)), strlen(keys));
}

static bool is_as_found(const struct terminal *t)
{
    struct termios mode;
    assert_int_equal(tcgetattr(t->slave, &mode), 0);
    return mode.c_iflag == t->original.c_iflag && mode.c_oflag == t->original.c_oflag &&
           mode.c_cflag == t->original.c_cflag && mode.c_lflag == t->original.c_lflag &&
           memcmp(mode.c_cc, t->original.c_cc, sizeof(mode.c_cc)) == 0;
}

static void finish(struct terminal *t, int expected_status)
{
    int status;
    assert_int_equal(waitpid(t->pid, &status, 0), t->pid);
    assert_int_equal(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     expected_status);
    assert_true(is_as_found(t));
    close(t->master);
    close(t->slave);
    buffer_free(&t->screen);
}

static void test_micropython_is_typed_at(void **state)
{
    (void)state;
    struct terminal t = START(MICROPYTHON);
    await(&t, BANNER);
    await(&t, ">>> ");
    assert_false(is_as_found(&t));
    type(&t, "6 * 7\r");
    await(&t, "42\r");
    type(&t, "print('go' + 'ing'); sleep(100000)\r");
    await(&t, "going");
    type(&t, CTRL_C);
    await(&t, "KeyboardInterrupt");
    type(&t, LEAVE);
    await(&t, " instructions");
    finish(&t, 0);
}

static void test_keys_arrive_at_once_and_unchanged(void **state)
{
    (void)state;
    struct terminal t = START(MOODS);
    await(&t, BANNER);
    await(&t, "\n");
    size_t before = t.awaited;
    type(&t, "x");
    await(&t, "<x>");
    assert_int_equal(t.awaited - before, strlen("<x>")); /* no echo */
    type(&t, "\r\x13\x1a");                              /* Return, Ctrl-S, Ctrl-Z */
    await(&t, "<\r><\x13><\x1a>");
    type(&t, "y" LEAVE "z");
    await(&t, "<y>\r\nidle at ");
    finish(&t, 0);
}

static void test_the_firmware_ends_the_run(void **state)
{
    (void)state;
    static const struct {
        const char *keys;
        const char *verdict;
        int status;
    } cases[] = {{"0", "exited at", 0}, {"7", "exited at", 1}, {"f", "fault at", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct terminal t = START(MOODS);
        await(&t, BANNER);
        type(&t, cases[i].keys);
        await(&t, cases[i].verdict);
        finish(&t, cases[i].status);
    }
}

/* Each echo is awaited, so what follows it falls in a later slice. */
static void test_findings_and_until_span_slices(void **state)
{
    (void)state;
    struct terminal t = START(MOODS, "--until", "<x><y><z>");
    await(&t, BANNER);
    type(&t, "gx");
    await(&t, "<x>");
    type(&t, "rgy");
    await(&t, "<y>");
    type(&t, "z");
    await(&t, "error: clock-gated: USART2.BRR");
    await(&t, "(2 times)");
    await(&t, "warning: fault");
    await(&t, "matched at");
    finish(&t, 1);
}

static void test_after_holds_the_keys(void **state)
{
    (void)state;
    struct terminal t = START(MOODS, "--after", "never");
    await(&t, BANNER);
    type(&t, "7" LEAVE);
    await(&t, "idle at");
    finish(&t, 0);
}

static double host_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Unpaced, the idle machine would jump there at once. A slow host only makes it take longer. */
static void test_time_is_paced(void **state)
{
    (void)state;
    double started = host_seconds();
    struct terminal t = START(MOODS, "--for", "515ms");
    await(&t, "idle at 515ms");
    assert_true(host_seconds() - started >= 0.5);
    finish(&t, 0);
}

static void test_signals_restore_the_terminal(void **state)
{
    (void)state;
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGUSR1};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct terminal t = START(MOODS);
        await(&t, BANNER);
        assert_int_equal(kill(t.pid, signals[i]), 0);
        finish(&t, 128 + signals[i]);
    }
}

static void test_stopping_restores_the_terminal(void **state)
{
    (void)state;
    struct terminal t = START(MOODS);
    await(&t, BANNER);
    assert_int_equal(kill(t.pid, SIGTSTP), 0);
    assert_int_equal(waitpid(t.pid, NULL, WUNTRACED), t.pid);
    assert_true(is_as_found(&t));
    assert_int_equal(kill(t.pid, SIGCONT), 0);
    while (is_as_found(&t)) {
        usleep(1000);
    }
    type(&t, LEAVE);
    finish(&t, 0);
}

static void test_errors_restore_the_terminal(void **state)
{
    (void)state;
    struct terminal t = START(MOODS, "--uart", "none");
    await(&t, "USART2");
    finish(&t, 2);
    t = START(MOODS, "--json");
    await(&t, "interactive console");
    finish(&t, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_micropython_is_typed_at),
        cmocka_unit_test(test_keys_arrive_at_once_and_unchanged),
        cmocka_unit_test(test_the_firmware_ends_the_run),
        cmocka_unit_test(test_findings_and_until_span_slices),
        cmocka_unit_test(test_after_holds_the_keys),
        cmocka_unit_test(test_time_is_paced),
        cmocka_unit_test(test_signals_restore_the_terminal),
        cmocka_unit_test(test_stopping_restores_the_terminal),
        cmocka_unit_test(test_errors_restore_the_terminal),
    };
    return cmocka_run_group_tests(tests, setup_without_server, teardown);
}
