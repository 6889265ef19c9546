/* Raw mode for the terminal on standard input, undone however the program ends. */
#include "broker/cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <termios.h>
#include <unistd.h>

static struct termios original_mode;
static struct termios raw_mode;
static volatile sig_atomic_t is_raw;

void terminal_restore(void)
{
    if (is_raw) {
        tcsetattr(STDIN_FILENO, TCSANOW, &original_mode);
        is_raw = false;
    }
}

/* The handler is used once, so the signal raised again has its usual effect. */
static void restore_and_end(int signal_number)
{
    terminal_restore();
    raise(signal_number);
}

static void restore_and_stop(int signal_number)
{
    (void)signal_number;
    int saved_errno = errno;
    bool was_raw = is_raw;
    terminal_restore();
    raise(SIGSTOP);
    if (was_raw) {
        is_raw = true;
        tcsetattr(STDIN_FILENO, TCSANOW, &raw_mode);
    }
    errno = saved_errno;
}

static bool ends_program_by_default(int signal_number)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < sizeof(harmless) / sizeof(harmless[0]); i++) {
        if (signal_number == harmless[i]) {
            return false;
        }
    }
    return true;
}

/* Covers every signal that can be caught and that nothing else handles. */
static void guard_against_signals(void)
{
    const struct sigaction ending = {.sa_handler = restore_and_end, .sa_flags = SA_RESETHAND};
    const struct sigaction stopping = {.sa_handler = restore_and_stop, .sa_flags = SA_RESTART};
    for (int number = 1; number < NSIG; number++) {
        struct sigaction present;
        if (sigaction(number, NULL, &present) != 0 || present.sa_handler != SIG_DFL) {
            continue;
        }
        if (number == SIGTSTP) {
            sigaction(number, &stopping, NULL);
        } else if (ends_program_by_default(number)) {
            sigaction(number, &ending, NULL);
        }
    }
}

bool terminal_make_raw(void)
{
    if (tcgetattr(STDIN_FILENO, &original_mode) != 0) {
        return false;
    }
    raw_mode = original_mode;
    cfmakeraw(&raw_mode);
    /* Output looks as it does in any other run: a bare line feed starts a line. */
    raw_mode.c_oflag = original_mode.c_oflag;
    guard_against_signals();
    is_raw = true;
    return tcsetattr(STDIN_FILENO, TCSANOW, &raw_mode) == 0;
}
