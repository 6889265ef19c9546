/* Judging a run, and saying how it went. `until` is the text that it was to stop at: NULL or empty
 * for none. */
#pragma once

#include "broker/cli/cli.h"
#include "mcufarm.h"

/* Sets the exit status if the firmware failed. */
void verdict_judge(struct cli *cli, const Mcufarm__V1__RunResult *result, const char *until);

/* Prints the findings and the stop on standard error. */
void verdict_print(const Mcufarm__V1__RunResult *result, const char *until);
