/* Judging a run, and saying how it went. */
#pragma once

#include "broker/cli/cli.h"
#include "mcufarm.h"

#include <stdio.h>

/* Sets the exit status if the firmware failed. */
void verdict_judge(struct cli *cli, const Mcufarm__V1__RunResult *result,
                   const Mcufarm__V1__RunRequest *request);

/* Prints the findings, the readings and the stop on standard error. */
void verdict_print(const Mcufarm__V1__RunResult *result, const Mcufarm__V1__RunRequest *request);

/* Parts of that, for any stream. */
void verdict_print_finding(FILE *out, const Mcufarm__V1__Finding *finding);
void verdict_print_readings(FILE *out, const Mcufarm__V1__Readings *readings);
void verdict_print_stop(FILE *out, const Mcufarm__V1__RunResult *result, bool with_backtrace);
