/* What an attempt's number stands for: the shared run, with the attempt's own part and the steps of
 * the sweeps worked in. */
#pragma once

#include "proto/wire/sweeps.h"
#include "worker/pool.h"

struct variant {
    const Mcufarm__V1__AttemptsRequest *request;
    const Mcufarm__V1__Attempt *attempt; /* NULL if the request has none */
    uint64_t steps[SWEEPS_MAX];

    /* What variant_compose makes of those. It points into them, and into its pool. */
    Mcufarm__V1__RunRequest run;
    Mcufarm__V1__Input input;
    bool has_seed;
    uint64_t seed;
};

bool variant_compose(struct variant *variant, struct pool *pool, struct sim_error *error);

/* Whether the attempt has places or names of its own, to stop at or to read. Takes NULL too. */
bool variant_has_own_names(const Mcufarm__V1__Attempt *attempt);

/* "wrong baud; stimulus 0 later by 350 ns" */
char *variant_describe(const struct variant *variant, struct pool *pool);
