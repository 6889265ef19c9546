#include "sim/cpu/interpreter/comparisons.h"

#include "sim/cpu/ir/path.h"

static const struct ir_op *ops_end(const struct ir_block *block,
                                   const struct ir_instruction *instruction)
{
    return &block->ops[instruction->first_op + instruction->op_count];
}

/* Whether a condition looks at the flags that `op` sets. Most that Thumb code sets are unused. */
static bool flags_decide(const struct ir_block *block, const struct ir_instruction *instruction,
                         const struct ir_op *op)
{
    for (op++; instruction <= block_last(block); instruction++) {
        if (op == &block->ops[instruction->first_op] && instruction->condition != IR_ALWAYS) {
            return true;
        }
        for (; op < ops_end(block, instruction); op++) {
            if (op->code == IR_ADD_CARRY || op->code == IR_SUBTRACT_CARRY) {
                return true;
            }
            if ((flags_set_by(op) & FLAGS_NZ) != 0) {
                return false;
            }
        }
    }
    return false;
}

/* Whether the next use of a difference is to test it: against 0, or as an index against a bound.
 * Differences that are joined with OR, as those of a 64-bit comparison are, count too. */
static bool result_decides(const struct ir_block *block, const struct ir_instruction *instruction,
                           const struct ir_op *op)
{
    unsigned result = op->d;
    for (op++; op < ops_end(block, block_last(block)); op++) {
        while (op >= ops_end(block, instruction)) {
            instruction++;
        }
        if (op->a != result && op->b != result) {
            if (op->d == result) {
                return false;
            }
        } else if (op->code == IR_OR) {
            result = op->d;
        } else if (op->code != IR_FLAGS_VALUE) {
            return op->code == IR_FLAGS_SUBTRACT || op->code == IR_LEADING_ZEROS ||
                   op->code == IR_JUMP_IF_ZERO || op->code == IR_JUMP_IF_NOT_ZERO;
        } else if (flags_decide(block, instruction, op)) {
            return true;
        }
    }
    return false;
}

static bool compares(const struct ir_block *block, const struct ir_instruction *instruction,
                     const struct ir_op *op)
{
    switch (op->code) {
    case IR_FLAGS_ADD:
    case IR_FLAGS_SUBTRACT:
        return op + 1 == ops_end(block, instruction) || flags_decide(block, instruction, op);
    case IR_SUBTRACT:
    case IR_XOR:
        return result_decides(block, instruction, op);
    case IR_ADD:
        return op->b == IR_CONSTANT && (int32_t)op->constant < 0 &&
               result_decides(block, instruction, op);
    case IR_SUBTRACT_CARRY:
        return op->aux != 0;
    case IR_FLOAT_COMPARE:
    case IR_JUMP_IF_ZERO:
    case IR_JUMP_IF_NOT_ZERO:
        return true;
    default:
        return false;
    }
}

static uint32_t operand(const struct executor *x, const struct ir_op *op, unsigned reg)
{
    return reg == IR_NONE ? 0 : ir_operand(x->registers, op, reg);
}

void comparisons_note(struct executor *x, const struct ir_block *block,
                      const struct ir_instruction *instruction, const struct ir_op *op)
{
    if (!compares(block, instruction, op)) {
        return;
    }
    bool adds = op->code == IR_FLAGS_ADD || op->code == IR_ADD;
    uint32_t right = operand(x, op, op->b);
    struct comparison comparison = {instruction->pc, operand(x, op, op->a), adds ? -right : right};
    feedback_note_comparison(x->machine, comparison);
}
