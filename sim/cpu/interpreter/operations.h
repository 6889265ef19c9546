/* What the IR's operations on registers mean. It is inline so that threaded code can have a copy
 * of `operate` for each operation, cut down to that one. */
#pragma once

#include <string.h>

#include "sim/cpu/ir/ir.h"

static inline uint32_t shift(enum ir_code code, uint32_t value, uint32_t amount)
{
    amount &= 0xff;
    switch (code) {
    case IR_SHIFT_LEFT:
        return amount < 32 ? value << amount : 0;
    case IR_SHIFT_RIGHT:
        return amount < 32 ? value >> amount : 0;
    case IR_SHIFT_RIGHT_SIGNED:
        return (uint32_t)((int32_t)value >> (amount < 32 ? amount : 31));
    default:
        return value >> (amount & 31) | value << (-amount & 31);
    }
}

static inline void set_value_flags(uint32_t *registers, uint32_t value)
{
    registers[IR_N] = value >> 31;
    registers[IR_Z] = value == 0;
}

static inline uint32_t add_with_flags(uint32_t *registers, uint32_t a, uint32_t b, uint32_t carry)
{
    uint64_t wide = (uint64_t)a + b + carry;
    uint32_t sum = (uint32_t)wide;
    set_value_flags(registers, sum);
    registers[IR_C] = (uint32_t)(wide >> 32);
    registers[IR_V] = ((a ^ sum) & (b ^ sum)) >> 31;
    return sum;
}

static inline uint32_t add_carry(uint32_t *registers, uint32_t a, uint32_t b, bool set_flags)
{
    uint32_t carry = registers[IR_C];
    return set_flags ? add_with_flags(registers, a, b, carry) : a + b + carry;
}

/* The carry is the bit that one more step of the shift would push out. */
static inline void set_shift_carry(uint32_t *registers, enum ir_code code, uint32_t value,
                                   uint32_t amount)
{
    if ((amount & 0xff) != 0) {
        uint32_t almost = shift(code, value, amount - 1);
        registers[IR_C] = code == IR_SHIFT_LEFT ? almost >> 31 : almost & 1;
    }
}

static inline void unpack_flags(uint32_t *registers, uint32_t packed)
{
    registers[IR_N] = packed >> 31;
    registers[IR_Z] = packed >> 30 & 1;
    registers[IR_C] = packed >> 29 & 1;
    registers[IR_V] = packed >> 28 & 1;
}

static inline void set_flags(uint32_t *registers, enum ir_code code, unsigned aux, uint32_t a,
                             uint32_t b)
{
    switch (code) {
    case IR_FLAGS_ADD:
        add_with_flags(registers, a, b, 0);
        break;
    case IR_FLAGS_SUBTRACT:
        add_with_flags(registers, a, ~b, 1);
        break;
    case IR_FLAGS_VALUE:
        set_value_flags(registers, a);
        break;
    case IR_FLAGS_CARRY_BIT:
        registers[IR_C] = a >> aux & 1;
        break;
    case IR_FLAGS_CARRY_SHIFT:
        set_shift_carry(registers, aux, a, b);
        break;
    default:
        unpack_flags(registers, a);
        break;
    }
}

static inline uint32_t checked(uint32_t *registers, const struct ir_op *op, int64_t exact)
{
    if (exact < INT32_MIN || exact > INT32_MAX) {
        registers[op->aux] = 1;
    }
    return (uint32_t)exact;
}

static inline void multiply_long(enum ir_code code, uint32_t *registers, const struct ir_op *op,
                                 uint32_t a, uint32_t b)
{
    bool is_signed = code == IR_MULTIPLY_LONG_SIGNED || code == IR_ACCUMULATE_LONG_SIGNED;
    uint64_t result = is_signed ? (uint64_t)((int64_t)(int32_t)a * (int32_t)b) : (uint64_t)a * b;
    if (code == IR_ACCUMULATE_LONG || code == IR_ACCUMULATE_LONG_SIGNED) {
        result += (uint64_t)registers[op->aux] << 32 | registers[op->d];
    }
    registers[op->d] = (uint32_t)result;
    registers[op->aux] = (uint32_t)(result >> 32);
}

/* Hosts are little-endian, as the guests are. */
static inline uint32_t read_bytes(const uint8_t *bytes, unsigned size)
{
    if (size == 4) {
        uint32_t word = 0;
        memcpy(&word, bytes, sizeof(word));
        return word;
    }
    return size == 2 ? (uint32_t)(bytes[0] | bytes[1] << 8) : bytes[0];
}

static inline void write_bytes(uint8_t *bytes, unsigned size, uint32_t value)
{
    if (size == 4) {
        memcpy(bytes, &value, 4);
    } else if (size == 2) {
        memcpy(bytes, &value, 2);
    } else {
        *bytes = (uint8_t)value;
    }
}

static inline uint32_t extend_loaded(uint32_t value, unsigned access)
{
    if ((access & IR_ACCESS_SIGNED) == 0) {
        return value;
    }
    return (uint32_t)((access & IR_ACCESS_SIZE) == 1 ? (int8_t)value : (int16_t)value);
}

/* Runs an operation whose `code` is below IR_LOAD. */
/* NOLINTBEGIN(readability-function-size) */
__attribute__((always_inline)) static inline void
operate(enum ir_code code, uint32_t *registers, const struct ir_op *op, uint32_t a, uint32_t b)
{
    uint32_t *d = &registers[op->d];
    switch (code) {
    case IR_MOVE:
        *d = a;
        break;
    case IR_ADD:
        *d = a + b;
        break;
    case IR_ADD_SHIFTED:
        *d = a + (b << op->aux);
        break;
    case IR_SUBTRACT:
        *d = a - b;
        break;
    case IR_AND:
        *d = a & b;
        break;
    case IR_AND_NOT:
        *d = a & ~b;
        break;
    case IR_OR:
        *d = a | b;
        break;
    case IR_XOR:
        *d = a ^ b;
        break;
    case IR_MULTIPLY:
        *d = a * b;
        break;
    case IR_DIVIDE_UNSIGNED:
        *d = b == 0 ? 0 : a / b;
        break;
    case IR_DIVIDE_SIGNED:
        *d = b == 0 ? 0 : (uint32_t)((int64_t)(int32_t)a / (int32_t)b);
        break;
    case IR_SHIFT_LEFT:
        *d = shift(IR_SHIFT_LEFT, a, b);
        break;
    case IR_SHIFT_RIGHT:
        *d = shift(IR_SHIFT_RIGHT, a, b);
        break;
    case IR_SHIFT_RIGHT_SIGNED:
        *d = shift(IR_SHIFT_RIGHT_SIGNED, a, b);
        break;
    case IR_ROTATE_RIGHT:
        *d = shift(IR_ROTATE_RIGHT, a, b);
        break;
    case IR_EXTRACT:
        *d = a << (32 - op->aux - op->constant) >> (32 - op->aux);
        break;
    case IR_EXTRACT_SIGNED:
        *d = (uint32_t)((int32_t)(a << (32 - op->aux - op->constant)) >> (32 - op->aux));
        break;
    case IR_LEADING_ZEROS:
        *d = a == 0 ? 32 : (uint32_t)__builtin_clz(a);
        break;
    case IR_SWAP_BYTES:
        *d = __builtin_bswap32(a);
        break;
    case IR_MINIMUM_SIGNED:
        *d = (int32_t)a < (int32_t)b ? a : b;
        break;
    case IR_MAXIMUM_SIGNED:
        *d = (int32_t)a > (int32_t)b ? a : b;
        break;
    case IR_LESS_UNSIGNED:
        *d = a < b;
        break;
    case IR_NOT_EQUAL:
        *d = a != b;
        break;
    case IR_ADD_CHECKED:
        *d = checked(registers, op, (int64_t)(int32_t)a + (int32_t)b);
        break;
    case IR_SUBTRACT_CHECKED:
        *d = checked(registers, op, (int64_t)(int32_t)a - (int32_t)b);
        break;
    case IR_MULTIPLY_LONG:
    case IR_MULTIPLY_LONG_SIGNED:
    case IR_ACCUMULATE_LONG:
    case IR_ACCUMULATE_LONG_SIGNED:
        multiply_long(code, registers, op, a, b);
        break;
    case IR_FLAGS_ADD:
        set_flags(registers, IR_FLAGS_ADD, 0, a, b);
        break;
    case IR_FLAGS_SUBTRACT:
        set_flags(registers, IR_FLAGS_SUBTRACT, 0, a, b);
        break;
    case IR_FLAGS_VALUE:
        set_value_flags(registers, a);
        break;
    case IR_FLAGS_CARRY_BIT:
    case IR_FLAGS_CARRY_SHIFT:
    case IR_FLAGS_UNPACK:
        set_flags(registers, code, op->aux, a, b);
        break;
    case IR_ADD_CARRY:
        *d = add_carry(registers, a, b, op->aux != 0);
        break;
    case IR_SUBTRACT_CARRY:
        *d = add_carry(registers, a, ~b, op->aux != 0);
        break;
    default:
        break;
    }
}
/* NOLINTEND(readability-function-size) */
