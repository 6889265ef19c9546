#include "worker/feed.h"

#include <assert.h>
#include <stdlib.h>

#include "sim/core/stimulus_checked.h"
#include "worker/feed_buffer.h"
#include "worker/verbs/verbs.h"

/* A buffer, or else a stimulus that lacks only its bytes. */
struct feed {
    bool is_buffer;
    struct feed_buffer buffer;
    struct checked_stimulus stimulus;
};

static_assert((int)CONSOLE_INPUT_MAX == (int)STIMULI_MAX_BYTES, "one limit for both queues");

bool feed_read_pace(const char *word, enum input_pace *pace, struct sim_error *error)
{
    static const char *const paces[] = {[PACE_READY] = "ready", [PACE_LINE] = "line", NULL};
    unsigned index = PACE_READY;
    bool found = word[0] == '\0' || words_find(paces, "input pace", word, &index, error);
    *pace = index;
    return found;
}

bool feed_is_buffer(const Mcufarm__V1__Feed *message)
{
    return message != NULL && message->way_case == MCUFARM__V1__FEED__WAY_BUFFER;
}

static struct stimulus read_pins(enum stimulus_kind kind, const Mcufarm__V1__PinFeed *message)
{
    struct stimulus stimulus = {
        .kind = kind,
        .pin_count = (unsigned)min_u64(message->n_names, STIMULUS_MAX_PINS + 1),
        .step_ps = message->step_ns != 0 ? words_time_after(0, message->step_ns) : PS_PER_MS,
    };
    for (size_t i = 0; i < min_u64(message->n_names, STIMULUS_MAX_PINS); i++) {
        stimulus.pins[i] = message->names[i];
    }
    return stimulus;
}

bool feed_read_stimulus(const Mcufarm__V1__Feed *message, struct stimulus *stimulus,
                        struct sim_error *error)
{
    *stimulus = (struct stimulus){.kind = STIMULUS_UART};
    switch (message != NULL ? message->way_case : MCUFARM__V1__FEED__WAY__NOT_SET) {
    case MCUFARM__V1__FEED__WAY_UART:
        stimulus->target = message->uart->name[0] != '\0' ? message->uart->name : NULL;
        return feed_read_pace(message->uart->pace, &stimulus->pace, error);
    case MCUFARM__V1__FEED__WAY_PART:
        *stimulus = (struct stimulus){.kind = STIMULUS_REPLIES, .target = message->part};
        return true;
    case MCUFARM__V1__FEED__WAY_PINS:
        *stimulus = read_pins(STIMULUS_LEVELS, message->pins);
        return true;
    case MCUFARM__V1__FEED__WAY_ANALOG:
        *stimulus = read_pins(STIMULUS_VOLTAGES, message->analog);
        return true;
    default:
        return true;
    }
}

static bool find_way(struct session *session, const Mcufarm__V1__Feed *message, struct feed *feed,
                     struct sim_error *error)
{
    feed->is_buffer = feed_is_buffer(message);
    if (feed->is_buffer) {
        return feed_buffer_find(session, message->buffer, &feed->buffer, error);
    }
    struct stimulus stimulus;
    return feed_read_stimulus(message, &stimulus, error) &&
           stimulus_check(session->machine, &stimulus, &feed->stimulus, error);
}

bool feed_check(struct session *session, const Mcufarm__V1__Feed *message, size_t size,
                struct sim_error *error)
{
    if (feed_is_buffer(message) && feed_buffer_may_move(session, message->buffer)) {
        return feed_buffer_check_names(session, message->buffer, error);
    }
    struct feed feed = {0};
    return find_way(session, message, &feed, error) &&
           (feed.is_buffer || size <= feed_max_bytes(&feed) ||
            sim_fail(error, "a feed takes %zu bytes at most", feed_max_bytes(&feed)));
}

struct feed *feed_create(struct session *session, const Mcufarm__V1__Feed *message,
                         struct sim_error *error)
{
    struct feed *feed = calloc(1, sizeof(*feed));
    if (feed == NULL) {
        sim_fail(error, "out of memory for a feed");
    } else if (!find_way(session, message, feed, error)) {
        feed_destroy(feed);
        return NULL;
    }
    return feed;
}

void feed_destroy(struct feed *feed)
{
    free(feed);
}

size_t feed_max_bytes(const struct feed *feed)
{
    return feed->is_buffer ? feed->buffer.bytes.size : CONSOLE_INPUT_MAX;
}

bool feed_length_is_register(const struct feed *feed)
{
    return feed->is_buffer && feed->buffer.length_is_register;
}

bool feed_give(const struct feed *feed, struct machine *m, const uint8_t *bytes, size_t size,
               struct sim_error *error)
{
    if (feed->is_buffer) {
        feed_buffer_fill(&feed->buffer, m, bytes, size);
        return true;
    }
    struct checked_stimulus stimulus = feed->stimulus;
    stimulus.given.bytes = bytes;
    stimulus.given.size = size;
    return stimulus_give_checked(m, &stimulus, error);
}

size_t feed_bytes_left(const struct feed *feed, const struct machine *m)
{
    return feed->is_buffer ? 0 : stimulus_bytes_left(m, &feed->stimulus);
}

size_t feed_bytes_untouched(const struct feed *feed, const struct machine *m)
{
    return stimulus_bytes_untouched(m, &feed->stimulus);
}
