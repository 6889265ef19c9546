#include "tests/system/server/peer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "proto/mcufarm.pb-c.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"
#include "tests/support/process.h"

struct peer *peer_adopt(int fd)
{
    struct timeval timeout = {.tv_sec = PROCESS_DEFAULT_TIMEOUT_MS / 1000};
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)), 0);
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)), 0);
    struct peer *peer = malloc(sizeof(*peer));
    assert_non_null(peer);
    *peer = (struct peer){
        .fd = fd,
        .reader = {.frame_max_bytes = WIRE_FRAME_MAX_BYTES,
                   .spare_bytes = WIRE_RESPONSE_SPARE_BYTES},
        .unclaimed = json_array(),
        .kept = json_array(),
    };
    return peer;
}

struct peer *peer_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
        test_fail("cannot connect to %s: %s", path, strerror(errno));
    }
    return peer_adopt(fd);
}

void peer_close(struct peer *peer)
{
    close(peer->fd);
    wire_reader_release(&peer->reader);
    json_decref(peer->unclaimed);
    json_decref(peer->kept);
    json_decref(peer->events);
    buffer_free(&peer->streamed);
    free(peer);
}

void peer_send_bytes(struct peer *peer, const void *bytes, size_t size)
{
    assert_int_equal(send(peer->fd, bytes, size, MSG_NOSIGNAL), size);
}

static uint64_t send_request(struct peer *peer, Mcufarm__V1__Request *request)
{
    request->id = ++peer->last_id;
    if (!wire_send(peer->fd, &request->base)) {
        test_fail("cannot send a request: %s", strerror(errno));
    }
    return request->id;
}

uint64_t peer_send(struct peer *peer, const char *verb, const char *format, ...)
{
    char *body;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&body, format, arguments);
    va_end(arguments);
    assert_true(size >= 0 && asprintf(&text, "{'%s': %s}", verb, body) >= 0);
    for (char *quote = strchr(text, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    struct wire_json_error error;
    ProtobufCMessage *request =
        wire_json_parse(&mcufarm__v1__request__descriptor, text, strlen(text), &error);
    if (request == NULL) {
        test_fail("%.200s: %s", text, error.message);
    }
    uint64_t id = send_request(peer, (Mcufarm__V1__Request *)request);
    wire_free(request);
    free(text);
    free(body);
    return id;
}

uint64_t peer_send_image(struct peer *peer, const void *bytes, size_t size, const char *name)
{
    Mcufarm__V1__PutImageRequest put = MCUFARM__V1__PUT_IMAGE_REQUEST__INIT;
    put.data = (ProtobufCBinaryData){size, (uint8_t *)bytes};
    put.name = (char *)name;
    Mcufarm__V1__Request request = MCUFARM__V1__REQUEST__INIT;
    request.verb_case = MCUFARM__V1__REQUEST__VERB_PUT_IMAGE;
    request.put_image = &put;
    return send_request(peer, &request);
}

bool peer_receive(struct peer *peer)
{
    ProtobufCMessage *message;
    enum wire_status status =
        wire_receive(&peer->reader, peer->fd, &mcufarm__v1__response__descriptor, &message);
    if (status == WIRE_CLOSED) {
        return false;
    }
    if (status != WIRE_OK) {
        test_fail("no response: %s", wire_status_text(status));
    }
    const Mcufarm__V1__Response *response = (const Mcufarm__V1__Response *)message;
    if (response->body_case == MCUFARM__V1__RESPONSE__BODY_EVENT) {
        assert_false(peer_has_answer(peer, response->id));
        if (response->event->kind_case == MCUFARM__V1__EVENT__KIND_CONSOLE) {
            const ProtobufCBinaryData *data = &response->event->console->data;
            buffer_append(&peer->streamed, data->data, data->len);
            peer->dropped_bytes += response->event->console->dropped_bytes;
        } else if (peer->events != NULL) {
            json_array_append_new(peer->events, wire_json_write(&response->event->base));
        }
    } else {
        json_array_append_new(peer->unclaimed, wire_json_write(message));
    }
    wire_free(message);
    return true;
}

/* Returns the number of unclaimed responses if none has this id. */
static size_t place_of_answer(const struct peer *peer, uint64_t id)
{
    size_t i = 0;
    while (i < json_array_size(peer->unclaimed) &&
           number_at(json_array_get(peer->unclaimed, i), "id") != id) {
        i++;
    }
    return i;
}

bool peer_has_answer(const struct peer *peer, uint64_t id)
{
    return place_of_answer(peer, id) < json_array_size(peer->unclaimed);
}

json_t *peer_await(struct peer *peer, uint64_t id)
{
    while (!peer_has_answer(peer, id)) {
        if (!peer_receive(peer)) {
            test_fail("the server closed the connection before it answered");
        }
    }
    size_t place = place_of_answer(peer, id);
    json_t *response = json_array_get(peer->unclaimed, place);
    json_array_append(peer->kept, response);
    json_array_remove(peer->unclaimed, place);
    return response;
}

json_t *peer_reply(struct peer *peer, uint64_t id)
{
    json_t *response = peer_await(peer, id);
    if (json_at(response, "error") != NULL) {
        test_fail("%s: %s", text_at(response, "error.code"), text_at(response, "error.message"));
    }
    void *body = json_object_iter_next(response, json_object_iter_at(response, "id"));
    return json_object_iter_value(body);
}

void peer_assert_error(struct test_place place, struct peer *peer, uint64_t id, const char *code,
                       const char *part)
{
    json_t *response = peer_await(peer, id);
    if (json_at(response, "error") == NULL || strcmp(text_at(response, "error.code"), code) != 0) {
        test_fail_at(place, "expected the error %s, got %.600s", code, json_dumps(response, 0));
    }
    test_assert_contains(place, text_at(response, "error.message"), part);
}
