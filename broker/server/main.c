/* mcufarm-broker: serves the protocol of docs/protocol.md. `mcufarm serve` executes it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "broker/server/broker.h"

/* Otherwise a client's or a worker's socket could become standard error. */
static bool open_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    struct options options;
    struct failure failure;
    if (!options_parse(&options, argc, argv, &failure)) {
        log_line("%s; see --help", failure.message);
        return EXIT_REFUSED;
    }
    if (options.help) {
        fputs(options_usage, stdout);
        return EXIT_SUCCESS;
    }
    return open_standard_descriptors() ? broker_main(&options) : EXIT_FARM_FAILED;
}
