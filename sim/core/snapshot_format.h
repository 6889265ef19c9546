/* The layout of a snapshot, which docs/snapshots.md describes: a header, records, then pages. */
#pragma once

#include "sim/core/snapshot.h"

#include <xxhash.h>

#define SNAPSHOT_MAGIC "MCUFSNAP"
#define NOTES_RECORD_NAME "notes"

enum {
    SNAPSHOT_VERSION = 1
};

struct __attribute__((packed)) snapshot_header {
    char magic[sizeof(SNAPSHOT_MAGIC) - 1];
    uint32_t version;
    uint64_t checksum; /* of everything from the next member to the end of the records */
    uint64_t total_bytes;
    uint32_t record_bytes;
    char board_key[SNAPSHOT_BOARD_KEY_BYTES];
};

/* The other record types are the values of enum section_kind. */
enum {
    RECORD_MEMORY = 6,
    RECORD_INPUT = 7,
    RECORD_PART = 8,
    RECORD_STIMULUS = 10,
    RECORD_NOTES = 11,
};

/* What follows a field's name, and precedes its elements. */
struct __attribute__((packed)) stored_field {
    uint8_t element_size;
    uint16_t count;
};

/* An entry of a memory's record. */
struct __attribute__((packed)) stored_page {
    uint32_t offset;
    uint32_t size;
    uint64_t hash;
};

/* The start of an input record. The hold's text and the bytes follow. */
struct __attribute__((packed)) stored_input {
    uint8_t pace;
    uint8_t flowing;
    uint16_t hold_size;
    uint16_t hold_matched;
};

/* What precedes the bytes of a stimulus that has steps. The names of its pins follow. */
struct __attribute__((packed)) stored_steps {
    uint64_t step_ps;
    uint8_t pin_count;
};

/* What follows the type's name in a part's record. Connections and settings follow it. */
struct __attribute__((packed)) stored_part {
    uint8_t address;
    uint8_t no_pull_ups;
    uint8_t connection_count;
};

/* What follows a setting's name, and precedes its `size` bytes. */
struct __attribute__((packed)) stored_setting {
    uint8_t kind;
    uint32_t size;
};

static inline uint64_t snapshot_checksum(const uint8_t *snapshot, uint32_t record_bytes)
{
    const size_t start = offsetof(struct snapshot_header, total_bytes);
    return XXH3_64bits(snapshot + start, sizeof(struct snapshot_header) - start + record_bytes);
}
