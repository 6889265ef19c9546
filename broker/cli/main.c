/* mcufarm, the command line. docs/cli.md is its manual. */
#include "broker/cli/cli.h"
#include "broker/cli/interrupt.h"
#include "broker/cli/report.h"
#include "mcufarm.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* If one of the standard three were closed, the server's socket would take its number, and get the
 * console's output. They are filled so that using them still fails. */
static void occupy_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_PATH) != fd) {
            exit(STATUS_FARM_FAILED);
        }
    }
}

static void dispatch(struct cli *cli)
{
    if (cli_has(cli, OPTION_HELP)) {
        cli_help(cli);
    } else if (cli_has(cli, OPTION_VERSION)) {
        printf("mcufarm %s\n", mcufarm_version());
    } else {
        cli->command->run(cli);
    }
}

int main(int argc, char **argv)
{
    occupy_standard_descriptors();
    struct cli cli = {.status = STATUS_OK};
    if (cli_parse(&cli, argc, argv)) {
        dispatch(&cli);
    }
    report_flush(&cli);
    mcufarm_free(cli.farm);
    free(cli.operands);
    free(cli.uses);
    interrupt_pass_on();
    return (int)cli.status;
}
