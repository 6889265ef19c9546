/* Who runs next. A run needs a grant for each quantum, and there are as many grants as cores. The
 * next goes to the waiting tenant that holds the fewest. Within a tenant, new runs take turns with
 * old ones, so that a short run does not wait behind many long ones. */
#pragma once

#include "broker/server/base.h"

struct event_base;

enum ticket_state {
    TICKET_IDLE,
    TICKET_WAITING,
    TICKET_GRANTED,
    TICKET_OVERDUE, /* granted so long ago that its core has gone to another */
};

/* A run's place with the scheduler. */
struct ticket {
    TAILQ_ENTRY(ticket) link;
    struct share *share;
    enum ticket_state state;
    bool is_new;
    struct event *lease;
    void (*granted)(void *owner);
    void *owner;
};

/* A tenant's place with the scheduler. */
struct share {
    TAILQ_ENTRY(share) link;
    struct scheduler *scheduler;
    TAILQ_HEAD(tickets, ticket) new_tickets, old_tickets;
    bool new_went_last;
    unsigned grants;
};

struct scheduler {
    TAILQ_HEAD(, share) waiting; /* those that have a waiting ticket, the last served last */
    unsigned free_cores;
    bool granting;
    bool stopped;
};

void scheduler_init(struct scheduler *scheduler, unsigned cores);
void scheduler_stop(struct scheduler *scheduler);
void share_init(struct share *share, struct scheduler *scheduler);

/* Returns false if there is no memory. */
bool ticket_init(struct ticket *ticket, struct share *share, struct event_base *events,
                 void (*granted)(void *owner), void *owner);

/* These give up the ticket's grant or place. Any ticket's `granted` may be called from them. */
void ticket_request(struct ticket *ticket); /* and ask for the next grant */
void ticket_withdraw(struct ticket *ticket);
void ticket_destroy(struct ticket *ticket);

bool ticket_is_granted(const struct ticket *ticket);
