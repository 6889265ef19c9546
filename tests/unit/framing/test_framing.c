/* Frames on a socket, the capped decoder, and UTF-8. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/mcufarm.pb-c.h"
#include "proto/wire/frame.h"
#include "proto/wire/utf8.h"
#include "tests/support/buffer.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

enum {
    FRAME_MAX_BYTES = 100000,
    SPARE_BYTES = 1000,
};

static const ProtobufCMessageDescriptor *const output_type =
    &mcufarm__v1__console_output__descriptor;

static void frames_survive_any_splitting(void **state)
{
    (void)state;
    enum {
        FRAMES = 200
    };
    static uint8_t data[FRAME_MAX_BYTES / 2];
    struct random random = {test_seed(1)};
    size_t sizes[FRAMES];
    struct buffer stream = {NULL, 0};
    for (unsigned i = 0; i < FRAMES; i++) {
        sizes[i] = random_magnitude(&random, sizeof(data)) - 1;
        Mcufarm__V1__ConsoleOutput output = MCUFARM__V1__CONSOLE_OUTPUT__INIT;
        output.data = (ProtobufCBinaryData){sizes[i], memset(data, (int)i, sizes[i])};
        size_t size;
        uint8_t *frame = wire_pack(&output.base, &size);
        buffer_append(&stream, frame, size);
        free(frame);
    }

    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct wire_reader reader = {.frame_max_bytes = FRAME_MAX_BYTES, .spare_bytes = SPARE_BYTES};
    unsigned received = 0;
    for (size_t sent = 0; sent < stream.size;) {
        ssize_t size =
            write(ends[0], stream.bytes + sent, random_magnitude(&random, stream.size - sent));
        assert_true(size > 0);
        sent += (size_t)size;
        ProtobufCMessage *message;
        while (wire_receive(&reader, ends[1], output_type, &message) == WIRE_OK) {
            ProtobufCBinaryData got = ((Mcufarm__V1__ConsoleOutput *)message)->data;
            assert_int_equal(got.len, sizes[received]);
            assert_memory_equal(got.data, memset(data, (int)received, got.len), got.len);
            received++;
            wire_free(message);
        }
    }
    assert_int_equal(received, FRAMES);
    close(ends[0]);
    assert_int_equal(wire_reader_fill(&reader, ends[1]), WIRE_CLOSED);
    close(ends[1]);
    wire_reader_release(&reader);
    buffer_free(&stream);
}

static enum wire_status receive_from(const char *bytes, size_t size, size_t *capacity)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(write(ends[0], bytes, size), size);
    close(ends[0]);
    struct wire_reader reader = {.frame_max_bytes = FRAME_MAX_BYTES, .spare_bytes = SPARE_BYTES};
    ProtobufCMessage *message;
    enum wire_status status = wire_receive(&reader, ends[1], output_type, &message);
    *capacity = reader.capacity;
    wire_free(message);
    wire_reader_release(&reader);
    close(ends[1]);
    return status;
}

static void a_length_is_checked_and_not_believed(void **state)
{
    (void)state;
    size_t capacity;
    assert_int_equal(receive_from("\0\0\0\0", 4, &capacity), WIRE_OK);
    assert_int_equal(receive_from("\0\0\0\1\xff", 5, &capacity), WIRE_MALFORMED);
    assert_int_equal(receive_from("\0\0", 2, &capacity), WIRE_TRUNCATED);
    assert_int_equal(receive_from("\xff\xff\xff\xff", 4, &capacity), WIRE_TOO_LARGE);
    assert_int_equal(receive_from("\0\x01\x86\xa1", 4, &capacity), WIRE_TOO_LARGE);
    assert_int_equal(receive_from("\0\x01\x86\xa0", 4, &capacity), WIRE_TRUNCATED);
    assert_true(capacity < FRAME_MAX_BYTES / 10);
}

static void decoding_stays_within_its_memory(void **state)
{
    (void)state;
    uint8_t empty_sessions[2000] = {0};
    for (size_t i = 0; i < sizeof(empty_sessions); i += 2) {
        empty_sessions[i] = 0x0a;
    }
    const ProtobufCMessageDescriptor *type = &mcufarm__v1__list_sessions_reply__descriptor;
    ProtobufCMessage *message;
    assert_int_equal(wire_unpack(type, empty_sessions, sizeof(empty_sessions), 100000, &message),
                     WIRE_TOO_COMPLEX);
    assert_int_equal(wire_unpack(type, empty_sessions, sizeof(empty_sessions), 1000000, &message),
                     WIRE_OK);
    wire_free(message);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is checked */
static void assert_shallow(const ProtobufCMessageDescriptor *type, unsigned depth)
{
    assert_in_range(depth, 0, 8);
    for (unsigned i = 0; i < type->n_fields; i++) {
        if (type->fields[i].type == PROTOBUF_C_TYPE_MESSAGE) {
            assert_shallow(type->fields[i].descriptor, depth + 1);
        }
    }
}

/* protobuf-c recurses as deeply as a message nests. */
static void no_message_contains_itself(void **state)
{
    (void)state;
    assert_shallow(&mcufarm__v1__request__descriptor, 0);
    assert_shallow(&mcufarm__v1__response__descriptor, 0);
}

static void only_well_formed_utf8_is_valid(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a\xc2\x80\xe2\x82\xac\xf4\x8f\xbf\xbf", "a\xc2\x80\xe2\x82\xac\xf4\x8f\xbf\xbf"},
        {"\x80z", "?z"},
        {"\xc0\xaf", "??"},           /* overlong */
        {"\xe0\x9f\xbf", "???"},      /* overlong */
        {"\xed\xa0\x80", "???"},      /* a surrogate */
        {"\xf4\x90\x80\x80", "????"}, /* beyond U+10FFFF */
        {"z\xe2\x82", "z??"},
        {"\xe2\xc3\xa9", "?\xc3\xa9"},
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        char *text = strdup(cases[i][0]);
        assert_non_null(text);
        assert_int_equal(utf8_is_valid(text), i == 0);
        utf8_mend(text);
        assert_string_equal(text, cases[i][1]);
        free(text);
    }
}

static void strings_are_mended_at_any_depth(void **state)
{
    (void)state;
    /* A result whose stop has a frame, whose function is a bad byte; so are its console bytes. */
    const char *bytes = "\x0a\x05\x22\x03\x0a\x01\xff\x1a\x01\xff";
    ProtobufCMessage *message;
    assert_int_equal(wire_unpack(&mcufarm__v1__run_result__descriptor, (const uint8_t *)bytes,
                                 strlen(bytes), SPARE_BYTES, &message),
                     WIRE_OK);
    utf8_mend_message(message);
    const Mcufarm__V1__RunResult *result = (const Mcufarm__V1__RunResult *)message;
    assert_string_equal(result->stop->backtrace[0]->function, "?");
    assert_int_equal(result->console_bytes.data[0], 0xff);
    wire_free(message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_survive_any_splitting),
        cmocka_unit_test(a_length_is_checked_and_not_believed),
        cmocka_unit_test(decoding_stays_within_its_memory),
        cmocka_unit_test(no_message_contains_itself),
        cmocka_unit_test(only_well_formed_utf8_is_valid),
        cmocka_unit_test(strings_are_mended_at_any_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
