/* Decides what is logged, and hands the lines to a job in batches. */
#include "broker/server/operating/audit.h"

#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/broker.h"
#include "broker/server/call.h"
#include "broker/server/jobs.h"
#include "broker/server/operating/audit_file.h"
#include "broker/server/operating/audit_queue.h"
#include "broker/server/operating/metrics.h"
#include "broker/server/tenant.h"
#include "proto/wire/fields.h"

enum {
    BATCH_MS = 20,
    RETRY_MS = 1000, /* after a failure, and between reports of dropped lines */
};

struct audit {
    struct job job;
    struct broker *broker;
    struct audit_queue queue;
    struct event *timer;
    bool must_reopen;
    uint64_t reported_drops_ns;
    uint64_t lost_lines;

    /* While `writing`, the rest is the job's. */
    bool writing;
    struct audit_file file;
    struct audit_lines batch;
    bool batch_reopens;
    char batch_path[PATH_MAX];
    uint64_t batch_lost_lines;
};

/* "" if there is none. `path` has PATH_MAX bytes. */
static void find_path(const struct config *config, const char *data_folder, char *path)
{
    if (config->server.audit_log == NULL && data_folder != NULL) {
        snprintf(path, PATH_MAX, "%s/audit.log", data_folder);
    } else {
        snprintf(path, PATH_MAX, "%s",
                 config->server.audit_log != NULL ? config->server.audit_log : "");
    }
}

static bool is_on(const struct broker *broker)
{
    const char *path = broker->config->server.audit_log;
    return broker->audit != NULL &&
           (path != NULL ? path[0] != '\0' : broker->options->data_folder != NULL);
}

static void write_batch(struct job *job)
{
    struct audit *audit = (struct audit *)job;
    struct audit_file *file = &audit->file;
    bool is_off = audit->batch_path[0] == '\0';
    if (audit->batch_reopens && !is_off) {
        audit_file_close(file);
        memcpy(file->path, audit->batch_path, sizeof(file->path));
    }
    audit->batch_lost_lines = audit_file_write(file, &audit->batch);
    if (is_off) {
        audit_file_close(file);
        file->error = 0;
        file->unreported_lines = 0;
    }
}

static void prepare_batch(struct audit *audit)
{
    const struct broker *broker = audit->broker;
    uint64_t now_ns = now_steady_ns();
    if (audit->queue.has_unreported_drops &&
        now_ns - audit->reported_drops_ns >= (uint64_t)RETRY_MS * NS_PER_MS) {
        audit->reported_drops_ns = now_ns;
        audit_queue_report_drops(&audit->queue);
    }
    audit_queue_take(&audit->queue, &audit->batch);
    find_path(broker->config, broker->options->data_folder, audit->batch_path);
    audit->file.max_bytes = broker->config->server.audit_log_bytes;
    audit->file.older_files = broker->config->server.audit_log_files;
    audit->batch_reopens = audit->must_reopen;
    audit->must_reopen = false;
}

static void plan_batch(struct audit *audit)
{
    if (audit->writing || event_pending(audit->timer, EV_TIMEOUT, NULL)) {
        return;
    }
    bool is_due = audit->queue.bytes > 0 || audit->must_reopen || audit->queue.has_unreported_drops;
    if (is_due || audit->file.error != 0) {
        struct timeval delay = duration_of_ms(audit->file.error != 0 ? RETRY_MS : BATCH_MS);
        event_add(audit->timer, &delay);
    }
}

static void note_outcome(struct audit *audit)
{
    int error = audit->file.error;
    if (error != 0 && !health_suffers(audit->broker, AILMENT_AUDIT)) {
        log_line("cannot write the audit log %s: %s; serving on without it", audit->file.path,
                 strerror(error));
    }
    health_note(audit->broker, AILMENT_AUDIT, error != 0 ? strerror(error) : NULL);
}

static void on_batch_written(struct job *job)
{
    struct audit *audit = (struct audit *)job;
    audit->writing = false;
    audit->lost_lines += audit->batch_lost_lines;
    note_outcome(audit);
    plan_batch(audit);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct audit *audit = context;
    prepare_batch(audit);
    audit->writing = true;
    jobs_add(audit->broker->jobs, &audit->job);
}

static void destroy(struct broker *broker)
{
    struct audit *audit = broker->audit;
    audit_file_close(&audit->file);
    audit_queue_release(&audit->queue);
    release_event(&audit->timer);
    free(audit);
    broker->audit = NULL;
}

bool audit_start(struct broker *broker, struct failure *failure)
{
    if (broker->options->data_folder == NULL && broker->options->config_path == NULL) {
        return true;
    }
    struct audit *audit = broker->audit = calloc(1, sizeof(*audit));
    if (audit == NULL) {
        return fail_with_errno(failure, "keep an audit log");
    }
    audit->job = (struct job){.work = write_batch, .done = on_batch_written};
    audit->broker = broker;
    audit_queue_init(&audit->queue);
    STAILQ_INIT(&audit->batch);
    struct audit_file *file = &audit->file;
    file->fd = -1;
    find_path(broker->config, broker->options->data_folder, file->path);
    audit->timer = evtimer_new(broker->events, on_timer, audit);
    if (audit->timer == NULL) {
        destroy(broker);
        return fail_with_errno(failure, "keep an audit log");
    }
    if (is_on(broker) && !audit_file_open(file) && file->error != ENOSPC && file->error != EDQUOT) {
        fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                "cannot open the audit log %.500s: %s; set audit_log to another path, or to off",
                file->path, strerror(file->error));
        destroy(broker);
        return false;
    }
    audit_note(broker, &(struct audit_event){.event = "started", .detail = MCUFARM_VERSION});
    return true;
}

void audit_reopen(struct broker *broker)
{
    if (broker->audit != NULL) {
        broker->audit->must_reopen = true;
        plan_batch(broker->audit);
    }
}

void audit_stop(struct broker *broker)
{
    struct audit *audit = broker->audit;
    if (audit == NULL) {
        return;
    }
    audit_queue_report_drops(&audit->queue);
    audit_note(broker, &(struct audit_event){.event = "stopped"});
    prepare_batch(audit);
    write_batch(&audit->job);
    note_outcome(audit);
    destroy(broker);
}

uint64_t audit_missing_lines(const struct broker *broker)
{
    const struct audit *audit = broker->audit;
    return audit != NULL ? audit->queue.dropped_lines + audit->lost_lines : 0;
}

static void offer(struct broker *broker, const struct audit_draft *draft, const char *tenant,
                  enum audit_topic topic)
{
    audit_queue_offer(&broker->audit->queue, draft, tenant, topic,
                      broker->config->server.audit_lines_per_s);
    plan_batch(broker->audit);
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes != NULL &&
           (name[0] != (*prefixes)[0] || strncmp(name, *prefixes, strlen(*prefixes)) != 0)) {
        prefixes++;
    }
    return *prefixes != NULL;
}

static bool only_looks(const char *verb)
{
    static const char *const prefixes[] = {"list_",     "describe_",   "get_",  "read_",
                                           "backtrace", "disassemble", "usage", "health",
                                           "metrics",   "follow_",     NULL};
    return starts_with_any(verb, prefixes);
}

/* Another tenant's id is "not-found". */
static bool is_refusal(const struct failure *failure)
{
    static const char *const codes[] = {WIRE_ERROR_UNAUTHENTICATED, WIRE_ERROR_FORBIDDEN,
                                        WIRE_ERROR_NOT_FOUND, WIRE_ERROR_LIMIT, NULL};
    return starts_with_any(failure->code, codes);
}

static enum audit_topic topic_of(const char *verb, const struct failure *failure)
{
    static const char *const driving[] = {"run",    "cancel",   "send_input", "stimulate",
                                          "write_", "attempts", NULL};
    if (failure != NULL) {
        return TOPIC_REFUSAL;
    }
    if (strcmp(verb, "authenticate") == 0) {
        return TOPIC_AUTHENTICATION;
    }
    if (strstr(verb, "token") != NULL) {
        return TOPIC_TOKEN;
    }
    return starts_with_any(verb, driving) ? TOPIC_MACHINE : TOPIC_CHANGE;
}

void audit_call(const struct call *call, const ProtobufCMessage *reply,
                const struct failure *failure)
{
    if (!is_on(call->broker)) {
        return;
    }
    const ProtobufCMessage *request = &call->request->base;
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(request->descriptor, call->request->verb_case);
    const char *verb = field != NULL ? field->name : "unknown";
    if ((field == NULL || only_looks(verb)) && (failure == NULL || !is_refusal(failure))) {
        return;
    }
    const char *tenant = call->tenant != NULL ? call->tenant->record.id : NULL;
    /* An error's message is left out: it may quote anything that the client or firmware said. */
    struct audit_draft draft;
    audit_draft_begin(&draft, "request");
    audit_draft_text(&draft, "tenant", tenant);
    audit_draft_text(&draft, "token_id", call->identity.token_id);
    audit_draft_text(&draft, "peer", call->identity.peer);
    audit_draft_text(&draft, "verb", verb);
    audit_draft_text(&draft, "outcome", failure != NULL ? failure->code : "ok");
    audit_draft_text(&draft, "limit", failure != NULL ? failure->limit : NULL);
    if (field != NULL) {
        audit_draft_message(&draft, "request", message_member(request, field->id), failure == NULL);
    }
    if (reply != NULL) {
        audit_draft_message(&draft, "reply", reply, false);
    }
    offer(call->broker, &draft, tenant, topic_of(verb, failure));
}

void audit_note(struct broker *broker, const struct audit_event *event)
{
    metrics_count_event(broker, event->event);
    if (!is_on(broker)) {
        return;
    }
    struct audit_draft draft;
    audit_draft_begin(&draft, event->event);
    audit_draft_text(&draft, "tenant", event->tenant);
    audit_draft_text(&draft, "peer", event->peer);
    audit_draft_text(&draft, "session", event->session);
    audit_draft_text(&draft, "detail", event->detail);
    if (event->tenant == NULL && event->peer == NULL) {
        audit_queue_add(&broker->audit->queue, &draft);
        plan_batch(broker->audit);
    } else {
        offer(broker, &draft, event->tenant, event->peer != NULL ? TOPIC_REFUSAL : TOPIC_CHANGE);
    }
}
