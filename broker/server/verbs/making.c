/* The verbs that make sessions: create_session and fork. Either makes all that it was asked for,
 * or none. */
#include <stdlib.h>

#include "broker/server/holdings/snapshot.h"
#include "broker/server/sessions/labels.h"
#include "broker/server/sessions/lifetime.h"
#include "broker/server/sessions/recipe.h"
#include "broker/server/tenant.h"
#include "broker/server/verbs/verbs.h"

enum {
    /* Enough to keep the template busy, and few enough for other clients to get their turn. */
    MAKING_AT_ONCE = 8
};

struct batch {
    struct call *call;
    struct recipe recipe; /* it holds references to its snapshot and labels, and owns its load */
    void (*reply)(struct batch *batch);
    bool handed_over; /* the sessions are the client's now */
    unsigned wanted;
    unsigned started;
    unsigned made;
    struct session *sessions[];
};

static void release_batch(void *state)
{
    struct batch *batch = state;
    for (unsigned i = 0; i < batch->started && !batch->handed_over; i++) {
        session_close(batch->sessions[i], NULL);
    }
    recipe_release(&batch->recipe);
    free(batch);
}

static bool closes_with_connection(const Mcufarm__V1__Request *request)
{
    return request->verb_case == MCUFARM__V1__REQUEST__VERB_FORK
               ? request->fork->close_with_connection
               : request->create_session->close_with_connection;
}

static void hand_over(struct call *call)
{
    struct batch *batch = call->state;
    struct failure failure;
    if (!session_publish_for(call, batch->sessions, batch->wanted, &failure)) {
        call_fail(call, &failure);
        return;
    }
    batch->reply(batch);
}

static void record_sessions(struct batch *batch)
{
    struct call *call = batch->call;
    struct draft draft = {.tenant = call->tenant};
    struct connection *tie = closes_with_connection(call->request) ? call->connection : NULL;
    for (unsigned i = 0; i < batch->wanted; i++) {
        session_enrol(batch->sessions[i], tie, &draft);
    }
    call_commit(call, &draft, SURVIVES_KILL, hand_over);
}

static void make_more(struct batch *batch)
{
    while (batch->started < batch->wanted && batch->started - batch->made < MAKING_AT_ONCE) {
        struct failure failure;
        struct session *session = session_make(batch->call->tenant, &batch->recipe, &failure);
        if (session == NULL) {
            call_fail(batch->call, &failure);
            return;
        }
        batch->sessions[batch->started++] = session;
    }
}

static void on_made(void *context, const struct failure *failure)
{
    struct batch *batch = context;
    if (failure != NULL) {
        call_fail(batch->call, failure);
        return;
    }
    struct failure gone;
    if (!session_check_client(batch->call, &gone)) {
        call_fail(batch->call, &gone);
        return;
    }
    if (++batch->made == batch->wanted) {
        record_sessions(batch);
    } else {
        make_more(batch);
    }
}

static void start_making(struct call *call)
{
    make_more(call->state);
}

/* Takes over the recipe's references. */
static void make_batch(struct call *call, const struct recipe *recipe, unsigned count,
                       void (*reply)(struct batch *batch))
{
    struct batch *batch = calloc(1, sizeof(*batch) + count * sizeof(void *));
    if (batch == NULL) {
        recipe_release(recipe);
        call_fail_no_memory(call);
        return;
    }
    batch->call = call;
    batch->recipe = *recipe;
    batch->recipe.made = on_made;
    batch->recipe.context = batch;
    batch->reply = reply;
    batch->wanted = count;
    call->state = batch;
    call->release = release_batch;
    struct blob_list blobs = recipe_blobs(recipe);
    call_fetch(call, &blobs, start_making);
}

static void reply_created(struct batch *batch)
{
    struct session_view view;
    session_describe(batch->sessions[0], &view);
    batch->handed_over = true;
    call_reply(batch->call, &view.message.base);
}

static void create_session(struct call *call)
{
    const Mcufarm__V1__CreateSessionRequest *request = call->request->create_session;
    struct failure failure;
    struct recipe recipe;
    if (!recipe_plan(call, request, &recipe, &failure) ||
        !lifetime_plan(call->tenant, request->lifetime_ms, &recipe.expires_unix_ms, &failure) ||
        !labels_copy(&request->base, &recipe.labels, &failure)) {
        recipe_release(&recipe);
        call_fail(call, &failure);
        return;
    }
    make_batch(call, &recipe, 1, reply_created);
}

const struct verb verb_create_session = {
    .number = MCUFARM__V1__REQUEST__VERB_CREATE_SESSION,
    .handle = create_session,
};

static void reply_forked(struct batch *batch)
{
    Mcufarm__V1__ForkReply reply = MCUFARM__V1__FORK_REPLY__INIT;
    reply.n_sessions = batch->wanted;
    reply.sessions = list_create(batch->wanted, sizeof(struct session_view));
    if (reply.sessions == NULL) {
        call_fail_no_memory(batch->call);
        return;
    }
    for (unsigned i = 0; i < batch->wanted; i++) {
        session_describe(batch->sessions[i], (struct session_view *)reply.sessions[i]);
    }
    batch->handed_over = true;
    call_reply(batch->call, &reply.base);
    free(reply.sessions);
}

static unsigned fork_count(const struct call *call)
{
    return call->request->fork->count > 0 ? call->request->fork->count : 1;
}

/* What the request leaves out, the forks take from their parent. */
static bool plan_forks(const struct call *call, struct recipe *recipe, struct failure *failure)
{
    const Mcufarm__V1__ForkRequest *request = call->request->fork;
    const struct session *parent = call->session;
    recipe->expires_unix_ms = request->lifetime_ms == 0 ? parent->expires_unix_ms : 0;
    if (recipe->expires_unix_ms == 0 &&
        !lifetime_plan(call->tenant, request->lifetime_ms, &recipe->expires_unix_ms, failure)) {
        return false;
    }
    if (request->n_labels > 0) {
        return labels_copy(&request->base, &recipe->labels, failure);
    }
    recipe->labels = labels_hold(parent->labels);
    return true;
}

static void fork_from(struct call *call, struct snapshot *snapshot)
{
    struct recipe recipe = recipe_from_snapshot(snapshot);
    recipe.parent_id = snapshot->session_id;
    recipe.engine = status_engine(&snapshot->status);
    struct failure failure;
    if (!plan_forks(call, &recipe, &failure)) {
        recipe_release(&recipe);
        call_fail(call, &failure);
        return;
    }
    queue_leave(call); /* the parent goes on while its children are made */
    make_batch(call, &recipe, fork_count(call), reply_forked);
}

static void fork_session(struct call *call)
{
    if (fork_count(call) > WIRE_FORK_MAX_COUNT) {
        call_refuse(call, WIRE_ERROR_LIMIT, "one fork makes %d sessions at most; ask several times",
                    WIRE_FORK_MAX_COUNT);
        return;
    }
    struct failure failure;
    if (!labels_check(&call->request->fork->base, &failure) ||
        !quota_admits_sessions(call->tenant, fork_count(call), &failure)) {
        call_fail(call, &failure);
        return;
    }
    snapshot_take(call, SNAPSHOT_TO_FORK, fork_from);
}

const struct verb verb_fork = {
    .number = MCUFARM__V1__REQUEST__VERB_FORK,
    .handle = fork_session,
    .order = ORDER_AFTER_OWN_RUN,
    .use = USE_READS,
};
