#include "worker/attempts/report.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "proto/wire/results.h"
#include "proto/wire/utf8.h"
#include "sim/core/stimulus.h"
#include "sim/core/verdict.h"

enum {
    MAX_KEYS = 16384,
    MAX_RESULTS = 2048,
    /* With one more attempt, however wordy, a reply still fits in a frame and can be decoded. */
    FULL_BYTES = 128 * KIB,
    TOLD_SLOTS = 2 * ATTEMPTS_MAX_OUTCOMES,
    HASH_DIGITS = 16,
};

/* Sets of attempts, as `stream` and `stop_at` name them. */
enum {
    FAILURES = 1 << false,
    SUCCESSES = 1 << true,
};

struct streamed {
    Mcufarm__V1__AttemptResult message;
    char state_hash[HASH_DIGITS + 1];
};

struct report {
    unsigned streamed_kinds;
    unsigned stopping_kinds;
    bool ignores_console;
    uint32_t max_outcomes;
    uint32_t told_count;
    struct {
        uint64_t key;
        uint64_t index;
    } told_in_order[ATTEMPTS_MAX_OUTCOMES];
    uint64_t told[TOLD_SLOTS]; /* their keys, by open addressing; no key is 0 */

    /* Of the next reply. */
    size_t bytes;
    size_t key_count;
    size_t outcome_count;
    size_t result_count;
    uint64_t keys[MAX_KEYS];
    Mcufarm__Worker__KeyedOutcome *outcomes[ATTEMPTS_MAX_OUTCOMES + 1];
    Mcufarm__V1__AttemptResult *results[MAX_RESULTS];
    struct streamed streamed[MAX_RESULTS];
};

/* The words are for FAILURES, SUCCESSES and so on, from 0. */
static bool read_kinds(const char *const *words, const char *what, const char *word,
                       unsigned *kinds, struct sim_error *error)
{
    return word[0] == '\0' || words_find(words, what, word, kinds, error);
}

struct report *report_create(const Mcufarm__V1__AttemptsRequest *request, struct sim_error *error)
{
    static const char *const streams[] = {"none", "failures", "successes", "all", NULL};
    static const char *const stops[] = {"none", "failure", "success", NULL};
    unsigned streamed = FAILURES | SUCCESSES;
    unsigned stopping = 0;
    if (!read_kinds(streams, "`stream`", request->stream, &streamed, error) ||
        !read_kinds(stops, "`stop_at`", request->stop_at, &stopping, error)) {
        return NULL;
    }
    struct report *report = link_calloc(1, sizeof(*report));
    report->streamed_kinds = streamed;
    report->stopping_kinds = stopping;
    report->ignores_console = request->ignore_console;
    report->max_outcomes = request->max_outcomes != 0
                               ? (uint32_t)min_u64(request->max_outcomes, ATTEMPTS_MAX_OUTCOMES)
                               : ATTEMPTS_DEFAULT_OUTCOMES;
    return report;
}

/* ---- Outcomes */

static ProtobufCBinaryData pack(struct pool *pool, const ProtobufCMessage *message)
{
    uint8_t *bytes = pool_take(pool, protobuf_c_message_get_packed_size(message), 1);
    return (ProtobufCBinaryData){protobuf_c_message_pack(message, bytes), bytes};
}

/* Makes a message that outlives the attempt, for wire_free. */
static void *keep(struct report *report, const ProtobufCMessageDescriptor *type,
                  ProtobufCBinaryData packed)
{
    ProtobufCMessage *copy = protobuf_c_message_unpack(type, NULL, packed.len, packed.data);
    if (copy == NULL) {
        link_fatal("it ran out of memory");
    }
    report->bytes += packed.len;
    return copy;
}

static bool is_success(const struct machine *m, const Mcufarm__V1__RunRequest *run)
{
    for (unsigned i = 0; i < m->findings.count; i++) {
        if (m->findings.list[i].severity == SEVERITY_ERROR) {
            return false;
        }
    }
    return !results_is_bad_stop(run, stop_reason_name(m->run.stop.reason), m->run.stop.exit_code);
}

/* Neither their order nor how often each was raised makes another outcome. */
static uint64_t hash_findings(const struct findings *findings)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->list[i];
        uint64_t numbers =
            (uint64_t)finding->address << 32 | finding->kind << 1 | finding->severity;
        sum += XXH3_64bits_withSeed(finding->subject, strlen(finding->subject), numbers);
    }
    return sum;
}

static uint64_t make_key(const struct machine *m, uint64_t console_hash,
                         ProtobufCBinaryData readings, bool success)
{
    const struct stop *stop = &m->run.stop;
    bool has_culprit = stop->reason == STOP_FAULT || stop->reason == STOP_STUCK;
    bool has_hit = stop->reason == STOP_BREAKPOINT;
    const uint64_t facts[] = {
        stop->reason,
        (uint32_t)stop->exit_code,
        has_culprit ? stop->address : 0,
        has_hit ? (uint64_t)stop->hit.kind << 32 | stop->hit.index : 0,
        hash_findings(&m->findings),
        console_hash,
        XXH3_64bits(readings.data, readings.len),
    };
    const uint64_t never_zero = 2;
    return XXH3_64bits(facts, sizeof(facts)) << 2 | never_zero | success;
}

/* Returns whether the outcome is to be told now. */
static bool note_key(struct report *report, uint64_t key, uint64_t index)
{
    if (report->told_count == report->max_outcomes) {
        return false;
    }
    size_t slot = (key >> 2) % TOLD_SLOTS;
    for (; report->told[slot] != 0; slot = (slot + 1) % TOLD_SLOTS) {
        if (report->told[slot] == key) {
            return false;
        }
    }
    report->told[slot] = key;
    report->told_in_order[report->told_count].key = key;
    report->told_in_order[report->told_count++].index = index;
    return true;
}

void report_forget_outcomes(struct report *report, uint64_t first)
{
    uint32_t count = report->told_count;
    memset(report->told, 0, sizeof(report->told));
    report->told_count = 0;
    for (uint32_t i = 0; i < count && report->told_in_order[i].index < first; i++) {
        note_key(report, report->told_in_order[i].key, report->told_in_order[i].index);
    }
}

/* There is one for each streamed attempt, and printf would be a tenth of its cost. */
static char *format_hash(struct machine *m, char text[HASH_DIGITS + 1])
{
    uint64_t hash = machine_state_hash(m);
    for (int i = HASH_DIGITS; i-- > 0; hash >>= 4) {
        text[i] = "0123456789abcdef"[hash & 0xf];
    }
    text[HASH_DIGITS] = '\0';
    return text;
}

static void add_outcome(struct report *report, struct session *session,
                        Mcufarm__Worker__KeyedOutcome outcome, struct transcript *console,
                        Mcufarm__V1__Readings *readings)
{
    struct machine *m = session->machine;
    Mcufarm__V1__RunResult result = MCUFARM__V1__RUN_RESULT__INIT;
    verdict_explain(m);
    Mcufarm__V1__Stop stop = running_describe_stop(session);
    explaining_stop(session, &stop);
    result.stop = &stop;
    result.findings = explaining_findings(session);
    result.n_findings = m->findings.count;
    result.readings = readings;
    result.time_ns = machine_now(m) / PS_PER_NS;
    result.instructions = m->state->instructions;
    char state_hash[HASH_DIGITS + 1];
    result.state_hash = format_hash(m, state_hash);
    results_set_counts(&result, m->findings.dropped, console_queued_bytes(m),
                       (uint32_t)stimuli_pending(m));
    size_t size = 0;
    uint8_t *bytes = transcript_end(console, TRANSCRIPT_KEPT_BYTES, &size);
    if (!results_set_console(&result, bytes, size, console->dropped_bytes + console->size - size)) {
        link_fatal("it ran out of memory");
    }
    outcome.result = &result;
    report->outcomes[report->outcome_count++] =
        keep(report, outcome.base.descriptor, pack(&session->pool, &outcome.base));
    free(result.console);
}

static Mcufarm__V1__AttemptResult *add_result(struct report *report, struct machine *m,
                                              struct transcript *console)
{
    struct streamed *streamed = &report->streamed[report->result_count];
    Mcufarm__V1__AttemptResult *result = &streamed->message;
    report->results[report->result_count++] = result;
    *result = (Mcufarm__V1__AttemptResult)MCUFARM__V1__ATTEMPT_RESULT__INIT;
    result->reason = (char *)stop_reason_name(m->run.stop.reason);
    result->time_ns = machine_now(m) / PS_PER_NS;
    result->instructions = m->state->instructions;
    result->state_hash = format_hash(m, streamed->state_hash);
    size_t size = 0;
    const uint8_t *bytes = transcript_end(console, ATTEMPT_CONSOLE_BYTES, &size);
    bool exact = false;
    result->console = utf8_from_bytes(bytes, size, &exact);
    if (result->console == NULL) {
        link_fatal("it ran out of memory");
    }
    report->bytes += size;
    return result;
}

bool report_add(struct report *report, struct session *session, uint64_t index,
                const struct variant *variant, struct transcript *console)
{
    struct machine *m = session->machine;
    Mcufarm__V1__Readings *readings = readings_take(session);
    ProtobufCBinaryData packed = {0};
    if (readings != NULL) {
        packed = pack(&session->pool, &readings->base);
    }
    bool success = is_success(m, &variant->run);
    bool stops = (report->stopping_kinds & 1U << success) != 0;
    uint64_t key =
        make_key(m, report->ignores_console ? 0 : transcript_hash(console), packed, success);
    report->keys[report->key_count++] = key;

    if (note_key(report, key, index) || stops) {
        Mcufarm__Worker__KeyedOutcome outcome = MCUFARM__WORKER__KEYED_OUTCOME__INIT;
        outcome.index = index;
        outcome.attempt = variant_describe(variant, &session->pool);
        add_outcome(report, session, outcome, console, readings);
    }
    if ((report->streamed_kinds & 1U << success) != 0) {
        Mcufarm__V1__AttemptResult *result = add_result(report, m, console);
        result->index = index;
        result->success = success;
        result->readings =
            readings != NULL ? keep(report, readings->base.descriptor, packed) : NULL;
    }
    return stops;
}

/* ---- Replies */

bool report_is_empty(const struct report *report)
{
    return report->key_count == 0;
}

bool report_is_full(const struct report *report)
{
    return report->bytes >= FULL_BYTES || report->key_count == MAX_KEYS ||
           report->result_count == MAX_RESULTS;
}

static void empty(struct report *report)
{
    for (size_t i = 0; i < report->outcome_count; i++) {
        wire_free(report->outcomes[i]);
    }
    for (size_t i = 0; i < report->result_count; i++) {
        free(report->results[i]->console);
        wire_free(report->results[i]->readings);
    }
    report->bytes = 0;
    report->key_count = 0;
    report->outcome_count = 0;
    report->result_count = 0;
}

void report_send(struct report *report, struct session *session, bool finished,
                 Mcufarm__Worker__Effort *effort)
{
    Mcufarm__Worker__BatchProgress progress = MCUFARM__WORKER__BATCH_PROGRESS__INIT;
    progress.keys = report->keys;
    progress.n_keys = report->key_count;
    progress.outcomes = report->outcomes;
    progress.n_outcomes = report->outcome_count;
    progress.results = report->results;
    progress.n_results = report->result_count;
    progress.finished = finished;
    progress.effort = effort;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_BATCH;
    reply.batch = &progress;
    reply_send(session, &reply);
    empty(report);
}
