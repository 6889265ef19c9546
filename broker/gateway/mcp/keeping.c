/* The chores that keep a tenant's sessions, workers and images few. */
#include "broker/gateway/mcp/keeping.h"

#include "broker/gateway/mcp/brief.h"
#include "proto/wire/duration.h"
#include "proto/wire/limits.h"

#include <string.h>
#include <time.h>

#define LABEL "made_by"
#define LABEL_VALUE "mcp"

enum {
    MS_PER_S = 1000,
    MINUTE_MS = 60 * MS_PER_S,
    SPARE_MS = 60 * MINUTE_MS,
    KEPT_MS = 24 * 60 * MINUTE_MS,
    /* One that was gone on with is in use for this long, and is then not closed for any limit. */
    IN_USE_MS = 30 * MINUTE_MS,
    /* Another call has made it, and is about to run it. */
    NEWBORN_MS = 10 * MS_PER_S,
    AWAKE_SESSIONS = 16,
    /* These stay while there is any room, however full the tenant is otherwise. */
    SPARE_SESSIONS = 4,
    PRIVATE_SESSIONS = 256, /* there each holds descriptors, even while it is paused */
    PRIVATE_IMAGES = 64,
    PRIVATE_IMAGE_BYTES = 256 * WIRE_MIB,
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t now_unix_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * MS_PER_S + (uint64_t)now.tv_nsec / NS_PER_MS;
}

static uint64_t limit_of(const Mcufarm__V1__Usage *usage, const char *key)
{
    for (size_t i = 0; i < usage->n_limits; i++) {
        if (strcmp(usage->limits[i]->key, key) == 0) {
            return usage->limits[i]->value;
        }
    }
    return UINT64_MAX;
}

static bool is_the_jobs(const struct mcp_job *job, const Mcufarm__V1__Session *session)
{
    return strcmp(session->id, json_string_value(job->session)) == 0;
}

static void add_session_chore(struct mcp_job *job, const char *verb, const char *session)
{
    mcp_task_add_chore(job, verb, json_pack("{ss}", "session", session), NULL);
}

static void list_own(struct mcp_job *job, const char *state,
                     void (*done)(struct mcp_job *, struct mcp_task *, const ProtobufCMessage *))
{
    mcp_task_add_chore(job, "list_sessions",
                       json_pack("{s{ss} ss}", "labels", LABEL, LABEL_VALUE, "state", state), done);
}

/* Pauses the oldest until `allowance` are awake. Returns whether it paused any. */
static bool pause_beyond(struct mcp_job *job, const Mcufarm__V1__ListSessionsReply *awake,
                         size_t allowance)
{
    size_t left = awake->n_sessions;
    for (size_t i = 0; i < awake->n_sessions && left > allowance; i++) {
        if (!is_the_jobs(job, awake->sessions[i])) {
            add_session_chore(job, "pause", awake->sessions[i]->id);
            left--;
        }
    }
    return left < awake->n_sessions;
}

static bool may_close(const struct mcp_job *job, const Mcufarm__V1__Session *session,
                      uint64_t now_ms)
{
    uint64_t in_use_ms = least(IN_USE_MS, job->lifetimes.kept_ms / 4);
    bool is_newborn = session->instructions == 0 && session->created_unix_ms + NEWBORN_MS > now_ms;
    return !is_the_jobs(job, session) && !is_newborn && strcmp(session->state, "running") != 0 &&
           session->expires_unix_ms != 0 &&
           session->expires_unix_ms + in_use_ms <= now_ms + job->lifetimes.kept_ms;
}

/* Closes the one that matters least, if more than `allowance` could go. Returns whether it did. */
static bool close_beyond(struct mcp_job *job, const Mcufarm__V1__ListSessionsReply *own,
                         size_t allowance)
{
    uint64_t now_ms = now_unix_ms();
    const Mcufarm__V1__Session *victim = NULL;
    size_t count = 0;
    for (size_t i = 0; i < own->n_sessions; i++) {
        const Mcufarm__V1__Session *session = own->sessions[i];
        if (may_close(job, session, now_ms)) {
            count++;
            bool is_sooner = victim == NULL || session->expires_unix_ms < victim->expires_unix_ms;
            victim = is_sooner ? session : victim;
        }
    }
    if (victim == NULL || count <= allowance) {
        return false;
    }
    add_session_chore(job, "close_session", victim->id);
    job->free_sessions += job->free_sessions < UINT64_MAX;
    mcp_brief_note(job->result, "notices", "The unused session %s was closed to make room.",
                   victim->id);
    return true;
}

static void on_awake_listed(struct mcp_job *job, struct mcp_task *task,
                            const ProtobufCMessage *reply)
{
    (void)task;
    pause_beyond(job, (const Mcufarm__V1__ListSessionsReply *)reply, job->awake_allowance - 1);
}

static void on_crowd_listed(struct mcp_job *job, struct mcp_task *task,
                            const ProtobufCMessage *reply)
{
    (void)task;
    close_beyond(job, (const Mcufarm__V1__ListSessionsReply *)reply, SPARE_SESSIONS);
}

/* How many must close before the request that was refused can succeed: at least one. */
static uint64_t sessions_in_the_way(const struct mcp_job *job, const struct mcp_task *refused)
{
    uint64_t wanted = mcp_number_in(refused->request, "count");
    bool is_fork = strcmp(refused->verb->name, "fork") == 0;
    return is_fork && wanted > job->free_sessions ? wanted - job->free_sessions : 1;
}

/* The task that was refused is the next. Nothing is closed for it if that could not be enough. */
static void on_room_listed(struct mcp_job *job, struct mcp_task *task,
                           const ProtobufCMessage *reply)
{
    (void)task;
    const Mcufarm__V1__ListSessionsReply *own = (const Mcufarm__V1__ListSessionsReply *)reply;
    struct mcp_task *refused = TAILQ_FIRST(&job->tasks);
    if (refused->needs_a_worker) {
        refused->lacks_room = own->n_sessions == 0 || !pause_beyond(job, own, own->n_sessions - 1);
    } else {
        refused->lacks_room = refused->data.len > job->stored_bytes_limit ||
                              !close_beyond(job, own, sessions_in_the_way(job, refused) - 1);
    }
}

bool mcp_keeping_make_room(struct mcp_job *job, struct mcp_task *task, const char *limit)
{
    /* A reply that is too large is refused under `memory` too, after its request has had effect. */
    task->needs_a_worker = strcmp(limit, "awake_sessions") == 0 ||
                           (strcmp(limit, "memory") == 0 &&
                            mcp_words_have("create_session put_image", task->verb->name));
    if (task->lacks_room ||
        !(task->needs_a_worker || mcp_words_have("sessions images stored_bytes", limit))) {
        return false;
    }
    list_own(job, task->needs_a_worker ? "ready" : "", on_room_listed);
    return true;
}

/* Sessions keep working without their images' names, so only a later run_firmware can miss one. */
static void on_images_listed(struct mcp_job *job, struct mcp_task *task,
                             const ProtobufCMessage *reply)
{
    (void)task;
    const Mcufarm__V1__ListImagesReply *list = (const Mcufarm__V1__ListImagesReply *)reply;
    uint64_t count = 0;
    uint64_t bytes = 0;
    for (size_t i = list->n_images; i > 0; i--) {
        const Mcufarm__V1__Image *image = list->images[i - 1];
        if (!job->host->is_private && strcmp(image->name, MCP_UPLOAD_NAME) != 0) {
            continue;
        }
        count++;
        bytes += image->size_bytes;
        if (count > job->image_allowance || bytes > job->image_bytes_allowance) {
            mcp_task_add_chore(job, "delete_image", json_pack("{ss}", "image", image->id), NULL);
        }
    }
}

static void on_session_got(struct mcp_job *job, struct mcp_task *task,
                           const ProtobufCMessage *reply)
{
    (void)task;
    const Mcufarm__V1__Session *session = (const Mcufarm__V1__Session *)reply;
    uint64_t lifetime_ms =
        job->tool->effect == MCP_READS ? job->lifetimes.spare_ms : job->lifetimes.kept_ms;
    for (size_t i = 0; i < session->n_labels; i++) {
        if (strcmp(session->labels[i]->key, LABEL) == 0 &&
            strcmp(session->labels[i]->value, LABEL_VALUE) == 0) {
            mcp_task_add_chore(job, "extend",
                               json_pack("{ss sI}", "session", session->id, "lifetime_ms",
                                         (json_int_t)lifetime_ms),
                               NULL);
        }
    }
}

static bool is_near(uint64_t amount, uint64_t limit)
{
    return amount >= limit - limit / 4;
}

/* Sessions hold their images, so closing one may make room under any of these. */
static bool is_crowded(const struct mcp_job *job, const Mcufarm__V1__Usage *usage)
{
    return is_near(usage->now->sessions, limit_of(usage, "sessions")) ||
           is_near(usage->now->images, limit_of(usage, "images")) ||
           is_near(usage->now->stored_bytes, limit_of(usage, "stored_bytes")) ||
           (job->host->is_private && usage->now->sessions >= PRIVATE_SESSIONS);
}

/* What describes the session that the job is to make, or NULL. */
static json_t *find_creation(const struct mcp_job *job)
{
    const struct mcp_task *create = mcp_task_find(job, "create_session");
    const struct mcp_task *attempts = mcp_task_find(job, "attempts");
    if (attempts != NULL) {
        return json_object_get(attempts->request, "reopen");
    }
    return create != NULL ? create->request : NULL;
}

/* The tools take at most half of a tenant's workers and images, and try to leave it a quarter
 * of the rest, since it may have other clients. */
static void plan_within(struct mcp_job *job, const Mcufarm__V1__Usage *usage)
{
    job->lifetimes.kept_ms = least(KEPT_MS, limit_of(usage, "max_lifetime_ms"));
    job->lifetimes.spare_ms = least(SPARE_MS, (job->lifetimes.kept_ms + 1) / 2);
    job->awake_allowance = least(AWAKE_SESSIONS - 1, limit_of(usage, "awake_sessions") / 2) + 1;
    uint64_t sessions_limit = limit_of(usage, "sessions");
    job->free_sessions = sessions_limit - least(usage->now->sessions, sessions_limit);
    job->stored_bytes_limit = limit_of(usage, "stored_bytes");
    job->image_allowance = limit_of(usage, "images") / 2;
    job->image_bytes_allowance = job->stored_bytes_limit / 2;
    if (job->host->is_private) {
        job->image_allowance = PRIVATE_IMAGES;
        job->image_bytes_allowance = PRIVATE_IMAGE_BYTES;
    }

    json_t *create = find_creation(job);
    if (create != NULL) {
        json_object_set_new(create, "labels", json_pack("{ss}", LABEL, LABEL_VALUE));
        json_object_set_new(create, "lifetime_ms",
                            json_integer((json_int_t)job->lifetimes.spare_ms));
    }
    if (create != NULL || mcp_task_find(job, "fork") != NULL) {
        list_own(job, "ready", on_awake_listed);
        if (is_crowded(job, usage)) {
            list_own(job, "", on_crowd_listed);
        }
    }
    /* On a server, an image from a path is temporary, and goes with its last session. */
    if (job->tool->mints_upload || (job->host->is_private && mcp_task_find(job, "put_image"))) {
        mcp_task_add_chore(job, "list_images", json_object(), on_images_listed);
    }
    if (json_string_length(job->session) > 0) {
        mcp_task_add_chore(job, "get_session", json_pack("{sO}", "session", job->session),
                           on_session_got);
    }
}

static void on_usage(struct mcp_job *job, struct mcp_task *task, const ProtobufCMessage *reply)
{
    (void)task;
    const Mcufarm__V1__UsageReply *usage = (const Mcufarm__V1__UsageReply *)reply;
    if (usage->n_tenants == 1 && usage->tenants[0]->now != NULL) {
        plan_within(job, usage->tenants[0]);
    }
}

/* A token for one session is refused `usage`, and so gets no chores. */
void mcp_keeping_plan(struct mcp_job *job)
{
    bool uses_session =
        json_string_length(job->session) > 0 && mcp_task_find(job, "close_session") == NULL;
    if (uses_session || job->tool->mints_upload || find_creation(job) != NULL ||
        mcp_task_find(job, "put_image") != NULL) {
        mcp_task_add_chore(job, "usage", json_object(), on_usage);
    }
}
