/* Counting the steps of sweeps. */
#include "proto/wire/sweeps.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    BYTE_VALUES = UINT8_MAX + 1
};

/* Each of these returns NULL, or what is wrong. `steps` starts as the sweep's `count`. */
static const char *count_bytes(const Mcufarm__V1__ByteSweep *byte, uint64_t *steps)
{
    if (byte->first >= BYTE_VALUES || *steps > BYTE_VALUES - byte->first) {
        return "takes a byte past 255: lower its `first` or its `count`";
    }
    *steps = *steps != 0 ? *steps : BYTE_VALUES - byte->first;
    return NULL;
}

static const char *count_inputs(const Mcufarm__V1__InputSweep *inputs, uint64_t *steps)
{
    if ((inputs->n_texts == 0) == (inputs->n_data == 0)) {
        return "needs either `texts` or `data`";
    }
    size_t given = inputs->n_texts + inputs->n_data;
    if (*steps > given) {
        return "has a `count` above the number of its inputs: leave it out";
    }
    *steps = *steps != 0 ? *steps : given;
    return NULL;
}

static const char *count_steps(const Mcufarm__V1__Sweep *sweep, uint64_t *steps)
{
    static const char no_count[] = "needs a `count` of steps";
    *steps = sweep->count;
    uint64_t last = 0;
    switch (sweep->varies_case) {
    case MCUFARM__V1__SWEEP__VARIES_SEED:
        if (*steps != 0 && __builtin_add_overflow(sweep->seed->first, *steps - 1, &last)) {
            return "takes the seed past 64 bits: lower its `first` or its `count`";
        }
        return *steps != 0 ? NULL : no_count;
    case MCUFARM__V1__SWEEP__VARIES_TIME:
        if (sweep->time->step_ns == 0) {
            return "needs a `step_ns` above 0";
        }
        if (*steps != 0 && __builtin_mul_overflow(sweep->time->step_ns, *steps - 1, &last)) {
            return "takes the time past 64 bits: lower its `step_ns` or its `count`";
        }
        return *steps != 0 ? NULL : no_count;
    case MCUFARM__V1__SWEEP__VARIES_BYTE:
        return count_bytes(sweep->byte, steps);
    case MCUFARM__V1__SWEEP__VARIES_INPUTS:
        return count_inputs(sweep->inputs, steps);
    default:
        return "varies nothing: give it `seed`, `time`, `byte` or `inputs`";
    }
}

/* Whether the later of two sweeps would undo the earlier. Two of one time add up. */
static bool collide(const Mcufarm__V1__Sweep *a, const Mcufarm__V1__Sweep *b)
{
    return a->varies_case == b->varies_case && a->varies_case != MCUFARM__V1__SWEEP__VARIES_TIME &&
           (a->varies_case != MCUFARM__V1__SWEEP__VARIES_BYTE ||
            a->byte->offset == b->byte->offset);
}

static bool multiply(uint64_t *product, uint64_t factor, char problem[SWEEPS_PROBLEM_BYTES])
{
    if (__builtin_mul_overflow(*product, factor, product) || *product > ATTEMPTS_MAX) {
        (void)snprintf(problem, SWEEPS_PROBLEM_BYTES,
                       "that makes more than %" PRIu64 " attempts: give the sweeps fewer steps",
                       ATTEMPTS_MAX);
        return false;
    }
    return true;
}

bool sweeps_plan(const Mcufarm__V1__AttemptsRequest *request, struct sweep_plan *plan,
                 char problem[SWEEPS_PROBLEM_BYTES])
{
    if (request->n_sweeps > SWEEPS_MAX) {
        (void)snprintf(problem, SWEEPS_PROBLEM_BYTES, "there are %zu sweeps; the limit is %d",
                       request->n_sweeps, SWEEPS_MAX);
        return false;
    }
    *plan = (struct sweep_plan){.sweep_count = request->n_sweeps, .combinations = 1};
    for (size_t i = 0; i < request->n_sweeps; i++) {
        const char *wrong = count_steps(request->sweeps[i], &plan->steps[i]);
        for (size_t earlier = 0; wrong == NULL && earlier < i; earlier++) {
            if (collide(request->sweeps[earlier], request->sweeps[i])) {
                wrong = "varies the same as an earlier sweep: leave one out";
            }
        }
        if (wrong != NULL) {
            (void)snprintf(problem, SWEEPS_PROBLEM_BYTES, "sweeps[%zu] %s", i, wrong);
            return false;
        }
        if (!multiply(&plan->combinations, plan->steps[i], problem)) {
            return false;
        }
    }
    plan->total = plan->combinations;
    return request->n_attempts == 0 || multiply(&plan->total, request->n_attempts, problem);
}

void sweeps_steps_of(const struct sweep_plan *plan, uint64_t index, uint64_t steps[SWEEPS_MAX])
{
    for (size_t i = plan->sweep_count; i-- > 0;) {
        steps[i] = index % plan->steps[i];
        index /= plan->steps[i];
    }
}
