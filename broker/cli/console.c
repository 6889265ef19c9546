/* The console on its way to standard output. */
#include "broker/cli/console.h"

#include "broker/cli/interrupt.h"
#include "broker/cli/report.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns false if standard output is full and the user has interrupted. */
static bool wait_for_room(void)
{
    struct pollfd sources[] = {
        {.fd = STDOUT_FILENO, .events = POLLOUT},
        {.fd = interrupt_fd(), .events = POLLIN},
    };
    while (poll(sources, sizeof(sources) / sizeof(sources[0]), -1) < 0 && errno == EINTR) {
    }
    return sources[0].revents != 0 || !interrupt_noted();
}

static bool write_all(struct cli *cli, const uint8_t *bytes, size_t size)
{
    while (size > 0) {
        if (!wait_for_room()) {
            return false;
        }
        /* A pipe that has room takes PIPE_BUF bytes without blocking. A longer write may block,
         * which only a signal that is still to come would end. */
        size_t most = interrupt_noted() && size > PIPE_BUF ? PIPE_BUF : size;
        ssize_t written = write(STDOUT_FILENO, bytes, most);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno != EINTR && errno != EAGAIN) {
            return report_output_error(cli, errno);
        }
    }
    return true;
}

bool console_on_event(const Mcufarm__V1__Event *event, void *context)
{
    struct console *console = context;
    if (event->kind_case == MCUFARM__V1__EVENT__KIND_CONSOLE && !console->failed) {
        const ProtobufCBinaryData *output = &event->console->data;
        console->failed = !write_all(console->cli, output->data, output->len);
        if (output->len > 0) {
            console->mid_line = output->data[output->len - 1] != '\n';
        }
    }
    return !console->failed;
}

void console_end_line(const struct console *console)
{
    struct stat out;
    struct stat err;
    if (console->mid_line && fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
        out.st_dev == err.st_dev && out.st_ino == err.st_ino) {
        fputc('\n', stderr);
    }
}
