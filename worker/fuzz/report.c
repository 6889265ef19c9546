/* A failure as the client gets it, with the result of a run that replays its input. */
#include <inttypes.h>
#include <stdlib.h>

#include "proto/wire/results.h"
#include "sim/core/stimulus.h"
#include "worker/escaping.h"
#include "worker/fuzz/tester.h"

/* A run that the firmware keeps busy is not waited out: it has shown all by `end_ps`. */
static void replay(struct tester *t, const struct cause *cause, struct input input, uint64_t end_ps)
{
    struct rig *rig = &t->rig;
    struct machine *m = rig->m;
    rig_start(rig, input);
    m->run.unjudged = false;
    m->run.stop_on_fault &= cause->kind == FAILURE_FAULT;
    m->findings = t->habits.start_findings;
    profile_begin(&m->run.profile, rig_now(rig), end_ps - rig_now(rig));
    rig_run_until(rig, end_ps);
    edges_collect(&t->edges, m);
}

static Mcufarm__V1__Stop *describe_stop(struct rig *rig)
{
    struct session *session = rig->session;
    struct pool *pool = &session->pool;
    const struct stop *stop = &rig->m->run.stop;
    Mcufarm__V1__Stop *out = pool_message(pool, &mcufarm__v1__stop__descriptor);
    out->reason = (char *)stop_reason_name(stop->reason);
    out->message = stop->hit.kind == HIT_BREAKPOINT
                       ? pool_format(pool, "reached %s", rig->places[stop->hit.index])
                       : pool_format(pool, "%s", stop->message);
    if (stop->reason == STOP_EXITED) {
        out->has_exit_code_case = MCUFARM__V1__STOP__HAS_EXIT_CODE_EXIT_CODE;
        out->exit_code = stop->exit_code;
    }
    explaining_stop(session, out);
    return out;
}

static void add_console(struct pool *pool, Mcufarm__V1__RunResult *result,
                        struct transcript *console)
{
    size_t size = 0;
    const uint8_t *end = transcript_end(console, TRANSCRIPT_KEPT_BYTES, &size);
    uint8_t *bytes = memcpy(pool_take(pool, size + 1, 1), end, size);
    if (!results_set_console(result, bytes, size, console->dropped_bytes + console->size - size)) {
        link_fatal("it ran out of memory");
    }
    char *text = result->console;
    result->console = pool_format(pool, "%s", text);
    free(text);
}

/* Nothing in it points into the machine, which runs on before the reply is sent. */
static Mcufarm__V1__RunResult *describe_result(struct rig *rig, struct transcript *console)
{
    struct machine *m = rig->m;
    struct pool *pool = &rig->session->pool;
    Mcufarm__V1__RunResult *result = pool_message(pool, &mcufarm__v1__run_result__descriptor);
    result->stop = describe_stop(rig);
    result->findings = explaining_findings(rig->session);
    result->n_findings = m->findings.count;
    for (size_t i = 0; i < result->n_findings; i++) {
        result->findings[i]->subject = pool_format(pool, "%s", result->findings[i]->subject);
        result->findings[i]->message = pool_format(pool, "%s", result->findings[i]->message);
    }
    result->time_ns = machine_now(m) / PS_PER_NS;
    result->instructions = m->state->instructions;
    result->state_hash = pool_format(pool, "%016" PRIx64, machine_state_hash(m));
    results_set_counts(result, m->findings.dropped, console_queued_bytes(m),
                       (uint32_t)stimuli_pending(m));
    add_console(pool, result, console);
    return result;
}

Mcufarm__V1__FuzzFailure *report_failure(struct tester *t, const struct cause *cause,
                                         struct input input, uint64_t time_ps)
{
    struct rig *rig = &t->rig;
    struct transcript console = {0};
    rig->console = &console;
    replay(t, cause, input, time_ps + (cause->kind == FAILURE_HANG ? 0 : rig->hang_ps));
    rig->console = NULL;
    if (rig->abandoned) {
        return NULL;
    }
    struct pool *pool = &rig->session->pool;
    Mcufarm__V1__FuzzFailure *failure = pool_message(pool, &mcufarm__v1__fuzz_failure__descriptor);
    failure->id = (char *)cause->id;
    failure->kind = (char *)failure_kind_name(cause->kind);
    failure->message = pool_format(pool, "%s", cause->message);
    if (time_ps > RUN_DEFAULT_LIMIT_PS + rig->origin_ps) {
        failure->message = pool_format(pool, "%s; a replay has to run for %" PRIu64 " s",
                                       cause->message, time_ps / PS_PER_S + 1);
    }
    failure->input.len = input.size;
    failure->input.data = pool_take(pool, input.size + 1, 1);
    if (input.size > 0) {
        memcpy(failure->input.data, input.bytes, input.size);
    }
    failure->input_text = escaping_format(pool, input.bytes, input.size);
    failure->result = describe_result(rig, &console);
    return failure;
}
