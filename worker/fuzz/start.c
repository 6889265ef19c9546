/* Where executions start. Bytes for a UART or a part wait until the firmware takes them, and until
 * then have no effect at all, so the boot up to that instant is run once. */
#include "sim/core/console.h"
#include "worker/feed.h"
#include "worker/fuzz/tester.h"

enum {
    /* Each pass narrows the instant down to one of so many slices. */
    SLICES_PER_PASS = 32,
    MAX_SLICES_PER_DOUBLING = 4,
};

#define PRECISION_PS (2 * PS_PER_US)

/* The first byte is taken after `from_ps`, and by `to_ps`. */
struct span {
    uint64_t from_ps;
    uint64_t to_ps;
};

/* With a `step_ps` of 0, the slices grow. Returns false if it is never taken. A byte is taken as it
 * first has an effect, though it then has a frame's time to go. */
static bool find_first_take(struct rig *rig, uint64_t step_ps, struct span *span)
{
    rig_rewind(rig);
    struct input sample = habits_sample(0);
    size_t untouched = feed_bytes_untouched(rig->feed, rig->m) + sample.size;
    rig_start(rig, sample);
    *span = (struct span){rig_now(rig), rig_now(rig)};
    enum stop_reason stop = STOP_TIME_LIMIT;
    while (feed_bytes_untouched(rig->feed, rig->m) >= untouched) {
        uint64_t elapsed_ps = rig_now(rig) - rig->origin_ps;
        if (stop != STOP_TIME_LIMIT || elapsed_ps >= RUN_DEFAULT_LIMIT_PS) {
            return false;
        }
        uint64_t growing_ps = PRECISION_PS + elapsed_ps / MAX_SLICES_PER_DOUBLING;
        span->from_ps = rig_now(rig);
        stop = rig_run_until(rig, span->from_ps + (step_ps != 0 ? step_ps : growing_ps));
        span->to_ps = rig_now(rig);
    }
    return !rig->abandoned;
}

/* Up to `time_ps` the firmware does the same without input. */
static void move_mark_to(struct tester *t, uint64_t time_ps)
{
    struct rig *rig = &t->rig;
    struct habits *habits = &t->habits;
    rig_start(rig, INPUT_OF_TEXT(""));
    if (time_ps == rig_now(rig)) {
        return;
    }
    rig->m->findings = habits->start_findings;
    struct transcript console = {0};
    rig->console = &console;
    rig_run_until(rig, time_ps);
    rig->console = NULL;
    if (!rig->abandoned) {
        /* The output stays with the machine, for a replay and for the session's next run. */
        size_t size = 0;
        const uint8_t *output = transcript_end(&console, TRANSCRIPT_KEPT_BYTES, &size);
        console_keep(rig->m, output, size);
        habits->start_findings = rig->m->findings;
        rig_move_mark(rig);
    }
}

bool start_find(struct tester *t, bool covers_lines)
{
    struct span span;
    for (uint64_t step_ps = 0; find_first_take(&t->rig, step_ps, &span);) {
        t->rig.covers_lines = covers_lines;
        move_mark_to(t, span.from_ps);
        t->rig.covers_lines = false;
        uint64_t length_ps = span.to_ps - span.from_ps;
        if (length_ps <= PRECISION_PS) {
            return true;
        }
        step_ps = max_u64(length_ps / SLICES_PER_PASS, PRECISION_PS);
    }
    return false;
}
