#include "broker/server/operating/usage.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/broker.h"
#include "broker/server/sessions/session.h"
#include "broker/server/store/store.h"
#include "broker/server/tenant.h"
#include "broker/server/workers/meter.h"
#include "proto/records.pb-c.h"

#define RECORD_ID "totals"

enum {
    /* Stored bytes accrue for ever, which is no reason to write every idle tenant each time. */
    IDLE_INTERVALS = 12,
};

struct billing {
    struct event *timer;
    uint64_t intervals;
};

void usage_accrue(struct tenant *tenant)
{
    struct usage *usage = &tenant->usage;
    uint64_t now_ms = now_steady_ns() / NS_PER_MS;
    uint64_t passed_ms = usage->accrued_ms != 0 ? now_ms - usage->accrued_ms : 0;
    usage->accrued_ms = now_ms;
    usage->awake_session_ms += passed_ms * tenant->worker_count;
    usage->stored_byte_seconds += (double)tenant->stored_bytes * (double)passed_ms / MS_PER_S;
    if (usage->since_unix_ms == 0) {
        usage->since_unix_ms = now_unix_ms();
    }
}

/* The members have the same names in struct usage and in both messages. */
#define COPY_TOTALS(to, from)                                    \
    do {                                                         \
        (to)->since_unix_ms = (from)->since_unix_ms;             \
        (to)->cpu_ns = (from)->cpu_ns;                           \
        (to)->virtual_ns = (from)->virtual_ns;                   \
        (to)->instructions = (from)->instructions;               \
        (to)->runs = (from)->runs;                               \
        (to)->sessions_created = (from)->sessions_created;       \
        (to)->awake_session_ms = (from)->awake_session_ms;       \
        (to)->stored_byte_seconds = (from)->stored_byte_seconds; \
        (to)->requests = (from)->requests;                       \
        (to)->received_bytes = (from)->received_bytes;           \
        (to)->sent_bytes = (from)->sent_bytes;                   \
    } while (0)

void usage_describe_totals(struct tenant *tenant, Mcufarm__V1__UsageTotals *totals)
{
    usage_accrue(tenant);
    mcufarm__v1__usage_totals__init(totals);
    COPY_TOTALS(totals, &tenant->usage);
}

void usage_describe_now(struct tenant *tenant, Mcufarm__V1__UsageNow *now)
{
    if (tenant->usage.has_stock) {
        *now = tenant->usage.stock;
        return;
    }
    mcufarm__v1__usage_now__init(now);
    for (struct session *session = registry_first(&tenant->sessions); session != NULL;
         session = registry_next(&session->record)) {
        const char *state = session_state_name(session);
        now->running_sessions += strcmp(state, "running") == 0;
        now->paused_sessions += strcmp(state, "paused") == 0;
        now->lost_sessions += strcmp(state, "lost") == 0;
    }
    now->sessions = tenant->sessions.count + tenant->crew_count;
    now->running_sessions += tenant->crew_count;
    now->awake_sessions = now->sessions - now->paused_sessions - now->lost_sessions;
    now->images = tenant->images.count;
    now->snapshots = tenant->snapshots.count;
    now->connections = tenant->connection_count;
    now->stored_bytes = tenant->stored_bytes;
    now->memory_bytes = meter_tenant_memory_bytes(tenant);
}

/* As every term only grows, the sum changes whenever one does. */
static uint64_t activity_of(const struct usage *usage)
{
    return usage->cpu_ns + usage->virtual_ns + usage->instructions + usage->runs +
           usage->sessions_created + usage->awake_session_ms + usage->requests +
           usage->received_bytes + usage->sent_bytes;
}

static void on_written(void *context, const struct failure *failure)
{
    struct tenant *tenant = context;
    tenant->usage.writing = false;
    if (failure == NULL) {
        return;
    }
    /* The verb health tells of it until a later round succeeds. After the last there is none. */
    tenant->usage.written_activity = 0;
    if (tenant->broker->billing == NULL) {
        log_line("the latest usage of %s is lost: %s", tenant->record.id, failure->message);
    }
}

static void write_totals(struct tenant *tenant, enum durability durability)
{
    struct usage *usage = &tenant->usage;
    Mcufarm__Records__Usage record = MCUFARM__RECORDS__USAGE__INIT;
    COPY_TOTALS(&record, usage);
    record.period_start_unix_ms = usage->period_start_unix_ms;
    record.period_start_cpu_ns = usage->period_start_cpu_ns;
    usage->written_activity = activity_of(usage);
    usage->writing = true;
    usage->unsynced = durability != SURVIVES_POWER_LOSS;

    struct failure failure;
    struct change *change = change_create(tenant->broker->store, tenant->record.id);
    change_put(change, RECORD_USAGE, RECORD_ID, &record.base, NULL, 0);
    if (!change_commit(change, durability, on_written, tenant, &failure)) {
        on_written(tenant, &failure);
    }
}

/* A thorough round also takes those that are idle, and waits for the disk. */
static void write_round(struct broker *broker, bool thorough)
{
    for (struct tenant *tenant = registry_first(&broker->tenants); tenant != NULL;
         tenant = registry_next(&tenant->record)) {
        usage_accrue(tenant);
        const struct usage *usage = &tenant->usage;
        bool active = activity_of(usage) != usage->written_activity;
        bool due = active || (thorough && (usage->unsynced || tenant->stored_bytes > 0));
        if (due && (!usage->writing || broker->billing == NULL)) {
            write_totals(tenant, thorough ? SURVIVES_POWER_LOSS : SURVIVES_KILL);
        }
    }
}

static bool start_interval(struct broker *broker)
{
    struct timeval interval = duration_of_ms(broker->config->server.usage_interval_ms);
    return event_add(broker->billing->timer, &interval) == 0;
}

static void on_interval(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct broker *broker = context;
    write_round(broker, ++broker->billing->intervals % IDLE_INTERVALS == 0);
    start_interval(broker);
}

static bool restore_totals(void *context, const struct stored_record *stored,
                           struct failure *failure)
{
    struct tenant *tenant = tenant_get(context, stored->tenant, failure);
    if (tenant == NULL) {
        return false;
    }
    const Mcufarm__Records__Usage *record = (const Mcufarm__Records__Usage *)stored->body;
    struct usage *usage = &tenant->usage;
    COPY_TOTALS(usage, record);
    usage->period_start_unix_ms = record->period_start_unix_ms;
    usage->period_start_cpu_ns = record->period_start_cpu_ns;
    usage->written_activity = activity_of(usage);
    return true;
}

bool usage_start(struct broker *broker, struct failure *failure)
{
    if (broker->store == NULL) {
        return true;
    }
    if (!store_read(broker->store, RECORD_USAGE, &mcufarm__records__usage__descriptor,
                    restore_totals, broker, failure)) {
        return false;
    }
    broker->billing = calloc(1, sizeof(*broker->billing));
    if (broker->billing != NULL) {
        broker->billing->timer = evtimer_new(broker->events, on_interval, broker);
    }
    return (broker->billing != NULL && broker->billing->timer != NULL && start_interval(broker)) ||
           fail_with_errno(failure, "keep the usage");
}

void usage_stop(struct broker *broker)
{
    if (broker->billing == NULL) {
        return;
    }
    release_event(&broker->billing->timer);
    free(broker->billing);
    broker->billing = NULL;
    write_round(broker, true);
}
