/* Loads and stores. */
#include "sim/cpu/arm/thumb/lift.h"

enum {
    ACCESS_CYCLES = 2,
    BYTE = 1,
    HALF = 2,
    WORD = 4,
};

/* How an instruction forms its address, and what it writes back. */
struct addressing {
    ir_value base;
    uint32_t offset;
    bool write_back; /* base + step */
    uint32_t step;
};

static unsigned alignment_bits(ir_value base, uint32_t offset, unsigned size, bool must_align)
{
    bool base_is_known = base == SP || ir_is_constant(base);
    uint32_t known = offset + (ir_is_constant(base) ? (uint32_t)base : 0);
    if (size == BYTE || (base_is_known && known % size == 0)) {
        return IR_ACCESS_IS_ALIGNED;
    }
    return must_align ? IR_ACCESS_MUST_ALIGN : 0;
}

static void emit_access(struct lifter *l, bool load, unsigned value, ir_value base, uint32_t offset,
                        unsigned access)
{
    bool must_align = (access & IR_ACCESS_MUST_ALIGN) != 0 || (l->mode & MODE_TRAP_UNALIGNED) != 0;
    access &= ~IR_ACCESS_MUST_ALIGN;
    access |= alignment_bits(base, offset, access & IR_ACCESS_SIZE, must_align);
    ir_emit_with(l->ir, load ? IR_LOAD : IR_STORE, value, base, offset)->aux = (uint8_t)access;
    l->instruction->cycles = ACCESS_CYCLES;
}

static void write_back(struct lifter *l, struct addressing at)
{
    if (at.write_back && !ir_is_constant(at.base)) {
        emit_constant(l, IR_ADD, (unsigned)at.base, at.base, at.step);
    }
}

static void transfer(struct lifter *l, bool load, unsigned rt, unsigned access,
                     struct addressing at)
{
    uint32_t literal = 0;
    unsigned value = load ? destination(rt) : ir_in_register(l->ir, source(l, rt), T1);
    if (load && access == WORD && ir_is_constant(at.base) &&
        lift_constant_word(l, (uint32_t)at.base + at.offset, &literal)) {
        ir_move(l->ir, value, ir_constant(literal));
        l->instruction->cycles = ACCESS_CYCLES;
    } else {
        emit_access(l, load, value, at.base, at.offset, access);
    }
    write_back(l, at);
    if (load && rt == REGISTER_PC) {
        lift_jump_to(l, value, JUMP_MAY_RETURN);
    }
}

static struct addressing at_offset(const struct lifter *l, unsigned rn, uint32_t offset)
{
    return (struct addressing){.base = base_address(l, rn), .offset = offset};
}

static struct addressing at_index(struct lifter *l, unsigned rn, unsigned rm, unsigned shift)
{
    emit(l, IR_ADD_SHIFTED, T0, source(l, rn), source(l, rm))->aux = (uint8_t)shift;
    return (struct addressing){.base = T0};
}

/* The forms with P, U and W bits. */
static struct addressing at_step(const struct lifter *l, uint32_t distance, bool before, bool up,
                                 bool writes_back)
{
    uint32_t step = up ? distance : -distance;
    return (struct addressing){base_address(l, any_register(l, 16)), before ? step : 0, writes_back,
                               step};
}

void lift_load_literal_16(struct lifter *l)
{
    transfer(l, true, low_register(l, 8), WORD, at_offset(l, REGISTER_PC, 4 * bits(l, 7, 0)));
}

void lift_memory_register_16(struct lifter *l)
{
    enum {
        FIRST_LOAD = 3
    };
    static const uint8_t accesses[] = {WORD, HALF, BYTE, BYTE | IR_ACCESS_SIGNED,
                                       WORD, HALF, BYTE, HALF | IR_ACCESS_SIGNED};
    unsigned opcode = bits(l, 11, 9);
    transfer(l, opcode >= FIRST_LOAD, low_register(l, 0), accesses[opcode],
             at_index(l, low_register(l, 3), low_register(l, 6), 0));
}

static void transfer_scaled_16(struct lifter *l, unsigned size)
{
    transfer(l, bit(l, 11), low_register(l, 0), size,
             at_offset(l, low_register(l, 3), size * bits(l, 10, 6)));
}

void lift_memory_immediate_16(struct lifter *l)
{
    transfer_scaled_16(l, bit(l, 12) ? BYTE : WORD);
}

void lift_memory_half_16(struct lifter *l)
{
    transfer_scaled_16(l, HALF);
}

void lift_memory_stack_16(struct lifter *l)
{
    transfer(l, bit(l, 11), low_register(l, 8), WORD, at_offset(l, REGISTER_SP, 4 * bits(l, 7, 0)));
}

/* The address of a 32-bit single load or store. Returns false for an undefined form. */
static bool single_addressing(struct lifter *l, struct addressing *at, unsigned *access)
{
    enum {
        UNPRIVILEGED_FORM = 0xe
    };
    unsigned rn = any_register(l, 16);
    if (rn == REGISTER_PC || bit(l, 23)) {
        *at = at_offset(l, rn, bit(l, 23) ? bits(l, 11, 0) : -bits(l, 11, 0));
        return rn != REGISTER_PC || bit(l, 20);
    }
    if (bits(l, 11, 6) == 0) {
        *at = at_index(l, rn, any_register(l, 0), bits(l, 5, 4));
        return true;
    }
    *at = at_step(l, bits(l, 7, 0), bit(l, 10), bit(l, 9), bit(l, 8));
    *access |= bits(l, 11, 8) == UNPRIVILEGED_FORM ? IR_ACCESS_INDIRECT : 0;
    return bit(l, 11) && (bit(l, 10) || bit(l, 8));
}

/* LDR and STR of every size, their unprivileged forms, and the preload hints */
void lift_memory_single(struct lifter *l)
{
    bool load = bit(l, 20);
    bool is_signed = bit(l, 24);
    unsigned size = 1U << bits(l, 22, 21);
    unsigned rt = any_register(l, 12);
    unsigned access = size | (is_signed ? IR_ACCESS_SIGNED : 0);
    struct addressing at;
    if (size > WORD || (is_signed && (!load || size == WORD)) ||
        !single_addressing(l, &at, &access)) {
        lift_undefined(l);
    } else if (!load || rt != REGISTER_PC) {
        transfer(l, load, rt, access, at);
    } else if (size == WORD) {
        transfer(l, load, rt, access | (ir_is_constant(at.base) ? 0 : IR_ACCESS_MUST_ALIGN), at);
    }
}

void lift_transfer_words(struct lifter *l, bool load, ir_value base, uint32_t offset,
                         unsigned first, unsigned list, unsigned extra)
{
    enum ir_code code = load ? IR_LOAD_MULTIPLE : IR_STORE_MULTIPLE;
    struct ir_op *op = ir_emit_with(l->ir, code, first, base, offset);
    op->aux = (uint8_t)(WORD | alignment_bits(base, offset, WORD, true));
    op->list = (uint16_t)list;
    op->b = (uint8_t)extra;
    l->instruction->cycles += __builtin_popcount(list) + (extra != IR_NONE);
}

static void transfer_list(struct lifter *l, bool load, unsigned rn, unsigned list, bool down,
                          bool writes_back)
{
    bool has_pc = (list >> REGISTER_PC & 1) != 0;
    if (list == 0 || rn == REGISTER_PC || (has_pc && !load)) {
        lift_undefined(l);
        return;
    }
    uint32_t bytes = WORD * (uint32_t)__builtin_popcount(list);
    lift_transfer_words(l, load, R0 + rn, down ? -bytes : 0, R0, list & ~(1U << REGISTER_PC),
                        has_pc ? T0 : IR_NONE);
    if (writes_back && !(load && (list >> rn & 1) != 0)) {
        emit_constant(l, IR_ADD, R0 + rn, R0 + rn, down ? -bytes : bytes);
    }
    if (has_pc) {
        lift_jump_to(l, T0, JUMP_MAY_RETURN);
    }
}

void lift_push_16(struct lifter *l)
{
    transfer_list(l, false, REGISTER_SP, bits(l, 7, 0) | bits(l, 8, 8) << REGISTER_LR, true, true);
}

void lift_pop_16(struct lifter *l)
{
    transfer_list(l, true, REGISTER_SP, bits(l, 7, 0) | bits(l, 8, 8) << REGISTER_PC, false, true);
}

void lift_multiple_16(struct lifter *l)
{
    transfer_list(l, bit(l, 11), low_register(l, 8), bits(l, 7, 0), false, true);
}

/* LDM, STM, LDMDB, STMDB */
void lift_multiple(struct lifter *l)
{
    transfer_list(l, bit(l, 20), any_register(l, 16), bits(l, 15, 0), bit(l, 24), bit(l, 21));
}

/* LDRD, STRD */
void lift_memory_dual(struct lifter *l)
{
    unsigned rt = any_register(l, 12);
    unsigned rt2 = any_register(l, 8);
    if (rt == REGISTER_PC || rt2 == REGISTER_PC) {
        lift_undefined(l);
        return;
    }
    struct addressing at = at_step(l, 4 * bits(l, 7, 0), bit(l, 24), bit(l, 23), bit(l, 21));
    lift_transfer_words(l, bit(l, 20), at.base, at.offset, R0 + rt, 1, R0 + rt2);
    write_back(l, at);
}

/* The word forms have an offset where the others have their size. */
static unsigned exclusive_size(const struct lifter *l)
{
    return bit(l, 23) ? 1U << bits(l, 4, 4) : WORD;
}

static uint32_t exclusive_offset(const struct lifter *l)
{
    return bit(l, 23) ? 0 : 4 * bits(l, 7, 0);
}

void lift_load_exclusive(struct lifter *l)
{
    emit_access(l, true, destination(any_register(l, 12)), base_address(l, any_register(l, 16)),
                exclusive_offset(l), exclusive_size(l) | IR_ACCESS_MUST_ALIGN);
    ir_move(l->ir, CORE_REGISTER(exclusive), ir_constant(1));
}

void lift_store_exclusive(struct lifter *l)
{
    unsigned status = destination(any_register(l, bit(l, 23) ? 0 : 8));
    unsigned value = ir_in_register(l->ir, source(l, any_register(l, 12)), T1);
    emit_constant(l, IR_ADD, T0, source(l, any_register(l, 16)), exclusive_offset(l));
    lift_helper(l, HELPER_STORE_EXCLUSIVE, status, T0, exclusive_size(l))->b = (uint8_t)value;
    l->instruction->cycles = ACCESS_CYCLES;
}

/* TBB, TBH */
void lift_table_branch(struct lifter *l)
{
    unsigned shift = bits(l, 4, 4);
    struct addressing at = at_index(l, any_register(l, 16), any_register(l, 0), shift);
    emit_access(l, true, T0, at.base, 0, 1U << shift);
    emit(l, IR_ADD_SHIFTED, T0, ir_constant((l->pc + 4) | 1), T0)->aux = 1;
    lift_jump_to(l, T0, JUMP_PLAIN);
}
