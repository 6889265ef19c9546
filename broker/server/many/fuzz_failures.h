/* The failures that a search's workers have told of: one for each cause, with its smallest input.
 */
#pragma once

#include "broker/server/base.h"
#include "proto/mcufarm.pb-c.h"

enum {
    FUZZ_MAX_FAILURES = 128
};

/* It starts as zeros. */
struct fuzz_failures {
    Mcufarm__V1__FuzzFailure *list[FUZZ_MAX_FAILURES]; /* in the order of their finding */
    struct {
        unsigned finder;  /* the worker whose input it has */
        size_t bytes;     /* packed */
        bool is_reported; /* to the client, as it is now */
    } notes[FUZZ_MAX_FAILURES];
    size_t count;
    size_t bytes;
    bool left_out; /* some, for lack of room */
};

/* Returns NULL if a worker's failure is fit for a client, or else the worker's offence. */
const char *fuzz_failure_offence(const Mcufarm__V1__FuzzFailure *failure);

/* Copies one that is fit, if its cause is new or its input better. */
void fuzz_failures_add(struct fuzz_failures *failures, const Mcufarm__V1__FuzzFailure *failure,
                       unsigned finder, uint64_t execution);

void fuzz_failures_count(struct fuzz_failures *failures, const char *id, uint64_t executions);

/* Lists those that have changed since the last call, and returns how many. */
size_t fuzz_failures_take_news(struct fuzz_failures *failures,
                               Mcufarm__V1__FuzzFailure *news[FUZZ_MAX_FAILURES]);

void fuzz_failures_free(struct fuzz_failures *failures);
