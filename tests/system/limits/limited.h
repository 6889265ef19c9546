/* A farm whose limits a test sets and changes. */
#pragma once

#include "tests/system/server/farm.h"

/* The workers are stand-ins, which behave unless a seed says otherwise. */
struct farm *limited_start(void **state, const char *config);
struct farm *limited_start_with_cores(void **state, const char *config, const char *cores);

/* Returns once the broker has taken the new configuration. */
void limited_reload(struct farm *farm, const char *config);

/* Request `id` is refused by the limit of `setting`, "sessions = 2". Returns the error. */
#define assert_limited(peer, id, setting) limited_assert(HERE, peer, id, setting)
#define assert_over(peer, setting, ...) assert_limited(peer, peer_send(peer, __VA_ARGS__), setting)
json_t *limited_assert(struct test_place place, struct peer *peer, uint64_t id,
                       const char *setting);

#define assert_stopped_by(result, setting)                  \
    do {                                                    \
        json_t *stop = json_at(result, "stop");             \
        assert_text_at(stop, "reason", "quota");            \
        assert_contains(text_at(stop, "message"), setting); \
    } while (0)

#define ON_SESSION "{'session': '%s'}"
#define NEW_SESSION "{'board': 'stm32f4_discovery', 'images': ['%s']}"
#define ENDLESS_RUN "{'session': '%s', 'input': {'text': '%s'}, " FOR_EVER "}"
