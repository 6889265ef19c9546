/* Snapshots, restores, forks and resets, across workers. */
#include <inttypes.h>

#include "tests/support/random.h"
#include "tests/system/server/farm.h"
#include "tests/system/server/processes.h"

static const char *take_snapshot(struct farm *farm, const char *session)
{
    return text_at(ask(farm->peer, "snapshot", "{'session': '%s'}", session), "id");
}

static const char *hash_of(struct farm *farm, const char *session)
{
    return text_at(ask(farm->peer, "get_session", "{'session': '%s'}", session), "state_hash");
}

static void a_restore_brings_back_the_state_and_the_queued_input(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_boot(farm);
    json_t *then = farm_obey(farm, session, "++");
    ask(farm->peer, "send_input", "{'session': '%s', 'input': {'text': 'p'}}", session);
    json_t *snapshot = ask(farm->peer, "snapshot", "{'session': '%s'}", session);
    assert_text_at(snapshot, "session", session);
    assert_text_at(snapshot, "board", "stm32f4_discovery");
    assert_text_at(snapshot, "images.0", farm->image);
    assert_text_at(snapshot, "time_ns", text_at(then, "time_ns"));
    assert_text_at(snapshot, "state_hash", hash_of(farm, session));

    for (unsigned i = 0; i < 2; i++) {
        assert_prints(farm, session, "+p", "2\n3\n");
        json_t *restored = ask(farm->peer, "restore", "{'session': '%s', 'snapshot': '%s'}",
                               session, text_at(snapshot, "id"));
        assert_text_at(restored, "state_hash", text_at(snapshot, "state_hash"));
        assert_text_at(restored, "instructions", text_at(then, "instructions"));
    }
}

static void snapshots_are_listed_and_deleted(void **state)
{
    struct farm *farm = *state;
    const char *first = farm_boot(farm);
    const char *second = farm_boot(farm);
    const char *of_first = take_snapshot(farm, first);
    const char *of_second = take_snapshot(farm, second);
    ask(farm->peer, "close_session", "{'session': '%s'}", first);
    json_t *list = ask(farm->peer, "list_snapshots", "{}");
    assert_int_equal(count_at(list, "snapshots"), 2);
    assert_text_at(list, "snapshots.0.id", of_first);
    list = ask(farm->peer, "list_snapshots", "{'session': '%s'}", second);
    assert_int_equal(count_at(list, "snapshots"), 1);
    assert_text_at(list, "snapshots.0.id", of_second);

    ask(farm->peer, "restore", "{'session': '%s', 'snapshot': '%s'}", second, of_first);
    ask(farm->peer, "delete_snapshot", "{'snapshot': '%s'}", of_first);
    assert_prints(farm, second, "+p", "1\n");
    assert_refused(farm->peer, "not-found", of_first, "delete_snapshot", "{'snapshot': '%s'}",
                   of_first);
    assert_refused(farm->peer, "not-found", "no snapshot", "restore",
                   "{'session': '%s', 'snapshot': '%s'}", second, of_first);
    assert_refused(farm->peer, "not-found", "no snapshot", "create_session", "{'snapshot': '%s'}",
                   of_first);
}

static void a_snapshot_keeps_its_images_for_naming_addresses(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_boot(farm);
    const char *snapshot = take_snapshot(farm, session);
    ask(farm->peer, "close_session", "{'session': '%s'}", session);
    ask(farm->peer, "delete_image", "{'image': '%s'}", farm->image);

    session = text_at(ask(farm->peer, "create_session", "{'snapshot': '%s'}", snapshot), "id");
    ask(farm->peer, "delete_snapshot", "{'snapshot': '%s'}", snapshot);
    json_t *forks = ask(farm->peer, "fork", "{'session': '%s'}", session);
    json_t *result = farm_obey(farm, text_at(forks, "sessions.0.id"), "g");
    assert_text_at(result, "findings.0.function", "write_gated_register");
}

static void a_restore_brings_the_snapshots_images_but_not_another_board(void **state)
{
    struct farm *farm = *state;
    const char *create = "create_session";
    const char *elf = farm_upload(farm, FIRMWARE("obedient_microbit"));
    const char *hex = farm_upload(farm, MICROPYTHON_HEX);
    const char *ours =
        text_at(ask(farm->peer, create, "{'board': 'microbit', 'images': ['%s']}", elf), "id");
    const char *python =
        text_at(ask(farm->peer, create, "{'board': 'microbit', 'images': ['%s']}", hex), "id");
    json_t *result = ask(farm->peer, "run", "{'session': '%s', 'until': '>>> '}", python);
    assert_text_at(result, "stop.backtrace.0.function", "");

    const char *snapshot = take_snapshot(farm, ours);
    json_t *restored =
        ask(farm->peer, "restore", "{'session': '%s', 'snapshot': '%s'}", python, snapshot);
    assert_text_at(restored, "images.0", elf);
    result = farm_obey(farm, python, "+p");
    assert_text_at(result, "console", "ready\n1\n");
    assert_text_at(result, "stop.backtrace.0.function", "semihost_call");

    assert_refused(farm->peer, "invalid-argument", "of the board microbit", "restore",
                   "{'session': '%s', 'snapshot': '%s'}", farm_boot(farm), snapshot);
    assert_refused(farm->peer, "invalid-argument", "brings its own", create,
                   "{'snapshot': '%s', 'seed': 0}", snapshot);
}

static void forks_start_equal_and_go_their_own_ways(void **state)
{
    enum {
        COUNT = 20
    };
    struct farm *farm = *state;
    json_t *parent = ask(farm->peer, "create_session",
                         "{'board': 'stm32f4_discovery', 'images': ['%s'], 'seed': 5, 'lenient': "
                         "true, 'engine': 'interpreter', 'labels': {'job': 'a'}}",
                         farm->image);
    const char *session = text_at(parent, "id");
    const char *hash = text_at(farm_obey(farm, session, "+"), "state_hash");
    json_t *forks = ask(farm->peer, "fork", "{'session': '%s', 'count': %d}", session, COUNT);
    assert_int_equal(count_at(forks, "sessions"), COUNT);
    family_await(farm->broker.pid, COUNT + 1);
    const char *pluses = "++++++++++++++++++++p";
    for (unsigned i = 0; i < COUNT; i++) {
        json_t *child = json_array_get(json_at(forks, "sessions"), i);
        assert_text_at(child, "parent", session);
        assert_text_at(child, "labels.job", "a");
        assert_text_at(child, "engine", "interpreter");
        assert_int_equal(number_at(child, "seed"), 5);
        assert_true(flag_at(child, "lenient"));
        assert_string_equal(hash_of(farm, text_at(child, "id")), hash);
        json_t *result = farm_obey(farm, text_at(child, "id"), pluses + i);
        assert_int_equal(number_at(result, "console"), 1 + COUNT - i);
    }
    assert_string_equal(hash_of(farm, session), hash);
    assert_int_equal(count_at(ask(farm->peer, "list_snapshots", "{}"), "snapshots"), 0);

    forks = ask(farm->peer, "fork", "{'session': '%s', 'labels': {'try': 'b'}}", session);
    assert_int_equal(count_at(forks, "sessions"), 1);
    assert_int_equal(count_at(forks, "sessions.0.labels"), 1);
    assert_text_at(forks, "sessions.0.labels.try", "b");
    assert_refused(farm->peer, "limit", "1024", "fork", "{'session': '%s', 'count': 1025}",
                   session);
    assert_refused(farm->peer, "invalid-argument", "needs a key", "fork",
                   "{'session': '%s', 'labels': {'': 'b'}}", session);
}

static void a_run_continues_the_same_in_other_workers(void **state)
{
    static const char *const engines[] = {"", "interpreter"};
    struct farm *farm = *state;
    const char *unbroken = farm_create(farm, 0);
    const char *session = farm_create(farm, 0);
    ask(farm->peer, "send_input", "{'session': '%s', 'input': {'text': 'pts'}}", unbroken);
    ask(farm->peer, "send_input", "{'session': '%s', 'input': {'text': 'pts'}}", session);
    struct random random = {test_seed(2)};
    uint64_t total = 0;
    for (unsigned i = 0; i < 40; i++) {
        uint64_t steps = random_magnitude(&random, 50000);
        total += steps;
        ask(farm->peer, "run", "{'session': '%s', 'max_instructions': %" PRIu64 "}", session,
            steps);
        json_t *next = ask(farm->peer, "create_session", "{'snapshot': '%s', 'engine': '%s'}",
                           take_snapshot(farm, session), engines[i % COUNT_OF(engines)]);
        ask(farm->peer, "close_session", "{'session': '%s'}", session);
        session = text_at(next, "id");
    }
    json_t *result = ask(farm->peer, "run", "{'session': '%s', 'max_instructions': %" PRIu64 "}",
                         unbroken, total);
    assert_int_equal(number_at(result, "instructions"), total);
    assert_text_at(result, "state_hash", hash_of(farm, session));
}

static void a_reset_keeps_ram_and_a_power_cycle_does_not(void **state)
{
    struct farm *farm = *state;
    const char *session = farm_boot(farm);
    json_t *before = farm_obey(farm, session, "+B");
    uint64_t boots = number_at(before, "console");
    json_t *after = ask(farm->peer, "reset", "{'session': '%s'}", session);
    assert_text_at(after, "time_ns", text_at(before, "time_ns"));
    assert_prints(farm, session, "p", "ready\n0\n");
    assert_int_equal(number_at(farm_obey(farm, session, "B"), "console"), boots + 1);

    ask(farm->peer, "reset", "{'session': '%s', 'power_cycle': true}", session);
    assert_prints(farm, session, "", "ready\n");
    assert_int_equal(number_at(farm_obey(farm, session, "B"), "console"), boots);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FARM_TEST(a_restore_brings_back_the_state_and_the_queued_input),
        FARM_TEST(snapshots_are_listed_and_deleted),
        FARM_TEST(a_snapshot_keeps_its_images_for_naming_addresses),
        FARM_TEST(a_restore_brings_the_snapshots_images_but_not_another_board),
        FARM_TEST(forks_start_equal_and_go_their_own_ways),
        FARM_TEST(a_run_continues_the_same_in_other_workers),
        FARM_TEST(a_reset_keeps_ram_and_a_power_cycle_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
