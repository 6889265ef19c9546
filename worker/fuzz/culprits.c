/* Looking into a failure by running its input again: for the jump that went astray, and for the
 * loop that never ends. */
#include "sim/core/recorder.h"
#include "sim/debug/code.h"
#include "worker/fuzz/tester.h"

enum {
    /* Before a symptom, in which a stray jump is looked for. */
    STRAY_STEPS = 8192,
    REMEMBERED_CALLS = 64,
    SAVED_REGISTERS = CORE_LAST_SAVED - CORE_FIRST_SAVED + 1,
    /* In which a loop is to show its first instruction. */
    LOOP_STEPS = 2048,
    AWAY_LOOKS = 16,
};

bool culprit_is_fetch(const struct finding *fault)
{
    static const char *const subjects[] = {"IACCVIOL", "IBUSERR", "INVSTATE"};
    for (size_t i = 0; fault->kind == FINDING_FAULT && i < COUNT_OF(subjects); i++) {
        if (strstr(fault->subject, subjects[i]) != NULL) {
            return true;
        }
    }
    return false;
}

/* ---- A stray jump */

struct call {
    uint32_t stack_pointer;
    uint32_t return_address;
    uint32_t saved[SAVED_REGISTERS];
};

/* A call that has not returned, and that no handler has interrupted. */
struct pending_call {
    uint32_t function;
    uint32_t return_address;
    uint32_t stack_pointer;
    uint32_t link;   /* the register's value, */
    bool is_stacked; /* which has been seen just below that stack pointer */
};

struct follower {
    struct recorder recorder; /* first */
    struct rig *rig;
    bool was_interrupted; /* in this step, a handler was entered or left */
    unsigned call_count;
    struct call calls[REMEMBERED_CALLS];
    unsigned pending_count;
    struct pending_call pending[REMEMBERED_CALLS];
};

static void hear(struct recorder *recorder, const struct cpu_event *event, uint64_t now_ps)
{
    (void)now_ps;
    ((struct follower *)recorder)->was_interrupted |= event->kind == CPU_EVENT_ENTERED ||
                                                      event->kind == CPU_EVENT_RETURNED ||
                                                      event->kind == CPU_EVENT_RESET;
}

static struct call look(const struct rig *rig, uint32_t return_address)
{
    struct call call = {rig_register(rig, CORE_SP), return_address, {0}};
    for (unsigned i = 0; i < SAVED_REGISTERS; i++) {
        call.saved[i] = rig_register(rig, CORE_FIRST_SAVED + i);
    }
    return call;
}

static bool follows_call(struct machine *m, uint32_t address)
{
    struct instruction before;
    for (unsigned size = INSTRUCTION_ALIGNMENT; size <= INSTRUCTION_MAX_BYTES;
         size += INSTRUCTION_ALIGNMENT) {
        if (code_decode(m, address - size, 0, &before) && before.flow == FLOW_CALL &&
            before.size == size) {
            return true;
        }
    }
    return false;
}

/* After a return that came off the stack: the caller is to get back what it left. */
static bool is_smashed(const struct follower *f, uint32_t target)
{
    const struct call now = look(f->rig, target);
    for (unsigned back = 1; back <= min_u64(f->call_count, REMEMBERED_CALLS); back++) {
        const struct call *call = &f->calls[(f->call_count - back) % REMEMBERED_CALLS];
        if (call->stack_pointer == now.stack_pointer) {
            return memcmp(call, &now, sizeof(now)) != 0;
        }
    }
    return !follows_call(f->rig->m, target);
}

static bool holds_link(struct machine *m, const struct pending_call *call)
{
    uint32_t word = 0;
    return memory_read_word(m, call->stack_pointer - sizeof(word), &word) && word == call->link;
}

static void begin_pending_call(struct follower *f, uint32_t return_address)
{
    if (f->pending_count < REMEMBERED_CALLS) {
        f->pending[f->pending_count++] = (struct pending_call){
            .function = rig_register(f->rig, CORE_PC),
            .return_address = return_address,
            .stack_pointer = rig_register(f->rig, CORE_SP),
            .link = rig_register(f->rig, CORE_LR),
        };
    }
}

/* A call also ends when its frame is given up, as by a tail call or longjmp. */
static void follow_pending_calls(struct follower *f)
{
    uint32_t stack_pointer = rig_register(f->rig, CORE_SP);
    for (; f->pending_count > 0; f->pending_count--) {
        struct pending_call *call = &f->pending[f->pending_count - 1];
        if (stack_pointer < call->stack_pointer) {
            call->is_stacked |= holds_link(f->rig->m, call);
            return;
        }
        call->is_stacked = false;
        if (stack_pointer == call->stack_pointer &&
            rig_register(f->rig, CORE_PC) != call->return_address) {
            return;
        }
    }
}

/* A long overflow runs off the end of RAM, or spoils a pointer, before its function returns. */
static bool find_smashed_frame(const struct follower *f, struct stray *stray)
{
    for (unsigned i = f->pending_count; i-- > 0;) {
        if (f->pending[i].is_stacked && !holds_link(f->rig->m, &f->pending[i])) {
            *stray = (struct stray){f->pending[i].function, true};
            return true;
        }
    }
    return false;
}

/* Follows the step from `pc`. Returns whether it was a smashed return. */
static bool follow_step(struct follower *f, uint32_t pc, uint32_t stack_pointer)
{
    struct rig *rig = f->rig;
    uint32_t target = rig_register(rig, CORE_PC);
    struct instruction instruction;
    f->pending_count = f->was_interrupted ? 0 : f->pending_count;
    follow_pending_calls(f);
    if (f->was_interrupted || target == pc + INSTRUCTION_ALIGNMENT ||
        !code_decode(rig->m, pc, 0, &instruction)) {
        return false;
    }
    if (instruction.flow == FLOW_CALL) {
        f->calls[f->call_count++ % REMEMBERED_CALLS] = look(rig, pc + instruction.size);
        begin_pending_call(f, pc + instruction.size);
    }
    return instruction.flow == FLOW_RETURN && rig_register(rig, CORE_SP) != stack_pointer &&
           is_smashed(f, target);
}

/* Without an ELF, any address may be. */
static bool may_be_code(struct symbol_set *set, uint32_t address)
{
    for (unsigned i = 0; i < set->count; i++) {
        struct symbols *symbols = symbol_set_image(set, i);
        if (symbols == NULL || symbols_hold_code(symbols, address)) {
            return true;
        }
    }
    return set->count == 0;
}

static bool step_to_symptom(struct follower *f, const struct symptom *symptom, struct stray *stray)
{
    uint32_t *address = &stray->address;
    struct rig *rig = f->rig;
    struct symbol_set *set = &rig->session->firmware.symbols;
    const struct machine_state *state = rig->m->state;
    bool is_fault = symptom->finding.kind == FINDING_FAULT;
    bool is_outside = false;
    *stray = (struct stray){0};
    /* The instruction that faults is not counted, so one more step is tried. */
    for (bool goes_on = true; goes_on && state->instructions <= symptom->instructions;) {
        uint32_t pc = rig_register(rig, CORE_PC);
        uint32_t stack_pointer = rig_register(rig, CORE_SP);
        if (is_fault && pc == symptom->finding.address && culprit_is_fetch(&symptom->finding) &&
            rig_now(rig) >= symptom->finding.time_ps) {
            return *address != 0;
        }
        is_outside = *address != 0 && !may_be_code(set, pc);
        *address = is_outside ? *address : pc;
        f->was_interrupted = false;
        goes_on = rig_run_to_instruction(rig, state->instructions + 1,
                                         symptom->finding.time_ps + PS_PER_US) == STOP_STEPPED;
        if (goes_on && follow_step(f, pc, stack_pointer)) {
            return true;
        }
    }
    return is_fault && (is_outside || find_smashed_frame(f, stray));
}

bool culprit_find_stray_jump(struct tester *t, const struct symptom *symptom, struct stray *stray)
{
    struct rig *rig = &t->rig;
    rig_start(rig, t->execution.input);
    if (symptom->instructions > rig->m->state->instructions + STRAY_STEPS &&
        rig_run_to_instruction(rig, symptom->instructions - STRAY_STEPS,
                               symptom->finding.time_ps) != STOP_STEPPED) {
        return false;
    }
    struct follower f = {.recorder.cpu = hear, .rig = rig};
    recorder_attach(rig->m, &f.recorder);
    bool found = step_to_symptom(&f, symptom, stray);
    recorder_detach(rig->m, &f.recorder);
    return found;
}

/* ---- An endless loop */

static struct call_trail trace_calls(struct machine *m)
{
    struct call_trail trail = {0};
    if (m->guide.trace_calls != NULL) {
        m->guide.trace_calls(m->guide.context, m, &trail);
    }
    return trail;
}

/* Runs out of every call and handler that ends by `to_ps`, and places `loop` where the last one
 * returned to. Returns whether a call did. */
static bool leave_calls(struct rig *rig, uint64_t to_ps, struct finding *loop)
{
    bool has_returned = false;
    for (unsigned level = 0; level < 2 * TRAIL_MAX_CALLS; level++) {
        loop->address = rig_register(rig, CORE_PC);
        loop->trail = trace_calls(rig->m);
        if (loop->trail.count < 2) {
            break;
        }
        const struct open_call caller = loop->trail.calls[1];
        breakpoints_set(rig->m, &(struct breakpoint){.address = caller.address}, 1);
        if (rig_run_until(rig, to_ps) != STOP_BREAKPOINT) {
            break;
        }
        has_returned |= caller.is_return;
    }
    breakpoints_set(rig->m, NULL, 0);
    return has_returned;
}

/* The lowest instruction at the outermost level that the next steps reach. Returns false if they
 * end in a call, and so have seen only a part of the loop. */
static bool find_head(struct rig *rig, uint64_t to_ps, struct finding *loop)
{
    unsigned exception = rig_exception(rig);
    uint32_t level = rig_register(rig, CORE_SP);
    unsigned visits = 0;
    enum stop_reason stop = STOP_STEPPED;
    for (unsigned i = 0; i < LOOP_STEPS && stop == STOP_STEPPED; i++) {
        uint32_t pc = rig_register(rig, CORE_PC);
        if (rig_exception(rig) == exception && rig_register(rig, CORE_SP) == level &&
            pc <= loop->address) {
            struct call_trail trail = trace_calls(rig->m);
            if (trail.count == loop->trail.count) {
                visits = pc == loop->address ? visits + 1 : 1;
                loop->address = pc;
                loop->trail = trail;
            }
        }
        if (visits > 2) {
            return true;
        }
        stop = rig_run_to_instruction(rig, rig->m->state->instructions + 1, to_ps);
    }
    return stop != STOP_STEPPED;
}

/* Of several tasks, the one that hangs takes turns with those that run as they always do. */
static uint64_t find_time_away(struct tester *t, uint64_t from_ps, uint64_t to_ps)
{
    struct rig *rig = &t->rig;
    rig_start(rig, t->execution.input);
    enum stop_reason stop = rig_run_until(rig, from_ps);
    uint64_t step_ps = (to_ps - from_ps) / (4 * AWAY_LOOKS) + 1;
    for (unsigned i = 0; i < AWAY_LOOKS && stop == STOP_TIME_LIMIT; i++) {
        rig_run_until(rig, from_ps + i * step_ps);
        edges_collect(&t->edges, rig->m);
        uint64_t time_ps = rig_now(rig) + min_u64(execution_least_slice_ps(t), step_ps);
        stop = rig_run_until(rig, time_ps);
        edges_collect(&t->edges, rig->m);
        bool is_home = serving_is_at_home_address(t) || rig_exception(rig) != 0;
        for (unsigned j = 0; j < t->edges.fresh_count; j++) {
            is_home |= (t->edges.all[t->edges.fresh[j].place].roles & EDGE_HOME) != 0;
        }
        if (!is_home && rig->m->chip->cpu->activity(rig->m) == CPU_RUNNING) {
            return time_ps;
        }
    }
    return from_ps;
}

bool culprit_find_loop(struct tester *t, uint64_t from_ps, uint64_t to_ps, struct finding *loop)
{
    struct rig *rig = &t->rig;
    from_ps = find_time_away(t, from_ps, to_ps);
    rig_start(rig, t->execution.input);
    rig_run_until(rig, from_ps);
    bool has_returned = leave_calls(rig, to_ps, loop);

    /* Once more, to be where the last of them returned to. */
    rig_start(rig, t->execution.input);
    rig_run_until(rig, from_ps);
    if (rig_register(rig, CORE_PC) != loop->address) {
        breakpoints_set(rig->m, &(struct breakpoint){.address = loop->address}, 1);
        rig_run_until(rig, to_ps);
        breakpoints_set(rig->m, NULL, 0);
    }
    return find_head(rig, to_ps, loop) || !has_returned;
}
