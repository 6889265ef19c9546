/* A fuzzer's corpus as one file (docs/fuzzing.md), which a farm keeps as an image. These functions
 * allocate nothing. */
#pragma once

#include "proto/wire/limits.h"

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

enum {
    CORPUS_FILE_VERSION = 1,
    CORPUS_INPUT_MAX_BYTES = 64 * 1024,
    CORPUS_MAX_INPUTS = 64 * 1024,
    CORPUS_MAX_BYTES = 8 * WIRE_MIB, /* of the inputs together */
};

size_t corpus_file_size(const ProtobufCBinaryData *inputs, size_t count);

/* `file` has the size that corpus_file_size gave. */
void corpus_file_write(const ProtobufCBinaryData *inputs, size_t count, uint8_t *file);

/* Makes the checksum agree with the rest of the file, whatever that is. */
void corpus_file_seal(uint8_t *file, size_t size);

struct corpus_reader {
    const uint8_t *next;
    const uint8_t *end;
};

/* Takes any bytes, and checks all of them. Returns NULL, or what is wrong: "is damaged...". */
const char *corpus_file_open(struct corpus_reader *reader, const uint8_t *file, size_t size);

/* Returns false at the end. The input points into the file. */
bool corpus_file_next(struct corpus_reader *reader, ProtobufCBinaryData *input);
