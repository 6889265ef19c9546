/* Semihosting calls one by one, with the arguments that no C library would pass. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/core/bus.h"
#include "sim/cpu/semihosting.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum {
    SYS_OPEN = 0x01,
    SYS_CLOSE = 0x02,
    SYS_WRITEC = 0x03,
    SYS_WRITE0 = 0x04,
    SYS_WRITE = 0x05,
    SYS_READ = 0x06,
    SYS_ISERROR = 0x08,
    SYS_ISTTY = 0x09,
    SYS_SEEK = 0x0a,
    SYS_FLEN = 0x0c,
    SYS_TMPNAM = 0x0d,
    SYS_REMOVE = 0x0e,
    SYS_RENAME = 0x0f,
    SYS_SYSTEM = 0x12,
    SYS_ERRNO = 0x13,
    SYS_GET_CMDLINE = 0x15,
    SYS_HEAPINFO = 0x16,
    SYS_EXIT = 0x18,
    SYS_EXIT_EXTENDED = 0x20,
    SYS_ELAPSED = 0x30,
};

enum {
    GUEST_EBADF = 9,
    GUEST_EACCES = 13,
    GUEST_EFAULT = 14,
    GUEST_ENOSYS = 88,
    APPLICATION_EXIT = 0x20026,
    RUN_TIME_ERROR = 0x20023,
};

enum {
    FLASH = 0x08000000,
    BLOCK = 0x20000000,
    TEXT = 0x20000100,
    OTHER_TEXT = 0x20001000,
    RAM_END = 0x20020000,
    USART2_DR = 0x40004404,
};

#define FAILED UINT32_MAX

static struct harness *h;
static enum semihosting_outcome outcome;

static int set_up(void **state)
{
    (void)state;
    h = harness_create(&(struct harness_options){.board = &board_stm32f4_discovery});
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    harness_destroy(h);
    return 0;
}

static void put(uint32_t address, const void *bytes, size_t size)
{
    struct sim_error error;
    assert_true(bus_debug_write(h->m, address, bytes, size, &error));
}

static uint32_t put_text(uint32_t address, const char *text)
{
    put(address, text, strlen(text) + 1);
    return strlen(text);
}

static uint32_t call_with(uint32_t operation, uint32_t argument)
{
    uint32_t result = 0;
    struct device *dev = machine_find_device(h->m, "SEMIHOSTING");
    outcome = semihosting_call(dev, operation, argument, &result);
    return result;
}

#define CALL(operation, ...) call_with_block(operation, (const uint32_t[4]){__VA_ARGS__})
static uint32_t call_with_block(uint32_t operation, const uint32_t block[4])
{
    put(BLOCK, block, 4 * sizeof(*block));
    return call_with(operation, BLOCK);
}

static size_t output_size(void)
{
    size_t size = 0;
    console_take_output(h->m, &size);
    return size;
}

static void files_and_commands_are_refused(void **state)
{
    (void)state;
    char folder[] = TEST_BUILD_DIR "/semihosting-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char text[sizeof(folder) + sizeof("touch /made")];
    snprintf(text, sizeof(text), "touch %s/made", folder);
    uint32_t command_size = put_text(TEXT, text);
    uint32_t made = TEXT + strlen("touch ");
    uint32_t made_size = command_size - strlen("touch ");
    uint32_t folder_size = put_text(OTHER_TEXT, folder);

    const uint32_t calls[][5] = {
        {SYS_SYSTEM, TEXT, command_size},
        {SYS_OPEN, made, 4, made_size},
        {SYS_REMOVE, OTHER_TEXT, folder_size},
        {SYS_RENAME, OTHER_TEXT, folder_size, made, made_size},
        {SYS_TMPNAM, TEXT, 0, 100},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        CALL(SYS_CLOSE, 99);
        assert_int_equal(call_with_block(calls[i][0], &calls[i][1]), FAILED);
        assert_int_equal(call_with(SYS_ERRNO, 0), GUEST_EACCES);
        assert_int_equal(h->m->findings.count, i + 1);
        assert_int_equal(h->m->findings.list[i].kind, FINDING_UNMODELLED);
    }
    /* This succeeds only if the folder is still there, and still empty. */
    assert_int_equal(rmdir(folder), 0);
}

static void unknown_operations_and_handles_fail(void **state)
{
    (void)state;
    assert_int_equal(call_with(0x0b, 0), FAILED);
    assert_int_equal(call_with(UINT32_MAX, 0), FAILED);
    assert_int_equal(call_with(SYS_ERRNO, 0), GUEST_ENOSYS);
    assert_int_equal(CALL(SYS_WRITE, 99, TEXT, 5), 5);
    assert_int_equal(CALL(SYS_READ, 99, TEXT, 5), 5);
    assert_int_equal(CALL(SYS_ISTTY, 99), FAILED);
    assert_int_equal(call_with(SYS_ERRNO, 0), GUEST_EBADF);
    assert_int_equal(output_size(), 0);
    assert_int_equal(CALL(SYS_ISERROR, FAILED), 1);
    assert_int_equal(CALL(SYS_ISERROR, 7), 0);
}

static void the_features_file_reads_seeks_and_closes(void **state)
{
    (void)state;
    uint32_t size = put_text(TEXT, ":semihosting-features");
    assert_int_equal(CALL(SYS_OPEN, TEXT, 4, size), FAILED);
    uint32_t handle = CALL(SYS_OPEN, TEXT, 0, size);
    assert_int_equal(CALL(SYS_FLEN, handle), 5);
    assert_int_equal(CALL(SYS_ISTTY, handle), 0);
    assert_int_equal(CALL(SYS_READ, handle, OTHER_TEXT, 8), 3);
    assert_int_equal(debug_word(h->m, OTHER_TEXT), 0x42464853);
    assert_int_equal(CALL(SYS_READ, handle, OTHER_TEXT, 8), 8);
    assert_int_equal(CALL(SYS_SEEK, handle, 6), FAILED);
    assert_int_equal(CALL(SYS_SEEK, handle, 4), 0);
    assert_int_equal(CALL(SYS_READ, handle, OTHER_TEXT, 1), 0);
    assert_int_equal(debug_word(h->m, OTHER_TEXT) & 0xff, 3);
    assert_int_equal(CALL(SYS_CLOSE, handle), 0);
    assert_int_equal(CALL(SYS_FLEN, handle), FAILED);
}

static void both_exit_calls_give_a_code(void **state)
{
    (void)state;
    assert_int_equal(call_with(SYS_EXIT, APPLICATION_EXIT), 0);
    assert_int_equal(outcome, SEMIHOSTING_EXITED);
    assert_int_equal(call_with(SYS_EXIT, RUN_TIME_ERROR), 1);
    assert_int_equal(CALL(SYS_EXIT_EXTENDED, RUN_TIME_ERROR, 0), 1);
    assert_int_equal(CALL(SYS_EXIT_EXTENDED, APPLICATION_EXIT, 42), 42);
    assert_int_equal(outcome, SEMIHOSTING_EXITED);
}

static void the_command_line_is_empty_and_the_stack_tops_the_ram(void **state)
{
    (void)state;
    put_text(TEXT, "junk");
    assert_int_equal(CALL(SYS_GET_CMDLINE, TEXT, 0), FAILED);
    assert_int_equal(CALL(SYS_GET_CMDLINE, TEXT, 80), 0);
    assert_int_equal(debug_word(h->m, TEXT) & 0xff, 0);
    assert_int_equal(debug_word(h->m, BLOCK + 4), 0);
    CALL(SYS_HEAPINFO, TEXT);
    assert_int_equal(debug_word(h->m, TEXT + 8), RAM_END);
    CALL(SYS_HEAPINFO, 0);
    assert_int_equal(debug_word(h->m, BLOCK + 8), RAM_END);
}

static void output_ends_with_its_memory(void **state)
{
    (void)state;
    assert_int_equal(CALL(SYS_WRITE, 1, FLASH, MIB), 0);
    assert_int_equal(output_size(), MIB);
    assert_int_equal(CALL(SYS_WRITE, 1, RAM_END - 3, UINT32_MAX), UINT32_MAX - 3);
    assert_int_equal(output_size(), 3);
    assert_int_equal(call_with(SYS_ERRNO, 0), GUEST_EFAULT);
    /* Erased flash has no NUL. */
    call_with(SYS_WRITE0, FLASH + 1);
    assert_int_equal(output_size(), MIB - 1);
}

static void pointers_reach_neither_registers_nor_flash_contents(void **state)
{
    (void)state;
    harness_send(h, "input");
    put(BLOCK, (const uint32_t[]){0, FLASH, 4}, 3 * sizeof(uint32_t));
    assert_int_equal(call_with(SYS_WRITE, USART2_DR), FAILED);
    uint64_t hash = machine_state_hash(h->m);
    assert_int_equal(call_with(SYS_READ, BLOCK), 4);
    assert_int_equal(call_with(SYS_ELAPSED, FLASH), FAILED);
    assert_int_equal(call_with(SYS_ELAPSED, USART2_DR), FAILED);
    call_with(SYS_WRITEC, USART2_DR);
    assert_int_equal(output_size(), 0);
    assert_int_equal(machine_state_hash(h->m), hash);
}

static void a_read_takes_one_line_and_loses_nothing(void **state)
{
    (void)state;
    CALL(SYS_READ, 0, TEXT, 100);
    assert_int_equal(outcome, SEMIHOSTING_BLOCKED);
    harness_send(h, "one\ntwo\nend");
    assert_int_equal(CALL(SYS_READ, 0, TEXT, 100), 96);
    assert_int_equal(CALL(SYS_READ, 0, RAM_END - 2, 100), 98);
    assert_int_equal(CALL(SYS_READ, 0, TEXT, 100), 98);
    assert_int_equal(CALL(SYS_READ, 0, TEXT, 100), 97);
    assert_int_equal(outcome, SEMIHOSTING_DONE);
    assert_int_equal(debug_word(h->m, TEXT), 0x0a646e65);
}

static uint32_t random_word(struct random *r)
{
    static const uint32_t places[] = {0, FLASH + MIB, BLOCK, TEXT, RAM_END, USART2_DR};
    return places[random_below(r, COUNT_OF(places))] + random_below(r, 16) - 8;
}

static void random_calls_are_bounded(void **state)
{
    (void)state;
    struct random r = {test_seed(1)};
    uint64_t flash_hash = memory_hash(&h->m->memories[0]);
    for (unsigned i = 0; i < 20000; i++) {
        uint32_t operation = random_below(&r, 0x34);
        uint32_t block[4] = {random_word(&r), random_word(&r), random_word(&r)};
        if (random_below(&r, 4)) {
            call_with_block(operation, block);
        } else {
            call_with(operation, block[0]);
        }
        assert_true(output_size() <= MIB);
    }
    assert_int_equal(memory_hash(&h->m->memories[0]), flash_hash);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(files_and_commands_are_refused),
        TEST(unknown_operations_and_handles_fail),
        TEST(the_features_file_reads_seeks_and_closes),
        TEST(both_exit_calls_give_a_code),
        TEST(the_command_line_is_empty_and_the_stack_tops_the_ram),
        TEST(output_ends_with_its_memory),
        TEST(pointers_reach_neither_registers_nor_flash_contents),
        TEST(a_read_takes_one_line_and_loses_nothing),
        TEST(random_calls_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
