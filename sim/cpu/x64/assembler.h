/* Encoding the x86-64 instructions that the JIT uses. Operands are 32 bits unless said. */
#pragma once

#include "sim/core/base.h"

enum x64_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    X64_REGISTER_COUNT,
    NO_REGISTER = X64_REGISTER_COUNT,
    XMM0 = 0,
    XMM_COUNT = 16,
};

/* The low bit inverts. */
enum x64_condition {
    CC_O,
    CC_NO,
    CC_B,
    CC_AE,
    CC_E,
    CC_NE,
    CC_BE,
    CC_A,
    CC_S,
    CC_NS,
    CC_P,
    CC_NP,
    CC_L,
    CC_GE,
    CC_LE,
    CC_G,
    CC_ALWAYS,
};

enum x64_alu {
    ALU_ADD,
    ALU_OR,
    ALU_ADC,
    ALU_SBB,
    ALU_AND,
    ALU_SUB,
    ALU_XOR,
    ALU_CMP,
};

enum x64_shift {
    SHIFT_ROR = 1,
    SHIFT_SHL = 4,
    SHIFT_SHR = 5,
    SHIFT_SAR = 7,
};

/* An opcode is its last byte, with these for what goes before it. */
enum {
    MAP_0F = 1 << 8,
    MAP_0F38 = 2 << 8,
    MAP_0F3A = 3 << 8,
    PREFIX_66 = 1 << 10,
    PREFIX_F3 = 2 << 10,
    PREFIX_F2 = 3 << 10,
    WIDE = 1 << 12,  /* 64-bit operands */
    BYTES = 1 << 13, /* a register operand is a byte */
};

enum x64_opcode {
    X64_STORE_BYTE = BYTES | 0x88,
    X64_STORE_HALF = PREFIX_66 | 0x89,
    X64_STORE = 0x89,
    X64_LOAD = 0x8b,
    X64_LEA = 0x8d,
    X64_TEST = 0x85,
    X64_MOVZX_BYTE = BYTES | MAP_0F | 0xb6,
    X64_MOVZX_HALF = MAP_0F | 0xb7,
    X64_MOVSX_BYTE = BYTES | MAP_0F | 0xbe,
    X64_MOVSX_HALF = MAP_0F | 0xbf,
    X64_MOVSXD = WIDE | 0x63,
    X64_IMUL = MAP_0F | 0xaf,
    X64_LZCNT = PREFIX_F3 | MAP_0F | 0xbd,
    X64_CMOV = MAP_0F | 0x40, /* plus a condition */

    /* For x64_vex. */
    X64_ANDN = MAP_0F38 | 0xf2,
    X64_MULX = PREFIX_F2 | MAP_0F38 | 0xf6,
    X64_SHLX = PREFIX_66 | MAP_0F38 | 0xf7,
    X64_SHRX = PREFIX_F2 | MAP_0F38 | 0xf7,
    X64_SARX = PREFIX_F3 | MAP_0F38 | 0xf7,
    X64_VMOVD_TO_XMM = PREFIX_66 | MAP_0F | 0x6e,
    X64_VMOVD_FROM_XMM = PREFIX_66 | MAP_0F | 0x7e,
    X64_VMOVAPS = MAP_0F | 0x28,
    X64_VANDPS = MAP_0F | 0x54,
    X64_VXORPS = MAP_0F | 0x57,
    X64_VADDSS = PREFIX_F3 | MAP_0F | 0x58,
    X64_VSUBSS = PREFIX_F3 | MAP_0F | 0x5c,
    X64_VMULSS = PREFIX_F3 | MAP_0F | 0x59,
    X64_VDIVSS = PREFIX_F3 | MAP_0F | 0x5e,
    X64_VSQRTSS = PREFIX_F3 | MAP_0F | 0x51,
    X64_VFMADD231SS = PREFIX_66 | MAP_0F38 | 0xb9,
    X64_VUCOMISS = MAP_0F | 0x2e,
    X64_VCVTSI2SS = PREFIX_F3 | MAP_0F | 0x2a,
    X64_VCVTTSS2SI = PREFIX_F3 | MAP_0F | 0x2c,
};

/* Instructions with one operand, which have part of their opcode in the place of the other. */
enum x64_unary {
    X64_NEG = 3,
    X64_DIV = 6,
    X64_IDIV = 7,
};

enum x64_operand_kind {
    X64_REGISTER,
    X64_MEMORY,
    X64_IMMEDIATE,
};

struct x64_operand {
    uint8_t kind;
    uint8_t base; /* or the register itself */
    uint8_t index;
    uint8_t scale_log2;
    int32_t value; /* the displacement or the immediate */
};

struct assembler {
    uint8_t *code;
    size_t size;
    uint32_t position;
};

static inline struct x64_operand x64_register(enum x64_register reg)
{
    return (struct x64_operand){.kind = X64_REGISTER, .base = reg};
}

static inline struct x64_operand x64_immediate(uint32_t value)
{
    return (struct x64_operand){.kind = X64_IMMEDIATE, .value = (int32_t)value};
}

static inline struct x64_operand x64_indexed(enum x64_register base, enum x64_register index,
                                             unsigned scale_log2, int32_t displacement)
{
    return (struct x64_operand){X64_MEMORY, base, index, (uint8_t)scale_log2, displacement};
}

static inline struct x64_operand x64_memory(enum x64_register base, int32_t displacement)
{
    return x64_indexed(base, NO_REGISTER, 0, displacement);
}

static inline bool x64_is(struct x64_operand operand, enum x64_register reg)
{
    return operand.kind == X64_REGISTER && operand.base == reg;
}

/* The two general forms: a register, and a register or memory; with VEX, one more register. */
void x64_op(struct assembler *as, unsigned opcode, unsigned reg, struct x64_operand rm);
void x64_vex(struct assembler *as, unsigned opcode, unsigned reg, unsigned other,
             struct x64_operand rm);

/* Any operands but two in memory. It leaves the flags alone. */
void x64_move(struct assembler *as, struct x64_operand to, struct x64_operand from);
void x64_alu(struct assembler *as, enum x64_alu alu, struct x64_operand to,
             struct x64_operand from);
/* The same, with WIDE or BYTES for `width`. */
void x64_alu_sized(struct assembler *as, unsigned width, enum x64_alu alu, struct x64_operand to,
                   struct x64_operand from);
void x64_shift(struct assembler *as, unsigned width, enum x64_shift shift, enum x64_register reg,
               unsigned amount);
void x64_shift_by_cl(struct assembler *as, enum x64_shift shift, enum x64_register reg);
void x64_unary(struct assembler *as, unsigned width, enum x64_unary unary, struct x64_operand rm);
void x64_rorx(struct assembler *as, enum x64_register to, struct x64_operand from, unsigned amount);
void x64_test_byte(struct assembler *as, struct x64_operand rm, uint8_t mask);
void x64_bit_test(struct assembler *as, struct x64_operand rm, unsigned bit);
void x64_set(struct assembler *as, enum x64_condition condition, struct x64_operand rm);
void x64_complement_carry(struct assembler *as);
void x64_bswap(struct assembler *as, enum x64_register reg);
void x64_cqo(struct assembler *as);
void x64_push(struct assembler *as, enum x64_register reg);
void x64_pop(struct assembler *as, enum x64_register reg);
void x64_ret(struct assembler *as);
void x64_jump_indirect(struct assembler *as, struct x64_operand rm);
void x64_call_indirect(struct assembler *as, struct x64_operand rm);
void x64_move_pointer(struct assembler *as, enum x64_register to, uint64_t pointer);
/* Pads with instructions that do nothing. */
void x64_align(struct assembler *as, unsigned bytes);
/* Leaves room for code that is written later. */
void x64_reserve(struct assembler *as, unsigned bytes);

/* Emits a jump whose target is set later, and returns its site for that. */
uint32_t x64_jump(struct assembler *as, enum x64_condition condition);
void x64_patch(struct assembler *as, uint32_t site, uint32_t target);

static inline void x64_jump_to(struct assembler *as, enum x64_condition condition, uint32_t target)
{
    x64_patch(as, x64_jump(as, condition), target);
}

static inline void x64_land(struct assembler *as, uint32_t site)
{
    x64_patch(as, site, as->position);
}
