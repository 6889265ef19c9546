/* Tries: single inputs of another fuzzer's, each judged as a search would judge it. */
#include <stdlib.h>

#include "worker/feed.h"
#include "worker/fuzz/quanta.h"
#include "worker/fuzz/tester.h"
#include "worker/serve.h"

struct trying {
    struct tester tester;
    struct session *session;
    struct draft target; /* the packed FuzzTarget that the tester is for */
    struct draft input;
    struct patience patience; /* the most that any input has needed */
    bool is_cancelled;
    /* Of the glance, whose length depends least on the tries before. */
    size_t edge_count;
    uint32_t edges[FEEDBACK_EDGES];
    uint8_t edge_counts[FEEDBACK_EDGES];
};

static void send_progress(struct session *session, Mcufarm__V1__TryInputReply *outcome,
                          Mcufarm__Worker__Effort *effort)
{
    Mcufarm__Worker__TryProgress progress = MCUFARM__WORKER__TRY_PROGRESS__INIT;
    progress.reply = outcome;
    progress.effort = effort;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_TRY_INPUT;
    reply.try_input = &progress;
    reply_send(session, &reply);
}

static bool end_quantum(void *context)
{
    struct trying *y = context;
    y->session->in_run = true;
    send_progress(y->session, NULL, rig_take_effort(&y->tester.rig));
    const Mcufarm__Worker__Command *command = serve_await_same(y->session);
    y->session->in_run = false;
    if (command == NULL) {
        return false;
    }
    if (command->try_input->begin != NULL) {
        link_fatal("a try began within another");
    }
    y->is_cancelled = command->try_input->cancel;
    rig_grant(&y->tester.rig, command->try_input->host_time_us);
    return !y->is_cancelled;
}

static struct draft pack_target(const Mcufarm__V1__FuzzTarget *target)
{
    if (target == NULL) {
        return draft_create(0);
    }
    struct draft packed = draft_create(protobuf_c_message_get_packed_size(&target->base));
    packed.size = protobuf_c_message_pack(&target->base, packed.bytes);
    return packed;
}

static bool is_for(const struct trying *y, const Mcufarm__V1__FuzzTarget *target)
{
    struct draft packed = pack_target(target);
    bool is_same =
        packed.size == y->target.size && memcmp(packed.bytes, y->target.bytes, packed.size) == 0;
    free(packed.bytes);
    return is_same;
}

static void keep_edges(struct trying *y)
{
    const struct edges *edges = &y->tester.edges;
    y->edge_count = edges->taken_count;
    for (size_t i = 0; i < y->edge_count; i++) {
        const struct edge *edge = &edges->all[edges->taken[i]];
        y->edges[i] = edges->taken[i];
        y->edge_counts[i] =
            (edge->roles & EDGE_BACKGROUND) != 0 ? 1 : (uint8_t)min_u64(edge->count, UINT8_MAX);
    }
}

/* An input that fails leaves its edges new, so that it is watched, and fails, every time. */
static void judge(struct trying *y)
{
    struct tester *t = &y->tester;
    struct execution *e = &t->execution;
    execution_begin(t, draft_input(&y->input), NULL);
    execution_glance(t, y->patience);
    keep_edges(y);
    if (e->ending == ENDING_OVER ||
        (e->ending == ENDING_RESTING && !edges_are_new(&t->edges, false))) {
        return;
    }
    execution_watch(t, WATCH_WORK);
    if (e->is_fatal) {
        return;
    }
    y->patience = patience_for_both(y->patience, e->needed_novel);
    edges_keep(&t->edges, false);
    if (e->symptom_count == 0) {
        execution_begin(t, draft_input(&y->input), NULL);
        execution_glance(t, y->patience);
        keep_edges(y);
        edges_keep(&t->edges, false);
    }
}

static Mcufarm__V1__Stop *describe_end(struct trying *y)
{
    const struct execution *e = &y->tester.execution;
    Mcufarm__V1__Stop *stop = pool_message(&y->session->pool, &mcufarm__v1__stop__descriptor);
    stop->reason = (char *)stop_reason_name(e->stop);
    if (e->stop == STOP_EXITED) {
        stop->has_exit_code_case = MCUFARM__V1__STOP__HAS_EXIT_CODE_EXIT_CODE;
        stop->exit_code = e->exit_code;
    }
    return stop;
}

/* Answers, unless it is abandoned. A fatal cause comes last, and matters most. */
static void try_input(struct trying *y)
{
    struct tester *t = &y->tester;
    const struct execution *e = &t->execution;
    judge(y);
    const struct causes causes = causes_find(t, false);
    Mcufarm__V1__TryInputReply outcome = MCUFARM__V1__TRY_INPUT_REPLY__INIT;
    if (causes.count > 0) {
        outcome.failure = report_failure(t, causes.list[causes.count - 1], draft_input(&y->input),
                                         causes.time_ps[causes.count - 1]);
    }
    if (t->rig.abandoned) {
        return;
    }
    outcome.stop = outcome.failure != NULL ? outcome.failure->result->stop : describe_end(y);
    outcome.n_edges = y->edge_count;
    outcome.edges = y->edges;
    outcome.edge_counts = (ProtobufCBinaryData){y->edge_count, y->edge_counts};
    outcome.time_ns = (e->last_ps - e->first_ps) / PS_PER_NS;
    outcome.instructions = e->last_instruction - e->first_instruction;
    rig_rewind(&t->rig);
    send_progress(y->session, &outcome, rig_take_effort(&t->rig));
}

static void begin_try(struct trying *y, const Mcufarm__Worker__TryQuantum *quantum)
{
    draft_set(&y->input, (struct input){quantum->begin->data.data, quantum->begin->data.len});
    rig_grant(&y->tester.rig, quantum->host_time_us);
}

/* Returns the next try if it has another target, and otherwise NULL. */
static const Mcufarm__Worker__TryQuantum *serve_tries(struct trying *y,
                                                      const Mcufarm__Worker__TryQuantum *quantum)
{
    y->target = pack_target(quantum->begin->target);
    y->input = draft_create(min_u64(INPUT_MAX_BYTES, feed_max_bytes(y->tester.rig.feed)));
    begin_try(y, quantum);
    habits_learn(&y->tester, false);
    for (;;) {
        try_input(y);
        const Mcufarm__Worker__Command *command =
            y->tester.rig.abandoned ? NULL : serve_await_same(y->session);
        if (command == NULL) {
            return NULL;
        }
        if (command->try_input->begin == NULL || !is_for(y, command->try_input->begin->target)) {
            return command->try_input;
        }
        begin_try(y, command->try_input);
    }
}

void trying_serve(struct session *session, const Mcufarm__Worker__TryQuantum *quantum)
{
    while (quantum != NULL) {
        if (quantum->begin == NULL) {
            link_fatal("a try's quantum came out of order");
        }
        struct trying *y = link_calloc(1, sizeof(*y));
        struct rig *rig = &y->tester.rig;
        y->session = session;
        rig->pause = end_quantum;
        rig->pause_context = y;
        struct sim_error error;
        if (rig_init(rig, session, quantum->begin->target, &error)) {
            quantum = serve_tries(y, quantum);
        } else {
            quantum = NULL;
            reply_invalid(&error);
        }
        rig_release(rig);
        if (y->is_cancelled) {
            send_progress(session, NULL, rig_take_effort(rig));
        }
        free(y->target.bytes);
        free(y->input.bytes);
        free(y);
    }
}
