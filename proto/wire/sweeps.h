/* How the attempts of an AttemptsRequest are numbered. The broker and its workers count alike. */
#pragma once

#include "proto/mcufarm.pb-c.h"

#include <stdbool.h>

enum {
    SWEEPS_MAX = 8,
    SWEEPS_PROBLEM_BYTES = 200,
    ATTEMPTS_DEFAULT_OUTCOMES = 64,
    ATTEMPTS_MAX_OUTCOMES = 1024,
    ATTEMPT_CONSOLE_BYTES = 4096, /* in an AttemptResult, before invalid UTF-8 is replaced */
};

/* JSON's numbers are exact up to here. */
#define ATTEMPTS_MAX (UINT64_C(1) << 53)

struct sweep_plan {
    size_t sweep_count;
    uint64_t steps[SWEEPS_MAX];
    uint64_t combinations; /* of all the sweeps' steps: how often each of `attempts` is run */
    uint64_t total;
};

/* Checks the sweeps, as far as that needs no attempt's run, and counts. Or says what is wrong. */
bool sweeps_plan(const Mcufarm__V1__AttemptsRequest *request, struct sweep_plan *plan,
                 char problem[SWEEPS_PROBLEM_BYTES]);

/* Which of the request's `attempts` a number belongs to. */
static inline uint64_t sweeps_attempt_of(const struct sweep_plan *plan, uint64_t index)
{
    return index / plan->combinations;
}

/* And which step of each sweep. */
void sweeps_steps_of(const struct sweep_plan *plan, uint64_t index, uint64_t steps[SWEEPS_MAX]);
