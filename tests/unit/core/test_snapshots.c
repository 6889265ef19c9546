/* Snapshots: round trips, damage, and the files of older and newer releases. The last are built
 * here from docs/snapshots.md, without the simulator's own description of the format. */
#include "tests/unit/core/toy_board.h"

#include "sim/core/clock.h"
#include "sim/core/pins.h"
#include "sim/core/snapshot.h"
#include "sim/core/space.h"
#include "tests/support/buffer.h"
#include "tests/support/random.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    MACHINE = 1,
    DEVICE,
    OUTPUTS,
    CLOCK,
    FAR_END,
    MEMORY,
    INPUT,
    ATTACHED_PART,
    FRONT_END,
    STIMULUS
};
enum {
    AT_VERSION = 8,
    AT_CHECKSUM = 12,
    AT_TOTAL = 20,
    AT_RECORD_BYTES = 28,
    AT_KEY = 32,
    HEADER_BYTES = 96
};

static struct buffer save(struct machine *m)
{
    struct buffer snapshot = {.size = snapshot_size(m)};
    snapshot.bytes = malloc(snapshot.size);
    assert_non_null(snapshot.bytes);
    snapshot_save(m, snapshot.bytes);
    return snapshot;
}

static void restore(struct machine *m, const struct buffer *snapshot)
{
    struct sim_error error;
    if (!snapshot_restore(m, snapshot->bytes, snapshot->size, &error)) {
        test_fail("%s", error.message);
    }
}

static void assert_refused(struct machine *m, const uint8_t *bytes, size_t size, const char *why)
{
    struct sim_error error;
    uint64_t hash = machine_state_hash(m);
    assert_false(snapshot_restore(m, bytes, size, &error));
    assert_contains(error.message, why);
    assert_int_equal(machine_state_hash(m), hash);
}

/* Leaves something unusual in every kind of state. */
static void make_busy(struct machine *m)
{
    struct sim_error error;
    const uint8_t *text = (const uint8_t *)"abcd";
    run_to(m, 1234567);
    clock_set_source(m, CLOCK_PLL, CLOCK_SLOW, 1000, 3);
    write32(m, A_BASE + CTRL, RAISE_IRQ);
    write32(m, B_BASE + CTRL, RAISE_IRQ);
    alarm_set(machine_find_device(m, "B"), 150 * PS_PER_US);
    pin_take_over(m, PIN_SCL, DRIVE_HIGH);
    write32(m, RAM_BASE + MEMORY_PAGE_BYTES, 0x1234);
    write32(m, TAIL_BASE + TAIL_BYTES - 4, 0x5678);
    write32(m, UART2_BASE + LISTEN, 1);
    write32(m, UART2_BASE + DATA, '!');
    const struct console_input flowing = {"UART2", text, 3, PACE_LINE, NULL, 0};
    const struct console_input held = {NULL, text + 3, 1, PACE_LINE, text, 4};
    assert_true(console_queue_input(m, &flowing, &error) && console_queue_input(m, &held, &error));
    write32(m, UART2_BASE + LISTEN, 0);
    console_write(m, text, 2);
    take_trace();
}

static void assert_goes_on_as_a_busy_machine(struct machine *m)
{
    run_to(m, PS_PER_MS);
    assert_trace("UART2<a@101 B.alarm(150000000) B.update UART2<b@201 UART2<c@301");
    console_write(m, (const uint8_t *)"cd", 2);
    write32(m, UART2_BASE + LISTEN, 1);
    run_to(m, 2 * PS_PER_MS);
    write32(m, A_BASE + CTRL, 0);
    write32(m, B_BASE + CTRL, 0);
    assert_trace("UART2<d@1100 A.settle A.update B.settle B.update irq(3,0)");
    assert_int_equal(clock_ticks(m, CLOCK_CORE), 21841);
    assert_true(pin_level(m, PIN_SCL));
    assert_int_equal(read32(m, RAM_BASE + MEMORY_PAGE_BYTES), 0x1234);
    assert_int_equal(read32(m, TAIL_BASE + TAIL_BYTES - 4), 0x5678);
}

static void another_machine_goes_on_in_the_same_way(void **state)
{
    struct machine *m = *state;
    struct sim_error error;
    make_busy(m);
    struct buffer snapshot = save(m);
    char key[SNAPSHOT_BOARD_KEY_BYTES];
    assert_true(snapshot_board_key(snapshot.bytes, snapshot.size, key, &error));
    assert_string_equal(key, "toy");

    const struct machine_options other = {.seed = 9, .lenient = true};
    struct machine *copy = machine_create(&toy_board, &other, &error);
    assert_non_null(copy);
    restore(copy, &snapshot);
    assert_trace("");
    assert_int_equal(machine_state_hash(copy), machine_state_hash(m));
    struct buffer again = save(copy);
    assert_int_equal(again.size, snapshot.size);
    assert_memory_equal(again.bytes, snapshot.bytes, snapshot.size);

    assert_goes_on_as_a_busy_machine(m);
    assert_goes_on_as_a_busy_machine(copy);
    assert_int_equal(machine_state_hash(copy), machine_state_hash(m));
    machine_destroy(copy);
    buffer_free(&again);
    buffer_free(&snapshot);
}

static void a_restore_leaves_nothing_of_what_came_before(void **state)
{
    struct machine *m = *state;
    const struct toy_cpu *cpu = m->cpu;
    uint64_t hash = machine_state_hash(m);
    struct buffer early = save(m);
    make_busy(m);
    struct buffer busy = save(m);
    restore(m, &busy);
    space_open(m, 0, true, RAM_BASE);
    assert_true(memory_mark_code(&m->memories[RAM], MEMORY_PAGE_BYTES, 2));

    restore(m, &early);
    memset(busy.bytes, 0x55, busy.size);
    assert_int_equal(machine_state_hash(m), hash);
    assert_int_equal(m->next_alarm_ps, NEVER);
    assert_int_equal(clock_hz(m, CLOCK_CORE), FAST_HZ);
    assert_null(space_direct(m->space, 0, true, RAM_BASE, 1));
    write32(m, RAM_BASE + MEMORY_PAGE_BYTES, 1);
    assert_int_equal(cpu->code_changes, 1); /* by the restore, or else by that write */
    assert_int_equal(cpu->restores, 2);
    buffer_free(&busy);
    buffer_free(&early);
}

static void a_page_with_blank_contents_is_not_stored(void **state)
{
    struct machine *m = *state;
    size_t size = snapshot_size(m);
    space_open(m, 0, false, FLASH_BASE);
    write32(m, RAM_BASE, 0);
    assert_int_equal(snapshot_size(m), size);
}

static void every_truncation_and_every_changed_byte_is_refused(void **state)
{
    struct machine *m = *state;
    make_busy(m);
    struct buffer snapshot = save(m);
    assert_refused(m, snapshot.bytes, 0, "not an mcufarm snapshot");
    assert_refused(m, (const uint8_t *)"\177ELF", 4, "not an mcufarm snapshot");
    for (size_t size = 1; size < snapshot.size; size++) {
        /* A block of its own lets a sanitizer see a read past the end. */
        uint8_t *part = malloc(size);
        assert_non_null(part);
        assert_refused(m, memcpy(part, snapshot.bytes, size), size, "truncated");
        free(part);
    }
    for (size_t at = 0; at < snapshot.size; at++) {
        snapshot.bytes[at] ^= 1U << (at % 8);
        assert_refused(m, snapshot.bytes, snapshot.size, "snapshot");
        snapshot.bytes[at] ^= 1U << (at % 8);
    }
    assert_goes_on_as_a_busy_machine(m);
    buffer_free(&snapshot);
}

static void put_checksum(struct buffer *file)
{
    uint32_t record_bytes = 0;
    memcpy(&record_bytes, file->bytes + AT_RECORD_BYTES, sizeof(record_bytes));
    uint64_t checksum = XXH3_64bits(file->bytes + AT_TOTAL, HEADER_BYTES - AT_TOTAL + record_bytes);
    memcpy(file->bytes + AT_CHECKSUM, &checksum, sizeof(checksum));
}

static void damage_under_a_right_checksum_is_refused_or_harmless(void **state)
{
    struct machine *m = *state;
    make_busy(m);
    struct buffer good = save(m);
    uint32_t record_bytes = 0;
    memcpy(&record_bytes, good.bytes + AT_RECORD_BYTES, sizeof(record_bytes));
    struct random r = {test_seed(6)};
    size_t accepted = 0;
    for (size_t at = HEADER_BYTES; at < HEADER_BYTES + record_bytes; at++) {
        struct buffer file = {0};
        struct sim_error error;
        buffer_append(&file, good.bytes, good.size);
        file.bytes[at] ^= (uint8_t)random_magnitude(&r, UINT8_MAX);
        put_checksum(&file);
        uint64_t hash = machine_state_hash(m);
        if (snapshot_restore(m, file.bytes, file.size, &error)) {
            accepted++;
            for (unsigned i = 0; i < 8; i++) {
                machine_ring_alarms(m, TIME_MAX_PS);
            }
            console_write(m, (const uint8_t *)"abcd", 4);
            clock_set_source(m, CLOCK_PLL, CLOCK_FAST, 3, 1);
            machine_reset(m, RESET_PIN);
            restore(m, &good);
        }
        assert_int_equal(machine_state_hash(m), hash);
        buffer_free(&file);
    }
    assert_in_range(accepted, 1, record_bytes - 1);
    buffer_free(&good);
}

/* A snapshot under construction. */
struct draft {
    struct buffer records;
    size_t payload_start;
    struct buffer pages;
};

static void add_name(struct buffer *out, const char *name)
{
    buffer_append(out, &(uint8_t){(uint8_t)strlen(name)}, 1);
    buffer_append(out, name, strlen(name));
}

static void add_record(struct draft *draft, uint8_t type, const char *name)
{
    buffer_append(&draft->records, &type, 1);
    add_name(&draft->records, name);
    buffer_append(&draft->records, &(uint32_t){0}, 4);
    draft->payload_start = draft->records.size;
}

static void add_payload(struct draft *draft, const void *bytes, size_t size)
{
    buffer_append(&draft->records, bytes, size);
    uint32_t payload_size = (uint32_t)(draft->records.size - draft->payload_start);
    memcpy(draft->records.bytes + draft->payload_start - 4, &payload_size, 4);
}

/* A field whose elements are all `value`. */
static void add_field(struct draft *draft, const char *name, uint8_t size, uint16_t count,
                      uint64_t value)
{
    add_name(&draft->records, name);
    add_payload(draft, &size, 1);
    add_payload(draft, &count, 2);
    for (unsigned i = 0; i < count; i++) {
        add_payload(draft, &value, size);
    }
}

static void add_page(struct draft *draft, uint32_t offset, const char *bytes, uint32_t size)
{
    add_payload(draft, &offset, 4);
    add_payload(draft, &size, 4);
    add_payload(draft, &(uint64_t){XXH3_64bits(bytes, size)}, 8);
    buffer_append(&draft->pages, bytes, size);
}

/* Leaves the draft empty. */
static struct buffer finish(struct draft *draft, const char *board, uint32_t version)
{
    uint8_t header[HEADER_BYTES] = "MCUFSNAP";
    memcpy(header + AT_VERSION, &version, 4);
    memcpy(header + AT_TOTAL, &(uint64_t){HEADER_BYTES + draft->records.size + draft->pages.size},
           8);
    memcpy(header + AT_RECORD_BYTES, &(uint32_t){(uint32_t)draft->records.size}, 4);
    memcpy(header + AT_KEY, board, strlen(board) + 1);
    struct buffer file = {0};
    buffer_append(&file, header, sizeof(header));
    buffer_append(&file, buffer_text(&draft->records), draft->records.size);
    buffer_append(&file, buffer_text(&draft->pages), draft->pages.size);
    put_checksum(&file);
    buffer_free(&draft->records);
    buffer_free(&draft->pages);
    return file;
}

static void an_older_snapshot_loads(void **state)
{
    struct machine *m = *state;
    make_busy(m);
    struct draft draft = {0};
    add_record(&draft, DEVICE, "B");
    add_field(&draft, "samples", 1, 2, 0xfe);
    add_field(&draft, "trim", 2, 1, 0xfffe);
    add_field(&draft, "CC", 4, 2, 9);
    add_field(&draft, "boots", 1, 1, 40);
    add_record(&draft, MACHINE, "machine");
    add_field(&draft, "now_ps", 4, 1, 5000);
    /* Then the slow clock was number 2 and the PLL number 1, and there were no others. */
    add_record(&draft, CLOCK, "PLL");
    add_field(&draft, "parent", 1, 1, 2);
    add_record(&draft, CLOCK, "SLOW");
    add_record(&draft, MEMORY, "FLASH");
    add_page(&draft, MEMORY_PAGE_BYTES, "\1\2", 2);
    struct buffer file = finish(&draft, "toy", 1);
    restore(m, &file);

    const struct gadget_state *b = gadget(m, "B");
    assert_memory_equal(b->samples, ((uint16_t[]){0xfe, 0xfe, 0, 0}), sizeof(b->samples));
    assert_memory_equal(b->CC, ((uint32_t[]){9, 9, 5}), sizeof(b->CC));
    assert_true(b->trim == -2);
    assert_int_equal(b->boots, 40);
    assert_int_equal(b->CTRL, 0x80000100);
    assert_int_equal(b->deadline, GADGET_POWER_ON_DEADLINE);
    assert_int_equal(gadget(m, "PART")->deadline, GADGET_POWER_ON_DEADLINE);
    assert_null(strstr(take_trace(), "update"));
    assert_int_equal(m->state->now_ps, 5000);
    assert_int_equal(m->next_alarm_ps, NEVER);
    assert_int_equal(clock_hz(m, CLOCK_CORE), SLOW_HZ);
    assert_int_equal(read32(m, FLASH_BASE + MEMORY_PAGE_BYTES), 0xffff0201);
    assert_int_equal(read32(m, RAM_BASE + MEMORY_PAGE_BYTES), 0);
    assert_int_equal(read32(m, ROM_BASE), 0x6564616d);
    assert_int_equal(console_queued_bytes(m), 0);
    buffer_free(&file);
}

static void assert_draft_refused(struct machine *m, struct draft *draft, const char *board,
                                 uint32_t version, const char *why)
{
    struct buffer file = finish(draft, board, version);
    assert_refused(m, file.bytes, file.size, why);
    buffer_free(&file);
}

static void what_this_build_cannot_take_is_named(void **state)
{
    static const struct {
        uint8_t type;
        const char *name;
        const char *field;
        uint8_t size;
        uint16_t count;
        uint64_t value;
        const char *why;
    } cases[] = {
        {DEVICE, "A", "novel", 1, 1, 0, "a field, A.novel, that this mcufarm does not know"},
        {DEVICE, "A", "\xff\n", 1, 1, 0, "a field, A.??,"},
        {DEVICE, "A", "samples", 2, 5, 0, "a larger form of a field, A.samples"},
        {DEVICE, "A", "trim", 8, 1, 0, "a larger form of a field, A.trim"},
        {DEVICE, "C", "CTRL", 4, 1, 0, "a part, C,"},
        {STIMULUS + 1, "A", "CTRL", 4, 1, 0, "a part, A,"},
        {MEMORY, "PSRAM", "", 1, 1, 0, "a memory, PSRAM,"},
        {INPUT, "UART3", "", 1, 1, 0, "a UART, UART3,"},
        {DEVICE, "A", "repeats", 1, 1, 2, "A has an impossible repeats"},
        {MACHINE, "machine", "now_ps", 8, 1, TIME_MAX_PS + 1, "impossible time"},
        {MACHINE, "machine", "cpu_tick", 8, 1, NEVER, "impossible count of cycles"},
        {MACHINE, "machine", "reset_cause", 1, 1, 99, "impossible cause of reset"},
        {MACHINE, "pins", "pull", 1, 1, 3, "impossible drive, pull or wave"},
        {CLOCK, "PLL", "parent", 1, 1, 2, "PLL has an impossible parent"},
        {CLOCK, "FAST", "ticks", 8, 1, 1, "FAST has an impossible count of ticks"},
    };
    struct machine *m = *state;
    make_busy(m);
    struct draft draft = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        add_record(&draft, cases[i].type, cases[i].name);
        add_field(&draft, cases[i].field, cases[i].size, cases[i].count, cases[i].value);
        assert_draft_refused(m, &draft, "toy", 1, cases[i].why);
    }
    assert_draft_refused(m, &draft, "toy", 2, "format version 2");
    assert_draft_refused(m, &draft, "microbit", 1,
                         "of board microbit, but this session's board is toy");
    add_record(&draft, DEVICE, "A");
    add_record(&draft, DEVICE, "A");
    assert_draft_refused(m, &draft, "toy", 1, "a record twice");
    add_record(&draft, MEMORY, "OTP");
    add_page(&draft, 0, "seventeen bytes..", 17);
    assert_draft_refused(m, &draft, "toy", 1, "beyond the end of OTP");
    /* A hold of one byte, of which one is matched already. */
    add_record(&draft, INPUT, "");
    add_payload(&draft, "\0\0\1\0\1\0ab", 8);
    assert_draft_refused(m, &draft, "toy", 1, "queued input");
    assert_goes_on_as_a_busy_machine(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(another_machine_goes_on_in_the_same_way),
        toy_test(a_restore_leaves_nothing_of_what_came_before),
        toy_test(a_page_with_blank_contents_is_not_stored),
        toy_test(every_truncation_and_every_changed_byte_is_refused),
        toy_test(damage_under_a_right_checksum_is_refused_or_harmless),
        toy_test(an_older_snapshot_loads),
        toy_test(what_this_build_cannot_take_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
