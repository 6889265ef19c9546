/* Keeping slices of virtual time to the host's clock. The farm has no notion of real time. */
#pragma once

#include "broker/cli/values.h"

#define PACE_SLICE_NS (10 * NS_PER_MS)

/* Zeroed, it has the first slice due at once. */
struct pace {
    uint64_t due_ns; /* the host's time for the next slice */
};

/* A time of the host that never jumps. */
uint64_t pace_now_ns(void);

/* Counts a slice that has been run, or is about to be. */
void pace_advance(struct pace *pace, uint64_t slice_ns);

/* How long it is until the next slice is due. */
uint64_t pace_wait_ns(struct pace *pace);
