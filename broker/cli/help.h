/* The parts of the help that follow a usage error. */
#pragma once

#include "broker/cli/cli.h"

#include <stdio.h>

/* "Usage: mcufarm session run ID [OPTION...]" */
void help_print_usage(const struct cli *cli, FILE *stream);

/* "See 'mcufarm session run --help'." */
void help_print_hint(const struct cli *cli, FILE *stream);
