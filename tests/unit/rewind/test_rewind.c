/* Whatever was done to a machine, after a rewind it runs as one to which nothing was done. */
#include "sim/core/bus.h"
#include "sim/core/probe.h"
#include "sim/core/rewind.h"
#include "sim/cpu/executor.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"
#include "tests/support/sample.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MARKS = SAMPLE_SIZE(3, 2), /* for each subject: at power-on, and then at random times */
    REWINDS = SAMPLE_SIZE(4, 2),
    LINE_BYTES = 1024,
    RAM_BASE = 0x20000000,
};

#define F407 (&board_stm32f4_discovery)
#define NRF52 (&board_nrf52840_dk)
#define MICROBIT (&board_microbit)

struct subject {
    const struct board *board;
    const char *image;
    uint64_t span_us;  /* in which it does what is of interest */
    const char *input; /* or NULL */
};

static const struct subject subjects[] = {
    {MICROBIT, FIRMWARE("cpu_code_microbit"), 20000, NULL},
    {F407, FIRMWARE("cpu_code_stm32f4_discovery"), 20000, NULL},
    {F407, FIRMWARE("cpu_mpu_stm32f4_discovery"), 20000, NULL},
    {&board_test_cortex_m3, FIRMWARE("cpu_reset_test_cortex_m3"), 20000, NULL},
    {MICROBIT, FIRMWARE("cpu_faults_microbit"), 20000, NULL},
    {F407, FIRMWARE("cpu_fp_context_stm32f4_discovery"), 20000, NULL},
    {NRF52, FIRMWARE("storm_nrf52840_dk"), 2000, NULL},
    {F407, FIRMWARE("stm32_flash"), 3000000, NULL},
    {F407, FIRMWARE("stm32_dma_echo"), 5000, "by way of the DMA controller\n"},
    {F407, FIRMWARE("stm32_echo"), 5000, "there and back again\n"},
    {F407, FIRMWARE("stm32_remap"), 20000, NULL},
    {F407, FIRMWARE("stm32_watchdogs"), 30000, NULL},
    {F407, FIRMWARE("stm32_clocks"), 10000, NULL},
    {F407, FIRMWARE("stm32_no_transmitter"), 2000, NULL},
    {F407, FIRMWARE("stm32_pwm_capture"), 5000, NULL},
    {F407, FIRMWARE("parts_tilt"), 30000, NULL},
    {F407, FIRMWARE("trace_rtt_moves"), 20000, NULL},
    {F407, FIRMWARE("trace_rtt_echo"), 2000, "through a ring\n"},
    {NRF52, FIRMWARE("nordic_flash_nrf52840_dk"), 500000, NULL},
    {NRF52, FIRMWARE("nordic_uarte_echo_nrf52840_dk"), 5000, "a line for EasyDMA\n"},
    {MICROBIT, FIRMWARE("nordic_uart_echo_microbit"), 5000, "byte by byte\n"},
    {MICROBIT, FIRMWARE("nordic_motion_microbit"), 30000, NULL},
    {MICROBIT, FIRMWARE("nordic_watchdog_microbit"), 30000, NULL},
    {MICROBIT, MICROPYTHON_HEX, 150000, "f = open('n', 'w'); f.write('x'); f.close()\r"},
};

static const struct part_spec eeprom = {.name = "eeprom", .type = "24c256", .bus = "i2c"};

static bool has_eeprom(const struct subject *subject)
{
    return subject->board != &board_test_cortex_m3;
}

static struct harness *boot(const struct subject *subject, enum engine engine)
{
    struct harness *h = harness_create(&(struct harness_options){
        .board = subject->board,
        .images = {subject->image},
        .engine = engine,
        .parts = &eeprom,
        .part_count = has_eeprom(subject),
    });
    executor_set_hot_threshold(h->m, 2);
    return h;
}

static void write_eeprom(struct harness *h, uint64_t delay_ps, const char *text)
{
    harness_give(h, &(struct stimulus){STIMULUS_MEMORY, "eeprom", .timed = true,
                                       .time_ps = machine_now(h->m) + delay_ps, .offset = 4094,
                                       .bytes = (const uint8_t *)text, .size = strlen(text)});
}

/* Leaves input queued and a stimulus pending. */
static void go_to_mark(struct harness *h, const struct subject *subject, uint64_t time_ps)
{
    if (subject->input != NULL) {
        harness_send(h, subject->input);
    }
    if (time_ps != 0) {
        harness_run_for(h, time_ps);
    }
    if (has_eeprom(subject)) {
        write_eeprom(h, 20 * PS_PER_US, "marked");
    }
    if (strstr(subject->image, "parts_tilt") != NULL) {
        static const uint8_t bytes[] = {0x3f, 1, 2, 3, 4};
        harness_give(h, &(struct stimulus){STIMULUS_REPLIES, "accelerometer", .bytes = bytes,
                                           .size = sizeof(bytes)});
        harness_give(h, &(struct stimulus){STIMULUS_LEVELS, .bytes = bytes, .size = sizeof(bytes),
                                           .pin_count = 1, .pins = {"PA1"}, .step_ps = PS_PER_MS});
    }
}

static PRINTF_LIKE(2) void add_line(struct buffer *account, const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    buffer_append(account, line, strlen(line));
    buffer_append(account, "\n", 1);
}

/* What is no part of the state, but can be seen by a client. */
static void tell_surroundings(struct machine *m, struct buffer *account)
{
    for (unsigned i = 0; i < m->findings.count; i++) {
        const struct finding *finding = &m->findings.list[i];
        add_line(account, "%s at %" PRIx32 ", %" PRIu64 " times: %s", finding->subject,
                 finding->address, finding->count, finding->message);
    }
    for (unsigned i = 0; i < m->stacks.count; i++) {
        add_line(account, "stack %" PRIx32 " to %" PRIx32, m->stacks.list[i].top,
                 m->stacks.list[i].lowest);
    }
    for (unsigned i = 0; i < m->device_count; i++) {
        if (blame_device(&m->devices[i]) != BLAME_UNKNOWN) {
            add_line(account, "%s written at %" PRIx32, m->devices[i].config->name,
                     blame_device(&m->devices[i]));
        }
    }
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        const struct uart_log *log = &m->far_ends.logs[i];
        add_line(account, "UART %u sent %zu bytes", i, log->size);
        buffer_append(account, log->bytes, log->size);
    }
}

static struct buffer run_and_tell(struct harness *h, const struct subject *subject)
{
    struct buffer account = {0};
    add_line(&account, "from %" PRIx64, machine_state_hash(h->m));
    tell_surroundings(h->m, &account);
    harness_forget(h);
    const struct stop *stop = harness_run_for(h, subject->span_us * PS_PER_US);
    add_line(&account, "%s at %" PRIx32 ": %s", stop_reason_name(stop->reason), stop->address,
             stop->message);
    add_line(&account, "to %" PRIx64, machine_state_hash(h->m));
    buffer_append(&account, h->console.bytes, h->console.size);
    tell_surroundings(h->m, &account);
    return account;
}

static void scribble(struct harness *h, struct random *random)
{
    struct memory *memory = &h->m->memories[random_below(random, h->m->memory_count)];
    uint32_t offset = (uint32_t)random_magnitude(random, memory->config->size) - 1;
    if (random_below(random, 4) == 0) {
        memory_erase(memory, 0, memory->config->size);
    } else {
        memory_write(memory, offset, &(uint8_t){(uint8_t)random_u32(random)}, 1);
    }
}

/* A run with stop points, which is left unfinished with its output uncollected. */
static void abandon_a_run(struct harness *h, struct random *random)
{
    const struct cpu_model *cpu = h->m->chip->cpu;
    const struct watchpoint watchpoint = {WATCH_WRITE, RAM_BASE, 4, 0, 0};
    uint32_t offset = 0;
    const struct breakpoint breakpoint = {.address = cpu->pc(h->m)};
    bool can_break = memory_find(h->m, breakpoint.address, &offset) != NULL;
    harness_begin(h, &(struct run_options){
                         .until = (const uint8_t *)"\n",
                         .until_size = 1,
                         .baud = 9600,
                         .points = {&breakpoint, can_break && random_below(random, 2), &watchpoint,
                                    (unsigned)random_below(random, 2)},
                     });
    run_continue(h->m, random_magnitude(random, 20000));
}

static void meddle(struct harness *h, const struct subject *subject, struct random *random)
{
    switch (random_below(random, 6)) {
    case 0:
        scribble(h, random);
        abandon_a_run(h, random);
        break;
    case 1:
        machine_reset(h->m, random_below(random, 2) ? RESET_POWER_ON : RESET_PIN);
        break;
    case 2:
        harness_send(h, "something else\r");
        break;
    case 3:
        if (has_eeprom(subject)) {
            write_eeprom(h, random_below(random, PS_PER_MS), "meddled with");
            harness_set_fault(h, "eeprom", (struct part_fault){.kind = PART_FAULT_HOLD_SDA});
        }
        break;
    default:
        abandon_a_run(h, random);
    }
}

static void assert_same_account(const struct buffer *account, const struct buffer *expected,
                                const struct subject *subject, uint64_t mark_ps)
{
    if (account->size != expected->size ||
        memcmp(account->bytes, expected->bytes, account->size) != 0) {
        test_fail("%s, rewound to %" PRIu64 " ps, gave\n%s\nand not\n%s", subject->image, mark_ps,
                  buffer_text(account), buffer_text(expected));
    }
}

static struct rewind_mark *take_mark(struct harness *h)
{
    struct sim_error error;
    struct rewind_mark *mark = rewind_mark(h->m, &error);
    assert_non_null(mark);
    return mark;
}

/* A rewind does not copy the devices, so nothing that changes may be kept in them. */
static struct buffer copy_devices(const struct machine *m)
{
    struct buffer copy = {0};
    for (unsigned i = 0; i < m->device_count; i++) {
        struct device dev = m->devices[i];
        dev.blame = NULL;
        buffer_append(&copy, &dev, sizeof(dev));
    }
    return copy;
}

/* Returns how long the firmware ran. */
static uint64_t check_mark(const struct subject *subject, enum engine engine, uint64_t mark_ps,
                           struct random *random)
{
    struct harness *h = boot(subject, engine);
    go_to_mark(h, subject, mark_ps);
    struct buffer expected = run_and_tell(h, subject);
    uint64_t end_ps = machine_now(h->m);
    harness_destroy(h);

    h = boot(subject, engine);
    go_to_mark(h, subject, mark_ps);
    struct rewind_mark *mark = take_mark(h);
    struct buffer devices = copy_devices(h->m);
    for (unsigned i = 0; i < REWINDS; i++) {
        rewind_to_mark(h->m, mark);
        harness_run_for(h, random_below(random, end_ps - mark_ps + 1));
        meddle(h, subject, random);
        rewind_to_mark(h->m, mark);
        struct buffer account = run_and_tell(h, subject);
        assert_same_account(&account, &expected, subject, mark_ps);
        buffer_free(&account);
    }
    struct buffer later_devices = copy_devices(h->m);
    assert_memory_equal(later_devices.bytes, devices.bytes, devices.size);
    buffer_free(&later_devices);
    buffer_free(&devices);
    rewind_drop(h->m, mark);
    harness_destroy(h);
    buffer_free(&expected);
    return end_ps;
}

static void a_rewound_machine_runs_as_a_fresh_one(void **state)
{
    (void)state;
    struct random random = {test_seed(1)};
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        uint64_t life_ps = check_mark(&subjects[i], ENGINE_DEFAULT, 0, &random);
        for (unsigned mark = 1; mark < MARKS; mark++) {
            check_mark(&subjects[i], harness_engines[(i + mark) % HARNESS_ENGINE_COUNT],
                       random_below(&random, life_ps), &random);
        }
    }
}

static size_t translated_bytes(const struct harness *h)
{
    const struct executor *x = h->m->cpu;
    return x->stale ? 0 : x->blocks.bytes;
}

static void translations_outlive_rewinds_and_restores(void **state)
{
    (void)state;
    struct harness *h = harness_boot(F407, FIRMWARE("stm32_echo"), ENGINE_DEFAULT);
    struct buffer snapshot = harness_snapshot(h);
    struct rewind_mark *mark = take_mark(h);
    harness_send(h, "some work");
    harness_run(h, NULL);
    size_t bytes = translated_bytes(h);
    assert_true(bytes > 0);
    rewind_to_mark(h->m, mark);
    assert_int_equal(translated_bytes(h), bytes);
    rewind_drop(h->m, mark);
    harness_restore(h, &snapshot);
    assert_int_equal(translated_bytes(h), bytes);

    /* But not those of code that the snapshot has otherwise. */
    uint32_t offset = 0;
    struct memory *flash = memory_find(h->m, harness_address_of(h, "main") & ~1U, &offset);
    memory_write(flash, offset, "\xfe\xe7", 2);
    harness_run(h, NULL);
    assert_true(translated_bytes(h) > 0);
    harness_restore(h, &snapshot);
    assert_int_equal(translated_bytes(h), 0);
    buffer_free(&snapshot);
    harness_destroy(h);
}

enum {
    MPU_ON = 1, /* with no background region */
    /* Each is for an enabled region. */
    ALL_ALLOWED = 3 << 24 | 31 << 1 | 1,
    NONE_EXECUTABLE = 1 << 28 | ALL_ALLOWED,
    NONE_WRITABLE = 6 << 24 | 31 << 1 | 1,
};

/* One region covers all addresses. */
static void set_mpu(struct harness *h, uint32_t attributes, uint32_t control)
{
    const uint32_t ctrl = 0xe000ed94;
    const uint32_t rasr = 0xe000eda0;
    struct sim_error error;
    assert_true(bus_debug_write(h->m, rasr, &attributes, sizeof(attributes), &error));
    assert_true(bus_debug_write(h->m, ctrl, &control, sizeof(control), &error));
}

static enum stop_reason echo(struct harness *h)
{
    harness_send(h, "some work");
    return harness_run(h, NULL)->reason;
}

static void rights_that_were_given_after_the_mark_are_gone(void **state)
{
    (void)state;
    const uint32_t denials[] = {NONE_EXECUTABLE, NONE_WRITABLE};
    for (unsigned i = 0; i < 2 * COUNT_OF(denials); i++) {
        bool is_on_at_mark = i % 2 != 0;
        struct harness *h = harness_boot(F407, FIRMWARE("stm32_echo"), ENGINE_DEFAULT);
        echo(h);
        set_mpu(h, denials[i / 2], is_on_at_mark ? MPU_ON : 0);
        struct rewind_mark *mark = take_mark(h);
        set_mpu(h, denials[i / 2], MPU_ON);
        assert_int_equal(echo(h), STOP_FAULT);
        uint64_t hash = machine_state_hash(h->m);

        rewind_to_mark(h->m, mark);
        set_mpu(h, ALL_ALLOWED, MPU_ON);
        assert_int_equal(echo(h), STOP_IDLE);
        rewind_to_mark(h->m, mark);
        set_mpu(h, denials[i / 2], MPU_ON);
        echo(h);
        assert_int_equal(machine_state_hash(h->m), hash);
        rewind_drop(h->m, mark);
        harness_destroy(h);
    }
}

static void translations_outlive_an_mpu_that_is_set_up_again(void **state)
{
    (void)state;
    struct harness *h = harness_boot(F407, FIRMWARE("stm32_echo"), ENGINE_DEFAULT);
    struct rewind_mark *mark = take_mark(h);
    set_mpu(h, ALL_ALLOWED, MPU_ON);
    assert_int_equal(echo(h), STOP_IDLE);
    size_t bytes = translated_bytes(h);
    rewind_to_mark(h->m, mark);
    set_mpu(h, ALL_ALLOWED, MPU_ON);
    assert_int_equal(translated_bytes(h), bytes);
    rewind_drop(h->m, mark);
    harness_destroy(h);
}

static unsigned pages_to_rewind(const struct memory *memory)
{
    unsigned count = 0;
    BITSET_FOR_EACH (page, memory->changed_pages, memory->page_count) {
        count++;
    }
    return count;
}

static void pages_that_are_no_longer_written_stop_costing(void **state)
{
    (void)state;
    struct harness *h = harness_boot(F407, FIRMWARE("stm32_echo"), ENGINE_DEFAULT);
    struct rewind_mark *mark = take_mark(h);
    uint32_t offset = 0;
    const struct memory *ram = memory_find(h->m, RAM_BASE, &offset);
    harness_run(h, NULL);
    rewind_to_mark(h->m, mark);
    assert_true(pages_to_rewind(ram) > 0);
    for (int i = 0; i < 1000; i++) {
        rewind_to_mark(h->m, mark);
    }
    assert_int_equal(pages_to_rewind(ram), 0);
    rewind_drop(h->m, mark);
    harness_destroy(h);
}

static void a_uart_log_that_has_wrapped_comes_back(void **state)
{
    (void)state;
    struct harness *h = harness_boot(F407, FIRMWARE("stm32_echo"), ENGINE_DEFAULT);
    harness_send(h, "early");
    harness_run(h, NULL);
    struct buffer early = {0};
    buffer_append(&early, h->console.bytes, h->console.size);
    struct rewind_mark *mark = take_mark(h);
    for (int i = 0; i < 2 * UART_LOG_BYTES; i += 8) {
        harness_send(h, "and late");
    }
    harness_run_for(h, 100 * PS_PER_S);
    struct uart_output output;
    struct sim_error error;
    assert_true(probe_uart(h->m, NULL, 0, &output, &error));
    assert_true(output.offset > 0);
    rewind_to_mark(h->m, mark);
    assert_true(probe_uart(h->m, NULL, 0, &output, &error));
    assert_int_equal(output.size, early.size);
    assert_memory_equal(output.bytes, early.bytes, early.size);
    buffer_free(&early);
    rewind_drop(h->m, mark);
    harness_destroy(h);
}

/* The CPU notices a plain move of the stack pointer only when it next looks at its state. */
static void a_rewind_does_not_make_the_cpu_notice_a_stack(void **state)
{
    (void)state;
    for (unsigned i = 0; i < HARNESS_ENGINE_COUNT; i++) {
        struct harness *h = harness_boot(F407, FIRMWARE("pausing_coroutine"), harness_engines[i]);
        harness_step(h, 5000);
        struct rewind_mark *mark = take_mark(h);
        harness_step(h, 10);
        assert_int_equal(h->m->stacks.count, 1);
        h->m->chip->cpu->code_changed(h->m);
        harness_step(h, 10);
        assert_int_equal(h->m->stacks.count, 2);

        rewind_to_mark(h->m, mark);
        harness_step(h, 10);
        assert_int_equal(h->m->stacks.count, 1);
        rewind_drop(h->m, mark);
        harness_destroy(h);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rewound_machine_runs_as_a_fresh_one),
        cmocka_unit_test(translations_outlive_rewinds_and_restores),
        cmocka_unit_test(rights_that_were_given_after_the_mark_are_gone),
        cmocka_unit_test(translations_outlive_an_mpu_that_is_set_up_again),
        cmocka_unit_test(pages_that_are_no_longer_written_stop_costing),
        cmocka_unit_test(a_uart_log_that_has_wrapped_comes_back),
        cmocka_unit_test(a_rewind_does_not_make_the_cpu_notice_a_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
