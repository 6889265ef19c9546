#include "batches.h"

void batch_listen(struct peer *peer)
{
    json_decref(peer->events);
    peer->events = json_array();
}

void batch_await_progress(struct peer *peer)
{
    while (json_array_size(peer->events) == 0) {
        assert_true(peer_receive(peer));
    }
}

json_t *item_at(json_t *json, const char *path, size_t index)
{
    assert_true(index < count_at(json, path));
    return json_array_get(json_at(json, path), index);
}

static void check_results(json_t *reply, json_t *results)
{
    uint64_t next = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        assert_true(number_at(result, "index") >= next);
        next = number_at(result, "index") + 1;
        if (json_at(result, "outcome") != NULL) {
            json_t *outcome = item_at(reply, "outcomes", number_at(result, "outcome"));
            assert_int_equal(flag_at(result, "success"), flag_at(outcome, "success"));
            assert_text_at(result, "reason", text_at(outcome, "result.stop.reason"));
            assert_true(number_at(outcome, "ranges.0.first") < next);
        }
    }
    assert_true(next <= number_at(reply, "done") || json_at(reply, "session") != NULL);
}

json_t *batch_reply(struct peer *peer, uint64_t id)
{
    json_t *reply = peer_reply(peer, id);
    json_t *results = json_array();
    json_object_set_new(reply, "results", results);
    uint64_t done = 0;
    size_t announced = 0;
    for (size_t i = 0; i < json_array_size(peer->events); i++) {
        json_t *progress = json_at(json_array_get(peer->events, i), "attempts");
        assert_true(number_at(progress, "done") > done);
        done = number_at(progress, "done");
        json_array_extend(results, json_at(progress, "results"));
        for (size_t j = 0; j < count_at(progress, "outcomes"); j++) {
            assert_same_at(item_at(progress, "outcomes", j), "result",
                           item_at(reply, "outcomes", announced++), "result");
        }
    }
    assert_int_equal(announced, count_at(reply, "outcomes"));
    uint64_t counted = number_at(reply, "ungrouped");
    for (size_t i = 0; i < announced; i++) {
        counted += number_at(item_at(reply, "outcomes", i), "count");
    }
    assert_int_equal(number_at(reply, "done"), done);
    assert_int_equal(counted, done);
    assert_int_equal(number_at(reply, "successes") + number_at(reply, "failures"), done);
    check_results(reply, results);
    return reply;
}

void batch_assert_same(struct test_place place, json_t *a, const char *a_path, json_t *b,
                       const char *b_path)
{
    if (!json_equal(json_at(a, a_path), json_at(b, b_path))) {
        test_fail_at(place, "%s is %.700s, but %s is %.700s", a_path,
                     json_dumps(json_at(a, a_path), JSON_ENCODE_ANY), b_path,
                     json_dumps(json_at(b, b_path), JSON_ENCODE_ANY));
    }
}
