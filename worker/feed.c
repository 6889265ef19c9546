#include "worker/feed.h"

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

bool feed_read_pace(const char *word, enum input_pace *pace, struct sim_error *error)
{
    static const char *const paces[] = {[PACE_READY] = "ready", [PACE_LINE] = "line", NULL};
    unsigned index = PACE_READY;
    bool found = word[0] == '\0' || words_find(paces, "input pace", word, &index, error);
    *pace = index;
    return found;
}

static bool find_uart(const struct machine *m, const Mcufarm__V1__UartFeed *message,
                      struct feed *feed, struct sim_error *error)
{
    struct stimulus stimulus = {.kind = STIMULUS_UART};
    if (message != NULL) {
        stimulus.target = message->name[0] != '\0' ? message->name : NULL;
        if (!feed_read_pace(message->pace, &stimulus.pace, error)) {
            return false;
        }
    }
    return stimulus_check(m, &stimulus, &feed->stimulus, error);
}

static bool find_way(struct session *session, const Mcufarm__V1__Feed *message, struct feed *feed,
                     struct sim_error *error)
{
    const struct machine *m = session->machine;
    switch (message != NULL ? message->way_case : MCUFARM__V1__FEED__WAY__NOT_SET) {
    case MCUFARM__V1__FEED__WAY__NOT_SET:
        return find_uart(m, NULL, feed, error);
    case MCUFARM__V1__FEED__WAY_UART:
        return find_uart(m, message->uart, feed, error);
    case MCUFARM__V1__FEED__WAY_BUFFER:
        feed->is_buffer = true;
        return feed_buffer_find(session, message->buffer, &feed->buffer, error);
    default:
        return sim_fail(error, "a feed goes into a `uart` or a `buffer`");
    }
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
