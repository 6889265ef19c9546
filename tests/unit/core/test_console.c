/* The console, the input queue and the far ends of the UARTs. */
#include "tests/unit/core/toy_board.h"

#include "sim/core/serial.h"
#include "tests/support/random.h"

#include <stdlib.h>
#include <string.h>

/* The toy UART's frame. */
#define FRAME_PS (100 * PS_PER_US)

static bool try_queue(struct machine *m, const char *uart, const char *text, enum input_pace pace,
                      const char *after, struct sim_error *error)
{
    const struct console_input input = {
        uart, (const uint8_t *)text, strlen(text), pace, (const uint8_t *)after, strlen(after),
    };
    return console_queue_input(m, &input, error);
}

static void queue(struct machine *m, const char *uart, const char *text, enum input_pace pace,
                  const char *after)
{
    struct sim_error error;
    assert_true(try_queue(m, uart, text, pace, after, &error));
}

static void print(struct machine *m, const char *text)
{
    console_write(m, (const uint8_t *)text, strlen(text));
}

static void wait_frames(struct machine *m, unsigned frames)
{
    run_to(m, m->state->now_ps + frames * FRAME_PS);
}

static void output_is_collected_in_order(void **state)
{
    struct machine *m = *state;
    print(m, "a");
    write32(m, UART2_BASE + DATA, 'b');
    for (unsigned i = 0; i < 1000; i++) {
        print(m, "cd");
    }
    assert_int_equal(console_output_size(m), 2002);
    size_t size = 0;
    const uint8_t *output = console_take_output(m, &size);
    assert_int_equal(size, 2002);
    assert_memory_equal(output, "abcdcd", 6);
    assert_non_null(console_take_output(m, &size));
    assert_int_equal(size, 0);
}

static void ready_input_waits_for_the_receiver(void **state)
{
    struct machine *m = *state;
    queue(m, NULL, "abc", PACE_READY, "");
    wait_frames(m, 2);
    assert_int_equal(console_queued_bytes(m), 3);
    write32(m, UART2_BASE + LISTEN, 1);
    assert_true(serial_is_receiving(machine_find_device(m, "UART2")));
    wait_frames(m, 5);
    assert_trace("UART2<a@300");
    assert_false(serial_is_receiving(machine_find_device(m, "UART2")));

    assert_int_equal(read32(m, UART2_BASE + DATA), 'a');
    wait_frames(m, 5);
    assert_trace("UART2<b@800");
    assert_int_equal(console_queued_bytes(m), 1);
}

static void line_input_goes_back_to_back_once_it_has_begun(void **state)
{
    struct machine *m = *state;
    queue(m, "UART1", "abcd", PACE_LINE, "");
    wait_frames(m, 1);
    write32(m, UART1_BASE + LISTEN, 1);
    wait_frames(m, 2);
    write32(m, UART1_BASE + LISTEN, 0);
    wait_frames(m, 9);
    assert_trace("UART1<a@200 UART1<b@300 UART1<c@400 UART1<d@500");
}

static void an_unclocked_uart_is_sent_nothing(void **state)
{
    struct machine *m = *state;
    write32(m, UART1_BASE + FRAME_US, 0);
    write32(m, UART1_BASE + LISTEN, 1);
    queue(m, NULL, "a", PACE_LINE, "");
    wait_frames(m, 1);
    write32(m, UART1_BASE + FRAME_US, 7);
    wait_frames(m, 1);
    assert_trace("UART1<a@107");
}

static void the_default_uart_is_the_last_to_transmit_or_the_first_to_listen(void **state)
{
    struct machine *m = *state;
    write32(m, UART2_BASE + LISTEN, 1);
    write32(m, UART1_BASE + LISTEN, 1);
    queue(m, NULL, "a", PACE_LINE, "");
    wait_frames(m, 1);
    write32(m, UART1_BASE + DATA, '1');
    write32(m, UART2_BASE + DATA, '2');
    queue(m, NULL, "b", PACE_LINE, "");
    wait_frames(m, 1);
    assert_trace("UART1<a@100 UART2<b@200");
}

static void each_wire_keeps_its_order_and_holds_up_no_other(void **state)
{
    struct machine *m = *state;
    write32(m, UART1_BASE + LISTEN, 1);
    write32(m, UART2_BASE + LISTEN, 1);
    queue(m, "UART1", "a", PACE_LINE, "go");
    queue(m, NULL, "b", PACE_LINE, "");
    queue(m, "UART2", "c", PACE_LINE, "");
    queue(m, "UART1", "d", PACE_LINE, "");
    wait_frames(m, 3);
    assert_trace("UART2<c@100");
    print(m, "go");
    wait_frames(m, 3);
    assert_trace("UART1<a@400 UART1<b@500 UART1<d@600");
}

static void frames_arrive_before_the_alarms_of_their_instant(void **state)
{
    struct machine *m = *state;
    alarm_set(machine_find_device(m, "A"), FRAME_PS);
    write32(m, UART1_BASE + LISTEN, 1);
    write32(m, UART2_BASE + LISTEN, 1);
    queue(m, "UART2", "b", PACE_READY, "");
    queue(m, "UART1", "a", PACE_READY, "");
    wait_frames(m, 1);
    assert_trace("UART1<a@100 UART2<b@100 A.alarm(100000000) A.update");
}

static void a_hold_counts_only_later_output(void **state)
{
    struct machine *m = *state;
    print(m, ">>> >");
    queue(m, NULL, "", PACE_READY, ">> ");
    queue(m, NULL, "x", PACE_READY, "");
    print(m, "> >>");
    assert_false(console_can_read(m));
    write32(m, UART1_BASE + LISTEN, 1);
    write32(m, UART1_BASE + DATA, '>');
    write32(m, UART1_BASE + DATA, ' ');
    wait_frames(m, 1);
    assert_trace("UART1<x@100");
}

static void semihosting_takes_only_input_that_names_no_uart(void **state)
{
    struct machine *m = *state;
    uint8_t byte = 0;
    queue(m, "UART1", "u", PACE_READY, "");
    assert_false(console_read(m, &byte));
    queue(m, NULL, "s", PACE_READY, "");
    queue(m, NULL, "t", PACE_READY, "later");
    assert_true(console_can_read(m));
    assert_true(console_read(m, &byte));
    assert_int_equal(byte, 's');
    assert_false(console_read(m, &byte));
    assert_int_equal(console_queued_bytes(m), 2);
}

static void how_input_is_divided_does_not_show(void **state)
{
    struct machine *m = *state;
    struct machine *twin = toy_create(false);
    uint8_t byte = 0;
    queue(twin, NULL, "abc", PACE_READY, "");
    assert_true(console_read(twin, &byte));
    queue(m, NULL, "ab", PACE_READY, "");
    assert_true(console_read(m, &byte));
    queue(m, NULL, "c", PACE_READY, "");
    assert_int_equal(machine_state_hash(m), machine_state_hash(twin));
    machine_destroy(twin);
}

static void input_that_cannot_be_queued_changes_nothing(void **state)
{
    struct machine *m = *state;
    struct sim_error error;
    for (unsigned i = 0; i < CONSOLE_CHUNKS_MAX; i++) {
        queue(m, i % 2 == 0 ? "UART1" : "UART2", "a", PACE_READY, "");
    }
    uint64_t hash = machine_state_hash(m);
    char *text = calloc(1, CONSOLE_INPUT_MAX);
    assert_non_null(text);
    memset(text, 'a', CONSOLE_INPUT_MAX - CONSOLE_CHUNKS_MAX + 1);

    assert_false(try_queue(m, "UART9", "a", PACE_READY, "", &error));
    assert_contains(error.message, "no UART named \"UART9\"; it has UART1, UART2");
    assert_false(try_queue(m, "UART1", "a", PACE_READY, "", &error));
    assert_contains(error.message, "256 separate inputs");
    assert_false(try_queue(m, "UART2", "a", PACE_READY, text, &error));
    assert_contains(error.message, "the limit is 1024");
    assert_false(try_queue(m, "UART2", text, PACE_READY, "", &error));
    assert_contains(error.message, "the limit is 1048576");
    assert_int_equal(machine_state_hash(m), hash);

    queue(m, "UART2", text + 1, PACE_READY, "");
    assert_int_equal(console_queued_bytes(m), CONSOLE_INPUT_MAX);
    free(text);
}

/* Texts of two letters overlap themselves in every way. */
static void until_stops_where_a_plain_search_finds_the_text(void **state)
{
    struct machine *m = *state;
    struct random r = {test_seed(4)};
    for (unsigned round = 0; round < 3000; round++) {
        uint8_t letters[200];
        for (size_t i = 0; i < sizeof(letters); i++) {
            letters[i] = random_below(&r, 4) == 0 ? 'b' : 'a';
        }
        size_t text_size = 1 + random_below(&r, 10);
        const uint8_t *stream = letters + text_size;
        size_t stream_size = sizeof(letters) - text_size;
        const uint8_t *found = memmem(stream, stream_size, letters, text_size);

        m->run.stop.reason = STOP_NONE;
        console_watch_for(m, letters, text_size);
        size_t written = 0;
        while (written < stream_size && m->run.stop.reason == STOP_NONE) {
            console_write(m, stream + written++, 1);
        }
        assert_int_equal(m->run.stop.reason, found != NULL ? STOP_MATCHED : STOP_NONE);
        assert_int_equal(written,
                         found != NULL ? (size_t)(found - stream) + text_size : stream_size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(output_is_collected_in_order),
        toy_test(ready_input_waits_for_the_receiver),
        toy_test(line_input_goes_back_to_back_once_it_has_begun),
        toy_test(an_unclocked_uart_is_sent_nothing),
        toy_test(the_default_uart_is_the_last_to_transmit_or_the_first_to_listen),
        toy_test(each_wire_keeps_its_order_and_holds_up_no_other),
        toy_test(frames_arrive_before_the_alarms_of_their_instant),
        toy_test(a_hold_counts_only_later_output),
        toy_test(semihosting_takes_only_input_that_names_no_uart),
        toy_test(how_input_is_divided_does_not_show),
        toy_test(input_that_cannot_be_queued_changes_nothing),
        toy_test(until_stops_where_a_plain_search_finds_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
