/* Running programs. Their three streams are files in memory, so nothing blocks on a full pipe. */
#include "tests/support/process.h"

#include "tests/support/test.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_CANNOT_RUN = 127,
    STATUS_SIGNAL_BASE = 128,
    OUTPUT_POLL_MS = 2,
};

static int memory_file(const char *bytes, size_t size)
{
    int descriptor = memfd_create("stream", MFD_CLOEXEC);
    if (descriptor < 0 || (size != 0 && pwrite(descriptor, bytes, size, 0) != (ssize_t)size)) {
        test_fail("cannot make a file in memory: %s", strerror(errno));
    }
    return descriptor;
}

static _Noreturn void execute(const char *const *arguments, const char *const *environment)
{
    for (; environment != NULL && *environment != NULL; environment++) {
        if (strchr(*environment, '=') != NULL) {
            putenv((char *)*environment);
        } else {
            unsetenv(*environment);
        }
    }
    execvp(arguments[0], (char *const *)arguments);
    fprintf(stderr, "cannot run %s: %s\n", arguments[0], strerror(errno));
    _exit(STATUS_CANNOT_RUN);
}

struct process process_start(const char *const *arguments, const struct process_options *options)
{
    struct process_options chosen = options != NULL ? *options : (struct process_options){0};
    if (chosen.input != NULL && chosen.input_size == 0) {
        chosen.input_size = strlen(chosen.input);
    }
    int input = memory_file(chosen.input, chosen.input_size);
    struct process process = {
        .out_descriptor = memory_file(NULL, 0),
        .err_descriptor = memory_file(NULL, 0),
        .timeout_ms = chosen.timeout_ms != 0 ? chosen.timeout_ms : PROCESS_DEFAULT_TIMEOUT_MS,
    };
    process.pid = fork();
    if (process.pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(input, STDIN_FILENO);
        dup2(process.out_descriptor, STDOUT_FILENO);
        dup2(process.err_descriptor, STDERR_FILENO);
        execute(arguments, chosen.environment);
    }
    if (process.pid < 0) {
        test_fail("cannot fork for %s: %s", arguments[0], strerror(errno));
    }
    close(input);
    process.exit_descriptor = (int)syscall(SYS_pidfd_open, process.pid, 0);
    if (process.exit_descriptor < 0) {
        test_fail("cannot watch %s: %s", arguments[0], strerror(errno));
    }
    return process;
}

static bool ends_within(const struct process *process, unsigned timeout_ms)
{
    struct pollfd watch = {.fd = process->exit_descriptor, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&watch, 1, (int)timeout_ms)) > 0;
}

struct process_result process_finish(struct process *process, int signal_number)
{
    if (signal_number != 0) {
        kill(process->pid, signal_number);
    }
    struct process_result result = {.timed_out = !ends_within(process, process->timeout_ms)};
    /* Until it is reaped, the program's id cannot have gone to anyone else. */
    kill(process->pid, SIGKILL);
    kill(-process->pid, SIGKILL);
    int status = 0;
    assert_int_equal(TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0)), process->pid);
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
    result.out = buffer_from_descriptor(process->out_descriptor);
    result.err = buffer_from_descriptor(process->err_descriptor);
    close(process->exit_descriptor);
    close(process->out_descriptor);
    close(process->err_descriptor);
    return result;
}

struct process_result process_run(const char *const *arguments,
                                  const struct process_options *options)
{
    struct process process = process_start(arguments, options);
    return process_finish(&process, 0);
}

void process_result_free(struct process_result *result)
{
    buffer_free(&result->out);
    buffer_free(&result->err);
}

static bool stream_contains(int descriptor, const char *text)
{
    struct buffer stream = buffer_from_descriptor(descriptor);
    bool found = memmem(buffer_text(&stream), stream.size, text, strlen(text)) != NULL;
    buffer_free(&stream);
    return found;
}

bool process_await_output(const struct process *process, const char *text)
{
    bool ended = false;
    for (unsigned waited_ms = 0; !ended && waited_ms < process->timeout_ms;
         waited_ms += OUTPUT_POLL_MS) {
        ended = ends_within(process, OUTPUT_POLL_MS);
        if (stream_contains(process->out_descriptor, text) ||
            stream_contains(process->err_descriptor, text)) {
            return true;
        }
    }
    return false;
}
