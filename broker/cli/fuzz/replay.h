/* The text beside a failure's input: its verdict, and the command that replays it. */
#pragma once

#include "broker/cli/fuzz/target.h"

/* By this a later search knows that the text, and so the input, is a search's to replace. */
#define REPLAY_HEADING "Found by mcufarm fuzz.\n"

/* `path` is the input's. */
void replay_print_command(FILE *out, const struct target *target,
                          const Mcufarm__V1__FuzzFailure *failure, const char *path);
void replay_print_text(FILE *out, const struct target *target,
                       const Mcufarm__V1__FuzzFailure *failure, const char *path);
