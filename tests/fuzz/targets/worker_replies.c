/* Workers that firmware has taken over. The whole broker runs in a thread, with real workers, and
 * this is its client. The input chooses in turn a request and how each reply to it is changed.
 * Whatever workers say, each request must get a sound response, and the broker must go on. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "broker/server/broker.h"
#include "proto/wire/frame.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"
#include "proto/wire/utf8.h"
#include "serving.h"
#include "tampering.h"

enum {
    MAX_REQUESTS = 12, /* of one input */
    MAX_KINDS = 128,
    MAX_ID_BYTES = 128,
};

#define TARGET "'target': {'into': {'buffer': {'name': '0x20000100:4'}}, 'hang_ns': 10000}"

struct request_kind {
    const char *verb;
    const char *arguments; /* JSON with single quotes, besides the ids */
    bool has_image;
    bool has_snapshot; /* these two go in `start` if the verb has one */
};

/* Every other verb about a session is added as it is, so a new one needs no line. */
static struct request_kind kinds[MAX_KINDS] = {
    {"create_session", "{'board': 'microbit'}", .has_image = true},
    {"create_session", "{}", .has_snapshot = true},
    {"run", "{'max_instructions': 50}"},
    {"run", "{'max_instructions': 50, 'stream_console': true, 'read_stacks': true, 'trace': {}}"},
    {"run", "{'max_instructions': 50, 'waveform': {'max_changes': 3}}"},
    {"snapshot", "{'temporary': true}"},
    {"restore", "{}", .has_snapshot = true},
    {"export_snapshot", "{}", .has_snapshot = true},
    {"fork", "{'count': 2}"},
    {"reflash", "{}", .has_image = true},
    {"list_sessions", "{}"},
    {"list_snapshots", "{}"},
    {"attempts",
     "{'start': {'board': 'microbit'}, 'max_workers': 1, 'run': {'max_instructions': 50, "
     "'read_stacks': true}, 'sweeps': [{'seed': {}, 'count': 3}]}",
     .has_image = true},
    {"attempts",
     "{'start': {'after_ns': 1000}, 'stop_at': 'failure', 'attempts': [{}, "
     "{'run': {'until': 'never'}}, {}]}",
     .has_snapshot = true},
    {"attempts", "{'start': {}, 'reopen': {}}", .has_snapshot = true},
    {"fuzz", "{'start': {'board': 'microbit'}, 'max_workers': 1, 'max_executions': 3, " TARGET "}",
     .has_image = true},
    {"try_input", "{'data': 'AA==', " TARGET "}"},
};
static unsigned kind_count;

static struct {
    int fd;
    struct wire_reader reader;
    char image[MAX_ID_BYTES];
    char session[MAX_ID_BYTES]; /* these two are the latest that were made */
    char snapshot[MAX_ID_BYTES];
} client = {
    .reader = {.frame_max_bytes = WIRE_FRAME_MAX_BYTES, .spare_bytes = WIRE_RESPONSE_SPARE_BYTES}};

static const ProtobufCMessageDescriptor *const request_type = &mcufarm__v1__request__descriptor;

static bool is_about_a_session(const ProtobufCFieldDescriptor *verb)
{
    return verb->type == PROTOBUF_C_TYPE_MESSAGE &&
           protobuf_c_message_descriptor_get_field_by_name(verb->descriptor, "session") != NULL;
}

static void list_kinds(void)
{
    while (kinds[kind_count].verb != NULL) {
        kind_count++;
    }
    for (unsigned i = 0; i < request_type->n_fields; i++) {
        /* Following has no end, and asks nothing of a worker. */
        if (is_about_a_session(&request_type->fields[i]) &&
            request_type->fields[i].id != MCUFARM__V1__REQUEST__VERB_FOLLOW_CONSOLE) {
            assert_true(kind_count < MAX_KINDS);
            kinds[kind_count++] =
                (struct request_kind){request_type->fields[i].name, .arguments = "{}"};
        }
    }
}

/* Most clients' libraries refuse a message with other text. */
static void assert_utf8(ProtobufCMessage *response)
{
    size_t size = 0;
    uint8_t *before = wire_pack(response, &size);
    utf8_mend_message(response);
    size_t mended_size = 0;
    uint8_t *after = wire_pack(response, &mended_size);
    if (size != mended_size || memcmp(before, after, size) != 0) {
        test_fail("a client was sent text that is not UTF-8");
    }
    free(before);
    free(after);
}

/* Takes over `body`. The response is the caller's to free. */
static Mcufarm__V1__Response *exchange(const char *verb, json_t *body)
{
    json_t *json = json_pack("{s:i, s:o}", "id", 1, verb, body);
    struct wire_json_error error;
    ProtobufCMessage *message = wire_json_read(request_type, json, &error);
    json_decref(json);
    if (message == NULL) {
        test_fail("%s", error.message);
    }
    unsigned number = ((Mcufarm__V1__Request *)message)->verb_case;
    tampering_note_verb(number);
    assert_true(wire_send(client.fd, message));
    for (;;) {
        wire_free(message);
        assert_int_equal(
            wire_receive(&client.reader, client.fd, &mcufarm__v1__response__descriptor, &message),
            WIRE_OK);
        assert_utf8(message);
        Mcufarm__V1__Response *response = (Mcufarm__V1__Response *)message;
        assert_int_equal(response->id, 1);
        if (response->body_case != MCUFARM__V1__RESPONSE__BODY_EVENT) {
            assert_true(response->body_case == number ||
                        response->body_case == MCUFARM__V1__RESPONSE__BODY_ERROR);
            return response;
        }
    }
}

static Mcufarm__V1__Response *demand(const char *verb, json_t *body)
{
    Mcufarm__V1__Response *response = exchange(verb, body);
    if (response->body_case == MCUFARM__V1__RESPONSE__BODY_ERROR) {
        test_fail("%s: %s", verb, response->error->message);
    }
    return response;
}

static json_t *describe(const struct request_kind *kind)
{
    char *text = strdup(kind->arguments);
    for (char *quote = strchr(text, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    json_t *body = json_loads(text, 0, NULL);
    free(text);
    if (is_about_a_session(
            protobuf_c_message_descriptor_get_field_by_name(request_type, kind->verb))) {
        json_object_set_new(body, "session", json_string(client.session));
    }
    json_t *start = json_object_get(body, "start");
    json_t *machine = start != NULL ? start : body;
    if (kind->has_image) {
        json_object_set_new(machine, "images", json_pack("[s]", client.image));
    }
    if (kind->has_snapshot) {
        json_object_set_new(machine, "snapshot", json_string(client.snapshot));
    }
    return body;
}

static void ask(const struct request_kind *kind)
{
    Mcufarm__V1__Response *response = exchange(kind->verb, describe(kind));
    if (response->body_case == MCUFARM__V1__RESPONSE__BODY_CREATE_SESSION) {
        snprintf(client.session, sizeof(client.session), "%s", response->create_session->id);
    } else if (response->body_case == MCUFARM__V1__RESPONSE__BODY_SNAPSHOT) {
        snprintf(client.snapshot, sizeof(client.snapshot), "%s", response->snapshot->id);
    }
    wire_free(response);
}

static void remove_everything(void)
{
    Mcufarm__V1__Response *response = demand("list_sessions", json_object());
    for (size_t i = 0; i < response->list_sessions->n_sessions; i++) {
        wire_free(demand("close_session",
                         json_pack("{s:s}", "session", response->list_sessions->sessions[i]->id)));
    }
    wire_free(response);
    response = demand("list_snapshots", json_object());
    for (size_t i = 0; i < response->list_snapshots->n_snapshots; i++) {
        wire_free(demand("delete_snapshot", json_pack("{s:s}", "snapshot",
                                                      response->list_snapshots->snapshots[i]->id)));
    }
    wire_free(response);
}

static void run_worker_replies(struct fuzz_input input)
{
    client.session[0] = '\0';
    client.snapshot[0] = '\0';
    tampering_begin((struct fuzz_input){input.bytes, 0});
    ask(&kinds[0]);
    if (client.session[0] == '\0') {
        test_fail("no session could be made, although its worker told the truth");
    }
    if (tampering_end() == 0) {
        test_fail("the broker no longer reads its workers through wire_reader_next");
    }
    tampering_begin(input);
    uint8_t choice = 0;
    for (unsigned i = 0; i < MAX_REQUESTS && tampering_take_choice(&choice); i++) {
        ask(&kinds[choice % kind_count]);
    }
    tampering_end();
    remove_everything();
}

static void *serve(void *options)
{
    test_fail("the broker ended with the status %d", broker_main(options));
}

static void start_broker(int fd)
{
    static char fd_text[MAX_ID_BYTES];
    snprintf(fd_text, sizeof(fd_text), "%d", fd);
    /* A busy host must not make a difference: libFuzzer finds what hangs. */
    static char *arguments[] = {"mcufarm-broker",      "--fd",    fd_text,
                                "--worker-timeout-ms", "3600000", NULL};
    static struct options options;
    struct failure failure;
    if (!options_parse(&options, COUNT_OF(arguments) - 1, arguments, &failure)) {
        test_fail("%s", failure.message);
    }
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, serve, &options), 0);
}

static void start_worker_replies(void)
{
    list_kinds();
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    client.fd = ends[0];
    start_broker(ends[1]);
    /* A vector table and `b .`, in base64. */
    Mcufarm__V1__Response *response =
        demand("put_image", json_pack("{s:s}", "data", "AEAAIAkAAAD+5wAA"));
    snprintf(client.image, sizeof(client.image), "%s", response->put_image->id);
    wire_free(response);
    /* The broker has taken these, and libFuzzer sets no handler where there is one. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

const struct fuzz_target target_worker_replies = {"worker_replies", .start = start_worker_replies,
                                                  .run = run_worker_replies};
