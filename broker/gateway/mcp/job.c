/* Planning a tool's requests, asking them in turn, and gathering the result. */
#include "broker/gateway/mcp/job.h"

#include "broker/gateway/channel.h"
#include "broker/gateway/mcp/arguments.h"
#include "broker/gateway/mcp/brief.h"
#include "broker/gateway/mcp/firmware.h"
#include "broker/gateway/mcp/keeping.h"
#include "broker/gateway/mcp/many.h"
#include "broker/gateway/mcp/request.h"
#include "broker/gateway/mcp/tasks.h"
#include "proto/wire/errors.h"
#include "proto/wire/fields.h"
#include "proto/wire/ids.h"
#include "proto/wire/json.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROGRESS_EVERY_MS = 1000,
    MAX_RETRIES = 256,
    LONGEST_RATE_WAIT_MS = 2000,
};

static bool prepare(struct mcp_job *job, const struct mcp_step *step, json_t *request)
{
    return step->prepare != NULL ? step->prepare(job, request)
                                 : !step->takes_firmware || mcp_firmware_plan(job, request);
}

static bool plan_step(struct mcp_job *job, const struct mcp_step *step)
{
    json_t *request = mcp_step_request(step, job->arguments, &job->problem);
    if (request == NULL || !prepare(job, step, request)) {
        json_decref(request);
        return false;
    }
    struct mcp_task *task = mcp_task_add(job, step->verb, request);
    if (task == NULL) {
        return false;
    }
    task->step = step;
    bool has_session = job->tool->session != MCP_NO_SESSION || step > job->tool->steps;
    if (has_session && json_object_get(request, "session") == NULL &&
        protobuf_c_message_descriptor_get_field_by_name(task->verb->request, "session") != NULL) {
        json_object_set(request, "session", job->session);
    }
    return true;
}

static bool plan_upload(struct mcp_job *job)
{
    struct upload_url upload;
    const char *refusal = job->host->mint_upload(job->context, &upload);
    if (refusal != NULL) {
        return mcp_problem(&job->problem, "%s", refusal);
    }
    /* The name marks it as one that may be deleted, which the tenant's own images are not. */
    json_t *url = json_sprintf("%s?name=" MCP_UPLOAD_NAME "&name_only_if_new", upload.url);
    json_object_set_new(job->result, "command",
                        json_sprintf("curl -sS -T FILE '%s'", json_string_value(url)));
    json_object_set_new(job->result, "url", url);
    json_object_set_new(job->result, "expires_in_s", json_integer(upload.lifetime_s));
    return true;
}

/* Every argument is checked, and every file read, before anything is asked. */
static bool plan(struct mcp_job *job)
{
    json_t *given = job->arguments;
    job->arguments = mcp_arguments_read(job->tool, job->host->transport, given, &job->problem);
    json_decref(given);
    if (job->arguments == NULL) {
        return false;
    }
    const json_t *session = json_object_get(job->arguments, "session");
    json_string_setn(job->session, json_string_value(session), json_string_length(session));
    for (const struct mcp_step *step = job->tool->steps; step->verb != NULL; step++) {
        if (mcp_step_is_taken(step, job->arguments) && !plan_step(job, step)) {
            return false;
        }
    }
    if (job->tool->mints_upload && !plan_upload(job)) {
        return false;
    }
    job->upstream = job->host->connect(job->context, &job->problem);
    if (job->upstream != NULL) {
        mcp_keeping_plan(job);
    }
    return job->upstream != NULL;
}

/* Nobody would learn the id of a session that the job has made. */
static void give_up(struct mcp_job *job)
{
    job->has_failed = true;
    mcp_tasks_clear(job);
    if (job->made_session) {
        job->made_session = false;
        mcp_task_add_chore(job, "close_session", json_pack("{sO}", "session", job->session), NULL);
    }
}

/* A call that fails undoes neither its earlier steps nor what was closed to make room for it. */
static json_t *error_response(struct mcp_job *job)
{
    if (job->last_done != NULL && job->tool->effect == MCP_DESTROYS) {
        mcp_problem(&job->problem, "%s\nThe steps up to %s were done, and are not undone.",
                    job->problem.text, job->last_done->verb);
    }
    const json_t *notices = json_object_get(job->result, "notices");
    for (size_t i = 0; i < json_array_size(notices); i++) {
        mcp_problem(&job->problem, "%s\n%s", job->problem.text,
                    json_string_value(json_array_get(notices, i)));
    }
    return mcp_rpc_tool_error(job->id, job->is_modern, job->problem.text);
}

static void end(struct mcp_job *job)
{
    event_del(job->progress_timer);
    json_t *response = NULL;
    if (job->has_failed && !job->is_cancelled) {
        response = error_response(job);
    } else if (!job->is_cancelled) {
        if (json_object_size(job->result) == 0) {
            const char *what = job->tool->effect == MCP_READS ? "none_found" : "done";
            json_object_set_new(job->result, what, json_true());
        }
        if (job->tool->narrow != NULL) {
            mcp_brief_shrink(job->result, job->tool->narrow);
        }
        response = mcp_rpc_tool_result(job->id, job->is_modern, job->result);
    }
    job->host->end(job->context, response);
    json_decref(response);
}

/* A list that the result has already, such as `notices`, grows. */
static void merge(json_t *result, json_t *brief)
{
    const char *name;
    json_t *value;
    json_object_foreach(brief, name, value)
    {
        if (json_array_extend(json_object_get(result, name), value) != 0) {
            json_object_set(result, name, value);
        }
    }
}

static const Mcufarm__V1__Session *session_made_by(const struct mcp_step *step,
                                                   const ProtobufCMessage *reply)
{
    if (strcmp(step->verb, "attempts") == 0) {
        return ((const Mcufarm__V1__AttemptsReply *)reply)->session;
    }
    return strcmp(step->verb, "create_session") == 0 ? (const Mcufarm__V1__Session *)reply : NULL;
}

static bool finish_step(struct mcp_job *job, const struct mcp_step *step,
                        const ProtobufCMessage *reply)
{
    const Mcufarm__V1__Session *made = session_made_by(step, reply);
    if (made != NULL) {
        json_string_set(job->session, made->id);
        job->made_session = true;
    }
    job->last_done = step;
    const struct mcp_outcome outcome = {
        .arguments = job->arguments,
        .session = json_string_value(job->session),
        .request = job->sent,
        .reply = reply,
        .brief = mcp_brief(reply),
        .result = job->result,
        .problem = &job->problem,
    };
    if (outcome.brief == NULL) {
        return mcp_problem(&job->problem, "out of memory");
    }
    if (step->keep != NULL) {
        mcp_brief_keep(outcome.brief, step->keep);
    }
    if (step->id_as != NULL) {
        json_object_set(job->result, step->id_as, json_object_get(outcome.brief, "id"));
        json_object_del(outcome.brief, "id");
    }
    bool ok = step->finish == NULL || step->finish(&outcome);
    if (step->into != NULL) {
        json_object_set(job->result, step->into, outcome.brief);
    } else {
        merge(job->result, outcome.brief);
    }
    json_decref(outcome.brief);
    return ok;
}

/* The broker's remedies are for any client; these are in terms of the tools. */
static const char *tool_remedy(const struct mcp_job *job, const Mcufarm__V1__Error *error)
{
    const char *session = json_string_value(job->session);
    bool is_missing = strcmp(error->code, WIRE_ERROR_NOT_FOUND) == 0;
    if (strcmp(error->code, WIRE_ERROR_SESSION_LOST) == 0 ||
        (is_missing && session[0] != '\0' && strstr(error->message, session) != NULL)) {
        return "\nrun_firmware makes a new session, and list_sessions shows those that there are.";
    }
    if (is_missing && job->host->transport == MCP_HTTP && strstr(error->message, IMAGE_ID_PREFIX)) {
        return "\nUpload the file (again) with get_upload_url.";
    }
    if (strstr(error->message, "list_snapshots") != NULL) {
        return "\nAs a tool, that is list_sessions {\"snapshots_of\":\"all\"}.";
    }
    if (strcmp(error->code, WIRE_ERROR_FORBIDDEN) == 0) {
        return "\nWith a token for one session, list_sessions shows it, and reflash loads "
               "firmware.";
    }
    bool is_full = error->limit != NULL && strcmp(error->limit, "sessions") == 0;
    return is_full ? "\nThose in use are not closed for you: see list_sessions and close_session."
                   : "";
}

/* Returns whether the task is to be asked again, and sets how soon. */
static bool plan_retry(struct mcp_job *job, struct mcp_task *task, const Mcufarm__V1__Error *error,
                       long *wait_ms)
{
    if (job->is_cancelled || error->has_limit_case != MCUFARM__V1__ERROR__HAS_LIMIT_LIMIT ||
        task->retries++ >= MAX_RETRIES) {
        return false;
    }
    if (strcmp(error->limit, "requests_per_second") != 0) {
        return mcp_keeping_make_room(job, task, error->limit);
    }
    *wait_ms = error->retry_after_ms <= LONGEST_RATE_WAIT_MS ? (long)error->retry_after_ms : 0;
    return *wait_ms > 0;
}

static void on_reply(void *context, const Mcufarm__V1__Response *response)
{
    struct mcp_job *job = context;
    struct mcp_task *task = TAILQ_FIRST(&job->tasks);
    bool is_error = response->body_case != task->verb->number;
    const Mcufarm__V1__Error *error =
        response->body_case == MCUFARM__V1__RESPONSE__BODY_ERROR ? response->error : NULL;
    long wait_ms = 0;
    bool ok = true;
    job->call = NULL;
    if (error == NULL || !plan_retry(job, task, error, &wait_ms)) {
        TAILQ_REMOVE(&job->tasks, task, link);
        const ProtobufCMessage *reply =
            is_error ? NULL : message_member(&response->base, task->verb->number);
        if (error != NULL && !task->is_chore) {
            ok = mcp_problem(&job->problem, "%s: %s%s", error->code, error->message,
                             tool_remedy(job, error));
        } else if (is_error) {
            ok = task->is_chore || mcp_problem(&job->problem, "the server answered another verb");
        } else if (task->step != NULL) {
            ok = finish_step(job, task->step, reply);
        } else if (task->done != NULL) {
            task->done(job, task, reply);
        }
        mcp_task_free(task);
    }
    protobuf_c_message_free_unpacked(job->sent, NULL);
    job->sent = NULL;
    if (!ok) {
        give_up(job);
    }
    channel_wake_after(job->turn, wait_ms);
}

/* A request that sends events has its start, so the job's snapshot can go before a client that
 * leaves would strand it. */
static void on_event(void *context, const Mcufarm__V1__Event *event)
{
    struct mcp_job *job = context;
    mcp_note_progress(job, event);
    if (job->snapshot != NULL) {
        Mcufarm__V1__DeleteSnapshotRequest request = MCUFARM__V1__DELETE_SNAPSHOT_REQUEST__INIT;
        request.snapshot = (char *)json_string_value(job->snapshot);
        upstream_call_verb(job->upstream, MCUFARM__V1__REQUEST__VERB_DELETE_SNAPSHOT, &request.base,
                           NULL, NULL);
        json_decref(mcp_take_snapshot_deletion(job));
    }
}

static void on_progress_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct mcp_job *job = context;
    json_t *notification =
        mcp_rpc_progress(job->progress_token, ++job->progress,
                         job->progress_text[0] != '\0' ? job->progress_text : "running");
    job->host->notify(job->context, notification);
    json_decref(notification);
    channel_wake_after(job->progress_timer, PROGRESS_EVERY_MS);
}

static bool ask(struct mcp_job *job, struct mcp_task *task)
{
    static const struct upstream_handlers handlers = {on_event, on_reply};
    struct wire_json_error error;
    job->sent = wire_json_read(task->verb->request, task->request, &error);
    if (job->sent == NULL) {
        return mcp_problem(&job->problem, "%s", error.message);
    }
    Mcufarm__V1__PutImageRequest with_data;
    const ProtobufCMessage *message = job->sent;
    if (task->data.len > 0) {
        with_data = *(const Mcufarm__V1__PutImageRequest *)job->sent;
        with_data.data = task->data;
        message = &with_data.base;
    }
    job->call = upstream_call_verb(job->upstream, task->verb->number, message, &handlers, job);
    if (job->call == NULL) {
        protobuf_c_message_free_unpacked(job->sent, NULL);
        job->sent = NULL;
        return mcp_problem(&job->problem, "out of memory");
    }
    if (job->progress_token != NULL && job->progress == 0 && !job->is_cancelled &&
        task->step != NULL && TAILQ_NEXT(task, link) == NULL && job->tool->effect == MCP_ADDS) {
        channel_wake(job->progress_timer); /* the last step is the one that may take long */
    }
    return true;
}

/* However the job ends, its last task deletes the snapshot that it has made for itself. */
static bool has_task(struct mcp_job *job)
{
    if (TAILQ_EMPTY(&job->tasks) && job->snapshot != NULL) {
        mcp_task_add_chore(job, "delete_snapshot", mcp_take_snapshot_deletion(job), NULL);
    }
    return !TAILQ_EMPTY(&job->tasks);
}

static void on_turn(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct mcp_job *job = context;
    if (job->is_cancelled ? !job->has_failed : !job->is_planned && !plan(job)) {
        give_up(job);
    }
    job->is_planned = true;
    while (has_task(job)) {
        if (ask(job, TAILQ_FIRST(&job->tasks))) {
            return;
        }
        give_up(job);
    }
    end(job);
}

struct mcp_job *mcp_job_start(struct event_base *base, const struct mcp_host *host, void *context,
                              const struct mcp_message *call)
{
    struct mcp_job *job = calloc(1, sizeof(*job));
    if (job == NULL) {
        return NULL;
    }
    TAILQ_INIT(&job->tasks);
    job->host = host;
    job->context = context;
    job->tool = call->tool;
    job->id = json_incref(call->id);
    job->is_modern = call->is_modern;
    job->arguments = call->arguments != NULL ? json_incref(call->arguments) : json_object();
    job->progress_token = json_incref(call->progress_token);
    job->session = json_string("");
    job->result = json_object();
    job->turn = evtimer_new(base, on_turn, job);
    job->progress_timer = evtimer_new(base, on_progress_timer, job);
    if (job->arguments == NULL || job->session == NULL || job->result == NULL ||
        job->turn == NULL || job->progress_timer == NULL) {
        mcp_job_free(job);
        return NULL;
    }
    channel_wake(job->turn);
    return job;
}

void mcp_job_cancel(struct mcp_job *job)
{
    job->is_cancelled = true;
    event_del(job->progress_timer);
    if (job->call != NULL) {
        upstream_cancel(job->call);
    }
}

void mcp_job_free(struct mcp_job *job)
{
    if (job == NULL) {
        return;
    }
    mcp_tasks_clear(job);
    protobuf_c_message_free_unpacked(job->sent, NULL);
    channel_free_event(job->turn);
    channel_free_event(job->progress_timer);
    json_decref(job->id);
    json_decref(job->arguments);
    json_decref(job->progress_token);
    json_decref(job->session);
    json_decref(job->snapshot);
    json_decref(job->result);
    free(job);
}
