/* Counts requests and events. No label's value comes from a client, so the series are bounded. */
#include "broker/server/operating/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/broker.h"
#include "broker/server/call.h"
#include "broker/server/operating/exposition.h"
#include "broker/server/tenant.h"

#define DURATION_FAMILY METRIC_PREFIX "request_duration_seconds"

enum {
    NAMES_MAX = 48
};

static const double bucket_ends_s[] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                       0.05,   0.1,     0.25,   1,     2.5,    10,    60};

/* Gives numbers to literals, as they turn up. The last number is for all that find no room. */
struct names {
    const char *list[NAMES_MAX];
    size_t count;
};

struct verb_figures {
    uint64_t outcomes[NAMES_MAX];
    uint64_t buckets[COUNT_OF(bucket_ends_s) + 1];
    uint64_t count;
    double sum_s;
};

struct tenant_refusals {
    struct record record;
    uint64_t by_limit[NAMES_MAX];
};

struct metrics {
    uint64_t started_unix_ms;
    struct names outcomes;
    struct names limits;
    struct names events;
    uint64_t event_counts[NAMES_MAX];
    uint64_t attempts_succeeded;
    uint64_t attempts_failed;
    struct registry refusals;
    struct verb_figures verbs[]; /* by the fields of Request, and one more for unknown verbs */
};

static const ProtobufCMessageDescriptor *const request_type = &mcufarm__v1__request__descriptor;

static size_t number_of(struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->list[i], name) == 0) {
            return i;
        }
    }
    if (names->count < NAMES_MAX) {
        names->list[names->count] = names->count < NAMES_MAX - 1 ? name : "other";
        names->count++;
    }
    return names->count - 1;
}

bool metrics_start(struct broker *broker, struct failure *failure)
{
    struct metrics *metrics =
        calloc(1, sizeof(*metrics) + (request_type->n_fields + 1) * sizeof(metrics->verbs[0]));
    if (metrics == NULL) {
        return fail_with_errno(failure, "keep its metrics");
    }
    metrics->started_unix_ms = now_unix_ms();
    registry_init(&metrics->refusals);
    broker->metrics = metrics;
    return true;
}

void metrics_stop(struct broker *broker)
{
    if (broker->metrics != NULL) {
        registry_free_records(&broker->metrics->refusals);
        free(broker->metrics);
        broker->metrics = NULL;
    }
}

static void count_refusal(struct metrics *metrics, const struct tenant *tenant, const char *limit)
{
    const char *name = tenant != NULL ? tenant->record.id : OTHER_TENANTS;
    if (metrics->refusals.count >= METRICS_MAX_TENANTS &&
        registry_find(&metrics->refusals, name) == NULL) {
        name = OTHER_TENANTS;
    }
    struct tenant_refusals *refusals =
        registry_find_or_add(&metrics->refusals, name, sizeof(*refusals));
    if (refusals != NULL) {
        refusals->by_limit[number_of(&metrics->limits, limit != NULL ? limit : "built-in")]++;
    }
}

void metrics_count_call(const struct call *call, const struct failure *failure)
{
    struct metrics *metrics = call->broker->metrics;
    if (metrics == NULL) {
        return;
    }
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(request_type, call->request->verb_case);
    struct verb_figures *verb =
        &metrics->verbs[field != NULL ? (size_t)(field - request_type->fields)
                                      : request_type->n_fields];
    verb->outcomes[number_of(&metrics->outcomes, failure != NULL ? failure->code : "ok")]++;

    double taken_s = (double)(now_steady_ns() - call->started_ns) / NS_PER_MS / MS_PER_S;
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_ends_s) && taken_s > bucket_ends_s[bucket]) {
        bucket++;
    }
    verb->buckets[bucket]++;
    verb->count++;
    verb->sum_s += taken_s;

    if (failure != NULL && strcmp(failure->code, WIRE_ERROR_LIMIT) == 0) {
        count_refusal(metrics, call->tenant, failure->limit);
    }
}

void metrics_count_event(struct broker *broker, const char *event)
{
    if (broker->metrics != NULL) {
        broker->metrics->event_counts[number_of(&broker->metrics->events, event)]++;
    }
}

void metrics_count_attempts(struct broker *broker, uint64_t count, uint64_t failures)
{
    if (broker->metrics != NULL) {
        broker->metrics->attempts_succeeded += count - failures;
        broker->metrics->attempts_failed += failures;
    }
}

static const char *verb_name(size_t index)
{
    return index < request_type->n_fields ? request_type->fields[index].name : "unknown";
}

/* Writes the counts that are not 0. `start` is all of a sample up to the last label's value. */
static void write_counts(FILE *out, const char *start, const struct names *names,
                         const uint64_t *counts)
{
    for (size_t i = 0; i < names->count; i++) {
        if (counts[i] > 0) {
            fprintf(out, METRIC_PREFIX "%s\"%s\"} %" PRIu64 "\n", start, names->list[i], counts[i]);
        }
    }
}

static void write_counters(FILE *out, const struct metrics *metrics)
{
    char start[2 * ID_BYTES];
    exposition_begin(out, METRIC_PREFIX "requests_total", "Requests that have ended.");
    for (size_t i = 0; i <= request_type->n_fields; i++) {
        snprintf(start, sizeof(start), "requests_total{verb=\"%s\",outcome=", verb_name(i));
        write_counts(out, start, &metrics->outcomes, metrics->verbs[i].outcomes);
    }
    exposition_begin(out, METRIC_PREFIX "tenant_refusals_total", "Requests that a limit refused.");
    for (const struct tenant_refusals *refusals = registry_first(&metrics->refusals);
         refusals != NULL; refusals = registry_next(&refusals->record)) {
        snprintf(start, sizeof(start),
                 "tenant_refusals_total{tenant=\"%s\",limit=", refusals->record.id);
        write_counts(out, start, &metrics->limits, refusals->by_limit);
    }
    exposition_begin(out, METRIC_PREFIX "events_total", "What happened outside requests.");
    write_counts(out, "events_total{event=", &metrics->events, metrics->event_counts);
    exposition_begin(out, METRIC_PREFIX "attempts_total", "Attempts that clients were told of.");
    fprintf(out,
            METRIC_PREFIX "attempts_total{outcome=\"success\"} %" PRIu64 "\n" METRIC_PREFIX
                          "attempts_total{outcome=\"failure\"} %" PRIu64 "\n",
            metrics->attempts_succeeded, metrics->attempts_failed);
}

static void write_histogram(FILE *out, const char *name, const struct verb_figures *verb)
{
    uint64_t so_far = 0;
    for (size_t i = 0; i < COUNT_OF(bucket_ends_s); i++) {
        so_far += verb->buckets[i];
        fprintf(out, DURATION_FAMILY "_bucket{verb=\"%s\",le=\"%g\"} %" PRIu64 "\n", name,
                bucket_ends_s[i], so_far);
    }
    fprintf(out, DURATION_FAMILY "_bucket{verb=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", name,
            verb->count);
    fprintf(out, DURATION_FAMILY "_sum{verb=\"%s\"} %.9f\n", name, verb->sum_s);
    fprintf(out, DURATION_FAMILY "_count{verb=\"%s\"} %" PRIu64 "\n", name, verb->count);
}

static void write_histograms(FILE *out, const struct metrics *metrics)
{
    fputs("# HELP " DURATION_FAMILY " From a request's arrival to its reply.\n"
          "# TYPE " DURATION_FAMILY " histogram\n",
          out);
    for (size_t i = 0; i <= request_type->n_fields; i++) {
        if (metrics->verbs[i].count > 0) {
            write_histogram(out, verb_name(i), &metrics->verbs[i]);
        }
    }
}

char *metrics_render(struct broker *broker)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out == NULL) {
        return NULL;
    }
    exposition_write_server(out, broker);
    exposition_single(out, "process_start_time_seconds", "When the server started.",
                      (double)broker->metrics->started_unix_ms / MS_PER_S);
    write_counters(out, broker->metrics);
    write_histograms(out, broker->metrics);
    bool whole = exposition_write_tenants(out, broker) && !ferror(out);
    if (fclose(out) != 0 || !whole) {
        free(text);
        return NULL;
    }
    return text;
}
