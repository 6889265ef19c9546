/* A session's record in memory. session_worker.c has its dealings with its worker. */
#include "broker/server/sessions/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/call.h"
#include "broker/server/connections/connection.h"
#include "broker/server/holdings/saving.h"
#include "broker/server/holdings/snapshot.h"
#include "broker/server/operating/audit.h"
#include "broker/server/sessions/following.h"
#include "broker/server/sessions/labels.h"
#include "broker/server/sessions/lifetime.h"
#include "broker/server/sessions/pauser.h"
#include "broker/server/sessions/session_worker.h"
#include "broker/server/tenant.h"
#include "proto/wire/utf8.h"

enum {
    NOTICE_MAX_BYTES = 256
};

struct session *session_new(struct tenant *tenant, struct failure *failure)
{
    struct session *session = calloc(1, sizeof(*session));
    if (session == NULL) {
        fail_with_errno(failure, "make a session");
        return NULL;
    }
    session->tenant = tenant;
    if (!lifetime_init(session, failure)) {
        free(session);
        return NULL;
    }
    queue_init(&session->queue);
    tenant->session_count++;
    return session;
}

struct session *session_make(struct tenant *tenant, const struct recipe *recipe,
                             struct failure *failure)
{
    struct session *session =
        quota_admits_sessions(tenant, 1, failure) ? session_new(tenant, failure) : NULL;
    if (session == NULL) {
        return NULL;
    }
    session->board = recipe->board;
    session->labels = labels_hold(recipe->labels);
    session->expires_unix_ms = recipe->expires_unix_ms;
    image_set_assign(&session->images, recipe->images);
    if (recipe->parent_id != NULL) {
        snprintf(session->parent_id, sizeof(session->parent_id), "%s", recipe->parent_id);
    }
    if (!record_set_random_id(&session->record, "ses_", failure) ||
        !session_start_machine(session, recipe, failure)) {
        session_free(session, failure);
        return NULL;
    }
    return session;
}

bool session_publish(struct session *session, struct failure *failure)
{
    session->published = registry_add(&session->tenant->sessions, &session->record, failure);
    if (session->published) {
        lifetime_note_use(session);
        lifetime_watch(session);
    }
    return session->published;
}

void session_enrol(struct session *session, struct connection *tie, struct draft *draft)
{
    if (tie != NULL) {
        LIST_INSERT_HEAD(&tie->sessions, session, connection_link);
        session->tied = true;
    }
    registry_number(&session->tenant->sessions, &session->record);
    saving_put_session(draft, session);
}

bool session_check_client(const struct call *call, struct failure *failure)
{
    return call->connection != NULL ||
           fail_as(failure, WIRE_ERROR_CANCELLED, "nobody is left to be told the ids");
}

bool session_publish_for(const struct call *call, struct session *const *sessions, unsigned count,
                         struct failure *failure)
{
    bool published = session_check_client(call, failure);
    for (unsigned i = 0; published && i < count; i++) {
        published = session_publish(sessions[i], failure);
    }
    call->tenant->usage.sessions_created += published ? count : 0;
    return published;
}

void session_free(struct session *session, const struct failure *failure)
{
    if (session->tied) {
        LIST_REMOVE(session, connection_link);
    }
    session_end_worker(session);
    if (session->published) {
        registry_remove(&session->tenant->sessions, &session->record);
        queue_fail_all(session, failure);
        following_end_all(session, NULL);
    }
    session->tenant->session_count--;
    pauser_forget(session);
    release_event(&session->timer);
    fetch_release(&session->fetch);
    commit_disown(&session->commit);
    snapshot_release(session->last_pause);
    snapshot_release(session->earlier_pause);
    image_set_clear(&session->images);
    image_set_clear(&session->offered);
    labels_release(session->labels);
    free(session->notice);
    free(session->lost_reason);
    free(session);
}

void session_close(struct session *session, const struct failure *failure)
{
    struct tenant *tenant = session->tenant;
    struct record record = session->record;
    bool published = session->published;
    if (session->recorded) {
        leftovers_remove(tenant, record.id);
    }
    session_free(session, failure);
    if (published) {
        access_forget_session(tenant, record.id);
    }
}

struct session *session_not_found(const char *id, struct failure *failure)
{
    fail_as(failure, WIRE_ERROR_NOT_FOUND,
            "there is no session '%.100s'; list_sessions shows those that exist", id);
    return NULL;
}

struct session *session_find(struct tenant *tenant, const char *id, struct failure *failure)
{
    struct session *session = registry_find(&tenant->sessions, id);
    return session != NULL ? session : session_not_found(id, failure);
}

void session_set_images(struct session *session, const struct image_set *images, const char *notice)
{
    if (session->worker != NULL) {
        image_set_pin(images);
        image_set_unpin(&session->images);
    }
    image_set_assign(&session->images, images);
    free(session->notice);
    session->notice = notice[0] != '\0' ? strndup(notice, NOTICE_MAX_BYTES) : NULL;
    if (session->notice != NULL) {
        utf8_mend(session->notice);
    }
}

void session_set_paused(struct session *session)
{
    const struct snapshot *pause = session->last_pause;
    session_end_worker(session);
    if (!image_set_equal(&session->images, &pause->images)) {
        session_set_images(session, &pause->images, "");
    }
    free(session->lost_reason);
    session->lost_reason = NULL;
    session->status = pause->status;
    session->pause_is_current = true;
    session->state = SESSION_PAUSED;
}

void session_set_lost(struct session *session, const char *reason)
{
    session_end_worker(session);
    session->lost_reason = strdup(reason);
    session->pause_is_current = false;
    session->pause_is_stored = false;
    session->state = SESSION_LOST;
}

static const char *lost_reason(const struct session *session)
{
    return session->lost_reason != NULL ? session->lost_reason : "its worker ended";
}

void session_record_loss(struct session *session)
{
    struct tenant *tenant = session->tenant;
    if (session->recorded) {
        struct draft draft = {.tenant = tenant};
        saving_put_session(&draft, session);
        commit_in_passing(&draft);
    }
    struct audit_event event = {
        .event = "session-lost",
        .tenant = tenant->record.id,
        .session = session->record.id,
        .detail = lost_reason(session),
    };
    audit_note(tenant->broker, &event);
}

void session_explain_loss(const struct session *session, struct failure *failure)
{
    fail_as(
        failure, WIRE_ERROR_SESSION_LOST, "session %s is lost: %s; %s", session->record.id,
        lost_reason(session),
        session->last_pause != NULL
            ? "resume it with from_last_pause to go back to when it was last paused, or close it"
            : "close it, and create another from its images or a snapshot");
}

const char *session_state_name(const struct session *session)
{
    switch (session->state) {
    case SESSION_PAUSED:
        return "paused";
    case SESSION_LOST:
        return "lost";
    default:
        return session->queue.run != NULL ? "running" : "ready";
    }
}

static void describe_loss(const struct session *session, Mcufarm__V1__Session *message)
{
    message->has_lost_reason_case = MCUFARM__V1__SESSION__HAS_LOST_REASON_LOST_REASON;
    message->lost_reason = (char *)lost_reason(session);
    if (session->last_pause != NULL) {
        message->has_last_pause_time_ns_case =
            MCUFARM__V1__SESSION__HAS_LAST_PAUSE_TIME_NS_LAST_PAUSE_TIME_NS;
        message->last_pause_time_ns = session->last_pause->status.time_ns;
    }
}

void session_describe(struct session *session, struct session_view *view)
{
    Mcufarm__V1__Session *message = &view->message;
    mcufarm__v1__session__init(message);
    message->id = session->record.id;
    message->state = (char *)session_state_name(session);
    message->board = session->board->name;
    message->images = view->image_ids;
    message->n_images = image_set_ids(&session->images, view->image_ids);
    message->engine = (char *)status_engine(&session->status);
    message->seed = session->status.seed;
    message->lenient = session->status.lenient;
    message->time_ns = session->status.time_ns;
    message->instructions = session->status.instructions;
    message->queued_input_bytes = session->status.queued_input_bytes;
    message->pending_stimuli = session->status.pending_stimuli;
    message->notices = &session->notice;
    message->n_notices = session->notice != NULL;
    message->created_unix_ms = session->created_unix_ms;
    if (session->labels != NULL) {
        message->labels = session->labels->list;
        message->n_labels = session->labels->count;
    }
    if (session->parent_id[0] != '\0') {
        message->has_parent_case = MCUFARM__V1__SESSION__HAS_PARENT_PARENT;
        message->parent = session->parent_id;
    }
    if (session->expires_unix_ms != 0) {
        message->has_expires_unix_ms_case =
            MCUFARM__V1__SESSION__HAS_EXPIRES_UNIX_MS_EXPIRES_UNIX_MS;
        message->expires_unix_ms = session->expires_unix_ms;
    }
    if (session->state == SESSION_LOST) {
        describe_loss(session, message);
    }
}
