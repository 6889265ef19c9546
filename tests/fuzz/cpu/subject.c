/* Runs cases on the simulator. */
#include "subject.h"

#include "sim/core/bus.h"
#include "sim/core/space.h"
#include "sim/cpu/executor.h"

#include <string.h>

#define SYST_CSR 0xe000e010U
#define SYST_RVR 0xe000e014U
#define SCB_CFSR 0xe000ed28U
#define SCB_CPACR 0xe000ed88U
#define DEMCR 0xe000edfcU
#define DWT_CTRL 0xe0001000U

enum {
    SYST_CSR_RUN = 7, /* on the core clock, with its interrupt */
    CPACR_FPU = 15 << 20,
    DEMCR_TRCENA = 1 << 24,
    DWT_CTRL_CYCCNTENA = 1 << 0,
    SLICES_MAX = 64,
    INSTRUCTION_LIMIT = 2000,
    PORTION_WORK = 1000000,
};

static unsigned find_register(const struct machine *m, const char *name)
{
    for (unsigned i = 0; m->chip->cpu->register_name(m, i) != NULL; i++) {
        if (strcmp(m->chip->cpu->register_name(m, i), name) == 0) {
            return i;
        }
    }
    test_fail("the %s has no register %s", m->chip->cpu->name, name);
}

struct subject subject_create(const struct core *core, enum engine engine)
{
    struct subject subject = {.h = harness_boot(core->board, core->handlers, engine)};
    for (unsigned i = 0; i < REG_COUNT; i++) {
        char name[12];
        case_register_name(i, name);
        if (case_has_register(core->set, i)) {
            subject.register_numbers[i] = find_register(subject.h->m, name);
        }
    }
    return subject;
}

void subject_destroy(struct subject *subject)
{
    harness_destroy(subject->h);
}

static void write_memory(struct machine *m, uint32_t address, const void *bytes, size_t size)
{
    uint32_t offset = 0;
    struct memory *memory = memory_find(m, address, &offset);
    memory_write(memory, offset, bytes, size);
}

static void read_memory(struct machine *m, uint32_t address, void *bytes, size_t size)
{
    struct sim_error error;
    if (!bus_debug_read(m, address, bytes, size, &error)) {
        test_fail("%s", error.message);
    }
}

static void write_word(struct machine *m, uint32_t address, uint32_t value)
{
    assert_true(bus_write(m, address, 4, value));
}

static void load(struct subject *subject, const struct cpu_case *c)
{
    struct machine *m = subject->h->m;
    machine_reset(m, RESET_PIN);
    harness_forget(subject->h);
    write_memory(m, DATA, c->start.data, DATA_BYTES);
    write_memory(m, c->code_base, c->code, CODE_BYTES);
    if (c->set >= SET_FP) {
        write_word(m, SCB_CPACR, CPACR_FPU);
    }
    if (c->set >= SET_V7M && c->beyond_reference) {
        write_word(m, DEMCR, DEMCR_TRCENA);
        write_word(m, DWT_CTRL, DWT_CTRL_CYCCNTENA);
    }
    if (c->interrupted) {
        /* The handler chooses the later periods. */
        write_word(m, SYST_RVR, 1 + c->start.data[0] % 32);
        write_word(m, SYST_CSR, SYST_CSR_RUN);
    }
    for (unsigned i = 0; i < REG_COUNT; i++) {
        if (i != REG_SP && case_has_register(c->set, i)) {
            m->chip->cpu->write_register(m, subject->register_numbers[i], c->start.registers[i]);
        }
    }
}

static void observe(struct subject *subject, const struct cpu_case *c, struct case_state *end)
{
    struct machine *m = subject->h->m;
    for (unsigned i = 0; i < REG_COUNT; i++) {
        bool has = case_has_register(c->set, i);
        end->registers[i] = has ? m->chip->cpu->read_register(m, subject->register_numbers[i]) : 0;
    }
    read_memory(m, DATA, end->data, DATA_BYTES);
    end->faulted = m->run.stop.reason == STOP_FAULT;
    end->fault_status = 0;
    if (c->set != SET_V6M) {
        read_memory(m, SCB_CFSR, &end->fault_status, sizeof end->fault_status);
    }
}

/* Only instruction limits cut the run, as a run with a duration would go on after the last WFI.
 * Portions of work cut it by time. */
static void run_in_slices(struct harness *h, struct run_options options, struct random *slicing)
{
    for (unsigned slice = 0; slice <= SLICES_MAX; slice++) {
        options.max_instructions = slice < SLICES_MAX ? random_magnitude(slicing, 200) : 0;
        harness_begin(h, &options);
        while (!harness_continue(h, random_magnitude(slicing, 400))) {
        }
        if (h->m->run.stop.reason != STOP_STEPPED) {
            return;
        }
    }
}

/* Takes away the two reasons for which a short run would be left to the interpreter: the first
 * access to each page, and the search for a loop that changes nothing. */
static void run_at_full_speed(struct harness *h, const struct cpu_case *c,
                              struct run_options options)
{
    for (uint32_t offset = 0; offset < DATA_BYTES; offset += MEMORY_PAGE_BYTES) {
        space_open(h->m, 0, false, DATA + offset);
        space_open(h->m, 0, true, DATA + offset);
    }
    for (uint32_t offset = 0; offset < CODE_BYTES; offset += MEMORY_PAGE_BYTES) {
        space_open(h->m, 0, false, c->code_base + offset);
    }
    space_open(h->m, 0, false, HANDLER_FLASH);
    harness_begin(h, &options);
    h->m->run.probe_tick = NEVER;
    while (!harness_continue(h, PORTION_WORK)) {
    }
}

/* Blocks that run before they are hot steer the paths. Without a JIT, half of the cases run as
 * threaded code, and half in the plain interpreter. */
static unsigned choose_threshold(const struct harness *h, const struct cpu_case *c,
                                 struct random *slicing)
{
    if (slicing != NULL) {
        return below(slicing, 3);
    }
    struct random coin = {(uint64_t)c->start.data[1] << 32 | c->code[c->first]};
    return h->m->engine == ENGINE_INTERPRETER && one_in(&coin, 2) ? UINT32_MAX : 0;
}

void subject_run(struct subject *subject, const struct cpu_case *c, struct random *slicing,
                 struct case_state *end)
{
    struct harness *h = subject->h;
    struct run_options options = {.stop_on_fault = !c->steps_over_faults};
    options.max_instructions = c->may_not_end ? INSTRUCTION_LIMIT : 0;
    load(subject, c);
    executor_set_hot_threshold(h->m, choose_threshold(h, c, slicing));
    if (slicing != NULL) {
        run_in_slices(h, options, slicing);
    } else {
        run_at_full_speed(h, c, options);
    }
    enum stop_reason reason = h->m->run.stop.reason;
    bool ended = reason == STOP_IDLE || (reason == STOP_FAULT && options.stop_on_fault);
    if (!ended && !c->may_not_end) {
        case_print(c);
        harness_fail(HERE, h, "the case did not reach its end");
    }
    observe(subject, c, end);
}

struct tally subject_tally(struct subject *subject)
{
    struct tally tally;
    read_memory(subject->h->m, HANDLER_RAM, &tally, sizeof tally);
    return tally;
}
