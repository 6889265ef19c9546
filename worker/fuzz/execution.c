/* An execution, slice by slice, and when it ends. */
#include "sim/core/clock.h"
#include "worker/fuzz/chance.h"
#include "worker/fuzz/tester.h"

enum {
    /* Enough for some turns of a main loop. */
    LEAST_SLICE_CYCLES = 2048,
    SLEEPER_PROBE_CYCLES = 16384,
    MAX_DOUBLINGS = 32,
    SLICES_PER_HANG = 8,
    /* That any glance may spend on firmware that has not come to rest. */
    GLANCE_WORK = 300000,

    /* The short slices at the end of a watch, whose poses a glance is to know. */
    SAMPLED_SLICES = 6,
    /* How much more often than an input has bytes an edge may be taken in serving it. */
    SERVING_SLACK = 2,
};

/* A slice of waiting firmware takes in its next tick, if that is no further off than this. */
#define LONGEST_TICK_PS (10 * PS_PER_MS)
#define LONGEST_LEAST_SLICE_PS PS_PER_MS

struct pose pose_find(const struct tester *t, uint64_t hash)
{
    const struct pose *pose = &t->poses[hash % POSE_SLOTS];
    return pose->hash == hash ? *pose : (struct pose){.hash = hash};
}

void pose_note(struct tester *t, struct pose pose)
{
    struct pose *slot = &t->poses[pose.hash % POSE_SLOTS];
    if (slot->kind == POSE_RESTING && pose.kind != POSE_RESTING) {
        return;
    }
    /* A loop that has been seen to end cannot be taken for a hang at a glance. */
    if (slot->hash != pose.hash || slot->kind != POSE_PASSING || pose.kind != POSE_HUNG) {
        *slot = pose;
    }
}

static bool rests(const struct tester *t)
{
    return pose_find(t, t->execution.pose).kind == POSE_RESTING;
}

void execution_begin(struct tester *t, struct input input, struct comparison_log *log)
{
    struct rig *rig = &t->rig;
    struct execution *e = &t->execution;
    edges_begin(&t->edges);
    rig_start(rig, input);
    /* Firmware that sleeps when it waits has few loops to skip, and a look for one is slow. */
    if (t->habits.sleeps) {
        rig->m->run.probe_interval = SLEEPER_PROBE_CYCLES;
        rig->m->run.probe_tick = rig->m->state->cpu_tick + SLEEPER_PROBE_CYCLES;
    }
    if (log != NULL) {
        log->count = 0;
        feedback_log_comparisons(rig->m, log); /* until the next rewind */
    }
    uint64_t now_ps = rig_now(rig);
    *e = (struct execution){
        .input = input,
        .first_ps = now_ps,
        .first_instruction = rig->m->state->instructions,
        .first_work = rig->work,
        .bytes_left = rig_bytes_left(rig),
        .progress_ps = now_ps,
        .progress_work = rig->work,
        .unrest_ps = now_ps,
        .news_ps = now_ps,
        .taken_ps = now_ps,
    };
}

/* What the edges of one slice show. */
struct slice {
    uint64_t hash; /* of those that are no background */
    bool has_home_edge;
    bool has_progress;
    bool has_news;
    bool is_novel;
};

static struct slice count_edges(struct tester *t)
{
    struct edges *edges = &t->edges;
    const struct execution *e = &t->execution;
    struct slice slice = {0};
    edges_collect(edges, t->rig.m);
    for (unsigned i = 0; i < edges->fresh_count; i++) {
        unsigned place = edges->fresh[i].place;
        struct edge *edge = &edges->all[place];
        if (edge->count == 0) {
            edges->taken[edges->taken_count++] = (uint16_t)place;
            edge->executions += edge->executions != UINT32_MAX;
            slice.has_news |= (edge->roles & EDGE_UNPROMPTED) == 0;
            slice.is_novel |= edge->good_classes == 0;
        }
        edge->count = (uint32_t)min_u64((uint64_t)edge->count + edges->fresh[i].count, UINT32_MAX);
        edge->slice = e->slices;
        slice.has_home_edge |= (edge->roles & EDGE_HOME) != 0;
        slice.has_progress |=
            (edge->roles & EDGE_SERVING) != 0 && edge->count <= e->input.size + SERVING_SLACK;
        if ((edge->roles & EDGE_BACKGROUND) == 0) {
            slice.hash = hash_with(slice.hash, place);
        }
    }
    return slice;
}

/* A machine that has come to rest is told by its place alone, as its last slice has all that it did
 * before. The place of one that runs is left out, unless there is nothing else to go by. */
static uint64_t pose_of(struct tester *t, const struct slice *slice)
{
    struct rig *rig = &t->rig;
    const struct execution *e = &t->execution;
    uint64_t pose = hash_with(rig_register(rig, CORE_SP), e->bytes_left != 0);
    if (e->stop == STOP_IDLE) {
        return hash_with(hash_with(pose, rig_register(rig, CORE_LR)), rig_register(rig, CORE_PC));
    }
    if (t->edges.fresh_count == 0 || rig->m->chip->cpu->activity(rig->m) != CPU_RUNNING) {
        pose = hash_with(pose, rig_register(rig, CORE_PC));
    }
    return hash_with(hash_with(pose, slice->hash + slice->has_home_edge), run_armed_alarms(rig->m));
}

static void note_news(struct tester *t, const struct slice *slice)
{
    struct execution *e = &t->execution;
    uint64_t gap_ps = e->last_ps - e->news_ps;
    if (gap_ps <= t->rig.hang_ps + t->habits.latency_ps) {
        /* Twice, as another input finds the firmware's timers at another phase. */
        const struct patience needed = {e->rested_since_news ? 2 * gap_ps : 0,
                                        e->quiet_slices > 0 ? 2 * (t->rig.work - e->progress_work)
                                                            : 0};
        e->needed = patience_for_both(e->needed, needed);
    }
    if (slice->is_novel) {
        e->needed_novel = e->needed;
    }
    e->news_ps = e->last_ps;
    e->news_instructions = e->last_instruction;
    e->rested_since_news = false;
}

static void note_progress(struct tester *t, bool by_chip)
{
    struct execution *e = &t->execution;
    if (by_chip && e->quiet_slices > 0) {
        e->longest_stall_ps = max_u64(e->longest_stall_ps, e->last_ps - e->progress_ps);
        e->longest_stall_work = max_u64(e->longest_stall_work, t->rig.work - e->progress_work);
    }
    e->taken_ps = by_chip ? e->last_ps : e->taken_ps;
    e->progress_ps = e->last_ps;
    e->progress_work = t->rig.work;
    e->unrest_ps = e->last_ps;
    e->waiting_slice = 0;
}

void execution_run_slice(struct tester *t, uint64_t length_ps)
{
    struct rig *rig = &t->rig;
    struct execution *e = &t->execution;
    e->slices++;
    if (e->waiting_slice == 0 && rig_now(rig) - e->progress_ps >= rig->hang_ps / 4) {
        e->waiting_slice = e->slices;
    }
    e->stop = rig_run_until(rig, rig_now(rig) + length_ps);
    e->last_ps = rig_now(rig);
    e->last_instruction = rig->m->state->instructions;

    struct slice slice = count_edges(t);
    size_t bytes_left = rig_bytes_left(rig);
    bool was_taken = bytes_left < e->bytes_left;
    e->bytes_left = bytes_left;
    if (slice.has_news || slice.has_progress || was_taken) {
        note_news(t, &slice);
    }
    if (slice.has_progress || was_taken) {
        note_progress(t, was_taken);
    }
    e->quiet_slices = was_taken ? 0 : e->quiet_slices + 1;
    e->is_pose_blurred = e->quiet_slices > 2 && slice.hash != 0 && !e->is_pose_blurred;
    e->pose = pose_of(t, &slice);
    if (rests(t)) {
        e->rested_since_news = true;
        e->unrest_ps = e->last_ps;
    }
    symptoms_gather(t);
}

uint64_t execution_least_slice_ps(const struct tester *t)
{
    const struct machine *m = t->rig.m;
    return min_u64(clock_duration_ps(m, m->chip->core_clock, LEAST_SLICE_CYCLES),
                   LONGEST_LEAST_SLICE_PS);
}

/* Waiting costs nothing, and a pose says more if it has a tick in it. */
static uint64_t with_next_tick(struct tester *t, uint64_t length_ps)
{
    uint64_t wait_ps = t->rig.m->next_alarm_ps - rig_now(&t->rig);
    if (wait_ps > LONGEST_TICK_PS || !rig_is_waiting(&t->rig)) {
        return length_ps;
    }
    return max_u64(length_ps, wait_ps + execution_least_slice_ps(t));
}

/* While input flows, one slice is to see it all arrive. After that they double. */
static uint64_t next_slice_ps(struct tester *t)
{
    const struct execution *e = &t->execution;
    uint64_t least_ps = execution_least_slice_ps(t);
    uint128 length_ps = (uint128)least_ps << min_u64(e->quiet_slices, MAX_DOUBLINGS);
    if (e->quiet_slices == 0) {
        length_ps += (uint128)e->bytes_left * t->habits.byte_ps;
    }
    uint64_t span_ps = max_u64(t->rig.hang_ps, rig_now(&t->rig) - e->progress_ps);
    uint64_t most_ps = max_u64(span_ps / SLICES_PER_HANG, least_ps);
    return with_next_tick(t, length_ps < most_ps ? (uint64_t)length_ps : most_ps);
}

void execution_run_next_slice(struct tester *t)
{
    execution_run_slice(t, next_slice_ps(t));
}

static uint64_t hang_limit_ps(const struct tester *t)
{
    return t->rig.hang_ps + 2 * t->habits.latency_ps;
}

static bool has_waited_enough(const struct tester *t, struct patience patience)
{
    const struct execution *e = &t->execution;
    uint64_t waited_ps = e->last_ps - e->progress_ps;
    if (t->rig.settle_ps != 0) {
        return waited_ps >= (e->bytes_left == 0 ? t->rig.settle_ps : hang_limit_ps(t));
    }
    uint64_t work =
        max_u64(patience.work, GLANCE_WORK) + (e->bytes_left > 0 ? 2 * t->habits.latency_work : 0);
    return (rests(t) && e->last_ps - e->news_ps >= patience.settle_ps) ||
           t->rig.work - e->progress_work >= work ||
           waited_ps >= max_u64(hang_limit_ps(t), patience.settle_ps);
}

void execution_glance(struct tester *t, struct patience patience)
{
    struct execution *e = &t->execution;
    do {
        /* A long slice may hide that the firmware came to rest in it, and a short one shows that.
         */
        bool is_check = e->is_pose_blurred && rig_is_waiting(&t->rig);
        uint64_t length_ps =
            is_check ? with_next_tick(t, execution_least_slice_ps(t)) : next_slice_ps(t);
        e->quiet_slices -= is_check;
        uint64_t settled_ps = e->progress_ps + t->rig.settle_ps;
        if (e->slices > 0 && e->bytes_left == 0 && settled_ps > e->last_ps) {
            length_ps = settled_ps - e->last_ps;
        }
        execution_run_slice(t, length_ps);
    } while (e->ending == ENDING_NONE && e->stop != STOP_IDLE && !has_waited_enough(t, patience));
    if (e->ending == ENDING_NONE) {
        e->ending = rests(t) ? ENDING_RESTING : ENDING_UNSURE;
    }
    e->glanced_pose = e->pose;
    feedback_log_comparisons(t->rig.m, NULL);
}

/* Firmware at rest is watched for as long as a replay runs, if that is cheap. */
void execution_wait_long(struct tester *t, uint64_t limit_ps, uint64_t work)
{
    struct execution *e = &t->execution;
    uint64_t end_work = t->rig.work + work;
    while (e->ending != ENDING_OVER && e->stop != STOP_IDLE) {
        bool is_enough = rests(t) ? t->rig.work >= end_work ||
                                        e->last_ps >= t->rig.origin_ps + RUN_DEFAULT_LIMIT_PS
                                  : e->last_ps - e->unrest_ps >= limit_ps;
        if (is_enough) {
            return;
        }
        execution_run_next_slice(t);
    }
}

struct sampled_poses {
    unsigned count;
    uint64_t list[SAMPLED_SLICES + 1];
};

/* The first is the pose as it is. Even a machine at rest runs once more, for its loop's edges. */
static struct sampled_poses sample_poses(struct tester *t)
{
    struct execution *e = &t->execution;
    struct sampled_poses poses = {1, {e->pose}};
    uint32_t first_slice = e->slices + 1;
    for (unsigned i = 0; i < SAMPLED_SLICES && e->ending != ENDING_OVER; i++) {
        execution_run_slice(t, with_next_tick(t, execution_least_slice_ps(t) << i / 2));
        poses.list[poses.count++] = e->pose;
        if (e->stop == STOP_IDLE) {
            break;
        }
    }
    e->waiting_slice = e->waiting_slice != 0 ? e->waiting_slice : first_slice;
    return poses;
}

/* The core may be in the handler of a fault, or of an interrupt that has none of its own. */
static void look_for_fault(struct tester *t)
{
    struct machine *m = t->rig.m;
    char message[sizeof(m->run.stop.message)];
    uint32_t address = 0;
    if (m->chip->cpu->explain_fault(m, message, sizeof(message), &address)) {
        symptoms_gather(t);
        t->execution.ending = ENDING_OVER;
    }
}

/* Returns whether it has found a new way to rest. */
static bool judge_rest(struct tester *t)
{
    struct execution *e = &t->execution;
    bool was_known = rests(t);
    const struct sampled_poses poses = sample_poses(t);
    if (e->ending != ENDING_OVER && !was_known) {
        look_for_fault(t);
    }
    if (e->ending == ENDING_OVER) {
        return false;
    }
    /* One task of several may be gone while the machine looks as it always does. */
    bool is_doubtful = !was_known || t->habits.serves_in_thread;
    if (is_doubtful && !t->rig.ignores_failure[FAILURE_HANG] && !serving_goes_on(t)) {
        symptoms_add_hang(t);
        return false;
    }
    e->ending = ENDING_RESTING;
    for (unsigned i = 0; i < poses.count; i++) {
        pose_note(t, (struct pose){poses.list[i], POSE_RESTING, NULL});
    }
    return !was_known;
}

void execution_watch(struct tester *t, uint64_t work)
{
    struct execution *e = &t->execution;
    uint64_t glanced_pose = e->glanced_pose;
    execution_wait_long(t, hang_limit_ps(t), work);
    if (e->ending != ENDING_OVER && judge_rest(t) && e->stop != STOP_IDLE) {
        /* The test of its service cut the watch short, and a timer may have been running. */
        execution_begin(t, e->input, NULL);
        execution_run_next_slice(t);
        execution_wait_long(t, hang_limit_ps(t), work);
        e->ending = e->ending == ENDING_OVER ? ENDING_OVER : ENDING_RESTING;
        e->glanced_pose = glanced_pose;
    }
    if (e->symptom_count == 0) {
        pose_note(t, (struct pose){glanced_pose, POSE_PASSING, NULL});
    }
}
