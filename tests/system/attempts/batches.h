/* Requests for attempts, and all that their events say. */
#pragma once

#include "tests/system/server/farm.h"

/* Each takes an image's id. The second starts where obedient.c awaits its commands. */
#define POWER_ON "'start': {'board': 'stm32f4_discovery', 'images': ['%s']}"
#define READY "'start': {'board': 'stm32f4_discovery', 'images': ['%s'], 'after': 'ready\\n'}"

#define SEEDS(count) "'sweeps': [{'seed': {}, 'count': '" #count "'}]"
/* Attempts that never end, and more quick ones than ever end. */
#define ENDLESS "'run': {'input': {'text': 's'}, " FOR_EVER "}, " SEEDS(64)
#define COUNTLESS "'run': {'input': {'text': '+p'}}, " SEEDS(1000000000000)

/* peer_send, with the events kept from now on. */
#define batch_send(peer, ...) (batch_listen(peer), peer_send(peer, "attempts", __VA_ARGS__))
void batch_listen(struct peer *peer);

/* The reply, with the results of the events as its `results`. It checks that they came in order,
 * and agree with the counts and the outcomes. */
json_t *batch_reply(struct peer *peer, uint64_t id);
#define batch_ask(peer, ...) batch_reply(peer, batch_send(peer, __VA_ARGS__))

/* Returns once an event has come. */
void batch_await_progress(struct peer *peer);

json_t *item_at(json_t *json, const char *path, size_t index);

#define assert_same_at(a, a_path, b, b_path) batch_assert_same(HERE, a, a_path, b, b_path)
void batch_assert_same(struct test_place place, json_t *a, const char *a_path, json_t *b,
                       const char *b_path);
