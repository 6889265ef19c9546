/* What `attempts` and `fuzz` ask, beyond their arguments. */
#include "broker/gateway/mcp/many.h"

#include "broker/gateway/mcp/arguments.h"
#include "broker/gateway/mcp/firmware.h"
#include "broker/gateway/mcp/tasks.h"
#include "proto/wire/base64.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void on_snapshot(struct mcp_job *job, struct mcp_task *task, const ProtobufCMessage *reply)
{
    const char *id = ((const Mcufarm__V1__Snapshot *)reply)->id;
    json_string_set(task->slot, id);
    job->snapshot = json_incref(task->slot);
}

json_t *mcp_take_snapshot_deletion(struct mcp_job *job)
{
    json_t *snapshot = job->snapshot;
    job->snapshot = NULL;
    return snapshot != NULL ? json_pack("{so}", "snapshot", snapshot) : NULL;
}

static bool start_from_session(struct mcp_job *job, json_t *start)
{
    struct mcp_task *task = mcp_task_add(
        job, "snapshot", json_pack("{sO sb}", "session", job->session, "temporary", true));
    if (task == NULL) {
        return false;
    }
    task->slot = json_string("");
    task->done = on_snapshot;
    return json_object_set(start, "snapshot", task->slot) == 0;
}

static bool prepare_start(struct mcp_job *job, json_t *request)
{
    bool has_firmware = mcp_any_is_given(job->arguments, "board path paths image images parts");
    bool has_session = mcp_any_is_given(job->arguments, "session");
    if (has_firmware + has_session + mcp_any_is_given(job->arguments, "snapshot") != 1) {
        return mcp_problem(&job->problem,
                           "give one start: `board` with the firmware, `session` or `snapshot`");
    }
    if (json_object_get(request, "start") == NULL) {
        json_object_set_new(request, "start", json_object());
    }
    json_t *start = json_object_get(request, "start");
    if (has_session) {
        return start_from_session(job, start);
    }
    return !has_firmware || mcp_firmware_plan(job, start);
}

/* `inputs` is the commonest sweep. It changes slowest. */
static bool add_inputs(struct mcp_job *job, json_t *request)
{
    json_t *sweep = json_object_get(request, "sweeps");
    json_t *inputs = json_object_get(job->arguments, "inputs");
    if (inputs == NULL) {
        return true;
    }
    json_t *sweeps = json_pack("[{s{so}}]", "inputs", "texts", mcp_list_of(inputs));
    json_array_extend(sweeps, sweep);
    return json_object_set_new(request, "sweeps", sweeps) == 0;
}

bool mcp_prepare_attempts(struct mcp_job *job, json_t *request)
{
    if (mcp_any_is_given(job->arguments, "at_start") &&
        !mcp_any_is_given(job->arguments, "reopen")) {
        return mcp_problem(&job->problem, "`at_start` needs `reopen`");
    }
    json_object_set_new(request, "stream", json_string("none"));
    return add_inputs(job, request) && prepare_start(job, request);
}

/* A text stands for its bytes. */
static bool add_examples(struct mcp_job *job, json_t *request)
{
    json_t *texts = mcp_list_of(json_object_get(job->arguments, "inputs"));
    json_t *inputs = json_array();
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const json_t *text = json_array_get(texts, i);
        char *bytes =
            base64_encode((const uint8_t *)json_string_value(text), json_string_length(text));
        json_array_append_new(inputs, json_string(bytes));
        free(bytes);
    }
    json_decref(texts);
    return json_object_set_new(request, "inputs", inputs) == 0;
}

/* On a server a corpus would stay, and count against the tenant's images. */
bool mcp_prepare_fuzz(struct mcp_job *job, json_t *request)
{
    if (job->host->is_private) {
        json_object_set_new(request, "save_corpus", json_true());
    }
    return add_examples(job, request) && prepare_start(job, request);
}

void mcp_note_progress(struct mcp_job *job, const Mcufarm__V1__Event *event)
{
    if (event->kind_case == MCUFARM__V1__EVENT__KIND_ATTEMPTS) {
        const Mcufarm__V1__AttemptsProgress *progress = event->attempts;
        snprintf(job->progress_text, sizeof(job->progress_text),
                 "%" PRIu64 " of %" PRIu64 " attempts done, %" PRIu64 " failed", progress->done,
                 progress->total, progress->failures);
    } else if (event->kind_case == MCUFARM__V1__EVENT__KIND_FUZZ && event->fuzz->counts != NULL) {
        const Mcufarm__V1__FuzzCounts *counts = event->fuzz->counts;
        snprintf(job->progress_text, sizeof(job->progress_text),
                 "%" PRIu64 " executions, %" PRIu32 " edges, %" PRIu32 " distinct failures",
                 counts->executions, counts->edges, counts->failures);
    }
}
