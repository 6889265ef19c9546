/* The stimuli that wait for their time. */
#pragma once

#include "sim/core/stimulus.h"

/* A stimulus that has been checked. Its names are the machine's own, a button has become a drive,
 * and what its kind does not use is 0. */
struct checked_stimulus {
    struct stimulus given;
    unsigned target; /* a pin or a part; for input and replies, as `uart` in input_queue.h */
    unsigned value;  /* a place in the part's list */
    uint8_t pins[STIMULUS_MAX_PINS];
};

struct stimulus_queue {
    struct checked_stimulus **entries; /* the next one last */
    size_t count;
    size_t capacity;
    size_t byte_count;
};

/* The numbers of a stimulus, as snapshots store them and as they are hashed. */
struct __attribute__((packed)) stored_stimulus {
    uint64_t time_ps;
    uint8_t kind;
    uint8_t drive;
    uint8_t pace;
    uint8_t fault;
    uint32_t microvolts;
    uint32_t offset;
    uint32_t fault_skip;
    uint32_t fault_count;
    uint64_t fault_stall_ps;
    double value;
};

struct stored_stimulus stimulus_numbers(const struct stimulus *stimulus);

/* Checks all but whether the time has passed. */
bool stimulus_check(const struct machine *m, const struct stimulus *stimulus,
                    struct checked_stimulus *checked, struct sim_error *error);

/* Adds a copy, bytes and all, behind those of the same time. A failure changes nothing. */
bool stimulus_queue_add(struct stimulus_queue *queue, const struct checked_stimulus *stimulus,
                        struct sim_error *error);
/* Takes over the stimulus that was taken last, which may have a later time and fewer bytes. */
void stimulus_queue_put_back(struct stimulus_queue *queue, struct checked_stimulus *stimulus);
/* Takes back the stimulus that was added last for this time. */
void stimulus_queue_undo(struct stimulus_queue *queue, uint64_t time_ps);
/* NEVER if the queue is empty. */
uint64_t stimulus_queue_next_ps(const struct stimulus_queue *queue);
/* The caller frees it. */
struct checked_stimulus *stimulus_queue_take(struct stimulus_queue *queue);
/* Replaces the contents of `queue`. Fails only for lack of memory. */
bool stimulus_queue_copy(struct stimulus_queue *queue, const struct stimulus_queue *source);
uint64_t stimulus_queue_hash(const struct stimulus_queue *queue);
void stimulus_queue_clear(struct stimulus_queue *queue);
