#include "worker/fuzz/rig.h"

#include <stdarg.h>
#include <stdio.h>

#include "sim/core/console.h"
#include "sim/core/feedback.h"
#include "sim/core/rewind.h"
#include "worker/feed.h"

enum {
    /* What a rewind, and a look at a slice's edges, count as. */
    REWIND_WORK = 3000,
    SLICE_WORK = 1000,
    NOTICE_BYTES = 640,
    XPSR_EXCEPTION = 0x1ff,
    EXC_RETURN_TO_THREAD = 1 << 3,
};

bool rig_init(struct rig *rig, struct session *session, const Mcufarm__V1__FuzzTarget *target,
              struct sim_error *error)
{
    rig->session = session;
    rig->m = session->machine;
    rig->origin_ps = rig_now(rig);
    if (!target_read(rig, target, error)) {
        return false;
    }
    if (!feedback_count_edges(rig->m, true)) {
        return sim_fail(error, "out of memory for the counts of edges");
    }
    rig->mark = rewind_mark(rig->m, error);
    return rig->mark != NULL;
}

void rig_release(struct rig *rig)
{
    if (rig->mark != NULL) {
        rig_rewind(rig);
        rewind_drop(rig->m, rig->mark);
    }
    (void)feedback_count_edges(rig->m, false);
    feed_destroy(rig->feed);
    pool_release(&rig->pool);
}

void rig_grant(struct rig *rig, uint32_t duration_us)
{
    rig->quantum_end_us = running_host_time_us() + duration_us;
}

void rig_pause_now(struct rig *rig)
{
    rig->abandoned = rig->abandoned || !rig->pause(rig->pause_context);
}

void rig_pause_if_due(struct rig *rig)
{
    if (running_host_time_us() >= rig->quantum_end_us) {
        rig_pause_now(rig);
    }
}

Mcufarm__Worker__Effort *rig_take_effort(struct rig *rig)
{
    Mcufarm__Worker__Effort *effort =
        pool_message(&rig->session->pool, &mcufarm__worker__effort__descriptor);
    effort->virtual_ns = rig->unbilled_ps / PS_PER_NS;
    effort->instructions = rig->unbilled_instructions;
    rig->unbilled_ps %= PS_PER_NS;
    rig->unbilled_instructions = 0;
    return effort;
}

void rig_notice(struct rig *rig, const char *format, ...)
{
    char text[NOTICE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (rig->notice_count < RIG_MAX_NOTICES && !rig->abandoned) {
        rig->notices[rig->notice_count++] = pool_format(&rig->pool, "%s", text);
    }
}

void rig_move_mark(struct rig *rig)
{
    struct sim_error error;
    rewind_drop(rig->m, rig->mark);
    rig->mark = rewind_mark(rig->m, &error);
    if (rig->mark == NULL) {
        link_fatal("%s", error.message);
    }
}

void rig_rewind(struct rig *rig)
{
    rewind_to_mark(rig->m, rig->mark);
    rig->work += REWIND_WORK;
}

/* A queue that stimuli of the start have filled takes no more, and the input then has no effect. */
void rig_give(struct rig *rig, struct input input)
{
    struct sim_error error;
    (void)feed_give(rig->feed, rig->m, input.bytes, input.size, &error);
}

void rig_start(struct rig *rig, struct input input)
{
    const struct run_options options = {
        .stop_on_fault = rig->stops_on_fault,
        .points = {rig->breakpoints, rig->breakpoint_count, NULL, 0},
        .coverage = rig->covers_lines,
        .unjudged = true,
    };
    struct sim_error error;
    rig_rewind(rig);
    if (!run_begin(rig->m, &options, &error)) {
        link_fatal("%s", error.message); /* target_read has checked the breakpoints */
    }
    rig_give(rig, input);
}

static bool run_portion(struct rig *rig)
{
    struct machine *m = rig->m;
    uint64_t first_ps = rig_now(rig);
    uint64_t first_instruction = m->state->instructions;
    uint64_t first_work = m->run.work;
    bool stopped = run_continue(m, RUNNING_PORTION_WORK);
    rig->work += m->run.work - first_work;
    rig->unbilled_ps += min_u64(rig_now(rig) - first_ps, NEVER - rig->unbilled_ps);
    rig->unbilled_instructions += m->state->instructions - first_instruction;

    size_t size;
    const uint8_t *output = console_take_output(m, &size);
    if (rig->console != NULL) {
        transcript_add(rig->console, output, size);
    }
    return stopped;
}

enum stop_reason rig_run_to_instruction(struct rig *rig, uint64_t instructions, uint64_t time_ps)
{
    run_resume(rig->m, min_u64(time_ps, TIME_MAX_PS), instructions);
    rig->work += SLICE_WORK;
    for (bool stopped = false; !stopped && !rig->abandoned;) {
        stopped = run_portion(rig);
        rig_pause_if_due(rig);
    }
    if (rig->abandoned) {
        return STOP_NONE;
    }
    enum stop_reason reason = rig->m->run.stop.reason;
    /* Nothing follows the end of a session's time. */
    return reason == STOP_TIME_LIMIT && time_ps > TIME_MAX_PS ? STOP_IDLE : reason;
}

enum stop_reason rig_run_until(struct rig *rig, uint64_t time_ps)
{
    return rig_run_to_instruction(rig, NEVER, time_ps);
}

size_t rig_bytes_left(const struct rig *rig)
{
    return feed_bytes_left(rig->feed, rig->m);
}

bool rig_is_waiting(const struct rig *rig)
{
    return rig->m->run.looping || rig->m->chip->cpu->activity(rig->m) != CPU_RUNNING;
}

unsigned rig_exception(const struct rig *rig)
{
    return rig_register(rig, CORE_XPSR) & XPSR_EXCEPTION;
}

bool rig_has_left_thread(const struct rig *rig)
{
    return (rig_register(rig, CORE_LR) & EXC_RETURN_TO_THREAD) != 0;
}
