/* Reading a FuzzTarget: its feed, its places, its times and what it ignores. */
#include <strings.h>

#include "sim/debug/places.h"
#include "worker/feed.h"
#include "worker/fuzz/rig.h"

enum {
    /* Each takes a search through all the images' DWARF, within one quantum. */
    MAX_FAILING_PLACES = 32,
    MAX_WAIT_S = 3600,
};

#define DEFAULT_HANG_PS PS_PER_S

static const char *const failure_kinds[FAILURE_KINDS] = {
    [FAILURE_FAULT] = "fault",     [FAILURE_HANG] = "hang",
    [FAILURE_FINDING] = "finding", [FAILURE_WATCHDOG] = "watchdog-reset",
    [FAILURE_REACHED] = "reached", [FAILURE_EXIT] = "exit",
};

const char *failure_kind_name(enum failure_kind kind)
{
    return failure_kinds[kind];
}

static enum way way_of(const struct feed *feed, const Mcufarm__V1__Feed *message)
{
    switch (message != NULL ? message->way_case : MCUFARM__V1__FEED__WAY__NOT_SET) {
    case MCUFARM__V1__FEED__WAY_PART:
        return WAY_PART;
    case MCUFARM__V1__FEED__WAY_PINS:
    case MCUFARM__V1__FEED__WAY_ANALOG:
        return WAY_LEVELS;
    case MCUFARM__V1__FEED__WAY_BUFFER:
        if (feed_length_is_register(feed)) {
            return WAY_ARGUMENT;
        }
        return message->buffer->length[0] != '\0' ? WAY_COUNTED_BUFFER : WAY_BUFFER;
    default:
        return WAY_UART;
    }
}

static bool add_place(struct rig *rig, const char *text, bool is_goal, struct sim_error *error)
{
    struct place place;
    if (!place_resolve(&rig->session->firmware.symbols, text, &place, error)) {
        return false;
    }
    if (place.count > MAX_BREAKPOINTS - rig->breakpoint_count) {
        return sim_fail(error,
                        "`fail_at` and `done_at` can have %d addresses, of which each inlined "
                        "copy takes one",
                        MAX_BREAKPOINTS);
    }
    const char *name = pool_format(&rig->pool, "%.200s", text);
    for (unsigned i = 0; i < place.count; i++) {
        rig->places[rig->breakpoint_count] = name;
        rig->breakpoints[rig->breakpoint_count++] =
            (struct breakpoint){place.addresses[i], is_goal};
    }
    return true;
}

static bool read_places(struct rig *rig, const Mcufarm__V1__FuzzTarget *message,
                        struct sim_error *error)
{
    if (message->n_fail_at > MAX_FAILING_PLACES) {
        return sim_fail(error, "`fail_at` can name %d places at most", MAX_FAILING_PLACES);
    }
    for (size_t i = 0; i < message->n_fail_at && !rig->ignores_failure[FAILURE_REACHED]; i++) {
        if (!add_place(rig, message->fail_at[i], false, error)) {
            return false;
        }
    }
    if (message->done_at[0] != '\0' && !add_place(rig, message->done_at, true, error)) {
        return false;
    }
    const struct stop_point_lists lists = {rig->breakpoints, rig->breakpoint_count, NULL, 0};
    return stop_points_check(rig->m, &lists, error);
}

static bool ignore(struct rig *rig, const char *word, struct sim_error *error)
{
    for (unsigned kind = 0; kind < FAILURE_KINDS; kind++) {
        if (strcasecmp(word, failure_kinds[kind]) == 0) {
            rig->ignores_failure[kind] = true;
            return true;
        }
    }
    for (unsigned kind = 0; kind < FINDING_KINDS; kind++) {
        if (strcasecmp(word, finding_kind_name(kind)) == 0) {
            rig->ignores_finding[kind] = true;
            return true;
        }
    }
    return sim_fail(error,
                    "\"%.48s\" cannot be ignored: give fault, hang, watchdog-reset, finding, "
                    "reached, exit, or a kind of finding such as rx-overrun",
                    word);
}

bool target_read(struct rig *rig, const Mcufarm__V1__FuzzTarget *message, struct sim_error *error)
{
    static const Mcufarm__V1__FuzzTarget defaults = MCUFARM__V1__FUZZ_TARGET__INIT;
    message = message != NULL ? message : &defaults;
    if (max_u64(message->settle_ns, message->hang_ns) > MAX_WAIT_S * PS_PER_S / PS_PER_NS) {
        return sim_fail(error, "`settle_ns` and `hang_ns` may be %d s at most", MAX_WAIT_S);
    }
    rig->settle_ps = message->settle_ns * PS_PER_NS;
    rig->hang_ps = message->hang_ns != 0 ? message->hang_ns * PS_PER_NS : DEFAULT_HANG_PS;
    for (size_t i = 0; i < message->n_ignore; i++) {
        if (!ignore(rig, message->ignore[i], error)) {
            return false;
        }
    }
    rig->feed = feed_create(rig->session, message->into, error);
    if (rig->feed == NULL) {
        return false;
    }
    rig->way = way_of(rig->feed, message->into);
    return read_places(rig, message, error);
}
