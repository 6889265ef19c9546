/* Byte comparisons, hash chains and bit streams: LZSS compression, and its undoing. */
#include "tests/bench/workload.h"

#include <string.h>

enum {
    DATA_BYTES = 8192,
    DISTANCE_BITS = 12,
    LENGTH_BITS = 4,
    MIN_MATCH = 3,
    MAX_MATCH = MIN_MATCH + (1 << LENGTH_BITS) - 1,
    HASH_SIZE = 1024,
    MAX_PROBES = 8,
};

struct bit_stream {
    uint8_t *next;
    uint32_t bits;
    unsigned count;
};

static uint8_t original[DATA_BYTES + MAX_MATCH];
static uint8_t packed[DATA_BYTES * 2];
static uint8_t unpacked[DATA_BYTES + MAX_MATCH];
/* Both hold positions, where 0 means none. */
static uint16_t latest[HASH_SIZE];
static uint16_t previous[DATA_BYTES];

static void put_bits(struct bit_stream *stream, uint32_t value, unsigned count)
{
    stream->bits |= value << stream->count;
    for (stream->count += count; stream->count >= 8; stream->count -= 8) {
        *stream->next++ = (uint8_t)stream->bits;
        stream->bits >>= 8;
    }
}

static uint32_t get_bits(struct bit_stream *stream, unsigned count)
{
    for (; stream->count < count; stream->count += 8) {
        stream->bits |= (uint32_t)*stream->next++ << stream->count;
    }
    uint32_t value = stream->bits & ((1U << count) - 1);
    stream->bits >>= count;
    stream->count -= count;
    return value;
}

/* Made-up words of which some are much commoner than others, as in prose. */
static void write_original(uint32_t *seed)
{
    for (unsigned size = 0; size < DATA_BYTES;) {
        uint32_t random = next_random(seed);
        uint32_t word = ((random & 0x3ff) >> (random >> 29)) * 2654435761U + 1;
        for (unsigned letters = 2 + word % 7; letters > 0; letters--) {
            original[size++] = (uint8_t)('a' + next_random(&word) % 26);
        }
        original[size++] = ' ';
    }
}

static void remember(unsigned position)
{
    const uint8_t *bytes = &original[position];
    unsigned hash = (bytes[0] * 251U + bytes[1] * 31U + bytes[2]) % HASH_SIZE;
    previous[position] = latest[hash];
    latest[hash] = (uint16_t)position;
}

static unsigned find_match(unsigned position, unsigned *distance)
{
    unsigned best = 0;
    unsigned candidate = previous[position];
    for (int probe = 0; probe < MAX_PROBES; probe++) {
        if (candidate == 0 || position - candidate >= 1U << DISTANCE_BITS) {
            break;
        }
        unsigned length = 0;
        while (length < MAX_MATCH && position + length < DATA_BYTES &&
               original[candidate + length] == original[position + length]) {
            length++;
        }
        if (length > best) {
            best = length;
            *distance = position - candidate;
        }
        candidate = previous[candidate];
    }
    return best;
}

static uint32_t pack(void)
{
    struct bit_stream stream = {.next = packed};
    memset(latest, 0, sizeof latest);
    for (unsigned position = 0; position < DATA_BYTES; position++) {
        remember(position);
        unsigned distance = 0;
        unsigned length = find_match(position, &distance);
        put_bits(&stream, length >= MIN_MATCH, 1);
        if (length < MIN_MATCH) {
            put_bits(&stream, original[position], 8);
            continue;
        }
        put_bits(&stream, distance, DISTANCE_BITS);
        put_bits(&stream, length - MIN_MATCH, LENGTH_BITS);
        while (--length > 0) {
            remember(++position);
        }
    }
    put_bits(&stream, 0, 7);
    return (uint32_t)(stream.next - packed);
}

static void unpack(void)
{
    struct bit_stream stream = {.next = packed};
    for (unsigned size = 0; size < DATA_BYTES;) {
        if (get_bits(&stream, 1) == 0) {
            unpacked[size++] = (uint8_t)get_bits(&stream, 8);
            continue;
        }
        unsigned from = size - get_bits(&stream, DISTANCE_BITS);
        for (unsigned left = get_bits(&stream, LENGTH_BITS) + MIN_MATCH; left > 0; left--) {
            unpacked[size++] = unpacked[from++];
        }
    }
}

static uint32_t run(uint32_t rounds)
{
    uint32_t seed = 4;
    uint32_t checksum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        write_original(&seed);
        checksum = mix(checksum, pack());
        unpack();
        checksum = mix(checksum, memcmp(original, unpacked, DATA_BYTES) == 0);
    }
    return checksum;
}

const struct workload workload_compress = {"compress", "branchy", 200, run};
