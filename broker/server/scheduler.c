#include "broker/server/scheduler.h"

#include <event2/event.h>

#include "broker/server/limits.h"

void scheduler_init(struct scheduler *scheduler, unsigned cores)
{
    *scheduler = (struct scheduler){.free_cores = cores};
    TAILQ_INIT(&scheduler->waiting);
}

void scheduler_stop(struct scheduler *scheduler)
{
    scheduler->stopped = true;
}

void share_init(struct share *share, struct scheduler *scheduler)
{
    *share = (struct share){.scheduler = scheduler};
    TAILQ_INIT(&share->new_tickets);
    TAILQ_INIT(&share->old_tickets);
}

static bool is_waiting(const struct share *share)
{
    return !TAILQ_EMPTY(&share->new_tickets) || !TAILQ_EMPTY(&share->old_tickets);
}

static struct tickets *line_of(const struct ticket *ticket)
{
    return ticket->is_new ? &ticket->share->new_tickets : &ticket->share->old_tickets;
}

static void give_up(struct ticket *ticket)
{
    struct share *share = ticket->share;
    if (ticket->state == TICKET_WAITING) {
        TAILQ_REMOVE(line_of(ticket), ticket, link);
        if (!is_waiting(share)) {
            TAILQ_REMOVE(&share->scheduler->waiting, share, link);
        }
    } else if (ticket->state == TICKET_GRANTED) {
        event_del(ticket->lease);
        share->grants--;
        share->scheduler->free_cores++;
    }
    ticket->state = TICKET_IDLE;
}

static struct share *neediest_share(struct scheduler *scheduler)
{
    struct share *neediest = TAILQ_FIRST(&scheduler->waiting);
    for (struct share *share = neediest; share != NULL; share = TAILQ_NEXT(share, link)) {
        if (share->grants < neediest->grants) {
            neediest = share;
        }
    }
    return neediest;
}

static void grant(struct share *share)
{
    struct scheduler *scheduler = share->scheduler;
    bool take_new = !TAILQ_EMPTY(&share->new_tickets) &&
                    (!share->new_went_last || TAILQ_EMPTY(&share->old_tickets));
    struct ticket *ticket = TAILQ_FIRST(take_new ? &share->new_tickets : &share->old_tickets);
    give_up(ticket);
    if (is_waiting(share)) {
        TAILQ_REMOVE(&scheduler->waiting, share, link);
        TAILQ_INSERT_TAIL(&scheduler->waiting, share, link);
    }
    share->new_went_last = take_new;
    share->grants++;
    scheduler->free_cores--;

    ticket->state = TICKET_GRANTED;
    ticket->is_new = false;
    struct timeval lease = duration_of_ms(QUANTUM_LEASE_MS);
    event_add(ticket->lease, &lease);
    ticket->granted(ticket->owner);
}

static void grant_free_cores(struct scheduler *scheduler)
{
    if (scheduler->granting || scheduler->stopped) {
        return;
    }
    scheduler->granting = true;
    while (scheduler->free_cores > 0 && !TAILQ_EMPTY(&scheduler->waiting)) {
        grant(neediest_share(scheduler));
    }
    scheduler->granting = false;
}

/* A worker that hangs is ended only after a long time, and must not keep a core until then. */
static void on_lease_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct ticket *ticket = context;
    give_up(ticket);
    ticket->state = TICKET_OVERDUE;
    grant_free_cores(ticket->share->scheduler);
}

bool ticket_init(struct ticket *ticket, struct share *share, struct event_base *events,
                 void (*granted)(void *owner), void *owner)
{
    *ticket = (struct ticket){
        .share = share,
        .is_new = true,
        .lease = evtimer_new(events, on_lease_over, ticket),
        .granted = granted,
        .owner = owner,
    };
    return ticket->lease != NULL;
}

void ticket_request(struct ticket *ticket)
{
    struct share *share = ticket->share;
    give_up(ticket);
    if (!is_waiting(share)) {
        TAILQ_INSERT_TAIL(&share->scheduler->waiting, share, link);
    }
    TAILQ_INSERT_TAIL(line_of(ticket), ticket, link);
    ticket->state = TICKET_WAITING;
    grant_free_cores(share->scheduler);
}

void ticket_withdraw(struct ticket *ticket)
{
    give_up(ticket);
    grant_free_cores(ticket->share->scheduler);
}

void ticket_destroy(struct ticket *ticket)
{
    ticket_withdraw(ticket);
    release_event(&ticket->lease);
}

bool ticket_is_granted(const struct ticket *ticket)
{
    return ticket->state == TICKET_GRANTED || ticket->state == TICKET_OVERDUE;
}
