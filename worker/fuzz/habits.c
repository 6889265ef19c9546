/* Learning what the firmware is like when nothing is wrong: first with no input, then with a few
 * samples. */
#include <inttypes.h>

#include "sim/debug/backtrace.h"
#include "worker/fuzz/tester.h"

enum {
    /* More than a watch, so that nothing that the firmware does by itself is news to one. */
    UNPROMPTED_WORK = 20000000,
    UNPROMPTED_HANGS = 2,
    /* The empty input's first share is the rest of the boot. */
    BOOT_SHARE = 4,
    /* How long a sample waits to be taken. */
    SAMPLE_HANGS = 4,
    HOME_SLICES = 24,
    HOME_SLICE_LENGTHS = 6,
    HOME_STEPS = 256,
    EARLY_SLICES = 64,
    LONG_BOOT_WORK = 250000,
    /* Telling handlers from the thread is slow, and a main loop soon shows itself. */
    THREAD_WORK = 2000000,
};

struct input habits_sample(unsigned number)
{
    const struct input samples[SAMPLE_INPUTS] = {
        INPUT_OF_TEXT("1\r\n"),
        INPUT_OF_TEXT("some 25 words\r\n"),
        INPUT_OF_TEXT("\x01\x80\x00\xfe\x10\xc3\x7f\x02\xff\x40\x05\x9a\x21\x00\xe7\x06\r\n"),
    };
    return samples[number];
}

static bool is_failure(const struct finding *finding)
{
    return finding->severity == SEVERITY_ERROR || finding->kind == FINDING_FAULT;
}

static void notice_findings(struct rig *rig, const struct findings *findings, const char *when)
{
    for (unsigned i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->list[i];
        char place[GUIDE_NAME_BYTES];
        if (is_failure(finding) && !rig->ignores_finding[finding->kind]) {
            guide_name_code(rig->m, finding->address, place);
            rig_notice(rig, "%s, so it is no failure of an input: %s: %s: %s, at %s", when,
                       finding_kind_name(finding->kind), finding->subject, finding->message, place);
        }
    }
}

/* ---- With no input */

static void give_role(struct edges *edges, unsigned first_slice, enum edge_role role)
{
    for (unsigned i = 0; i < edges->taken_count; i++) {
        struct edge *edge = &edges->all[edges->taken[i]];
        edge->roles |= edge->slice >= first_slice ? role : 0;
    }
}

static bool can_go_on(const struct execution *e)
{
    return e->stop == STOP_TIME_LIMIT;
}

/* Returns the first slice that lies after the boot. */
static uint32_t run_unprompted(struct tester *t)
{
    struct rig *rig = &t->rig;
    struct execution *e = &t->execution;
    uint64_t least_ps = UNPROMPTED_HANGS * rig->hang_ps;
    uint32_t steady_slice = 0;
    execution_begin(t, INPUT_OF_TEXT(""), NULL);
    for (bool is_enough = false; !is_enough;) {
        execution_run_next_slice(t);
        uint64_t elapsed_ps = e->last_ps - e->first_ps;
        if (steady_slice == 0 && elapsed_ps >= least_ps / BOOT_SHARE) {
            steady_slice = e->slices + 1;
        }
        is_enough = !can_go_on(e) ||
                    (elapsed_ps >= least_ps && (rig->work - e->first_work >= UNPROMPTED_WORK ||
                                                elapsed_ps >= RUN_DEFAULT_LIMIT_PS));
    }
    if (e->stop == STOP_IDLE) {
        execution_run_slice(t, execution_least_slice_ps(t));
        return e->slices;
    }
    return can_go_on(e) ? steady_slice : e->slices + 1;
}

static void find_home_addresses(struct tester *t)
{
    struct rig *rig = &t->rig;
    struct habits *habits = &t->habits;
    enum stop_reason stop = STOP_STEPPED;
    for (unsigned i = 0; i < HOME_STEPS && stop == STOP_STEPPED; i++) {
        if (rig_exception(rig) == 0 && habits->home_address_count < MAX_HOME_ADDRESSES) {
            habits->home_addresses[habits->home_address_count++] = rig_register(rig, CORE_PC);
        }
        stop = rig_run_to_instruction(rig, rig->m->state->instructions + 1,
                                      rig_now(rig) + rig->hang_ps);
    }
    edges_collect(&t->edges, rig->m);
}

/* Runs for `span_ps`, or as much of that as is cheap. */
static void mark_thread(struct tester *t, uint64_t span_ps, enum edge_role role)
{
    struct rig *rig = &t->rig;
    uint64_t end_ps = rig_now(rig) + span_ps;
    uint64_t end_work = rig->work + THREAD_WORK;
    uint64_t length_ps = execution_least_slice_ps(t);
    for (uint64_t time_ps = rig_now(rig); time_ps < end_ps && rig->work < end_work;) {
        time_ps = min_u64(time_ps + length_ps, end_ps);
        serving_mark_thread(t, time_ps, role);
        length_ps += length_ps / 2;
    }
}

static void find_home(struct tester *t)
{
    struct execution *e = &t->execution;
    mark_thread(t, t->rig.hang_ps, EDGE_HOME);
    for (unsigned place = 0; place < FEEDBACK_EDGES; place++) {
        struct edge *edge = &t->edges.all[place];
        if ((edge->roles & EDGE_HOME) != 0) {
            edge->roles |= EDGE_UNPROMPTED | EDGE_BACKGROUND;
            t->habits.has_home_edges = true;
        }
    }
    t->habits.sleeps = t->rig.m->chip->cpu->activity(t->rig.m) == CPU_WAITING;
    find_home_addresses(t);
    for (unsigned i = 0; i < HOME_SLICES && (can_go_on(e) || e->stop == STOP_IDLE); i++) {
        e->quiet_slices = i % HOME_SLICE_LENGTHS;
        execution_run_next_slice(t);
        pose_note(t, (struct pose){e->pose, POSE_RESTING, NULL});
    }
}

/* For a while after its start, firmware may sleep where it always does, but with other timers
 * running. */
static void find_early_rests(struct tester *t)
{
    struct rig *rig = &t->rig;
    struct execution *e = &t->execution;
    uint32_t home_stack_pointer = rig_register(rig, CORE_SP);
    if (rig->m->chip->cpu->activity(rig->m) != CPU_WAITING) {
        return;
    }
    execution_begin(t, INPUT_OF_TEXT(""), NULL);
    for (unsigned i = 0; i < EARLY_SLICES && (i == 0 || can_go_on(e)); i++) {
        e->quiet_slices = i % HOME_SLICE_LENGTHS;
        execution_run_next_slice(t);
        if (rig_is_waiting(rig) && serving_is_at_home_address(t) &&
            rig_register(rig, CORE_SP) == home_stack_pointer) {
            pose_note(t, (struct pose){e->pose, POSE_RESTING, NULL});
        }
    }
}

static void notice_unprompted_end(struct tester *t)
{
    struct rig *rig = &t->rig;
    const struct execution *e = &t->execution;
    if (e->stop == STOP_EXITED && e->exit_code != 0) {
        rig_notice(rig, "the empty input exits with code %" PRId32 ", so that is no failure",
                   e->exit_code);
    } else if (e->stop == STOP_BREAKPOINT) {
        rig_notice(rig, "the empty input reaches %s, so that is no failure",
                   rig->places[rig->m->run.stop.hit.index]);
    } else {
        return;
    }
    const struct causes causes = causes_find(t, false);
    for (unsigned i = 0; i < causes.count; i++) {
        causes.list[i]->is_habit = true;
    }
}

static bool has_finding(const struct findings *findings, enum finding_kind kind)
{
    for (unsigned i = 0; i < findings->count; i++) {
        if (findings->list[i].kind == kind && is_failure(&findings->list[i])) {
            return true;
        }
    }
    return false;
}

static void learn_unprompted(struct tester *t)
{
    struct rig *rig = &t->rig;
    struct habits *habits = &t->habits;
    const struct execution *e = &t->execution;
    bool ignored[FAILURE_KINDS];
    memcpy(ignored, rig->ignores_failure, sizeof(ignored));
    rig->ignores_failure[FAILURE_FAULT] = true;
    rig->ignores_failure[FAILURE_WATCHDOG] = true;
    rig->ignores_failure[FAILURE_FINDING] = true;

    uint32_t steady_slice = run_unprompted(t);
    give_role(&t->edges, 0, EDGE_UNPROMPTED);
    give_role(&t->edges, steady_slice, EDGE_BACKGROUND);
    habits->ends_unprompted = e->stop == STOP_EXITED || e->stop == STOP_MATCHED;
    if (can_go_on(e) || e->stop == STOP_IDLE) {
        find_home(t);
    }
    habits->unprompted_findings = rig->m->findings;
    notice_findings(rig, &habits->unprompted_findings, "this happens with no input too");
    if (can_go_on(e)) {
        find_early_rests(t);
    } else {
        notice_unprompted_end(t);
    }

    memcpy(rig->ignores_failure, ignored, sizeof(ignored));
    rig->stops_on_fault =
        !ignored[FAILURE_FAULT] && !has_finding(&habits->unprompted_findings, FINDING_FAULT);
}

/* ---- With samples */

/* What the samples show together. */
struct tally {
    unsigned reactions;       /* samples that took an edge that the empty input does not */
    unsigned thread_servings; /* that did so outside a handler */

    uint64_t taking_ps;
    size_t taken_bytes;
};

/* The first reaction's edges are candidates, and each later one strikes out those that it lacks. */
static void narrow_serving_edges(struct tester *t, struct tally *tally)
{
    struct edges *edges = &t->edges;
    bool has_reacted = false;
    for (unsigned i = 0; i < edges->taken_count; i++) {
        has_reacted |= (edges->all[edges->taken[i]].roles & EDGE_UNPROMPTED) == 0;
    }
    for (unsigned place = 0; has_reacted && place < FEEDBACK_EDGES; place++) {
        struct edge *edge = &edges->all[place];
        bool serves = edge->count != 0 && (edge->roles & EDGE_UNPROMPTED) == 0 &&
                      (tally->reactions == 0 || (edge->roles & EDGE_SERVING) != 0);
        edge->roles = (edge->roles & ~EDGE_SERVING) | (serves ? EDGE_SERVING : 0);
    }
    tally->reactions += has_reacted;
}

static bool thread_reacts(struct tester *t, struct input sample, uint64_t span_ps)
{
    rig_start(&t->rig, sample);
    mark_thread(t, span_ps, EDGE_NOTED);
    bool reacts = false;
    for (unsigned i = 0; i < t->edges.noted_count; i++) {
        reacts |= (t->edges.all[t->edges.noted[i]].roles & EDGE_UNPROMPTED) == 0;
    }
    edges_forget_noted(&t->edges);
    return reacts;
}

static void learn_from_sample(struct tester *t, struct input sample, struct tally *tally)
{
    struct habits *habits = &t->habits;
    struct execution *e = &t->execution;
    execution_begin(t, sample, NULL);
    size_t first_bytes_left = e->bytes_left;
    do {
        execution_run_next_slice(t);
    } while (can_go_on(e) && e->ending == ENDING_NONE && e->bytes_left > 0 &&
             e->last_ps - e->taken_ps < SAMPLE_HANGS * t->rig.hang_ps);
    tally->taking_ps += e->taken_ps - e->first_ps;
    tally->taken_bytes += first_bytes_left - min_u64(e->bytes_left, first_bytes_left);
    habits->latency_ps = max_u64(habits->latency_ps, e->longest_stall_ps);
    habits->latency_work = max_u64(habits->latency_work, e->longest_stall_work);

    execution_wait_long(t, t->rig.hang_ps, WATCH_WORK);
    habits->latency_ps = max_u64(habits->latency_ps, e->needed.settle_ps / 2);
    narrow_serving_edges(t, tally);
    if (t->rig.way == WAY_UART) {
        tally->thread_servings += thread_reacts(t, sample, e->news_ps - e->first_ps);
    }
}

/* Firmware that reads one message, and then waits for ever, is not hung by it. */
static void learn_last_rest(struct tester *t)
{
    struct cause *ends[SAMPLE_INPUTS - 1];
    for (unsigned i = 0; i < COUNT_OF(ends); i++) {
        execution_begin(t, habits_sample(i + 1), NULL);
        execution_glance(t, (struct patience){0});
        if (t->execution.ending != ENDING_UNSURE) {
            return;
        }
        execution_watch(t, WATCH_WORK);
        const struct causes causes = causes_find(t, false);
        ends[i] = causes.count == 1 ? causes.list[0] : NULL;
        if (ends[i] == NULL || ends[i]->kind != FAILURE_HANG || ends[i] != ends[0]) {
            return;
        }
    }
    ends[0]->is_habit = true;
    t->habits.serves_in_thread = false;
    rig_notice(&t->rig, "the firmware ends so whatever it is given, so it is no failure: %s",
               ends[0]->message);
}

static void learn_from_samples(struct tester *t, bool is_read)
{
    struct rig *rig = &t->rig;
    struct habits *habits = &t->habits;
    struct tally tally = {0};
    for (unsigned i = 0; is_read && i < SAMPLE_INPUTS; i++) {
        learn_from_sample(t, habits_sample(i), &tally);
    }
    habits->byte_ps = tally.taking_ps / max_u64(tally.taken_bytes, 1);
    habits->takes_input = is_read;
    habits->serves_in_thread = tally.thread_servings == SAMPLE_INPUTS;
    if (!is_read) {
        rig_notice(rig, "the firmware never reads the input%s",
                   rig->way == WAY_UART
                       ? ": no UART that it would go to has its receiver on and a pin, and nothing "
                         "reads semihosting or RTT; name another UART, or another way in"
                       : ": it reads nothing from that part");
    } else if (tally.reactions == 0 && rig->way >= WAY_BUFFER) {
        rig_notice(rig, "sample inputs made no difference to the firmware's course. If start-up "
                        "code clears the buffer, start later, where it is about to be read");
    }
    if (is_read && rig->way == WAY_UART) {
        learn_last_rest(t);
    }
}

static void notice_long_boot(struct tester *t)
{
    const struct execution *e = &t->execution;
    execution_begin(t, INPUT_OF_TEXT(""), NULL);
    execution_glance(t, (struct patience){0});
    if (t->rig.settle_ps == 0 && t->rig.work - e->first_work > LONG_BOOT_WORK) {
        rig_notice(&t->rig,
                   "the firmware takes input before it has finished starting, so every execution "
                   "repeats some of that; it is faster to start after its prompt");
    }
}

void habits_learn(struct tester *t, bool covers_start)
{
    struct rig *rig = &t->rig;
    bool is_read = rig->way > WAY_PART || start_find(t, covers_start);
    edges_collect(&t->edges, rig->m);
    notice_findings(rig, &t->habits.start_findings, "this happens before any input is read");
    learn_unprompted(t);
    learn_from_samples(t, is_read);
    if (is_read && rig->way <= WAY_PART) {
        notice_long_boot(t);
    }
}
