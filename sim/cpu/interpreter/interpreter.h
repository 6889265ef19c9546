/* The interpreter: runs IR on any host, and defines what it means. */
#pragma once

#include "sim/cpu/executor.h"

/* Runs a block from `first`, which is at the pc, up to its end, a jump, the executor's limits or a
 * `recheck`. At least one instruction is tried. */
void interpreter_run_from(struct executor *x, const struct ir_block *block,
                          const struct ir_instruction *first);

static inline void interpreter_run(struct executor *x, const struct ir_block *block)
{
    interpreter_run_from(x, block, block->instructions);
}

bool interpreter_condition_holds(const uint32_t *registers, enum ir_condition condition);

/* Runs one of the operations IR_FLAGS_*. */
void interpreter_set_flags(uint32_t *registers, const struct ir_op *op, uint32_t a, uint32_t b);

/* The result of one of the operations IR_FLOAT_*. */
uint32_t interpreter_float(uint32_t *registers, const struct ir_op *op, uint32_t a, uint32_t b);
