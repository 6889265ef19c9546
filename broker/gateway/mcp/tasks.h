/* The inside of a job: a list of requests, which are asked one after the other. */
#pragma once

#include "broker/gateway/mcp/job.h"
#include "proto/schema/schema.h"

#include <sys/queue.h>

struct mcp_task {
    TAILQ_ENTRY(mcp_task) link;
    const struct schema_verb *verb;
    /* Read when its turn comes, so that earlier tasks can fill in its session and its images. */
    json_t *request;
    /* Gets the reply, unless it is an error. May be NULL. */
    void (*done)(struct mcp_job *job, struct mcp_task *task, const ProtobufCMessage *reply);
    const struct mcp_step *step; /* if it is one of the tool's own */
    bool is_chore;               /* the model did not ask for it, and is not told if it fails */
    unsigned retries;
    bool lacks_room;     /* a limit refused it, and nothing is left to give way */
    bool needs_a_worker; /* the limit that refused it last is one that a pause makes room under */

    /* For put_image; `slot` also for a snapshot. */
    ProtobufCBinaryData data;
    json_t *slot;
    char address[sizeof("@0b") + 32];
};

/* How long a session of the tools lasts after a call. */
struct mcp_lifetimes {
    uint64_t spare_ms;
    uint64_t kept_ms;
};

struct mcp_job {
    const struct mcp_host *host;
    void *context;
    const struct mcp_tool *tool;
    json_t *id;
    bool is_modern;
    json_t *arguments;
    json_t *progress_token;
    unsigned progress;
    char progress_text[128];

    TAILQ_HEAD(mcp_tasks, mcp_task) tasks;
    struct upstream *upstream;
    struct upstream_call *call; /* for the first task */
    ProtobufCMessage *sent;     /* likewise */
    struct event *turn;
    struct event *progress_timer;

    json_t *session; /* a string that every request shares; empty until there is one */
    bool made_session;
    json_t *snapshot; /* the id of one that the job has made for itself, or NULL */
    struct mcp_lifetimes lifetimes;
    unsigned awake_allowance;
    uint64_t free_sessions; /* under the tenant's limit, as far as the job knows */
    uint64_t stored_bytes_limit;
    uint64_t image_allowance;
    uint64_t image_bytes_allowance;

    json_t *result;
    const struct mcp_step *last_done;
    bool is_planned;
    bool is_cancelled;
    bool has_failed;
    struct mcp_problem problem;
};

/* These take over `request`. The first adds the task last. The second adds a chore first, so that
 * several are done in the reverse of their order. They return NULL without memory. */
struct mcp_task *mcp_task_add(struct mcp_job *job, const char *verb, json_t *request);
struct mcp_task *mcp_task_add_chore(struct mcp_job *job, const char *verb, json_t *request,
                                    void (*done)(struct mcp_job *job, struct mcp_task *task,
                                                 const ProtobufCMessage *reply));

/* The first task of this verb that is still to be done, or NULL. */
struct mcp_task *mcp_task_find(const struct mcp_job *job, const char *verb);

/* For one that is in no list. */
void mcp_task_free(struct mcp_task *task);

void mcp_tasks_clear(struct mcp_job *job);
