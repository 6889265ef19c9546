#include "sim/core/verdict.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/awaited.h"
#include "sim/core/bus.h"
#include "sim/core/foresight.h"
#include "sim/core/machine.h"

enum {
    /* How many instructions a trial may take to find a loop: a small share of the run's. */
    MIN_TRIAL_STEPS = 1000,
    MAX_TRIAL_STEPS = 100000,
    TRIAL_SHARE = 1024,
    /* Some seconds of a 1 kHz tick, which take the host some milliseconds. */
    FORESIGHT_WORK = 3000000,
    /* With nothing scheduled, it is enough to see the loop make some turns. */
    SHORT_FORESIGHT_WORK = 4 * MAX_TRIAL_STEPS,
    /* What making a copy counts as. */
    COPY_WORK = 50000,
};

/* The loop that the CPU is in. */
struct situation {
    bool in_loop;
    struct loop_report loop;
    struct awaited awaited;
    uint32_t values[LOOP_MAX_INPUTS];
    enum foreseen left_alone; /* what copies have shown of the wait */
    enum foreseen given_input;
};

/* A verdict in the making. It is reasoned out from the start whenever a copy has brought an answer,
 * until none is missing. A client may change the machine meanwhile, so the facts are kept here. */
struct deliberation {
    bool may_go_on; /* the run ends only if the CPU is waiting */
    enum cpu_activity activity;
    bool at_rest;
    bool has_alarm;
    bool in_fault_handler;
    struct situation inner;
    struct situation outer;
    bool has_outer;
    enum foreseen fault_handling;
    struct lookout lookout;
    enum foreseen *awaited_answer; /* NULL unless a copy is running */
};

/* Has a copy find the answer, unless it is known or another comes first. */
static enum foreseen ask(struct machine *m, enum foreseen *answer,
                         const struct foresight *foresight)
{
    struct deliberation *d = m->deliberation;
    if (*answer == FORESEEN_NOT_YET && d->awaited_answer == NULL) {
        *answer = lookout_begin(&d->lookout, m, foresight);
        d->awaited_answer = *answer == FORESEEN_NOT_YET ? answer : NULL;
    }
    return *answer;
}

static bool lacks_answer(const struct machine *m)
{
    return m->deliberation->awaited_answer != NULL;
}

static uint32_t input_value(struct machine *m, const struct loop_input *input)
{
    uint32_t value = 0;
    struct sim_error error;
    (void)bus_debug_read(m, input->address, &value, sizeof(value), &error);
    return value & input->bits;
}

/* The cycles that the latest reads of registers have taken, if such reads are still going on. A
 * loop that delays between its looks has made some turns in them. */
static uint64_t span_of_reads(const struct machine *m)
{
    const struct run *run = &m->run;
    if (run->register_reads < RUN_TIMED_READS) {
        return 0;
    }
    uint64_t first_tick = run->read_ticks[run->register_reads % RUN_TIMED_READS];
    uint64_t last_tick = run->read_ticks[(run->register_reads - 1) % RUN_TIMED_READS];
    uint64_t span = last_tick - first_tick;
    return m->state->cpu_tick - last_tick <= span ? span : 0;
}

static uint64_t trial_budget(const struct machine *m)
{
    uint64_t instructions = m->state->instructions - m->run.first_instruction;
    uint64_t steps = max_u64(instructions / TRIAL_SHARE, min_u64(span_of_reads(m), instructions));
    return min_u64(max_u64(steps, MIN_TRIAL_STEPS), MAX_TRIAL_STEPS);
}

static void look_around(struct machine *m, bool outer, struct situation *situation)
{
    const struct deliberation *d = m->deliberation;
    bool may_abridge = m->run.is_terse && !outer && !d->may_go_on;
    const struct loop_query query = {
        .budget = trial_budget(m),
        .outer = outer,
        .asleep = d->activity == CPU_WAITING,
        .ends_if_served = may_abridge && (d->at_rest || d->has_alarm),
        .ends_if_harmless = may_abridge && d->at_rest,
    };
    struct loop_report *loop = &situation->loop;
    situation->awaited = (struct awaited){.kind = AWAITED_NOTHING};
    situation->in_loop = m->chip->cpu->examine_loop(m, query, loop);
    if (!situation->in_loop) {
        return;
    }
    if (m->run.looping && !outer) {
        loop->writes = false; /* they were proved to change nothing */
    }
    awaited_describe(m, loop, &situation->awaited);
    for (unsigned i = 0; i < loop->input_count; i++) {
        situation->values[i] = input_value(m, &loop->inputs[i]);
    }
}

static bool is_endless(const struct situation *situation)
{
    return situation->in_loop && !situation->loop.counts && situation->loop.input_count == 0;
}

static bool inputs_are_unchanged(struct machine *copy, const void *context)
{
    const struct situation *situation = context;
    /* While other code drives the peripherals, a wait for a variable may be an idle task's. */
    if (situation->awaited.kind == AWAITED_VARIABLE && copy->run.register_writes != 0) {
        return false;
    }
    if (situation->loop.writes &&
        bus_find_device(copy, situation->awaited.address)->outputs->alarm_ps != NEVER) {
        return false;
    }
    for (unsigned i = 0; i < situation->loop.input_count; i++) {
        if (input_value(copy, &situation->loop.inputs[i]) != situation->values[i]) {
            return false;
        }
    }
    return true;
}

/* Writes to the very peripheral that cannot answer, as to capture a count, are part of the wait. */
static bool is_only_waiting(const struct situation *situation)
{
    const struct loop_report *loop = &situation->loop;
    const struct awaited *awaited = &situation->awaited;
    bool prods = awaited->kind == AWAITED_REGISTER && awaited->certain &&
                 loop->sole_device == awaited->device;
    return awaited->kind != AWAITED_NOTHING && !loop->counts && (!loop->writes || prods);
}

/* A handler may yet bring what the loop waits for, or time it out. */
static bool wait_lasts(struct machine *m, struct situation *situation)
{
    const struct foresight foresight = {
        .holds = inputs_are_unchanged,
        .context = situation,
        .work = m->deliberation->has_alarm ? FORESIGHT_WORK : SHORT_FORESIGHT_WORK,
    };
    enum foreseen foreseen = ask(m, &situation->left_alone, &foresight);
    return foreseen == FORESEEN_LASTING ||
           (foreseen == FORESEEN_LASTING_SO_FAR && situation->awaited.certain);
}

/* The handler of a button or of a received byte may start what the loop waits for. */
static void try_input(struct machine *m, struct situation *situation)
{
    const struct foresight foresight = {
        .holds = inputs_are_unchanged,
        .context = situation,
        .work = SHORT_FORESIGHT_WORK,
        .with_input = true,
        .spared = situation->awaited.device, /* its model has said what its own pins can do */
    };
    if (situation->awaited.outlook == WAIT_HOPELESS && situation->loop.interrupts.open &&
        ask(m, &situation->given_input, &foresight) == FORESEEN_END) {
        awaited_note_input_helps(&situation->awaited);
    }
}

/* A run may end before it has proved a loop, and one that counts its turns is never proved. */
static bool rests_unproved(struct machine *m, struct situation *situation)
{
    if (m->deliberation->has_alarm) {
        return false;
    }
    if (is_endless(situation)) {
        return situation->loop.repeats && !situation->loop.writes;
    }
    return is_only_waiting(situation) && situation->awaited.outlook != WAIT_UNEXPLAINED &&
           wait_lasts(m, situation);
}

/* Code that sleeps expects an interrupt, so there it takes a known cause. */
static bool is_stuck(struct machine *m, struct situation *situation, enum cpu_activity activity,
                     bool at_rest)
{
    const struct awaited *awaited = &situation->awaited;
    if (!is_only_waiting(situation) || awaited->outlook != WAIT_HOPELESS) {
        return false;
    }
    if (activity != CPU_RUNNING && (!awaited->certain || situation->loop.interrupts.open)) {
        return false;
    }
    if (!at_rest && !wait_lasts(m, situation)) {
        return false;
    }
    try_input(m, situation);
    return !lacks_answer(m) && awaited->outlook == WAIT_HOPELESS;
}

/* A wait for a variable may be a delay in ticks, between the looks of a loop that is stuck. */
static bool is_stuck_outside(struct machine *m, struct situation *situation,
                             enum cpu_activity activity)
{
    if (situation->awaited.kind != AWAITED_VARIABLE || !is_only_waiting(situation)) {
        return false;
    }
    struct deliberation *d = m->deliberation;
    struct situation *outer = &d->outer;
    if (!d->has_outer) {
        look_around(m, true, outer);
        d->has_outer = true;
    }
    if (outer->awaited.kind != AWAITED_REGISTER || !outer->awaited.certain ||
        !is_stuck(m, outer, activity, false)) {
        return false;
    }
    *situation = *outer;
    return true;
}

static bool is_handling_fault(struct machine *copy, const void *context)
{
    (void)context;
    return copy->chip->cpu->is_handling_fault(copy) && !copy->state->reset_requested;
}

/* Neither a ticking timer nor a handler that blinks hides a fault, but firmware may recover. */
static bool judge_fault(struct machine *m, const struct situation *situation, bool resting)
{
    const struct foresight foresight = {.holds = is_handling_fault, .work = FORESIGHT_WORK};
    struct deliberation *d = m->deliberation;
    bool recovers = !resting && !is_endless(situation) && d->in_fault_handler &&
                    ask(m, &d->fault_handling, &foresight) == FORESEEN_END;
    if (recovers || lacks_answer(m)) {
        return false;
    }
    char message[sizeof(m->run.stop.message)];
    uint32_t address = 0;
    if (!m->chip->cpu->explain_fault(m, message, sizeof(message), &address)) {
        return false;
    }
    stacks_report_crossings(m);
    machine_request_stop(m, STOP_FAULT, "%s", message);
    m->run.stop.address = address;
    return true;
}

/* The stop is placed at the loop's read, even if the run ended in a handler that interrupted it. */
static void stop_in_wait(struct machine *m, const struct situation *situation,
                         enum stop_reason reason, const char *introduction)
{
    struct stop *stop = &m->run.stop;
    machine_request_stop(m, reason, "%s%s", introduction, situation->awaited.text);
    stop->has_view = true;
    stop->view = situation->loop.view;
    stop->address = stop->view.pc;
}

static void mention_interrupts(struct machine *m, const struct situation *situation)
{
    char *message = m->run.stop.message;
    char held[sizeof(situation->awaited.text)];
    bool is_held = situation->in_loop &&
                   awaited_describe_held_interrupt(m, &situation->loop, held, sizeof(held));
    if (!is_held && situation->awaited.kind == AWAITED_VARIABLE) {
        is_held = awaited_describe_silent_interrupts(m, &situation->loop, held, sizeof(held));
    }
    if (is_held) {
        size_t length = strlen(message);
        (void)snprintf(message + length, sizeof(m->run.stop.message) - length, "; %s", held);
    }
}

static void stop_idle(struct machine *m, const struct situation *situation,
                      enum cpu_activity activity)
{
    const struct awaited *awaited = &situation->awaited;
    if (activity == CPU_RUNNING && awaited->kind != AWAITED_NOTHING) {
        stop_in_wait(m, situation, STOP_IDLE, "");
        return;
    }
    machine_request_stop(m, STOP_IDLE, "%s, with nothing scheduled",
                         activity == CPU_RUNNING ? "in a loop that changes nothing"
                                                 : "asleep or waiting for input");
    mention_interrupts(m, situation);
}

static void stop_at_limit(struct machine *m, const struct situation *situation,
                          enum cpu_activity activity)
{
    if (activity != CPU_RUNNING) {
        machine_request_stop(m, STOP_TIME_LIMIT, "the virtual time ran out while the core slept");
    } else if (situation->awaited.kind != AWAITED_NOTHING) {
        stop_in_wait(m, situation, STOP_TIME_LIMIT, "the virtual time ran out while ");
    } else if (is_endless(situation) && !situation->loop.writes) {
        machine_request_stop(m, STOP_TIME_LIMIT, "the virtual time ran out in an endless loop");
        mention_interrupts(m, situation);
    } else {
        machine_request_stop(m, STOP_TIME_LIMIT, "the virtual time ran out");
    }
}

static void judge_end(struct machine *m, struct situation *situation, enum cpu_activity activity)
{
    bool at_rest = m->deliberation->at_rest || rests_unproved(m, situation);
    if (judge_fault(m, situation, at_rest || activity != CPU_RUNNING) || lacks_answer(m)) {
        return;
    }
    bool stuck = is_stuck(m, situation, activity, at_rest) ||
                 (!at_rest && !lacks_answer(m) && is_stuck_outside(m, situation, activity));
    if (lacks_answer(m)) {
        return;
    }
    if (stuck) {
        stop_in_wait(m, situation, STOP_STUCK, "");
    } else if (situation->loop.is_abridged) {
        machine_request_stop(m, at_rest ? STOP_IDLE : STOP_TIME_LIMIT, "%s", "");
        m->run.stop.is_unexplained = true;
        m->run.stop.activity = activity;
    } else if (at_rest) {
        stop_idle(m, situation, activity);
    } else {
        stop_at_limit(m, situation, activity);
    }
}

static void judge_wait(struct machine *m, struct situation *situation)
{
    const struct awaited *awaited = &situation->awaited;
    if (awaited->kind == AWAITED_NOTHING || !rests_unproved(m, situation) ||
        judge_fault(m, situation, true)) {
        return;
    }
    try_input(m, situation);
    if (!lacks_answer(m)) {
        stop_in_wait(m, situation, awaited->outlook == WAIT_HOPELESS ? STOP_STUCK : STOP_IDLE, "");
    }
}

static void judge(struct machine *m)
{
    struct deliberation *d = m->deliberation;
    if (d->may_go_on) {
        judge_wait(m, &d->inner);
    } else {
        judge_end(m, &d->inner, d->activity);
    }
    if (!lacks_answer(m)) {
        verdict_abandon(m);
    }
}

static void deliberate(struct machine *m, bool may_go_on, enum cpu_activity activity, bool at_rest)
{
    struct deliberation *d = calloc(1, sizeof(*d));
    if (d == NULL) {
        abort(); /* out of host memory, which ends only this machine's process */
    }
    m->deliberation = d;
    d->may_go_on = may_go_on;
    d->activity = activity;
    d->at_rest = at_rest;
    d->has_alarm = m->next_alarm_ps != NEVER;
    look_around(m, false, &d->inner);
    d->in_fault_handler = m->chip->cpu->is_handling_fault(m);
    judge(m);
}

void verdict_give(struct machine *m, enum cpu_activity activity, bool at_rest)
{
    if (activity == CPU_EXITED) {
        int32_t code = m->chip->cpu->exit_code(m);
        machine_request_stop(m, STOP_EXITED, "exited with code %d", code);
        m->run.stop.exit_code = code;
        return;
    }
    if (m->run.unjudged) {
        m->run.stop.reason = m->run.stepped ? STOP_STEPPED : at_rest ? STOP_IDLE : STOP_TIME_LIMIT;
        return;
    }
    if (m->run.stepped || m->run.looks_ahead) {
        machine_request_stop(m, STOP_STEPPED, "the instruction limit was reached");
        return;
    }
    deliberate(m, false, activity, at_rest);
}

void verdict_explain(struct machine *m)
{
    struct run *run = &m->run;
    if (!run->stop.is_unexplained) {
        return;
    }
    struct stop terse = run->stop;
    run->stop = (struct stop){.reason = STOP_NONE};
    run->is_terse = false;
    deliberate(m, false, terse.activity, terse.reason == STOP_IDLE);
    while (m->deliberation != NULL) {
        verdict_continue(m);
    }
    assert(run->stop.reason == terse.reason);
}

void verdict_give_if_waiting(struct machine *m)
{
    deliberate(m, true, CPU_RUNNING, false);
}

uint64_t verdict_continue(struct machine *m)
{
    struct deliberation *d = m->deliberation;
    uint64_t work = 0;
    *d->awaited_answer = lookout_continue(&d->lookout, m, &work);
    if (*d->awaited_answer == FORESEEN_NOT_YET) {
        return work;
    }
    d->awaited_answer = NULL;
    judge(m);
    return work + COPY_WORK;
}

void verdict_abandon(struct machine *m)
{
    if (m->deliberation != NULL) {
        lookout_release(&m->deliberation->lookout);
        free(m->deliberation);
        m->deliberation = NULL;
    }
}
