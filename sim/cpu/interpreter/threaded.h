/* Threaded code: how hot paths run where there is no JIT. Like compiled code it counts time only
 * where it is left, and leaves whatever is not plain to the interpreter. */
#pragma once

#include "sim/cpu/executor.h"

/* As jit_run. */
bool threaded_run(struct executor *x, struct ir_block *block);
