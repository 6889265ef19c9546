/* Loads and stores: the C library's block moves, a transposition, and a list in random order. */
#include "tests/bench/workload.h"

#include <string.h>

enum {
    POOL_BYTES = 32768,
    MAX_PACKET_BYTES = 1500,
    PACKETS_A_ROUND = 48,
    SIDE = 64,
    LIST_LENGTH = 4096,
};

struct link {
    struct link *next;
    uint32_t value;
};

static uint8_t pool[2][POOL_BYTES + MAX_PACKET_BYTES];
static uint16_t picture[SIDE][SIDE];
static struct link links[LIST_LENGTH];

static uint32_t move_packets(uint32_t checksum, uint32_t *seed)
{
    for (int i = 0; i < PACKETS_A_ROUND; i++) {
        uint8_t *from = &pool[i % 2][next_random(seed) % POOL_BYTES & ~3U];
        uint8_t *to = &pool[1 - i % 2][next_random(seed) % POOL_BYTES & ~3U];
        size_t size = 64 + next_random(seed) % (MAX_PACKET_BYTES - 64);
        memcpy(to, from, size);
        memmove(to, to + 8, size - 8); /* strips a header */
        memset(from, (int)(*seed >> 24), size / 2);
        checksum = mix(checksum, to[size / 3]);
    }
    return checksum;
}

static void transpose(void)
{
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < row; column++) {
            uint16_t pixel = picture[row][column];
            picture[row][column] = picture[column][row];
            picture[column][row] = (uint16_t)(pixel + row);
        }
    }
}

static struct link *make_list(uint32_t *seed)
{
    links[0] = (struct link){NULL, 0};
    for (uint32_t i = 1; i < LIST_LENGTH; i++) {
        struct link *before = &links[next_random(seed) % i];
        links[i] = (struct link){before->next, *seed};
        before->next = &links[i];
    }
    return links;
}

static struct link *reverse(struct link *list)
{
    struct link *reversed = NULL;
    while (list != NULL) {
        struct link *rest = list->next;
        list->next = reversed;
        reversed = list;
        list = rest;
    }
    return reversed;
}

static uint32_t run(uint32_t rounds)
{
    uint32_t seed = 7;
    uint32_t checksum = 0;
    memset(pool, 0, sizeof pool);
    memset(picture, 0, sizeof picture);
    struct link *list = make_list(&seed);
    for (uint32_t round = 0; round < rounds; round++) {
        checksum = move_packets(checksum, &seed);
        transpose();
        checksum = mix(checksum, picture[round % SIDE][seed % SIDE]);
        list = reverse(list);
        for (const struct link *link = list; link != NULL; link = link->next) {
            checksum = checksum * 5 + link->value;
        }
    }
    return checksum;
}

const struct workload workload_memory = {"memory", "memory", 1200, run};
