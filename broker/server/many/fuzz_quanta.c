/* What a search tells a worker in a quantum, and what it takes from the reply. */
#include <stdlib.h>
#include <sys/param.h>

#include "broker/server/limits.h"
#include "broker/server/many/crew.h"
#include "broker/server/many/fuzz.h"

/* Keeps the workers' seeds far from those that a user might try next. */
#define SEED_STRIDE UINT64_C(0x9e3779b97f4a7c15)

enum {
    QUANTUM_INPUTS_MAX_BYTES = WIRE_MIB,
    QUANTUM_MAX_EXECUTIONS = 1 << 24, /* far beyond any host */
};

bool seeker_covers_lines(const struct seeker *seeker)
{
    return seeker->member->number == 0;
}

/* The caller frees `quantum->inputs`. Returns whether the worker then has all of them. */
static bool add_inputs(const struct search *search, struct seeker *seeker,
                       Mcufarm__Worker__SearchQuantum *quantum)
{
    const struct corpus *corpus = &search->corpus;
    size_t end = corpus_batch_end(corpus, seeker->given_inputs, QUANTUM_INPUTS_MAX_BYTES);
    if (end > seeker->given_inputs) {
        quantum->inputs = calloc(end - seeker->given_inputs, sizeof(*quantum->inputs));
    }
    for (; quantum->inputs != NULL && seeker->given_inputs < end; seeker->given_inputs++) {
        if (corpus->entries[seeker->given_inputs].origin != seeker->member->number) {
            quantum->inputs[quantum->n_inputs++] = corpus->inputs[seeker->given_inputs];
        }
    }
    return seeker->given_inputs == corpus->count;
}

static void add_known_failures(const struct search *search, struct seeker *seeker,
                               Mcufarm__Worker__SearchQuantum *quantum)
{
    const struct fuzz_failures *failures = &search->failures;
    for (; seeker->given_failures < failures->count; seeker->given_failures++) {
        if (failures->notes[seeker->given_failures].finder != seeker->member->number) {
            quantum->known_failures[quantum->n_known_failures++] =
                failures->list[seeker->given_failures]->id;
        }
    }
}

static Mcufarm__V1__FuzzRequest request_for(const struct search *search, unsigned number)
{
    Mcufarm__V1__FuzzRequest request = *search->request;
    request.base.n_unknown_fields = 0;
    request.start = NULL;
    request.n_inputs = 0;
    request.corpus = NULL;
    request.search_seed += number * SEED_STRIDE;
    return request;
}

void seeker_send_quantum(struct search *search, struct seeker *seeker)
{
    bool finishing = search->end != FUZZ_END_NONE;
    Mcufarm__V1__FuzzRequest begin = request_for(search, seeker->member->number);
    char *known_failures[FUZZ_MAX_FAILURES];
    Mcufarm__Worker__SearchQuantum quantum = MCUFARM__WORKER__SEARCH_QUANTUM__INIT;
    quantum.begin = seeker->begun ? NULL : &begin;
    quantum.known_failures = known_failures;
    add_known_failures(search, seeker, &quantum);
    bool has_all =
        (finishing && !seeker_covers_lines(seeker)) || add_inputs(search, seeker, &quantum);
    /* If it ran out of given inputs, when it made its own would depend on the host's speed. */
    quantum.host_time_us = has_all ? QUANTUM_US : 1;
    if (!finishing && search->request->max_executions != 0) {
        quantum.max_executions = seeker->executions + seeker->promised;
    }
    quantum.finish = finishing && has_all;
    quantum.want_coverage = quantum.finish && seeker_covers_lines(seeker);
    seeker->begun = true;
    seeker->is_searching = !quantum.finish;
    seeker->was_told_to_finish |= quantum.finish;

    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_SEARCH;
    command.search = &quantum;
    crew_send(seeker->member, &command);
    free(quantum.inputs);
}

const char *seeker_offence(const struct seeker *seeker,
                           const Mcufarm__Worker__SearchProgress *progress)
{
    if (progress->executions < seeker->executions ||
        progress->executions - seeker->executions > QUANTUM_MAX_EXECUTIONS ||
        progress->edges > WIRE_EDGE_MAP_SIZE) {
        return "sent impossible counts";
    }
    if (progress->finished && !seeker->was_told_to_finish) {
        return "finished its search unasked";
    }
    for (size_t i = 0; i < progress->n_inputs; i++) {
        if (progress->inputs[i].len > CORPUS_INPUT_MAX_BYTES) {
            return "sent an input that is too long";
        }
    }
    const char *offence = NULL;
    for (size_t i = 0; offence == NULL && i < progress->n_failures; i++) {
        offence = fuzz_failure_offence(progress->failures[i]);
    }
    return offence;
}

static void take_failures(struct search *search, const struct seeker *seeker,
                          const Mcufarm__Worker__SearchProgress *progress)
{
    for (size_t i = 0; i < progress->n_failures; i++) {
        const Mcufarm__V1__FuzzFailure *failure = progress->failures[i];
        uint64_t own = MIN(failure->first_execution, progress->executions);
        uint64_t others = search->counts.executions - seeker->executions;
        fuzz_failures_add(&search->failures, failure, seeker->member->number, others + own);
    }
    for (size_t i = 0; i < progress->n_failure_counts; i++) {
        fuzz_failures_count(&search->failures, progress->failure_counts[i]->key,
                            progress->failure_counts[i]->value);
    }
}

void seeker_take_progress(struct search *search, struct seeker *seeker,
                          Mcufarm__Worker__SearchProgress *progress)
{
    for (size_t i = 0; i < progress->n_inputs; i++) {
        corpus_add(&search->corpus, progress->inputs[i], seeker->member->number);
    }
    take_failures(search, seeker, progress);
    for (size_t i = 0; i < progress->n_notices && search->notice_count < FUZZ_MAX_WORKER_NOTICES;
         i++) {
        fuzz_add_notice(search, progress->notices[i]);
    }
    if (progress->finished && seeker_covers_lines(seeker)) {
        search->coverage = progress->coverage;
        progress->coverage = NULL;
        search->is_corpus_judged = true;
    }
    Mcufarm__V1__FuzzCounts *counts = &search->counts;
    counts->executions += progress->executions - seeker->executions;
    counts->edges = MAX(counts->edges, progress->edges);
    counts->corpus_inputs = MAX(counts->corpus_inputs, progress->corpus_inputs);
    counts->failures = (uint32_t)search->failures.count;
    seeker->executions = progress->executions;
    seeker->promised = 0;
    seeker->is_searching = false;
}
