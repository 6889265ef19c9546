/* A run's breakpoints, watchpoints and steps, and which of them ended it. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "sim/debug/places.h"
#include "worker/verbs/naming.h"

enum {
    DEFAULT_WATCHED_BYTES = 4,
    /* Each takes a search through all the images' DWARF, within one quantum. */
    MAX_PLACES = 32,
};

/* What the machine does not know of a watchpoint. */
struct watched {
    char *name; /* NULL if it was given by address */
    struct variable variable;
    bool is_started;
    uint64_t first_value; /* as the machine has it */
    char *first_text;     /* and by its type; NULL unless it is a scalar */
    char *awaited;        /* for `until_value` */
};

struct stopping {
    struct stop_point_lists lists;
    struct breakpoint breakpoints[MAX_BREAKPOINTS];
    uint32_t owners[MAX_BREAKPOINTS]; /* the index of each in the request */
    char *places[MAX_BREAKPOINTS];    /* NULL if it was given by address */
    unsigned place_count;
    struct watchpoint watchpoints[MAX_WATCHPOINTS];
    struct watched watched[MAX_WATCHPOINTS];
    struct stepper *stepper;
};

/* ---- Before the run */

static bool add_breakpoint(struct stopping *stopping, struct breakpoint breakpoint, size_t owner,
                           char *place, struct sim_error *error)
{
    unsigned index = stopping->lists.breakpoint_count;
    if (index == MAX_BREAKPOINTS) {
        return sim_fail(error,
                        "a run can have breakpoints at %d addresses, of which each inlined "
                        "copy takes one",
                        MAX_BREAKPOINTS);
    }
    stopping->breakpoints[index] = breakpoint;
    stopping->owners[index] = (uint32_t)owner;
    stopping->places[index] = place;
    stopping->lists.breakpoint_count++;
    return true;
}

static bool add_place(struct session *session, const char *text, bool is_goal, size_t owner,
                      struct sim_error *error)
{
    if ((strncmp(text, "0x", 2) != 0 || strchr(text, ':') != NULL) &&
        ++session->stopping->place_count > MAX_PLACES) {
        return sim_fail(error,
                        "a run can name at most %d functions and lines; give the others by address",
                        MAX_PLACES);
    }
    struct place place;
    if (!place_resolve(&session->firmware.symbols, text, &place, error)) {
        return false;
    }
    const struct source_location *location = &place.location;
    char *name = pool_format(&session->run_pool, "%s", text);
    const char *colon = strrchr(text, ':');
    if (colon != NULL && isdigit((unsigned char)colon[1])) {
        /* A line that has no code stands for a later one. */
        name =
            pool_format(&session->run_pool, "%.*s:%u", (int)(colon - text), text, location->line);
    }
    for (unsigned i = 0; i < place.count; i++) {
        struct breakpoint breakpoint = {place.addresses[i], is_goal};
        if (!add_breakpoint(session->stopping, breakpoint, owner, name, error)) {
            return false;
        }
    }
    return true;
}

static bool read_breakpoint(struct session *session, const Mcufarm__V1__Breakpoint *message,
                            size_t index, struct sim_error *error)
{
    switch (message->target_case) {
    case MCUFARM__V1__BREAKPOINT__TARGET_ADDRESS:
        return add_breakpoint(session->stopping, (struct breakpoint){.address = message->address},
                              index, NULL, error);
    case MCUFARM__V1__BREAKPOINT__TARGET_PLACE:
        return add_place(session, message->place, false, index, error);
    default:
        return sim_fail(error, "a breakpoint needs an `address` or a `place`");
    }
}

/* Without a name, `watched` has the address and size already. */
static bool add_watchpoint(struct session *session, enum watch_kind kind, const char *name,
                           struct watched watched, struct sim_error *error)
{
    struct stopping *stopping = session->stopping;
    unsigned index = stopping->lists.watchpoint_count;
    if (index == MAX_WATCHPOINTS) {
        return sim_fail(error, "a run can have at most %d watchpoints", MAX_WATCHPOINTS);
    }
    if (name != NULL) {
        struct target target;
        if (!target_find(&session->firmware.symbols, session->machine, name, &target, error)) {
            return false;
        }
        watched.name = pool_format(&session->run_pool, "%s", name);
        watched.variable = target.variable;
    }
    const struct variable *variable = &watched.variable;
    if (kind >= WATCH_CHANGE && variable->size > WATCHED_VALUE_MAX_BYTES && name != NULL) {
        return sim_fail(error,
                        "%.80s has %" PRIu32 " bytes, and a value can be followed in at most "
                        "%d: name a part of it, or watch for writes",
                        name, variable->size, WATCHED_VALUE_MAX_BYTES);
    }
    struct watchpoint *watchpoint = &stopping->watchpoints[index];
    *watchpoint = (struct watchpoint){kind, variable->address, variable->size, 0, 0};
    if (variable->bit_count != 0) {
        watchpoint->ignored_bits =
            ~(UINT64_MAX >> (64 - variable->bit_count) << variable->bit_offset);
    }
    stopping->watched[index] = watched;
    stopping->lists.watchpoint_count++;
    return true;
}

static bool read_watchpoint(struct session *session, const Mcufarm__V1__Watchpoint *message,
                            struct sim_error *error)
{
    static const char *const kinds[] = {
        [WATCH_WRITE] = "write",
        [WATCH_READ] = "read",
        [WATCH_ACCESS] = "access",
        [WATCH_CHANGE] = "change",
        NULL,
    };
    unsigned kind = WATCH_WRITE;
    if (message->kind[0] != '\0' &&
        !words_find(kinds, "kind of watchpoint", message->kind, &kind, error)) {
        return false;
    }
    struct watched watched = {.name = NULL};
    switch (message->target_case) {
    case MCUFARM__V1__WATCHPOINT__TARGET_ADDRESS:
        watched.variable.address = message->address;
        watched.variable.size =
            message->size_bytes != 0 ? message->size_bytes : DEFAULT_WATCHED_BYTES;
        return add_watchpoint(session, kind, NULL, watched, error);
    case MCUFARM__V1__WATCHPOINT__TARGET_NAME:
        return message->size_bytes == 0
                   ? add_watchpoint(session, kind, message->name, watched, error)
                   : sim_fail(error, "`size_bytes` goes with an `address`, not with a `name`");
    default:
        return sim_fail(error, "a watchpoint needs an `address` or a `name`");
    }
}

static bool await_value(struct session *session, const Mcufarm__V1__NamedValue *message,
                        struct sim_error *error)
{
    struct stopping *stopping = session->stopping;
    unsigned index = stopping->lists.watchpoint_count;
    struct watched watched = {.awaited = pool_format(&session->run_pool, "%.80s", message->value)};
    struct scalar scalar;
    if (!add_watchpoint(session, WATCH_VALUE, message->name, watched, error) ||
        !variable_parse(&session->firmware.symbols, &stopping->watched[index].variable,
                        message->value, &scalar, error)) {
        return false;
    }
    memcpy(&stopping->watchpoints[index].value, scalar.bytes, WATCHED_VALUE_MAX_BYTES);
    return true;
}

static bool read_step(struct session *session, const Mcufarm__V1__Step *message,
                      struct run_options *options, struct sim_error *error)
{
    enum {
        STEP_INSTRUCTION = STEP_OUT + 1
    };
    static const char *const kinds[] = {[STEP_INTO] = "line",
                                        [STEP_OVER] = "over",
                                        [STEP_OUT] = "out",
                                        [STEP_INSTRUCTION] = "instruction",
                                        NULL};
    unsigned kind = STEP_INSTRUCTION;
    if (message->by[0] != '\0' && !words_find(kinds, "kind of step", message->by, &kind, error)) {
        return false;
    }
    uint32_t count = message->count != 0 ? message->count : 1;
    if (kind == STEP_INSTRUCTION) {
        uint64_t limit = options->max_instructions;
        options->max_instructions = limit != 0 ? min_u64(limit, count) : count;
        return true;
    }
    struct stepper *stepper = pool_take(&session->run_pool, 1, sizeof(*stepper));
    stepper->set = &session->firmware.symbols;
    stepper->machine = session->machine;
    stepper->kind = kind;
    stepper->steps_left = count;
    stepper->last_end = &session->last_step;
    session->stopping->stepper = stepper;
    return stepper_check(stepper, session->stopping->lists.breakpoint_count, error);
}

bool stopping_prepare(struct session *session, const Mcufarm__V1__RunRequest *request,
                      struct run_options *options, struct sim_error *error)
{
    session->stopping = NULL;
    if (request->n_breakpoints == 0 && request->n_watchpoints == 0 &&
        request->until_at[0] == '\0' && request->until_value == NULL && request->step == NULL) {
        return true;
    }
    struct stopping *stopping = pool_take(&session->run_pool, 1, sizeof(*stopping));
    session->stopping = stopping;
    stopping->lists.breakpoints = stopping->breakpoints;
    stopping->lists.watchpoints = stopping->watchpoints;

    /* Of two at one address the first counts, and a goal that was reached is not to be missed. */
    bool ok = request->until_at[0] == '\0' || add_place(session, request->until_at, true, 0, error);
    ok = ok && (request->until_value == NULL || await_value(session, request->until_value, error));
    for (size_t i = 0; ok && i < request->n_breakpoints; i++) {
        ok = read_breakpoint(session, request->breakpoints[i], i, error);
    }
    for (size_t i = 0; ok && i < request->n_watchpoints; i++) {
        ok = read_watchpoint(session, request->watchpoints[i], error);
    }
    options->points = stopping->lists;
    return ok && (request->step == NULL || read_step(session, request->step, options, error));
}

/* ---- During it */

void stopping_start(struct session *session)
{
    struct stopping *stopping = session->stopping;
    if (stopping == NULL) {
        return;
    }
    for (unsigned i = 0; i < stopping->lists.watchpoint_count; i++) {
        struct watched *watched = &stopping->watched[i];
        uint64_t value = session->machine->points.values[i];
        if (watched->is_started && value == watched->first_value) {
            continue; /* an earlier attempt began with the same */
        }
        watched->is_started = true;
        watched->first_value = value;
        watched->first_text = values_format_scalar(session, &session->run_pool, &watched->variable);
    }
    if (stopping->stepper != NULL) {
        stepper_start(stopping->stepper);
    }
}

bool stopping_goes_on(struct session *session)
{
    struct stopping *stopping = session->stopping;
    if (stopping == NULL || stopping->stepper == NULL) {
        return false;
    }
    if (!stepper_goes_on(stopping->stepper)) {
        stopping->stepper = NULL;
    }
    return stopping->stepper != NULL;
}

/* ---- After it */

static void describe_breakpoint(struct session *session, unsigned index, Mcufarm__V1__Stop *stop)
{
    const struct stopping *stopping = session->stopping;
    const struct breakpoint *breakpoint = &stopping->breakpoints[index];
    if (stopping->places[index] != NULL) {
        stop->message = pool_format(&session->pool, "reached %s", stopping->places[index]);
    }
    if (!breakpoint->is_goal) {
        stop->hit_case = MCUFARM__V1__STOP__HIT_BREAKPOINT;
        stop->breakpoint = pool_message(&session->pool, &mcufarm__v1__breakpoint_hit__descriptor);
        stop->breakpoint->index = stopping->owners[index];
        stop->breakpoint->address = breakpoint->address;
    }
}

/* The part of a larger thing that was accessed, or else what was watched. */
static const char *subject_of(struct session *session, const struct watched *watched,
                              const struct stop_point_hit *hit)
{
    if (watched->name != NULL && watched->first_text != NULL) {
        return watched->name;
    }
    const char *name = target_name_address(&session->pool, &session->firmware.symbols,
                                           session->machine, hit->address);
    return name != NULL ? name : pool_format(&session->pool, "0x%08" PRIx32, hit->address);
}

static char *tell_access(struct session *session, const struct watched *watched,
                         const struct stop_point_hit *hit)
{
    struct pool *pool = &session->pool;
    const char *subject = subject_of(session, watched, hit);
    const char *verb = hit->write ? "written" : "read";
    if (hit->has_new_value && !hit->has_old_value) {
        return pool_format(
            pool, "%s was %s 0x%" PRIx64,
            target_name_address(pool, &session->firmware.symbols, session->machine, hit->address),
            hit->write ? "written with" : "read as", hit->new_value);
    }
    const char *text = values_format_scalar(session, pool, &watched->variable);
    if (text == NULL || watched->first_text == NULL || !hit->has_old_value) {
        return pool_format(pool, "%s was %s", subject, verb);
    }
    if (!hit->write || hit->new_value == hit->old_value) {
        return pool_format(pool, "%s was %s, and is %s%s", subject, verb,
                           hit->write ? "still " : "", text);
    }
    /* A client may have written it during the run. */
    return hit->old_value == watched->first_value
               ? pool_format(pool, "%s changed from %s to %s", subject, watched->first_text, text)
               : pool_format(pool, "%s changed to %s", subject, text);
}

static Mcufarm__V1__WatchpointHit *describe_hit(struct session *session,
                                                const struct stop_point_hit *hit)
{
    const struct stopping *stopping = session->stopping;
    const struct variable *variable = &stopping->watched[hit->index].variable;
    Mcufarm__V1__WatchpointHit *out =
        pool_message(&session->pool, &mcufarm__v1__watchpoint_hit__descriptor);
    out->index = hit->index - (stopping->watchpoints[0].kind == WATCH_VALUE);
    out->address = variable->address;
    out->size_bytes = variable->size;
    out->write = hit->write;
    out->accessed_address = hit->address;
    if (hit->has_old_value) {
        /* A watchpoint for reads has not followed the writes before. */
        uint64_t old_value = hit->write ? hit->old_value : hit->new_value;
        out->has_old_value_case = MCUFARM__V1__WATCHPOINT_HIT__HAS_OLD_VALUE_OLD_VALUE;
        out->old_value = old_value >> variable->bit_offset;
    }
    if (hit->has_new_value) {
        out->has_new_value_case = MCUFARM__V1__WATCHPOINT_HIT__HAS_NEW_VALUE_NEW_VALUE;
        out->new_value = hit->new_value >> (hit->has_old_value ? variable->bit_offset : 0);
    }
    return out;
}

void stopping_describe(struct session *session, Mcufarm__V1__Stop *stop)
{
    const struct stop_point_hit *hit = &session->machine->run.stop.hit;
    if (hit->kind == HIT_BREAKPOINT) {
        describe_breakpoint(session, hit->index, stop);
    }
    if (hit->kind != HIT_WATCHPOINT) {
        return;
    }
    const struct watched *watched = &session->stopping->watched[hit->index];
    if (watched->awaited != NULL) {
        stop->message = pool_format(&session->pool, "%s %s %s", watched->name,
                                    hit->write ? "became" : "is already", watched->awaited);
    } else {
        stop->message = tell_access(session, watched, hit);
        stop->hit_case = MCUFARM__V1__STOP__HIT_WATCHPOINT;
        stop->watchpoint = describe_hit(session, hit);
    }
}
