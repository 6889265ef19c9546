/* A crew's members, their turns and its end. crew_start.c brings each member to the start. */
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "broker/server/broker.h"
#include "broker/server/call.h"
#include "broker/server/connections/connection.h"
#include "broker/server/holdings/snapshot.h"
#include "broker/server/many/crew_parts.h"
#include "broker/server/tenant.h"
#include "broker/server/workers/worker.h"

enum {
    REVIEW_MS = 100
};

static struct member *member_of(struct crew_member *shown)
{
    return (struct member *)shown;
}

static struct worker *worker_of(const struct member *member)
{
    return member->shown.session != NULL ? member->shown.session->worker : NULL;
}

static void rest(struct member *member)
{
    member->state = MEMBER_RESTING;
    if (worker_of(member) != NULL) {
        worker_yield_core(worker_of(member));
    }
}

static void free_member(struct member *member)
{
    struct crew *crew = member->crew;
    TAILQ_REMOVE(&crew->members, member, link);
    crew->size--;
    crew->call->tenant->run_count--;
    crew->call->tenant->crew_count--;
    if (member->shown.session != NULL) {
        session_close(member->shown.session, NULL);
    }
    member_release_start(member);
    free(member->whose);
    free(member);
}

/* ---- Halting */

static void review_soon(struct crew *crew)
{
    event_active(crew->review, EV_TIMEOUT, 0);
}

static void review_later(struct crew *crew)
{
    struct timeval delay = duration_of_ms(REVIEW_MS);
    event_add(crew->review, &delay);
}

static void halt(struct crew *crew, enum crew_halt why, const struct failure *cause)
{
    if (!crew->halting) {
        crew->halting = true;
        crew->halt = why;
        crew->halt_cause = *cause;
    }
    review_soon(crew);
}

/* Halts the crew if it has reached a limit. */
static bool may_go_on(struct crew *crew)
{
    struct failure failure;
    if (!crew->halting &&
        !quota_admits_quantum(crew->call->tenant, crew->began_ns, crew->output_bytes, &failure)) {
        halt(crew, CREW_QUOTA, &failure);
    }
    return !crew->halting;
}

static bool awaits_a_reply(const struct crew *crew)
{
    for (const struct member *member = TAILQ_FIRST(&crew->members); member != NULL;
         member = TAILQ_NEXT(member, link)) {
        if (member->joined && member->state == MEMBER_BUSY) {
            return true;
        }
    }
    return false;
}

static struct member *first_failed(const struct crew *crew)
{
    struct member *member = TAILQ_FIRST(&crew->members);
    while (member != NULL && member->state != MEMBER_FAILED) {
        member = TAILQ_NEXT(member, link);
    }
    return member;
}

static void on_review(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct crew *crew = context;
    struct member *failed = first_failed(crew);
    if (crew->halting) {
        if (!crew->is_over && !awaits_a_reply(crew)) {
            crew->is_over = true;
            struct failure cause = crew->halt_cause;
            crew->plan.ops->halted(crew->plan.owner, crew->halt, &cause);
        }
    } else if (failed != NULL) {
        review_soon(crew);
        struct failure cause = failed->failure;
        crew->plan.ops->failed(crew->plan.owner, &failed->shown, &cause);
    } else if (may_go_on(crew)) {
        review_later(crew);
        if (crew->wind_up_due) {
            crew->wind_up_due = false;
            crew->plan.ops->wind_up(crew->plan.owner);
        }
    }
}

void crew_cancel(struct call *call)
{
    struct crew *crew = call->crew;
    if (crew == NULL) {
        return;
    }
    bool stopping = call->broker->stopping;
    bool winds_up = crew->plan.ops->wind_up != NULL && !crew->was_cancelled &&
                    call->connection != NULL && !stopping;
    crew->was_cancelled = true;
    if (winds_up) {
        crew->wind_up_due = true;
        review_soon(crew);
        return;
    }
    struct failure cause;
    fail_as(&cause, WIRE_ERROR_CANCELLED, "%s",
            stopping ? "the server is stopping" : "the request was cancelled");
    halt(crew, CREW_CANCELLED, &cause);
}

/* ---- Failures */

static void report_failure(struct member *member, const struct failure *cause)
{
    struct crew *crew = member->crew;
    struct session *session = member->shown.session;
    member->state = MEMBER_FAILED;
    member->failure = *cause;
    if (member->whose != NULL && !member->joined) {
        fail_with_preface(&member->failure, "%s", member->whose);
    }
    if (cause->limit != NULL && crew->any_has_joined) {
        halt(crew, CREW_QUOTA, cause);
    } else if (crew->plan.ops->failed == NULL ||
               (session != NULL && session->state == SESSION_LOST)) {
        halt(crew, CREW_FAILED, &member->failure);
    } else {
        review_soon(crew);
    }
}

void member_fail(struct member *member, const struct failure *failure)
{
    struct crew *crew = member->crew;
    bool is_spare = crew->size > 1 && member->shown.state == NULL;
    if (is_spare && strcmp(failure->code, WIRE_ERROR_LIMIT) == 0) {
        crew->max_size = crew->size - 1;
        free_member(member);
        return;
    }
    report_failure(member, failure);
}

static void on_failed(void *context, const struct failure *cause)
{
    struct member *member = context;
    struct failure failure = *cause;
    if (member->shown.session->state == SESSION_LOST) {
        fail_with_preface(&failure, "the request could not go on");
    }
    rest(member);
    if (member->joined) {
        report_failure(member, &failure);
    } else {
        member_fail(member, &failure);
    }
}

void crew_condemn(struct crew_member *member, const char *offence)
{
    member_of(member)->state = MEMBER_BUSY; /* until the loss is reported */
    session_condemn(member->session, offence);
}

/* ---- Turns */

static void on_granted(void *owner)
{
    struct member *member = owner;
    struct crew *crew = member->crew;
    if (!may_go_on(crew)) {
        rest(member);
    } else if (member->joined) {
        crew->plan.ops->turn(crew->plan.owner, &member->shown);
    } else {
        member_run_to_start(member);
    }
}

void member_ask_for_core(struct member *member)
{
    member->state = MEMBER_ASKING;
    bool is_new = member->shown.number == 0 && member->quanta == 0;
    worker_ask_for_core(worker_of(member), is_new, on_granted, member);
}

static void on_caught_up(struct call *call)
{
    for (struct member *member = TAILQ_FIRST(&call->crew->members); member != NULL;
         member = TAILQ_NEXT(member, link)) {
        if (member->state == MEMBER_HELD && !call->crew->halting) {
            member_ask_for_core(member);
        }
    }
}

static void ask_for_turn(struct member *member)
{
    struct call *call = member->crew->call;
    if (!member->joined || member->state != MEMBER_RESTING || member->crew->halting) {
        return;
    }
    if (call->connection != NULL && connection_is_congested(call->connection)) {
        member->state = MEMBER_HELD;
        call->resume = on_caught_up;
    } else {
        member_ask_for_core(member);
    }
}

void crew_ask_for_turn(struct crew_member *member)
{
    ask_for_turn(member_of(member));
}

void member_send(struct member *member, const Mcufarm__Worker__Command *command,
                 const struct wire_fds *fds, member_reply_handler *on_reply)
{
    member->state = MEMBER_BUSY;
    member->on_reply = on_reply;
    struct failure failure;
    if (!worker_send(worker_of(member), command, fds, &failure)) {
        on_failed(member, &failure);
    }
}

static void pass_reply_on(struct member *member, Mcufarm__Worker__Reply *reply)
{
    member->crew->plan.ops->replied(member->crew->plan.owner, &member->shown, reply);
}

void crew_send(struct crew_member *member, const Mcufarm__Worker__Command *command)
{
    member_of(member)->quanta++;
    member_send(member_of(member), command, NULL, pass_reply_on);
}

void crew_rest(struct crew_member *member)
{
    rest(member_of(member));
}

static void on_replied(void *context, Mcufarm__Worker__Reply *reply)
{
    struct member *member = context;
    rest(member);
    if (member->crew->halting) {
        review_soon(member->crew);
    }
    if (member->joined || !member->crew->halting) {
        member->on_reply(member, reply);
    }
}

/* ---- Members */

void member_drive(struct member *member, struct session *session)
{
    static const struct session_driver driver = {on_replied, on_failed};
    member->shown.session = session;
    session->driver = &driver;
    session->driver_context = member;
}

void member_join(struct member *member)
{
    struct crew *crew = member->crew;
    if (!crew->halting) {
        member->joined = true;
        crew->any_has_joined = true;
        crew->plan.ops->joined(crew->plan.owner, &member->shown);
    }
}

/* Another worker will grow as the first has, and must not take the tenant over its memory. */
static bool has_room(const struct crew *crew, struct failure *failure)
{
    struct tenant *tenant = crew->call->tenant;
    const struct worker *first = crew->size > 0 ? worker_of(TAILQ_FIRST(&crew->members)) : NULL;
    return quota_admits_run(tenant, failure) && quota_admits_sessions(tenant, 1, failure) &&
           quota_admits_worker(tenant, failure) &&
           (first == NULL || quota_admits_memory(tenant, 2 * worker_memory_bytes(first), failure));
}

static struct member *new_member(struct crew *crew)
{
    if (crew->halting || crew->size >= crew->max_size) {
        return NULL;
    }
    struct failure failure;
    struct member *member = NULL;
    if (has_room(crew, &failure) && (member = calloc(1, sizeof(*member))) == NULL) {
        fail_with_errno(&failure, "start a worker");
    }
    if (member == NULL) {
        if (crew->size == 0) {
            halt(crew, crew->hired == 0 ? CREW_FAILED : CREW_QUOTA, &failure);
        }
        return NULL;
    }
    member->crew = crew;
    member->shown.number = crew->hired++;
    TAILQ_INSERT_TAIL(&crew->members, member, link);
    crew->size++;
    crew->call->tenant->run_count++;
    crew->call->tenant->crew_count++;
    return member;
}

static struct crew_member *start_making(struct member *member)
{
    struct crew *crew = member->crew;
    unsigned size = crew->size;
    member_make(member);
    return crew->size == size && !crew->halting ? &member->shown : NULL;
}

struct crew_member *crew_hire(struct crew *crew)
{
    struct member *member = new_member(crew);
    return member != NULL ? start_making(member) : NULL;
}

struct crew_member *crew_hire_with(struct crew *crew, char **images, size_t image_count,
                                   const char *whose)
{
    struct member *member = new_member(crew);
    if (member == NULL) {
        return NULL;
    }
    member->whose = strdup(whose);
    struct failure failure;
    if (!member_plan_firmware(member, images, image_count, &failure)) {
        report_failure(member, &failure);
        return crew->halting ? NULL : &member->shown;
    }
    return start_making(member);
}

void crew_dismiss(struct crew_member *member)
{
    struct crew *crew = member_of(member)->crew;
    free_member(member_of(member));
    if (crew->halting) {
        review_soon(crew);
    }
}

struct session *crew_hand_over(struct crew_member *member)
{
    struct session *session = member->session;
    session->driver = NULL;
    member->session = NULL;
    crew_dismiss(member);
    return session;
}

/* ---- The whole */

struct crew *crew_open(struct call *call, const struct crew_plan *plan, struct failure *failure)
{
    static const Mcufarm__V1__Start no_start = MCUFARM__V1__START__INIT;
    struct crew *crew = calloc(1, sizeof(*crew));
    if (crew == NULL) {
        fail_with_errno(failure, "serve the request");
        return NULL;
    }
    uint64_t cores = (uint64_t)call->broker->scheduler.cores;
    crew->call = call;
    crew->plan = *plan;
    crew->plan.start = plan->start != NULL ? plan->start : &no_start;
    crew->max_size = (unsigned)(plan->max_workers != 0 ? MIN(plan->max_workers, cores) : cores);
    crew->began_ns = now_steady_ns();
    TAILQ_INIT(&crew->members);
    crew->review = evtimer_new(call->broker->events, on_review, crew);
    if (!(crew->review != NULL || fail_with_errno(failure, "serve the request")) ||
        !crew_plan_start(crew, failure) || !quota_admits_run(call->tenant, failure)) {
        crew_close(crew);
        return NULL;
    }
    call->crew = crew;
    call->tenant->usage.runs++;
    review_later(crew);
    return crew;
}

void crew_close(struct crew *crew)
{
    if (crew == NULL) {
        return;
    }
    struct member *member = TAILQ_FIRST(&crew->members);
    while (member != NULL) {
        struct member *next = TAILQ_NEXT(member, link);
        free_member(member);
        member = next;
    }
    crew->call->crew = NULL;
    crew->call->resume = NULL;
    release_event(&crew->review);
    snapshot_release(crew->clone);
    recipe_release(&crew->recipe);
    free(crew);
}

unsigned crew_size(const struct crew *crew)
{
    return crew->size;
}

unsigned crew_max_size(const struct crew *crew)
{
    return crew->max_size;
}

void crew_count_output(struct crew *crew, uint64_t bytes)
{
    crew->output_bytes += bytes;
}

uint64_t crew_elapsed_ms(const struct crew *crew)
{
    return (now_steady_ns() - crew->began_ns) / NS_PER_MS;
}
