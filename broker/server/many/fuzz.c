/* The verb `fuzz`. Each worker of a crew searches on its own, and between quanta is given what the
 * others have found. Once a limit is reached they finish minimising, and the first of them runs the
 * corpus for its lines. */
#include "broker/server/many/fuzz.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "broker/server/broker.h"
#include "broker/server/connections/connection.h"
#include "broker/server/holdings/image.h"
#include "broker/server/many/crew.h"
#include "broker/server/verbs/verbs.h"

enum {
    DEFAULT_TIME_MS = 10 * MS_PER_S,
    PROGRESS_INTERVAL_MS = 250,
    /* For finishing, where somebody is watching the clock and where not. */
    HURRIED_FINISH_MS = 5 * MS_PER_S,
    PATIENT_FINISH_MS = 60 * MS_PER_S,
    MAX_WORDS = 1024,
    WORD_MAX_BYTES = 256,
};

static void release_search(void *state)
{
    struct search *search = state;
    crew_close(search->crew);
    while (!TAILQ_EMPTY(&search->seekers)) {
        struct seeker *seeker = TAILQ_FIRST(&search->seekers);
        TAILQ_REMOVE(&search->seekers, seeker, link);
        free(seeker);
    }
    release_event(&search->timer);
    fetch_release(&search->fetch);
    if (search->given_corpus != NULL) {
        image_release(search->given_corpus);
    }
    corpus_image_release(&search->saving);
    corpus_free(&search->corpus);
    fuzz_failures_free(&search->failures);
    wire_free(search->coverage);
    for (size_t i = 0; i < search->notice_count; i++) {
        free(search->notices[i]);
    }
    free(search);
}

/* The call may have ended on return. */
static void conclude(struct search *search)
{
    search->counts.elapsed_ms = crew_elapsed_ms(search->crew);
    if (search->has_begun && !TAILQ_EMPTY(&search->seekers)) {
        fuzz_add_notice(search, "the search did not finish: failures may have smaller inputs, and "
                                "the coverage may be missing");
    }
    crew_close(search->crew);
    search->crew = NULL;
    release_event(&search->timer);
    fetch_release(&search->fetch);
    fuzz_report_end(search);
}

static void wake_all(struct search *search)
{
    for (struct seeker *seeker = TAILQ_FIRST(&search->seekers); seeker != NULL;
         seeker = TAILQ_NEXT(seeker, link)) {
        crew_ask_for_turn(seeker->member);
    }
}

static void begin_to_finish(struct search *search, enum fuzz_end end)
{
    bool hurried = end == FUZZ_END_CANCELLED || search->request->time_ms != 0 ||
                   search->request->max_executions == 0;
    uint64_t by_ms =
        crew_elapsed_ms(search->crew) + (hurried ? HURRIED_FINISH_MS : PATIENT_FINISH_MS);
    if (search->end == FUZZ_END_NONE) {
        search->end = end;
        search->finish_by_ms = by_ms;
    }
    search->finish_by_ms = MIN(search->finish_by_ms, by_ms);
}

/* The time is not up until there has been a quantum, however long the start took. */
static void check_limits(struct search *search)
{
    const Mcufarm__V1__FuzzRequest *request = search->request;
    search->counts.elapsed_ms = crew_elapsed_ms(search->crew);
    if (search->end != FUZZ_END_NONE || !search->has_begun) {
        return;
    }
    uint64_t time_ms = request->time_ms;
    if (time_ms == 0) {
        time_ms = request->max_executions != 0 ? UINT64_MAX : DEFAULT_TIME_MS;
    }
    if (request->stop_on_failure && search->failures.count > 0) {
        begin_to_finish(search, FUZZ_END_FAILURE);
    } else if (request->max_executions != 0 &&
               search->counts.executions >= request->max_executions) {
        begin_to_finish(search, FUZZ_END_EXECUTIONS);
    } else if (search->counts.elapsed_ms >= time_ms) {
        begin_to_finish(search, FUZZ_END_TIME);
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct search *search = context;
    check_limits(search);
    struct connection *connection = search->call->connection;
    if (search->end != FUZZ_END_NONE && search->counts.elapsed_ms >= search->finish_by_ms) {
        conclude(search);
    } else if (search->has_begun && connection != NULL && !connection_is_congested(connection)) {
        fuzz_report_progress(search);
    }
}

/* Not before there is a worker, so that the limits on workers also bound these copies. */
static bool load_corpus(struct search *search, struct failure *failure)
{
    for (size_t i = 0; i < search->request->n_inputs; i++) {
        corpus_add(&search->corpus, search->request->inputs[i], CORPUS_FROM_CLIENT);
    }
    bool loaded = search->given_corpus == NULL ||
                  corpus_image_load(&search->corpus, search->given_corpus, failure);
    fetch_release(&search->fetch);
    search->reported_inputs = search->corpus.count;
    return loaded;
}

static void on_joined(void *owner, struct crew_member *member)
{
    struct search *search = owner;
    if (search->end != FUZZ_END_NONE) {
        crew_dismiss(member);
        return;
    }
    struct failure failure;
    if (search->counts.workers == 0 && !load_corpus(search, &failure)) {
        call_fail(search->call, &failure);
        return;
    }
    struct seeker *seeker = calloc(1, sizeof(*seeker));
    if (seeker == NULL) {
        call_fail_no_memory(search->call);
        return;
    }
    seeker->member = member;
    member->state = seeker;
    TAILQ_INSERT_TAIL(&search->seekers, seeker, link);
    if (search->counts.workers++ == 0) {
        while (crew_hire(search->crew) != NULL) {
        }
    }
    crew_ask_for_turn(member);
}

/* Its part of the executions that are neither done nor promised to another. */
static uint64_t share_of_executions(const struct search *search)
{
    uint64_t left = search->request->max_executions - search->counts.executions;
    for (const struct seeker *seeker = TAILQ_FIRST(&search->seekers); seeker != NULL;
         seeker = TAILQ_NEXT(seeker, link)) {
        left -= MIN(left, seeker->promised);
    }
    unsigned size = crew_size(search->crew);
    return left / size + (left % size != 0);
}

static bool is_anyone_searching(const struct search *search)
{
    const struct seeker *seeker = TAILQ_FIRST(&search->seekers);
    while (seeker != NULL && !seeker->is_searching) {
        seeker = TAILQ_NEXT(seeker, link);
    }
    return seeker != NULL;
}

/* One that rests is woken by another's reply. */
static void on_turn(void *owner, struct crew_member *member)
{
    struct search *search = owner;
    struct seeker *seeker = member->state;
    check_limits(search);
    bool must_wait = false;
    if (search->end != FUZZ_END_NONE) {
        must_wait = seeker_covers_lines(seeker) && is_anyone_searching(search);
    } else if (search->request->max_executions != 0) {
        seeker->promised = share_of_executions(search);
        must_wait = seeker->promised == 0;
    }
    if (must_wait) {
        crew_rest(member);
    } else {
        seeker_send_quantum(search, seeker);
    }
}

static void on_replied(void *owner, struct crew_member *member, Mcufarm__Worker__Reply *reply)
{
    struct search *search = owner;
    struct seeker *seeker = member->state;
    const char *offence = seeker_offence(seeker, reply->search);
    if (offence != NULL) {
        crew_condemn(member, offence);
        return;
    }
    seeker_take_progress(search, seeker, reply->search);
    bool is_first = !search->has_begun;
    search->has_begun = true;
    check_limits(search);
    if (is_first) {
        fuzz_report_progress(search);
    }
    if (reply->search->finished) {
        TAILQ_REMOVE(&search->seekers, seeker, link);
        free(seeker);
        crew_dismiss(member);
    }
    if (TAILQ_EMPTY(&search->seekers)) {
        conclude(search);
    } else {
        wake_all(search);
    }
}

static void on_wind_up(void *owner)
{
    struct search *search = owner;
    begin_to_finish(search, FUZZ_END_CANCELLED);
    if (!search->has_begun) {
        conclude(search);
    }
}

static void on_halted(void *owner, enum crew_halt halt, const struct failure *failure)
{
    struct search *search = owner;
    if (halt != CREW_CANCELLED && !search->has_begun) {
        call_fail(search->call, failure);
        return;
    }
    if (halt != CREW_CANCELLED) {
        search->end = halt == CREW_QUOTA ? FUZZ_END_QUOTA : FUZZ_END_LOST;
        search->cause = *failure;
    } else if (search->end == FUZZ_END_NONE) {
        search->end = FUZZ_END_CANCELLED;
    }
    conclude(search);
}

static void on_corpus_fetched(void *context, const struct failure *failure)
{
    struct search *search = context;
    if (failure != NULL) {
        call_fail(search->call, failure);
    } else {
        crew_hire(search->crew);
    }
}

static bool check_request(const Mcufarm__V1__FuzzRequest *request, struct failure *failure)
{
    size_t longest = request->max_input_bytes;
    for (size_t i = 0; i < request->n_inputs; i++) {
        longest = MAX(longest, request->inputs[i].len);
    }
    if (longest > CORPUS_INPUT_MAX_BYTES) {
        return fail_as(failure, WIRE_ERROR_LIMIT,
                       "an input may have %d bytes at most, not %zu; lower max_input_bytes, or cut "
                       "the `inputs` short",
                       CORPUS_INPUT_MAX_BYTES, longest);
    }
    bool words_fit = request->n_words <= MAX_WORDS;
    for (size_t i = 0; i < request->n_words; i++) {
        words_fit = words_fit && strlen(request->words[i]) <= WORD_MAX_BYTES;
    }
    return words_fit || fail_as(failure, WIRE_ERROR_LIMIT,
                                "a search takes %d words at most, each of up to %d bytes; give "
                                "longer texts as `inputs`",
                                MAX_WORDS, WORD_MAX_BYTES);
}

static bool open_search(struct search *search, struct failure *failure)
{
    static const struct crew_ops ops = {
        .joined = on_joined,
        .turn = on_turn,
        .replied = on_replied,
        .wind_up = on_wind_up,
        .halted = on_halted,
    };
    const Mcufarm__V1__FuzzRequest *request = search->request;
    if (!check_request(request, failure)) {
        return false;
    }
    if (request->corpus[0] != '\0') {
        search->given_corpus = image_find(search->call, request->corpus, failure);
        if (search->given_corpus == NULL) {
            return false;
        }
        search->given_corpus->references++;
    }
    search->timer = event_new(search->call->broker->events, -1, EV_PERSIST, on_timer, search);
    struct timeval interval = duration_of_ms(PROGRESS_INTERVAL_MS);
    if (search->timer == NULL || event_add(search->timer, &interval) != 0) {
        return fail_with_errno(failure, "begin a search");
    }
    struct crew_plan plan = {
        .start = request->start,
        .max_workers = request->max_workers,
        .gather_coverage = true,
        .ops = &ops,
        .owner = search,
    };
    search->crew = crew_open(search->call, &plan, failure);
    return search->crew != NULL;
}

static void fuzz(struct call *call)
{
    struct search *search = calloc(1, sizeof(*search));
    if (search == NULL) {
        call_fail_no_memory(call);
        return;
    }
    search->call = call;
    search->request = call->request->fuzz;
    mcufarm__v1__fuzz_counts__init(&search->counts);
    TAILQ_INIT(&search->seekers);
    call->state = search;
    call->release = release_search;
    struct failure failure;
    if (!open_search(search, &failure)) {
        call_fail(call, &failure);
        return;
    }
    if (search->given_corpus == NULL) {
        crew_hire(search->crew);
        return;
    }
    struct blob_list blobs = {.count = 0};
    blob_list_add(&blobs, search->given_corpus->blob);
    fetch_start(&search->fetch, &blobs, on_corpus_fetched, search);
}

const struct verb verb_fuzz = {
    .number = MCUFARM__V1__REQUEST__VERB_FUZZ,
    .handle = fuzz,
    .cancel = crew_cancel,
};
