/* Shifts, rotations and table look-ups: the ChaCha20 key stream, and a CRC-32 of it. */
#include "tests/bench/workload.h"

#include <string.h>

enum {
    BLOCK_WORDS = 16,
    MESSAGE_BLOCKS = 32,
    COUNTER_WORD = 12,
};

static uint32_t crc_table[256];
static uint8_t message[MESSAGE_BLOCKS * BLOCK_WORDS * 4];

static uint32_t rotate(uint32_t value, unsigned bits)
{
    return value << bits | value >> (32 - bits);
}

static inline void quarter_round(uint32_t *x, int a, int b, int c, int d)
{
    x[a] += x[b];
    x[d] = rotate(x[d] ^ x[a], 16);
    x[c] += x[d];
    x[b] = rotate(x[b] ^ x[c], 12);
    x[a] += x[b];
    x[d] = rotate(x[d] ^ x[a], 8);
    x[c] += x[d];
    x[b] = rotate(x[b] ^ x[c], 7);
}

static void encrypt_block(const uint32_t *state, uint8_t *bytes)
{
    uint32_t x[BLOCK_WORDS];
    memcpy(x, state, sizeof x);
    for (int round = 0; round < 20; round += 2) {
        quarter_round(x, 0, 4, 8, 12);
        quarter_round(x, 1, 5, 9, 13);
        quarter_round(x, 2, 6, 10, 14);
        quarter_round(x, 3, 7, 11, 15);
        quarter_round(x, 0, 5, 10, 15);
        quarter_round(x, 1, 6, 11, 12);
        quarter_round(x, 2, 7, 8, 13);
        quarter_round(x, 3, 4, 9, 14);
    }
    for (int i = 0; i < BLOCK_WORDS; i++) {
        uint32_t word = x[i] + state[i];
        for (int byte = 0; byte < 4; byte++) {
            *bytes++ ^= (uint8_t)(word >> byte * 8);
        }
    }
}

static void make_crc_table(void)
{
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t crc = i;
        for (int bit = 0; bit < 8; bit++) {
            crc = crc & 1 ? crc >> 1 ^ 0xedb88320U : crc >> 1;
        }
        crc_table[i] = crc;
    }
}

static uint32_t crc32(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc = crc >> 8 ^ crc_table[(crc ^ bytes[i]) & 0xff];
    }
    return ~crc;
}

static uint32_t run(uint32_t rounds)
{
    uint32_t seed = 1;
    uint32_t state[BLOCK_WORDS];
    for (int i = 0; i < BLOCK_WORDS; i++) {
        state[i] = next_random(&seed);
    }
    make_crc_table();
    memset(message, 0, sizeof message);
    uint32_t checksum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        for (size_t block = 0; block < MESSAGE_BLOCKS; block++) {
            state[COUNTER_WORD]++;
            encrypt_block(state, &message[block * sizeof state]);
        }
        checksum = mix(checksum, crc32(message, sizeof message));
    }
    return checksum;
}

const struct workload workload_hash = {"hash", "integer", 5000, run};
