/* The run loop: instructions and alarms in order of time, with the waits skipped. An alarm rings
 * before an instruction that starts at the same instant. */
#include "sim/core/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

#include "sim/core/clock.h"
#include "sim/core/console.h"
#include "sim/core/internal.h"
#include "sim/core/verdict.h"

enum {
    /* Looking for a loop costs a few hundred interpreted instructions, so the interval doubles
     * with each look that finds none. */
    MIN_PROBE_CYCLES = 32,
    MAX_PROBE_CYCLES = 4 << 20,
    /* From this interval on, a loop may be one that only counts its turns while it waits. */
    LONG_BUSY_CYCLES = 1 << 17,
    LOOK_BACKOFF = 3,
    MAX_LOOK_INSTRUCTIONS = 1 << 28,
    /* One more look this near the deadline finds a machine that has come to rest. */
    LAST_PROBE_CYCLES = 1024,
    /* About as many compiled cycles as a look costs. */
    ROUSED_CYCLES = 2048,
    /* What a turn of the run loop counts as, besides its cycles. */
    TURN_WORK = 200,
    RESET_WORK = 50000,
};

/* After an exit, bytes that the UARTs already hold get this long to leave. */
#define DRAIN_LIMIT_PS PS_PER_S

const char *stop_reason_name(enum stop_reason reason)
{
    static const char *const names[] = {
        [STOP_NONE] = "none",   [STOP_EXITED] = "exited",         [STOP_MATCHED] = "matched",
        [STOP_IDLE] = "idle",   [STOP_TIME_LIMIT] = "time-limit", [STOP_STUCK] = "stuck",
        [STOP_FAULT] = "fault", [STOP_STEPPED] = "stepped",       [STOP_BREAKPOINT] = "breakpoint",
    };
    return names[reason];
}

void machine_request_stop(struct machine *m, enum stop_reason reason, const char *format, ...)
{
    struct stop *stop = &m->run.stop;
    if (stop->reason != STOP_NONE) {
        return;
    }
    m->state->now_ps = machine_now(m);
    m->attention = true;
    stop->reason = reason;
    stop->address = m->chip->cpu->pc(m);

    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(stop->message, sizeof(stop->message), format, arguments);
    va_end(arguments);
}

bool run_begin(struct machine *m, const struct run_options *options, struct sim_error *error)
{
    const struct machine_state *state = m->state;
    uint64_t left_ps = TIME_MAX_PS - min_u64(state->now_ps, TIME_MAX_PS);
    if (options->has_duration && options->duration_ps > left_ps) {
        return sim_fail(error, "that would take the session past 200 days of virtual time");
    }
    if (options->until_size > CONSOLE_PATTERN_MAX) {
        return sim_fail(error, "the text to wait for is longer than %d bytes", CONSOLE_PATTERN_MAX);
    }
    if (options->baud > RUN_MAX_BAUD) {
        return sim_fail(error, "the baud rate may be %d at most", RUN_MAX_BAUD);
    }
    uint8_t far_end = INPUT_ANY_UART;
    if (options->uart != NULL && !serial_find_uart(m, options->uart, &far_end, error)) {
        return false;
    }
    unsigned awaited_pin = 0;
    if (!run_find_awaited_pin(m, options, &awaited_pin, error) ||
        !stop_points_check(m, &options->points, error)) {
        return false;
    }
    uint64_t duration_ps = options->has_duration ? options->duration_ps : RUN_DEFAULT_LIMIT_PS;
    uint64_t instructions = options->max_instructions != 0 ? options->max_instructions : NEVER;
    verdict_abandon(m);
    m->run = (struct run){
        .deadline_ps = state->now_ps + min_u64(duration_ps, left_ps),
        .limit_instructions =
            state->instructions + min_u64(instructions, NEVER - state->instructions),
        .has_duration = options->has_duration,
        .stop_on_fault = options->stop_on_fault,
        .stop_on_break = options->stop_on_break,
        .unjudged = options->unjudged,
        .is_terse = options->terse,
        .probe_tick = state->cpu_tick + MIN_PROBE_CYCLES,
        .probe_interval = MIN_PROBE_CYCLES,
        .first_instruction = state->instructions,
    };
    profile_begin(&m->run.profile, state->now_ps, m->run.deadline_ps - state->now_ps);
    m->findings.count = 0;
    m->findings.dropped = 0;
    serial_set_far_rate(m, far_end, options->baud);
    console_watch_for(m, options->until, options->until_size);
    run_await_pin(m, awaited_pin, options->pin_condition);
    stop_points_set(m, &options->points, options->max_instructions != 0);
    if (m->covering != options->coverage) {
        m->covering = options->coverage;
        m->chip->cpu->code_changed(m);
    }
    return true;
}

void run_resume(struct machine *m, uint64_t deadline_ps, uint64_t limit_instructions)
{
    struct run *run = &m->run;
    run->stop = (struct stop){.reason = STOP_NONE};
    run->deadline_ps = deadline_ps;
    run->limit_instructions = limit_instructions;
    run->stepped = false;
    run->looping = false;
    run->proved = false;
}

uint64_t run_armed_alarms(const struct machine *m)
{
    return XXH3_64bits(m->armed_alarms, sizeof(m->armed_alarms));
}

void run_charge(struct machine *m, uint64_t work)
{
    m->run.charged_work += work;
    m->run.pause_tick -= min_u64(work, m->run.pause_tick);
}

/* When the next instruction would start: NEVER while the core has no clock. */
static uint64_t cpu_time(const struct machine *m)
{
    return max_u64(m->state->now_ps, clock_time_of(m, m->chip->core_clock, m->state->cpu_tick));
}

/* When the last instruction is over. */
static uint64_t end_of_instruction(const struct machine *m)
{
    uint64_t time_ps = cpu_time(m);
    return time_ps == NEVER ? m->state->now_ps : time_ps;
}

static uint64_t tick_at(const struct machine *m, uint64_t time_ps)
{
    return clock_tick_from(m, m->chip->core_clock, time_ps);
}

static void schedule_probe(struct machine *m)
{
    struct run *run = &m->run;
    uint64_t tick = m->state->cpu_tick;
    run->probe_interval =
        run->proved ? MIN_PROBE_CYCLES : min_u64(run->probe_interval * 2, MAX_PROBE_CYCLES);
    run->probe_tick = tick + run->probe_interval;
}

static uint64_t last_probe_tick(struct machine *m)
{
    struct run *run = &m->run;
    if (run->ticked_deadline_ps != run->deadline_ps) {
        run->ticked_deadline_ps = run->deadline_ps;
        run->deadline_tick = tick_at(m, run->deadline_ps);
    }
    return run->deadline_tick - min_u64(run->deadline_tick, LAST_PROBE_CYCLES);
}

/* That look may land in an interrupt handler, so the search starts afresh from there. */
static void keep_last_probe(struct machine *m)
{
    struct run *run = &m->run;
    if (run->looping || run->probe_interval <= MIN_PROBE_CYCLES) {
        return;
    }
    uint64_t last_tick = last_probe_tick(m);
    if (m->state->cpu_tick < last_tick && last_tick < run->probe_tick) {
        run->probe_tick = last_tick;
        run->probe_interval = MIN_PROBE_CYCLES;
    }
}

/* Any other run ends where a look finds the machine at rest, so its hash depends on the looks. */
static bool has_own_end(const struct machine *m)
{
    return m->run.has_duration || m->run.unjudged || m->console.until.size != 0;
}

/* Firmware that an alarm has roused from sleep, or from watching a variable, is mostly about to
 * serve an interrupt and wait again. While more is to come, looking at that gains nothing. */
static void put_off_probe(struct machine *m)
{
    struct run *run = &m->run;
    uint64_t tick = m->state->cpu_tick + ROUSED_CYCLES;
    run->roused = false;
    bool more_comes = m->next_alarm_ps != NEVER || m->input.first != NULL;
    if (more_comes && has_own_end(m) && tick < last_probe_tick(m)) {
        run->probe_tick = max_u64(run->probe_tick, tick);
    }
}

/* Passes over whole turns of a proven loop. Every instruction passed over starts before the limit.
 */
static void skip_turns(struct machine *m, uint64_t limit_tick)
{
    struct machine_state *state = m->state;
    const struct cpu_loop *loop = &m->run.loop;
    uint64_t turns = (limit_tick - state->cpu_tick) / loop->cycles;
    if (loop->instructions != 0) {
        /* The last instruction is left to be executed, so that the run stops right after it. */
        uint64_t left = m->run.limit_instructions - state->instructions - 1;
        turns = min_u64(turns, left / loop->instructions);
    }
    /* One whole turn is executed, for its refresh to stand for all before it. */
    turns -= m->run.loop_refreshes && turns != 0;
    if (m->recorder != NULL && turns != 0) {
        record_skip(m, loop->cycles, turns);
    }
    state->cpu_tick += turns * loop->cycles;
    state->instructions += turns * loop->instructions;
}

/* When a proven loop stops being one, as a register that it polls changes by itself. */
static uint64_t loop_expiry(const struct machine *m)
{
    return m->run.looping && m->run.loop_expiry_ps != 0 ? m->run.loop_expiry_ps : NEVER;
}

static void sample(struct machine *m, enum cpu_activity activity, uint64_t time_ps)
{
    if (m->run.profile.next_ps <= time_ps) {
        profile_sample(&m->run.profile, time_ps, activity != CPU_RUNNING, m->chip->cpu->pc(m));
    }
}

/* Executes what skip_turns has left. A loop that keeps putting a watchdog's alarm off has to be
 * proved anew, as no alarm would ever end the proof and let the run pause. */
static void finish_turns(struct machine *m, uint64_t limit_tick)
{
    struct run *run = &m->run;
    if (run->loop_refreshes) {
        run->pause_tick = limit_tick;
    }
    m->chip->cpu->execute(m, limit_tick, run->limit_instructions);
    run->probe_tick = m->state->cpu_tick + MIN_PROBE_CYCLES;
    if (run->loop_refreshes && m->state->cpu_tick >= limit_tick && cpu_time(m) < run->deadline_ps) {
        run->looping = false;
    }
}

/* Runs the CPU towards the next alarm or the deadline. Returns the work done. */
static IN_LINE uint64_t advance_cpu(struct machine *m, uint64_t work)
{
    struct run *run = &m->run;
    const struct cpu_model *cpu = m->chip->cpu;
    uint64_t event_ps = min_u64(m->next_alarm_ps, loop_expiry(m));
    uint64_t limit_tick = tick_at(m, min_u64(event_ps, run->deadline_ps));
    if (run->looping) {
        skip_turns(m, limit_tick);
        sample(m, CPU_RUNNING, cpu_time(m));
    }
    uint64_t start_tick = m->state->cpu_tick;
    if (run->roused) {
        put_off_probe(m);
    }
    keep_last_probe(m);
    run->pause_tick = start_tick + min_u64(work, NEVER - start_tick);
    run->charged_work = 0;

    m->attention = false;
    m->executing = true;
    if (run->looping) {
        finish_turns(m, limit_tick);
    } else if (start_tick < run->probe_tick) {
        limit_tick = min_u64(limit_tick, run->probe_tick);
        if (run->profile.next_ps < event_ps) {
            limit_tick = min_u64(limit_tick, tick_at(m, run->profile.next_ps));
        }
        cpu->execute(m, limit_tick, run->limit_instructions);
    } else {
        uint64_t reads = run->register_reads;
        run->looping = cpu->find_loop(m, limit_tick, run->limit_instructions, &run->loop);
        run->watches_memory = run->looping && run->register_reads == reads;
        run->loop_expiry_ps = m->watch.expiry_ps;
        run->loop_refreshes = m->watch.refreshed;
        /* A look that an alarm or the deadline cut short shows nothing either way. */
        run->proved = run->looping || (run->proved && m->state->cpu_tick >= limit_tick);
        schedule_probe(m);
        run->long_busy = run->probe_interval >= LONG_BUSY_CYCLES;
    }
    if (m->attention && m->clocks.rates[m->chip->core_clock].ticks == 0) {
        m->state->now_ps = machine_now(m); /* the core stopped its own clock just then */
    }
    m->executing = false;
    return m->state->cpu_tick - start_tick + run->charged_work;
}

static bool uart_is_busy(const struct machine *m)
{
    for (unsigned i = 0; i < m->device_count; i++) {
        const struct device *dev = &m->devices[i];
        if (dev->model->serial != NULL && dev->outputs->alarm_ps != NEVER) {
            return true;
        }
    }
    return serial_output_is_pending(m);
}

/* The time up to which a machine whose firmware has exited still runs. */
static uint64_t end_of_exit(const struct machine *m)
{
    uint64_t exit_ps = clock_time_of(m, m->chip->core_clock, m->state->cpu_tick);
    if (exit_ps != NEVER && uart_is_busy(m)) {
        return max_u64(m->state->now_ps, exit_ps + DRAIN_LIMIT_PS);
    }
    return end_of_instruction(m);
}

/* A wait that reads no register is rare, and looking for it costs as much as millions of compiled
 * instructions. So code that only computes is looked at ever more seldom. */
static bool is_time_to_look(struct run *run, uint64_t instructions)
{
    uint64_t done = instructions - run->first_instruction;
    if (run->register_reads == run->looked_reads && done < run->next_look_instructions) {
        return false;
    }
    run->looked_reads = run->register_reads;
    run->next_look_instructions = done + min_u64(LOOK_BACKOFF * done, MAX_LOOK_INSTRUCTIONS);
    return true;
}

/* Only a run without limits ends early, and only with nothing scheduled. */
static void end_if_only_counting(struct machine *m, uint64_t cpu_ps)
{
    struct run *run = &m->run;
    run->long_busy = false;
    if (!run->has_duration && run->limit_instructions == NEVER && !run->looks_ahead &&
        !run->unjudged && m->next_alarm_ps == NEVER &&
        is_time_to_look(run, m->state->instructions)) {
        m->state->now_ps = cpu_ps;
        verdict_give_if_waiting(m);
    }
}

static IN_LINE uint64_t take_turn(struct machine *m, uint64_t work)
{
    struct run *run = &m->run;
    struct machine_state *state = m->state;
    if (state->reset_requested) {
        machine_reset(m, state->reset_cause);
        run->looping = false;
        run->proved = false;
        return RESET_WORK;
    }
    enum cpu_activity activity = m->chip->cpu->activity(m);
    uint64_t cpu_ps = activity == CPU_RUNNING ? cpu_time(m) : NEVER;
    if (!run->stepped && state->instructions >= run->limit_instructions) {
        run->stepped = true;
        run->deadline_ps = min_u64(run->deadline_ps, end_of_instruction(m));
    }
    /* No run follows an exit, so one that the deadline cut short would lose its last bytes. */
    uint64_t end_ps =
        activity == CPU_EXITED ? end_of_exit(m) : max_u64(run->deadline_ps, state->now_ps);
    bool may_ring = !m->next_alarm_is_known || m->next_alarm_ps <= min_u64(cpu_ps, end_ps);
    if (may_ring && machine_ring_alarms(m, min_u64(cpu_ps, end_ps))) {
        sample(m, activity, state->now_ps);
        if (m->points.watches_registers) {
            watchpoints_look_at_registers(m);
        }
        run->looping = false;
        run->roused |= activity == CPU_WAITING || run->watches_memory;
        return TURN_WORK;
    }

    if (loop_expiry(m) != NEVER && cpu_ps >= loop_expiry(m)) {
        run->looping = false;
    }
    bool spinning = run->looping && (run->has_duration || run->limit_instructions == NEVER);
    bool scheduled = m->next_alarm_ps != NEVER || loop_expiry(m) != NEVER;
    bool at_rest = !scheduled && (cpu_ps == NEVER || spinning);
    if (at_rest && !run->has_duration) {
        end_ps = min_u64(end_ps, end_of_instruction(m));
    }
    sample(m, activity, min_u64(cpu_ps, end_ps));
    if (cpu_ps < end_ps && run->long_busy) {
        end_if_only_counting(m, cpu_ps);
        return TURN_WORK;
    }
    if (cpu_ps < end_ps && !run->stepped) {
        return TURN_WORK + advance_cpu(m, work);
    }
    state->now_ps = end_ps;
    verdict_give(m, activity, at_rest);
    return TURN_WORK;
}

uint64_t run_take_turn(struct machine *m, uint64_t work)
{
    return take_turn(m, work);
}

/* Between portions a client may act "now", which must not be before the CPU's last access. */
static void catch_up_with_cpu(struct machine *m)
{
    if (m->state->reset_requested) {
        return; /* it comes at the instant at which it was asked for */
    }
    uint64_t limit_ps = min_u64(m->next_alarm_ps, m->run.deadline_ps);
    m->state->now_ps = max_u64(m->state->now_ps, min_u64(end_of_instruction(m), limit_ps));
}

bool run_continue(struct machine *m, uint64_t work)
{
    uint64_t done = 0;
    while (m->run.stop.reason == STOP_NONE) {
        done += m->deliberation != NULL ? verdict_continue(m)
                                        : take_turn(m, done < work ? work - done : 1);
        /* The caller may change the machine, so the proof of a loop is used up first. */
        bool may_pause = !m->run.looping || m->deliberation != NULL;
        if (may_pause && (done >= work || m->console.size >= RUN_OUTPUT_BATCH_BYTES)) {
            break;
        }
    }
    m->run.work += done;
    if (m->run.stop.reason != STOP_NONE) {
        return true;
    }
    if (m->deliberation == NULL) {
        catch_up_with_cpu(m);
    }
    return false;
}
