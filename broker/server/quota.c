#include "broker/server/quota.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "broker/server/broker.h"
#include "broker/server/host.h"
#include "broker/server/tenant.h"
#include "broker/server/workers/meter.h"

#define NS_PER_S ((uint64_t)MS_PER_S * NS_PER_MS)

/* No machine gets older than 200 days, or runs more than an instruction in a nanosecond. */
#define PROGRESS_MAX (NS_PER_S * 86400 * 200)

enum {
    /* Once the CPU time is used up, this much more is left for looking at sessions. As much again,
     * and some for each worker, is left for snapshots. */
    CPU_GRACE_DIVISOR = 20,
    CPU_GRACE_MIN_MS = 200,
    CPU_GRACE_PER_WORKER_MS = 10,
    /* A tenant with fewer descriptors of a kind may have some of the reserve. */
    FEW_DESCRIPTORS = 4,
};

struct unit {
    const char *name;
    uint64_t factor;
};

/* `units` descend to a factor of 1. */
static struct quota_text text_in_units(uint64_t value, const struct unit *units)
{
    while (units->factor > MAX(value, 1)) {
        units++;
    }
    struct quota_text text;
    snprintf(text.text, sizeof(text.text), "%.5g%s", (double)value / (double)units->factor,
             units->name);
    return text;
}

struct quota_text quota_size_text(uint64_t bytes)
{
    static const struct unit units[] = {
        {"TiB", 1ULL << 40},
        {"GiB", 1ULL << 30},
        {"MiB", 1ULL << 20},
        {"KiB", 1ULL << 10},
        {"B", 1},
    };
    return text_in_units(bytes, units);
}

static struct quota_text duration_text(uint64_t duration_ms)
{
    static const struct unit units[] = {
        {"d", 86400ULL * MS_PER_S},
        {"h", 3600ULL * MS_PER_S},
        {"m", 60ULL * MS_PER_S},
        {"s", MS_PER_S},
        {"ms", 1},
    };
    return text_in_units(duration_ms, units);
}

bool quota_refuse(struct failure *failure, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail_with_arguments(failure, WIRE_ERROR_LIMIT, format, arguments);
    va_end(arguments);
    failure->limit = key;
    return false;
}

bool quota_start(struct broker *broker, struct failure *failure)
{
    return meter_start(broker, failure);
}

void quota_stop(struct broker *broker)
{
    meter_stop(broker);
}

static bool admits_count(uint64_t wanted, uint64_t limit, const char *key, const char *remedy,
                         struct failure *failure)
{
    return wanted <= limit ||
           quota_refuse(failure, key, "the tenant has reached its limit %s = %" PRIu64 "; %s", key,
                        limit, remedy);
}

/* The bucket holds a second's worth. */
bool quota_admits_request(struct tenant *tenant, const Mcufarm__V1__Request *request,
                          struct failure *failure)
{
    uint64_t rate = tenant->limits.requests_per_second;
    if (rate == NO_LIMIT || request->verb_case == MCUFARM__V1__REQUEST__VERB_CANCEL ||
        request->verb_case == MCUFARM__V1__REQUEST__VERB_CLOSE_SESSION ||
        request->verb_case == MCUFARM__V1__REQUEST__VERB_REVOKE_TOKEN ||
        request->verb_case == MCUFARM__V1__REQUEST__VERB_AUTHENTICATE) {
        return true;
    }
    uint64_t now_ns = now_steady_ns();
    uint64_t full_ns = MAX(tenant->quota.bucket_full_ns, now_ns) + NS_PER_S / MAX(rate, 1);
    if (full_ns <= now_ns + NS_PER_S) {
        tenant->quota.bucket_full_ns = full_ns;
        return true;
    }
    uint64_t wait_ms = (full_ns - now_ns - NS_PER_S) / NS_PER_MS + 1;
    quota_refuse(failure, "requests_per_second",
                 "the tenant has reached its limit requests_per_second = %" PRIu64
                 "; try again in %s",
                 rate, duration_text(wait_ms).text);
    failure->retry_after_ms = wait_ms;
    return false;
}

bool quota_admits_connection(struct tenant *tenant, struct failure *failure)
{
    bool few = tenant->connection_count < FEW_DESCRIPTORS;
    return admits_count(tenant->connection_count + 1, tenant->limits.connections, "connections",
                        "close some, or send more requests on each", failure) &&
           (host_has_descriptor_for(few ? CLAIMANT_FIRST_CONNECTION : CLAIMANT_SMALL_TENANT) ||
            fail_with_errno(failure, "accept the connection"));
}

bool quota_admits_sessions(struct tenant *tenant, unsigned count, struct failure *failure)
{
    return admits_count((uint64_t)tenant->session_count + count, tenant->limits.sessions,
                        "sessions", "close some", failure);
}

bool quota_admits_image(struct tenant *tenant, struct failure *failure)
{
    return admits_count(tenant->images.count + 1, tenant->limits.images, "images", "delete some",
                        failure);
}

bool quota_admits_snapshot(struct tenant *tenant, struct failure *failure)
{
    return admits_count(tenant->snapshot_count + 1, tenant->limits.snapshots, "snapshots",
                        "delete some", failure);
}

bool quota_admits_stored(struct tenant *tenant, uint64_t bytes, struct failure *failure)
{
    return tenant->stored_bytes + bytes <= tenant->limits.stored_bytes ||
           quota_refuse(failure, "stored_bytes",
                        "the tenant stores %s, and %s more would pass its limit stored_bytes = %s; "
                        "delete images or snapshots, or close paused sessions",
                        quota_size_text(tenant->stored_bytes).text, quota_size_text(bytes).text,
                        quota_size_text(tenant->limits.stored_bytes).text);
}

bool quota_admits_descriptor(struct tenant *tenant, struct failure *failure)
{
    bool few = tenant->worker_count <= FEW_DESCRIPTORS &&
               tenant->images.count + tenant->snapshot_count <= FEW_DESCRIPTORS;
    return host_has_descriptor_for(few ? CLAIMANT_SMALL_TENANT : CLAIMANT_LARGE_TENANT) ||
           fail_with_errno(failure, "spare a descriptor");
}

static bool admits_bytes(const char *whose, uint64_t used_bytes, uint64_t more_bytes,
                         uint64_t limit_bytes, struct failure *failure)
{
    return used_bytes + more_bytes <= limit_bytes ||
           quota_refuse(failure, "memory",
                        "the %s needs %s, which is over its limit memory = %s; pause or close "
                        "sessions, or delete temporary snapshots",
                        whose, quota_size_text(used_bytes + more_bytes).text,
                        quota_size_text(limit_bytes).text);
}

static bool admits_tenant_memory(struct tenant *tenant, uint64_t bytes, struct failure *failure)
{
    return admits_bytes("tenant", meter_tenant_memory_bytes(tenant), bytes,
                        tenant->limits.memory_bytes, failure);
}

static bool admits_server_memory(struct broker *broker, uint64_t bytes, struct failure *failure)
{
    uint64_t limit_bytes = broker->config->server.memory_bytes;
    return limit_bytes == NO_LIMIT ||
           admits_bytes("server", meter_server_memory_bytes(broker), bytes, limit_bytes, failure);
}

bool quota_admits_memory(struct tenant *tenant, uint64_t bytes, struct failure *failure)
{
    struct broker *broker = tenant->broker;
    if (broker->meter == NULL) {
        return true;
    }
    return admits_tenant_memory(tenant, bytes, failure) &&
           admits_server_memory(broker, bytes, failure) &&
           quota_admits_descriptor(tenant, failure) &&
           (meter_claim_host_memory(broker, bytes) ||
            fail_as(failure, WIRE_ERROR_LIMIT,
                    "the server's host is nearly out of memory; pause or close sessions, or give "
                    "the server more"));
}

/* Periods follow each other without gaps, from the tenant's first use. */
uint64_t quota_period_cpu_ns(struct tenant *tenant)
{
    struct usage *usage = &tenant->usage;
    uint64_t now_ms = now_unix_ms();
    if (usage->period_start_unix_ms == 0 || now_ms < usage->period_start_unix_ms) {
        usage->period_start_unix_ms = now_ms; /* a clock that is set back gives nothing back */
    }
    uint64_t elapsed_ms = now_ms - usage->period_start_unix_ms;
    uint64_t period_ms = MAX(tenant->limits.cpu_period_ms, 1);
    if (elapsed_ms >= period_ms) {
        usage->period_start_unix_ms = now_ms - elapsed_ms % period_ms;
        usage->period_start_cpu_ns = usage->cpu_ns;
        tenant->quota.out_of_cpu = false;
    }
    return usage->cpu_ns - MIN(usage->cpu_ns, usage->period_start_cpu_ns);
}

/* Totals are stored as signed numbers. */
static void add_up(uint64_t *total, uint64_t more)
{
    *total = MIN(*total + more, INT64_MAX);
}

void quota_charge_cpu(struct tenant *tenant, uint64_t cpu_ns)
{
    quota_period_cpu_ns(tenant);
    add_up(&tenant->usage.cpu_ns, cpu_ns);
    share_charge(&tenant->share, cpu_ns, tenant->limits.weight);
}

static uint64_t plausible_gain(uint64_t before, uint64_t after)
{
    return after > before && after <= PROGRESS_MAX ? after - before : 0;
}

void quota_charge_progress(struct tenant *tenant, const Mcufarm__Worker__Status *before,
                           const Mcufarm__Worker__Status *after)
{
    add_up(&tenant->usage.virtual_ns, plausible_gain(before->time_ns, after->time_ns));
    add_up(&tenant->usage.instructions, plausible_gain(before->instructions, after->instructions));
}

void quota_charge_effort(struct tenant *tenant, const Mcufarm__Worker__Effort *effort)
{
    if (effort != NULL) {
        add_up(&tenant->usage.virtual_ns, plausible_gain(0, effort->virtual_ns));
        add_up(&tenant->usage.instructions, plausible_gain(0, effort->instructions));
    }
}

/* The grace counts from when the lack is noticed, as the limit may just have been lowered. */
static bool admits_cpu(struct tenant *tenant, uint64_t grace_ms, struct failure *failure)
{
    const struct tenant_limits *limits = &tenant->limits;
    struct quota *quota = &tenant->quota;
    if (limits->cpu_ms == NO_LIMIT || quota_period_cpu_ns(tenant) / NS_PER_MS < limits->cpu_ms) {
        quota->out_of_cpu = false;
        return true;
    }
    if (!quota->out_of_cpu) {
        quota->out_of_cpu = true;
        quota->out_of_cpu_at_ns = tenant->usage.cpu_ns;
    }
    if ((tenant->usage.cpu_ns - quota->out_of_cpu_at_ns) / NS_PER_MS < grace_ms) {
        return true;
    }
    uint64_t end_ms = tenant->usage.period_start_unix_ms + limits->cpu_period_ms;
    uint64_t now_ms = now_unix_ms();
    uint64_t wait_ms = end_ms > now_ms ? end_ms - now_ms : 1;
    quota_refuse(failure, "cpu_seconds",
                 "the tenant has used up its limit cpu_seconds = %.10g for this period of %s; try "
                 "again in %s",
                 (double)limits->cpu_ms / MS_PER_S, duration_text(limits->cpu_period_ms).text,
                 duration_text(wait_ms).text);
    failure->retry_after_ms = wait_ms;
    return false;
}

bool quota_admits_worker(struct tenant *tenant, struct failure *failure)
{
    struct broker *broker = tenant->broker;
    if (broker->meter == NULL) {
        return true; /* it is the trial of the confinement */
    }
    uint64_t server_limit = broker->config->server.awake_sessions;
    return admits_count(tenant->worker_count + 1, tenant->limits.awake_sessions, "awake_sessions",
                        "pause or close some", failure) &&
           (meter_worker_count(broker) < server_limit ||
            quota_refuse(failure, "awake_sessions",
                         "the server has reached its limit awake_sessions = %" PRIu64
                         "; pause or close some, or try again later",
                         server_limit)) &&
           admits_cpu(tenant, 0, failure) &&
           quota_admits_memory(tenant, METER_NEW_WORKER_BYTES, failure);
}

bool quota_admits_command(struct tenant *tenant, const Mcufarm__Worker__Command *command,
                          struct failure *failure)
{
    uint64_t grace_ms = MAX(tenant->limits.cpu_ms / CPU_GRACE_DIVISOR, CPU_GRACE_MIN_MS);
    switch (command->kind_case) {
    case MCUFARM__WORKER__COMMAND__KIND_QUANTUM: /* the run or the crew of these has asked */
    case MCUFARM__WORKER__COMMAND__KIND_BATCH:
    case MCUFARM__WORKER__COMMAND__KIND_SEARCH:
    case MCUFARM__WORKER__COMMAND__KIND_TRY_INPUT:
    case MCUFARM__WORKER__COMMAND__KIND_SAVE: /* it follows a `measure` */
        return true;
    case MCUFARM__WORKER__COMMAND__KIND_MEASURE:
        grace_ms = 2 * grace_ms + (uint64_t)tenant->worker_count * CPU_GRACE_PER_WORKER_MS;
        return command->whole_session || admits_cpu(tenant, grace_ms, failure);
    default:
        return admits_cpu(tenant, grace_ms, failure);
    }
}

static bool admits_running(struct tenant *tenant, struct failure *failure)
{
    return admits_cpu(tenant, 0, failure) && admits_tenant_memory(tenant, 0, failure) &&
           (!meter_blames_for_server_memory(tenant) ||
            admits_server_memory(tenant->broker, 0, failure));
}

bool quota_admits_run(struct tenant *tenant, struct failure *failure)
{
    return admits_count(tenant->run_count + 1, tenant->limits.running_sessions, "running_sessions",
                        "wait for a run to end, or cancel one", failure) &&
           admits_running(tenant, failure);
}

bool quota_admits_quantum(struct tenant *tenant, uint64_t began_ns, uint64_t output_bytes,
                          struct failure *failure)
{
    const struct tenant_limits *limits = &tenant->limits;
    if (output_bytes > limits->run_output_bytes) {
        return quota_refuse(failure, "run_output",
                            "the run passed the limit run_output = %s, and its console is cut "
                            "there; go on in shorter runs",
                            quota_size_text(limits->run_output_bytes).text);
    }
    if ((now_steady_ns() - began_ns) / NS_PER_MS >= limits->run_wall_time_ms) {
        return quota_refuse(failure, "run_wall_time",
                            "the run reached the limit run_wall_time = %s; run again to go on",
                            duration_text(limits->run_wall_time_ms).text);
    }
    return admits_running(tenant, failure);
}
