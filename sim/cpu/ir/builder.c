#include "sim/cpu/ir/builder.h"

#include <assert.h>

bool ir_has_room(const struct ir_builder *ir)
{
    return ir->instruction_count < IR_BLOCK_MAX_INSTRUCTIONS &&
           ir->op_count + IR_INSTRUCTION_MAX_OPS <= IR_BLOCK_MAX_OPS;
}

struct ir_instruction *ir_begin_instruction(struct ir_builder *ir, uint32_t pc, unsigned size)
{
    assert(ir_has_room(ir));
    struct ir_instruction *instruction = &ir->instructions[ir->instruction_count++];
    *instruction = (struct ir_instruction){
        .pc = pc,
        .first_op = (uint16_t)ir->op_count,
        .size = (uint8_t)size,
        .cycles = 1,
        .condition = IR_ALWAYS,
    };
    return instruction;
}

static uint8_t encode_operand(struct ir_op *op, ir_value value)
{
    if (ir_is_constant(value)) {
        op->constant = (uint32_t)value;
        return IR_CONSTANT;
    }
    return (uint8_t)value;
}

static struct ir_op *append(struct ir_builder *ir, enum ir_code code, unsigned d, ir_value a,
                            ir_value b)
{
    struct ir_instruction *instruction = &ir->instructions[ir->instruction_count - 1];
    assert(instruction->op_count < IR_INSTRUCTION_MAX_OPS);
    instruction->op_count++;

    struct ir_op *op = &ir->ops[ir->op_count++];
    *op = (struct ir_op){.code = code, .d = (uint8_t)d};
    op->a = encode_operand(op, a);
    op->b = encode_operand(op, b);
    return op;
}

struct ir_op *ir_emit(struct ir_builder *ir, enum ir_code code, unsigned d, ir_value a, ir_value b)
{
    if (ir_is_constant(b)) {
        a = ir_in_register(ir, a, T5);
    }
    return append(ir, code, d, a, b);
}

struct ir_op *ir_emit_with(struct ir_builder *ir, enum ir_code code, unsigned d, ir_value a,
                           uint32_t constant)
{
    struct ir_op *op = append(ir, code, d, a, IR_NONE);
    op->constant += constant;
    return op;
}

void ir_move(struct ir_builder *ir, unsigned d, ir_value a)
{
    if (a != d) {
        append(ir, IR_MOVE, d, a, IR_NONE);
    }
}

void ir_extract(struct ir_builder *ir, unsigned d, ir_value a, unsigned first_bit, unsigned width,
                bool is_signed)
{
    assert(width > 0 && first_bit + width <= 32);
    if (first_bit + width == 32) {
        ir_emit(ir, is_signed ? IR_SHIFT_RIGHT_SIGNED : IR_SHIFT_RIGHT, d, a,
                ir_constant(first_bit));
        return;
    }
    enum ir_code code = is_signed ? IR_EXTRACT_SIGNED : IR_EXTRACT;
    ir_emit_with(ir, code, d, ir_in_register(ir, a, T5), first_bit)->aux = (uint8_t)width;
}

unsigned ir_in_register(struct ir_builder *ir, ir_value value, unsigned spare)
{
    if (!ir_is_constant(value)) {
        return (unsigned)value;
    }
    ir_move(ir, spare, value);
    return spare;
}
