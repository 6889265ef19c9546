/*
 * The intermediate representation that both engines run: three-address operations over a file of
 * 32-bit registers. The file is a few scratch registers followed by the CPU's state itself.
 *
 * A guest instruction becomes a short list of operations. Every operation that can fail (memory,
 * helpers, floating point in the JIT) comes before the first that changes the guest's state, so an
 * instruction can always be abandoned, or started again in the interpreter.
 */
#pragma once

#include "sim/core/base.h"

enum ir_register {
    IR_CONSTANT, /* stands for the operation's `constant` */
    IR_NONE,
    T0, /* temporaries, which last for one instruction; T0 is the fastest */
    T1,
    T2,
    T3,
    T4,
    T5,
    IR_STACK_MARK, /* see sim/core/stacks.h */
    IR_SHADOW,     /* the JIT keeps overwritten operands of the flags here */
    IR_SHADOW_COUNT = 8,

    /* The state of every CPU starts with these. */
    IR_STATE = IR_SHADOW + IR_SHADOW_COUNT,
    IR_N = IR_STATE, /* the flags, each 0 or 1; only flag operations name them */
    IR_Z,
    IR_C,
    IR_V,
    IR_PC,
    IR_SEQUENCE, /* the low byte of the mode, which changes along a block: Arm's ITSTATE */
    IR_FLOAT_STATUS,
    IR_GUEST, /* the guest's own, general registers first */
};

/* A mode is all that a translation depends on besides the code. */
enum {
    IR_MODE_SEQUENCE = 0xff,
    IR_MODE_VALID = 1 << 8,       /* always set, so that no mode is 0 */
    IR_MODE_SECOND_MAP = 1 << 9,  /* memory is reached through access map 1 */
    IR_MODE_HOST_FLOAT = 1 << 10, /* rounding is to nearest, and denormals are kept */
    IR_MODE_GUEST = 1 << 11,      /* the first bit that is the guest's to define */
};

enum ir_code {
    /* d = a op b. These are pure. */
    IR_MOVE, /* d = a */
    IR_ADD,
    IR_ADD_SHIFTED, /* a + (b << aux), aux up to 3 */
    IR_SUBTRACT,
    IR_AND,
    IR_AND_NOT,
    IR_OR,
    IR_XOR,
    IR_MULTIPLY,
    IR_DIVIDE_UNSIGNED, /* by zero gives 0 */
    IR_DIVIDE_SIGNED,
    IR_SHIFT_LEFT, /* by the low byte of b, which may be 32 or more */
    IR_SHIFT_RIGHT,
    IR_SHIFT_RIGHT_SIGNED,
    IR_ROTATE_RIGHT,
    IR_EXTRACT, /* `aux` bits of a, from bit `constant` up */
    IR_EXTRACT_SIGNED,
    IR_LEADING_ZEROS,
    IR_SWAP_BYTES,
    IR_MINIMUM_SIGNED,
    IR_MAXIMUM_SIGNED,
    IR_LESS_UNSIGNED, /* 0 or 1 */
    IR_NOT_EQUAL,

    /* d = a op b, and register aux, which is 0 or 1, becomes 1 on signed overflow. */
    IR_ADD_CHECKED,
    IR_SUBTRACT_CHECKED,

    /* The pair aux:d = a * b, or += a * b. */
    IR_MULTIPLY_LONG,
    IR_MULTIPLY_LONG_SIGNED,
    IR_ACCUMULATE_LONG,
    IR_ACCUMULATE_LONG_SIGNED,

    IR_FLAGS_ADD,         /* all four flags, as of a + b */
    IR_FLAGS_SUBTRACT,    /* all four flags, as of a - b; C means no borrow */
    IR_FLAGS_VALUE,       /* N and Z, as of a */
    IR_FLAGS_CARRY_BIT,   /* C = bit `aux` of a */
    IR_FLAGS_CARRY_SHIFT, /* C as of shifting a by b with the operation `aux`; kept if by 0 */
    IR_FLAGS_UNPACK,      /* N, Z, C, V = bits 31 to 28 of a */
    IR_ADD_CARRY,         /* d = a + b + C; sets all four flags if `aux` */
    IR_SUBTRACT_CARRY,    /* d = a + ~b + C; likewise */

    /* The address is a + constant, or the constant alone. `aux` has IR_ACCESS bits. */
    IR_LOAD,
    IR_STORE, /* stores d */
    /* Words, for register d + i for each bit i of `list`, then for register b unless IR_NONE. */
    IR_LOAD_MULTIPLE,
    IR_STORE_MULTIPLE,

    /* Single precision, under IR_FLOAT_STATUS; see float32.h. */
    IR_FLOAT_ADD,
    IR_FLOAT_SUBTRACT,
    IR_FLOAT_MULTIPLY,
    IR_FLOAT_DIVIDE,
    IR_FLOAT_SQUARE_ROOT,
    IR_FLOAT_MULTIPLY_ADD, /* d = register aux + a * b */
    IR_FLOAT_COMPARE,      /* into the top four bits of d; a quiet NaN is invalid if `aux` */
    IR_FLOAT_TO_FIXED,     /* `aux` has IR_FIXED bits, and `constant` the fraction's length */
    IR_FLOAT_FROM_FIXED,
    IR_FLOAT_TO_HALF,
    IR_FLOAT_FROM_HALF,

    /* A jump is the last operation of its instruction. */
    IR_JUMP,         /* to `constant` */
    IR_JUMP_IF_ZERO, /* to `constant` if a is 0, which takes `aux` more cycles */
    IR_JUMP_IF_NOT_ZERO,
    IR_JUMP_INDIRECT, /* to a, as the guest's `jump` understands it and `list`, its kind */

    IR_HELPER, /* calls the guest's helper number `aux` */
    IR_HELPER_IF_ZERO,
    IR_HELPER_IF_BELOW, /* if a + constant is below b, unsigned */
};

enum {
    IR_ACCESS_SIZE = 7, /* 1, 2 or 4 */
    IR_ACCESS_SIGNED = 1 << 3,
    IR_ACCESS_MUST_ALIGN = 1 << 4,
    IR_ACCESS_IS_ALIGNED = 1 << 5, /* known when translating */
    IR_ACCESS_INDIRECT = 1 << 6,   /* always goes through the guest's `load` or `store` */
};

enum {
    IR_FIXED_SIGNED = 1 << 0,
    IR_FIXED_16_BITS = 1 << 1,
    IR_FIXED_OWN_ROUNDING = 1 << 2, /* towards zero to fixed point, to nearest from it */
};

/* Conditions come in pairs: the low bit inverts. */
enum ir_condition {
    IR_EQ,
    IR_NE,
    IR_CS,
    IR_CC,
    IR_MI,
    IR_PL,
    IR_VS,
    IR_VC,
    IR_HI,
    IR_LS,
    IR_GE,
    IR_LT,
    IR_GT,
    IR_LE,
    IR_ALWAYS,
};

struct ir_op {
    uint8_t code;
    uint8_t d;
    uint8_t a;
    uint8_t b;
    uint8_t aux;
    uint16_t list;
    uint32_t constant;
};

struct ir_instruction {
    uint32_t pc;
    uint16_t first_op;
    uint8_t op_count;
    uint8_t size;
    uint8_t cycles;    /* at least 1; an instruction whose condition fails takes 1 */
    uint8_t condition; /* an ir_condition */
    uint8_t sequence;
    uint8_t next_sequence;
    bool returns;  /* its indirect jump is, by its looks, a function's return */
    uint8_t edges; /* IR_EDGES bits: what it reports while edges are counted */
};

enum {
    IR_EDGES_WAYS = 1 << 0,    /* whether it jumps or not */
    IR_EDGES_TARGETS = 1 << 1, /* where it jumps to */
    /* Stand for the target in an edge of IR_EDGES_WAYS. */
    IR_WAY_PASSED = 0,
    IR_WAY_TAKEN = 2,
    IR_WAY_NONE = 1, /* for the engines: no edge */
};

enum {
    /* An indirect jump to an instruction's address plus this does no more than to go there. */
    IR_TARGET_TAG = 1,
    IR_MAX_MULTIPLE = 17, /* registers in one IR_LOAD_MULTIPLE or IR_STORE_MULTIPLE */
};

/* A bit for each value of NZCV for which the condition holds. */
uint16_t ir_condition_truth(enum ir_condition condition);

/* Lists the registers that a multiple load or store moves, in order, and returns their count. */
unsigned ir_multiple_registers(const struct ir_op *op, uint8_t registers[IR_MAX_MULTIPLE]);

/* Lists the registers that an operation other than a helper writes, flags aside. */
unsigned ir_written_registers(const struct ir_op *op, uint8_t registers[IR_MAX_MULTIPLE]);

/* The value of `reg`, which is one of the operation's operands. */
static inline uint32_t ir_operand(const uint32_t *registers, const struct ir_op *op, unsigned reg)
{
    return reg == IR_CONSTANT ? op->constant : registers[reg];
}

static inline bool ir_is_pure(const struct ir_op *op)
{
    return op->code <= IR_NOT_EQUAL;
}

static inline bool ir_is_access(const struct ir_op *op)
{
    return op->code >= IR_LOAD && op->code <= IR_STORE_MULTIPLE;
}

static inline bool ir_is_store(const struct ir_op *op)
{
    return op->code == IR_STORE || op->code == IR_STORE_MULTIPLE;
}

static inline bool ir_is_multiple(const struct ir_op *op)
{
    return op->code == IR_LOAD_MULTIPLE || op->code == IR_STORE_MULTIPLE;
}

static inline unsigned ir_access_bytes(const struct ir_op *op)
{
    if (!ir_is_multiple(op)) {
        return op->aux & IR_ACCESS_SIZE;
    }
    return 4 * ((unsigned)__builtin_popcount(op->list) + (op->b != IR_NONE));
}

/* What an access adds to its operand a. */
static inline uint32_t ir_access_offset(const struct ir_op *op)
{
    return op->a == IR_CONSTANT ? 0 : op->constant;
}

static inline uint32_t ir_access_address(const uint32_t *registers, const struct ir_op *op)
{
    return (op->a == IR_CONSTANT ? 0 : registers[op->a]) + op->constant;
}

static inline bool ir_is_float(const struct ir_op *op)
{
    return op->code >= IR_FLOAT_ADD && op->code <= IR_FLOAT_FROM_HALF;
}

static inline bool ir_is_jump(const struct ir_op *op)
{
    return op->code >= IR_JUMP && op->code <= IR_JUMP_INDIRECT;
}
