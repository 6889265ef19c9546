/* Stimuli that are checked once, with stimulus_check, and then given again and again. */
#pragma once

#include "sim/core/stimulus_queue.h"

/* Applies it now, with the bytes that it has by then. It fails only if a queue has no room. */
bool stimulus_give_checked(struct machine *m, const struct checked_stimulus *stimulus,
                           struct sim_error *error);

/* How many bytes of stimuli with its kind and target have yet to reach the chip. */
size_t stimulus_bytes_left(const struct machine *m, const struct checked_stimulus *stimulus);
/* For input and replies: how many of those are not yet on a wire or in a shift register either. */
size_t stimulus_bytes_untouched(const struct machine *m, const struct checked_stimulus *stimulus);
