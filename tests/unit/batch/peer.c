#include "tests/unit/batch/peer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/wire/json.h"
#include "proto/wire/worker_link.h"
#include "worker/serve.h"

enum {
    CODE_BYTES = 16 * MIB,
    QUANTUM_US = 10000,
};

static Mcufarm__Worker__Reply *receive(struct peer *peer)
{
    ProtobufCMessage *message = NULL;
    assert_int_equal(
        wire_receive(&peer->reader, peer->fd, &mcufarm__worker__reply__descriptor, &message),
        WIRE_OK);
    Mcufarm__Worker__Reply *reply = (Mcufarm__Worker__Reply *)message;
    if (reply->kind_case == MCUFARM__WORKER__REPLY__KIND_FATAL) {
        test_fail("the worker ended: %s", reply->fatal);
    }
    return reply;
}

Mcufarm__Worker__Reply *peer_ask(struct peer *peer, const Mcufarm__Worker__Command *command)
{
    assert_true(wire_send(peer->fd, &command->base));
    return receive(peer);
}

void *peer_parse(const ProtobufCMessageDescriptor *type, const char *json)
{
    char *text = strdup(json);
    assert_non_null(text);
    for (char *quote = strchr(text, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    struct wire_json_error error;
    ProtobufCMessage *message = wire_json_parse(type, text, strlen(text), &error);
    free(text);
    if (message == NULL) {
        test_fail("%s in %s", error.message, json);
    }
    return message;
}

static void create_session(struct peer *peer, const char *image_path, uint64_t seed)
{
    Mcufarm__Worker__Command *command =
        peer_parse(&mcufarm__worker__command__descriptor,
                   "{'create': {'board': 'stm32f4_discovery', 'placements': [{}]}}");
    command->create->seed = seed;
    size_t size = 0;
    uint8_t *frame = wire_pack(&command->base, &size);
    struct wire_fds image = {{open(image_path, O_RDONLY | O_CLOEXEC)}, 1};
    assert_int_equal(wire_send_with_fds(peer->fd, frame, size, &image), size);
    wire_fds_close(&image);
    free(frame);
    wire_free(command);
    Mcufarm__Worker__Reply *reply = receive(peer);
    assert_int_equal(reply->kind_case, MCUFARM__WORKER__REPLY__KIND_CREATED);
    wire_free(reply);
}

struct peer peer_create(const char *image_path, uint64_t seed)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct peer peer = {
        .pid = fork(),
        .fd = ends[0],
        .reader = {.frame_max_bytes = WORKER_FRAME_MAX_BYTES, .spare_bytes = WORKER_SPARE_BYTES},
    };
    assert_true(peer.pid >= 0);
    if (peer.pid == 0) {
        close(ends[0]);
        dup2(ends[1], WORKER_LINK_FD);
        struct code_memory code = harness_map_code(CODE_BYTES);
        serve_session(&code);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    create_session(&peer, image_path, seed);
    return peer;
}

void peer_destroy(struct peer *peer)
{
    shutdown(peer->fd, SHUT_RDWR); /* later children hold it too */
    close(peer->fd);
    wire_reader_release(&peer->reader);
    int status = 0;
    assert_int_equal(waitpid(peer->pid, &status, 0), peer->pid);
    assert_int_equal(status, 0);
}

Mcufarm__Worker__Reply *peer_run(struct peer *peer, const char *json, struct buffer *console)
{
    Mcufarm__Worker__Quantum quantum = MCUFARM__WORKER__QUANTUM__INIT;
    quantum.begin = peer_parse(&mcufarm__v1__run_request__descriptor, json);
    quantum.host_time_us = QUANTUM_US;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_QUANTUM;
    command.quantum = &quantum;
    for (;;) {
        Mcufarm__Worker__Reply *reply = peer_ask(peer, &command);
        wire_free(quantum.begin);
        quantum.begin = NULL;
        if (reply->kind_case == MCUFARM__WORKER__REPLY__KIND_ERROR) {
            test_fail("%s: %s", json, reply->error->message);
        }
        buffer_append(console, reply->progress->console.data, reply->progress->console.len);
        if (reply->progress->stop != NULL) {
            return reply;
        }
        wire_free(reply);
    }
}
