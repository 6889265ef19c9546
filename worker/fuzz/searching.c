/* A search as the broker sees it: what each quantum brings, and what each reply tells. */
#include <stdlib.h>

#include "worker/fuzz/quanta.h"
#include "worker/fuzz/search.h"
#include "worker/serve.h"

enum {
    /* With this much to tell, a quantum ends early. One more failure still fits in a frame. */
    FULL_BYTES = 512 * KIB,
    MAX_TOLD_INPUTS = 1024,
    MAX_TOLD_FAILURES = 16,
    MAX_KNOWN_FAILURES = 1024,
    /* More given inputs than this are not kept waiting. A corpus is half as large at most. */
    MAX_WAITING_BYTES = 32 * MIB,
};

struct waiting_input {
    struct waiting_input *next;
    size_t size;
    uint8_t bytes[];
};

struct searching {
    struct search search;
    struct session *session;

    /* What the broker has said. */
    uint64_t max_executions;
    bool stops_on_failure;
    bool must_finish;
    bool wants_coverage;
    struct waiting_input *first_waiting;
    struct waiting_input **end_of_waiting;
    uint32_t waiting_count;
    size_t waiting_bytes;
    unsigned known_count;
    char known_failures[MAX_KNOWN_FAILURES][CAUSE_ID_BYTES];

    /* The next reply, which points into the command's pool. */
    Mcufarm__Worker__SearchProgress progress;
    size_t told_bytes;
    bool has_told_failure;
    unsigned told_notices;
    ProtobufCBinaryData inputs[MAX_TOLD_INPUTS];
    Mcufarm__V1__FuzzFailure *failures[MAX_TOLD_FAILURES];
};

static void keep_waiting(struct searching *g, ProtobufCBinaryData input)
{
    size_t size = min_u64(input.len, g->search.max_input_bytes);
    if (g->waiting_bytes + size + sizeof(struct waiting_input) > MAX_WAITING_BYTES) {
        return;
    }
    struct waiting_input *waiting = link_calloc(1, sizeof(*waiting) + size);
    waiting->size = size;
    if (size > 0) {
        memcpy(waiting->bytes, input.data, size);
    }
    *g->end_of_waiting = waiting;
    g->end_of_waiting = &waiting->next;
    g->waiting_count++;
    g->waiting_bytes += size + sizeof(*waiting);
}

/* The caller frees it. */
static struct waiting_input *take_waiting(struct searching *g)
{
    struct waiting_input *waiting = g->first_waiting;
    g->first_waiting = waiting->next;
    g->end_of_waiting = waiting->next != NULL ? g->end_of_waiting : &g->first_waiting;
    g->waiting_count--;
    g->waiting_bytes -= waiting->size + sizeof(*waiting);
    return waiting;
}

static void begin_quantum(struct searching *g, const Mcufarm__Worker__SearchQuantum *quantum)
{
    for (size_t i = 0; i < quantum->n_inputs; i++) {
        keep_waiting(g, quantum->inputs[i]);
    }
    for (size_t i = 0; i < quantum->n_known_failures && g->known_count < MAX_KNOWN_FAILURES; i++) {
        strncpy(g->known_failures[g->known_count++], quantum->known_failures[i],
                CAUSE_ID_BYTES - 1);
    }
    g->max_executions = quantum->max_executions != 0 ? quantum->max_executions : NEVER;
    g->must_finish = quantum->finish;
    g->wants_coverage = quantum->want_coverage;
    g->progress = (Mcufarm__Worker__SearchProgress)MCUFARM__WORKER__SEARCH_PROGRESS__INIT;
    g->progress.inputs = g->inputs;
    g->progress.failures = g->failures;
    g->told_bytes = 0;
    rig_grant(&g->search.tester.rig, quantum->host_time_us);
}

static void add_counts(struct searching *g)
{
    struct tester *t = &g->search.tester;
    struct pool *pool = &g->session->pool;
    g->progress.failure_counts = pool_list(pool, t->cause_count);
    for (struct cause *cause = t->causes; cause < t->causes + t->cause_count; cause++) {
        if (cause->untold_count > 0 && cause->is_reported) {
            Mcufarm__Worker__SearchProgress__FailureCountsEntry *count = pool_message(
                pool, &mcufarm__worker__search_progress__failure_counts_entry__descriptor);
            count->key = cause->id;
            count->value = cause->untold_count;
            cause->untold_count = 0;
            g->progress.failure_counts[g->progress.n_failure_counts++] = count;
        }
    }
}

static bool end_quantum(void *context)
{
    struct searching *g = context;
    struct search *s = &g->search;
    struct rig *rig = &s->tester.rig;
    Mcufarm__Worker__SearchProgress *progress = &g->progress;
    progress->executions = s->executions;
    progress->edges = s->tester.edges.known_count;
    progress->corpus_inputs = s->corpus.count;
    progress->inputs_waiting = g->waiting_count;
    progress->notices = rig->notices + g->told_notices;
    progress->n_notices = rig->notice_count - g->told_notices;
    g->told_notices = rig->notice_count;
    progress->effort = rig_take_effort(rig);
    add_counts(g);
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_SEARCH;
    reply.search = progress;
    reply_send(g->session, &reply);

    const Mcufarm__Worker__Command *command = serve_await_same(g->session);
    if (command != NULL) {
        begin_quantum(g, command->search);
    }
    return command != NULL;
}

/* ---- The search's host */

static bool may_execute(void *context)
{
    struct searching *g = context;
    struct rig *rig = &g->search.tester.rig;
    bool has_enough = g->stops_on_failure && g->has_told_failure;
    while (!rig->abandoned && !g->must_finish &&
           (has_enough || g->search.executions >= g->max_executions)) {
        rig_pause_now(rig);
    }
    return !rig->abandoned && !g->must_finish;
}

static void end_if_full(struct searching *g, size_t added_bytes)
{
    g->told_bytes += added_bytes;
    if (g->told_bytes >= FULL_BYTES || g->progress.n_inputs == MAX_TOLD_INPUTS ||
        g->progress.n_failures == MAX_TOLD_FAILURES) {
        rig_pause_now(&g->search.tester.rig);
    }
}

static void found_input(void *context, struct input input)
{
    struct searching *g = context;
    if (!g->search.tester.rig.abandoned) {
        uint8_t *copy = pool_take(&g->session->pool, input.size + 1, 1);
        memcpy(copy, input.bytes, input.size);
        g->inputs[g->progress.n_inputs++] = (ProtobufCBinaryData){input.size, copy};
        end_if_full(g, input.size);
    }
}

static void found_failure(void *context, Mcufarm__V1__FuzzFailure *failure)
{
    struct searching *g = context;
    g->failures[g->progress.n_failures++] = failure;
    g->has_told_failure = true;
    end_if_full(g, protobuf_c_message_get_packed_size(&failure->base));
}

static bool knows_failure(void *context, const char *id)
{
    const struct searching *g = context;
    for (unsigned i = 0; i < g->known_count; i++) {
        if (strcmp(g->known_failures[i], id) == 0) {
            return true;
        }
    }
    return false;
}

/* ---- The whole of it */

static void finish(struct searching *g)
{
    struct rig *rig = &g->search.tester.rig;
    struct sim_error error;
    bool covers = g->wants_coverage && measures_check_coverage(g->session, &error);
    if (covers) {
        search_cover_lines(&g->search);
    }
    if (covers && !rig->abandoned) {
        g->progress.coverage = measures_describe_coverage(g->session, "", &error);
    }
    while (!rig->abandoned) {
        g->progress.finished = true;
        rig_pause_now(rig);
    }
}

static void run_search(struct searching *g)
{
    struct search *s = &g->search;
    habits_learn(&s->tester, true);
    while (!s->tester.rig.abandoned) {
        bool makes_more = may_execute(g);
        if (g->first_waiting != NULL) {
            struct waiting_input *waiting = take_waiting(g);
            search_take(s, (struct input){waiting->bytes, waiting->size});
            free(waiting);
        } else if (makes_more) {
            search_take_turn(s);
        } else {
            finish(g);
        }
    }
}

void searching_serve(struct session *session, const Mcufarm__Worker__SearchQuantum *quantum)
{
    if (quantum->begin == NULL) {
        link_fatal("a search's quantum came out of order");
    }
    struct searching *g = link_calloc(1, sizeof(*g));
    struct search *s = &g->search;
    g->session = session;
    g->stops_on_failure = quantum->begin->stop_on_failure;
    g->end_of_waiting = &g->first_waiting;
    s->host = (struct search_host){may_execute, found_input, found_failure, knows_failure, g};
    s->tester.rig.pause = end_quantum;
    s->tester.rig.pause_context = g;
    struct sim_error error;
    if (search_init(s, session, quantum->begin, &error)) {
        /* Translating again is work, and so would change the search's course. */
        session->in_run = true;
        begin_quantum(g, quantum);
        run_search(g);
        session->in_run = false;
    } else {
        reply_invalid(&error);
    }
    while (g->first_waiting != NULL) {
        free(take_waiting(g));
    }
    search_release(s);
    free(g);
}
