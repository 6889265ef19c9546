/* What attempts came to: their outcomes for people, and their results for programs. */
#pragma once

#include "mcufarm.h"

#include <stdio.h>

/* Each outcome, and the summary. */
void telling_print_reply(FILE *out, const Mcufarm__V1__AttemptsReply *reply);

/* One attempt in full, without the count and the numbers of those like it. */
void telling_print_attempt(FILE *out, const Mcufarm__V1__Outcome *outcome);

/* One line of JSON. Returns false without memory. */
bool telling_write_result(FILE *out, const Mcufarm__V1__AttemptResult *result);
