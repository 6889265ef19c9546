/* A run whose feed waits for a text or a place. Up to there it is the run that a Start makes, and
 * from there on the one that was asked for, so the feed comes at the very instant of a fuzzer's. */
#include <string.h>

#include "sim/debug/places.h"
#include "worker/feed.h"
#include "worker/verbs/verbs.h"

/* It lies in the run's pool, with all that it points to. */
struct lead_in {
    struct run_options own;
    struct run_options rest;
    struct breakpoint breakpoints[PLACE_MAX_ADDRESSES];
    char *awaited; /* in words */
    uint8_t *feed; /* the packed FeedStimulus */
    size_t feed_size;
};

bool lead_in_holds(const Mcufarm__V1__Stimulus *stimulus)
{
    return stimulus->action_case == MCUFARM__V1__STIMULUS__ACTION_FEED &&
           (stimulus->feed->after[0] != '\0' || stimulus->feed->after_at[0] != '\0');
}

static bool find_feed(const Mcufarm__V1__RunRequest *request,
                      const Mcufarm__V1__FeedStimulus **feed, struct sim_error *error)
{
    *feed = NULL;
    for (size_t i = 0; i < request->n_stimuli; i++) {
        const Mcufarm__V1__Stimulus *stimulus = request->stimuli[i];
        if (!lead_in_holds(stimulus)) {
            continue;
        }
        if (*feed != NULL || request->step != NULL) {
            return sim_fail(error, "only one feed of a run can have `after` or `after_at`, and "
                                   "not with a `step`: use several runs");
        }
        if (stimulus->when_case != MCUFARM__V1__STIMULUS__WHEN__NOT_SET) {
            return sim_fail(error, "give a feed either a time, or `after` or `after_at`");
        }
        *feed = stimulus->feed;
    }
    return true;
}

static const char *keep_text(struct pool *pool, const char *text)
{
    return text != NULL ? pool_format(pool, "%s", text) : NULL;
}

static void keep_options(struct pool *pool, struct lead_in *lead_in,
                         const struct run_options *options, const char *after)
{
    struct run_options *rest = &lead_in->rest;
    *rest = *options;
    rest->until = (const uint8_t *)keep_text(pool, (const char *)options->until);
    rest->until_pin = keep_text(pool, options->until_pin);
    rest->uart = keep_text(pool, options->uart);

    struct run_options *own = &lead_in->own;
    *own = *rest;
    own->until = (const uint8_t *)keep_text(pool, after);
    own->until_size = strlen(after);
    own->until_pin = NULL;
    own->stop_on_fault = false;
    own->points = (struct stop_point_lists){.breakpoints = lead_in->breakpoints};
}

static bool await_place(struct session *session, struct lead_in *lead_in, const char *text,
                        struct sim_error *error)
{
    struct place place;
    if (!place_resolve(&session->firmware.symbols, text, &place, error)) {
        return false;
    }
    for (unsigned i = 0; i < place.count; i++) {
        lead_in->breakpoints[i] = (struct breakpoint){place.addresses[i], .is_goal = true};
    }
    lead_in->own.points.breakpoint_count = place.count;
    return stop_points_check(session->machine, &lead_in->own.points, error);
}

bool lead_in_prepare(struct session *session, const Mcufarm__V1__RunRequest *request,
                     const struct run_options *options, struct sim_error *error)
{
    session->lead_in = NULL;
    const Mcufarm__V1__FeedStimulus *feed;
    if (!find_feed(request, &feed, error)) {
        return false;
    }
    if (feed == NULL) {
        return true;
    }
    if (strlen(feed->after) > CONSOLE_PATTERN_MAX) {
        return sim_fail(error, "the text that a feed waits for is longer than %d bytes",
                        CONSOLE_PATTERN_MAX);
    }
    struct pool *pool = &session->run_pool;
    struct lead_in *lead_in = pool_take(pool, 1, sizeof(*lead_in));
    keep_options(pool, lead_in, options, feed->after);
    bool has_place = feed->after_at[0] != '\0';
    if (!feed_check(session, feed->into, feed->data.len, error) ||
        (has_place && !await_place(session, lead_in, feed->after_at, error))) {
        return false;
    }
    lead_in->awaited = has_place ? pool_format(pool, "the firmware reached %.80s", feed->after_at)
                                 : pool_format(pool, "the console showed \"%.80s\"", feed->after);
    lead_in->feed = pool_take(pool, protobuf_c_message_get_packed_size(&feed->base), 1);
    lead_in->feed_size = protobuf_c_message_pack(&feed->base, lead_in->feed);
    session->lead_in = lead_in;
    return true;
}

/* The options have been checked. The findings so far stay. */
static void begin_part(struct machine *m, const struct run_options *options)
{
    unsigned count = m->findings.count;
    uint64_t dropped = m->findings.dropped;
    uint64_t limit_instructions = m->run.limit_instructions;
    struct sim_error unused;
    (void)run_begin(m, options, &unused);
    m->findings.count = count;
    m->findings.dropped = dropped;
    m->run.limit_instructions = limit_instructions;
}

void lead_in_start(struct session *session)
{
    if (session->lead_in != NULL) {
        begin_part(session->machine, &session->lead_in->own);
    }
}

static bool give(struct session *session, const struct lead_in *lead_in, struct sim_error *error)
{
    Mcufarm__V1__FeedStimulus *message =
        mcufarm__v1__feed_stimulus__unpack(NULL, lead_in->feed_size, lead_in->feed);
    if (message == NULL) {
        return sim_fail(error, "out of memory for a feed");
    }
    struct feed *feed = feed_create(session, message->into, error);
    bool given = feed != NULL &&
                 feed_give(feed, session->machine, message->data.data, message->data.len, error);
    feed_destroy(feed);
    wire_free(message);
    return given;
}

bool lead_in_goes_on(struct session *session)
{
    struct machine *m = session->machine;
    struct lead_in *lead_in = session->lead_in;
    if (lead_in == NULL) {
        return false;
    }
    session->lead_in = NULL;
    m->run.stop.hit.kind = HIT_NONE; /* it is none of the request's */
    struct sim_error error;
    if (m->run.stop.reason != STOP_MATCHED) {
        finding_raise(m, FINDING_INPUT_NOT_GIVEN, SEVERITY_ERROR, "feed",
                      "the run ended before %s, so the input was not given", lead_in->awaited);
        return false;
    }
    if (!give(session, lead_in, &error)) {
        finding_raise(m, FINDING_INPUT_NOT_GIVEN, SEVERITY_ERROR, "feed", "%s", error.message);
        return false;
    }
    lead_in->rest.duration_ps = m->run.deadline_ps - min_u64(m->state->now_ps, m->run.deadline_ps);
    begin_part(m, &lead_in->rest);
    stopping_start(session);
    return true;
}
