#include "sim/cpu/interpreter/interpreter.h"

#include "sim/core/space.h"
#include "sim/cpu/interpreter/comparisons.h"
#include "sim/cpu/interpreter/operations.h"
#include "sim/cpu/ir/float32.h"

enum outcome {
    GO_ON,
    JUMPED,
    ABANDONED,
};

void interpreter_set_flags(uint32_t *registers, const struct ir_op *op, uint32_t a, uint32_t b)
{
    set_flags(registers, op->code, op->aux, a, b);
}

bool interpreter_condition_holds(const uint32_t *registers, enum ir_condition condition)
{
    unsigned flags =
        registers[IR_N] << 3 | registers[IR_Z] << 2 | registers[IR_C] << 1 | registers[IR_V];
    return (ir_condition_truth(condition) >> (flags & 0xf) & 1) != 0;
}

uint32_t interpreter_float(uint32_t *registers, const struct ir_op *op, uint32_t a, uint32_t b)
{
    uint32_t *status = &registers[IR_FLOAT_STATUS];
    bool own_rounding = (op->aux & IR_FIXED_OWN_ROUNDING) != 0;
    struct fixed_format format = {
        .bits = (op->aux & IR_FIXED_16_BITS) != 0 ? 16 : 32,
        .fraction_bits = (uint8_t)op->constant,
        .is_signed = (op->aux & IR_FIXED_SIGNED) != 0,
    };
    switch (op->code) {
    case IR_FLOAT_ADD:
        return float32_add(a, b, status);
    case IR_FLOAT_SUBTRACT:
        return float32_subtract(a, b, status);
    case IR_FLOAT_MULTIPLY:
        return float32_multiply(a, b, status);
    case IR_FLOAT_DIVIDE:
        return float32_divide(a, b, status);
    case IR_FLOAT_SQUARE_ROOT:
        return float32_square_root(a, status);
    case IR_FLOAT_MULTIPLY_ADD:
        return float32_multiply_add(registers[op->aux], a, b, status);
    case IR_FLOAT_COMPARE: {
        uint32_t flags = float32_compare(a, b, op->aux != 0, status);
        return flags << 28 | (registers[op->d] & 0x0fffffff);
    }
    case IR_FLOAT_TO_FIXED:
        return float32_to_fixed(a, format, own_rounding, status);
    case IR_FLOAT_FROM_FIXED:
        return float32_from_fixed(a, format, own_rounding, status);
    case IR_FLOAT_TO_HALF:
        return float32_to_half(a, status);
    default:
        return float32_from_half((uint16_t)a, status);
    }
}

static inline uint8_t *direct(const struct executor *x, bool write, uint32_t address,
                              unsigned access)
{
    unsigned size = access & IR_ACCESS_SIZE;
    bool misaligned = (access & IR_ACCESS_MUST_ALIGN) != 0 && (address & (size - 1)) != 0;
    if (misaligned || (access & IR_ACCESS_INDIRECT) != 0) {
        return NULL;
    }
    unsigned map = (x->context & IR_MODE_SECOND_MAP) != 0;
    return space_direct(x->machine->space, map, write, address, size);
}

static inline bool load(struct executor *x, uint32_t address, unsigned access, uint32_t *result)
{
    unsigned size = access & IR_ACCESS_SIZE;
    const uint8_t *bytes = direct(x, false, address, access);
    uint32_t value = 0;
    if (bytes != NULL && !x->machine->watch.active) {
        value = read_bytes(bytes, size);
    } else if (!x->guest->load(x, address, access, &value)) {
        return false;
    }
    *result = extend_loaded(value, access);
    return true;
}

static inline bool store(struct executor *x, uint32_t address, unsigned access, uint32_t value)
{
    uint8_t *bytes = direct(x, true, address, access);
    if (bytes == NULL || x->machine->watch.active) {
        return x->guest->store(x, address, access, value);
    }
    write_bytes(bytes, access & IR_ACCESS_SIZE, value);
    return true;
}

/* No register changes unless every word can be read. */
static bool load_multiple(struct executor *x, const struct ir_op *op, uint32_t address)
{
    uint8_t targets[IR_MAX_MULTIPLE];
    uint32_t values[IR_MAX_MULTIPLE];
    unsigned count = ir_multiple_registers(op, targets);
    for (unsigned i = 0; i < count; i++) {
        if (!load(x, address + 4 * i, op->aux, &values[i])) {
            return false;
        }
    }
    for (unsigned i = 0; i < count; i++) {
        x->registers[targets[i]] = values[i];
    }
    return true;
}

static bool store_multiple(struct executor *x, const struct ir_op *op, uint32_t address)
{
    uint8_t sources[IR_MAX_MULTIPLE];
    unsigned count = ir_multiple_registers(op, sources);
    for (unsigned i = 0; i < count; i++) {
        if (!store(x, address + 4 * i, op->aux, x->registers[sources[i]])) {
            return false;
        }
    }
    return true;
}

static inline uint32_t address_of(const struct ir_op *op, uint32_t a)
{
    return op->a == IR_CONSTANT ? a : a + op->constant;
}

static inline enum outcome unless_failed(bool done)
{
    return done ? GO_ON : ABANDONED;
}

static void note_edge(struct executor *x, const struct ir_instruction *instruction, uint32_t to)
{
    if (!x->machine->feedback.muted) {
        feedback_note_edge(x->machine, instruction->pc, to);
    }
}

static inline enum outcome jump_if(struct executor *x, const struct ir_instruction *instruction,
                                   const struct ir_op *op, bool taken)
{
    if (!taken) {
        return GO_ON;
    }
    x->registers[IR_PC] = op->constant;
    x->registers[IR_SEQUENCE] = instruction->next_sequence;
    x->machine->state->cpu_tick += op->aux;
    return JUMPED;
}

static inline enum outcome run_op(struct executor *x, uint32_t *registers,
                                  const struct ir_instruction *instruction, const struct ir_op *op)
{
    registers[IR_CONSTANT] = op->constant;
    uint32_t a = registers[op->a];
    uint32_t b = registers[op->b];
    uint32_t *d = &registers[op->d];
    if (op->code < IR_LOAD) {
        operate(op->code, registers, op, a, b);
        return GO_ON;
    }
    switch (op->code) {
    case IR_LOAD:
        return unless_failed(load(x, address_of(op, a), op->aux, d));
    case IR_STORE:
        return unless_failed(store(x, address_of(op, a), op->aux, *d));
    case IR_LOAD_MULTIPLE:
        return unless_failed(load_multiple(x, op, address_of(op, a)));
    case IR_STORE_MULTIPLE:
        return unless_failed(store_multiple(x, op, address_of(op, a)));
    case IR_JUMP:
        return jump_if(x, instruction, op, true);
    case IR_JUMP_IF_ZERO:
        return jump_if(x, instruction, op, a == 0);
    case IR_JUMP_IF_NOT_ZERO:
        return jump_if(x, instruction, op, a != 0);
    case IR_JUMP_INDIRECT:
        if ((instruction->edges & IR_EDGES_TARGETS) != 0) {
            note_edge(x, instruction, a);
        }
        registers[IR_SEQUENCE] = instruction->next_sequence;
        x->guest->jump(x, a, op->list);
        return JUMPED;
    case IR_HELPER:
        return unless_failed(x->guest->helpers[op->aux](x, op));
    case IR_HELPER_IF_ZERO:
        return unless_failed(a != 0 || x->guest->helpers[op->aux](x, op));
    case IR_HELPER_IF_BELOW:
        return unless_failed(a + op->constant >= b || x->guest->helpers[op->aux](x, op));
    default:
        *d = interpreter_float(registers, op, a, b);
        return GO_ON;
    }
}

void interpreter_run_from(struct executor *x, const struct ir_block *block,
                          const struct ir_instruction *first)
{
    uint32_t *registers = x->registers;
    struct machine_state *state = x->machine->state;
    const struct ir_instruction *last = block_last(block);
    bool logging = x->machine->feedback.log != NULL;

    for (const struct ir_instruction *instruction = first;; instruction++) {
        enum outcome outcome = GO_ON;
        unsigned cycles = 1;
        if (instruction->condition == IR_ALWAYS ||
            interpreter_condition_holds(registers, instruction->condition)) {
            const struct ir_op *op = &block->ops[instruction->first_op];
            for (const struct ir_op *end = op + instruction->op_count; op < end; op++) {
                if (logging) {
                    comparisons_note(x, block, instruction, op);
                }
                outcome = run_op(x, registers, instruction, op);
                if (outcome == ABANDONED) {
                    return;
                }
            }
            cycles = instruction->cycles;
        }
        state->cpu_tick += cycles;
        state->instructions++;
        if ((instruction->edges & IR_EDGES_WAYS) != 0) {
            note_edge(x, instruction, outcome == JUMPED ? IR_WAY_TAKEN : IR_WAY_PASSED);
        }
        if (outcome == JUMPED) {
            return;
        }
        registers[IR_PC] = instruction->pc + instruction->size;
        registers[IR_SEQUENCE] = instruction->next_sequence;
        if (instruction == last || x->recheck || !executor_within_limits(x)) {
            return;
        }
    }
}
