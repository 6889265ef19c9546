#include "sim/core/stimulus_queue.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 16
};

struct stored_stimulus stimulus_numbers(const struct stimulus *stimulus)
{
    return (struct stored_stimulus){
        .time_ps = stimulus->time_ps,
        .kind = (uint8_t)stimulus->kind,
        .drive = (uint8_t)stimulus->drive,
        .pace = (uint8_t)stimulus->pace,
        .fault = (uint8_t)stimulus->fault.kind,
        .microvolts = stimulus->microvolts,
        .offset = stimulus->offset,
        .fault_skip = stimulus->fault.skip,
        .fault_count = stimulus->fault.count,
        .fault_stall_ps = stimulus->fault.stall_ps,
        .value = stimulus->value,
    };
}

/* How many entries are later than `time_ps`. */
static size_t place_for(const struct stimulus_queue *queue, uint64_t time_ps)
{
    size_t low = 0;
    size_t high = queue->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (queue->entries[middle]->given.time_ps > time_ps) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool make_room(struct stimulus_queue *queue)
{
    if (queue->count < queue->capacity) {
        return true;
    }
    size_t capacity = max_u64(2 * queue->capacity, FIRST_CAPACITY);
    void *entries = realloc(queue->entries, capacity * sizeof(void *));
    if (entries == NULL) {
        return false;
    }
    queue->entries = entries;
    queue->capacity = capacity;
    return true;
}

/* The bytes follow the copy. */
static struct checked_stimulus *duplicate(const struct checked_stimulus *stimulus)
{
    size_t size = stimulus->given.size;
    struct checked_stimulus *copy = malloc(sizeof(*copy) + size);
    if (copy == NULL) {
        return NULL;
    }
    *copy = *stimulus;
    if (size > 0) {
        copy->given.bytes = memcpy(copy + 1, stimulus->given.bytes, size);
    }
    return copy;
}

bool stimulus_queue_add(struct stimulus_queue *queue, const struct checked_stimulus *stimulus,
                        struct sim_error *error)
{
    size_t size = stimulus->given.size;
    if (queue->count == STIMULI_MAX || size > STIMULI_MAX_BYTES - queue->byte_count) {
        return sim_fail(error,
                        "up to %d stimuli, with %d bytes in all, can wait for their time; run the "
                        "machine so that some happen, or give fewer at once",
                        STIMULI_MAX, STIMULI_MAX_BYTES);
    }
    struct checked_stimulus *copy = make_room(queue) ? duplicate(stimulus) : NULL;
    if (copy == NULL) {
        return sim_fail(error, "out of memory for a stimulus");
    }
    stimulus_queue_put_back(queue, copy);
    return true;
}

void stimulus_queue_put_back(struct stimulus_queue *queue, struct checked_stimulus *stimulus)
{
    size_t place = place_for(queue, stimulus->given.time_ps);
    memmove(&queue->entries[place + 1], &queue->entries[place],
            (queue->count - place) * sizeof(void *));
    queue->entries[place] = stimulus;
    queue->count++;
    queue->byte_count += stimulus->given.size;
}

static struct checked_stimulus *take_at(struct stimulus_queue *queue, size_t place)
{
    struct checked_stimulus *stimulus = queue->entries[place];
    queue->count--;
    memmove(&queue->entries[place], &queue->entries[place + 1],
            (queue->count - place) * sizeof(void *));
    queue->byte_count -= stimulus->given.size;
    return stimulus;
}

void stimulus_queue_undo(struct stimulus_queue *queue, uint64_t time_ps)
{
    free(take_at(queue, place_for(queue, time_ps)));
}

uint64_t stimulus_queue_next_ps(const struct stimulus_queue *queue)
{
    return queue->count > 0 ? queue->entries[queue->count - 1]->given.time_ps : NEVER;
}

struct checked_stimulus *stimulus_queue_take(struct stimulus_queue *queue)
{
    return take_at(queue, queue->count - 1);
}

bool stimulus_queue_copy(struct stimulus_queue *queue, const struct stimulus_queue *source)
{
    while (queue->count > 0) {
        free(stimulus_queue_take(queue));
    }
    for (size_t i = 0; i < source->count; i++) {
        struct checked_stimulus *copy = make_room(queue) ? duplicate(source->entries[i]) : NULL;
        if (copy == NULL) {
            return false;
        }
        queue->entries[queue->count++] = copy;
        queue->byte_count += copy->given.size;
    }
    return true;
}

uint64_t stimulus_queue_hash(const struct stimulus_queue *queue)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < queue->count; i++) {
        const struct checked_stimulus *stimulus = queue->entries[i];
        struct stored_stimulus numbers = stimulus_numbers(&stimulus->given);
        const uint64_t summary[] = {
            stimulus->target,
            stimulus->value,
            XXH3_64bits(&numbers, sizeof(numbers)),
            XXH3_64bits(stimulus->given.bytes, stimulus->given.size),
        };
        hash = XXH3_64bits_withSeed(summary, sizeof(summary), hash);
        if (stimulus->given.pin_count > 0) {
            hash = XXH3_64bits_withSeed(&stimulus->given.step_ps, sizeof(uint64_t), hash);
            hash = XXH3_64bits_withSeed(stimulus->pins, stimulus->given.pin_count, hash);
        }
    }
    return hash;
}

void stimulus_queue_clear(struct stimulus_queue *queue)
{
    while (queue->count > 0) {
        free(stimulus_queue_take(queue));
    }
    free(queue->entries);
    *queue = (struct stimulus_queue){0};
}
