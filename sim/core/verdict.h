/* Why a run that nothing interrupted has ended, and what to tell the user. */
#pragma once

#include "sim/core/cpu.h"

/* Stops the run. `at_rest` says that nothing more will happen without input from outside. */
void verdict_give(struct machine *m, enum cpu_activity activity, bool at_rest);
