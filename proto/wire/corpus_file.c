#include "proto/wire/corpus_file.h"

#include <endian.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC "MCUFCORP"
#define DAMAGED "is damaged or truncated; upload it again, or search without it"

/* Every version starts with these two and ends with the checksum, so that a newer file can be told
 * from a damaged one. */
enum {
    MAGIC_BYTES = sizeof(MAGIC) - 1,
    HEADER_BYTES = MAGIC_BYTES + sizeof(uint32_t),
    CHECKSUM_BYTES = sizeof(uint64_t),
};

static uint8_t *put_word(uint8_t *next, uint32_t value)
{
    value = htole32(value);
    return mempcpy(next, &value, sizeof(value));
}

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof(value));
    return le32toh(value);
}

static uint64_t checksum_of(const uint8_t *file, size_t size)
{
    return htole64(XXH3_64bits(file, size - CHECKSUM_BYTES));
}

size_t corpus_file_size(const ProtobufCBinaryData *inputs, size_t count)
{
    size_t size = HEADER_BYTES + CHECKSUM_BYTES;
    for (size_t i = 0; i < count; i++) {
        size += sizeof(uint32_t) + inputs[i].len;
    }
    return size;
}

void corpus_file_write(const ProtobufCBinaryData *inputs, size_t count, uint8_t *file)
{
    uint8_t *next = put_word(mempcpy(file, MAGIC, MAGIC_BYTES), CORPUS_FILE_VERSION);
    for (size_t i = 0; i < count; i++) {
        next = put_word(next, (uint32_t)inputs[i].len);
        if (inputs[i].len > 0) {
            next = mempcpy(next, inputs[i].data, inputs[i].len);
        }
    }
    corpus_file_seal(file, (size_t)(next - file) + CHECKSUM_BYTES);
}

void corpus_file_seal(uint8_t *file, size_t size)
{
    uint64_t checksum = checksum_of(file, size);
    memcpy(file + size - CHECKSUM_BYTES, &checksum, CHECKSUM_BYTES);
}

bool corpus_file_next(struct corpus_reader *reader, ProtobufCBinaryData *input)
{
    size_t left = (size_t)(reader->end - reader->next);
    if (left < sizeof(uint32_t) || word_at(reader->next) > left - sizeof(uint32_t)) {
        return false;
    }
    input->len = word_at(reader->next);
    input->data = (uint8_t *)reader->next + sizeof(uint32_t);
    reader->next = input->data + input->len;
    return true;
}

static bool are_inputs_whole(struct corpus_reader reader)
{
    size_t count = 0;
    size_t bytes = 0;
    for (ProtobufCBinaryData input; corpus_file_next(&reader, &input);) {
        bytes += input.len;
        if (input.len > CORPUS_INPUT_MAX_BYTES || ++count > CORPUS_MAX_INPUTS) {
            return false;
        }
    }
    return reader.next == reader.end && bytes <= CORPUS_MAX_BYTES;
}

const char *corpus_file_open(struct corpus_reader *reader, const uint8_t *file, size_t size)
{
    if (size < MAGIC_BYTES || memcmp(file, MAGIC, MAGIC_BYTES) != 0) {
        return "is not a corpus; give the `corpus` of a search that had `save_corpus`";
    }
    if (size < HEADER_BYTES + CHECKSUM_BYTES) {
        return DAMAGED;
    }
    *reader = (struct corpus_reader){file + HEADER_BYTES, file + size - CHECKSUM_BYTES};
    uint64_t checksum = checksum_of(file, size);
    uint32_t version = word_at(file + MAGIC_BYTES);
    if (memcmp(reader->end, &checksum, CHECKSUM_BYTES) != 0 || version == 0) {
        return DAMAGED;
    }
    if (version > CORPUS_FILE_VERSION) {
        return "is a corpus of a newer release; upgrade the server";
    }
    return are_inputs_whole(*reader) ? NULL : DAMAGED;
}
