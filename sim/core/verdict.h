/* Why a run that nothing interrupted has ended, and what to tell the user. */
#pragma once

#include "sim/core/cpu.h"

/* Stops the run. `at_rest` says that nothing more will happen without input from outside. */
void verdict_give(struct machine *m, enum cpu_activity activity, bool at_rest);

/* For a running CPU with nothing scheduled. A loop that counts its turns is never at rest; this
 * stops the run if the loop does nothing with the count, and only waits. */
void verdict_give_if_waiting(struct machine *m);

/* Either of those may leave `m->deliberation` set, if a copy has to run ahead first. The machine
 * then stands still, and each call of this does a little of the rest. Returns the work done. */
uint64_t verdict_continue(struct machine *m);

/* For a terse run that has stopped: gives it the message and the place that any other would have.
 */
void verdict_explain(struct machine *m);

/* Drops the deliberation, if there is one. */
void verdict_abandon(struct machine *m);
