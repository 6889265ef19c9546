/*
 * Does the firmware still serve its input? It is given more, and has to react outside its handlers:
 * a receive interrupt goes on filling its ring long after the main loop is lost.
 */
#include <stdlib.h>

#include "sim/core/recorder.h"
#include "worker/fuzz/chance.h"
#include "worker/fuzz/tester.h"

enum {
    /* Enough for a block that the firmware awaits whole. */
    BLOCK_FILLER_BYTES = 4 * KIB,
    OTHER_FILLER_BYTES = 64,
    MAX_DOUBLINGS = 16,
    SLICES_PER_WAIT = 8,
    /* What a look at the edges counts as. */
    EVENT_WORK = 2000,
};

/* Tells the edges of handlers from the rest, by looking at them at each entry and return. */
struct observer {
    struct recorder recorder; /* first */
    struct tester *tester;
    enum edge_role role; /* that the thread's edges get */

    /* What the thread has done. */
    unsigned strange_edges; /* that are neither background nor of its present wait */
    bool has_served;
    bool was_home;

    bool is_drowsy; /* it sleeps with no tick, so even the edge of its wait will be strange */
    bool has_taken;
};

static void note_thread_edge(struct observer *o, unsigned place)
{
    const struct edge *edge = &o->tester->edges.all[place];
    uint32_t waiting_slice = o->tester->execution.waiting_slice;
    bool is_waiting = waiting_slice != 0 && edge->slice >= waiting_slice;
    o->was_home |= (edge->roles & EDGE_HOME) != 0;
    if ((edge->roles & (EDGE_BACKGROUND | o->role)) == 0 && !is_waiting) {
        o->strange_edges++;
        o->has_served |= (edge->roles & EDGE_SERVING) != 0;
    }
    edges_give_role(&o->tester->edges, place, o->role);
}

static void collect(struct observer *o, bool in_thread)
{
    struct edges *edges = &o->tester->edges;
    edges_collect(edges, o->tester->rig.m);
    o->tester->rig.work += EVENT_WORK;
    for (unsigned i = 0; in_thread && i < edges->fresh_count; i++) {
        note_thread_edge(o, edges->fresh[i].place);
    }
}

static void hear(struct recorder *recorder, const struct cpu_event *event, uint64_t now_ps)
{
    (void)now_ps;
    struct observer *o = (struct observer *)recorder;
    if (event->kind == CPU_EVENT_ENTERED || event->kind == CPU_EVENT_RETURNED) {
        run_charge(o->tester->rig.m, EVENT_WORK);
        collect(o, event->kind == CPU_EVENT_ENTERED && rig_has_left_thread(&o->tester->rig));
    }
}

bool serving_is_at_home_address(const struct tester *t)
{
    uint32_t pc = rig_register(&t->rig, CORE_PC);
    for (unsigned i = 0; i < t->habits.home_address_count; i++) {
        if (t->habits.home_addresses[i] == pc) {
            return true;
        }
    }
    return false;
}

static enum stop_reason observe_until(struct observer *o, uint64_t end_ps)
{
    struct rig *rig = &o->tester->rig;
    recorder_attach(rig->m, &o->recorder);
    enum stop_reason stop = rig_run_until(rig, end_ps);
    recorder_detach(rig->m, &o->recorder);
    collect(o, rig_exception(rig) == 0);
    o->was_home |= !o->tester->habits.has_home_edges && serving_is_at_home_address(o->tester);
    return stop;
}

void serving_mark_thread(struct tester *t, uint64_t end_ps, enum edge_role role)
{
    struct observer o = {.recorder.cpu = hear, .tester = t, .role = role};
    observe_until(&o, end_ps);
}

static bool has_reacted(const struct observer *o)
{
    const struct tester *t = o->tester;
    if (t->rig.way == WAY_PART && o->has_taken) {
        return true;
    }
    if (t->rig.way == WAY_UART && t->habits.takes_input && !o->has_taken) {
        return false;
    }
    return o->has_served || o->strange_edges > (o->is_drowsy ? 1 : 0) ||
           (o->was_home && !t->habits.serves_in_thread);
}

/* Gives the firmware until `end_ps` to react, and longer while it takes input. Returns false if the
 * machine can run no further. */
static bool await_reaction(struct observer *o, struct input input, uint64_t end_ps)
{
    struct tester *t = o->tester;
    struct rig *rig = &t->rig;
    size_t bytes_left = rig_bytes_left(rig) + input.size;
    uint64_t grace_ps = 2 * (t->habits.latency_ps + t->habits.byte_ps) + rig->hang_ps / 32;
    end_ps = max_u64(end_ps, rig_now(rig) + grace_ps);
    if (rig->way != WAY_ARGUMENT) {
        rig_give(rig, input);
    }
    for (unsigned i = 0; rig_now(rig) < end_ps && !has_reacted(o); i++) {
        uint64_t length_ps = execution_least_slice_ps(t) << min_u64(i, MAX_DOUBLINGS);
        enum stop_reason stop = observe_until(o, min_u64(rig_now(rig) + length_ps, end_ps));
        if (rig_bytes_left(rig) < bytes_left) {
            bytes_left = rig_bytes_left(rig);
            o->has_taken = true;
            end_ps = max_u64(end_ps, rig_now(rig) + grace_ps);
        }
        if (stop != STOP_TIME_LIMIT) {
            return stop == STOP_IDLE;
        }
    }
    return true;
}

/* Every value, and so every line end and level. A buffer is emptied instead, as far as it can be.
 */
static struct draft make_filler(const struct tester *t, bool is_waiting)
{
    enum way way = t->rig.way;
    /* The time that it takes is granted to firmware that is busy, too. */
    size_t uart_size = is_waiting
                           ? BLOCK_FILLER_BYTES
                           : min_u64(t->rig.hang_ps / SLICES_PER_WAIT / (t->habits.byte_ps + 1),
                                     BLOCK_FILLER_BYTES);
    size_t size = way == WAY_UART     ? uart_size
                  : way < WAY_BUFFER  ? OTHER_FILLER_BYTES
                  : way == WAY_BUFFER ? t->execution.input.size
                                      : 0;
    struct draft filler = draft_create(size);
    filler.size = size;
    for (size_t i = 0; way < WAY_BUFFER && i < size; i++) {
        filler.bytes[i] = (uint8_t)hash_with(size, i);
    }
    return filler;
}

static void offer_input(struct observer *o)
{
    struct tester *t = o->tester;
    const struct execution *e = &t->execution;
    bool is_waiting = rig_is_waiting(&t->rig);
    static const uint8_t lowest[2 * sizeof(uint64_t)] = {0};
    uint8_t highest[sizeof(lowest)];
    memset(highest, UINT8_MAX, sizeof(highest));
    struct input first[] = {habits_sample(0), e->input};
    if (t->rig.way == WAY_LEVELS) {
        first[0] = (struct input){lowest, sizeof(lowest)};
        first[1] = (struct input){highest, sizeof(highest)};
    }
    bool goes_on = true;
    for (unsigned i = 0; t->rig.way < WAY_BUFFER && goes_on && i < COUNT_OF(first); i++) {
        goes_on = await_reaction(o, first[i], 0) && !has_reacted(o);
    }
    if (goes_on) {
        struct draft filler = make_filler(t, is_waiting);
        uint64_t end_ps = max_u64(e->progress_ps + t->rig.hang_ps + 2 * t->habits.latency_ps,
                                  rig_now(&t->rig) + t->rig.hang_ps / SLICES_PER_WAIT);
        await_reaction(o, draft_input(&filler), end_ps);
        free(filler.bytes);
    }
}

bool serving_goes_on(struct tester *t)
{
    struct rig *rig = &t->rig;
    if (rig->way >= WAY_BUFFER && t->habits.ends_unprompted) {
        return false;
    }
    struct observer o = {
        .recorder.cpu = hear,
        .tester = t,
        .role = EDGE_NOTED,
        .is_drowsy = rig->m->chip->cpu->activity(rig->m) != CPU_RUNNING &&
                     (t->execution.stop == STOP_IDLE || t->edges.fresh_count == 0),
    };
    offer_input(&o);
    edges_forget_noted(&t->edges);
    return has_reacted(&o) || rig->abandoned;
}
