/* The order in which quanta are granted. */
#include <event2/event.h>

#include "broker/server/scheduler.h"
#include "tests/support/test.h"

enum {
    MAX_RUNS = 128
};

struct pretend_run {
    struct ticket ticket;
    struct world *world;
    unsigned quanta;
};

struct world {
    struct event_base *events;
    struct scheduler scheduler;
    struct share shares[2];
    struct pretend_run runs[MAX_RUNS];
    unsigned run_count;
    struct pretend_run *granted[MAX_RUNS]; /* a ring, the oldest grant first */
    unsigned grants_given;
    unsigned grants_used;
};

static void on_granted(void *owner)
{
    struct pretend_run *run = owner;
    run->quanta++;
    run->world->granted[run->world->grants_given++ % MAX_RUNS] = run;
}

static void world_init(struct world *world, unsigned cores)
{
    *world = (struct world){.events = event_base_new()};
    scheduler_init(&world->scheduler, cores);
    share_init(&world->shares[0], &world->scheduler);
    share_init(&world->shares[1], &world->scheduler);
}

static void world_release(struct world *world)
{
    for (unsigned i = 0; i < world->run_count; i++) {
        ticket_destroy(&world->runs[i].ticket);
    }
    event_base_free(world->events);
}

static struct pretend_run *start_runs(struct world *world, unsigned tenant, unsigned count)
{
    struct pretend_run *first = &world->runs[world->run_count];
    for (unsigned i = 0; i < count; i++) {
        struct pretend_run *run = &world->runs[world->run_count++];
        run->world = world;
        assert_true(
            ticket_init(&run->ticket, &world->shares[tenant], world->events, on_granted, run));
        ticket_request(&run->ticket);
    }
    return first;
}

/* Each quantum ends in its turn, and its run asks for another. */
static void finish_quanta(struct world *world, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        ticket_request(&world->granted[world->grants_used++ % MAX_RUNS]->ticket);
    }
}

static void runs_of_one_tenant_get_equal_turns(void **state)
{
    (void)state;
    struct world world;
    world_init(&world, 3);
    struct pretend_run *runs = start_runs(&world, 0, 10);
    finish_quanta(&world, 20); /* until none is new */
    for (unsigned i = 0; i < 10; i++) {
        runs[i].quanta = 0;
    }
    finish_quanta(&world, 1000);
    assert_int_equal(world.grants_given - world.grants_used, 3);
    for (unsigned i = 0; i < 10; i++) {
        assert_int_equal(runs[i].quanta, 100);
    }
    world_release(&world);
}

static void a_tenant_gains_nothing_by_having_more_runs(void **state)
{
    (void)state;
    for (unsigned cores = 1; cores <= 2; cores++) {
        struct world world;
        world_init(&world, cores);
        start_runs(&world, 0, 100);
        struct pretend_run *lone = start_runs(&world, 1, 1);
        finish_quanta(&world, 1000);
        assert_in_range(lone->quanta, 498, 502);
        world_release(&world);
    }
}

static void a_new_run_goes_before_old_ones_without_starving_them(void **state)
{
    (void)state;
    struct world world;
    world_init(&world, 1);
    start_runs(&world, 0, 50);
    finish_quanta(&world, 200);
    struct pretend_run *fresh = start_runs(&world, 0, 20);
    finish_quanta(&world, 1);
    assert_int_equal(fresh[0].quanta, 1);
    finish_quanta(&world, 19);
    assert_int_equal(fresh[9].quanta, 1);
    assert_int_equal(fresh[10].quanta, 0);
    world_release(&world);
}

static void an_overdue_quantum_gives_its_core_up_once(void **state)
{
    (void)state;
    struct world world;
    world_init(&world, 1);
    struct pretend_run *runs = start_runs(&world, 0, 3);
    assert_int_equal(runs[1].quanta, 0);
    event_base_loop(world.events, EVLOOP_ONCE);
    assert_int_equal(runs[1].quanta, 1);
    assert_true(ticket_is_granted(&runs[0].ticket));
    ticket_withdraw(&runs[0].ticket);
    assert_int_equal(runs[2].quanta, 0);
    ticket_withdraw(&runs[1].ticket);
    assert_int_equal(runs[2].quanta, 1);
    world_release(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_of_one_tenant_get_equal_turns),
        cmocka_unit_test(a_tenant_gains_nothing_by_having_more_runs),
        cmocka_unit_test(a_new_run_goes_before_old_ones_without_starving_them),
        cmocka_unit_test(an_overdue_quantum_gives_its_core_up_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
