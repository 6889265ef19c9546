/* How much memory a worker holds between commands. These are sizes, which the host's speed and load
 * do not change. */
#include "tests/system/server/farm.h"
#include "tests/system/server/processes.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef MCUFARM_SANITIZE
/* A sanitizer has shadow memory, and holds on to what is freed. */
#define BOUND_KIB(kib) (UINT64_C(64) * (kib))
#else
#define BOUND_KIB(kib) (kib)
#endif

enum {
    ROUGHNESS_KIB = 256, /* of the totals that some kernels show an ordinary user */
};

/* What the worker has beyond its template. A page that it has copied from there is not counted, as
 * the kernel shows an ordinary user no more than the totals. */
static uint64_t growth_kib(const struct farm *farm)
{
    struct family family = family_await(farm->broker.pid, 1);
    struct footprint worker = proc_footprint(family.workers[0]);
    struct footprint template = proc_footprint(family.template_pid);
    assert_true(worker.anonymous_kib > 0 && template.anonymous_kib > 0);
    uint64_t kib = worker.anonymous_kib + worker.page_tables_kib;
    uint64_t base_kib = template.anonymous_kib + (worker.pss_kib == 0 ? ROUGHNESS_KIB : 0);
    return kib > base_kib ? kib - base_kib : 0;
}

/* A worker tidies up after it has replied. */
static void await_bound(const struct farm *farm, uint64_t bound_kib)
{
    unsigned turns = 0;
    for (uint64_t kib; (kib = growth_kib(farm)) > bound_kib;) {
        char wish[96];
        snprintf(wish, sizeof wish, "a worker to go from %" PRIu64 " KiB to %" PRIu64, kib,
                 bound_kib);
        keep_waiting(&turns, wish);
    }
}

static const char *create(struct farm *farm, const char *board, const char *path)
{
    const char *image = farm_upload(farm, path);
    return text_at(
        ask(farm->peer, "create_session", "{'board': '%s', 'images': ['%s']}", board, image), "id");
}

static json_t *converse(struct farm *farm, const char *session, const char *line, const char *until)
{
    json_t *result =
        ask(farm->peer, "run", "{'session': '%s', 'input': {'text': '%s\\r'}, 'until': '%s'}",
            session, line, until);
    assert_text_at(result, "stop.reason", "matched");
    return result;
}

static void check_shell(struct farm *farm, const char *path, uint64_t bound_kib)
{
    const char *session = create(farm, "stm32f4_discovery", path);
    for (unsigned i = 0; i < 20; i++) {
        converse(farm, session, "echo enough to have code compiled", "compiled\\r\\n> ");
    }
    await_bound(farm, bound_kib);
}

static void a_shell_is_small(void **state)
{
    check_shell(*state, FIRMWARE("bench_shell"), BOUND_KIB(376));
}

static void megabytes_of_dwarf_add_little(void **state)
{
    check_shell(*state, FIRMWARE("bench_shell_large"), BOUND_KIB(480));
}

static void a_verdict_leaves_no_copy_behind(void **state)
{
    struct farm *farm = *state;
    const char *session = create(farm, "stm32f4_discovery", FIRMWARE("verdict_waits_Os"));
    json_t *result =
        ask(farm->peer, "run",
            "{'session': '%s', 'input': {'text': 'TP-'}, 'duration_ns': 20000000}", session);
    assert_text_at(result, "stop.reason", "stuck");
    await_bound(farm, BOUND_KIB(320));
}

static void an_idle_session_drops_large_caches_and_goes_on_the_same(void **state)
{
    struct farm *farm = *state;
    const char *session = create(farm, "microbit", MICROPYTHON_HEX);
    ask(farm->peer, "run", "{'session': '%s', 'until': '>>> '}", session);
    converse(farm, session, "sum(range(100))", "4950\\r\\n>>> ");
    await_bound(farm, BOUND_KIB(560));

    json_t *forks = ask(farm->peer, "fork", "{'session': '%s'}", session);
    json_t *expected = converse(farm, text_at(forks, "sessions.0.id"), "sum(range(200))", "19900");
    json_t *result = converse(farm, session, "sum(range(200))", "19900");
    assert_text_at(result, "state_hash", text_at(expected, "state_hash"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FARM_TEST(a_shell_is_small),
        FARM_TEST(megabytes_of_dwarf_add_little),
        FARM_TEST(a_verdict_leaves_no_copy_behind),
        FARM_TEST(an_idle_session_drops_large_caches_and_goes_on_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
