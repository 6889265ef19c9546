/* A search's failures: each cause is told when it is found, and again with its smallest input. */
#include <stdlib.h>

#include "worker/fuzz/search.h"

enum {
    MAX_TRIES = 4096,
};

/* About a second of the host's time. */
#define MINIMISING_WORK UINT64_C(1500000000)

struct minimising {
    struct search *search;
    const struct sighting *sighting;
    bool trusts_poses; /* a glance is enough to know a hang, which is otherwise slow to show */
    unsigned tries;
    uint64_t end_work;
    uint64_t time_ps; /* at which the last input that was run to its end failed */
};

static bool fails_so(struct minimising *mi, struct input input, bool afresh)
{
    struct tester *t = &mi->search->tester;
    const struct execution *e = &t->execution;
    const struct cause *cause = mi->sighting->cause;
    mi->tries++;
    execution_begin(t, input, NULL);
    execution_glance(t, mi->sighting->patience);
    if (e->ending == ENDING_UNSURE && mi->trusts_poses &&
        pose_find(t, e->glanced_pose).kind == POSE_HUNG) {
        return pose_find(t, e->glanced_pose).cause == cause;
    }
    if (e->ending == ENDING_UNSURE || (e->ending == ENDING_RESTING && mi->sighting->is_late)) {
        execution_watch(t, WATCH_WORK);
    }
    const struct causes causes = causes_find(t, afresh);
    unsigned index = causes_index(&causes, cause);
    if (index < causes.count) {
        mi->time_ps = causes.time_ps[index];
    }
    return index < causes.count;
}

static bool keeps_cause(void *context, struct draft *draft)
{
    struct minimising *mi = context;
    guards_mend_quietly(mi->search, draft, mi->sighting->patience);
    return fails_so(mi, draft_input(draft), false);
}

static bool may_go_on(void *context)
{
    const struct minimising *mi = context;
    const struct rig *rig = &mi->search->tester.rig;
    return mi->tries < MAX_TRIES && rig->work < mi->end_work && !rig->abandoned;
}

/* Returns whether the result has been seen to fail, by a run to its end. */
static bool minimise(struct minimising *mi, struct draft *draft, bool trusts_poses)
{
    const struct rig *rig = &mi->search->tester.rig;
    const struct shrink_test test = {keeps_cause, may_go_on, mi};
    mi->trusts_poses = trusts_poses;
    mi->tries = 0;
    mi->end_work = rig->work + MINIMISING_WORK;
    draft_set(draft, mi->sighting->input);
    shrinking_shorten(draft, &test);
    shrinking_remove_messages(draft, &test);
    shrinking_simplify(draft, &test, rig->way == WAY_UART ? 'a' : 0);
    shrinking_shorten(draft, &test);
    mi->trusts_poses = false;
    return fails_so(mi, draft_input(draft), true);
}

static void tell(struct search *s, const struct cause *cause, struct input input, uint64_t time_ps)
{
    Mcufarm__V1__FuzzFailure *failure = report_failure(&s->tester, cause, input, time_ps);
    if (failure != NULL) {
        failure->first_execution = s->executions;
        s->host.found_failure(s->host.context, failure);
    }
}

void failures_note(struct search *s, const struct sighting *sighting)
{
    struct cause *cause = sighting->cause;
    if (cause->is_reported || s->host.knows_failure(s->host.context, cause->id)) {
        cause->is_reported = true;
        cause->untold_count++;
        return;
    }
    uint64_t first_work = s->tester.rig.work;
    tell(s, cause, sighting->input, sighting->time_ps);
    cause->is_reported = true;
    cause->untold_count++;

    struct draft *draft = &s->failing_inputs[cause - s->tester.causes];
    struct minimising mi = {.search = s, .sighting = sighting};
    *draft = draft_copy_of(sighting->input);
    bool is_hang = cause->kind == FAILURE_HANG;
    if (minimise(&mi, draft, is_hang) || (is_hang && minimise(&mi, draft, false))) {
        tell(s, cause, draft_input(draft), mi.time_ps);
    }
    /* The step that found the failure would otherwise have used up its share for a long time. */
    s->tester.rig.work = first_work;
}
