#include "broker/server/many/attempts_tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/wire/limits.h"
#include "proto/wire/utf8.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
    MAX_RANGES = 16,
    /* Of all outcomes' results. Once they have this much, no more are told apart. */
    RESULTS_MAX_BYTES = 16 * WIRE_MIB,
    ATTEMPT_WORDS_MAX_BYTES = 1024,
    RESULT_FIELD = 5, /* of Outcome; its tag takes one byte */
    KEY_BITS = 64,
};

/* Its result is kept encoded, as a field that protobuf-c passes on as it is. Decoded, what a worker
 * sends could take fifty times as much. */
struct outcome {
    Mcufarm__V1__Outcome message; /* first, so that each converts to the other */
    uint64_t key;
    Mcufarm__V1__IndexRange ranges[MAX_RANGES];
    Mcufarm__V1__IndexRange *range_list[MAX_RANGES];
    ProtobufCMessageUnknownField result;
    char attempt[ATTEMPT_WORDS_MAX_BYTES];
    uint8_t encoded[];
};

void tally_init(struct attempts_tally *tally, unsigned max_outcomes)
{
    tally->max_outcomes = max_outcomes;
    tally->scatter = now_steady_ns() * GOLDEN_RATIO | 1;
}

void tally_release(struct attempts_tally *tally)
{
    for (unsigned i = 0; i < tally->outcome_count; i++) {
        free(tally->outcomes[i]);
    }
    free(tally->stopped_at);
}

static struct outcome *outcome_create(uint64_t key, const Mcufarm__Worker__KeyedOutcome *told)
{
    Mcufarm__V1__Outcome result_alone = MCUFARM__V1__OUTCOME__INIT;
    result_alone.result = told->result;
    size_t size = mcufarm__v1__outcome__get_packed_size(&result_alone);
    struct outcome *outcome = malloc(sizeof(*outcome) + size);
    if (outcome == NULL) {
        return NULL;
    }
    mcufarm__v1__outcome__pack(&result_alone, outcome->encoded);
    outcome->key = key;
    outcome->result = (ProtobufCMessageUnknownField){
        RESULT_FIELD, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, size - 1, outcome->encoded + 1};
    snprintf(outcome->attempt, sizeof(outcome->attempt), "%s", told->attempt);
    utf8_mend(outcome->attempt);

    Mcufarm__V1__Outcome *message = &outcome->message;
    mcufarm__v1__outcome__init(message);
    message->base.unknown_fields = &outcome->result;
    message->base.n_unknown_fields = 1;
    message->success = key_is_success(key);
    message->ranges = outcome->range_list;
    message->attempt = outcome->attempt;
    return outcome;
}

static void outcome_count(struct outcome *outcome, uint64_t index)
{
    size_t used = outcome->message.n_ranges;
    outcome->message.count++;
    if (used > 0 && outcome->ranges[used - 1].last + 1 == index) {
        outcome->ranges[used - 1].last = index;
    } else if (used < MAX_RANGES) {
        Mcufarm__V1__IndexRange *range = &outcome->ranges[used];
        mcufarm__v1__index_range__init(range);
        range->first = index;
        range->last = index;
        outcome->range_list[outcome->message.n_ranges++] = range;
    }
}

static void put_in_words(const Mcufarm__Worker__KeyedOutcome *told, char words[TALLY_WORDS_BYTES])
{
    const Mcufarm__V1__Stop *stop = told->result->stop;
    const char *cause = stop->message;
    for (size_t i = told->result->n_findings; i-- > 0;) {
        const Mcufarm__V1__Finding *finding = told->result->findings[i];
        if (strcmp(finding->severity, "error") == 0 && strcmp(stop->reason, "fault") != 0) {
            cause = finding->message;
        }
    }
    bool named = told->attempt[0] != '\0';
    snprintf(words, TALLY_WORDS_BYTES, "attempt %" PRIu64 "%s%.120s%s ended as \"%.20s\"%s%.200s",
             told->index, named ? " (" : "", told->attempt, named ? ")" : "", stop->reason,
             cause[0] != '\0' ? ": " : "", cause);
    utf8_mend(words);
}

/* The key's place, or the empty one that it would get. */
static struct outcome **place_of(struct attempts_tally *tally, uint64_t key)
{
    size_t at = key * tally->scatter >> (KEY_BITS - TALLY_PLACE_BITS);
    while (tally->places[at] != NULL && tally->places[at]->key != key) {
        at = (at + 1) % COUNT_OF(tally->places);
    }
    return &tally->places[at];
}

static enum tally_status add_outcome(struct attempts_tally *tally, struct outcome **place,
                                     uint64_t key, const Mcufarm__Worker__KeyedOutcome *told)
{
    if (told == NULL) {
        return TALLY_UNTOLD;
    }
    struct outcome *outcome = outcome_create(key, told);
    if (outcome == NULL) {
        return TALLY_NO_MEMORY;
    }
    *place = outcome;
    outcome->message.number = tally->outcome_count;
    tally->outcomes[tally->outcome_count++] = &outcome->message;
    tally->outcome_bytes += outcome->result.len;
    if (!key_is_success(key) && tally->failures == 0) {
        put_in_words(told, tally->first_failure);
    }
    return TALLY_OK;
}

static bool has_room(const struct attempts_tally *tally)
{
    return tally->outcome_count < tally->max_outcomes && tally->outcome_bytes < RESULTS_MAX_BYTES;
}

/* `told` is the attempt's, or NULL. */
static enum tally_status count(struct attempts_tally *tally, uint64_t index, uint64_t key,
                               const Mcufarm__Worker__KeyedOutcome *told)
{
    struct outcome **place = place_of(tally, key);
    if (*place == NULL && has_room(tally)) {
        enum tally_status status = add_outcome(tally, place, key, told);
        if (status != TALLY_OK) {
            return status;
        }
    }
    struct outcome *outcome = *place;
    tally->done++;
    tally->failures += !key_is_success(key);
    tally->ungrouped += outcome == NULL;
    if (outcome != NULL) {
        outcome_count(outcome, index);
    }
    return TALLY_OK;
}

enum tally_status tally_add(struct attempts_tally *tally, uint64_t first,
                            const Mcufarm__Worker__BatchProgress *progress)
{
    size_t told = 0;
    enum tally_status status = TALLY_OK;
    for (size_t i = 0; status == TALLY_OK && i < progress->n_keys; i++) {
        uint64_t index = first + i;
        bool is_told = told < progress->n_outcomes && progress->outcomes[told]->index == index;
        status =
            count(tally, index, progress->keys[i], is_told ? progress->outcomes[told++] : NULL);
    }
    return status;
}

const Mcufarm__V1__Outcome *tally_outcome_of(struct attempts_tally *tally, uint64_t key)
{
    return (const Mcufarm__V1__Outcome *)*place_of(tally, key);
}

enum tally_status tally_stop_at(struct attempts_tally *tally, uint64_t key,
                                const Mcufarm__Worker__KeyedOutcome *told)
{
    struct outcome *alone = outcome_create(key, told);
    if (alone == NULL) {
        return TALLY_NO_MEMORY;
    }
    const struct outcome *group = *place_of(tally, key);
    alone->message.number = group != NULL ? group->message.number : tally->outcome_count;
    outcome_count(alone, told->index);
    tally->stopped_at = &alone->message;
    put_in_words(told, tally->stop);
    return TALLY_OK;
}

void tally_describe(struct attempts_tally *tally, Mcufarm__V1__AttemptsReply *reply)
{
    reply->done = tally->done;
    reply->successes = tally->done - tally->failures;
    reply->failures = tally->failures;
    reply->outcomes = tally->outcomes;
    reply->n_outcomes = tally->outcome_count;
    reply->ungrouped = tally->ungrouped;
    reply->stopped_at = tally->stopped_at;
}
