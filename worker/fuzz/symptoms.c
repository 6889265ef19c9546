/* The signs of failure in an execution: its findings, its stop, and a hang. */
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "worker/fuzz/chance.h"
#include "worker/fuzz/tester.h"

static enum failure_kind kind_of(const struct finding *finding)
{
    switch (finding->kind) {
    case FINDING_FAULT:
    case FINDING_UNHANDLED_INTERRUPT:
        return FAILURE_FAULT;
    case FINDING_WATCHDOG_RESET:
        return FAILURE_WATCHDOG;
    default:
        return FAILURE_FINDING;
    }
}

/* Whatever follows these is their doing. */
static bool is_fatal(const struct finding *finding)
{
    return kind_of(finding) != FAILURE_FINDING || finding->kind == FINDING_STACK_OVERFLOW ||
           finding->kind == FINDING_INTERRUPT_STORM;
}

static bool is_among(const struct finding *finding, const struct findings *findings)
{
    for (unsigned i = 0; i < findings->count; i++) {
        const struct finding *known = &findings->list[i];
        if (known->kind == finding->kind && strcmp(known->subject, finding->subject) == 0 &&
            (finding->kind == FINDING_FAULT ? known->address == finding->address
                                            : known->severity == SEVERITY_ERROR)) {
            return true;
        }
    }
    return false;
}

static bool counts(const struct tester *t, const struct finding *finding)
{
    return (finding->severity == SEVERITY_ERROR || finding->kind == FINDING_FAULT) &&
           !t->rig.ignores_failure[kind_of(finding)] && !t->rig.ignores_finding[finding->kind] &&
           !is_among(finding, &t->habits.unprompted_findings);
}

static uint64_t hash_of_text(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

static uint64_t hash_of_calls(const struct finding *finding)
{
    uint64_t hash = finding->address;
    for (unsigned i = 0; i < finding->trail.count; i++) {
        hash = hash_with(hash, finding->trail.calls[i].address);
    }
    return hash;
}

/* A wild jump can go anywhere, but it leaves the same stack pointer and last call behind. A
 * watchdog's message says where the core was. */
static uint64_t key_of(const struct tester *t, const struct finding *finding)
{
    const struct rig *rig = &t->rig;
    if (finding->kind == FINDING_WATCHDOG_RESET) {
        return hash_of_text(finding->message);
    }
    if (culprit_is_fetch(finding) && t->execution.stop == STOP_FAULT) {
        return hash_with(rig_register(rig, CORE_SP), rig_register(rig, CORE_LR));
    }
    return hash_with(hash_of_text(finding->subject) + finding->kind, hash_of_calls(finding));
}

/* A fatal one takes the last one's place, if need be. */
static struct symptom *add(struct tester *t, enum failure_kind kind, uint64_t key)
{
    struct execution *e = &t->execution;
    e->symptom_count += e->symptom_count < MAX_SYMPTOMS;
    struct symptom *symptom = &e->symptoms[e->symptom_count - 1];
    *symptom = (struct symptom){
        .kind = kind,
        .key = hash_with(key, kind),
        .finding = {.kind = FINDING_KINDS, .time_ps = e->last_ps},
        .instructions = e->last_instruction,
    };
    return symptom;
}

static void add_stop(struct tester *t)
{
    struct rig *rig = &t->rig;
    struct machine *m = rig->m;
    struct finding place = {.kind = FINDING_KINDS, .address = m->run.stop.address};
    place.time_ps = rig_now(rig);
    if (m->guide.trace_calls != NULL) {
        m->guide.trace_calls(m->guide.context, m, &place.trail);
    }
    bool exited = m->run.stop.reason == STOP_EXITED;
    if (exited) {
        (void)snprintf(place.message, sizeof(place.message), "exited with code %" PRId32,
                       m->run.stop.exit_code);
    } else {
        (void)snprintf(place.message, sizeof(place.message), "reached %s",
                       rig->places[m->run.stop.hit.index]);
    }
    uint64_t key = hash_with(hash_of_text(place.message), hash_of_calls(&place));
    add(t, exited ? FAILURE_EXIT : FAILURE_REACHED, key)->finding = place;
}

void symptoms_gather(struct tester *t)
{
    struct execution *e = &t->execution;
    const struct findings *findings = &t->rig.m->findings;
    while (e->findings_read < findings->count && e->ending != ENDING_OVER) {
        const struct finding *finding = &findings->list[e->findings_read++];
        if (counts(t, finding)) {
            add(t, kind_of(finding), key_of(t, finding))->finding = *finding;
            e->is_fatal = is_fatal(finding);
            e->ending = e->is_fatal ? ENDING_OVER : e->ending;
        }
    }
    if (e->ending == ENDING_OVER || e->stop == STOP_TIME_LIMIT || e->stop == STOP_IDLE) {
        return;
    }
    e->ending = ENDING_OVER;
    e->exit_code = t->rig.m->run.stop.exit_code;
    if (e->stop == STOP_BREAKPOINT ||
        (e->stop == STOP_EXITED && e->exit_code != 0 && !t->rig.ignores_failure[FAILURE_EXIT])) {
        add_stop(t);
        e->is_fatal = true;
    }
}

/* Its key is the loop's edges, and for a loop that has none, or shares them, its pose. */
void symptoms_add_hang(struct tester *t)
{
    struct execution *e = &t->execution;
    const struct edges *edges = &t->edges;
    uint64_t key = e->pose;
    for (unsigned i = 0; i < edges->taken_count; i++) {
        if (edges->all[edges->taken[i]].slice >= e->waiting_slice) {
            key += hash_with(0, edges->taken[i]);
        }
    }
    add(t, FAILURE_HANG, key)->instructions = e->news_instructions;
    e->is_fatal = true;
    e->ending = ENDING_OVER;
}
