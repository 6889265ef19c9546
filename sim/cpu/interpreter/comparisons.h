/* Finding the operations that compare two values, for the log of sim/core/feedback.h. */
#pragma once

#include "sim/cpu/executor.h"

/* Call before `op` runs. */
void comparisons_note(struct executor *x, const struct ir_block *block,
                      const struct ir_instruction *instruction, const struct ir_op *op);
