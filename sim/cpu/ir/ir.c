/* Questions about IR operations. */
#include "sim/cpu/ir/ir.h"

uint16_t ir_condition_truth(enum ir_condition condition)
{
    enum {
        N = 0xff00,
        Z = 0xf0f0,
        C = 0xcccc,
        V = 0xaaaa,
        ALL = 0xffff,
        N_IS_V = ALL & ~(N ^ V),
    };
    static const uint16_t truths[] = {Z, C, N, V, C & ~Z, N_IS_V, N_IS_V & ~Z, ALL};
    uint16_t truth = truths[condition / 2];
    return condition % 2 != 0 ? (uint16_t)~truth : truth;
}

unsigned ir_multiple_registers(const struct ir_op *op, uint8_t registers[IR_MAX_MULTIPLE])
{
    unsigned count = 0;
    for (unsigned list = op->list; list != 0; list &= list - 1) {
        registers[count++] = (uint8_t)(op->d + __builtin_ctz(list));
    }
    if (op->b != IR_NONE) {
        registers[count++] = op->b;
    }
    return count;
}

unsigned ir_written_registers(const struct ir_op *op, uint8_t registers[IR_MAX_MULTIPLE])
{
    switch (op->code) {
    case IR_LOAD_MULTIPLE:
        return ir_multiple_registers(op, registers);
    case IR_STORE:
    case IR_STORE_MULTIPLE:
        return 0;
    case IR_ADD_CHECKED:
    case IR_SUBTRACT_CHECKED:
    case IR_MULTIPLY_LONG:
    case IR_MULTIPLY_LONG_SIGNED:
    case IR_ACCUMULATE_LONG:
    case IR_ACCUMULATE_LONG_SIGNED:
        registers[0] = op->d;
        registers[1] = op->aux;
        return 2;
    default:
        registers[0] = op->d;
        return op->d != IR_NONE;
    }
}
