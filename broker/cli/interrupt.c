/* Ctrl-C and the other signals that end a program, put off until it has cleaned up. */
#include "broker/cli/interrupt.h"

#include "broker/cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <time.h>

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static volatile sig_atomic_t noted_signal;
static struct timespec patient_until; /* used by the handler alone */
static int wake_fd = -1;
static bool is_accepted;

static void end_by(int signal_number)
{
    terminal_restore();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static bool is_later(const struct timespec *a, const struct timespec *b)
{
    return a->tv_sec != b->tv_sec ? a->tv_sec > b->tv_sec : a->tv_nsec > b->tv_nsec;
}

/* A repeat that comes at once is no impatience: timeout(1) sends its signal twice. */
static void note(int signal_number)
{
    int saved_errno = errno;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (noted_signal == 0) {
        noted_signal = signal_number;
        patient_until = (struct timespec){now.tv_sec + 1, now.tv_nsec};
        eventfd_write(wake_fd, 1);
    } else if (signal_number != SIGPIPE && is_later(&now, &patient_until)) {
        end_by(signal_number);
    }
    errno = saved_errno;
}

void interrupt_catch(void)
{
    if (wake_fd >= 0) {
        return;
    }
    wake_fd = eventfd(0, EFD_CLOEXEC);
    struct sigaction action = {.sa_handler = note};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof(ending_signals) / sizeof(ending_signals[0]); i++) {
        /* What the caller chose to ignore, as nohup does, stays ignored. A script's background
         * jobs ignore SIGINT by no choice of its author, who may well cancel one with it. */
        struct sigaction inherited;
        sigaction(ending_signals[i], NULL, &inherited);
        if (inherited.sa_handler != SIG_IGN || ending_signals[i] == SIGINT) {
            sigaction(ending_signals[i], &action, NULL);
        }
    }
}

bool interrupt_noted(void)
{
    return noted_signal != 0;
}

int interrupt_fd(void)
{
    return wake_fd;
}

void interrupt_accept(void)
{
    is_accepted = true;
}

void interrupt_pass_on(void)
{
    if (noted_signal != 0 && !is_accepted) {
        end_by(noted_signal);
    }
}
