#include "sim/cpu/x64/assembler.h"

#include <assert.h>
#include <string.h>

enum {
    REX = 0x40,
    REX_W = 8,
    MOD_DISPLACEMENT_8 = 0x40,
    MOD_DISPLACEMENT_32 = 0x80,
    MOD_REGISTER = 0xc0,
    RM_HAS_SIB = 4,
};

static void put_byte(struct assembler *as, unsigned byte)
{
    assert(as->position < as->size);
    as->code[as->position++] = (uint8_t)byte;
}

static void put_word(struct assembler *as, int32_t word)
{
    assert(as->position + sizeof(word) <= as->size);
    memcpy(&as->code[as->position], &word, sizeof(word));
    as->position += sizeof(word);
}

static bool fits_byte(int32_t value)
{
    return value >= INT8_MIN && value <= INT8_MAX;
}

static void put_operands(struct assembler *as, unsigned reg, struct x64_operand rm)
{
    assert(rm.kind != X64_IMMEDIATE);
    unsigned base = rm.base & 7;
    reg = (reg & 7) << 3;
    if (rm.kind == X64_REGISTER) {
        put_byte(as, MOD_REGISTER | reg | base);
        return;
    }
    unsigned mod = fits_byte(rm.value) ? MOD_DISPLACEMENT_8 : MOD_DISPLACEMENT_32;
    if (rm.value == 0 && base != RBP) {
        mod = 0;
    }
    if (rm.index != NO_REGISTER || base == RSP) {
        unsigned index = rm.index == NO_REGISTER ? RSP : rm.index & 7;
        put_byte(as, mod | reg | RM_HAS_SIB);
        put_byte(as, (unsigned)rm.scale_log2 << 6 | index << 3 | base);
    } else {
        put_byte(as, mod | reg | base);
    }
    if (mod == MOD_DISPLACEMENT_8) {
        put_byte(as, (uint8_t)rm.value);
    } else if (mod == MOD_DISPLACEMENT_32) {
        put_word(as, rm.value);
    }
}

/* The R, X and B bits, which extend the three register fields. */
static unsigned extension_bits(unsigned reg, struct x64_operand rm)
{
    bool high_index = rm.kind == X64_MEMORY && rm.index != NO_REGISTER && rm.index >= R8;
    return (reg >= R8) << 2 | high_index << 1 | (rm.base >= R8);
}

static unsigned map_of(unsigned opcode)
{
    return opcode / MAP_0F % 4;
}

static unsigned prefix_of(unsigned opcode)
{
    return opcode / PREFIX_66 % 4;
}

void x64_op(struct assembler *as, unsigned opcode, unsigned reg, struct x64_operand rm)
{
    static const uint8_t prefixes[] = {0, 0x66, 0xf3, 0xf2};
    if (prefix_of(opcode) != 0) {
        put_byte(as, prefixes[prefix_of(opcode)]);
    }
    /* Without a REX prefix, byte registers 4 to 7 would be AH to BH. */
    bool names_high_byte =
        (opcode & BYTES) != 0 && (reg >= RSP || (rm.kind == X64_REGISTER && rm.base >= RSP));
    unsigned rex = extension_bits(reg, rm) | ((opcode & WIDE) != 0 ? REX_W : 0);
    if (rex != 0 || names_high_byte) {
        put_byte(as, REX | rex);
    }
    assert(map_of(opcode) <= 1);
    if (map_of(opcode) != 0) {
        put_byte(as, 0x0f);
    }
    put_byte(as, opcode & 0xff);
    put_operands(as, reg, rm);
}

void x64_vex(struct assembler *as, unsigned opcode, unsigned reg, unsigned other,
             struct x64_operand rm)
{
    put_byte(as, 0xc4);
    put_byte(as, (~extension_bits(reg, rm) & 7) << 5 | map_of(opcode));
    put_byte(as, ((opcode & WIDE) != 0) << 7 | (~other & 0xf) << 3 | prefix_of(opcode));
    put_byte(as, opcode & 0xff);
    put_operands(as, reg, rm);
}

/* The forms that have their register in the opcode's low bits. */
static void put_with_register(struct assembler *as, unsigned opcode, enum x64_register reg)
{
    if (reg >= R8) {
        put_byte(as, REX | 1);
    }
    if (map_of(opcode) != 0) {
        put_byte(as, 0x0f);
    }
    put_byte(as, (opcode & 0xff) + (reg & 7));
}

void x64_move(struct assembler *as, struct x64_operand to, struct x64_operand from)
{
    if (from.kind == X64_IMMEDIATE) {
        if (to.kind == X64_REGISTER) {
            put_with_register(as, 0xb8, to.base);
        } else {
            x64_op(as, 0xc7, 0, to);
        }
        put_word(as, from.value);
    } else if (to.kind != X64_REGISTER) {
        assert(from.kind == X64_REGISTER);
        x64_op(as, X64_STORE, from.base, to);
    } else if (!x64_is(from, to.base)) {
        x64_op(as, X64_LOAD, to.base, from);
    }
}

void x64_alu_sized(struct assembler *as, unsigned width, enum x64_alu alu, struct x64_operand to,
                   struct x64_operand from)
{
    unsigned full_size = width != BYTES;
    if (from.kind != X64_IMMEDIATE) {
        bool to_register = to.kind == X64_REGISTER;
        assert(to_register || from.kind == X64_REGISTER);
        x64_op(as, width | alu << 3 | to_register << 1 | full_size,
               to_register ? to.base : from.base, to_register ? from : to);
    } else if (width == BYTES || fits_byte(from.value)) {
        x64_op(as, width | (width == BYTES ? 0x80 : 0x83), alu, to);
        put_byte(as, (uint8_t)from.value);
    } else {
        x64_op(as, width | 0x81, alu, to);
        put_word(as, from.value);
    }
}

void x64_alu(struct assembler *as, enum x64_alu alu, struct x64_operand to, struct x64_operand from)
{
    x64_alu_sized(as, 0, alu, to, from);
}

void x64_shift(struct assembler *as, unsigned width, enum x64_shift shift, enum x64_register reg,
               unsigned amount)
{
    if (amount != 0) {
        x64_op(as, width | 0xc1, shift, x64_register(reg));
        put_byte(as, amount);
    }
}

void x64_shift_by_cl(struct assembler *as, enum x64_shift shift, enum x64_register reg)
{
    x64_op(as, 0xd3, shift, x64_register(reg));
}

void x64_unary(struct assembler *as, unsigned width, enum x64_unary unary, struct x64_operand rm)
{
    x64_op(as, width | 0xf7, unary, rm);
}

void x64_rorx(struct assembler *as, enum x64_register to, struct x64_operand from, unsigned amount)
{
    x64_vex(as, PREFIX_F2 | MAP_0F3A | 0xf0, to, 0, from);
    put_byte(as, amount);
}

void x64_test_byte(struct assembler *as, struct x64_operand rm, uint8_t mask)
{
    x64_op(as, BYTES | 0xf6, 0, rm);
    put_byte(as, mask);
}

void x64_bit_test(struct assembler *as, struct x64_operand rm, unsigned bit)
{
    x64_op(as, MAP_0F | 0xba, 4, rm);
    put_byte(as, bit);
}

void x64_set(struct assembler *as, enum x64_condition condition, struct x64_operand rm)
{
    x64_op(as, BYTES | MAP_0F | 0x90 | condition, 0, rm);
}

void x64_complement_carry(struct assembler *as)
{
    put_byte(as, 0xf5);
}

void x64_bswap(struct assembler *as, enum x64_register reg)
{
    put_with_register(as, MAP_0F | 0xc8, reg);
}

void x64_cqo(struct assembler *as)
{
    put_byte(as, REX | REX_W);
    put_byte(as, 0x99);
}

void x64_push(struct assembler *as, enum x64_register reg)
{
    put_with_register(as, 0x50, reg);
}

void x64_pop(struct assembler *as, enum x64_register reg)
{
    put_with_register(as, 0x58, reg);
}

void x64_ret(struct assembler *as)
{
    put_byte(as, 0xc3);
}

void x64_jump_indirect(struct assembler *as, struct x64_operand rm)
{
    x64_op(as, 0xff, 4, rm);
}

void x64_call_indirect(struct assembler *as, struct x64_operand rm)
{
    x64_op(as, 0xff, 2, rm);
}

void x64_move_pointer(struct assembler *as, enum x64_register to, uint64_t pointer)
{
    const uint8_t wide_prefix = 0x48;
    put_byte(as, wide_prefix | to >> 3);
    put_byte(as, 0xb8 | (to & 7));
    put_word(as, (int32_t)pointer);
    put_word(as, (int32_t)(pointer >> 32));
}

void x64_align(struct assembler *as, unsigned bytes)
{
    enum {
        NOP = 0x90,
        LONG_NOP = MAP_0F | 0x1f,
        LONG_NOP_BYTES = 8,
    };
    while (-as->position % bytes >= LONG_NOP_BYTES) {
        x64_op(as, LONG_NOP, 0, x64_indexed(RAX, RAX, 0, INT32_MAX));
    }
    /* The rest is one instruction, with as many prefixes as it takes. */
    for (unsigned left = -as->position % bytes; left > 0; left--) {
        put_byte(as, left > 1 ? 0x66 : NOP);
    }
}

void x64_reserve(struct assembler *as, unsigned bytes)
{
    const uint8_t breakpoint = 0xcc;
    while (bytes-- > 0) {
        put_byte(as, breakpoint);
    }
}

/* A site is the position after the jump, from which its distance counts. */
uint32_t x64_jump(struct assembler *as, enum x64_condition condition)
{
    if (condition == CC_ALWAYS) {
        put_byte(as, 0xe9);
    } else {
        put_byte(as, 0x0f);
        put_byte(as, 0x80 | condition);
    }
    put_word(as, 0);
    return as->position;
}

void x64_patch(struct assembler *as, uint32_t site, uint32_t target)
{
    int32_t distance = (int32_t)(target - site);
    memcpy(&as->code[site - sizeof(distance)], &distance, sizeof(distance));
}
