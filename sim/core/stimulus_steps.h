/* STIMULUS_LEVELS and STIMULUS_VOLTAGES. However many steps one has, it is a single entry of the
 * queue, which holds the steps that are left and the time of the next. */
#pragma once

#include "sim/core/stimulus_queue.h"

static inline bool stimulus_has_steps(const struct stimulus *stimulus)
{
    return stimulus->kind == STIMULUS_LEVELS || stimulus->kind == STIMULUS_VOLTAGES;
}

bool steps_check(const struct board *board, const struct stimulus *stimulus,
                 struct checked_stimulus *checked, struct sim_error *error);

void steps_apply_first(struct machine *m, const struct checked_stimulus *stimulus);

/* Drops the first step, which was at `now_ps`. Returns whether another is to come. */
bool steps_advance(struct checked_stimulus *stimulus, uint64_t now_ps);
