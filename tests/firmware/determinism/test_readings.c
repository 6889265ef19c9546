/* Compiled code repeats a steady read without the register's model. It must leave all that the
 * interpreter does, which always asks the model. */
#include "test_readings.h"

#include "sim/core/recorder.h"
#include "sim/cpu/executor.h"
#include "tests/support/determinism.h"

static const char input[] = "a line that comes while the registers are being read";

struct subject {
    const struct board *board;
    const char *image;
    uint32_t polled_address;
};

static const struct subject subjects[] = {
    {&board_stm32f4_discovery, FIRMWARE("readings_stm32f4_discovery"), 0x40020010},
    {&board_microbit, FIRMWARE("readings_microbit"), 0x50000510},
};

/* Lenient, so that a block without a clock answers, with a finding for each read. */
static struct harness *start(const struct subject *subject, enum engine engine)
{
    struct harness *h = harness_create(
        &(struct harness_options){subject->board, {subject->image}, engine, .lenient = true});
    harness_send(h, input);
    return h;
}

static void assert_same_findings(const struct harness *h, const struct harness *reference)
{
    assert_int_equal(h->findings.count, reference->findings.count);
    for (unsigned i = 0; i < h->findings.count; i++) {
        const struct finding *expected = &reference->findings.list[i];
        assert_string_equal(h->findings.list[i].subject, expected->subject);
        assert_int_equal(h->findings.list[i].count, expected->count);
        assert_int_equal(h->findings.list[i].address, expected->address);
        assert_int_equal(h->findings.list[i].time_ps, expected->time_ps);
    }
}

/* What verdicts and findings go by, outside the state. */
static void assert_same_notes(const struct machine *m, const struct machine *reference)
{
    assert_int_equal(m->run.register_reads, reference->run.register_reads);
    assert_memory_equal(m->run.read_ticks, reference->run.read_ticks, sizeof(m->run.read_ticks));
    for (unsigned i = 0; i < m->device_count; i++) {
        const struct device *dev = &m->devices[i];
        const struct device *other = &reference->devices[i];
        for (const struct reg *reg = dev->model->regs; reg->name != NULL; reg++) {
            assert_int_equal(blame_read(dev, register_storage(dev, reg, 0)),
                             blame_read(other, register_storage(other, reg, 0)));
        }
    }
}

/* A read that goes to its model is among these. */
static uint64_t not_compiled(const struct machine *m)
{
    return m->state->instructions - executor_compiled_instructions(m);
}

void repeated_reads_are_the_models(void **state)
{
    (void)state;
    const uint64_t slice_ps = 570 * PS_PER_US;
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        struct harness *h = start(&subjects[i], ENGINE_DEFAULT);
        struct harness *reference = start(&subjects[i], ENGINE_INTERPRETER);
        bool has_repeated = false;
        do {
            uint64_t before = not_compiled(h->m);
            harness_run_for(h, slice_ps);
            harness_run_for(reference, slice_ps);
            assert_same_state(h, reference);
            assert_same_notes(h->m, reference->m);
            has_repeated |= not_compiled(h->m) - before < h->m->run.register_reads / 2;
        } while (h->m->run.stop.reason == STOP_TIME_LIMIT);
        assert_exited(h, 0);
        assert_true(assert_finding(h, FINDING_UNMODELLED, SEVERITY_WARNING, NULL)->count > 1000);
        assert_same_findings(h, reference);
        assert_true(h->m->engine != ENGINE_JIT || has_repeated);
        harness_destroy(h);
        harness_destroy(reference);
    }
}

struct tally {
    struct recorder recorder;
    uint64_t reads;
};

static void count_access(struct recorder *recorder, const struct recorded_access *access,
                         uint64_t now_ps)
{
    (void)now_ps;
    ((struct tally *)recorder)->reads += !access->write;
}

/* Each comes when the loops are compiled and their reads known. */
void a_recorder_and_a_watchpoint_see_every_read(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        struct harness *h = start(&subjects[i], ENGINE_DEFAULT);
        const struct watchpoint read = {WATCH_READ, subjects[i].polled_address, .size = 4};
        const struct run_options watching = {
            .points = {.watchpoints = &read, .watchpoint_count = 1}};
        harness_run(h, &watching);
        harness_step(h, 2000);
        for (unsigned hits = 0; hits < 3; hits++) {
            uint64_t before = h->m->state->instructions;
            assert_int_equal(harness_run(h, &watching)->hit.kind, HIT_WATCHPOINT);
            assert_in_range(h->m->state->instructions - before, 1, 20);
        }

        struct tally tally = {.recorder.access = count_access};
        recorder_attach(h->m, &tally.recorder);
        harness_run_for(h, 100 * PS_PER_US);
        assert_int_not_equal(tally.reads, 0);
        assert_int_equal(tally.reads, h->m->run.register_reads);
        recorder_detach(h->m, &tally.recorder);
        harness_destroy(h);
    }
}

void reads_do_not_depend_on_slicing(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        assert_deterministic(&(struct scenario){subjects[i].board, subjects[i].image,
                                                .steps = {{PS_PER_S, .input = input}},
                                                .expected = "read\n", .cuts = 8});
    }
}
