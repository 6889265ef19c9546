/* Frames on a stream socket: a 4-byte big-endian length and one message. Whatever the peer sends,
 * a reader's memory stays within the limits that it was given. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    WIRE_HEADER_BYTES = 4,
    WIRE_MAX_FDS = 16,
};

enum wire_status {
    WIRE_OK,
    WIRE_AGAIN,       /* more bytes are needed, or the socket has none now */
    WIRE_CLOSED,      /* the peer closed between frames */
    WIRE_TRUNCATED,   /* the peer closed inside a frame */
    WIRE_TOO_LARGE,   /* a length over the limit; the stream cannot go on */
    WIRE_MALFORMED,   /* the frame holds no such message; the next frame may be fine */
    WIRE_TOO_COMPLEX, /* decoding needs more memory than allowed; the next frame may be fine */
    WIRE_FAILED,      /* see errno */
};

/* Descriptors that travel with a frame on a Unix socket. */
struct wire_fds {
    int list[WIRE_MAX_FDS];
    unsigned count;
};

/* The memory for decoding one message. */
struct wire_budget {
    size_t spare_bytes; /* what it may take beyond the size of its frame */
    size_t used_bytes;  /* afterwards: no less than all that it holds */
};

/* Set the first members and leave the rest 0. */
struct wire_reader {
    size_t frame_max_bytes;
    size_t spare_bytes;   /* what a decoded message may take beyond the size of its frame */
    struct wire_fds *fds; /* arriving descriptors are added here; NULL drops them */
    /* If set, it is called with `source` in place of recv on the socket. */
    ssize_t (*receive)(void *source, void *bytes, size_t size);
    void *source;
    /* If set, it is called in place of wire_unpack_within, and may overwrite the frame. */
    enum wire_status (*unpack)(uint8_t *bytes, size_t size, struct wire_budget *budget,
                               ProtobufCMessage **message);

    size_t message_bytes; /* the memory that the latest message holds, at most */
    uint8_t *bytes;
    size_t capacity;
    size_t start; /* of the bytes that are not yet decoded */
    size_t end;
};

/* "the frame is not a valid message" */
const char *wire_status_text(enum wire_status status);

/* Decodes a message with a capped allocator. Release it with wire_free, which also takes NULL. */
enum wire_status wire_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                             size_t size, size_t spare_bytes, ProtobufCMessage **message);
enum wire_status wire_unpack_within(const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                                    size_t size, struct wire_budget *given,
                                    ProtobufCMessage **message);
void wire_free(void *message);

/* Receives once from the socket. Call it when wire_reader_next has said WIRE_AGAIN. */
enum wire_status wire_reader_fill(struct wire_reader *reader, int fd);

/* Decodes the next frame of those received. */
enum wire_status wire_reader_next(struct wire_reader *reader,
                                  const ProtobufCMessageDescriptor *type,
                                  ProtobufCMessage **message);

/* The length that the next frame announces; 0 until its header is there. */
size_t wire_reader_announced(const struct wire_reader *reader);

/* Frees the buffer, and forgets what was in it. */
void wire_reader_release(struct wire_reader *reader);

/* Receives until there is a message. On a non-blocking socket it may say WIRE_AGAIN. */
enum wire_status wire_receive(struct wire_reader *reader, int fd,
                              const ProtobufCMessageDescriptor *type, ProtobufCMessage **message);

/* Encodes a whole frame into new memory. Returns NULL if there is none. */
uint8_t *wire_pack(const ProtobufCMessage *message, size_t *size);

/* As send, with descriptors and without SIGPIPE. */
ssize_t wire_send_with_fds(int fd, const uint8_t *bytes, size_t size, const struct wire_fds *fds);

/* Sends a whole frame on a blocking socket, without SIGPIPE. On failure, see errno. */
bool wire_send(int fd, const ProtobufCMessage *message);

void wire_fds_close(struct wire_fds *fds);
