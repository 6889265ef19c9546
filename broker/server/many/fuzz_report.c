/* What a search's client is told: progress events, and the reply. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/broker.h"
#include "broker/server/call.h"
#include "broker/server/many/fuzz.h"
#include "broker/server/plural.h"

enum {
    NOTICE_MAX_BYTES = 1024,
    EVENT_INPUTS_MAX_BYTES = WIRE_MIB / 2,
};

static const struct {
    char *name;
    const char *words;
} ends[] = {
    [FUZZ_END_TIME] = {"time", "the time was up"},
    [FUZZ_END_EXECUTIONS] = {"executions", "that was the limit"},
    [FUZZ_END_FAILURE] = {"failure", "it was to stop at the first"},
    [FUZZ_END_CANCELLED] = {"cancelled", "it was cancelled"},
    [FUZZ_END_QUOTA] = {"quota", NULL},
    [FUZZ_END_LOST] = {"lost", NULL},
};

void fuzz_add_notice(struct search *search, const char *text)
{
    if (search->notice_count == FUZZ_MAX_NOTICES || strlen(text) > NOTICE_MAX_BYTES) {
        return;
    }
    for (size_t i = 0; i < search->notice_count; i++) {
        if (strcmp(search->notices[i], text) == 0) {
            return;
        }
    }
    search->notices[search->notice_count] = strdup(text);
    search->notice_count += search->notices[search->notice_count] != NULL;
}

bool fuzz_report_progress(struct search *search)
{
    Mcufarm__V1__FuzzFailure *news[FUZZ_MAX_FAILURES];
    Mcufarm__V1__FuzzProgress progress = MCUFARM__V1__FUZZ_PROGRESS__INIT;
    progress.counts = &search->counts;
    progress.failures = news;
    progress.n_failures = fuzz_failures_take_news(&search->failures, news);
    size_t first = search->reported_inputs;
    search->reported_inputs = corpus_batch_end(&search->corpus, first, EVENT_INPUTS_MAX_BYTES);
    progress.n_inputs = search->reported_inputs - first;
    progress.inputs = progress.n_inputs > 0 ? &search->corpus.inputs[first] : NULL;

    Mcufarm__V1__Event event = MCUFARM__V1__EVENT__INIT;
    event.kind_case = MCUFARM__V1__EVENT__KIND_FUZZ;
    event.fuzz = &progress;
    call_send_event(search->call, &event);
    return search->reported_inputs < search->corpus.count;
}

static const char *cause_of_end(const struct search *search)
{
    if (search->end == FUZZ_END_CANCELLED && search->call->broker->stopping) {
        return "the server is stopping";
    }
    return ends[search->end].words != NULL ? ends[search->end].words : search->cause.message;
}

/* Returns new text, or NULL. */
static char *summary_of(const struct search *search)
{
    const Mcufarm__V1__FuzzCounts *counts = &search->counts;
    char found[sizeof("4294967295 distinct failures")] = "no failure";
    if (counts->failures > 0) {
        snprintf(found, sizeof(found), "%" PRIu32 " %s", counts->failures,
                 counts->failures == 1 ? "failure" : "distinct failures");
    }
    char *text;
    int length =
        asprintf(&text,
                 "found %s in %" PRIu64 " execution%s (%.1f s, %" PRIu32 " worker%s, %" PRIu32
                 " edge%s); %s",
                 found, counts->executions, plural(counts->executions),
                 (double)counts->elapsed_ms / MS_PER_S, counts->workers, plural(counts->workers),
                 counts->edges, plural(counts->edges), cause_of_end(search));
    return length >= 0 ? text : NULL;
}

static void reply(struct search *search, const char *corpus_id)
{
    /* A reply without failures would pass for a search that went well. */
    if (search->end == FUZZ_END_LOST && search->failures.count == 0) {
        if (corpus_id != NULL) {
            fail_with_preface(&search->cause, "the search ended early, and its corpus is %s",
                              corpus_id);
        }
        call_fail(search->call, &search->cause);
        return;
    }
    Mcufarm__V1__FuzzReply body = MCUFARM__V1__FUZZ_REPLY__INIT;
    body.ended_by = ends[search->end].name;
    body.message = summary_of(search);
    body.counts = &search->counts;
    body.failures = search->failures.list;
    body.n_failures = search->failures.count;
    body.coverage = search->coverage;
    body.notices = search->notices;
    body.n_notices = search->notice_count;
    if (corpus_id != NULL) {
        body.has_corpus_case = MCUFARM__V1__FUZZ_REPLY__HAS_CORPUS_CORPUS;
        body.corpus = (char *)corpus_id;
    }
    if (body.message == NULL) {
        call_fail_no_memory(search->call);
        return;
    }
    call_reply(search->call, &body.base);
    free(body.message);
}

/* What was found is worth more than its corpus, so a failure to store that is only a notice. */
static void on_saved(struct call *call, const char *id, const struct failure *failure)
{
    struct search *search = call->state;
    if (failure != NULL) {
        struct failure notice = *failure;
        fail_with_preface(&notice, "the corpus was not saved");
        fuzz_add_notice(search, notice.message);
    }
    reply(search, id);
}

static void save_corpus(struct search *search)
{
    struct corpus *corpus = &search->corpus;
    /* So that a search that resumes finds them again at once. */
    for (size_t i = 0; i < search->failures.count; i++) {
        corpus_add(corpus, search->failures.list[i]->input, search->failures.notes[i].finder);
    }
    ProtobufCBinaryData *kept = calloc(corpus->count + 1, sizeof(*kept));
    size_t count = 0;
    for (size_t i = 0; kept != NULL && i < corpus->count; i++) {
        if (!search->is_corpus_judged || corpus->entries[i].is_valued) {
            kept[count++] = corpus->inputs[i];
        }
    }
    corpus_image_save(&search->saving, search->call, kept != NULL ? kept : corpus->inputs,
                      kept != NULL ? count : corpus->count, on_saved);
    free(kept);
}

void fuzz_report_end(struct search *search)
{
    while (search->has_begun && fuzz_report_progress(search)) {
    }
    if (search->corpus.left_out > 0) {
        fuzz_add_notice(search, "the corpus is full, and later inputs were not kept; lower "
                                "max_input_bytes (--max-length)");
    }
    if (search->failures.left_out) {
        fuzz_add_notice(search, "there are more causes of failure than a search keeps; fix these, "
                                "or `ignore` their kinds");
    }
    /* With nobody to hear its id, it would only take up room. */
    if (search->request->save_corpus && search->has_begun && search->call->connection != NULL) {
        save_corpus(search);
    } else {
        reply(search, NULL);
    }
}
