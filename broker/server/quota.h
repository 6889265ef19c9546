/* Holds a tenant to its limits. Each check says whether one more may be had, and its refusal names
 * the limit. It reserves nothing: the tenant's counts are kept by whoever makes the things. */
#pragma once

#include "broker/server/base.h"
#include "proto/worker.pb-c.h"

struct broker;
struct tenant;

struct quota {
    uint64_t worker_memory_bytes;
    uint64_t overshoot_bytes; /* how far its workers have grown beyond its limit */
    bool out_of_cpu;
    uint64_t out_of_cpu_at_ns; /* its total when that was noticed */
    uint64_t bucket_full_ns;   /* when its allowance of requests will be whole, by now_steady_ns */
};

bool quota_start(struct broker *broker, struct failure *failure);
/* Once no tenant has a worker. It also takes a broker that quota_start failed for, or never saw. */
void quota_stop(struct broker *broker);

/* Counts the request too. Those that end work are always admitted. */
bool quota_admits_request(struct tenant *tenant, const Mcufarm__V1__Request *request,
                          struct failure *failure);
bool quota_admits_connection(struct tenant *tenant, struct failure *failure);
bool quota_admits_sessions(struct tenant *tenant, unsigned count, struct failure *failure);
bool quota_admits_image(struct tenant *tenant, struct failure *failure);
bool quota_admits_snapshot(struct tenant *tenant, struct failure *failure);
bool quota_admits_stored(struct tenant *tenant, uint64_t bytes, struct failure *failure);
/* For a new memfd of this size, and so also for its descriptor. */
bool quota_admits_memory(struct tenant *tenant, uint64_t bytes, struct failure *failure);
bool quota_admits_descriptor(struct tenant *tenant, struct failure *failure);
bool quota_admits_worker(struct tenant *tenant, struct failure *failure);
bool quota_admits_command(struct tenant *tenant, const Mcufarm__Worker__Command *command,
                          struct failure *failure);
bool quota_admits_run(struct tenant *tenant, struct failure *failure);

/* Whether a run may go on, which began at `began_ns` by now_steady_ns, and has put out so much. */
bool quota_admits_quantum(struct tenant *tenant, uint64_t began_ns, uint64_t output_bytes,
                          struct failure *failure);

void quota_charge_cpu(struct tenant *tenant, uint64_t cpu_ns);
/* For a quantum, by what the worker reported before and after it. */
void quota_charge_progress(struct tenant *tenant, const Mcufarm__Worker__Status *before,
                           const Mcufarm__Worker__Status *after);
/* For one that rewinds, and so tells what it has simulated. Takes NULL too. */
void quota_charge_effort(struct tenant *tenant, const Mcufarm__Worker__Effort *effort);

/* The CPU time used in the present period, which it brings up to date. */
uint64_t quota_period_cpu_ns(struct tenant *tenant);

/* Refuses by the limit with this key, and returns false. `format` says what there is, and the
 * remedy. */
bool quota_refuse(struct failure *failure, const char *key, const char *format, ...) PRINTF_LIKE(3);

struct quota_text {
    char text[32];
};

/* As the configuration file has it: "1.5MiB". */
struct quota_text quota_size_text(uint64_t bytes);
