/* The broker's end of a worker. It has one command at a time, and each reply is bounded in size
 * and time. A worker that breaks a rule is ended, and nothing else is harmed. Its start and its
 * commands wait for their turn with the scheduler, and their time counts from then. */
#pragma once

#include "broker/server/base.h"
#include "proto/wire/frame.h"
#include "proto/worker.pb-c.h"

struct worker_template;
struct worker;

/* These are called from the event loop, never from inside a function below. */
struct worker_ops {
    void (*ready)(void *owner);
    /* The reply is a refusal, or is of the expected kind and has a status. Its strings are UTF-8.
     */
    void (*replied)(void *owner, Mcufarm__Worker__Reply *reply);
    /* The process is gone. The owner still has to call worker_end. */
    void (*lost)(void *owner, const struct failure *failure);
};

/* It may be refused by the tenant's limits, as may worker_send. */
struct worker *worker_start(struct worker_template *tmpl, const struct worker_ops *ops, void *owner,
                            struct failure *failure);

/* Kills the process, and frees the worker. */
void worker_end(struct worker *worker);

/* For a worker that is ready and has no command. `fds` may be NULL, and is not needed afterwards.
 * After success comes `replied` or `lost`; after failure the worker is as it was. */
bool worker_send(struct worker *worker, const Mcufarm__Worker__Command *command,
                 const struct wire_fds *fds, struct failure *failure);

/* For a run: gives up the core that it may have, and asks for one for the next quantum. `granted`
 * is called from the event loop. Until the quantum is sent, other commands may use the core. */
void worker_ask_for_core(struct worker *worker, bool first_quantum, void (*granted)(void *run),
                         void *run);
bool worker_has_core(const struct worker *worker);
void worker_yield_core(struct worker *worker);

/* What it counts as against its tenant's memory. */
uint64_t worker_memory_bytes(const struct worker *worker);

/* During `replied`: the most memory that the reply can hold. */
size_t worker_reply_bytes(const struct worker *worker);

/* For a reply that makes no sense. `lost` follows, with `offence`: "sent half a snapshot". */
void worker_condemn(struct worker *worker, const char *offence);
