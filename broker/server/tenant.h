/* A tenant owns sessions, images and snapshots, and sees no others. */
#pragma once

#include "broker/server/registry.h"
#include "broker/server/scheduler.h"
#include "broker/server/template.h"

struct tenant {
    struct broker *broker;
    struct worker_template tmpl;
    struct share share;
    struct registry sessions;
    struct registry images;
    struct registry snapshots;
    unsigned session_count; /* including those that are still being made */
    uint64_t stored_bytes;
};

/* Returns NULL if there is no memory. */
struct tenant *tenant_create(struct broker *broker);

/* Their unanswered calls get `failure`. */
void tenant_close_sessions(struct tenant *tenant, const struct failure *failure);

/* For a tenant without sessions or calls. */
void tenant_destroy(struct tenant *tenant);
