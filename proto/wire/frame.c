#include "proto/wire/frame.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    BUFFER_MIN_BYTES = 4096,
    ALLOCATION_OVERHEAD_BYTES = 16,
};

union fd_control {
    struct cmsghdr alignment;
    uint8_t bytes[CMSG_SPACE(sizeof(int) * WIRE_MAX_FDS)];
};

const char *wire_status_text(enum wire_status status)
{
    static const char *const texts[] = {
        [WIRE_OK] = "no error",
        [WIRE_AGAIN] = "the frame has not arrived yet",
        [WIRE_CLOSED] = "the connection was closed",
        [WIRE_TRUNCATED] = "the connection was closed in the middle of a frame",
        [WIRE_TOO_LARGE] = "the frame is too large",
        [WIRE_MALFORMED] = "the frame is not a valid message",
        [WIRE_TOO_COMPLEX] = "the message has too many parts",
        [WIRE_FAILED] = "the connection failed",
    };
    return texts[status];
}

struct budget {
    size_t bytes_left;
    bool exceeded;
    bool out_of_memory;
};

static void *budget_alloc(void *context, size_t size)
{
    struct budget *budget = context;
    if (size > budget->bytes_left || budget->bytes_left - size < ALLOCATION_OVERHEAD_BYTES) {
        budget->exceeded = true;
        return NULL;
    }
    budget->bytes_left -= size + ALLOCATION_OVERHEAD_BYTES;
    void *memory = malloc(size);
    budget->out_of_memory |= memory == NULL;
    return memory;
}

/* Nothing is credited back, so the budget bounds the decoder's time too. */
static void budget_free(void *context, void *memory)
{
    (void)context;
    free(memory);
}

enum wire_status wire_unpack_within(const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                                    size_t size, struct wire_budget *given,
                                    ProtobufCMessage **message)
{
    struct budget budget = {.bytes_left = size + given->spare_bytes};
    ProtobufCAllocator allocator = {budget_alloc, budget_free, &budget};
    *message = protobuf_c_message_unpack(type, &allocator, size, bytes);
    given->used_bytes = size + given->spare_bytes - budget.bytes_left;
    if (*message != NULL) {
        return WIRE_OK;
    }
    if (budget.out_of_memory) {
        errno = ENOMEM;
        return WIRE_FAILED;
    }
    return budget.exceeded ? WIRE_TOO_COMPLEX : WIRE_MALFORMED;
}

enum wire_status wire_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                             size_t size, size_t spare_bytes, ProtobufCMessage **message)
{
    return wire_unpack_within(type, bytes, size, &(struct wire_budget){.spare_bytes = spare_bytes},
                              message);
}

void wire_free(void *message)
{
    if (message != NULL) {
        protobuf_c_message_free_unpacked(message, NULL);
    }
}

size_t wire_reader_announced(const struct wire_reader *reader)
{
    uint32_t length = 0;
    if (reader->end - reader->start >= WIRE_HEADER_BYTES) {
        memcpy(&length, reader->bytes + reader->start, sizeof(length));
    }
    return ntohl(length);
}

void wire_reader_release(struct wire_reader *reader)
{
    free(reader->bytes);
    reader->bytes = NULL;
    reader->capacity = 0;
    reader->start = 0;
    reader->end = 0;
}

/* The buffer grows with the bytes that arrive, not with the length that the peer announces. */
static bool make_room(struct wire_reader *reader)
{
    if (reader->start > 0) {
        memmove(reader->bytes, reader->bytes + reader->start, reader->end - reader->start);
        reader->end -= reader->start;
        reader->start = 0;
    }
    if (reader->end < reader->capacity) {
        return true;
    }
    size_t capacity = reader->capacity == 0 ? BUFFER_MIN_BYTES : reader->capacity * 4;
    size_t frame_bytes = WIRE_HEADER_BYTES + wire_reader_announced(reader);
    if (frame_bytes > reader->end && capacity > frame_bytes && frame_bytes > BUFFER_MIN_BYTES) {
        capacity = frame_bytes;
    }
    uint8_t *bytes = realloc(reader->bytes, capacity);
    if (bytes == NULL) {
        return false;
    }
    reader->bytes = bytes;
    reader->capacity = capacity;
    return true;
}

static void collect_fds(struct msghdr *header, struct wire_fds *fds)
{
    for (struct cmsghdr *c = CMSG_FIRSTHDR(header); c != NULL; c = CMSG_NXTHDR(header, c)) {
        if (c->cmsg_level != SOL_SOCKET || c->cmsg_type != SCM_RIGHTS) {
            continue;
        }
        size_t count = (c->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        for (size_t i = 0; i < count; i++) {
            int fd;
            memcpy(&fd, CMSG_DATA(c) + i * sizeof(fd), sizeof(fd));
            if (fds->count < WIRE_MAX_FDS) {
                fds->list[fds->count++] = fd;
            } else {
                close(fd);
            }
        }
    }
}

enum wire_status wire_reader_fill(struct wire_reader *reader, int fd)
{
    if (!make_room(reader)) {
        return WIRE_FAILED;
    }
    union fd_control control = {0};
    struct iovec room = {reader->bytes + reader->end, reader->capacity - reader->end};
    struct msghdr header = {.msg_iov = &room, .msg_iovlen = 1};
    if (reader->fds != NULL) {
        header.msg_control = control.bytes;
        header.msg_controllen = sizeof(control.bytes);
    }
    ssize_t size;
    do {
        size = reader->receive != NULL
                   ? reader->receive(reader->source, room.iov_base, room.iov_len)
                   : recvmsg(fd, &header, MSG_CMSG_CLOEXEC);
    } while (size < 0 && errno == EINTR);

    if (size == 0 || (size < 0 && errno == ECONNRESET)) {
        return reader->end == 0 ? WIRE_CLOSED : WIRE_TRUNCATED;
    }
    if (size < 0) {
        return errno == EAGAIN ? WIRE_AGAIN : WIRE_FAILED;
    }
    if (reader->fds != NULL) {
        collect_fds(&header, reader->fds);
    }
    reader->end += (size_t)size;
    return WIRE_OK;
}

enum wire_status wire_reader_next(struct wire_reader *reader,
                                  const ProtobufCMessageDescriptor *type,
                                  ProtobufCMessage **message)
{
    *message = NULL;
    size_t length = wire_reader_announced(reader);
    if (length > reader->frame_max_bytes) {
        return WIRE_TOO_LARGE;
    }
    if (reader->end - reader->start < WIRE_HEADER_BYTES + length) {
        return WIRE_AGAIN;
    }
    uint8_t *body = reader->bytes + reader->start + WIRE_HEADER_BYTES;
    struct wire_budget budget = {.spare_bytes = reader->spare_bytes};
    enum wire_status status = reader->unpack != NULL
                                  ? reader->unpack(body, length, &budget, message)
                                  : wire_unpack_within(type, body, length, &budget, message);
    reader->message_bytes = budget.used_bytes;
    reader->start += WIRE_HEADER_BYTES + length;
    if (reader->start == reader->end) {
        wire_reader_release(reader); /* a quiet peer costs no buffer */
    }
    return status;
}

enum wire_status wire_receive(struct wire_reader *reader, int fd,
                              const ProtobufCMessageDescriptor *type, ProtobufCMessage **message)
{
    for (;;) {
        enum wire_status status = wire_reader_next(reader, type, message);
        if (status != WIRE_AGAIN) {
            return status;
        }
        status = wire_reader_fill(reader, fd);
        if (status != WIRE_OK) {
            return status;
        }
    }
}

uint8_t *wire_pack(const ProtobufCMessage *message, size_t *size)
{
    size_t length = protobuf_c_message_get_packed_size(message);
    if (length > UINT32_MAX) {
        errno = EMSGSIZE;
        return NULL;
    }
    uint8_t *frame = malloc(WIRE_HEADER_BYTES + length);
    if (frame == NULL) {
        return NULL;
    }
    uint32_t header = htonl((uint32_t)length);
    memcpy(frame, &header, sizeof(header));
    protobuf_c_message_pack(message, frame + WIRE_HEADER_BYTES);
    *size = WIRE_HEADER_BYTES + length;
    return frame;
}

ssize_t wire_send_with_fds(int fd, const uint8_t *bytes, size_t size, const struct wire_fds *fds)
{
    union fd_control control = {.bytes = {0}};
    struct iovec data = {(void *)bytes, size};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    if (fds->count > 0) {
        size_t fd_bytes = fds->count * sizeof(int);
        header.msg_control = control.bytes;
        header.msg_controllen = CMSG_SPACE(fd_bytes);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(fd_bytes);
        memcpy(CMSG_DATA(rights), fds->list, fd_bytes);
    }
    return sendmsg(fd, &header, MSG_NOSIGNAL);
}

bool wire_send(int fd, const ProtobufCMessage *message)
{
    size_t size;
    uint8_t *frame = wire_pack(message, &size);
    if (frame == NULL) {
        return false;
    }
    size_t sent = 0;
    while (sent < size) {
        ssize_t part = send(fd, frame + sent, size - sent, MSG_NOSIGNAL);
        if (part >= 0) {
            sent += (size_t)part;
        } else if (errno != EINTR) {
            break;
        }
    }
    free(frame);
    return sent == size;
}

void wire_fds_close(struct wire_fds *fds)
{
    for (unsigned i = 0; i < fds->count; i++) {
        close(fds->list[i]);
    }
    fds->count = 0;
}
