/* Feeds through the command line, into drivers that were written for other tests. */
#include "tests/system/cli/support.h"

#include <string.h>

#define TILT FIRMWARE("parts_tilt"), "--board=stm32f4_discovery"
#define INBOX FIRMWARE("cli_inbox"), "--board=nrf52840_dk"
#define SHELL_EXAMPLE FIRMWARE("examples/nrf52840_dk"), "--board=nrf52840_dk"
#define NORDIC(name) FIRMWARE(name), "--board=nrf52840_dk"
#define SPI_PINS "sck=P0.23,mosi=P0.21,miso=P0.22,cs=P0.16"

/* Feeds a string literal, which may have zeros in it. */
#define INPUT(literal) (write_file("input", literal, sizeof(literal) - 1), "--input=input")

static const char *stimuli(const char *json)
{
    write_file("stimuli.json", json, strlen(json));
    return "--stimuli=stimuli.json";
}

static const char *hash_of(const char *id)
{
    return text_at(json_of(MCUFARM(0, "session", "run", id, "--for=0s", "--json")), "state_hash");
}

static void test_replies_replace_what_an_spi_part_sends(void **state)
{
    (void)state;
    /* The identity, then Z twice. The commands and the writes between them take nothing, and then
     * the part's own samples go on. */
    struct output output = MCUFARM(0, "run", TILT, INPUT("\x3f\x34\x12\x01\x00"),
                                   "--into=part:accelerometer", "--for=45ms");
    assert_string_equal(output.out, "4660 1 16667 ");
    assert_null(strstr(output.err, "has not taken"));
    output = MCUFARM(1, "run", TILT, INPUT("ab"), "--into=part:accelerometer");
    assert_contains(output.out, "(0x00000061), not");
    assert_contains(output.err, "has not taken 1 byte");
}

static void test_replies_reach_dma_and_bit_banged_drivers(void **state)
{
    (void)state;
    assert_contains(MCUFARM(1, "run", NORDIC("nordic_spim_nrf52840_dk"),
                            "--part=w25q128,name=rom," SPI_PINS, INPUT("\x12\x34\x56"),
                            "--into=part:rom")
                        .out,
                    "(0x00123456), not");
    assert_contains(MCUFARM(1, "run", NORDIC("nordic_twim_nrf52840_dk"), "--part=24c02,name=rom",
                            INPUT("\x12"), "--into=part:rom")
                        .out,
                    "(0x00126f00), not");
#define BY_HAND \
    NORDIC("wiring_by_hand"), "--part=24c02,name=rom", "--part=w25q32,name=flash," SPI_PINS
    assert_contains(MCUFARM(1, "run", BY_HAND, INPUT("\xa7"), "--into=part:rom").out,
                    "(0x000000a7), not");
    assert_contains(MCUFARM(1, "run", BY_HAND, INPUT("\x81\x7e"), "--into=part:flash").out,
                    "(0x00817e16), not");
}

static void test_replies_go_to_no_uart(void **state)
{
    (void)state;
    json_t *result = json_of(MCUFARM(0, "run", SHELL_EXAMPLE, "--part=tmp102", INPUT("abc"),
                                     "--into=part:tmp102", "--set=console.text=x", "--json"));
    assert_non_null(strstr(text_at(result, "console"), "> x"));
    assert_int_equal(number_at(result, "queued_input_bytes"), 3);
}

static void test_replies_may_come_at_a_time(void **state)
{
    (void)state;
    const char *later =
        stimuli("{\"at_ns\": 15000000, \"feed\": {\"into\": {\"part\": \"accelerometer\"},"
                " \"data\": \"BwA=\"}}");
    assert_string_equal(MCUFARM(0, "run", TILT, later, "--for=35ms").out, "16667 7 16667 ");
}

static void test_a_byte_drives_pins_at_each_step(void **state)
{
    (void)state;
    json_t *result =
        json_of(MCUFARM(0, "run", BENCH, "--set=console.text=l", "--show-pin=PA1",
                        INPUT("\x00\x01\x03\x00\x02\x03"), "--into=pins:B1,PA1@2ms", "--json"));
    assert_text_at(result, "console", "down\nup\ndown\n");
    assert_int_equal(number_at(result, "time_ns") / 1000000, 10);
    assert_true(flag_at(result, "readings.pins.0.high"));
}

static void test_two_bytes_make_a_voltage(void **state)
{
    (void)state;
    const char *id = start_bench("", NULL);
#define SHOW "--show-pin=PA1", "--show-pin=PA4"
    const char *shown = MCUFARM(0, "session", "run", id, INPUT("\xff\xff\x55\x55\xaa\xaa"),
                                "--into=analog:PA1,PA4", "--for=999us", SHOW)
                            .err;
    assert_contains(shown, "high  3V  client");
    assert_contains(shown, "low   1V  client");
    shown = MCUFARM(0, "session", "run", id, "--for=1us", SHOW).err;
    assert_contains(shown, "high  2V  client");
    assert_contains(shown, "low   1V  client");
}

static void test_a_buffer_gets_what_fits(void **state)
{
    (void)state;
    assert_string_equal(MCUFARM(0, "run", INBOX, INPUT("hello"),
                                "--into=buffer:inbox.text,inbox.length", "--after=> ")
                            .out,
                        "> 0:scrap\n5:hello\n");
    assert_string_equal(
        MCUFARM(0, "run", INBOX, INPUT("0123456789"), "--into=buffer:r0:3,r1", "--after-at=parse")
            .out,
        "> 3:012ap\n0:\n");
    char many[280];
    memset(many, 'x', sizeof(many));
    write_file("input", many, sizeof(many));
    assert_contains(MCUFARM(0, "run", INBOX, "--input=input", "--after-at=main",
                            "--into=buffer:inbox.text,inbox.length")
                        .out,
                    "\n255:xxx");
}

/* The second step is still to come as the firmware exits, so its time is in the hash. */
static void test_a_feed_comes_where_a_run_to_its_moment_stops(void **state)
{
    (void)state;
    static const char *const moments[][2] = {{"--after=> ", "--until=> "},
                                             {"--after-at=parse", "--until-at=parse"}};
    const char *hashes[COUNT_OF(moments)];
#define FEED INPUT("\x01\x00"), "--into=pins:A0@1s", "--json"
    for (size_t i = 0; i < COUNT_OF(moments); i++) {
        json_t *whole = json_of(MCUFARM(0, "run", INBOX, moments[i][0], FEED));
        assert_text_at(whole, "console", "> 0:scrap\n0:\n");
        hashes[i] = text_at(whole, "state_hash");
        const char *id = line_of(MCUFARM(0, "session", "create", INBOX));
        MCUFARM(0, "session", "run", id, moments[i][1]);
        assert_text_at(json_of(MCUFARM(0, "session", "run", id, FEED)), "state_hash", hashes[i]);
    }
    assert_string_not_equal(hashes[0], hashes[1]);
}

static void test_a_uart_is_fed_as_held_input_is(void **state)
{
    (void)state;
#define TYPE_HELP "run", SHELL_EXAMPLE, INPUT("help\r"), "--after=> ", "--for=50ms", "--json"
    json_t *held = json_of(MCUFARM(0, TYPE_HELP));
    json_t *fed = json_of(MCUFARM(0, TYPE_HELP, "--into=uart"));
    assert_text_at(fed, "state_hash", text_at(held, "state_hash"));
    assert_int_equal(number_at(fed, "time_ns"), 50000000);
    /* The prompt that the feed waited for does not count for --until. */
    json_t *answered = json_of(MCUFARM(0, TYPE_HELP, "--into=uart", "--until=> "));
    assert_text_at(answered, "stop.reason", "matched");
    assert_text_at(answered, "console", text_at(held, "console"));
}

static void test_a_feed_that_is_never_given_fails_the_run(void **state)
{
    (void)state;
    assert_contains(MCUFARM(1, "run", INBOX, INPUT("x"), "--into=uart", "--after=login:").err,
                    "the run ended before the console showed \"login:\"");
    json_t *result = json_of(
        MCUFARM(1, "run", INBOX, INPUT("x"), "--into=buffer:*cursor", "--after=> ", "--json"));
    assert_text_at(result, "findings.0.kind", "input-not-given");
    assert_text_at(result, "console", "> ");
}

static void test_a_wrong_feed_is_explained_and_changes_nothing(void **state)
{
    (void)state;
    const char *id = line_of(MCUFARM(0, "session", "create", INBOX, "--part=loopback,a=A2,b=A3"));
    const char *before = hash_of(id);
    static const char *const mistakes[][2] = {
        {"--into=tape", "--into takes uart[:NAME], part:NAME"},
        {"--into=uart:UART9", "has no UART named \"UART9\""},
        {"--into=part:loopback", "is on neither I2C nor SPI"},
        {"--into=pins:A0,P0.3", "names the pin P0_03 twice"},
        {"--into=analog:A0@0s", "a step above 0"},
        {"--into=buffer:inbux", "inbux"},
        {"--into=buffer:cursor", "is a pointer, not a buffer"},
        {"--into=buffer:0x100:4", "does not lie in RAM"},
        {"--into=buffer:scrap,ratio", "cannot hold a buffer's length"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_contains(
            MCUFARM(2, "session", "run", id, INPUT("x"), "--after-at=main", mistakes[i][0]).err,
            mistakes[i][1]);
    }
#define GOOD_FEEDS                                                                   \
    "{\"feed\": {\"into\": {\"pins\": {\"names\": [\"A0\"]}}, \"data\": \"AQAB\"}}," \
    "{\"feed\": {\"into\": {\"buffer\": {\"name\": \"scrap\"}}, \"data\": \"AQAB\"}},"
    static const char *const batches[][2] = {
        {"[" GOOD_FEEDS "{\"feed\": {\"into\": {\"part\": \"imu\"}}}]", "imu"},
        {"[" GOOD_FEEDS "{\"feed\": {\"after\": \"> \"}}]", "only among the stimuli of a `run`"},
        {"[{\"delay_ns\": 5, \"feed\": {\"into\": {\"buffer\": {\"name\": \"scrap\"}}}}]",
         "a buffer is fed at once"},
    };
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        assert_contains(MCUFARM(2, "session", "set", id, stimuli(batches[i][0])).err,
                        batches[i][1]);
    }
    assert_string_equal(hash_of(id), before);
}

/* The fixture is this session, exported after its first run. */
static void test_snapshots_keep_what_is_left_of_feeds(void **state)
{
    (void)state;
    const char *id = line_of(MCUFARM(0, "session", "create", TILT));
    const char *feeds = stimuli(
        "[{\"feed\": {\"into\": {\"part\": \"accelerometer\"}, \"data\": \"PwEAAgADAA==\"}},"
        " {\"feed\": {\"into\": {\"pins\": {\"names\": [\"PA1\", \"PA2\"], \"step_ns\": 20000000}},"
        "            \"data\": \"AQI=\"}},"
        " {\"feed\": {\"into\": {\"analog\": {\"names\": [\"PA3\"], \"step_ns\": 20000000}},"
        "            \"data\": \"AABVVQ==\"}}]");
    assert_string_equal(MCUFARM(0, "session", "run", id, feeds, "--for=15ms").out, "1 ");
    const char *const starts[] = {line_of(MCUFARM(0, "session", "snapshot", id, "--temporary")),
                                  SOURCE_FILE("tests/fixtures/feeds/feeds-1.mcufarm")};
#define GO_ON "--for=30ms", "--show-pin=PA1", "--show-pin=PA2", "--show-pin=PA3", "--json"
    json_t *unbroken = json_of(MCUFARM(0, "session", "run", id, GO_ON));
    assert_text_at(unbroken, "console", "2 3 16667 ");
    assert_false(flag_at(unbroken, "readings.pins.0.high"));
    assert_true(flag_at(unbroken, "readings.pins.1.high"));
    assert_true(json_number_value(json_at(unbroken, "readings.pins.2.volts")) == 1);
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        json_t *result = json_of(MCUFARM(0, "run", "--from", starts[i], GO_ON));
        assert_true(json_equal(json_at(result, "console"), json_at(unbroken, "console")));
        assert_true(json_equal(json_at(result, "readings"), json_at(unbroken, "readings")));
        if (i == 0) {
            assert_text_at(result, "state_hash", text_at(unbroken, "state_hash"));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_replies_replace_what_an_spi_part_sends),
        cmocka_unit_test(test_replies_reach_dma_and_bit_banged_drivers),
        cmocka_unit_test(test_replies_go_to_no_uart),
        cmocka_unit_test(test_replies_may_come_at_a_time),
        cmocka_unit_test(test_a_byte_drives_pins_at_each_step),
        cmocka_unit_test(test_two_bytes_make_a_voltage),
        cmocka_unit_test(test_a_buffer_gets_what_fits),
        cmocka_unit_test(test_a_feed_comes_where_a_run_to_its_moment_stops),
        cmocka_unit_test(test_a_uart_is_fed_as_held_input_is),
        cmocka_unit_test(test_a_feed_that_is_never_given_fails_the_run),
        cmocka_unit_test(test_a_wrong_feed_is_explained_and_changes_nothing),
        cmocka_unit_test(test_snapshots_keep_what_is_left_of_feeds),
    };
    return cmocka_run_group_tests(tests, setup_with_server, teardown);
}
