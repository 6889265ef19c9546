/* Building a block of IR, instruction by instruction. */
#pragma once

#include "sim/cpu/ir/ir.h"

enum {
    IR_BLOCK_MAX_INSTRUCTIONS = 32,
    IR_BLOCK_MAX_OPS = 256,
    IR_INSTRUCTION_MAX_OPS = 64,
};

struct ir_builder {
    struct ir_instruction instructions[IR_BLOCK_MAX_INSTRUCTIONS];
    struct ir_op ops[IR_BLOCK_MAX_OPS];
    unsigned instruction_count;
    unsigned op_count;
};

/* An operand: a register's number, or what ir_constant gives. */
typedef uint64_t ir_value;

static inline ir_value ir_constant(uint32_t value)
{
    return UINT64_C(1) << 32 | value;
}

static inline bool ir_is_constant(ir_value value)
{
    return value > UINT32_MAX;
}

bool ir_has_room(const struct ir_builder *ir);

/* Starts an unconditional instruction of one cycle. The caller adjusts the rest. */
struct ir_instruction *ir_begin_instruction(struct ir_builder *ir, uint32_t pc, unsigned size);

/* Appends an operation, and returns it for `aux` to be set. If both operands are constants, the
 * first goes through T5. */
struct ir_op *ir_emit(struct ir_builder *ir, enum ir_code code, unsigned d, ir_value a, ir_value b);

/* The same for operations that have a `constant` besides their operand, which must then be a
 * register or, for an address, a constant to be added. */
struct ir_op *ir_emit_with(struct ir_builder *ir, enum ir_code code, unsigned d, ir_value a,
                           uint32_t constant);

void ir_move(struct ir_builder *ir, unsigned d, ir_value a);
void ir_extract(struct ir_builder *ir, unsigned d, ir_value a, unsigned first_bit, unsigned width,
                bool is_signed);

/* The register that holds `value`: its own, or `spare`, loaded with the constant. */
unsigned ir_in_register(struct ir_builder *ir, ir_value value, unsigned spare);
