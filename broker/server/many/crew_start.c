/* A member's way to the start: its files, its machine, perhaps other firmware, and the run until
 * `after`. Machines are deterministic, so each member may go that way by itself. Only where it
 * takes more than a quantum does the first leave a snapshot for the others. */
#include <string.h>

#include "broker/server/call.h"
#include "broker/server/holdings/snapshot.h"
#include "broker/server/many/crew_parts.h"
#include "broker/server/verbs/verbs.h"

/* ---- Planning */

static Mcufarm__V1__CreateSessionRequest creation_of(const Mcufarm__V1__Start *start)
{
    Mcufarm__V1__CreateSessionRequest request = MCUFARM__V1__CREATE_SESSION_REQUEST__INIT;
    request.board = start->board;
    request.images = start->images;
    request.n_images = start->n_images;
    request.snapshot = start->snapshot;
    request.lenient = start->lenient;
    request.engine = start->engine;
    request.parts = start->parts;
    request.n_parts = start->n_parts;
    if (start->seed != 0) {
        request.has_seed_case = MCUFARM__V1__CREATE_SESSION_REQUEST__HAS_SEED_SEED;
        request.seed = start->seed;
    }
    return request;
}

bool crew_plan_start(struct crew *crew, struct failure *failure)
{
    const Mcufarm__V1__Start *start = crew->plan.start;
    if (crew->plan.images_come_later && start->board[0] != '\0' && start->n_images == 0 &&
        start->snapshot[0] == '\0') {
        return catalogue_find(crew->call->broker, start->board, failure) != NULL;
    }
    Mcufarm__V1__CreateSessionRequest request = creation_of(start);
    return recipe_plan(crew->call, &request, &crew->recipe, failure) ||
           fail_with_preface(failure, "`start`");
}

bool member_plan_firmware(struct member *member, char **images, size_t image_count,
                          struct failure *failure)
{
    struct crew *crew = member->crew;
    if (crew->recipe.snapshot != NULL) {
        member->reflash = load_create(crew->call, images, image_count, failure);
        return member->reflash != NULL;
    }
    Mcufarm__V1__CreateSessionRequest request = creation_of(crew->plan.start);
    request.images = images;
    request.n_images = image_count;
    return recipe_plan(crew->call, &request, &member->recipe, failure);
}

static bool has_own_firmware(const struct member *member)
{
    return member->reflash != NULL || member->recipe.load != NULL;
}

void member_release_start(struct member *member)
{
    fetch_release(&member->fetch);
    blob_release(member->blob);
    load_free(member->reflash);
    recipe_release(&member->recipe);
}

/* ---- The snapshot for the others. Without room for one, they do without. */

static void on_saved(struct member *member, Mcufarm__Worker__Reply *reply)
{
    (void)reply;
    if (!snapshot_seal(member->shown.session, member->blob)) {
        return;
    }
    struct failure failure;
    snapshot_release(member->crew->clone);
    member->crew->clone = snapshot_of_session(member->shown.session, member->blob, &failure);
    member->blob = NULL;
    member_join(member);
}

static void on_measured(struct member *member, Mcufarm__Worker__Reply *reply)
{
    struct session *session = member->shown.session;
    if (!snapshot_check_size(session, reply->snapshot_bytes)) {
        return;
    }
    struct failure failure;
    member->blob = snapshot_reserve(session, SNAPSHOT_TO_CLONE, reply->snapshot_bytes, &failure);
    if (member->blob == NULL) {
        member_join(member);
        return;
    }
    Mcufarm__Worker__Command command =
        snapshot_command(SNAPSHOT_TO_CLONE, MCUFARM__WORKER__COMMAND__KIND_SAVE);
    member_send(member, &command, &(struct wire_fds){{member->blob->fd}, 1}, on_saved);
}

static void arrive(struct member *member)
{
    const struct crew *crew = member->crew;
    if (member->quanta <= 1 || crew->max_size == 1 || crew->clone != NULL ||
        has_own_firmware(member)) {
        member_join(member);
        return;
    }
    Mcufarm__Worker__Command command =
        snapshot_command(SNAPSHOT_TO_CLONE, MCUFARM__WORKER__COMMAND__KIND_MEASURE);
    member_send(member, &command, NULL, on_measured);
}

/* ---- The run */

static bool has_arrived(const struct member *member, const Mcufarm__V1__Stop *stop)
{
    uint64_t after_ns = member->crew->plan.start->after_ns;
    uint64_t ran_ns = member->shown.session->status.time_ns - member->start_began_ns;
    return strcmp(stop->reason, "matched") == 0 || (after_ns != 0 && ran_ns >= after_ns);
}

static void miss_start(struct member *member, const Mcufarm__V1__Stop *stop)
{
    const Mcufarm__V1__Start *start = member->crew->plan.start;
    struct failure failure;
    fail_as(&failure, WIRE_ERROR_INVALID_ARGUMENT, "%s", stop->message);
    if (start->after[0] != '\0') {
        fail_with_preface(&failure,
                          "the console never showed '%.100s' (`after`), as the run "
                          "ended as \"%.20s\"",
                          start->after, stop->reason);
    } else if (start->after_at[0] != '\0') {
        fail_with_preface(&failure,
                          "the firmware never reached '%.100s' (`after_at`), as the run "
                          "ended as \"%.20s\"",
                          start->after_at, stop->reason);
    } else {
        fail_with_preface(&failure, "the run ended before `after_ns`, as \"%.20s\"", stop->reason);
    }
    member_fail(member, &failure);
}

static void on_progress(struct member *member, Mcufarm__Worker__Reply *reply)
{
    const Mcufarm__V1__Stop *stop = reply->progress->stop;
    if (stop == NULL) {
        member_ask_for_core(member);
    } else if (has_arrived(member, stop)) {
        arrive(member);
    } else {
        miss_start(member, stop);
    }
}

void member_run_to_start(struct member *member)
{
    const struct crew_plan *plan = &member->crew->plan;
    Mcufarm__V1__RunRequest run = MCUFARM__V1__RUN_REQUEST__INIT;
    run.until = plan->start->after;
    run.until_at = plan->start->after_at;
    run.gather_coverage = plan->gather_coverage;
    if (plan->start->after_ns != 0) {
        run.has_duration_ns_case = MCUFARM__V1__RUN_REQUEST__HAS_DURATION_NS_DURATION_NS;
        run.duration_ns = plan->start->after_ns;
    }
    Mcufarm__Worker__Quantum quantum = MCUFARM__WORKER__QUANTUM__INIT;
    quantum.begin = member->quanta++ == 0 ? &run : NULL;
    quantum.host_time_us = QUANTUM_US;
    quantum.may_lack_lines = true;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_QUANTUM;
    command.quantum = &quantum;
    member_send(member, &command, NULL, on_progress);
}

static void run_if_asked(struct member *member)
{
    const Mcufarm__V1__Start *start = member->crew->plan.start;
    if (member->is_clone ||
        (start->after[0] == '\0' && start->after_at[0] == '\0' && start->after_ns == 0)) {
        member_join(member);
        return;
    }
    member->start_began_ns = member->shown.session->status.time_ns;
    member_ask_for_core(member);
}

/* ---- The machine */

static void on_reflashed(struct member *member, Mcufarm__Worker__Reply *reply)
{
    session_set_images(member->shown.session, &member->reflash->images, reply->created->notice);
    run_if_asked(member);
}

static void send_reflash(void *context, const struct failure *failure)
{
    struct member *member = context;
    if (failure != NULL) {
        member_fail(member, failure);
        return;
    }
    struct reflash_order order;
    load_order_reflash(member->reflash, false, &order);
    member_send(member, &order.command, &order.fds, on_reflashed);
}

static void on_made(void *context, const struct failure *failure)
{
    struct member *member = context;
    fetch_release(&member->fetch);
    if (failure != NULL) {
        member_fail(member, failure);
    } else if (member->reflash != NULL) {
        struct blob_list blobs = load_blobs(member->reflash);
        fetch_start(&member->fetch, &blobs, send_reflash, member);
    } else {
        run_if_asked(member);
    }
}

/* It borrows all that it points to. */
static struct recipe recipe_for(const struct member *member)
{
    const struct crew *crew = member->crew;
    if (member->is_clone) {
        struct recipe recipe = recipe_from_snapshot(crew->clone);
        recipe.engine = crew->recipe.engine;
        return recipe;
    }
    return member->recipe.load != NULL ? member->recipe : crew->recipe;
}

static void make_machine(void *context, const struct failure *unfetched)
{
    struct member *member = context;
    if (unfetched != NULL) {
        member_fail(member, unfetched);
        return;
    }
    struct recipe recipe = recipe_for(member);
    recipe.made = on_made;
    recipe.context = member;
    struct failure failure;
    struct session *session = session_make(member->crew->call->tenant, &recipe, &failure);
    if (session == NULL) {
        member_fail(member, &failure);
        return;
    }
    member_drive(member, session);
}

void member_make(struct member *member)
{
    member->is_clone = member->crew->clone != NULL && !has_own_firmware(member);
    struct recipe recipe = recipe_for(member);
    struct blob_list blobs = recipe_blobs(&recipe);
    fetch_start(&member->fetch, &blobs, make_machine, member);
}
