/* From symptoms to causes: one bug is to have one id, and two bugs two. */
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <xxhash.h>

#include "sim/debug/code.h"
#include "worker/fuzz/tester.h"

enum {
    /* The last share of the time before a watchdog's reset shows what kept it from a refresh. */
    WATCHDOG_SHARE = 4,
    PLACE_BYTES = 256,
    EXIT_DEPTH = 3,
};

/* What a cause is told by, and in which words. */
struct diagnosis {
    enum failure_kind kind;
    char mark[2 * PLACE_BYTES];
    char message[CAUSE_MESSAGE_BYTES];
};

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Functions that fail on behalf of their callers go by much the same names everywhere. */
static bool is_accomplice(const char *function)
{
    static const char *const starts[] = {"mem", "str", "__aeabi_"};
    static const char *const parts[] = {"assert",  "abort", "panic",        "fatal",
                                        "_failed", "halt",  "error_handler"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        size_t length = strlen(starts[i]);
        bool is_short = strlen(function) <= length + strlen("ncpy") || function[0] == '_';
        if (is_short && strncmp(function, starts[i], length) == 0) {
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strcasestr(function, parts[i]) != NULL) {
            return true;
        }
    }
    return ends_with(function, "exit");
}

/* The innermost frame of the user's own code that did not only do as it was told. */
static struct frame blame(struct tester *t, const struct finding *finding, bool *is_innermost)
{
    struct symbol_set *set = &t->rig.session->firmware.symbols;
    struct finding past = *finding;
    past.severity = SEVERITY_WARNING; /* so that its own trail counts, and not the present stack */
    struct backtrace backtrace;
    backtrace_of_finding(set, t->rig.m, &past, &backtrace);
    const struct frame *frame = backtrace_blame(set, &backtrace);
    /* An exit goes by way of a call to the debugger, whose name tells nothing. */
    for (unsigned i = 0; finding->kind == FINDING_KINDS && i < min_u64(backtrace.count, EXIT_DEPTH);
         i++) {
        const char *function = backtrace.frames[i].location.function;
        if (function != NULL && ends_with(function, "exit") && frame < &backtrace.frames[i]) {
            frame = &backtrace.frames[i];
        }
    }
    while (frame + 1 < backtrace.frames + backtrace.count && frame->location.function != NULL &&
           is_accomplice(frame->location.function)) {
        frame++;
    }
    *is_innermost = frame == backtrace.frames;
    return *frame;
}

/* "parse (main.c:31)" */
static void name_place(const struct frame *frame, char name[PLACE_BYTES])
{
    const struct source_location *location = &frame->location;
    const char *function = location->function != NULL ? location->function : "code";
    if (location->line == 0 || location->file == NULL) {
        (void)snprintf(name, PLACE_BYTES, "%.120s (0x%08" PRIx32 ")", function, frame->address);
        return;
    }
    const char *slash = strrchr(location->file, '/');
    (void)snprintf(name, PLACE_BYTES, "%.120s (%.100s:%u)", function,
                   slash != NULL ? slash + 1 : location->file, location->line);
}

static void name_blamed(struct tester *t, const struct finding *finding, char name[PLACE_BYTES])
{
    bool is_innermost;
    const struct frame frame = blame(t, finding, &is_innermost);
    name_place(&frame, name);
}

static void name_function(struct tester *t, uint32_t address, char name[PLACE_BYTES])
{
    struct code_symbol function = code_function_at(&t->rig.session->firmware.symbols, address);
    if (function.name != NULL) {
        (void)snprintf(name, PLACE_BYTES, "%.200s", function.name);
    } else {
        (void)snprintf(name, PLACE_BYTES, "0x%08" PRIx32, address);
    }
}

/* All returns of a function are smashed by the same overflow, so they count as one place. */
static bool diagnose_stray_jump(struct tester *t, const struct symptom *symptom,
                                struct diagnosis *d)
{
    struct stray stray;
    struct instruction jump;
    if (!culprit_find_stray_jump(t, symptom, &stray) ||
        !code_decode(t->rig.m, stray.address, 0, &jump)) {
        return false;
    }
    struct symbol_set *set = &t->rig.session->firmware.symbols;
    const struct frame frame = {.location = symbol_set_locate(set, stray.address),
                                .address = stray.address};
    char place[PLACE_BYTES];
    name_place(&frame, place);
    const char *deed = "jumps to an address that is not code, as by a bad function pointer";
    if (stray.is_pending || jump.flow == FLOW_RETURN) {
        name_function(t, stray.address, d->mark);
        deed = stray.is_pending
                   ? "faults with its return address overwritten, as by the overflow of a buffer "
                     "on the stack"
                   : "returns with its return address or saved registers overwritten, as "
                     "by the overflow of a buffer on the stack";
    } else {
        name_place(&frame, d->mark);
    }
    d->kind = FAILURE_FAULT;
    (void)snprintf(d->message, sizeof(d->message), "%s %s", place, deed);
    return true;
}

/* A loop that spends its time in calls is seen from one of them, and so goes by its function. */
static void diagnose_loop(struct tester *t, const struct symptom *symptom, struct diagnosis *d)
{
    const struct execution *e = &t->execution;
    uint64_t to_ps = symptom->finding.time_ps;
    uint64_t from_ps = to_ps;
    if (symptom->kind == FAILURE_WATCHDOG) {
        from_ps -= min_u64((to_ps - e->first_ps) / WATCHDOG_SHARE, t->rig.hang_ps);
        to_ps--;
    } else {
        to_ps += t->rig.hang_ps;
    }
    struct finding loop = {.kind = FINDING_KINDS};
    bool is_whole = culprit_find_loop(t, from_ps, to_ps, &loop);
    bool is_innermost;
    const struct frame frame = blame(t, &loop, &is_innermost);
    char place[PLACE_BYTES];
    name_place(&frame, place);
    if (is_whole || !is_innermost) {
        name_place(&frame, d->mark);
    } else {
        name_function(t, loop.address, d->mark);
    }
    (void)snprintf(d->message, sizeof(d->message), "%s %s",
                   symptom->kind == FAILURE_WATCHDOG
                       ? "the watchdog resets the chip, as it is not refreshed in"
                       : "the firmware no longer serves its input, and stays in",
                   place);
}

/* The stack may end in any function, so a recursion goes by the lowest call that repeats. */
static uint32_t find_recursion(const struct call_trail *trail)
{
    uint32_t lowest = UINT32_MAX;
    for (unsigned i = 0; i < trail->count; i++) {
        for (unsigned j = 0; j < i; j++) {
            if (trail->calls[i].address == trail->calls[j].address) {
                lowest = (uint32_t)min_u64(lowest, trail->calls[i].address);
            }
        }
    }
    return lowest;
}

static void diagnose_finding(struct tester *t, const struct finding *finding, struct diagnosis *d)
{
    char place[PLACE_BYTES];
    name_blamed(t, finding, place);
    const char *kind = finding_kind_name(finding->kind);
    (void)snprintf(d->message, sizeof(d->message), "%s: %s: %s, at %.200s", kind, finding->subject,
                   finding->message, place);
    if (finding->kind == FINDING_STACK_OVERFLOW) {
        uint32_t recursion = find_recursion(&finding->trail);
        name_function(t, recursion != UINT32_MAX ? recursion : 0, place);
    }
    (void)snprintf(d->mark, sizeof(d->mark), "%s %s %s", kind, finding->subject, place);
}

static void diagnose(struct tester *t, const struct symptom *symptom, struct diagnosis *d)
{
    const struct finding *finding = &symptom->finding;
    d->kind = symptom->kind;
    if (symptom->kind != FAILURE_WATCHDOG && diagnose_stray_jump(t, symptom, d)) {
        return;
    }
    char place[PLACE_BYTES];
    switch (symptom->kind) {
    case FAILURE_HANG:
    case FAILURE_WATCHDOG:
        diagnose_loop(t, symptom, d);
        break;
    case FAILURE_FINDING:
        diagnose_finding(t, finding, d);
        break;
    case FAILURE_FAULT:
        name_blamed(t, finding, d->mark);
        (void)snprintf(d->message, sizeof(d->message), "%s, at %.256s", finding->message, d->mark);
        break;
    default:
        name_blamed(t, finding, place);
        (void)snprintf(d->mark, sizeof(d->mark), "%.250s %s", finding->message, place);
        (void)snprintf(d->message, sizeof(d->message), "%s, at %s", finding->message, place);
        break;
    }
}

/* NULL once there are too many. */
static struct cause *cause_of(struct tester *t, const struct diagnosis *d)
{
    char id[CAUSE_ID_BYTES];
    (void)snprintf(id, sizeof(id), "%s-%08" PRIx32, failure_kind_name(d->kind),
                   (uint32_t)XXH3_64bits(d->mark, strlen(d->mark)));
    for (unsigned i = 0; i < t->cause_count; i++) {
        if (strcmp(t->causes[i].id, id) == 0) {
            return &t->causes[i];
        }
    }
    if (t->cause_count == MAX_CAUSES) {
        return NULL;
    }
    struct cause *cause = &t->causes[t->cause_count++];
    *cause = (struct cause){.kind = d->kind};
    memcpy(cause->id, id, sizeof(id));
    if (t->cause_count == MAX_CAUSES) {
        rig_notice(&t->rig, "there are %d causes of failure, and no more are told", MAX_CAUSES);
    }
    return cause;
}

static struct cause *find_cause(struct tester *t, const struct symptom *symptom, bool afresh)
{
    unsigned slot = symptom->key % SYMPTOM_SLOTS;
    if (t->known_symptoms[slot].key == symptom->key && !afresh) {
        return t->known_symptoms[slot].cause;
    }
    struct diagnosis d;
    diagnose(t, symptom, &d);
    edges_collect(&t->edges, t->rig.m);
    struct cause *cause = t->rig.abandoned ? NULL : cause_of(t, &d);
    if (cause != NULL) {
        memcpy(cause->message, d.message, sizeof(d.message));
    }
    t->known_symptoms[slot].key = symptom->key;
    t->known_symptoms[slot].cause = cause;
    return cause;
}

struct causes causes_find(struct tester *t, bool afresh)
{
    const struct execution *e = &t->execution;
    struct causes causes = {0};
    for (unsigned i = 0; i < e->symptom_count; i++) {
        struct cause *cause = find_cause(t, &e->symptoms[i], afresh);
        if (cause != NULL && e->symptoms[i].kind == FAILURE_HANG) {
            pose_note(t, (struct pose){e->glanced_pose, cause->is_habit ? POSE_RESTING : POSE_HUNG,
                                       cause});
        }
        if (cause != NULL && !cause->is_habit && !t->rig.ignores_failure[cause->kind] &&
            causes_index(&causes, cause) == causes.count) {
            causes.time_ps[causes.count] = e->symptoms[i].finding.time_ps;
            causes.list[causes.count++] = cause;
        }
    }
    return causes;
}

unsigned causes_index(const struct causes *causes, const struct cause *cause)
{
    unsigned index = 0;
    while (index < causes->count && causes->list[index] != cause) {
        index++;
    }
    return index;
}
