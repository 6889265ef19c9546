/* The commands that need no server: boards, run and call, with their outputs and exit statuses. */
#include "proto/wire/base64.h"
#include "proto/wire/limits.h"
#include "tests/system/cli/support.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_MOODS(input, status, ...) \
    MCUFARM_FED(input, status, "run", MOODS, "--input", "-", __VA_ARGS__)

static void test_boards(void **state)
{
    (void)state;
    const char *list = MCUFARM(0, "boards").out;
    json_t *boards = json_object_get(json_of(MCUFARM(0, "boards", "--json")), "boards");
    assert_true(json_array_size(boards) >= 3);
    for (size_t i = 0; i < json_array_size(boards); i++) {
        const char *name = text_at(json_array_get(boards, i), "name");
        assert_int_equal(strncmp(list, name, strlen(name)), 0);
        list = strchr(list, '\n') + 1;
        assert_string_equal(text_at(json_of(MCUFARM(0, "boards", name, "--json")), "name"), name);
    }
    assert_string_equal(list, "");

    const char *description = MCUFARM(0, "boards", "stm32f4_discovery").out;
    assert_contains(description, "0x08000000  1 MiB");
    assert_contains(description, "USART2");
    assert_contains(description, "not modelled");
    assert_contains(MCUFARM(2, "boards", "nrf52840dk").err, "nrf52840_dk");
    assert_contains(MCUFARM(2, "run", moods_path, "--board", "stm32f4").err, "stm32f4_discovery");
}

static void test_verdicts_and_exit_statuses(void **state)
{
    (void)state;
    static const struct {
        const char *input;
        const char *option;
        int status;
        const char *reason;
        const char *detail; /* on standard error */
    } cases[] = {
        {"0", "--seed=0", 0, "exited", "exited at "},
        {"7", "--seed=0", 1, "exited", "7"},
        {"", "--seed=0", 0, "idle", "idle at "},
        {"", "--for=1.5s", 0, "idle", "idle at 1.5s"},
        {"c", "--for=137us", 0, "time-limit", "time-limit at 137us"},
        {"c", "--steps=500", 0, "stepped", "after 500 instructions"},
        {"xyz", "--until=<y>", 0, "matched", "matched at "},
        {"xz0", "--until=<y>", 1, "exited", "error: the console never showed '<y>'"},
        {"s", "--seed=0", 1, "stuck", "    at await_unclocked_uart ("},
        {"f", "--seed=0", 1, "fault", "moods.c:"},
        {"r0", "--seed=0", 0, "exited", "warning: fault: "},
        {"r0", "--stop-on-fault", 1, "fault", "    at trap ("},
        {"gg0", "--seed=0", 1, "exited", "error: clock-gated: USART2.BRR: "},
        {"gg0", "--seed=0", 1, "exited", " (2 times)\n    at set_up_unclocked_uart ("},
        {"g0", "--lenient", 0, "exited", "warning: clock-gated: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct output plain = RUN_MOODS(cases[i].input, cases[i].status, cases[i].option);
        assert_contains(plain.err, cases[i].reason);
        assert_contains(plain.err, cases[i].detail);

        struct output as_json =
            RUN_MOODS(cases[i].input, cases[i].status, cases[i].option, "--json");
        assert_string_equal(text_at(json_of(as_json), "stop.reason"), cases[i].reason);
        assert_string_equal(text_at(json_of(as_json), "console"), plain.out);
    }
}

static void test_the_result_has_its_fixed_shape(void **state)
{
    (void)state;
    json_t *result = json_of(RUN_MOODS("0", 0, "--json"));
    int exit_code = -1;
    const char *text;
    json_t *findings;
    assert_int_equal(json_unpack(result, "{s{si} ss so ss ss ss !}", "stop", "exit_code",
                                 &exit_code, "console", &text, "findings", &findings, "time_ns",
                                 &text, "instructions", &text, "state_hash", &text),
                     0);
    assert_int_equal(exit_code, 0);
    assert_true(json_is_array(findings) && json_array_size(findings) == 0);
}

static void test_the_console_is_untouched(void **state)
{
    (void)state;
    uint8_t every_byte[UINT8_MAX + 1];
    for (size_t i = 0; i < sizeof(every_byte); i++) {
        every_byte[i] = (uint8_t)i;
    }
    struct output output = RUN_MOODS("b0", 0, "--engine=interpreter");
    assert_int_equal(output.out_size, sizeof(every_byte));
    assert_memory_equal(output.out, every_byte, sizeof(every_byte));

    const char *encoded = text_at(json_of(RUN_MOODS("b0", 0, "--json")), "console_bytes");
    uint8_t decoded[2 * sizeof(every_byte)];
    size_t size = 0;
    assert_true(strlen(encoded) <= sizeof(decoded));
    assert_true(base64_decode(encoded, strlen(encoded), decoded, &size));
    assert_int_equal(size, sizeof(every_byte));
    assert_memory_equal(decoded, every_byte, size);
}

static void test_input_from_files_and_pipes(void **state)
{
    (void)state;
    write_file("input", "ax", 2);
    assert_string_equal(MCUFARM(0, "run", MOODS, "--input", "input").out, "<a><x>");
    assert_string_equal(SHELL(0, "printf xy | \"$0\" run \"$@\" --input -", MOODS).out, "<x><y>");
    assert_string_equal(RUN_MOODS("a", 0, "--after", "never").out, "");

    assert_contains(MCUFARM(2, "run", MOODS, "--input", "absent").err,
                    "absent: cannot read the input: No such file");
    assert_contains(SHELL(2, "yes | \"$0\" run \"$@\" --input -", MOODS).err,
                    "standard input: the input is too large: the limit is 1 MiB");
    assert_contains(MCUFARM(2, "run", MOODS, "--uart", "USART9").err, "USART2");
    assert_contains(RUN_MOODS("a", 2, "--input-pace", "fast").err, "line");
    assert_contains(RUN_MOODS("a", 2, "--engine", "fast").err, "interpreter");
}

static void write_bad_images(void)
{
    struct buffer elf = buffer_from_file(moods_path);
    write_file("cut.elf", elf.bytes, sizeof(Elf32_Ehdr) + 8);
    Elf32_Ehdr *header = (Elf32_Ehdr *)elf.bytes;
    header->e_machine = EM_RISCV;
    write_file("riscv.elf", elf.bytes, elf.size);
    buffer_free(&elf);

    struct buffer hex = buffer_from_file(FIRMWARE_FILE("cli_moods.hex"));
    write_file("cut.hex", hex.bytes, hex.size / 2);
    buffer_free(&hex);

    write_file("empty.elf", "", 0);
    write_file("notes.txt", "no firmware\n", 12);
    write_file("huge.elf", "", 0);
    assert_int_equal(truncate("huge.elf", WIRE_IMAGE_MAX_BYTES + 1), 0);
    assert_int_equal(mkdir("folder", S_IRWXU), 0);
}

static void test_bad_images_are_named(void **state)
{
    (void)state;
    write_bad_images();
    static const char *const cases[][2] = {
        {"absent.elf", "No such file"},
        {"folder", "Is a directory"},
        {"empty.elf", "is empty"},
        {"huge.elf", "the limit is 64 MiB"},
        {"cut.elf", "truncated"},
        {"cut.hex", "truncated"},
        {"notes.txt", "ELF"},
        {"riscv.elf", "RISC-V"},
        {MICROPYTHON_HEX, "0x08000000"},
        {mcufarm_path, "host program"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct output output = MCUFARM(2, "run", cases[i][0], "--board", "stm32f4_discovery");
        assert_contains(output.err, cases[i][0]);
        assert_contains(output.err, cases[i][1]);
        assert_string_equal(output.out, "");
    }
    const char *second = MCUFARM(2, "run", MOODS, "cut.hex").err;
    assert_contains(second, "cannot load image 2");
    assert_contains(second, "image 2 is cut.hex");
}

static void test_call(void **state)
{
    (void)state;
    assert_string_equal(MCUFARM(0, "call", "list_boards").out, MCUFARM(0, "boards", "--json").out);
    const char *request = "{\"board\": \"microbit\"}";
    const char *expected = MCUFARM(0, "boards", "microbit", "--json").out;
    assert_string_equal(MCUFARM(0, "call", "describe_board", request).out, expected);
    assert_string_equal(MCUFARM_FED(request, 0, "call", "describe-board", "-").out, expected);

    json_t *refusal = json_of(MCUFARM(2, "call", "snapshot", "{\"session\": \"x\"}", "--json"));
    assert_string_equal(text_at(refusal, "error.code"), "not-found");
}

/* The console arrives while the run goes on, and Ctrl-C, which goes to the whole process group,
 * spares the private broker. */
static void test_ctrl_c_cancels(void **state)
{
    (void)state;
    struct process run =
        process_start(ARGUMENTS(mcufarm_path, "run", MOODS, "--input=-", "--for=1000h"),
                      &(struct process_options){.input = "c"});
    assert_true(process_await_output(&run, "counting\n"));
    assert_int_equal(kill(-run.pid, SIGINT), 0);
    assert_contains(expect_end(HERE, &run, 0, 128 + SIGINT).err, "cancelled at ");
}

static void test_lost_output_is_no_success(void **state)
{
    (void)state;
    assert_contains(SHELL(2, "\"$0\" \"$@\" >/dev/full", "boards").err, "No space left");
    assert_contains(SHELL(2, "echo x | \"$0\" run \"$@\" --input - >/dev/full", MOODS).err,
                    "cannot write to standard output");
    assert_contains(SHELL(2, "echo x | \"$0\" run \"$@\" --input - >&-", MOODS).err,
                    "cannot write to standard output");
}

static void test_a_missing_farm_is_status_3(void **state)
{
    (void)state;
    assert_contains(MCUFARM(3, "boards", "--connect", "unix:absent.sock").err,
                    "cannot connect to unix:absent.sock: No such file");
    assert_contains(SHELL(3, "MCUFARM_URL=$1 \"$0\" boards", "unix:other.sock").err, "other.sock");

    expect_run(HERE, NULL, 0, ARGUMENTS("cp", mcufarm_path, "alone"));
    const char *script = "PATH=/nonexistent ./alone \"$@\"";
    assert_contains(SHELL(3, script, "boards").err, "cannot start mcufarm-broker");
    assert_contains(SHELL(3, script, "serve", "--listen=unix:x", "--data=x").err,
                    "cannot start mcufarm-broker");
    /* A link to the command is as good as the command. */
    assert_int_equal(symlink(mcufarm_path, "link"), 0);
    assert_contains(expect_run(HERE, NULL, 0, ARGUMENTS("./link", "boards")).out, "microbit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_boards),
        cmocka_unit_test(test_verdicts_and_exit_statuses),
        cmocka_unit_test(test_the_result_has_its_fixed_shape),
        cmocka_unit_test(test_the_console_is_untouched),
        cmocka_unit_test(test_input_from_files_and_pipes),
        cmocka_unit_test(test_bad_images_are_named),
        cmocka_unit_test(test_call),
        cmocka_unit_test(test_ctrl_c_cancels),
        cmocka_unit_test(test_lost_output_is_no_success),
        cmocka_unit_test(test_a_missing_farm_is_status_3),
    };
    return cmocka_run_group_tests(tests, setup_without_server, teardown);
}
