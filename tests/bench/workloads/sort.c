/* Comparisons and swaps: a heap sort of records through a callback, and a merge sort of words. */
#include "tests/bench/workload.h"

enum {
    RECORD_COUNT = 512,
    WORD_COUNT = 2048,
    SHORT_RUN = 8,
};

struct record {
    int16_t priority;
    uint16_t source;
    uint32_t time;
};

typedef bool (*record_order)(const struct record *a, const struct record *b);

static struct record records[RECORD_COUNT];
static int32_t words[2][WORD_COUNT];

static bool by_time(const struct record *a, const struct record *b)
{
    return a->time < b->time;
}

static bool by_priority(const struct record *a, const struct record *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->source < b->source;
}

static void sift_down(unsigned parent, unsigned count, record_order before)
{
    struct record sinking = records[parent];
    for (unsigned child = 2 * parent + 1; child < count; child = 2 * parent + 1) {
        if (child + 1 < count && before(&records[child], &records[child + 1])) {
            child++;
        }
        if (!before(&sinking, &records[child])) {
            break;
        }
        records[parent] = records[child];
        parent = child;
    }
    records[parent] = sinking;
}

static void heap_sort(record_order before)
{
    for (unsigned parent = RECORD_COUNT / 2; parent-- > 0;) {
        sift_down(parent, RECORD_COUNT, before);
    }
    for (unsigned last = RECORD_COUNT - 1; last > 0; last--) {
        struct record greatest = records[0];
        records[0] = records[last];
        records[last] = greatest;
        sift_down(0, last, before);
    }
}

static void insertion_sort(int32_t *values, unsigned count)
{
    for (unsigned i = 1; i < count; i++) {
        int32_t value = values[i];
        unsigned place = i;
        for (; place > 0 && values[place - 1] > value; place--) {
            values[place] = values[place - 1];
        }
        values[place] = value;
    }
}

static void merge(int32_t *to, const int32_t *from, unsigned half)
{
    unsigned left = 0;
    unsigned right = half;
    while (left < half && right < 2 * half) {
        *to++ = from[left] <= from[right] ? from[left++] : from[right++];
    }
    while (left < half) {
        *to++ = from[left++];
    }
    while (right < 2 * half) {
        *to++ = from[right++];
    }
}

static const int32_t *merge_sort(void)
{
    for (unsigned i = 0; i < WORD_COUNT; i += SHORT_RUN) {
        insertion_sort(&words[0][i], SHORT_RUN);
    }
    unsigned side = 0;
    for (unsigned half = SHORT_RUN; half < WORD_COUNT; half *= 2) {
        for (unsigned i = 0; i < WORD_COUNT; i += 2 * half) {
            merge(&words[1 - side][i], &words[side][i], half);
        }
        side = 1 - side;
    }
    return words[side];
}

static uint32_t run(uint32_t rounds)
{
    uint32_t seed = 8;
    uint32_t checksum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        for (unsigned i = 0; i < RECORD_COUNT; i++) {
            uint32_t time = next_random(&seed);
            records[i] = (struct record){(int16_t)((int)(time % 16) - 8), (uint16_t)i, time};
        }
        for (unsigned i = 0; i < WORD_COUNT; i++) {
            words[0][i] = (int32_t)next_random(&seed);
        }
        heap_sort(round % 2 == 0 ? by_priority : by_time);
        const int32_t *sorted = merge_sort();
        for (unsigned i = 0; i < RECORD_COUNT; i++) {
            checksum = mix(checksum, records[i].time + (uint32_t)sorted[i * 4]);
        }
    }
    return checksum;
}

const struct workload workload_sort = {"sort", "sorting", 350, run};
