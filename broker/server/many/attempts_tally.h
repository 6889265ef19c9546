/* Counts attempts in the order of their numbers, and groups them by the keys of their outcomes. */
#pragma once

#include "broker/server/base.h"
#include "proto/wire/sweeps.h"
#include "proto/worker.pb-c.h"

enum {
    TALLY_PLACE_BITS = 11, /* twice ATTEMPTS_MAX_OUTCOMES */
    TALLY_WORDS_BYTES = 400,
};

enum tally_status {
    TALLY_OK,
    TALLY_UNTOLD, /* the outcome is new, and the worker has not described it */
    TALLY_NO_MEMORY,
};

struct outcome;

struct attempts_tally {
    uint64_t done;
    uint64_t failures;
    uint64_t ungrouped;
    unsigned max_outcomes;
    unsigned outcome_count;
    size_t outcome_bytes;
    Mcufarm__V1__Outcome *outcomes[ATTEMPTS_MAX_OUTCOMES]; /* by number */
    Mcufarm__V1__Outcome *stopped_at;
    char first_failure[TALLY_WORDS_BYTES]; /* in words, as is the next */
    char stop[TALLY_WORDS_BYTES];

    uint64_t scatter; /* so that no worker can choose keys that share a place */
    struct outcome *places[1 << TALLY_PLACE_BITS];
};

static inline bool key_is_success(uint64_t key)
{
    return (key & 1) != 0;
}

/* For a zeroed tally. */
void tally_init(struct attempts_tally *tally, unsigned max_outcomes);
void tally_release(struct attempts_tally *tally);

/* Counts the next attempts, from number `first`. Their `outcomes` must be in order and among them.
 */
enum tally_status tally_add(struct attempts_tally *tally, uint64_t first,
                            const Mcufarm__Worker__BatchProgress *progress);

/* NULL unless the key's outcome is told apart. */
const Mcufarm__V1__Outcome *tally_outcome_of(struct attempts_tally *tally, uint64_t key);

/* Makes this attempt `stopped_at`. */
enum tally_status tally_stop_at(struct attempts_tally *tally, uint64_t key,
                                const Mcufarm__Worker__KeyedOutcome *told);

/* Fills in the counts and the outcomes, which stay the tally's. */
void tally_describe(struct attempts_tally *tally, Mcufarm__V1__AttemptsReply *reply);
