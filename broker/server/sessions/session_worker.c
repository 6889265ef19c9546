#include "broker/server/sessions/session_worker.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/broker.h"
#include "broker/server/call.h"
#include "broker/server/holdings/snapshot.h"
#include "broker/server/sessions/following.h"
#include "broker/server/sessions/session.h"
#include "broker/server/tenant.h"
#include "broker/server/workers/worker.h"

static void forget_recipe(struct session *session)
{
    if (session->recipe != NULL) {
        snapshot_release(session->recipe->snapshot);
        free(session->recipe);
        session->recipe = NULL;
    }
}

void session_end_worker(struct session *session)
{
    forget_recipe(session);
    if (session->worker != NULL) {
        worker_end(session->worker);
        session->worker = NULL;
        image_set_unpin(&session->images);
    }
}

/* The session may be closed before this returns. */
static void finish_making(struct session *session, const struct failure *failure)
{
    struct recipe recipe = *session->recipe;
    if (failure == NULL) {
        forget_recipe(session);
        session->state = SESSION_AWAKE;
    } else {
        session_end_worker(session);
    }
    recipe.made(recipe.context, failure);
}

static void on_ready(void *owner)
{
    struct session *session = owner;
    const struct recipe *recipe = session->recipe;
    Mcufarm__Worker__Create create = MCUFARM__WORKER__CREATE__INIT;
    create.board = session->board->name;
    create.from_snapshot = recipe->snapshot != NULL;
    create.engine = (char *)recipe->engine;
    create.seed = recipe->seed;
    create.lenient = recipe->lenient;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_CREATE;
    command.create = &create;
    command.want_state_hash = recipe->want_state_hash;

    struct wire_fds fds = {.count = 0};
    if (recipe->snapshot != NULL) {
        fds.list[fds.count++] = recipe->snapshot->blob->fd;
    }
    image_set_add_fds(&session->images, &fds);
    Mcufarm__Worker__Placement *placements[WIRE_SESSION_MAX_IMAGES];
    if (recipe->load != NULL) {
        create.placements = placements;
        create.n_placements = load_placements(recipe->load, placements);
        create.parts = recipe->load->parts;
        create.n_parts = recipe->load->part_count;
        image_set_add_fds(&recipe->load->contents, &fds);
    }
    struct failure failure;
    if (!worker_send(session->worker, &command, &fds, &failure)) {
        finish_making(session, &failure);
    }
}

/* A worker chooses its words, but only among the codes that a worker can have cause for. */
static void read_refusal(const Mcufarm__V1__Error *error, struct failure *failure)
{
    static const char *const codes[] = {WIRE_ERROR_INVALID_ARGUMENT, WIRE_ERROR_BAD_IMAGE,
                                        WIRE_ERROR_LIMIT};
    const char *code = WIRE_ERROR_INTERNAL;
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strcmp(error->code, codes[i]) == 0) {
            code = codes[i];
        }
    }
    fail_as(failure, code, "%s", error->message);
}

static void on_replied(void *owner, Mcufarm__Worker__Reply *reply)
{
    struct session *session = owner;
    if (reply->kind_case == MCUFARM__WORKER__REPLY__KIND_ERROR) {
        struct failure failure;
        read_refusal(reply->error, &failure);
        if (session->recipe != NULL) {
            finish_making(session, &failure);
        } else if (session->driver != NULL) {
            session->driver->failed(session->driver_context, &failure);
        } else {
            call_fail(session->queue.current, &failure);
        }
        return;
    }
    session->status = status_from_worker(reply->status);
    if (session->recipe == NULL && session->driver != NULL) {
        session->driver->replied(session->driver_context, reply);
        return;
    }
    if (session->recipe == NULL) {
        session->on_reply(session->queue.current, reply);
        return;
    }
    if (session->recipe->load != NULL) {
        session_set_images(session, &session->recipe->load->images, reply->created->notice);
    }
    finish_making(session, NULL);
}

static void on_lost(void *owner, const struct failure *cause)
{
    struct session *session = owner;
    struct failure failure = *cause;
    if (session->recipe != NULL) {
        if (session->state == SESSION_NEW) {
            fail_with_preface(&failure, "the session could not be made");
        }
        finish_making(session, &failure);
        return;
    }
    if (session->driver != NULL) {
        session_set_lost(session, failure.message);
        session->driver->failed(session->driver_context, &failure);
        return;
    }
    struct broker *broker = session->tenant->broker;
    broker->lost_while_stopping += broker->stopping && !session->tied;
    session_set_lost(session, failure.message);
    session_record_loss(session);
    session_explain_loss(session, &failure);
    queue_fail_all(session, &failure);
    following_end_all(session, &failure);
}

bool session_start_machine(struct session *session, const struct recipe *recipe,
                           struct failure *failure)
{
    static const struct worker_ops ops = {on_ready, on_replied, on_lost};
    session->recipe = malloc(sizeof(*session->recipe));
    if (session->recipe == NULL) {
        return fail_with_errno(failure, "make a session");
    }
    *session->recipe = *recipe;
    if (recipe->snapshot != NULL) {
        snapshot_hold(recipe->snapshot);
    }
    session->worker = worker_start(&session->tenant->tmpl, &ops, session, failure);
    if (session->worker == NULL) {
        forget_recipe(session);
        return false;
    }
    image_set_pin(&session->images);
    return true;
}

void session_command(struct call *call, const Mcufarm__Worker__Command *command,
                     const struct wire_fds *fds, session_reply_handler *on_reply)
{
    struct session *session = call->session;
    assert(session->queue.current == call && session->state == SESSION_AWAKE);
    session->on_reply = on_reply;
    struct failure failure;
    if (!worker_send(session->worker, command, fds, &failure)) {
        call_fail(call, &failure);
    }
}

void session_condemn(struct session *session, const char *offence)
{
    worker_condemn(session->worker, offence);
}
