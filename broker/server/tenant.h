/* A tenant owns sessions, images and snapshots, and sees no others. It comes into being when it is
 * first named, and lasts as long as the broker. */
#pragma once

#include "broker/server/access/access.h"
#include "broker/server/config.h"
#include "broker/server/connections/party.h"
#include "broker/server/holdings/leftovers.h"
#include "broker/server/jobs.h"
#include "broker/server/operating/usage.h"
#include "broker/server/quota.h"
#include "broker/server/registry.h"
#include "broker/server/workers/scheduler.h"
#include "broker/server/workers/template.h"

struct tenant {
    struct record record; /* its id is the tenant's name */
    struct broker *broker;
    struct tenant_limits limits;
    struct quota quota;
    struct usage usage;
    struct tenant_access access;
    struct worker_template tmpl;
    struct share share;
    struct party party;
    struct job_line job_line;
    struct registry sessions;
    struct registry images;
    struct registry unlisted_images;
    struct registry snapshots;
    struct leftovers leftovers;

    unsigned session_count;  /* including those that are still being made */
    unsigned worker_count;   /* likewise */
    unsigned run_count;      /* in progress */
    unsigned crew_count;     /* members of crews, each of which is among those three too */
    unsigned snapshot_count; /* including those that are still being stored */
    unsigned connection_count;
    uint64_t stored_bytes;      /* of images, snapshots and paused sessions, uncompressed */
    uint64_t blob_memory_bytes; /* of those that have to be in memory now */
};

bool tenant_check_name(const char *name, struct failure *failure);

/* Returns NULL if there is none yet. */
struct tenant *tenant_find(const struct broker *broker, const char *name);

/* Finds it, or checks the name and makes it. */
struct tenant *tenant_get(struct broker *broker, const char *name, struct failure *failure);

/* Takes its limits from the broker's configuration. */
void tenant_configure(struct tenant *tenant);

/* For the broker's end. Their unanswered calls get `failure`. */
void tenant_free_sessions(struct tenant *tenant, const struct failure *failure);

/* For a tenant without sessions or calls, of a broker that has no store. */
void tenant_free_files(struct tenant *tenant);

/* For a tenant without sessions or calls, once the store is closed. */
void tenant_destroy(struct tenant *tenant);
