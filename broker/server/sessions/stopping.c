#include "broker/server/sessions/stopping.h"

#include <event2/event.h>

#include "broker/server/broker.h"
#include "broker/server/connections/connection.h"
#include "broker/server/jobs.h"
#include "broker/server/many/crew.h"
#include "broker/server/plural.h"
#include "broker/server/sessions/following.h"
#include "broker/server/sessions/pausing.h"
#include "broker/server/sessions/run.h"
#include "broker/server/sessions/session.h"
#include "broker/server/tenant.h"

/* `visit` closes no session. Returns for how many it said true. */
static unsigned for_each_session(struct broker *broker, bool (*visit)(struct session *session))
{
    unsigned count = 0;
    for (struct tenant *tenant = registry_first(&broker->tenants); tenant != NULL;
         tenant = registry_next(&tenant->record)) {
        for (struct session *session = registry_first(&tenant->sessions); session != NULL;
             session = registry_next(&session->record)) {
            count += visit(session);
        }
    }
    return count;
}

/* Runs that are still waiting are refused as their turn comes. */
static bool cancel_run(struct session *session)
{
    return session->queue.run != NULL && call_cancel(session->queue.run->call);
}

/* A run's last output reaches its followers first. */
static bool dismiss_followers(struct session *session)
{
    if (session->queue.run == NULL) {
        struct failure failure;
        fail_as(&failure, WIRE_ERROR_UNAVAILABLE,
                "the server is stopping; follow the console again once it is back");
        following_end_all(session, &failure);
    }
    return session->queue.run != NULL;
}

static bool order_pause(struct session *session)
{
    if (pausing_is_needed(session)) {
        pauser_add(session);
    }
    return session->due_to_pause;
}

static bool is_unstored(struct session *session)
{
    return pausing_is_needed(session);
}

/* Every wait of a call has a deadline, but for the disk's. */
static void finish_work(struct broker *broker)
{
    while ((!LIST_EMPTY(&broker->calls) || pauser_is_busy(&broker->pauser)) &&
           event_base_loop(broker->events, EVLOOP_ONCE) == 0) {
    }
}

unsigned stopping_store_sessions(struct broker *broker)
{
    for (struct call *call = LIST_FIRST(&broker->calls); call != NULL;
         call = LIST_NEXT(call, broker_link)) {
        crew_cancel(call);
    }
    for_each_session(broker, cancel_run);
    while (for_each_session(broker, dismiss_followers) > 0 &&
           event_base_loop(broker->events, EVLOOP_ONCE) == 0) {
    }
    finish_work(broker);
    connection_close_all(broker);
    jobs_finish(broker->jobs); /* a removal that is under way may yet fail */
    for (struct tenant *tenant = registry_first(&broker->tenants); tenant != NULL;
         tenant = registry_next(&tenant->record)) {
        leftovers_retry(tenant);
    }
    unsigned count = for_each_session(broker, order_pause);
    if (count > 0) {
        log_line("pausing %u session%s", count, plural(count));
    }
    finish_work(broker);
    return for_each_session(broker, is_unstored) + broker->lost_while_stopping;
}
